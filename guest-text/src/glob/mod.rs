//! Shell patterns, as in `fnmatch`, compiled once and matched in polynomial time.
//!
//! ```
//! use guest_text::glob::{Options, Pattern};
//! assert!(Pattern::new(b"*.[ch]", Options::default()).matches(b"main.c"));
//! ```

mod class;
mod compile;
mod general;
mod path;
mod segments;

use std::ops::Range;

use crate::utf8;
use compile::Token;
pub use path::PathPattern;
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
    bytewise: bool,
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
        Self { engine, leading_dot, bytewise: false }
    }

    /// A pattern for the `C` locale, in which every byte is a character.
    pub fn bytewise(pattern: &[u8], options: Options) -> Self {
        Self { bytewise: true, ..Self::new(&widen(pattern), options) }
    }

    /// Runs `search` on `text` as the engines need it, and gives it a way to map their offsets back.
    #[inline]
    fn on_text<T>(&self, text: &[u8], search: impl FnOnce(&[u8], &dyn Fn(usize) -> usize) -> T) -> T {
        if !self.bytewise || text.is_ascii() {
            return search(text, &|offset| offset);
        }
        let wide = widen(text);
        search(&wide, &|offset| utf8::count(&wide[..offset]))
    }

    /// Whether the pattern matches all of `text`.
    pub fn matches(&self, text: &[u8]) -> bool {
        self.on_text(text, |text, _| self.engine.matches(text))
    }

    /// Whether the pattern spells out a leading `.`, and so may match a hidden file's name.
    pub fn names_leading_dot(&self) -> bool {
        self.leading_dot
    }

    /// The only text that matches, if the pattern has no wildcard.
    pub fn as_literal(&self) -> Option<&[u8]> {
        match &self.engine {
            Engine::Segments(segments) => segments.as_literal().filter(|text| !self.bytewise || text.is_ascii()),
            Engine::General { .. } => None,
        }
    }

    /// The end of a matching prefix of `text`.
    pub fn prefix(&self, text: &[u8], extent: Extent) -> Option<usize> {
        self.on_text(text, |text, back| self.engine.prefix(text, extent).map(back))
    }

    /// The start of a matching suffix of `text`.
    pub fn suffix(&self, text: &[u8], extent: Extent) -> Option<usize> {
        self.on_text(text, |text, back| self.engine.suffix(text, extent).map(back))
    }

    /// The leftmost, longest match in `text`.
    pub fn find(&self, text: &[u8]) -> Option<Range<usize>> {
        self.on_text(text, |text, back| self.engine.find(text).map(|found| back(found.start)..back(found.end)))
    }

    /// Calls `each` on successive matches, as `${name//pattern}` takes them, while it returns true.
    pub fn for_each_match(&self, text: &[u8], mut each: impl FnMut(Range<usize>) -> bool) {
        self.on_text(text, |wide, _| {
            let width = |piece: &[u8]| if wide.len() == text.len() { piece.len() } else { utf8::count(piece) };
            let (mut rest, mut offset) = (wide, 0);
            while let Some(found) = self.engine.find(rest) {
                let start = offset + width(&rest[..found.start]);
                let next = found.end + if found.is_empty() { utf8::first_length(&rest[found.end..]) } else { 0 };
                if !each(start..start + width(&rest[found])) || next == rest.len() {
                    break;
                }
                (offset, rest) = (offset + width(&rest[..next]), &rest[next..]);
            }
        });
    }
}

impl Engine {
    /// What every match of a general pattern ends in, which rules most texts out at once.
    fn last_literal(&self) -> &[u8] {
        match self {
            Self::General { tokens, .. } if let Some(Token::Literal(literal)) = tokens.last() => literal,
            _ => b"",
        }
    }

    fn matches(&self, text: &[u8]) -> bool {
        match self {
            Self::Segments(segments) => segments.matches(text),
            Self::General { .. } => {
                text.ends_with(self.last_literal()) && self.prefix(text, Extent::Longest) == Some(text.len())
            }
        }
    }

    fn prefix(&self, text: &[u8], extent: Extent) -> Option<usize> {
        match self {
            Self::Segments(segments) => segments.prefix(text, extent),
            Self::General { tokens, pathname } => {
                let ends = general::ends(tokens, text, *pathname);
                if extent == Extent::Shortest { ends.first().copied() } else { ends.last().copied() }
            }
        }
    }

    fn suffix(&self, text: &[u8], extent: Extent) -> Option<usize> {
        match (self, extent) {
            (Self::Segments(segments), _) => segments.suffix(text, extent),
            (_, Extent::Longest) => boundaries(text).find(|&start| self.matches(&text[start..])),
            (_, Extent::Shortest) => boundaries_backward(text).find(|&start| self.matches(&text[start..])),
        }
    }

    fn find(&self, text: &[u8]) -> Option<Range<usize>> {
        let longest_from = |start| self.prefix(&text[start..], Extent::Longest).map(|length| start..start + length);
        match self {
            Self::Segments(segments) => longest_from(segments.find_head(text)?),
            Self::General { .. } => {
                memchr::memmem::find(text, self.last_literal()).and_then(|_| boundaries(text).find_map(longest_from))
            }
        }
    }
}

/// Gives each byte outside ASCII a character of its own, which belongs to no named class.
fn widen(text: &[u8]) -> Vec<u8> {
    let mut wide = Vec::with_capacity(text.len());
    text.iter().for_each(|&byte| {
        utf8::encode(u32::from(byte) + if byte.is_ascii() { 0 } else { class::RAW_BYTES }, &mut wide)
    });
    wide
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
