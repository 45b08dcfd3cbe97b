//! Shell patterns, as in `fnmatch`, compiled once and matched in polynomial time.
//!
//! ```
//! use guest_text::glob::{Options, Pattern};
//! assert!(Pattern::new(b"*.[ch]", Options::default()).matches(b"main.c"));
//! ```

mod class;
mod compile;
mod general;
mod segments;

use std::ops::Range;

use crate::utf8;
use compile::Token;
use segments::Segments;

/// How to read and match a pattern. A backslash always quotes the next character.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    /// Recognise `?(..)`, `*(..)`, `+(..)`, `@(..)` and `!(..)`.
    pub extglob: bool,
    pub ignore_case: bool,
    /// Only a literal `/` matches `/`.
    pub pathname: bool,
}

/// Which of several possible matches is wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    Shortest,
    Longest,
}

/// A compiled pattern. Every text is a valid pattern: what is malformed stands for itself.
#[derive(Clone, Debug)]
pub struct Pattern {
    engine: Engine,
    leading_dot: bool,
}

#[derive(Clone, Debug)]
enum Engine {
    Segments(Segments),
    General { tokens: Vec<Token>, pathname: bool },
}

impl Pattern {
    pub fn new(pattern: &[u8], options: Options) -> Self {
        let tokens = compile::compile(pattern, options);
        let leading_dot = compile::names_leading_dot(&tokens);
        let engine = if options.pathname || tokens.iter().any(|token| matches!(token, Token::Group(_))) {
            Engine::General { tokens, pathname: options.pathname }
        } else {
            Engine::Segments(Segments::new(tokens))
        };
        Self { engine, leading_dot }
    }

    /// Whether the pattern matches all of `text`.
    pub fn matches(&self, text: &[u8]) -> bool {
        match &self.engine {
            Engine::Segments(segments) => segments.matches(text),
            Engine::General { .. } => self.prefix(text, Extent::Longest) == Some(text.len()),
        }
    }

    /// Whether the pattern spells out a leading `.`, and so may match a hidden file's name.
    pub fn names_leading_dot(&self) -> bool {
        self.leading_dot
    }

    /// The only text that matches, if the pattern has no wildcard.
    pub fn as_literal(&self) -> Option<&[u8]> {
        match &self.engine {
            Engine::Segments(segments) => segments.as_literal(),
            Engine::General { .. } => None,
        }
    }

    /// The end of a matching prefix of `text`.
    pub fn prefix(&self, text: &[u8], extent: Extent) -> Option<usize> {
        match &self.engine {
            Engine::Segments(segments) => segments.prefix(text, extent),
            Engine::General { tokens, pathname } => {
                let ends = general::ends(tokens, text, *pathname);
                if extent == Extent::Shortest { ends.first().copied() } else { ends.last().copied() }
            }
        }
    }

    /// The start of a matching suffix of `text`.
    pub fn suffix(&self, text: &[u8], extent: Extent) -> Option<usize> {
        match (&self.engine, extent) {
            (Engine::Segments(segments), _) => segments.suffix(text, extent),
            (_, Extent::Longest) => boundaries(text).find(|&start| self.matches(&text[start..])),
            (_, Extent::Shortest) => boundaries_backward(text).find(|&start| self.matches(&text[start..])),
        }
    }

    /// The leftmost, longest match in `text`.
    pub fn find(&self, text: &[u8]) -> Option<Range<usize>> {
        let longest_from = |start| self.prefix(&text[start..], Extent::Longest).map(|length| start..start + length);
        match &self.engine {
            Engine::Segments(segments) => longest_from(segments.find_head(text)?),
            Engine::General { .. } => boundaries(text).find_map(longest_from),
        }
    }
}

/// Whether `pattern` holds anything that could match other text than itself.
pub fn has_wildcards(pattern: &[u8], extglob: bool) -> bool {
    let mut bracket_open = false;
    let mut bytes = pattern.iter().peekable();
    while let Some(byte) = bytes.next() {
        match byte {
            b'*' | b'?' => return true,
            b'[' => bracket_open = true,
            b']' if bracket_open => return true,
            b'+' | b'@' | b'!' if extglob && bytes.peek() == Some(&&b'(') => return true,
            b'\\' => drop(bytes.next()),
            _ => {}
        }
    }
    false
}

/// Appends a pattern that matches exactly `text`.
pub fn escape(text: &[u8], out: &mut Vec<u8>) {
    for &byte in text {
        if byte.is_ascii_punctuation() && byte != b'/' {
            out.push(b'\\');
        }
        out.push(byte);
    }
}

/// Every offset between characters, both ends included.
fn boundaries(text: &[u8]) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(0), |&at| utf8::decode(&text[at..]).map(|(_, length)| at + length))
}

fn boundaries_backward(text: &[u8]) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(text.len()), |&at| (at > 0).then(|| at - utf8::last_length(&text[..at])))
}
