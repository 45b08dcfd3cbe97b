//! `${...}`: finding the value, and deciding what to do with it.

use std::borrow::Cow;

use guest_text::utf8;

use super::{Buffer, Mode, Separators, arithmetic, characters, operators, steps, word};
use crate::context::Context;
use crate::flow::Flow;
use crate::state::{Attributes, Key, Options, Value};
use crate::syntax::ast::{Operation, Parameter, ParameterName, Subscript, Test, Word};
use crate::text::{decimal, show};
use crate::variables;
use crate::variables::{MAX_REFERENCES, Selector, Text};

/// What a parameter holds.
pub(super) enum Found {
    Unset,
    One(Text),
    /// The items of `*` if `joined`, else of `@`.
    Many {
        items: Vec<Vec<u8>>,
        joined: bool,
    },
}

impl From<Option<Vec<u8>>> for Found {
    fn from(text: Option<Vec<u8>>) -> Self {
        text.map_or(Self::Unset, |text| Self::One(Text::Owned(text)))
    }
}

/// A parameter once its indirection and subscript are resolved.
pub(super) struct Subject<'a> {
    pub name: Cow<'a, ParameterName>,
    pub selector: Selector,
}

impl Subject<'_> {
    /// As messages name it.
    pub fn text(&self) -> Vec<u8> {
        match (&*self.name, &self.selector) {
            (ParameterName::Variable(name), Selector::One(key)) => [name, &b"["[..], &key.text(), b"]"].concat(),
            (ParameterName::Variable(name), _) => name.to_vec(),
            (ParameterName::Positional(number), _) => decimal(*number),
            (ParameterName::Special(sign), _) => vec![*sign],
        }
    }
}

/// What is left for the caller, who can await, to do.
pub(super) enum Next<'a> {
    Nothing,
    /// Expand this in the parameter's place.
    Operand(&'a Word),
    /// Expand the operand to a string, for `assign_or_require`.
    Missing(Subject<'a>, &'a Word),
}

/// Adds the expansion to `out`, unless it depends on an operand.
pub(super) fn push_parameter<'a>(
    cx: &mut Context,
    parameter: &'a Parameter,
    quoted: bool,
    out: &mut Buffer,
) -> Flow<Next<'a>> {
    let subject = resolve(cx, parameter)?;
    let found = match &parameter.operation {
        Operation::Test { test, colon, operand } => {
            let found = find_tested(cx, &subject, parameter)?;
            // Reached through a name, an array counts as set whatever its elements hold.
            let heeds_colon = *colon && !(parameter.indirect && matches!(subject.selector, Selector::All { .. }));
            if counts_as_set(cx, &found, heeds_colon, quoted) != (*test == Test::Alternative) {
                found
            } else if matches!(test, Test::Default | Test::Alternative) {
                return word::push_value(cx, b"", quoted, out).map(|()| Next::Operand(operand));
            } else {
                return Ok(Next::Missing(subject, operand));
            }
        }
        Operation::Length => Some(decimal(length_of(cx, &subject, parameter)?)).into(),
        Operation::Keys => keys_of(cx, &subject, quoted)?,
        Operation::Slice { offset, length } => operators::slice(cx, &subject, parameter, offset, length.as_ref())?,
        Operation::Transform(letter) => operators::transform(cx, &subject, parameter, *letter)?,
        operation => {
            let found = find_set(cx, &subject, parameter)?;
            operators::edit(cx, found, operation)?
        }
    };
    let found = match found {
        Found::Many { items, joined: false } if out.mode == Mode::String => {
            Found::Many { items, joined: joins_like_star(cx, &parameter.operation, quoted) }
        }
        found => found,
    };
    push_found(cx, found, quoted, out).map(|()| Next::Nothing)
}

/// Where one string is wanted, bash joins the results of some operators on `@` with `$IFS`.
fn joins_like_star(cx: &Context, operation: &Operation, quoted: bool) -> bool {
    !Separators::joiner(&cx.state.variables).is_empty()
        && match operation {
            Operation::Remove { .. } | Operation::Transform(_) => true,
            Operation::Slice { .. } | Operation::Replace { .. } | Operation::ChangeCase { .. } | Operation::Keys => {
                quoted
            }
            _ => false,
        }
}

#[inline]
fn push_found(cx: &mut Context, found: Found, quoted: bool, out: &mut Buffer) -> Flow<()> {
    match found {
        Found::Unset => word::push_value(cx, b"", quoted, out),
        Found::One(text) => word::push_value(cx, &text, quoted, out),
        Found::Many { items, joined } => word::push_list(cx, items, joined, quoted, out),
    }
}

