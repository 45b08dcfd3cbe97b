//! Walks the parts of a word.

use super::parameter::Next;
use super::{Buffer, Mode, Separators, arithmetic, braces, parameter, pathnames, steps};
use crate::context::Context;
use crate::flow::{Boxed, Flow};
use crate::limits::MAX_WORDS;
use crate::state::{Excerpt, Options};
use crate::syntax::Parser;
use crate::syntax::ast::{ArrayElement, Parameter, Part, PartKind, Word};
use crate::text::{parse_integer, show};
use crate::variables::{Element, Selector, Text};
use crate::{exec, variables};

#[inline]
pub async fn string(cx: &mut Context, word: &Word) -> Flow<Vec<u8>> {
    in_mode(cx, word, Mode::String).await
}

#[inline]
pub async fn in_mode(cx: &mut Context, word: &Word, mode: Mode) -> Flow<Vec<u8>> {
    if !word.runs_commands
        && let Some(text) = steps::attempt(cx, |cx| parts_now(cx, &word.parts, mode))
    {
        return text;
    }
    parts_awaiting(cx, &word.parts, mode).await
}

pub fn parts_awaiting<'a>(cx: &'a mut Context, parts: &'a [Part], mode: Mode) -> Boxed<'a, Vec<u8>> {
    Box::pin(async move {
        let mut out = Buffer::new(mode);
        push_parts(cx, parts, false, &mut out).await?;
        Ok(out.text)
    })
}

/// `string` for code that cannot await.
pub fn string_now(cx: &mut Context, word: &Word) -> Flow<Vec<u8>> {
    parts_now(cx, &word.parts, Mode::String)
}

pub fn parts_now(cx: &mut Context, parts: &[Part], mode: Mode) -> Flow<Vec<u8>> {
    let mut out = Buffer::new(mode);
    out.text = cx.buffers.text();
    push_parts_now(cx, parts, false, &mut out)?;
    Ok(out.text)
}

/// Expands text that did not come from the script, such as a subscript inside a value.
pub fn unparsed(cx: &mut Context, text: &[u8], as_document: bool) -> Flow<Vec<u8>> {
    let parser = Parser::new(text, cx.io.location.line);
    match if as_document { parser.whole_document() } else { parser.whole_word() } {
        Ok(word) => arithmetic::deeper(cx, |cx| string_now(cx, &word)),
        Err(error) => cx.io.fail(error.message),
    }
}

pub async fn fields(cx: &mut Context, words: &[Word]) -> Flow<Vec<Vec<u8>>> {
    let mut out = Buffer::new(Mode::Fields);
    for word in words {
        push_word(cx, word, &mut out).await?;
    }
    pathnames::finish_fields(cx, &mut out).await
}

/// Adds the fields of one word. `finish_fields` then matches file names.
#[inline]
pub async fn push_word(cx: &mut Context, word: &Word, out: &mut Buffer) -> Flow<()> {
    if word.has_braces && cx.option(Options::BRACEEXPAND) {
        Box::pin(push_braces(cx, word, out)).await?;
    } else if try_push_word(cx, word, out)? {
        return Ok(());
    } else {
        push_parts(cx, &word.parts, false, out).await?;
    }
    out.end_field();
    cx.check_words(out.fields.len())
}

/// [`push_word`] for a word with no braces. If the word runs a command, this adds nothing and returns false.
pub fn try_push_word(cx: &mut Context, word: &Word, out: &mut Buffer) -> Flow<bool> {
    let before = out.fields.len();
    match word.as_literal() {
        Some((text, _)) if word.is_constant => out.push_plain(text),
        _ if word.runs_commands => return Ok(false),
        _ => {
            let Some(outcome) = steps::attempt(cx, |cx| push_parts_now(cx, &word.parts, false, out)) else {
                out.keep_fields(before);
                return Ok(false);
            };
            outcome?;
        }
    }
    out.end_field();
    cx.check_words(out.fields.len()).map(|()| true)
}

/// Adds a word to the field in progress, without splitting it.
#[inline]
pub async fn push_string(cx: &mut Context, word: &Word, out: &mut Buffer) -> Flow<()> {
    let (mode, before) = (std::mem::replace(&mut out.mode, Mode::String), out.text.len());
    if !word.runs_commands
        && let Some(outcome) = steps::attempt(cx, |cx| push_parts_now(cx, &word.parts, false, out))
    {
        outcome?;
    } else {
        out.text.truncate(before);
        push_parts(cx, &word.parts, false, out).await?;
    }
    out.mode = mode;
    Ok(())
}

