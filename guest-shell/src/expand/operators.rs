//! The operators of `${...}` that make a new value: removal, replacement, case, slices and `@`.

use std::rc::Rc;

use guest_text::escape::{Dialect, unescape};
use guest_text::glob::{self, Extent, Pattern};
use guest_text::utf8;

use super::parameter::{Found, Subject};
use super::{Mode, arithmetic, characters, parameter, patterns, prompt, word};
use crate::builtins::listing;
use crate::context::Context;
use crate::flow::Flow;
use crate::limits::MAX_TEXT;
use crate::state::{Attributes, Shopts, Value};
use crate::syntax::ast::{Arithmetic, Operation, Parameter, ParameterName, Place, Word};
use crate::text::show;
use crate::variables::{Selector, Text};
use crate::{quote, variables};

impl Found {
    fn map(self, mut change: impl FnMut(&[u8]) -> Flow<Vec<u8>>) -> Flow<Self> {
        Ok(match self {
            Self::Unset => Self::Unset,
            Self::One(text) => Self::One(Text::Owned(change(&text)?)),
            Self::Many { items, joined } => {
                Self::Many { items: items.iter().map(|item| change(item)).collect::<Flow<_>>()?, joined }
            }
        })
    }
}

pub(super) fn edit(cx: &mut Context, found: Found, operation: &Operation) -> Flow<Found> {
    let exact_case = glob::Options { ignore_case: false, ..patterns::match_options(cx) };
    match operation {
        Operation::Remove { suffix, longest, pattern } => {
            let pattern = patterns::pattern_now(cx, pattern, exact_case)?;
            let extent = if *longest { Extent::Longest } else { Extent::Shortest };
            found.map(|text| match suffix {
                true => Ok(text[..pattern.suffix(text, extent).unwrap_or(text.len())].to_vec()),
                false => Ok(text[pattern.prefix(text, extent).unwrap_or(0)..].to_vec()),
            })
        }
        Operation::Replace { place, pattern, replacement } => {
            let (place, pattern) = anchored_pattern(cx, *place, pattern)?;
            let pieces = match cx.shopt(Shopts::PATSUB_REPLACEMENT) {
                true => split_at_ampersands(&word::parts_now(cx, &replacement.parts, Mode::Replacement)?),
                false => vec![word::string_now(cx, replacement)?],
            };
            found.map(|text| replace(cx, text, &pattern, place, &pieces))
        }
        Operation::ChangeCase { operator, all, pattern } => {
            let pattern =
                if pattern.parts.is_empty() { None } else { Some(patterns::pattern_now(cx, pattern, exact_case)?) };
            found.map(|text| Ok(change_case(cx, text, *operator, *all, pattern.as_deref())))
        }
        _ => Ok(found),
    }
}

/// A `#` or `%` anchors the pattern even if an expansion supplied it.
fn anchored_pattern(cx: &mut Context, place: Place, word: &Word) -> Flow<(Place, Rc<Pattern>)> {
    let text = word::parts_now(cx, &word.parts, Mode::Pattern)?;
    let (place, text) = match (place, &text[..]) {
        (Place::First, [b'#', rest @ ..]) => (Place::Start, rest),
        (Place::First, [b'%', rest @ ..]) => (Place::End, rest),
        unchanged => unchanged,
    };
    Ok((place, patterns::compile_pattern(cx, text, patterns::match_options(cx))))
}

/// The match goes between each two `pieces` of the replacement.
fn replace(cx: &mut Context, text: &[u8], pattern: &Pattern, place: Place, pieces: &[Vec<u8>]) -> Flow<Vec<u8>> {
    let (mut out, mut copied) = (Vec::with_capacity(text.len()), 0);
    let mut substitute = |found: std::ops::Range<usize>| {
        out.extend_from_slice(&text[copied..found.start]);
        copied = found.end;
        cx.process.spend(1);
        let fits = pieces.iter().enumerate().all(|(index, piece)| {
            out.extend_from_slice(if index > 0 { &text[found.clone()] } else { b"" });
            out.extend_from_slice(piece);
            out.len() <= MAX_TEXT
        });
        fits && place == Place::All
    };
    match place {
        Place::Start => _ = pattern.prefix(text, Extent::Longest).map(|end| substitute(0..end)),
        Place::End => _ = pattern.suffix(text, Extent::Longest).map(|start| substitute(start..text.len())),
        _ if pattern.as_literal() == Some(b"") => {}
        _ => pattern.for_each_match(text, substitute),
    }
    cx.check_size(out.len())?;
    out.extend_from_slice(&text[copied..]);
    Ok(out)
}

