//! Changes to a source that leave every line where it was.

use std::ops::Range;

use swc_common::Spanned;

use super::{end, start};

/// Text that was put in: its line, its column in the result, and its length.
pub type Shift = [usize; 3];

pub struct Edits<'a> {
    pub source: &'a str,
    text: Vec<u8>,
    /// Those at one place keep their order.
    insertions: Vec<(usize, String)>,
}

impl<'a> Edits<'a> {
    pub fn new(source: &'a str) -> Self {
        Self { source, text: source.into(), insertions: Vec::new() }
    }

    pub fn has_changes(&self) -> bool {
        !self.insertions.is_empty() || self.text != self.source.as_bytes()
    }

    pub fn blank(&mut self, range: Range<usize>) {
        let bytes = self.text.get_mut(range).unwrap_or_default();
        bytes.iter_mut().filter(|byte| !matches!(byte, b'\n' | b'\r')).for_each(|byte| *byte = b' ');
    }

    pub fn blank_node(&mut self, node: &impl Spanned) {
        self.blank(start(node)..end(node));
    }

    /// Takes out a statement or a member. The `;` keeps its neighbours from joining.
    pub fn erase(&mut self, node: &impl Spanned) {
        self.blank_node(node);
        self.put(start(node), b';');
    }

    /// Blanks an item of a list, and its comma.
    pub fn erase_item(&mut self, node: &impl Spanned) {
        let next = self.skip_trivia(end(node));
        self.blank(start(node)..if self.byte(next) == b',' { next + 1 } else { end(node) });
    }

    /// Ends a statement whose last token has been blanked, so that the next line cannot continue it.
    pub fn seal(&mut self, node: &impl Spanned) {
        let last = end(node).saturating_sub(1);
        if self.text.get(last) == Some(&b' ') {
            self.put(last, b';');
        }
    }

    pub fn put(&mut self, at: usize, byte: u8) {
        if let Some(place) = self.text.get_mut(at) {
            *place = byte;
        }
    }

    /// `text` must be one line.
    pub fn insert(&mut self, at: usize, text: impl Into<String>) {
        self.insertions.push((at, text.into()));
    }

    pub fn byte(&self, at: usize) -> u8 {
        self.source.as_bytes().get(at).copied().unwrap_or_default()
    }

    pub fn has_line_break(&self, range: Range<usize>) -> bool {
        self.source.get(range).is_some_and(|text| text.contains(['\n', '\r']))
    }

    /// Where the next token starts.
    pub fn skip_trivia(&self, from: usize) -> usize {
        let mut rest = self.source.get(from..).unwrap_or_default().trim_start();
        while let Some(closer) = [("//", "\n"), ("/*", "*/")].iter().find(|it| rest.starts_with(it.0)).map(|it| it.1) {
            rest = rest[2..].split_once(closer).map_or("", |(_, after)| after).trim_start();
        }
        self.source.len() - rest.len()
    }

    /// The next `mark` that is not in a comment. Only names and punctuation may come before it.
    pub fn find(&self, from: usize, mark: u8) -> usize {
        let mut at = self.skip_trivia(from);
        while at < self.source.len() && self.byte(at) != mark {
            at = self.skip_trivia(self.source.ceil_char_boundary(at + 1));
        }
        at
    }

    pub fn blank_mark(&mut self, from: usize, mark: u8) {
        self.put(self.find(from, mark), b' ');
    }

    /// Blanks those of the leading keywords in `range` that are in `unwanted`.
    pub fn blank_words(&mut self, range: Range<usize>, unwanted: &[&str]) {
        let mut at = self.skip_trivia(range.start);
        while let Some(rest) = self.source.get(at..range.end).filter(|_| self.byte(at).is_ascii_lowercase()) {
            let length = rest.bytes().take_while(u8::is_ascii_lowercase).count();
            if unwanted.contains(&&rest[..length]) {
                self.blank(at..at + length);
            }
            at = self.skip_trivia(at + length.max(1));
        }
    }

    pub fn apply(mut self) -> (String, Vec<Shift>) {
        self.insertions.sort_by_key(|&(at, _)| at);
        let (mut result, mut shifts) = (Vec::with_capacity(self.text.len()), Vec::new());
        let (mut copied, mut line, mut line_start) = (0, 1, 0);
        for (at, text) in self.insertions {
            let kept = self.text.get(copied..at).unwrap_or_default();
            for found in memchr::memchr_iter(b'\n', kept) {
                (line, line_start) = (line + 1, result.len() + found + 1);
            }
            result.extend_from_slice(kept);
            copied += kept.len();
            shifts.push([line, result.len() - line_start + 1, text.len()]);
            result.extend_from_slice(text.as_bytes());
        }
        result.extend_from_slice(&self.text[copied..]);
        (String::from_utf8_lossy(&result).into(), shifts)
    }
}
