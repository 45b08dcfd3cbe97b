//! `unset`.

use super::Args;
use super::flags::{Flags, for_each_once};
use crate::context::Context;
use crate::flow::Flow;
use crate::state::{Attributes, Key, Value};
use crate::syntax::ast::ParameterName;
use crate::syntax::tokens;
use crate::text::show;
use crate::variables;
use crate::variables::Selector;

pub fn unset(cx: &mut Context, args: Args) -> Flow {
    let flags = Flags::parse(&mut cx.io, args, "fvn")?;
    if flags.has(b'f') && flags.has(b'v') {
        return cx.io.fail("cannot simultaneously unset a function and a variable");
    }
    for_each_once(cx, flags.operands, |cx, operand| {
        if flags.has(b'f') {
            return unset_function(cx, operand);
        }
        match (reference(cx, operand)?, cx.state.variables.get(operand)) {
            (None, _) if flags.has(b'v') => cx.io.fail(format_args!("`{}': not a valid identifier", show(operand))),
            (_, Some(variable)) if flags.has(b'n') && !variable.has(Attributes::REFERENCE) => Ok(()),
            _ if flags.has(b'n') => variables::unset(cx, operand),
            (None, _) | (Some((_, Selector::Whole)), None) if !flags.has(b'v') => unset_function(cx, operand),
            (Some((name, selector)), _) => unset_variable(cx, &name, selector),
            (None, _) => Ok(()),
        }
    })
}

fn reference<'a>(cx: &mut Context, operand: &'a [u8]) -> Flow<Option<(std::borrow::Cow<'a, [u8]>, Selector)>> {
    Ok(match tokens::name(operand) {
        Ok(([], name)) => Some((name.into(), Selector::Whole)),
        // The subscript of an array that does not exist is not evaluated.
        Ok(([b'[', .., b']'], name)) if cx.state.variables.get(name).is_none() => {
            Some((name.into(), Selector::One(Key::Index(0))))
        }
        Ok((_, name)) => match variables::parse_reference(cx, operand)? {
            Some((ParameterName::Variable(_), selector)) => Some((name.into(), selector)),
            // `unset "map[$key]"`, where the key holds a quote or a bracket.
            _ => variables::literal_element(cx, operand).map(|(name, key)| (name.into(), Selector::One(key))),
        },
        Err(_) => None,
    })
}

fn unset_variable(cx: &mut Context, name: &[u8], selector: Selector) -> Flow<()> {
    let (name, referred) = variables::follow(cx, name)?;
    match if matches!(selector, Selector::Whole) { referred } else { selector } {
        Selector::Whole => variables::unset(cx, &name),
        Selector::One(key) => variables::unset_element(cx, &name, key),
        Selector::All { joined } if variables::is_associative(cx, &name) => {
            variables::unset_element(cx, &name, Key::Name(vec![if joined { b'*' } else { b'@' }]))
        }
        Selector::All { .. } => {
            if variables::writable(cx, &name)?.contains(Attributes::INDEXED) {
                cx.state.variables.entry(&name).value = Value::list([]);
            } else if cx.state.variables.text(&name).is_some() {
                return cx.io.fail(format_args!("{}: not an array variable", show(&name)));
            }
            Ok(())
        }
    }
}

fn unset_function(cx: &mut Context, name: &[u8]) -> Flow<()> {
    match cx.state.functions().get(name) {
        Some(function) if function.attributes.contains(Attributes::READONLY) => {
            return cx.io.fail(format_args!("{}: cannot unset: readonly function", show(name)));
        }
        Some(_) => drop(cx.state.functions_mut().remove(name)),
        None => {}
    }
    Ok(())
}
