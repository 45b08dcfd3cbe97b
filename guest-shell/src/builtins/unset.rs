//! `unset`.

use super::Args;
use super::flags::Flags;
use crate::interpreter::{Flow, Interpreter, show};
use crate::state::{Attributes, Key, Selector, Value};
use crate::syntax::ast::ParameterName;
use crate::syntax::tokens;

pub fn unset(shell: &mut Interpreter, args: Args) -> Flow {
    let flags = Flags::parse(shell, args, "fvn")?;
    if flags.has(b'f') && flags.has(b'v') {
        return shell.fail("cannot simultaneously unset a function and a variable");
    }
    shell.for_each(flags.operands, |shell, operand| {
        if flags.has(b'f') {
            return unset_function(shell, operand);
        }
        match (reference(shell, operand)?, shell.state.variables.get(operand)) {
            (None, _) if flags.has(b'v') => shell.fail(format_args!("`{}': not a valid identifier", show(operand))),
            (_, Some(variable)) if flags.has(b'n') && !variable.has(Attributes::REFERENCE) => Ok(()),
            _ if flags.has(b'n') => shell.unset(operand),
            (None, _) | (Some((_, Selector::Whole)), None) if !flags.has(b'v') => unset_function(shell, operand),
            (Some((name, selector)), _) => unset_variable(shell, &name, selector),
            (None, _) => Ok(()),
        }
    })
}

fn reference<'a>(shell: &mut Interpreter, operand: &'a [u8]) -> Flow<Option<(std::borrow::Cow<'a, [u8]>, Selector)>> {
    Ok(match tokens::name(operand) {
        Ok(([], name)) => Some((name.into(), Selector::Whole)),
        // The subscript of an array that does not exist is not evaluated.
        Ok(([b'[', .., b']'], name)) if shell.state.variables.get(name).is_none() => {
            Some((name.into(), Selector::One(Key::Index(0))))
        }
        Ok((_, name)) => match shell.parse_reference(operand)? {
            Some((ParameterName::Variable(_), selector)) => Some((name.into(), selector)),
            // `unset "map[$key]"`, where the key holds a quote or a bracket.
            _ => shell.literal_element(operand).map(|(name, key)| (name.into(), Selector::One(key))),
        },
        Err(_) => None,
    })
}

fn unset_variable(shell: &mut Interpreter, name: &[u8], selector: Selector) -> Flow<()> {
    let (name, referred) = shell.follow(name)?;
    match if matches!(selector, Selector::Whole) { referred } else { selector } {
        Selector::Whole => shell.unset(&name),
        Selector::One(key) => shell.unset_element(&name, key),
        Selector::All { joined } if shell.is_associative(&name) => {
            shell.unset_element(&name, Key::Name(vec![if joined { b'*' } else { b'@' }]))
        }
        Selector::All { .. } => {
            if shell.writable(&name)?.contains(Attributes::INDEXED) {
                shell.state.variables.entry(&name).value = Value::list([]);
            } else if shell.state.variables.text(&name).is_some() {
                return shell.fail(format_args!("{}: not an array variable", show(&name)));
            }
            Ok(())
        }
    }
}

fn unset_function(shell: &mut Interpreter, name: &[u8]) -> Flow<()> {
    match shell.state.functions.get(name) {
        Some(function) if function.attributes.contains(Attributes::READONLY) => {
            return shell.fail(format_args!("{}: cannot unset: readonly function", show(name)));
        }
        Some(_) => drop(shell.state.functions_mut().remove(name)),
        None => {}
    }
    Ok(())
}
