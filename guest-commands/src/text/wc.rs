//! `wc`.

use guest_toolkit::prelude::*;

use crate::common::{lines, operands};
use guest_text::utf8;
use guest_toolkit::args::choose;
use std::io::SeekFrom;

/// Count the lines, words and bytes of each FILE.
#[derive(Args)]
pub struct Wc {
    /// Print the number of newlines.
    #[flag(short = 'l', long)]
    lines: bool,
    /// Print the number of words.
    #[flag(short = 'w', long)]
    words: bool,
    /// Print the number of characters.
    #[flag(short = 'm', long)]
    chars: bool,
    /// Print the number of bytes.
    #[flag(short = 'c', long)]
    bytes: bool,
    /// Print the width of the widest line.
    #[flag(short = 'L', long)]
    max_line_length: bool,
    /// Take NUL-terminated file names from LIST.
    #[flag(long, value = "LIST")]
    files0_from: Option<BString>,
    /// When to print totals: auto, always, only or never.
    #[flag(long, value = "WHEN", default = "auto".into())]
    total: BString,
    #[operands(value = "FILE")]
    files: Vec<BString>,
}

#[derive(Default)]
struct Counts {
    lines: u64,
    words: u64,
    characters: u64,
    bytes: u64,
    widest: u64,
    column: u64,
    in_word: bool,
}

impl Command for Wc {
    async fn run(mut self, cx: &Context) -> Result {
        cx.skim_files();
        if !(self.lines || self.words || self.chars || self.bytes || self.max_line_length) {
            (self.lines, self.words, self.bytes) = (true, true, true);
        }
        let is_named = !self.files.is_empty() || self.files0_from.is_some();
        match &self.files0_from {
            Some(list) => self.files = operands::names_from(cx, list).await?,
            None if !is_named => self.files.push("-".into()),
            None => {}
        }
        let choices = [
            ("auto", (true, self.files.len() > 1)),
            ("always", (true, true)),
            ("only", (false, true)),
            ("never", (true, false)),
        ];
        let (with_files, with_total) = choose("--total", &self.total, &choices)?;
        let width = if with_files { self.width(cx) } else { 1 };
        let mut total = Counts::default();
        for name in &self.files {
            let Some(mut input) = cx.or_report(operands::open(cx, name)) else { continue };
            let counts = cx.or_report(self.count(&mut input, cx.is_c_locale()).await).unwrap_or_default();
            if with_files {
                self.print(cx, &counts, width, is_named.then_some(name));
                cx.stdout.drain().await?;
            }
            total.add(&counts);
        }
        if with_total {
            self.print(cx, &total, width, with_files.then_some(b"total"));
        }
        Ok(())
    }
}

impl Wc {
    fn wanted(&self) -> [bool; 5] {
        [self.lines, self.words, self.chars, self.bytes, self.max_line_length]
    }

    /// Enough for the sum of the sizes, which bounds every count, or 7 if a size is unknown.
    fn width(&self, cx: &Context) -> usize {
        let is_one_number = self.files.len() == 1 && self.wanted().iter().filter(|&&wanted| wanted).count() == 1;
        if is_one_number || self.files0_from.as_ref().is_some_and(|list| list == "-") {
            return 1;
        }
        let found = self.files.iter().filter_map(|name| cx.stat(if name == "-" { b"/dev/stdin" } else { name }).ok());
        let (size, least) = found
            .fold((0, 1), |(size, least), file| if file.is_file() { (size + file.size, least) } else { (size, 7) });
        size.to_string().len().max(least)
    }

