//! Prints variables and functions in forms that can be read back.

use super::declare::{Place, Request};
use crate::context::Context;
use crate::flow::Flow;
use crate::state::{Attributes, Function, Options, Value, Variable};
use crate::syntax::printer;
use crate::syntax::tokens::is_name;
use crate::text::show;
use crate::{quote, variables};

/// One line of `declare -p`, without its end.
pub fn declaration(name: &[u8], variable: &Variable) -> Vec<u8> {
    let letters = if variable.attributes.is_empty() { b"-".to_vec() } else { variable.attributes.letters() };
    [b"declare -", &letters[..], b" ", &assignment(name, &variable.value, quote::double)].concat()
}

fn assignment(name: &[u8], value: &Value, quote_scalar: fn(&[u8]) -> Vec<u8>) -> Vec<u8> {
    match value {
        Value::Unset => name.to_vec(),
        Value::Scalar(text) => [name, b"=", &quote_scalar(text)].concat(),
        array => {
            let entries = array
                .entries()
                .into_iter()
                .map(|(key, text)| [b"[", &quote::key(&key.text())[..], b"]=", &quote::double(text)].concat());
            let padded = matches!(array, Value::Associative(_)) && array.count() > 0;
            [name, b"=(", &entries.collect::<Vec<_>>().join(&b' '), if padded { b" )" } else { b")" }].concat()
        }
    }
}

pub(super) fn print_one(cx: &mut Context, name: &[u8]) -> Flow<()> {
    let Some(variable) = variables::current(cx, name) else {
        return cx.io.fail(format_args!("{}: not found", show(name)));
    };
    cx.io.print_line(&[&declaration(name, &variable)]);
    Ok(())
}

pub(super) fn print_all(cx: &mut Context, request: &Request) {
    let locals = cx.io.builtin() == Some("local") && request.place == Place::Local;
    if request.functions {
        return print_functions(cx, request.add, request.names_only);
    }
    if !request.print && request.add.is_empty() && !locals {
        return print_assignments(cx);
    }
    if locals && cx.run.calls.has_saved_options() {
        cx.io.print("local -\n");
    }
    let (kinds, others) = (request.add & Attributes::ARRAY, request.add - Attributes::ARRAY);
    for (name, variable) in cx.state.variables.sorted() {
        let wanted = variable.attributes.contains(kinds) && (others.is_empty() || variable.has(others));
        if wanted && is_name(&name) && (!locals || variable.scope == cx.state.variables.function_depth()) {
            let variable = if variable.has(Attributes::READONLY) {
                variables::current(cx, &name).unwrap_or(variable)
            } else {
                variable
            };
            match cx.io.builtin() {
                Some(command @ ("export" | "readonly")) if cx.option(Options::POSIX) => {
                    let kind = (variable.attributes & Attributes::ARRAY).letters();
                    cx.io.print_line(&[
                        command.as_bytes(),
                        if kind.is_empty() { b"" } else { b" -" },
                        &kind,
                        b" ",
                        &assignment(&name, &variable.value, quote::double),
                    ]);
                }
                _ => cx.io.print_line(&[&declaration(&name, &variable)]),
            }
        }
    }
}

/// What a bare `set` prints.
pub(super) fn print_assignments(cx: &mut Context) {
    for (name, variable) in cx.state.variables.sorted() {
        let variable = if variable.has(Attributes::READONLY | Attributes::ARRAY) {
            variables::current(cx, &name).unwrap_or(variable)
        } else {
            variable
        };
        if is_name(&name) && !matches!(variable.value, Value::Unset) {
            cx.io.print_line(&[&assignment(&name, &variable.value, quote_for_set)]);
        }
    }
    print_functions(cx, Attributes::empty(), false);
}

fn quote_for_set(text: &[u8]) -> Vec<u8> {
    if text.is_empty() { Vec::new() } else { quote::ansi_c(text).unwrap_or_else(|| quote::if_needed(text)) }
}

fn print_functions(cx: &mut Context, required: Attributes, names_only: bool) {
    let mut functions: Vec<_> =
        cx.state.functions().values().filter(|function| function.attributes.contains(required)).cloned().collect();
    functions.sort_unstable_by(|left, right| left.name.cmp(&right.name));
    functions.iter().for_each(|function| print_function(cx, function, names_only, true));
}

pub(super) fn print_function(cx: &mut Context, function: &Function, name_only: bool, with_attributes: bool) {
    if !name_only {
        cx.io.print_line(&[&printer::function(&function.name, &function.body)]);
    }
    if name_only || with_attributes && !function.attributes.is_empty() {
        cx.io.print_line(&[b"declare -f", &function.attributes.letters(), b" ", &function.name]);
    }
}
