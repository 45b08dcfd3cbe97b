//! Splits program text into tokens.
use std::ops::Range;

use super::{CompileError, Compiled, Grammar};
use crate::json::unescape;
use crate::value::{Value, number};

#[derive(Clone, Debug, PartialEq)]
pub enum Token<'s> {
    /// An identifier or a keyword.
    Word(&'s str),
    Field(&'s str),
    Variable(&'s str),
    Format(&'s str),
    Number(Value),
    /// Part of a string. Between two parts lie the tokens of a `\(...)`.
    Text {
        text: Value,
        is_first: bool,
        is_last: bool,
    },
    Symbol(&'static str),
    End,
}

/// Longer symbols come before their prefixes.
const SYMBOLS: [&str; 35] = [
    "?//", "//=", "//", "==", "!=", "<=", ">=", "|=", "+=", "-=", "*=", "/=", "%=", "..", ".", "[", "]", "{", "}", "(",
    ")", "|", ",", ":", ";", "=", "<", ">", "+", "-", "*", "/", "%", "?", "$",
];

pub fn tokenize<'s>(source: &'s str, grammar: &dyn Grammar) -> Compiled<Vec<(Token<'s>, Range<usize>)>> {
    let mut tokens = Vec::new();
    // For each open parenthesis, whether it began an interpolation.
    let mut parentheses = Vec::new();
    let mut start = 0;
    loop {
        start += blank_length(&source[start..]);
        let rest = &source[start..];
        let (token, length) = match rest.as_bytes() {
            [] => break,
            _ if let Some(own) = grammar.token(rest) => own,
            [b'"', ..] => text(source, start, grammar)?,
            [b')', ..] if parentheses.pop() == Some(true) => text(source, start, grammar)?,
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
                let length = number_length(rest.as_bytes());
                (Token::Number(number::parse(&rest.as_bytes()[..length]).unwrap_or_default()), length)
            }
            [sigil @ (b'.' | b'$' | b'@'), ..] if let length @ 1.. = name_length(&rest[1..], *sigil == b'$') => {
                let token = match sigil {
                    b'.' => Token::Field,
                    b'$' => Token::Variable,
                    _ => Token::Format,
                };
                (token(&rest[1..=length]), length + 1)
            }
            _ if let length @ 1.. = name_length(rest, true) => (Token::Word(&rest[..length]), length),
            _ => match SYMBOLS.iter().find(|symbol| rest.starts_with(**symbol)) {
                Some(symbol) => (Token::Symbol(symbol), symbol.len()),
                None => {
                    return Err(CompileError::new("syntax error, unexpected INVALID_CHARACTER", &(start..start + 1)));
                }
            },
        };
        match token {
            Token::Symbol("(") => parentheses.push(false),
            Token::Text { is_last: false, .. } => parentheses.push(true),
            _ => {}
        }
        tokens.push((token, start..start + length));
        start += length;
    }
    tokens.push((Token::End, source.len()..source.len()));
    Ok(tokens)
}

/// The length of leading white space and comments. A backslash continues a comment on the next line.
fn blank_length(text: &str) -> usize {
    let mut rest = text.as_bytes().trim_ascii_start();
    while rest.starts_with(b"#") {
        loop {
            rest = match rest {
                [] | [b'\n', ..] => break,
                [b'\\', b'\r', b'\n', tail @ ..] | [b'\\', b'\\' | b'\n', tail @ ..] | [_, tail @ ..] => tail,
            };
        }
        rest = rest.trim_ascii_start();
    }
    text.len() - rest.len()
}

fn name_length(text: &str, allow_module: bool) -> usize {
    let simple = |text: &str| match text.starts_with(|first: char| first.is_ascii_digit()) {
        true => 0,
        false => text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count(),
    };
    let mut length = simple(text);
    while allow_module
        && length > 0
        && let Some(more @ 1..) = text[length..].strip_prefix("::").map(simple)
    {
        length += 2 + more;
    }
    length
}

fn number_length(bytes: &[u8]) -> usize {
    let after_digits = |from: usize| from + bytes[from..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    let mut length = after_digits(0);
    if bytes.get(length) == Some(&b'.') {
        length = after_digits(length + 1);
    }
    match bytes[length..] {
        [b'e' | b'E', b'0'..=b'9', ..] | [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => after_digits(length + 2),
        _ => length,
    }
}

/// Reads from the `"` or `)` at `start` up to the closing quote or the next `\(`.
fn text<'s>(source: &'s str, start: usize, grammar: &dyn Grammar) -> Compiled<(Token<'s>, usize)> {
    let bytes = &source.as_bytes()[start..];
    let mut end = 1;
    let is_last = loop {
        match bytes[end..] {
            [] => return Err(CompileError::new("syntax error, unterminated string", &(start..source.len()))),
            [b'"', ..] => break true,
            [b'\\', b'(', ..] => break false,
            [b'\\', _, ..] => end += 2,
            _ => end += 1,
        }
    };
    let mut decoded = Vec::new();
    let written =
        if grammar.keeps_unknown_escapes() { &double_unknown_escapes(&bytes[1..end]) } else { &bytes[1..end] };
    unescape(written, &mut decoded).map_err(|problem| CompileError::new(problem, &(start + 1..start + end)))?;
    let token = Token::Text { text: Value::from_bytes(&decoded), is_first: bytes[0] == b'"', is_last };
    Ok((token, end + if is_last { 1 } else { 2 }))
}

fn double_unknown_escapes(text: &[u8]) -> Vec<u8> {
    let (mut out, mut follows_backslash) = (Vec::new(), false);
    for &byte in text {
        out.extend((follows_backslash && !b"\"\\nrtu".contains(&byte)).then_some(b'\\'));
        out.push(byte);
        follows_backslash = !follows_backslash && byte == b'\\';
    }
    out
}
