//! Reading variables: through name references, subscripts and dynamic values.

use std::borrow::Cow;
use std::ops::Deref;
use std::rc::Rc;

use super::dynamic;
use crate::context::Context;
use crate::expand;
use crate::flow::{Flow, Unwind};
use crate::state::{Attributes, Excerpt, Key, Shopts, Variable};
use crate::syntax::ast::{Arithmetic, ParameterName, Subscript};
use crate::syntax::{Parser, tokens};
use crate::text::show;

/// bash follows no longer chain of references.
pub const MAX_REFERENCES: usize = 8;

/// A string that may be a variable's, so that looking at a long one copies nothing.
pub enum Text {
    Owned(Vec<u8>),
    Of(Rc<Variable>),
}

impl Deref for Text {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Self::Owned(text) => text,
            Self::Of(variable) => variable.value.scalar().unwrap_or_default(),
        }
    }
}

/// Which part of a variable is meant.
#[derive(Clone, Debug)]
pub enum Selector {
    Whole,
    All { joined: bool },
    One(Key),
}

/// The variable that `name` stands for. A reference to an element gives a copy of that element.
#[inline]
pub fn get(cx: &mut Context, name: &[u8]) -> Flow<Option<Rc<Variable>>> {
    match cx.state.variables.get(name) {
        Some(variable) if variable.dynamic.is_some() || variable.has(Attributes::REFERENCE) => get_slowly(cx, name),
        found => Ok(found.cloned()),
    }
}

/// For use with a subscript, which finds nothing in a reference that already has one.
#[inline]
pub fn get_array(cx: &mut Context, name: &[u8]) -> Flow<Option<Rc<Variable>>> {
    Ok(get(cx, name)?.filter(|variable| variable.excerpt.is_none()))
}

fn get_slowly(cx: &mut Context, name: &[u8]) -> Flow<Option<Rc<Variable>>> {
    let (name, selector) = match follow(cx, name) {
        Err(Unwind::Abort) => return Ok(None),
        followed => followed?,
    };
    let Some(variable) = current(cx, &name) else { return Ok(None) };
    let excerpt = if matches!(selector, Selector::All { .. }) { Excerpt::List } else { Excerpt::Element };
    let text = match selector {
        Selector::Whole => return Ok(Some(variable)),
        Selector::All { .. } => Some(variable.value.items().join(&b' ')),
        Selector::One(key) => {
            variable.value.absolute(key).and_then(|key| variable.value.element(&key)).map(<[u8]>::to_vec)
        }
    };
    Ok(text.map(|text| Rc::new(Variable::excerpt(text, excerpt))))
}

/// The variable itself, even if it is a reference, with any dynamic value worked out.
pub fn current(cx: &mut Context, name: &[u8]) -> Option<Rc<Variable>> {
    let variable = cx.state.variables.get(name)?.clone();
    let Some(dynamic) = variable.dynamic else { return Some(variable) };
    Some(Rc::new(Variable::new(dynamic::dynamic_value(cx, dynamic), variable.attributes)))
}

/// What `$name` gives.
#[inline]
pub fn text_of(cx: &mut Context, name: &[u8]) -> Flow<Option<Text>> {
    Ok(get(cx, name)?.filter(|variable| variable.value.scalar().is_some()).map(Text::Of))
}

pub fn element_of(cx: &mut Context, name: &[u8], key: Key) -> Flow<Option<Vec<u8>>> {
    let variable = get_array(cx, name)?.unwrap_or_default();
    match variable.value.absolute(key).filter(|key| !matches!(key, Key::Name(name) if name.is_empty())) {
        Some(key) => Ok(variable.value.element(&key).map(<[u8]>::to_vec)),
        None => {
            cx.io.complain(format_args!("{}: bad array subscript", show(name)));
            Ok(None)
        }
    }
}

/// Follows references to the name, and perhaps the element, at their end.
pub fn follow<'a>(cx: &mut Context, start: &'a [u8]) -> Flow<(Cow<'a, [u8]>, Selector)> {
    let mut name = Cow::Borrowed(start);
    for _ in 0..=MAX_REFERENCES {
        let reference = cx.state.variables.get(&name).filter(|variable| variable.has(Attributes::REFERENCE));
        match reference.and_then(|reference| reference.value.scalar()).map(<[u8]>::to_vec) {
            Some(target) if target.ends_with(b"]") => {
                let Some((ParameterName::Variable(name), selector)) =
                    expand::deeper(cx, |cx| parse_reference(cx, &target))?
                else {
                    break;
                };
                return Ok((name.into_vec().into(), selector));
            }
            Some(target) if !target.is_empty() => name = target.into(),
            _ => return Ok((name, Selector::Whole)),
        }
    }
    cx.io.fail(format_args!("warning: {}: circular name reference", show(start)))
}

/// Reads `name` or `name[subscript]` from a string, and evaluates the subscript.
pub fn parse_reference(cx: &mut Context, text: &[u8]) -> Flow<Option<(ParameterName, Selector)>> {
    if cx.shopt(Shopts::ASSOC_EXPAND_ONCE)
        && cx.io.builtin().is_some()
        && let Some((name, key)) = literal_element(cx, text)
    {
        return Ok(Some((ParameterName::Variable(name.into()), Selector::One(key))));
    }
    let Some((name, subscript)) = Parser::new(text, cx.io.location.line).whole_reference() else { return Ok(None) };
    let selector = evaluate_selector(cx, &name, subscript.as_ref())?;
    Ok(Some((name, selector)))
}

/// Reads `name[key]` for an associative array, taking the key as it stands.
pub fn literal_element<'a>(cx: &Context, text: &'a [u8]) -> Option<(&'a [u8], Key)> {
    let Ok(([b'[', key @ .., b']'], name)) = tokens::name(text) else { return None };
    is_associative(cx, name).then(|| (name, Key::Name(key.to_vec())))
}

pub fn evaluate_selector(cx: &mut Context, name: &ParameterName, subscript: Option<&Subscript>) -> Flow<Selector> {
    Ok(match (name, subscript) {
        (_, Some(Subscript::All { joined })) => Selector::All { joined: *joined },
        (ParameterName::Variable(name), Some(Subscript::One(subscript))) => {
            Selector::One(evaluate_key(cx, name, subscript)?)
        }
        _ => Selector::Whole,
    })
}

pub fn evaluate_key(cx: &mut Context, name: &[u8], subscript: &Arithmetic) -> Flow<Key> {
    if is_associative(cx, name) {
        // The parser leaves a tilde alone, since in an index it is an operator.
        match &*subscript.word.source {
            source @ [b'~', ..] if !subscript.word.runs_commands => expand::unparsed(cx, source, false),
            _ => expand::string_now(cx, &subscript.word),
        }
        .map(Key::Name)
    } else if subscript.word.source.starts_with(b"'") {
        // Arithmetic knows no single quotes.
        expand::evaluate(cx, &subscript.word.source).map(Key::Index).map_err(Unwind::past_builtins)
    } else {
        expand::number_now(cx, subscript).map(Key::Index).map_err(Unwind::past_builtins)
    }
}

pub fn is_associative<'a>(cx: &'a Context, mut name: &'a [u8]) -> bool {
    for _ in 0..=MAX_REFERENCES {
        match cx.state.variables.get(name) {
            Some(variable) if variable.has(Attributes::REFERENCE) => name = variable.value.scalar().unwrap_or_default(),
            found => return found.is_some_and(|variable| variable.has(Attributes::ASSOCIATIVE)),
        }
    }
    false
}