    async fn count(&self, input: &mut Reader, is_c_locale: bool) -> Result<Counts> {
        let mut counts = Counts::default();
        if self.wanted() == [false, false, false, true, false] && input.file().metadata().is_file() {
            let start = input.file().seek(SeekFrom::Current(0))?;
            counts.bytes = input.file().seek(SeekFrom::End(0))?.saturating_sub(start);
            return Ok(counts);
        }
        loop {
            let has_more = input.fill().await?;
            // A character that the chunk cuts in two waits for its other half.
            let cut = input.buffered().iter().rev().take(3).position(|&byte| byte >= 0xC0).filter(|_| has_more);
            let chunk = input.consume(input.buffered().len() - cut.map_or(0, |index| index + 1));
            counts.bytes += chunk.len() as u64;
            counts.lines += memchr::memchr_iter(b'\n', chunk).count() as u64;
            let is_narrow = || is_c_locale || chunk.is_ascii();
            if self.chars {
                counts.characters += if is_narrow() { chunk.len() } else { count_characters(chunk) } as u64;
            }
            if self.words && (is_narrow() || !has_wide_space(chunk)) {
                counts.add_words(chunk);
            } else if self.words {
                counts.add_wide_words(chunk);
            }
            if self.max_line_length {
                counts.add_widths(chunk);
            }
            if !has_more {
                return Ok(counts);
            }
        }
    }

    fn print(&self, cx: &Context, counts: &Counts, width: usize, name: Option<&[u8]>) {
        let values =
            [counts.lines, counts.words, counts.characters, counts.bytes, counts.widest].into_iter().zip(self.wanted());
        let numbers = values.filter(|(_, wanted)| *wanted).map(|(value, _)| format!("{value:width$}").into_bytes());
        let shown = |name: &[u8]| if name.contains(&b'\n') { quote(name).to_string().into() } else { name.to_vec() };
        cx.stdout.push(bstr::join(" ", numbers.chain(name.map(shown))));
        cx.stdout.push("\n");
    }
}

impl Counts {
    fn add(&mut self, other: &Counts) {
        self.lines += other.lines;
        self.words += other.words;
        self.characters += other.characters;
        self.bytes += other.bytes;
        self.widest = self.widest.max(other.widest);
    }

    /// Free of branches, so that it is vectorised.
    fn add_words(&mut self, chunk: &[u8]) {
        let is_space = |byte: u8| (byte == b' ') | (byte.wrapping_sub(9) < 5);
        let [first, .., last] = *chunk else {
            return chunk.iter().for_each(|&byte| self.step(!is_space(byte)));
        };
        self.step(!is_space(first));
        let starts: u32 =
            chunk.iter().zip(&chunk[1..]).map(|(&before, &byte)| u32::from(is_space(before) & !is_space(byte))).sum();
        self.words += u64::from(starts);
        self.in_word = !is_space(last);
    }

    fn step(&mut self, in_word: bool) {
        self.words += u64::from(in_word && !self.in_word);
        self.in_word = in_word;
    }

    fn add_wide_words(&mut self, chunk: &[u8]) {
        chunk.chars().for_each(|character| self.step(!character.is_whitespace()));
    }

    fn add_widths(&mut self, chunk: &[u8]) {
        for (line, index) in chunk.split_str("\n").zip(0..) {
            let mut column = if index == 0 { self.column } else { 0 };
            if line.iter().fold(true, |is_plain, byte| is_plain & matches!(byte, b' '..=b'~')) {
                column += line.len() as u64;
            } else if let Some(text) = utf8::valid(line) {
                column = self.advance(column, text);
            } else {
                column = line.utf8_chunks().fold(column, |column, piece| self.advance(column, piece.valid()));
            }
            (self.column, self.widest) = (column, self.widest.max(column));
        }
    }

    /// The column after `text`, which has no newline.
    fn advance(&mut self, column: u64, text: &str) -> u64 {
        text.chars().fold(column, |column, character| match character {
            '\r' | '\x0C' => {
                self.widest = self.widest.max(column);
                0
            }
            '\t' => column + 8 - column % 8,
            _ => column + lines::character_width(character) as u64,
        })
    }
}

/// Bytes that are not UTF-8 do not count.
fn count_characters(chunk: &[u8]) -> usize {
    match utf8::valid(chunk) {
        Some(text) => text.chars().count(),
        None => chunk.utf8_chunks().map(|piece| piece.valid().chars().count()).sum(),
    }
}

/// The spaces beyond ASCII all start with one of four bytes.
fn has_wide_space(chunk: &[u8]) -> bool {
    let mut starts = memchr::memchr_iter(0xC2, chunk).chain(memchr::memchr3_iter(0xE1, 0xE2, 0xE3, chunk));
    starts.any(|start| bstr::decode_utf8(&chunk[start..]).0.is_some_and(char::is_whitespace))
}
