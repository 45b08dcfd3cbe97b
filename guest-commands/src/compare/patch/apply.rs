//! Finds where hunks belong in a text, and applies them.
use guest_toolkit::prelude::*;

use super::parse::Hunk;

pub struct Editor<'t> {
    lines: Vec<&'t [u8]>,
    /// How many of `lines` have been copied or dropped.
    done: usize,
    output: Vec<u8>,
    /// How far from its stated place the last hunk was found.
    pub offset: isize,
    /// Lines added so far, less lines removed.
    pub growth: isize,
    ignores_white_space: bool,
}

impl<'t> Editor<'t> {
    pub fn new(text: &'t [u8], ignores_white_space: bool) -> Self {
        let lines = text.lines_with_terminator().collect();
        Editor { lines, done: 0, output: Vec::new(), offset: 0, growth: 0, ignores_white_space }
    }

    pub fn line_count(&self) -> usize {
        self.lines.len()
    }

    pub fn has_crlf(&self) -> bool {
        self.lines.first().is_some_and(|line| line.ends_with(b"\r\n"))
    }

    /// The nearest place where the hunk fits, if `fuzz` lines of context at each end are disregarded.
    pub fn locate(&self, hunk: &Hunk, fuzz: usize) -> Option<usize> {
        let pattern: Vec<&[u8]> = hunk.side(0).collect();
        let expected = hunk.starts[0].saturating_add_signed(self.offset);
        if pattern.is_empty() {
            return Some(expected.clamp(self.done, self.lines.len()));
        }
        let is_context = |(mark, _): &&(u8, &[u8])| *mark == b' ';
        let (before, after) =
            (hunk.lines.iter().take_while(is_context).count(), hunk.lines.iter().rev().take_while(is_context).count());
        let context = before.max(after);
        if fuzz > context {
            return None;
        }
        // Less context on one side means that the hunk is at that end of the file.
        let (head, tail) = ((fuzz + before).checked_sub(context), (fuzz + after).checked_sub(context));
        let checked = head.unwrap_or(0)..pattern.len() - tail.unwrap_or(0);
        let last = self.lines.len().checked_sub(checked.end)?;
        let fits = |start: &usize| {
            let is_equal = |at: usize| {
                let (line, wanted) = (self.lines[start + at], pattern[at]);
                line == wanted
                    || (self.ignores_white_space
                        && line.fields_with(char::is_whitespace).eq(wanted.fields_with(char::is_whitespace)))
            };
            *start <= last && start + before >= self.done && checked.clone().all(is_equal)
        };
        match (head, tail) {
            (None, _) if hunk.starts[0] == 0 => Some(0).filter(fits),
            (_, None) => Some(last).filter(fits),
            _ => {
                let centre = expected.min(last);
                (0..=last)
                    .flat_map(|distance| [Some(centre + distance), centre.checked_sub(distance)])
                    .flatten()
                    .find(fits)
            }
        }
    }

    pub fn apply(&mut self, hunk: &Hunk, start: usize) {
        self.offset = start as isize - hunk.starts[0] as isize;
        let mut position = start;
        for (mark, line) in &hunk.lines {
            if *mark != b' ' {
                self.copy_until(position);
                self.growth += if *mark == b'+' { 1 } else { -1 };
            }
            match mark {
                b'+' => self.push(line),
                b'-' => (self.done, position) = (position + 1, position + 1),
                _ => position += 1,
            }
        }
    }

    fn push(&mut self, line: &[u8]) {
        self.output.extend(self.output.last().is_some_and(|last| *last != b'\n').then_some(b'\n'));
        self.output.extend_from_slice(line);
    }

    fn copy_until(&mut self, end: usize) {
        while self.done < end.min(self.lines.len()) {
            self.push(self.lines[self.done]);
            self.done += 1;
        }
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.copy_until(usize::MAX);
        self.output
    }
}
