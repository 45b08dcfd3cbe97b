//! Regroups an expression's pipes. In yq a comma binds less tightly than a pipe, and a value knows where it is.
use guest_toolkit::prelude::*;

const MAX_DEPTH: usize = 200;

enum Piece<'s> {
    Token(&'s str),
    /// What opens it, its contents, and what closes it.
    Group(&'s str, Vec<Piece<'s>>, &'s str),
}

/// jq source, and whether it reads `$_path`, the place of its input in `$_root`.
#[derive(Default)]
struct Rewritten {
    text: String,
    needs_path: bool,
}

pub fn regroup(mut source: &str) -> Result<String> {
    let (pieces, unmatched) = read_pieces(&mut source, 0)?;
    let Rewritten { text, needs_path } = rewrite_group(&pieces, false)?;
    Ok([if needs_path { ". as $_root | [] as $_path | " } else { "" }, &text, unmatched, source].concat())
}

/// The length of the string that starts `text`, with any strings interpolated in it.
fn string_length(text: &[u8]) -> usize {
    let (mut open, mut at) = (vec![b'"'], 1);
    while let (Some(inside), Some(byte)) = (open.last(), text.get(at)) {
        match (inside, byte) {
            (b'"', b'\\') => {
                at += 1;
                open.extend(text.get(at).filter(|next| **next == b'('));
            }
            (b'"', b'"') | (b'(', b')') => _ = open.pop(),
            (b'(', b'"' | b'(') => open.push(*byte),
            _ => {}
        }
        at += 1;
    }
    at.min(text.len())
}

/// Reads up to the token that closes the group, and returns that too.
fn read_pieces<'s>(rest: &mut &'s str, depth: usize) -> Result<(Vec<Piece<'s>>, &'s str)> {
    if depth > MAX_DEPTH || guest_kernel::stack::is_low() {
        fail!("the expression is nested too deeply");
    }
    let mut pieces = Vec::new();
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '"' => string_length(rest.as_bytes()),
            '#' => rest.find('\n').unwrap_or(rest.len()),
            '|' if rest.starts_with("|=") => 2,
            _ => rest
                .find(|it: char| !(it.is_alphanumeric() || "_$".contains(it)))
                .unwrap_or(rest.len())
                .max(first.len_utf8()),
        };
        let token;
        (token, *rest) = rest.split_at(length);
        match token {
            _ if first == '#' => {}
            "if" | "end" if rest.starts_with(':') => pieces.push(Piece::Token(token)),
            "(" | "[" | "{" | "if" => {
                let (inner, closer) = read_pieces(rest, depth + 1)?;
                pieces.push(Piece::Group(token, inner, closer));
            }
            ")" | "]" | "}" | "end" => return Ok((pieces, token)),
            _ => pieces.push(Piece::Token(token)),
        }
    }
    Ok((pieces, ""))
}

impl Piece<'_> {
    fn is_any(&self, tokens: &[&str]) -> bool {
        matches!(self, Piece::Token(token) if tokens.contains(token))
    }
}

impl Rewritten {
    fn append(&mut self, other: Rewritten) {
        self.text += &other.text;
        self.needs_path |= other.needs_path;
    }
}

fn rewrite_group(pieces: &[Piece], is_object: bool) -> Result<Rewritten> {
    let separators: &[&str] = if is_object { &[":", ","] } else { &[":", ";", "then", "elif", "else"] };
    let mut out = Rewritten::default();
    for part in pieces.split_inclusive(|piece| piece.is_any(separators)) {
        let (list, separator) = match part {
            [list @ .., last @ Piece::Token(separator)] if last.is_any(separators) => (list, *separator),
            list => (list, ""),
        };
        if let ([.., Piece::Token(name @ ("key" | "path" | "parent"))], ":", true) = (list, separator, is_object) {
            out.text += &format!("{name}:");
            continue;
        }
        let has = |token| list.iter().any(|piece| piece.is_any(&[token]));
        let (open, close) = if has(",") && has("|") { ("(", ")") } else { ("", "") };
        for (position, chain) in list.split(|piece| piece.is_any(&[","])).enumerate() {
            out.text += if position > 0 { "," } else { "" };
            out.text += open;
            out.append(rewrite_chain(chain)?);
            out.text += close;
        }
        out.text += separator;
    }
    Ok(out)
}

/// The stages before the last that asks where it is must keep `$_path` up to date.
fn rewrite_chain(pieces: &[Piece]) -> Result<Rewritten> {
    let stages: Vec<_> = pieces.split(|piece| piece.is_any(&["|"])).collect();
    let rewritten = stages.iter().map(|stage| rewrite_stage(stage)).collect::<Result<Vec<_>>>()?;
    let asking = rewritten.iter().rposition(|stage| stage.needs_path);
    let texts = rewritten.into_iter().zip(stages).enumerate().map(|(position, (Rewritten { text, .. }, stage))| {
        match text.trim() {
            _ if Some(position) >= asking || stage.iter().any(|piece| piece.is_any(&["as"])) => text,
            PARENT => format!("{PARENT} | $_path[:-1] as $_path"),
            _ => format!("path({text}) as $_step | getpath($_step) | ($_path + $_step) as $_path"),
        }
    });
    Ok(Rewritten { text: texts.collect::<Vec<_>>().join("|"), needs_path: asking.is_some() })
}

const PARENT: &str = "($_path[:-1] as $_up | $_root | getpath($_up) | select($_path != []))";

fn rewrite_stage(pieces: &[Piece]) -> Result<Rewritten> {
    let (mut out, mut is_in_update) = (Rewritten::default(), false);
    for (position, piece) in pieces.iter().enumerate() {
        let is_called = matches!(pieces.get(position + 1), Some(Piece::Group("(", ..)));
        let mut keeps_input = !is_in_update;
        let next = match piece {
            Piece::Token(word @ ("key" | "path" | "parent")) if !is_called => {
                let text = match *word {
                    "key" => "$_path[-1:][]",
                    "path" => "$_path",
                    _ => PARENT,
                };
                Rewritten { text: text.into(), needs_path: true }
            }
            Piece::Token(token) => Rewritten { text: (*token).into(), needs_path: false },
            Piece::Group(open, inner, close) => {
                let is_function = |it: &Piece| matches!(it, Piece::Token(name) if name.starts_with(char::is_alphabetic) && *name != "select");
                keeps_input &= *open != "(" || !pieces[..position].last().is_some_and(is_function);
                let inner = rewrite_group(inner, *open == "{")?;
                Rewritten { text: [*open, &inner.text, close].concat(), ..inner }
            }
        };
        if next.needs_path && !keeps_input {
            fail!("key, path and parent are not supported after |= or in a function other than select; use to_entries");
        }
        is_in_update |= piece.is_any(&["|="]);
        out.append(next);
    }
    Ok(out)
}
