//! `--word-diff`.

use std::ops::Range;

use guest_regex::{Flags, Regex, Syntax};

use super::lines::Comparison;
use crate::prelude::*;

pub struct Style {
    word: Regex,
    is_porcelain: bool,
    has_brackets: bool,
    painter: Painter,
}

impl Style {
    pub fn of(args: &Args, painter: Painter) -> Result<Option<Self>> {
        let is_porcelain = match args.value("word-diff") {
            _ if !args.has_any(&["word-diff", "word-diff-regex", "color-words"]) => return Ok(None),
            Some("none") => return Ok(None),
            None | Some("plain" | "color") => false,
            Some("porcelain") => true,
            Some(other) => fail!(129, "error: bad --word-diff argument: {other}"),
        };
        let pattern =
            text::encode(args.value("word-diff-regex").or(args.value("color-words")).unwrap_or("[^[:space:]]+"));
        let word = Regex::new(&pattern, Syntax::Extended, Flags { multi_line: true, ..Flags::default() })?;
        let has_brackets = !args.has("color-words") && args.value("word-diff") != Some("color");
        Ok(Some(Self { word, is_porcelain, has_brackets, painter }))
    }

    fn write(&self, out: &mut Vec<u8>, sign: char, text: &[u8]) {
        let (open, close) = match sign {
            _ if self.is_porcelain => (&*sign.to_string(), "\n"),
            _ if !self.has_brackets => ("", ""),
            '-' => ("[-", "-]"),
            '+' => ("{+", "+}"),
            _ => ("", ""),
        };
        for (number, piece) in text.split(|byte| *byte == b'\n').enumerate() {
            if number > 0 {
                put!(out, "{}\n", if self.is_porcelain { "~" } else { "" });
            }
            if !piece.is_empty() {
                let marked = [open, &text::decode(piece), close].concat();
                let painter = Painter { is_on: self.painter.is_on && sign != ' ' && !self.is_porcelain };
                put!(out, "{}", painter.paint(if sign == '-' { color::RED } else { color::GREEN }, marked));
            }
        }
    }

    pub fn write_context(&self, out: &mut Vec<u8>, lines: &[&[u8]]) {
        match self.is_porcelain {
            true => lines.iter().for_each(|line| out.extend([b" ", &joined(&[line])[..], b"~\n"].concat())),
            false => {
                for line in text::decode(&joined(lines)).split_terminator('\n') {
                    put!(out, "{}\n", self.painter.paint_any(color::PLAIN, line));
                }
            }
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
