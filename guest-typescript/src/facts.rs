//! What a script calls and imports, for `guest-js/js/internal/check.js` to judge.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::{Map, Value};
use swc_common::Spanned;
use swc_ecma_ast::*;
use swc_ecma_visit::{Visit, VisitWith};

use super::{SourceError, parse, start};

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Facts {
    /// Whatever it declares or assigns, in any scope.
    own_names: BTreeSet<String>,
    /// What it asks the `typeof`.
    probed_names: BTreeSet<String>,
    /// In the order of the source.
    mentions: Vec<Mention>,
    #[serde(skip)]
    line_ends: Vec<usize>,
    #[serde(skip)]
    is_in_try: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Mention {
    line: usize,
    is_in_try: bool,
    /// `["a", "b"]` for `a.b` or `a["b"]`.
    path: Vec<String>,
    /// Whether the path starts with a module's name, as for `require("fs").rm`.
    is_on_module: bool,
    /// Those of a call. With none, the path is followed by a computed key.
    args: Option<Vec<Argument>>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Argument {
    /// If it is a literal string.
    text: Option<String>,
    /// If it is an object, the fields whose values are written out in full.
    fields: Map<String, Value>,
    /// The keys of its other fields.
    computed_keys: Vec<String>,
    /// Whether it may have still more.
    is_open: bool,
}

/// Gives JSON. `source` must be JavaScript.
pub fn gather(source: &str) -> Result<String, SourceError> {
    let mut facts = Facts { line_ends: memchr::memchr_iter(b'\n', source.as_bytes()).collect(), ..Facts::default() };
    parse(source)?.0.visit_with(&mut facts);
    Ok(serde_json::to_string(&facts).unwrap_or_default())
}

fn literal(node: &Expr) -> Option<Value> {
    let number = |value: f64| serde_json::Number::from_f64(value).map(Value::Number);
    match node.unwrap_parens() {
        Expr::Lit(Lit::Str(text)) => Some(text.value.to_string_lossy().into()),
        Expr::Tpl(Tpl { exprs, quasis, .. }) if exprs.is_empty() => {
            Some(quasis.first()?.cooked.as_ref()?.to_string_lossy().into())
        }
        Expr::Lit(Lit::Num(found)) => number(found.value),
        Expr::Lit(Lit::Bool(found)) => Some(found.value.into()),
        Expr::Lit(Lit::Null(_)) => Some(Value::Null),
        Expr::Unary(UnaryExpr { op: UnaryOp::Minus, arg, .. }) => number(-literal(arg)?.as_f64()?),
        Expr::Array(array) => {
            array.elems.iter().map(|item| literal(&item.as_ref().filter(|it| it.spread.is_none())?.expr)).collect()
        }
        Expr::Object(object) => {
            let found = Argument::of_object(object);
            (!found.is_open && found.computed_keys.is_empty()).then_some(found.fields.into())
        }
        _ => None,
    }
}

fn key_of(node: &Expr) -> Option<String> {
    match literal(node)? {
        Value::String(text) => Some(text),
        other => other.as_f64().map(|number| number.to_string()),
    }
}

/// The key of a field, and its value if that is a literal.
fn field(property: &PropOrSpread) -> Option<(String, Option<Value>)> {
    let (key, value) = match &**property.as_prop()? {
        Prop::Shorthand(name) => return Some((name.sym.to_string(), None)),
        Prop::KeyValue(pair) => (&pair.key, literal(&pair.value)),
        Prop::Method(MethodProp { key, .. }) | Prop::Getter(GetterProp { key, .. }) => (key, None),
        Prop::Setter(_) | Prop::Assign(_) => return None,
    };
    let key = match key {
        PropName::Ident(name) => name.sym.to_string(),
        PropName::Str(text) => text.value.to_string_lossy().into(),
        PropName::Num(number) => number.value.to_string(),
        PropName::Computed(_) | PropName::BigInt(_) => return None,
    };
    Some((key, value))
}

impl Argument {
    fn new(argument: &ExprOrSpread) -> Self {
        match (argument.spread, argument.expr.unwrap_parens()) {
            (None, Expr::Object(object)) => Self::of_object(object),
            (spread, other) => {
                let text = literal(other).filter(|_| spread.is_none()).and_then(|it| it.as_str().map(String::from));
                Self { text, is_open: true, ..Self::default() }
            }
        }
    }

    fn of_object(object: &ObjectLit) -> Self {
        let mut found = Self::default();
        for property in &object.props {
            match field(property) {
                Some((key, Some(value))) => _ = found.fields.insert(key, value),
                Some((key, None)) => {
                    found.fields.shift_remove(&key);
                    found.computed_keys.push(key);
                }
                // A spread or a computed key may replace any field before it.
                None => (found.fields, found.is_open) = (Map::new(), true),
            }
        }
        found
    }
}

fn as_member(node: &Expr) -> Option<&MemberExpr> {
    node.as_member().or_else(|| node.as_opt_chain()?.base.as_member())
}

/// The names that lead to `node`, and whether the first is that of a module.
fn path_of(node: &Expr) -> Option<(Vec<String>, bool)> {
    match node.unwrap_parens() {
        Expr::Ident(name) => Some((vec![name.sym.to_string()], false)),
        Expr::Call(call) if call.callee.as_expr()?.is_ident_ref_to("require") => {
            Some((vec![key_of(&call.args.first()?.expr)?.trim_start_matches("node:").into()], true))
        }
        other => {
            let member = as_member(other)?;
            let (mut path, is_on_module) = path_of(&member.obj)?;
            path.push(property_of(member)?);
            Some((path, is_on_module))
        }
    }
}

fn property_of(member: &MemberExpr) -> Option<String> {
    match &member.prop {
        MemberProp::Ident(name) => Some(name.sym.to_string()),
        MemberProp::Computed(key) => key_of(&key.expr),
        MemberProp::PrivateName(_) => None,
    }
}

impl Facts {
    fn mention(&mut self, node: &impl Spanned, path: Option<(Vec<String>, bool)>, args: Option<Vec<Argument>>) {
        let Some((path, is_on_module)) = path else { return };
        let line = self.line_ends.partition_point(|&line_end| line_end < start(node)) + 1;
        self.mentions.push(Mention { line, is_in_try: self.is_in_try, path, is_on_module, args });
    }

    fn call(&mut self, callee: &Expr, args: &[ExprOrSpread]) {
        self.mention(callee, path_of(callee), Some(args.iter().map(Argument::new).collect()));
    }

    fn import(&mut self, node: &impl Spanned, args: Vec<Argument>) {
        self.mention(node, Some((vec!["import".into()], false)), Some(args));
    }
}

impl Visit for Facts {
    fn visit_expr(&mut self, node: &Expr) {
        match node {
            Expr::Call(CallExpr { callee: Callee::Expr(callee), args, .. }) => self.call(callee, args),
            Expr::Call(CallExpr { callee: Callee::Import(_), args, .. }) => {
                self.import(node, args.iter().map(Argument::new).collect());
            }
            Expr::New(new) => self.call(&new.callee, new.args.as_deref().unwrap_or_default()),
            Expr::OptChain(chain) => chain.base.as_call().into_iter().for_each(|it| self.call(&it.callee, &it.args)),
            Expr::Fn(FnExpr { ident: Some(name), .. }) | Expr::Class(ClassExpr { ident: Some(name), .. }) => {
                self.own_names.insert(name.sym.to_string());
            }
            Expr::Unary(UnaryExpr { op: UnaryOp::TypeOf, arg, .. }) => {
                self.probed_names.extend(arg.unwrap_parens().as_ident().map(|name| name.sym.to_string()));
            }
            Expr::Assign(assignment) => {
                let member = assignment.left.as_simple().and_then(SimpleAssignTarget::as_member);
                let is_global =
                    |it: &&MemberExpr| ["global", "globalThis"].iter().any(|&name| it.obj.is_ident_ref_to(name));
                self.own_names.extend(member.filter(is_global).and_then(property_of));
            }
            _ => {}
        }
        node.visit_children_with(self);
    }

    fn visit_member_expr(&mut self, node: &MemberExpr) {
        if node.prop.is_computed() && property_of(node).is_none() {
            self.mention(node, path_of(&node.obj), None);
        }
        node.visit_children_with(self);
    }

    fn visit_module_decl(&mut self, node: &ModuleDecl) {
        let source = match node {
            ModuleDecl::Import(import) => {
                self.own_names.extend(import.specifiers.iter().map(|specifier| specifier.local().sym.to_string()));
                Some(&import.src)
            }
            ModuleDecl::ExportNamed(export) => export.src.as_ref(),
            ModuleDecl::ExportAll(export) => Some(&export.src),
            ModuleDecl::ExportDefaultDecl(export) => {
                let function = export.decl.as_fn_expr().map(|function| &function.ident);
                let name = function.or(export.decl.as_class().map(|class| &class.ident)).and_then(Option::as_ref);
                self.own_names.extend(name.map(|name| name.sym.to_string()));
                None
            }
            _ => None,
        };
        if let Some(source) = source {
            let text = Some(source.value.to_string_lossy().into());
            self.import(source, vec![Argument { text, ..Argument::default() }]);
        }
        node.visit_children_with(self);
    }

    fn visit_binding_ident(&mut self, node: &BindingIdent) {
        self.own_names.insert(node.sym.to_string());
    }

    fn visit_decl(&mut self, node: &Decl) {
        self.own_names.extend(super::lowering::declared_names(node));
        node.visit_children_with(self);
    }

    fn visit_try_stmt(&mut self, node: &TryStmt) {
        let outer = std::mem::replace(&mut self.is_in_try, true);
        node.block.visit_with(self);
        self.is_in_try = outer;
        node.handler.visit_with(self);
        node.finalizer.visit_with(self);
    }
}
