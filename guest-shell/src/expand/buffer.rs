//! Where expanded text goes, and what quoting means there.

use std::ops::Range;

use guest_text::glob;

use super::Separators;
use crate::limits::MAX_WORDS;

/// What the text is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    /// One string; quoting changes nothing.
    #[default]
    String,
    /// A here-document, where even `$*` joins with a space.
    Document,
    /// Arguments: what is unquoted is split, and may be a pattern for file names.
    Fields,
    Pattern,
    Regex,
    /// The new text in `${name/old/new}`, where an unquoted `&` is the match.
    Replacement,
}

#[derive(Default)]
pub struct Buffer {
    pub mode: Mode,
    /// The string, or the field in progress.
    pub text: Vec<u8>,
    pub fields: Vec<Vec<u8>>,
    /// The fields that may match files: their positions, and their patterns.
    pub patterns: Vec<(usize, Vec<u8>)>,
    /// Emptied fields of an earlier command, so that a loop allocates none.
    pub spare: Vec<Vec<u8>>,
    finished_bytes: usize,
    /// There is a field in progress, even if it is empty.
    started: bool,
    /// White space ended the last field, so a separator that follows it ends no other.
    after_white: bool,
    may_be_pattern: bool,
    /// The quoted stretches of `text` that would mean something in a pattern.
    protected: Vec<Range<usize>>,
    /// The number of fields, and `started`, when the quotes around a list opened.
    before_quotes: (usize, bool),
    /// A list with no items was expanded since then.
    pub met_empty_list: bool,
}

fn is_pattern_byte(byte: &u8) -> bool {
    matches!(byte, b'*' | b'?' | b'[' | b']' | b'\\' | b'(' | b')' | b'|' | b'-' | b'!' | b'^' | b'+' | b'@' | b':')
}

impl Buffer {
    #[inline]
    pub fn new(mode: Mode) -> Self {
        Self { mode, ..Self::default() }
    }

    pub fn size(&self) -> usize {
        self.finished_bytes + self.text.len()
    }

    #[inline]
    pub fn push_quoted(&mut self, text: &[u8]) {
        match self.mode {
            Mode::String | Mode::Document => self.text.extend_from_slice(text),
            Mode::Fields => {
                if text.iter().any(is_pattern_byte) {
                    self.protected.push(self.text.len()..self.text.len() + text.len());
                }
                self.text.extend_from_slice(text);
                self.started = true;
            }
            Mode::Pattern => glob::escape(text, &mut self.text),
            Mode::Regex => self.push_for_regex(text),
            Mode::Replacement => self.push_escaping(text, b"\\&"),
        }
    }

    /// Quotes that hold an empty list and nothing else but empty values, as `"$empty$@"` may, make no field.
    pub fn pass_list_quote(&mut self, opening: bool) {
        if opening {
            self.before_quotes = (self.fields.len(), self.started);
        } else if self.met_empty_list && self.text.is_empty() && self.before_quotes.0 == self.fields.len() {
            self.started = self.before_quotes.1;
        }
        self.met_empty_list = false;
    }

    /// A backslash is itself inside brackets, so nothing is escaped there.
    fn push_for_regex(&mut self, text: &[u8]) {
        let (mut rest, mut in_brackets) = (&self.text[..], false);
        while !rest.is_empty() {
            (rest, in_brackets) = match (rest, in_brackets) {
                ([b'\\', _, rest @ ..], false) => (rest, false),
                ([b'[', b'^', b']', rest @ ..] | [b'[', b']', rest @ ..] | [b'[', rest @ ..], false) => (rest, true),
                ([b':', b']', rest @ ..], true) => (rest, true),
                ([b']', rest @ ..], true) => (rest, false),
                _ => (&rest[1..], in_brackets),
            };
        }
        self.push_escaping(text, if in_brackets { b"" } else { b"\\.[]()*+?{}|^$" });
    }

    pub fn push_escaping(&mut self, text: &[u8], special: &[u8]) {
        for byte in text {
            self.text.extend(special.contains(byte).then_some(b'\\'));
            self.text.push(*byte);
        }
    }

    /// Unquoted text that is not split.
    #[inline]
    pub fn push_unquoted(&mut self, text: &[u8]) {
        if self.mode == Mode::Fields && !text.is_empty() {
            self.may_be_pattern |= text.iter().any(|byte| matches!(byte, b'*' | b'?' | b'[' | b'('));
            self.started = true;
        }
        self.text.extend_from_slice(text);
    }

    pub fn push_split(&mut self, mut text: &[u8], separators: &Separators) {
        while let Some((at, length)) = separators.find(text)
            && self.fields.len() <= MAX_WORDS
        {
            self.push_unquoted(&text[..at]);
            let white = separators.is_white(text[at]);
            let after_white = white && (self.started || self.after_white);
            self.started |= !white && !self.after_white;
            self.end_field();
            self.after_white = after_white;
            text = &text[at + length..];
        }
        self.push_unquoted(text);
    }

    /// Adds text that is never a pattern, as a whole field or with more to follow.
    #[inline]
    pub fn push_plain(&mut self, text: &[u8]) {
        self.text.extend_from_slice(text);
        self.started = true;
    }

    #[inline]
    pub fn end_field(&mut self) {
        if self.may_be_pattern {
            self.note_pattern();
        }
        if self.started {
            let field = std::mem::replace(&mut self.text, self.spare.pop().unwrap_or_default());
            self.finished_bytes += field.len();
            self.fields.push(field);
        }
        self.protected.clear();
        (self.started, self.after_white, self.may_be_pattern) = (false, false, false);
    }

    /// Goes back to when there were `count` fields, and none in progress.
    #[cold]
    pub fn keep_fields(&mut self, count: usize) {
        self.finished_bytes -= self.fields.drain(count..).map(|field| field.len()).sum::<usize>();
        self.patterns.retain(|(position, _)| *position < count);
        self.text.clear();
        (self.started, self.may_be_pattern, self.met_empty_list) = (false, false, false);
        self.end_field();
    }

    fn note_pattern(&mut self) {
        let (mut pattern, mut at) = (Vec::new(), 0);
        for range in &self.protected {
            pattern.extend_from_slice(&self.text[at..range.start]);
            glob::escape(&self.text[range.clone()], &mut pattern);
            at = range.end;
        }
        pattern.extend_from_slice(&self.text[at..]);
        self.patterns.push((self.fields.len(), pattern));
    }
}