async fn push_braces(cx: &mut Context, word: &Word, out: &mut Buffer) -> Flow<()> {
    let Some(texts) = braces::expand(&word.source, &cx.process).await else {
        return Err(cx.exceeded("brace expansion", format_args!("{MAX_WORDS} words, or what fits in memory")));
    };
    if texts.len() == 1 && texts[0] == *word.source {
        return push_parts(cx, &word.parts, false, out).await;
    }
    for text in texts {
        cx.process.tick(1).await;
        if text.iter().any(|byte| b"\\'\"$`~<>".contains(byte)) {
            let mut parser = Parser::new(&text, cx.io.location.line);
            parser.extglob = true;
            let word = parser.whole_word().or_else(|error| cx.io.fail(error.message))?;
            push_parts(cx, &word.parts, false, out).await?;
        } else {
            out.push_unquoted(&text);
        }
        out.end_field();
    }
    Ok(())
}

/// The elements of an associative array are neither split nor matched against files.
pub async fn elements(cx: &mut Context, written: &[ArrayElement], associative: bool) -> Flow<Vec<Element>> {
    let mut elements = Vec::new();
    for ArrayElement { key, append, value } in written {
        match key {
            // Braces turn the element into plain words, key and all.
            Some(key)
                if value.has_braces
                    && !associative
                    && cx.option(Options::BRACEEXPAND)
                    && braces::expand(&value.source, &cx.process).await.is_none_or(|texts| texts.len() > 1) =>
            {
                let key = Some(string(cx, key).await?);
                let start = Element { key, append: *append, value: Vec::new() }.into_word();
                for field in fields(cx, std::slice::from_ref(value)).await? {
                    cx.check_size(elements.len().saturating_mul(start.len()))?;
                    elements.push([&start[..], &field].concat().into());
                }
            }
            Some(key) => {
                let has_tilde = associative && key.source.starts_with(b"~");
                let key = Some(if has_tilde {
                    steps::step(cx, |cx| unparsed(cx, &key.source, false)).await?
                } else {
                    string(cx, key).await?
                });
                elements.push(Element { key, append: *append, value: string(cx, value).await? });
            }
            None if associative => elements.push(string(cx, value).await?.into()),
            None => elements.extend(fields(cx, std::slice::from_ref(value)).await?.into_iter().map(Element::from)),
        }
        cx.check_words(elements.len())?;
    }
    Ok(elements)
}

/// In an `operand`, as in `${name:-a b}`, unquoted literal text is split too.
pub fn push_parts<'a>(cx: &'a mut Context, parts: &'a [Part], operand: bool, out: &'a mut Buffer) -> Boxed<'a, ()> {
    Box::pin(async move {
        for part in parts {
            match &part.kind {
                PartKind::Command(list) => {
                    let output = exec::capture(cx, list).await?;
                    push_value(cx, &output, part.quoted, out)?;
                }
                PartKind::Arithmetic(arithmetic) => {
                    let number = arithmetic::number(cx, arithmetic).await?;
                    push_value(cx, itoa::Buffer::new().format(number).as_bytes(), part.quoted, out)?;
                }
                PartKind::Parameter(parameter) => Box::pin(push_parameter_awaiting(cx, part, parameter, out)).await?,
                _ => steps::step(cx, |cx| push_part_now(cx, part, operand, out)).await?,
            }
        }
        Ok(())
    })
}

async fn push_parameter_awaiting(cx: &mut Context, part: &Part, parameter: &Parameter, out: &mut Buffer) -> Flow<()> {
    let quoted = part.quoted;
    let push = |cx: &mut Context| parameter::push_parameter(cx, parameter, quoted, out);
    let next =
        if part.runs_commands() { steps::with_substitutions(cx, push).await } else { steps::step(cx, push).await };
    match next? {
        Next::Nothing => Ok(()),
        Next::Operand(word) => push_parts(cx, &word.parts, true, out).await,
        Next::Missing(subject, word) => {
            let text = string(cx, word).await?;
            steps::step(cx, |cx| parameter::assign_or_require(cx, parameter, &subject, &text, quoted, out)).await
        }
    }
}

#[inline]
fn push_parts_now(cx: &mut Context, parts: &[Part], operand: bool, out: &mut Buffer) -> Flow<()> {
    parts.iter().try_for_each(|part| push_part_now(cx, part, operand, out))
}

