//! The `%` placeholders of `--format`.

use super::pretty::{Entry, Pretty};
use super::trailers;
use crate::prelude::*;
use crate::store::object::split_message;

const MAX_COLUMNS: usize = 1 << 14;

/// `n`, `%` or `xNN` at the start of `text`, and its length.
fn escape(text: &str) -> Option<(String, usize)> {
    match text.as_bytes() {
        [b'n', ..] => Some(("\n".into(), 1)),
        [b'%', ..] => Some(("%".into(), 1)),
        [b'x', ..] => Some((text::decode(&[u8::from_str_radix(text.get(1..3)?, 16).ok()?]), 3)),
        _ => None,
    }
}

/// Replaces each `%` and what follows it, as far as `read` understands that.
pub fn substitute(
    mut format: &str,
    read: &mut dyn FnMut(&str, &mut String) -> Result<Option<usize>>,
) -> Result<String> {
    let mut out = String::new();
    while let Some((before, after)) = format.split_once('%') {
        out += before;
        let length = read(after, &mut out)?;
        out += if length.is_none() { "%" } else { "" };
        format = &after[length.unwrap_or(0)..];
    }
    Ok(out + format)
}

pub fn literal(format: &str) -> String {
    let mut read =
        |text: &str, out: &mut String| Ok(escape(text).inspect(|(value, _)| *out += value).map(|(_, length)| length));
    substitute(format, &mut read).unwrap_or_default()
}

/// A subject as the name of a file.
pub fn sanitized(subject: &str) -> String {
    let words =
        subject.split(|it: char| !it.is_ascii_alphanumeric() && it != '.' && it != '_').filter(|it| !it.is_empty());
    let mut letters: Vec<_> = words.collect::<Vec<_>>().join("-").chars().collect();
    letters.dedup_by(|a, b| *a == '.' && *b == '.');
    String::from_iter(letters).trim_end_matches(['.', '-']).into()
}

/// `kind` is such as `<` or `>|`, and `settings` such as `20,trunc`.
fn align(value: &str, kind: &str, settings: &str, line: &str) -> String {
    let (number, cut) = settings.split_once(',').unwrap_or((settings, ""));
    let used = if kind.ends_with('|') { color::width(line) } else { 0 };
    let columns = number.trim().parse().unwrap_or(0).min(MAX_COLUMNS).saturating_sub(used);
    let (letters, kept) = (value.chars().collect::<Vec<_>>(), columns.saturating_sub(2));
    let ends = |first: usize| {
        format!(
            "{}..{}",
            String::from_iter(&letters[..first]),
            String::from_iter(&letters[letters.len() - (kept - first)..])
        )
    };
    let room = columns.saturating_sub(color::width(value));
    let is_too_long = letters.len() > columns && !value.contains('\x1b');
    match (cut.trim(), kind.trim_end_matches('|')) {
        ("trunc", _) if is_too_long => ends(kept),
        ("ltrunc", _) if is_too_long => ends(0),
        ("mtrunc", _) if is_too_long => ends(kept / 2),
        (_, "<") => value.to_owned() + &" ".repeat(room),
        (_, "><") => " ".repeat(room / 2) + value + &" ".repeat(room - room / 2),
        _ => " ".repeat(room) + value,
    }
}

/// The name before the brackets, what is in them, and the length of it all.
fn bracketed(text: &str) -> Option<(&str, &str, usize)> {
    let (name, rest) = text.split_once('(')?;
    let (inside, _) = rest.split_once(')')?;
    Some((name, inside, name.len() + inside.len() + 2))
}

pub fn expand(pretty: &Pretty, entry: &Entry, format: &str) -> Result<String> {
    let (mut alignment, mut wrapping) = (None::<(String, String)>, Vec::new());
    // After `%C(auto)`, ids and decorations have their usual colours.
    let mut automatic = Painter::default();
    let mut text = substitute(format, &mut |text, out| {
        match bracketed(text) {
            Some((kind @ ("<" | ">" | "><" | ">>" | "<|" | ">|" | "><|"), settings, length)) => {
                alignment = Some((kind.into(), settings.into()));
                return Ok(Some(length));
            }
            Some(("w", settings, length)) => {
                wrapping.push((
                    out.len(),
                    settings.split(',').map(|it| it.parse().unwrap_or(0).min(MAX_COLUMNS)).collect::<Vec<_>>(),
                ));
                return Ok(Some(length));
            }
            Some(("C", "auto", length)) => {
                automatic = pretty.painter;
                *out += if automatic.is_on && !out.is_empty() { color::RESET } else { "" };
                return Ok(Some(length));
            }
            Some(("C", description, length)) => {
                automatic = Painter::default();
                let forced = description.strip_prefix("always,");
                if forced.is_some() || pretty.painter.is_on {
                    *out += &color::parse(forced.unwrap_or(description.trim_start_matches("auto,")))?;
                }
                return Ok(Some(length));
            }
            _ => {}
        }
        if let Some(name) = ["Cred", "Cgreen", "Cblue", "Creset"].iter().find(|name| text.starts_with(**name)) {
            automatic = Painter::default();
            if pretty.painter.is_on {
                *out += &color::parse(&name[1..])?;
            }
            return Ok(Some(name.len()));
        }
        let sign = text.chars().next().filter(|sign| "+- ".contains(*sign));
        let skipped = usize::from(sign.is_some());
        let Some((mut value, length)) = value(pretty, entry, &text[skipped..], automatic)? else { return Ok(None) };
        if let Some((kind, settings)) = alignment.take() {
            value = align(&value, &kind, &settings, out.rsplit('\n').next().unwrap_or_default());
        }
        match (sign, value.is_empty()) {
            (Some('+'), false) => out.push('\n'),
            (Some(' '), false) => out.push(' '),
            (Some('-'), true) => out.truncate(out.trim_end_matches('\n').len()),
            _ => {}
        }
        *out += &value;
        Ok(Some(skipped + length))
    })?;
    let mut done = String::new();
    for (start, numbers) in wrapping.into_iter().rev() {
        let (number, start) = (|at: usize| numbers.get(at).copied().unwrap_or(0), text.floor_char_boundary(start));
        done = text::wrap(&text.split_off(start), number(0), number(1), number(2)) + &done;
    }
    Ok(text + &done)
}

