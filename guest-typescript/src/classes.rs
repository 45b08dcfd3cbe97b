//! TypeScript in classes.

use swc_common::Spanned;
use swc_ecma_ast::*;
use swc_ecma_visit::VisitWith;

use super::edits::Edits;
use super::lowering::bound_names;
use super::strip::Stripper;
use super::{end, start};

const MODIFIERS: [&str; 5] = ["public", "protected", "private", "readonly", "override"];

pub fn strip(stripper: &mut Stripper, class: &Class) {
    let edits = &mut stripper.edits;
    if class.is_abstract {
        edits.blank_words(start(class)..start(class) + "abstract".len(), &["abstract"]);
    }
    if let (Some(first), Some(last)) = (class.implements.first(), class.implements.last()) {
        let keyword = edits.source.get(..start(first)).and_then(|before| before.rfind("implements"));
        edits.blank(keyword.unwrap_or(start(first))..end(last));
    }
    class.decorators.visit_with(stripper);
    class.type_params.visit_with(stripper);
    class.super_class.visit_with(stripper);
    class.super_type_params.visit_with(stripper);
    // Parameter properties are the first fields.
    let fields = class.body.iter().filter_map(ClassMember::as_constructor).flat_map(parameter_properties);
    if let (Some(first), fields @ [_, ..]) = (class.body.first(), &fields.collect::<Vec<_>>()[..]) {
        stripper.edits.insert(start(first), fields.join(";") + ";");
    }
    for member in &class.body {
        if is_type_only(member) {
            stripper.edits.erase(member);
        } else {
            member.visit_with(stripper);
            strip_member(&mut stripper.edits, member);
        }
    }
}

fn is_type_only(member: &ClassMember) -> bool {
    match member {
        ClassMember::Constructor(constructor) => constructor.body.is_none(),
        ClassMember::Method(method) => method.function.body.is_none(),
        ClassMember::PrivateMethod(method) => method.function.body.is_none(),
        ClassMember::ClassProp(field) => field.declare || field.is_abstract,
        ClassMember::AutoAccessor(field) => field.is_abstract,
        ClassMember::TsIndexSignature(_) => true,
        _ => false,
    }
}

fn strip_member(edits: &mut Edits, member: &ClassMember) {
    let (key, has_mark) = match member {
        ClassMember::Constructor(constructor) => {
            assign_parameters(edits, constructor);
            (constructor.key.span(), false)
        }
        ClassMember::Method(method) => (method.key.span(), method.is_optional),
        ClassMember::PrivateMethod(method) => (method.key.span, method.is_optional),
        ClassMember::ClassProp(field) => (field.key.span(), field.is_optional || field.definite),
        ClassMember::PrivateProp(field) => (field.key.span, field.is_optional || field.definite),
        _ => return,
    };
    if has_mark {
        edits.put(edits.skip_trivia(end(&key)), b' ');
    }
    edits.blank_words(start(member)..start(&key), &MODIFIERS);
    // Without its modifier, `[key]` or `*method` would continue the field before it.
    let head = edits.source.get(start(member)..start(&key)).unwrap_or_default();
    if MODIFIERS.iter().any(|modifier| head.starts_with(modifier)) {
        edits.put(start(member), b';');
    }
    edits.seal(member);
}

fn parameter_properties(constructor: &Constructor) -> Vec<String> {
    let mut names = Vec::new();
    for property in constructor.params.iter().filter_map(ParamOrTsParamProp::as_ts_param_prop) {
        match &property.param {
            TsParamPropParam::Ident(name) => names.push(name.sym.to_string()),
            TsParamPropParam::Assign(with_default) => bound_names(&with_default.left, &mut names),
        }
    }
    names
}

fn assign_parameters(edits: &mut Edits, constructor: &Constructor) {
    for property in constructor.params.iter().filter_map(ParamOrTsParamProp::as_ts_param_prop) {
        let name = match &property.param {
            TsParamPropParam::Ident(name) => start(name),
            TsParamPropParam::Assign(with_default) => start(&with_default.left),
        };
        edits.blank(start(property)..name);
    }
    let names = parameter_properties(constructor);
    let Some(body) = constructor.body.as_ref().filter(|_| !names.is_empty()) else { return };
    let calls_super = |statement: &&Stmt| {
        statement.as_expr().and_then(|it| it.expr.unwrap_parens().as_call()).is_some_and(|call| call.callee.is_super_())
    };
    let at = body.stmts.iter().find(calls_super).map_or(start(body) + 1, end);
    edits.insert(at, names.iter().fold(";".to_owned(), |text, name| format!("{text}this.{name}={name};")));
}
