//! `--word-diff`.

use std::ops::Range;

use guest_regex::{Flags, Regex, Syntax};

use super::lines::Comparison;
use crate::prelude::*;

pub struct Style {
    word: Regex,
    is_porcelain: bool,
}

impl Style {
    pub fn of(args: &Args) -> Result<Option<Self>> {
        let is_porcelain = match args.value("word-diff") {
            _ if !args.has_any(&["word-diff", "word-diff-regex"]) => return Ok(None),
            Some("none") => return Ok(None),
            None | Some("plain") => false,
            Some("porcelain") => true,
            Some(other) => fail!(129, "error: this git has no --word-diff={other}; use plain or porcelain"),
        };
        let pattern = text::encode(args.value("word-diff-regex").unwrap_or("[^[:space:]]+"));
        let word = Regex::new(&pattern, Syntax::Extended, Flags { multi_line: true, ..Flags::default() })?;
        Ok(Some(Self { word, is_porcelain }))
    }

    fn write(&self, out: &mut Vec<u8>, sign: char, text: &[u8]) {
        let (open, close) = match sign {
            _ if self.is_porcelain => (&*sign.to_string(), "\n"),
            '-' => ("[-", "-]"),
            '+' => ("{+", "+}"),
            _ => ("", ""),
        };
        for (number, piece) in text.split(|byte| *byte == b'\n').enumerate() {
            if number > 0 {
                put!(out, "{}\n", if self.is_porcelain { "~" } else { "" });
            }
            if !piece.is_empty() {
                out.extend([open.as_bytes(), piece, close.as_bytes()].concat());
            }
        }
    }

    pub fn write_context(&self, out: &mut Vec<u8>, lines: &[&[u8]]) {
        match self.is_porcelain {
            true => lines.iter().for_each(|line| out.extend([b" ", &joined(&[line])[..], b"~\n"].concat())),
            false => out.extend(joined(lines)),
        }
    }

    pub fn write_edit(&self, out: &mut Vec<u8>, removed: &[&[u8]], added: &[&[u8]]) -> Result {
        let (old, new) = (joined(removed), joined(added));
        if new.is_empty() {
            self.write(out, '-', &old);
            return Ok(());
        }
        let split = |text| {
            self.word
                .find_iter(text)
                .filter(|it| !it.as_ref().is_ok_and(Range::is_empty))
                .collect::<std::result::Result<Vec<_>, _>>()
        };
        let (old_words, new_words) = (split(&old)?, split(&new)?);
        let span = |words: &[Range<usize>], range: Range<usize>| {
            let end = range.end.checked_sub(1).map_or(0, |last| words[last].end);
            if range.is_empty() { end..end } else { words[range.start].start..end }
        };
        let before: Vec<_> = old_words.iter().map(|word| &old[word.clone()]).collect();
        let after: Vec<_> = new_words.iter().map(|word| &new[word.clone()]).collect();
        let mut shown = 0;
        for edit in (Comparison { follows_indentation: false, ..Comparison::default() }).edits(&before, &after) {
            let added = span(&new_words, edit.new);
            self.write(out, ' ', &new[shown..added.start]);
            self.write(out, '-', &old[span(&old_words, edit.old)]);
            shown = added.end;
            self.write(out, '+', &new[added]);
        }
        self.write(out, ' ', &new[shown..]);
        Ok(())
    }
}

fn joined(lines: &[&[u8]]) -> Vec<u8> {
    let mut text = lines.concat();
    if text.last().is_some_and(|last| *last != b'\n') {
        text.push(b'\n');
    }
    text
}