pub(super) fn slice(
    cx: &mut Context,
    subject: &Subject,
    parameter: &Parameter,
    offset: &Arithmetic,
    length: Option<&Arithmetic>,
) -> Flow<Found> {
    let (value, joined) = match (&*subject.name, &subject.selector) {
        (ParameterName::Variable(name), &Selector::All { joined }) => {
            (variables::get(cx, name)?.unwrap_or_default(), joined)
        }
        (ParameterName::Special(sign @ (b'@' | b'*')), _) => {
            let (offset, length) = bounds(cx, offset, length)?;
            return Ok(Found::Many { items: slice_arguments(cx, offset, length)?, joined: *sign == b'*' });
        }
        _ => {
            let Found::One(text) = parameter::find_set(cx, subject, parameter)? else { return Ok(Found::Unset) };
            let (offset, length) = bounds(cx, offset, length)?;
            return Ok(Some(substring(cx, &text, offset, length)?).into());
        }
    };
    let (offset, length) = bounds(cx, offset, length)?;
    if let Value::Scalar(_) = &value.value {
        return Ok(Some(substring(cx, &Text::Of(value), offset, length)?).into());
    }
    // bash counts the items of an associative array from 1.
    let end = value.value.end().saturating_add(value.has(Attributes::ASSOCIATIVE).into());
    let start = if offset < 0 { offset + end } else { offset };
    let items = match &value.value {
        _ if start < 0 || start >= end => Vec::new(),
        Value::Indexed(items) => {
            items.range(start..).map(|(_, item)| item.clone()).take(item_count(cx, length)?).collect()
        }
        other => other.items().into_iter().skip(clamped(start - 1)).take(item_count(cx, length)?).collect(),
    };
    Ok(Found::Many { items, joined })
}

fn bounds(cx: &mut Context, offset: &Arithmetic, length: Option<&Arithmetic>) -> Flow<(i64, Option<i64>)> {
    Ok((arithmetic::number_now(cx, offset)?, length.map(|length| arithmetic::number_now(cx, length)).transpose()?))
}

fn item_count(cx: &mut Context, length: Option<i64>) -> Flow<usize> {
    match length {
        Some(length @ ..0) => cx.io.fail(format_args!("{length}: substring expression < 0")),
        _ => Ok(length.map_or(usize::MAX, clamped)),
    }
}

fn slice_arguments(cx: &mut Context, offset: i64, length: Option<i64>) -> Flow<Vec<Vec<u8>>> {
    let end = cx.run.positional.len() as i64 + 1;
    let start = if offset < 0 { offset + end } else { offset };
    if !(0..=end).contains(&start) {
        return Ok(Vec::new());
    }
    let count = item_count(cx, length)?;
    let all = [&*cx.run.invocation.name].into_iter().chain(cx.run.positional.iter().map(Vec::as_slice));
    Ok(all.skip(clamped(start)).take(count).map(<[u8]>::to_vec).collect())
}

fn substring(cx: &mut Context, text: &Text, offset: i64, length: Option<i64>) -> Flow<Vec<u8>> {
    let bytewise = cx.state.variables.has_byte_locale();
    // Positions from the start stop at the end by themselves, so a bound serves as well as the count.
    let is_from_start = offset >= 0 && length.is_none_or(|length| length >= 0);
    let total = if bytewise || is_from_start { text.len() } else { characters::count(text) } as i64;
    let start = if offset < 0 { offset + total } else { offset };
    if !(0..=total).contains(&start) {
        return Ok(Vec::new());
    }
    let end = length
        .map_or(total, |length| if length < 0 { total + length } else { start.saturating_add(length).min(total) });
    if end < start {
        return cx.io.fail(format_args!("{}: substring expression < 0", length.unwrap_or(0)));
    }
    let position = |count| if bytewise { clamped(count) } else { characters::offset_of(text, clamped(count)) };
    Ok(text[position(start)..position(end)].to_vec())
}

