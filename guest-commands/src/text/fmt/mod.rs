//! `fmt`.

use guest_toolkit::prelude::*;

use crate::common::{lines, operands};
use breaks::{Shape, Word};

mod breaks;

/// Keeps the work for one paragraph bounded.
const MOST_WORDS: usize = 5000;
const WIDEST: usize = 2500;

/// Refill the paragraphs of each FILE.
#[derive(Args)]
#[command(number = "width")]
pub struct Fmt {
    /// Make lines at most WIDTH columns, instead of 75.
    #[flag(short = 'w', long, value = "WIDTH")]
    width: Option<usize>,
    /// Aim for WIDTH columns, instead of 93% of the most.
    #[flag(short = 'g', long, value = "WIDTH")]
    goal: Option<usize>,
    /// Break long lines, but join none.
    #[flag(short = 's', long)]
    split_only: bool,
    /// Put one space between words and two between sentences.
    #[flag(short = 'u', long)]
    uniform_spacing: bool,
    /// Indent a paragraph's later lines like its second.
    #[flag(short = 'c', long)]
    crown_margin: bool,
    /// Like -c, where the first line must be indented differently.
    #[flag(short = 't', long)]
    tagged_paragraph: bool,
    /// Refill only lines that begin with STRING, and keep that in front.
    #[flag(short = 'p', long, value = "STRING")]
    prefix: BString,
    #[operands(value = "FILE", default = "-")]
    files: Vec<BString>,
}

/// The columns at which a line's prefix and its text begin.
#[derive(Clone, Copy, PartialEq, Default)]
struct Margin {
    prefix: usize,
    text: usize,
}

struct Filler<'a> {
    options: &'a Fmt,
    out: &'a Writer,
    shape: Shape,
    words: Vec<Word>,
    /// Those words, with nothing between them.
    text: Vec<u8>,
    margin: Margin,
    line_count: usize,
    /// Once the input has used a tab, so does the output.
    uses_tabs: bool,
}

impl Command for Fmt {
    async fn run(self, cx: &Context) -> Result {
        let width = self.width.or(self.goal.map(|goal| goal.saturating_add(10))).unwrap_or(75);
        if width > WIDEST || self.goal > Some(width) {
            fail!("invalid width: ‘{}’", width.max(self.goal.unwrap_or(0)));
        }
        for name in &self.files {
            let Some(mut input) = cx.or_report(operands::open_for_reading(cx, name)) else { continue };
            let shape = Shape { width, goal: self.goal.unwrap_or(width * 187 / 200), first_indent: 0, other_indent: 0 };
            let mut filler = Filler {
                options: &self,
                out: &cx.stdout,
                shape,
                words: Vec::new(),
                text: Vec::new(),
                margin: Margin::default(),
                line_count: 0,
                uses_tabs: false,
            };
            while let Some(line) = input.next_line(b'\n').await? {
                filler.add_line(lines::chomp(line, b'\n'));
                cx.tick((line.len() * width / 256) as u32).await;
                cx.stdout.drain().await?;
            }
            filler.end_paragraph();
        }
        Ok(())
    }
}

impl Filler<'_> {
    fn skip_blanks(&mut self, rest: &mut &[u8], mut column: usize) -> usize {
        while let Some((&blank, after)) = rest.split_first().filter(|(byte, _)| lines::is_blank(**byte)) {
            self.uses_tabs |= blank == b'\t';
            column += if blank == b'\t' { 8 - column % 8 } else { 1 };
            *rest = after;
        }
        column
    }

    fn add_line(&mut self, line: &[u8]) {
        let (prefix, mut rest) = (self.options.prefix.trim_ascii(), line);
        let start = if prefix.is_empty() { 0 } else { self.skip_blanks(&mut rest, 0) };
        let Some(mut rest) = rest.strip_prefix(prefix).filter(|text| !text.trim_ascii().is_empty()) else {
            self.end_paragraph();
            self.out.push(if line.trim_ascii() == prefix { line.trim_ascii_end() } else { line });
            return self.out.push("\n");
        };
        let margin = Margin { prefix: start, text: self.skip_blanks(&mut rest, start + prefix.len()) };
        if !self.continues(margin) {
            self.end_paragraph();
            (self.margin, self.shape.first_indent) = (margin, margin.text);
        }
        self.line_count += 1;
        if self.line_count == 2 || !self.options.tagged_paragraph {
            self.shape.other_indent = margin.text;
        } else if self.shape.other_indent == self.shape.first_indent {
            self.shape.other_indent = if margin.text == 0 { 3 } else { 0 };
        }
        self.add_words(rest, margin.text);
    }

    fn continues(&self, margin: Margin) -> bool {
        let is_aligned = match self.line_count {
            0 => false,
            1 if self.options.crown_margin => true,
            1 if self.options.tagged_paragraph => margin.text != self.margin.text,
            _ => margin.text == self.shape.other_indent,
        };
        is_aligned && margin.prefix == self.margin.prefix && !self.options.split_only && self.words.len() < MOST_WORDS
    }

    fn add_words(&mut self, mut rest: &[u8], mut column: usize) {
        while !rest.is_empty() {
            let (text, after) = rest.split_at(rest.iter().take_while(|byte| !lines::is_blank(**byte)).count());
            rest = after;
            let end = column + text.len();
            column = self.skip_blanks(&mut rest, end);
            let mut word = Word::new(text, column - end);
            self.text.extend_from_slice(text);
            word.ends_sentence = word.has_period && (rest.is_empty() || word.space > 1);
            if rest.is_empty() || self.options.uniform_spacing {
                word.space = 1 + usize::from(word.ends_sentence);
            }
            self.words.push(word);
        }
    }

    fn end_paragraph(&mut self) {
        self.line_count = 0;
        let Some(last) = self.words.last_mut() else { return };
        last.ends_sentence = true;
        let (mut start, prefix) = (0, self.options.prefix.trim_ascii());
        let mut text = &self.text[..];
        for end in breaks::line_ends(&self.words, &self.shape) {
            self.pad(0, self.margin.prefix);
            self.out.push(prefix);
            let mut column = self.margin.prefix + prefix.len();
            let mut next = if start == 0 { self.shape.first_indent } else { self.shape.other_indent };
            for word in &self.words[start..end] {
                self.pad(column, next);
                self.out.push(text.split_off(..word.length).unwrap_or_default());
                column = next + word.length;
                next = column + word.space;
            }
            self.out.push("\n");
            start = end;
        }
        self.words.clear();
        self.text.clear();
    }

    fn pad(&self, mut column: usize, wanted: usize) {
        if self.uses_tabs && column + 1 < wanted / 8 * 8 {
            self.out.push("\t".repeat(wanted / 8 - column / 8));
            column = wanted / 8 * 8;
        }
        (column..wanted).for_each(|_| self.out.push_byte(b' '));
    }
}