fn resolve<'a>(cx: &mut Context, parameter: &'a Parameter) -> Flow<Subject<'a>> {
    let selector = match (&parameter.operation, &parameter.subscript, &parameter.name) {
        // For a length, the subscript of an array that does not exist is not evaluated.
        (Operation::Length, Some(Subscript::One(_)), ParameterName::Variable(name))
            if cx.state.variables.get(name).is_none() =>
        {
            Selector::One(Key::Index(0))
        }
        _ => variables::evaluate_selector(cx, &parameter.name, parameter.subscript.as_ref())?,
    };
    let subject = Subject { name: Cow::Borrowed(&parameter.name), selector };
    if !parameter.indirect || reference_target(cx, parameter).is_some() {
        return Ok(subject);
    }
    let target = match (find(cx, &subject)?, &parameter.name) {
        (Found::One(text), _) => text.to_vec(),
        (Found::Many { items, .. }, _) if !items.is_empty() => items.join(&b' '),
        (_, ParameterName::Variable(name)) if cx.state.variables.get(name).is_none() => {
            return cx.fail_gravely(format_args!("{}: invalid indirect expansion", show(name)));
        }
        _ => {
            // No variable can have this name, so it is unset, and messages show it as bash does.
            let name = ParameterName::Variable([b"!", &subject.text()[..]].concat().into());
            return Ok(Subject { name: Cow::Owned(name), selector: Selector::Whole });
        }
    };
    match arithmetic::deeper(cx, |cx| variables::parse_reference(cx, &target))? {
        Some((name, selector)) => Ok(Subject { name: Cow::Owned(name), selector }),
        None => cx.fail_gravely(format_args!("{}: invalid variable name", show(&target))),
    }
}

/// `${!name}` of a name reference is the name that it holds.
fn reference_target(cx: &Context, parameter: &Parameter) -> Option<Vec<u8>> {
    let Parameter { name: ParameterName::Variable(name), subscript: None, indirect: true, .. } = parameter else {
        return None;
    };
    let target = |name: &[u8]| {
        cx.state.variables.get(name).filter(|variable| variable.has(Attributes::REFERENCE))?.value.scalar()
    };
    std::iter::successors(target(name), |name| target(name)).take(MAX_REFERENCES).last().map(<[u8]>::to_vec)
}

fn find_tested(cx: &mut Context, subject: &Subject, parameter: &Parameter) -> Flow<Found> {
    match reference_target(cx, parameter) {
        None => find(cx, subject),
        target => Ok(target.into()),
    }
}

/// The value, which under `set -u` must exist.
pub(super) fn find_set(cx: &mut Context, subject: &Subject, parameter: &Parameter) -> Flow<Found> {
    match find_tested(cx, subject, parameter)? {
        Found::Unset if cx.option(Options::NOUNSET) => match *subject.name {
            ParameterName::Variable(_) => word::unbound(cx, &subject.text()),
            _ => word::unbound(cx, &[b"$", &subject.text()[..]].concat()),
        },
        found => Ok(found),
    }
}

fn find(cx: &mut Context, subject: &Subject) -> Flow<Found> {
    Ok(match (&*subject.name, &subject.selector) {
        (ParameterName::Variable(name), Selector::Whole) => {
            variables::text_of(cx, name)?.map_or(Found::Unset, Found::One)
        }
        (ParameterName::Variable(name), Selector::One(key)) => variables::element_of(cx, name, key.clone())?.into(),
        (ParameterName::Variable(name), &Selector::All { joined }) => Found::Many {
            items: variables::get_array(cx, name)?.map(|variable| variable.value.items()).unwrap_or_default(),
            joined,
        },
        (ParameterName::Positional(0), _) => Some(cx.run.invocation.name.to_vec()).into(),
        (ParameterName::Positional(number), _) => cx.run.positional.get(number - 1).cloned().into(),
        (ParameterName::Special(sign), _) => match sign {
            b'#' => Some(decimal(cx.run.positional.len())).into(),
            b'?' => Some(decimal(cx.run.last.status)).into(),
            b'$' => Some(decimal(cx.run.invocation.pid)).into(),
            b'!' => cx.run.jobs.newest_pid().map(decimal).into(),
            b'-' => {
                let letters = Options::LETTERS.iter().filter(|(_, option)| cx.option(*option));
                let mut letters: Vec<_> = letters.map(|(letter, _)| *letter).collect();
                if cx.run.invocation.is_restricted {
                    letters.insert(letters.iter().take_while(|letter| (b'a'..b'r').contains(letter)).count(), b'r');
                }
                letters.extend(cx.run.invocation.input.letter());
                Some(letters).into()
            }
            _ => Found::Many { items: cx.run.positional.to_vec(), joined: *sign == b'*' },
        },
    })
}

