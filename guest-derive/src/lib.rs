//! `#[derive(Args)]`. The attributes are described in `guest_toolkit::args`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Attribute, Data, DeriveInput, Error, Expr, Field, Lit, LitChar, LitInt, LitStr, Meta, Result, Token};

#[proc_macro_derive(Args, attributes(command, flag, flags, operands))]
pub fn derive_args(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    syn::parse(input).and_then(|input| expand(&input)).unwrap_or_else(Error::into_compile_error).into()
}

fn expand(input: &DeriveInput) -> Result<TokenStream> {
    let Data::Struct(data) = &input.data else {
        return Err(Error::new_spanned(input, "a command is a struct"));
    };
    let (mut flags, mut setters, mut initial) = (Vec::new(), Vec::new(), Vec::new());
    let (mut operands, mut operand_setter) = (quote!(None), TokenStream::new());
    // Each entry of `flags` is a slice. A flag's index is the number of single flags and grouped ones before it.
    let (mut singles, mut grouped) = (0_usize, TokenStream::new());
    for field in &data.fields {
        let name = &field.ident;
        let index = quote!(#singles #grouped);
        if field.attrs.iter().any(|attribute| attribute.path().is_ident("flags")) {
            let group = &field.ty;
            let group = quote!(<#group as ::guest_toolkit::args::Args>);
            initial.push(quote!(#name: #group::initial()));
            setters.push(quote!(Some(flag) if (#index..#index + #group::SPEC.flags.len()).contains(&flag) => {
                #group::set(&mut self.#name, Some(flag - (#index)), position, value)
            }));
            flags.push(quote!(#group::SPEC.flags));
            grouped.extend(quote!(+ #group::SPEC.flags.len()));
            continue;
        }
        let declared = Declared::read(field)?;
        let set = quote!(::guest_toolkit::args::Field::set(&mut self.#name, position, value));
        match (&declared.default, declared.is_operands) {
            (Some(default), false) => initial.push(quote!(#name: #default)),
            _ => initial.push(quote!(#name: Default::default())),
        }
        if declared.is_operands {
            operands = declared.operands_spec();
            operand_setter = quote!(None => #set,);
        } else {
            let pattern =
                if grouped.is_empty() { quote!(Some(#singles)) } else { quote!(Some(flag) if flag == #index) };
            setters.push(quote!(#pattern => #set,));
            let spec = declared.flag_spec(&documentation(&field.attrs));
            flags.push(quote!(&[#spec]));
            singles += 1;
        }
    }
    let (name, about, settings) = (&input.ident, documentation(&input.attrs), command_settings(&input.attrs)?);
    Ok(quote! {
        impl ::guest_toolkit::args::Args for #name {
            const SPEC: &'static ::guest_toolkit::args::Spec = &::guest_toolkit::args::Spec {
                about: #about,
                flags: &::guest_toolkit::args::FlagSpec::join::<{ #singles #grouped }>(&[#(#flags),*]),
                operands: #operands,
                #(#settings,)*
                ..::guest_toolkit::args::Spec::DEFAULT
            };

            fn initial() -> Self {
                Self { #(#initial),* }
            }

            fn set(&mut self, flag: Option<usize>, position: usize, value: &[u8]) -> ::std::result::Result<(), String> {
                match flag {
                    #(#setters)*
                    #operand_setter
                    _ => Ok(()),
                }
            }
        }
    })
}

/// `#[command(a, b = 2)]` sets the fields `a: true, b: 2` of the `Spec`.
fn command_settings(attributes: &[Attribute]) -> Result<Vec<TokenStream>> {
    let mut settings = Vec::new();
    for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("command")) {
        attribute.parse_nested_meta(|meta| {
            let key = &meta.path;
            let value: Expr = if meta.input.peek(Token![=]) { meta.value()?.parse()? } else { syn::parse_quote!(true) };
            settings.push(quote!(#key: #value));
            Ok(())
        })?;
    }
    Ok(settings)
}

fn documentation(attributes: &[Attribute]) -> String {
    let lines = attributes.iter().filter_map(|attribute| match &attribute.meta {
        Meta::NameValue(pair) if pair.path.is_ident("doc") => match &pair.value {
            Expr::Lit(syn::ExprLit { lit: Lit::Str(text), .. }) => Some(text.value()),
            _ => None,
        },
        _ => None,
    });
    lines.map(|line| line.strip_prefix(' ').unwrap_or(&line).to_owned()).collect::<Vec<_>>().join("\n")
}

#[derive(Default)]
struct Declared {
    is_operands: bool,
    shorts: String,
    longs: Vec<String>,
    value: String,
    count: Option<u8>,
    implicit: Option<String>,
    default: Option<Expr>,
    required: bool,
}

impl Declared {
    fn read(field: &Field) -> Result<Self> {
        let is_ours =
            |attribute: &&Attribute| attribute.path().is_ident("flag") || attribute.path().is_ident("operands");
        let attribute = field.attrs.iter().find(is_ours);
        let attribute =
            attribute.ok_or_else(|| Error::new_spanned(field, "expected #[flag], #[flags] or #[operands]"))?;
        let mut declared = Self { is_operands: attribute.path().is_ident("operands"), ..Self::default() };
        attribute.parse_nested_meta(|meta| {
            let text = || Ok::<_, Error>(meta.value()?.parse::<LitStr>()?.value());
            match meta.path.get_ident().map(ToString::to_string).unwrap_or_default().as_str() {
                "short" => declared.shorts.push(meta.value()?.parse::<LitChar>()?.value()),
                "long" if meta.input.peek(Token![=]) => declared.longs.push(text()?),
                "long" => {
                    let name = field.ident.as_ref().map(ToString::to_string).unwrap_or_default();
                    declared.longs.push(name.trim_start_matches("r#").trim_matches('_').replace('_', "-"));
                }
                "value" => declared.value = text()?,
                "count" => declared.count = Some(meta.value()?.parse::<LitInt>()?.base10_parse()?),
                "implicit" => declared.implicit = Some(text()?),
                "default" => declared.default = Some(meta.value()?.parse()?),
                "required" => declared.required = true,
                _ => return Err(meta.error("expected short, long, value, count, implicit, default or required")),
            }
            Ok(())
        })?;
        Ok(declared)
    }

    fn flag_spec(&self, help: &str) -> TokenStream {
        let Self { shorts, longs, value, .. } = self;
        let count = self.count.unwrap_or(u8::from(!value.is_empty()));
        let implicit = self.implicit.as_ref().map_or(quote!(None), |text| quote!(Some(#text)));
        quote!(::guest_toolkit::args::FlagSpec {
            shorts: #shorts, longs: &[#(#longs),*], value: #value, count: #count, implicit: #implicit, help: #help,
        })
    }

    fn operands_spec(&self) -> TokenStream {
        let Self { value, required, .. } = self;
        let default = self.default.as_ref().map_or(quote!(None), |text| quote!(Some(#text)));
        quote!(Some(::guest_toolkit::args::OperandSpec { value: #value, default: #default, required: #required }))
    }
}