pub(super) fn transform(cx: &mut Context, subject: &Subject, parameter: &Parameter, letter: u8) -> Flow<Found> {
    let found = parameter::find_set(cx, subject, parameter)?;
    let (name, variable) = match &*subject.name {
        ParameterName::Variable(name) => (variables::follow(cx, name)?.0.into_owned(), variables::get(cx, name)?),
        _ => (Vec::new(), None),
    };
    let attributes = variable.as_ref().map(|variable| variable.attributes).unwrap_or_default();
    let whole_array =
        variable.as_ref().filter(|_| attributes.intersects(Attributes::ARRAY) && matches!(found, Found::Many { .. }));
    match (letter, found, whole_array) {
        (_, Found::One(_) | Found::Many { .. }, _) if !b"QEPAKakuUL".contains(&letter) => cx.fail_fatally(
            format_args!("${{{}@{}}}: bad substitution", show(&subject.text()), show(&[letter]).trim_matches('\0')),
        ),
        (b'a', _, Some(array)) if matches!(array.value, Value::Unset) => Ok(Some(attributes.letters()).into()),
        (b'a', Found::Unset, _) => Ok(Some(attributes.letters()).into()),
        (b'a', found, _) => found.map(|_| Ok(attributes.letters())),
        (b'A', Found::Many { joined, .. }, Some(array)) => {
            let items =
                listing::declaration(&name, array).splitn(3, |&byte| byte == b' ').map(<[u8]>::to_vec).collect();
            Ok(Found::Many { items, joined })
        }
        (b'A', Found::Many { items, .. }, _) if name.is_empty() && !items.is_empty() => {
            let quoted: Vec<_> = items.iter().map(|item| quote::always(item)).collect();
            Ok(Some([b"set -- ", &quoted.join(&b' ')[..]].concat()).into())
        }
        (b'A', _, _) if name.is_empty() => Ok(Found::Unset),
        (b'A', Found::Unset, _) if !attributes.is_empty() => {
            Ok(Some([b"declare -", &attributes.letters()[..], b" ", &name].concat()).into())
        }
        (b'A', found, _) => {
            let command = if attributes.is_empty() {
                Vec::new()
            } else {
                [b"declare -", &attributes.letters()[..], b" "].concat()
            };
            found.map(|text| Ok([&command, &name, &b"="[..], &quote::always(text)].concat()))
        }
        (b'K', _, Some(array)) => {
            let pairs = array
                .value
                .entries()
                .into_iter()
                .flat_map(|(key, text)| [quote::key(&key.text()), quote::double(text)]);
            let mut text = pairs.collect::<Vec<_>>().join(&b' ');
            text.extend((array.has(Attributes::ASSOCIATIVE) && !text.is_empty()).then_some(b' '));
            Ok(Some(text).into())
        }
        (b'k', Found::Many { joined, .. }, Some(array)) => Ok(Found::Many {
            items: array.value.entries().into_iter().flat_map(|(key, text)| [key.text(), text.to_vec()]).collect(),
            joined,
        }),
        (b'P', found, _) => found.map(|text| prompt::prompt_text(cx, text)),
        (_, found, _) => found.map(|text| Ok(transformed(cx, text, letter))),
    }
}

fn transformed(cx: &Context, text: &[u8], letter: u8) -> Vec<u8> {
    match letter {
        b'U' | b'u' => change_case(cx, text, b'^', letter == b'U', None),
        b'L' => change_case(cx, text, b',', true, None),
        b'E' => {
            let mut out = Vec::new();
            unescape(text, Dialect::AnsiC, &mut out);
            out.truncate(memchr::memchr(0, &out).unwrap_or(out.len()));
            out
        }
        _ => quote::for_locale(text, cx.state.variables.has_byte_locale(), quote::always),
    }
}

/// `^` raises, `,` lowers and `~` swaps: the first character or `all`, and only those that match `pattern`.
pub fn change_case(cx: &Context, text: &[u8], operator: u8, all: bool, pattern: Option<&Pattern>) -> Vec<u8> {
    let (mut out, mut rest) = (Vec::with_capacity(text.len()), text);
    let bytewise = !text.is_ascii() && cx.state.variables.has_byte_locale();
    while let Some((code, length)) = utf8::decode(rest) {
        let changed = match operator {
            _ if bytewise && code > 0x7F => code,
            _ if pattern.is_some_and(|pattern| !pattern.matches(&rest[..length])) => code,
            b',' => utf8::to_lower(code),
            b'~' if utf8::to_upper(code) == code => utf8::to_lower(code),
            _ => utf8::to_upper(code),
        };
        if changed == code {
            out.extend_from_slice(&rest[..length])
        } else {
            utf8::encode(changed, &mut out)
        }
        rest = &rest[length..];
        if !all {
            break;
        }
    }
    out.extend_from_slice(rest);
    out
}

fn clamped(number: i64) -> usize {
    usize::try_from(number.max(0)).unwrap_or(usize::MAX)
}

fn split_at_ampersands(mut text: &[u8]) -> Vec<Vec<u8>> {
    let (mut pieces, mut piece) = (Vec::new(), Vec::new());
    loop {
        text = match text {
            [b'&', rest @ ..] => {
                pieces.push(std::mem::take(&mut piece));
                rest
            }
            [b'\\', byte @ (b'&' | b'\\'), rest @ ..] | [byte, rest @ ..] => {
                piece.push(*byte);
                rest
            }
            [] => break,
        };
    }
    pieces.push(piece);
    pieces
}