fn counts_as_set(cx: &Context, found: &Found, colon: bool, quoted: bool) -> bool {
    match found {
        Found::Unset => false,
        Found::One(text) => !colon || !text.is_empty(),
        Found::Many { items, .. } if !colon => !items.is_empty(),
        Found::Many { items, joined } => {
            let has_joiner = !(*joined && quoted && Separators::joiner(&cx.state.variables).is_empty());
            items.len() > 1 && has_joiner || items.iter().any(|item| !item.is_empty())
        }
    }
}

/// Ends `${name:=text}` or `${name:?text}` when the parameter is missing.
pub(super) fn assign_or_require(
    cx: &mut Context,
    parameter: &Parameter,
    subject: &Subject,
    text: &[u8],
    quoted: bool,
    out: &mut Buffer,
) -> Flow<()> {
    match (&*subject.name, &parameter.operation) {
        (_, Operation::Test { test: Test::Require, colon, operand }) => {
            let standard = if *colon { "parameter null or not set" } else { "parameter not set" };
            let message = if operand.parts.is_empty() { standard.into() } else { show(text) };
            cx.fail_fatally(format_args!("{}: {message}", show(&subject.text())))
        }
        (ParameterName::Variable(name), _) => {
            let key = if let Selector::One(key) = &subject.selector { Some(key) } else { None };
            steps::note_write(cx, name, key);
            variables::assign_selected(cx, name, subject.selector.clone(), text, false)?;
            let found = find(cx, subject)?;
            push_found(cx, found, quoted, out)
        }
        _ => cx.fail_gravely(format_args!("${}: cannot assign in this way", show(&subject.text()))),
    }
}

fn length_of(cx: &mut Context, subject: &Subject, parameter: &Parameter) -> Flow<usize> {
    if let (ParameterName::Variable(name), Selector::All { .. } | Selector::One(_)) =
        (&*subject.name, &subject.selector)
    {
        return match variables::get(cx, name)? {
            None if cx.option(Options::NOUNSET) => word::unbound(cx, name),
            Some(array) if cx.option(Options::NOUNSET) && matches!(array.value, Value::Unset) => {
                word::unbound(cx, name)
            }
            None => Ok(0),
            Some(array) => match subject.selector.clone() {
                Selector::One(key) => match array.value.absolute(key) {
                    Some(key) => Ok(character_count(cx, array.value.element(&key).unwrap_or_default())),
                    None => cx.fail_gravely(format_args!("{}: bad array subscript", show(&subject.text()))),
                },
                _ => Ok(array.value.count()),
            },
        };
    }
    Ok(match find_set(cx, subject, parameter)? {
        Found::Unset => 0,
        Found::One(text) if cx.state.variables.has_byte_locale() => text.len(),
        Found::One(text) => characters::count(&text),
        Found::Many { items, .. } => items.len(),
    })
}

fn character_count(cx: &Context, text: &[u8]) -> usize {
    if text.is_ascii() || cx.state.variables.has_byte_locale() { text.len() } else { utf8::count(text) }
}

fn keys_of(cx: &mut Context, subject: &Subject, quoted: bool) -> Flow<Found> {
    let variable = variables::get(cx, &subject.text())?.unwrap_or_default();
    let items: Vec<_> = variable.value.entries().iter().map(|(key, _)| key.text()).collect();
    let joined = matches!(subject.selector, Selector::All { joined: true });
    Ok(if joined && !quoted && Separators::joiner(&cx.state.variables).is_empty() {
        Some(items.join(&b' ')).into()
    } else {
        Found::Many { items, joined }
    })
}

/// The variables that are set, in order.
pub fn names_starting_with(cx: &Context, prefix: &[u8]) -> Vec<Vec<u8>> {
    let set = cx
        .state
        .variables
        .iter()
        .filter(|(_, variable)| variable.dynamic.is_some() || !matches!(variable.value, Value::Unset));
    let mut names: Vec<_> = set.filter(|(name, _)| name.starts_with(prefix)).map(|(name, _)| name.to_vec()).collect();
    names.sort_unstable();
    names
}
