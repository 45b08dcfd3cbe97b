//! From pattern text to tokens.

use super::Options;
use super::class::Class;
use crate::utf8;

/// Groups nested deeper than this stand for themselves, which bounds recursion.
const MAX_GROUP_DEPTH: usize = 32;

/// Each `[` that never closes costs a scan to the end, so after this many the rest stand for themselves.
const MAX_UNCLOSED_BRACKETS: usize = 32;

#[derive(Clone, Debug)]
pub(super) enum Token {
    Literal(Vec<u8>),
    /// One character, stored in lower case.
    AnyCase(u32),
    AnyCharacter,
    Class(Class),
    Star,
    Group(Group),
}

#[derive(Clone, Debug)]
pub(super) struct Group {
    /// One of `?*+@!`.
    pub operator: u8,
    pub alternatives: Vec<Vec<Token>>,
}

impl Token {
    /// How many leading bytes of `text` a token of fixed length matches.
    #[inline]
    pub fn step(&self, text: &[u8]) -> Option<usize> {
        if let Self::Literal(literal) = self {
            return (text.first() == literal.first() && text.starts_with(literal)).then_some(literal.len());
        }
        let (code, length) = utf8::decode(text)?;
        let matched = match self {
            Self::AnyCase(lower) => utf8::to_lower(code) == *lower,
            Self::Class(class) => class.contains(code),
            _ => true,
        };
        matched.then_some(length)
    }
}

pub(super) fn compile(pattern: &[u8], options: Options) -> Vec<Token> {
    sequence(pattern, options, 0)
}

pub(super) fn names_leading_dot(tokens: &[Token]) -> bool {
    match tokens {
        [Token::Literal(literal), ..] => literal.starts_with(b"."),
        [Token::Group(group), rest @ ..] if group.operator != b'!' => {
            group.alternatives.iter().any(|alternative| names_leading_dot(alternative))
                || matches!(group.operator, b'?' | b'*') && names_leading_dot(rest)
        }
        _ => false,
    }
}

fn sequence(mut text: &[u8], mut options: Options, depth: usize) -> Vec<Token> {
    let mut tokens = Vec::new();
    let mut unclosed_brackets = 0;
    while let [first, rest @ ..] = text {
        if options.extglob && depth < MAX_GROUP_DEPTH && b"?*+@!".contains(first) && rest.starts_with(b"(") {
            if let Some((pieces, after)) = split_alternatives(&rest[1..]) {
                let alternatives = pieces.into_iter().map(|piece| sequence(piece, options, depth + 1)).collect();
                tokens.push(Token::Group(Group { operator: *first, alternatives }));
                text = after;
                continue;
            }
            options.extglob = false;
        }
        if *first == b'[' && unclosed_brackets < MAX_UNCLOSED_BRACKETS {
            if let Some((class, used)) = Class::parse(rest, options.ignore_case) {
                tokens.push(Token::Class(class));
                text = &rest[used..];
                continue;
            }
            unclosed_brackets += 1;
        }
        text = match first {
            b'*' if matches!(tokens.last(), Some(Token::Star)) => rest,
            b'*' | b'?' => {
                tokens.push(if *first == b'*' { Token::Star } else { Token::AnyCharacter });
                rest
            }
            b'\\' if !rest.is_empty() => push_character(rest, options, &mut tokens),
            _ => push_character(text, options, &mut tokens),
        };
    }
    tokens
}

fn push_character<'a>(text: &'a [u8], options: Options, tokens: &mut Vec<Token>) -> &'a [u8] {
    let (code, length) = utf8::decode(text).unwrap_or_default();
    let (character, rest) = text.split_at(length);
    match tokens.last_mut() {
        _ if options.ignore_case && utf8::to_lower(code) != utf8::to_upper(code) => {
            tokens.push(Token::AnyCase(utf8::to_lower(code)));
        }
        Some(Token::Literal(literal)) => literal.extend_from_slice(character),
        _ => tokens.push(Token::Literal(character.to_vec())),
    }
    rest
}

/// Splits the text after a group's `(` at its own `|`s, and returns what follows its `)`.
fn split_alternatives(text: &[u8]) -> Option<(Vec<&[u8]>, &[u8])> {
    let (mut pieces, mut start, mut at, mut depth) = (Vec::new(), 0, 0, 0);
    loop {
        match *text.get(at)? {
            b'\\' => at += 1,
            b'[' => at += Class::parse(&text[at + 1..], false).map_or(0, |(_, used)| used),
            b'(' => depth += 1,
            b')' if depth > 0 => depth -= 1,
            end @ (b')' | b'|') if depth == 0 => {
                pieces.push(&text[start..at]);
                start = at + 1;
                if end == b')' {
                    return Some((pieces, &text[start..]));
                }
            }
            _ => {}
        }
        at += 1;
    }
}