pub(super) fn push_part_now(cx: &mut Context, part: &Part, operand: bool, out: &mut Buffer) -> Flow<()> {
    let quoted = part.quoted;
    match &part.kind {
        PartKind::Literal(text) if quoted => out.push_quoted(text),
        PartKind::Literal(text) if operand => push_value(cx, text, false, out)?,
        PartKind::Literal(text) => out.push_unquoted(text),
        PartKind::Variable(name) => match variables::text_of(cx, name)? {
            Some(Text::Of(variable)) if variable.excerpt == Some(Excerpt::List) => {
                push_referred_list(cx, name, quoted, out)?
            }
            Some(text) => push_value(cx, &text, quoted, out)?,
            None if cx.option(Options::NOUNSET) => return unbound(cx, name),
            None => push_value(cx, b"", quoted, out)?,
        },
        PartKind::Parameter(parameter) => match parameter::push_parameter(cx, parameter, quoted, out)? {
            Next::Nothing => {}
            Next::Operand(word) => push_parts_now(cx, &word.parts, true, out)?,
            Next::Missing(subject, word) => {
                let text = string_now(cx, word)?;
                parameter::assign_or_require(cx, parameter, &subject, &text, quoted, out)?;
            }
        },
        PartKind::Arithmetic(arithmetic) => {
            let number = arithmetic::number_now(cx, arithmetic)?;
            push_value(cx, itoa::Buffer::new().format(number).as_bytes(), quoted, out)?;
        }
        PartKind::Tilde(prefix) => match tilde(cx, prefix) {
            Some(directory) => out.push_quoted(&directory),
            None => out.push_unquoted(&[b"~", &**prefix].concat()),
        },
        PartKind::Names { prefix, joined } => {
            let names = parameter::names_starting_with(cx, prefix);
            let names = if *joined { vec![names.join(Separators::joiner(&cx.state.variables))] } else { names };
            push_list(cx, names, *joined, quoted, out)?;
        }
        PartKind::Command(list) => {
            let output = steps::capture_now(cx, list)?;
            push_value(cx, &output, quoted, out)?;
        }
        PartKind::Process { body, writable } => out.push_quoted(&exec::substitute_process(cx, body, *writable)?),
        PartKind::ListQuote { opening } => out.pass_list_quote(*opening),
        PartKind::Invalid(message) => return cx.fail_gravely(message),
    }
    Ok(())
}

/// `$name`, where the name refers to `array[@]` or `array[*]`.
#[cold]
fn push_referred_list(cx: &mut Context, name: &[u8], quoted: bool, out: &mut Buffer) -> Flow<()> {
    let (array, selector) = variables::follow(cx, name)?;
    let items = variables::get(cx, &array)?.unwrap_or_default().value.items();
    push_list(cx, items, matches!(selector, Selector::All { joined: true }), quoted, out)
}

pub(super) fn unbound<T>(cx: &mut Context, name: &[u8]) -> Flow<T> {
    cx.fail_fatally(format_args!("{}: unbound variable", show(name)))
}

/// Adds the result of an expansion.
#[inline]
pub(super) fn push_value(cx: &mut Context, text: &[u8], quoted: bool, out: &mut Buffer) -> Flow<()> {
    if text.len() > 255 {
        cx.process.spend((text.len() / 256) as u32);
    }
    cx.check_size(out.size() + text.len())?;
    match out.mode {
        _ if quoted => out.push_quoted(text),
        Mode::Fields => out.push_split(text, &Separators::of(&cx.state.variables)),
        _ => out.push_unquoted(text),
    }
    Ok(())
}

/// Adds the items of `$*` if `joined`, else those of `$@`.
pub(super) fn push_list(
    cx: &mut Context,
    items: Vec<Vec<u8>>,
    joined: bool,
    quoted: bool,
    out: &mut Buffer,
) -> Flow<()> {
    cx.process.spend(items.len() as u32);
    let joiner = if joined && out.mode != Mode::Document || out.mode == Mode::Fields {
        Separators::joiner(&cx.state.variables)
    } else {
        b" "
    };
    let separate = out.mode == Mode::Fields && if quoted { !joined } else { joiner.is_empty() };
    if !separate {
        return push_value(cx, &items.join(joiner), quoted, out);
    }
    out.met_empty_list |= items.is_empty();
    for (index, item) in items.iter().enumerate() {
        if index > 0 {
            out.end_field();
        }
        push_value(cx, item, quoted, out)?;
    }
    Ok(())
}

fn tilde(cx: &Context, prefix: &[u8]) -> Option<Vec<u8>> {
    let variable = |name| cx.state.variables.text(name).map(<[u8]>::to_vec);
    match prefix {
        b"" => variable(b"HOME").or_else(|| home_of(cx, b"user")),
        b"+" => variable(b"PWD"),
        b"-" => variable(b"OLDPWD"),
        _ if parse_integer(prefix).is_some() => {
            cx.state.directories.all().into_iter().nth(cx.state.directories.position(prefix)?)
        }
        user => home_of(cx, user),
    }
}

fn home_of(cx: &Context, user: &[u8]) -> Option<Vec<u8>> {
    let mut table = Vec::new();
    cx.process.open(b"/etc/passwd").ok()?.read_now(&mut table, guest_kernel::CHUNK).ok()?;
    let mut rows = table.split(|&byte| byte == b'\n').map(|row| row.split(|&byte| byte == b':'));
    rows.find_map(|mut row| (row.next()? == user).then(|| row.nth(4))?).map(<[u8]>::to_vec)
}
