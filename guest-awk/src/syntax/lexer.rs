//! Splits program text into tokens.
use guest_text::utf8;

use super::Dialect;
use crate::value::number;

#[derive(Clone, PartialEq)]
pub enum Token<'s> {
    Number(f64),
    String(Vec<u8>),
    Regex(&'s [u8]),
    Name(&'s str),
    /// A keyword or an operator; also `"\n"`.
    Symbol(&'static str),
    Invalid(&'static str),
    End,
}

pub struct Lexeme<'s> {
    pub token: Token<'s>,
    pub offset: usize,
    pub line: u32,
}

const KEYWORDS: [&str; 25] = [
    "BEGIN",
    "END",
    "BEGINFILE",
    "ENDFILE",
    "function",
    "func",
    "if",
    "else",
    "while",
    "for",
    "do",
    "break",
    "continue",
    "next",
    "nextfile",
    "exit",
    "return",
    "delete",
    "in",
    "getline",
    "print",
    "printf",
    "switch",
    "case",
    "default",
];

/// Longer symbols come before their prefixes.
const SYMBOLS: [&str; 43] = [
    "**=", "**", "+=", "-=", "*=", "/=", "%=", "^=", "==", "!=", "<=", ">=", "++", "--", "&&", "||", "|&", ">>", "!~",
    "{", "}", "(", ")", "[", "]", ";", ",", "+", "-", "*", "/", "%", "^", "!", "<", ">", "|", "?", ":", "~", "$", "=",
    "@",
];

pub fn tokenize(source: &[u8], mut line: u32, dialect: Dialect) -> Vec<Lexeme<'_>> {
    let (mut lexemes, mut offset) = (Vec::<Lexeme>::new(), 0);
    while offset < source.len() {
        let previous = lexemes.last().map_or(&Token::End, |lexeme| &lexeme.token);
        let (token, length) = next_token(&source[offset..], previous, dialect);
        lexemes.extend(token.map(|token| Lexeme { token, offset, line }));
        line += source[offset..offset + length].iter().filter(|byte| **byte == b'\n').count() as u32;
        offset += length;
    }
    lexemes.push(Lexeme { token: Token::End, offset, line });
    lexemes
}

/// The token that starts `text`, unless it is to be skipped, and its length.
fn next_token<'s>(text: &'s [u8], previous: &Token, dialect: Dialect) -> (Option<Token<'s>>, usize) {
    let follows_operand = matches!(
        previous,
        Token::Number(_) | Token::String(_) | Token::Name(_) | Token::Symbol(")" | "]" | "++" | "--")
    );
    let continues_line = matches!(previous, Token::Symbol("\n" | "{" | "&&" | "||" | "," | "do" | "else" | "?" | ":"));
    let (token, length) = match text {
        [b' ' | b'\t' | b'\r', ..] => return (None, 1),
        [b'\\', b'\n', ..] => return (None, 2),
        [b'\\', b'\r', b'\n', ..] => return (None, 3),
        [b'#', ..] => return (None, memchr::memchr(b'\n', text).unwrap_or(text.len())),
        [b'\n', ..] if continues_line => return (None, 1),
        [b'\n', ..] => (Token::Symbol("\n"), 1),
        [b'"', ..] => string(text, dialect),
        [b'/', ..] if !follows_operand => regex(text),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
            let (number, length) =
                if dialect == Dialect::Gawk { number::parse_literal(text) } else { number::parse_decimal(text) };
            (Token::Number(number), length)
        }
        _ if let name @ [_, ..] = name_prefix(text) => {
            let name = std::str::from_utf8(name).unwrap_or_default();
            (
                KEYWORDS
                    .into_iter()
                    .find(|keyword| *keyword == name && dialect.has(name))
                    .map_or(Token::Name(name), Token::Symbol),
                name.len(),
            )
        }
        _ => match SYMBOLS.into_iter().find(|symbol| text.starts_with(symbol.as_bytes()) && dialect.has(symbol)) {
            Some(symbol) => (Token::Symbol(symbol), symbol.len()),
            None => (Token::Invalid("invalid character in expression"), 1),
        },
    };
    (Some(token), length)
}

/// The variable name that starts `text`, which may have a `namespace::`.
pub fn name_prefix(text: &[u8]) -> &[u8] {
    let mut length = 0;
    loop {
        length += match text[length..] {
            [b'0'..=b'9', ..] if length > 0 => 1,
            [b':', b':', b'a'..=b'z' | b'A'..=b'Z', ..] if length > 0 => 2,
            [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => 1,
            _ => return &text[..length],
        };
    }
}

fn string(text: &[u8], dialect: Dialect) -> (Token<'_>, usize) {
    let mut end = 1;
    loop {
        end += match text[end..] {
            [b'"', ..] => return (Token::String(unescape(&dialect.string(&text[1..end]))), end + 1),
            [] | [b'\n', ..] => return (Token::Invalid("unterminated string"), end),
            [b'\\', _, ..] => 2,
            _ => 1,
        };
    }
}

fn regex(text: &[u8]) -> (Token<'_>, usize) {
    let (mut end, mut in_brackets) = (1, false);
    loop {
        end += match &text[end..] {
            [b'/', ..] if !in_brackets => return (Token::Regex(&text[1..end]), end + 1),
            [] | [b'\n', ..] => return (Token::Invalid("unterminated regexp"), end),
            [b'\\', _, ..] => 2,
            [b'[', rest @ ..] if !in_brackets => {
                in_brackets = true;
                let caret = usize::from(rest.starts_with(b"^"));
                1 + caret + usize::from(rest[caret..].starts_with(b"]"))
            }
            [b'[', b':', rest @ ..] => {
                let letters = rest.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
                if rest[letters..].starts_with(b":]") { letters + 4 } else { 1 }
            }
            [byte, ..] => {
                in_brackets &= *byte != b']';
                1
            }
        };
    }
}

/// Decodes the escapes of a string literal or a command-line assignment.
pub fn unescape(mut text: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(text.len());
    let take_number = |digits: &[u8], radix, most| {
        let digits = digits.iter().take(most).map_while(|byte| char::from(*byte).to_digit(radix));
        digits.fold((0, 0), |(sum, length), digit| (sum * radix + digit, length + 1))
    };
    loop {
        let (code, length) = match text {
            [] => return out,
            [b'\\', b'\n', rest @ ..] => {
                text = rest;
                continue;
            }
            [b'\\', b'0'..=b'7', ..] => take_number(&text[1..], 8, 3),
            [b'\\', b'x', rest @ ..] if let (code, length @ 1..) = take_number(rest, 16, 2) => (code, length + 1),
            [b'\\', b'u', rest @ ..] if let (code, length @ 1..) = take_number(rest, 16, 8) => {
                utf8::encode(code.min(char::MAX.into()), &mut out);
                text = &rest[length..];
                continue;
            }
            [b'\\', letter, ..] => {
                (b"abtnvfr".iter().position(|known| known == letter).map_or(u32::from(*letter), |at| at as u32 + 7), 1)
            }
            [byte, ..] => (u32::from(*byte), 0),
        };
        out.push(code as u8);
        text = &text[length + 1..];
    }
}