fn person(pretty: &Pretty, who: &Signature, letter: u8) -> Result<Option<String>> {
    let who = if letter.is_ascii_uppercase() { &pretty.mailmap.apply(who) } else { who };
    let style = match letter {
        b'n' | b'N' => return Ok(Some(who.name.clone())),
        b'e' | b'E' => return Ok(Some(who.email.clone())),
        b'l' | b'L' => return Ok(who.email.split('@').next().map(String::from)),
        b'd' => pretty.date.as_deref().unwrap_or_default(),
        b'D' => "rfc",
        b'r' => "relative",
        b't' => "unix",
        b'i' => "iso",
        b'I' => "iso-strict",
        b's' => "short",
        b'h' => "human",
        _ => return Ok(None),
    };
    who.time.format(style).map(Some)
}

fn value(pretty: &Pretty, entry: &Entry, text: &str, painter: Painter) -> Result<Option<(String, usize)>> {
    let commit = entry.commit;
    let parents = |show: &dyn Fn(Id) -> String| entry.parents.iter().map(|id| show(*id)).collect::<Vec<_>>().join(" ");
    let two = |value: Option<String>| Ok(value.map(|value| (value, 2)));
    let logged = entry.logged.as_ref();
    let value = match text.as_bytes() {
        [b'a', letter, ..] => return two(person(pretty, &commit.author, *letter)?),
        [b'c', letter, ..] => return two(person(pretty, &commit.committer, *letter)?),
        [b'g', b'd', ..] => {
            return two(Some(
                logged
                    .map(|it| it.selector.replacen("refs/heads/", "", 1).replacen("refs/", "", 1))
                    .unwrap_or_default(),
            ));
        }
        [b'g', b'D', ..] => return two(Some(logged.map(|it| it.selector.clone()).unwrap_or_default())),
        [b'g', b's', ..] => return two(Some(logged.map(|it| it.entry.message.clone()).unwrap_or_default())),
        [b'g', letter, ..] => {
            return two(logged.map_or(Ok(Some(String::new())), |it| person(pretty, &it.entry.who, *letter))?);
        }
        [b'G', b'?', ..]
            if bstr::ByteSlice::contains_str(&pretty.repo.store.read(commit.id)?.data[..], "\ngpgsig ") =>
        {
            return two(Some("E".into()));
        }
        [b'G', letter, ..] => {
            return two(Some(if *letter == b'?' { "N" } else { "" }.into()).filter(|_| letter.is_ascii()));
        }
        [b'(', ..] => {
            let Some((_, inside, length)) = bracketed(text) else { return Ok(None) };
            return Ok(match inside.split_once(':').unwrap_or((inside, "")) {
                ("trailers", options) => Some((trailers::format(&commit.message, options), length)),
                ("decorate", "") => Some((pretty.decorations()?.bracketed(commit.id, painter), length)),
                ("decorate" | "describe", _) => fatal!("this git does not have the placeholder %({inside})"),
                _ => None,
            });
        }
        [b'H', ..] => painter.paint(color::YELLOW, commit.id),
        [b'h', ..] => painter.paint(color::YELLOW, pretty.short(commit.id)),
        [b'T', ..] => commit.tree.to_string(),
        [b't', ..] => pretty.short(commit.tree),
        [b'P', ..] => parents(&|id| id.to_string()),
        [b'p', ..] => parents(&|id| pretty.short(id)),
        [b's', ..] => commit.subject(),
        [b'S', ..] if entry.source.is_some() => entry.source.unwrap_or_default().into(),
        [b'f', ..] => sanitized(commit.message.lines().next().unwrap_or_default()),
        [b'b', ..] => split_message(&commit.message).1.into(),
        [b'B', ..] => commit.message.clone(),
        [b'd', ..] => pretty.decorations()?.bracketed(commit.id, painter),
        [b'D', ..] => pretty.decorations()?.bare(commit.id, painter),
        [b'N', ..] => pretty.note(commit.id)?.unwrap_or_default(),
        [b'm', ..] => entry.mark.unwrap_or('>').into(),
        [b'e', ..] => String::new(),
        [b'S', ..] => fatal!("this git does not have the placeholder %S"),
        _ => return Ok(escape(text)),
    };
    Ok(Some((value, 1)))
}
