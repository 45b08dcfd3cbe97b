//! `csplit`.

use guest_toolkit::prelude::*;

use crate::common::operands::{curly, open_for_reading};
use crate::common::{lines, number, template::Template};
use guest_regex::{Flags, Regex, Syntax};
use std::ops::Range;

/// Cut FILE before each PATTERN into xx00, xx01 and so on, and print their sizes.
///
/// A PATTERN is a line number, `/REGEX/[OFFSET]`, or `%REGEX%[OFFSET]` to drop what comes before.
/// `{N}` repeats the last one N times, and `{*}` as often as it can.
#[derive(Args)]
#[command(synopsis = "[OPTION]... FILE PATTERN...")]
pub struct Csplit {
    /// Begin names with PREFIX.
    #[flag(short = 'f', long, value = "PREFIX", default = "xx".into())]
    prefix: BString,
    /// End names with a printf FORMAT, such as %03d.txt.
    #[flag(short = 'b', long, value = "FORMAT")]
    suffix_format: Option<BString>,
    /// Number with N digits.
    #[flag(short = 'n', long, value = "N", default = 2)]
    digits: u32,
    /// Drop the lines at which the cuts are made.
    #[flag(long)]
    suppress_matched: bool,
    /// Make no empty files.
    #[flag(short = 'z', long)]
    elide_empty_files: bool,
    /// Keep the files made before an error.
    #[flag(short = 'k', long)]
    keep_files: bool,
    /// Do not print sizes.
    #[flag(short = 's', short = 'q', long, long = "silent")]
    quiet: bool,
    #[operands(value = "PATTERN", required)]
    operands: Vec<BString>,
}

enum Pattern {
    Line(usize),
    Match { regex: Box<Regex>, offset: isize, keeps: bool },
}

impl Pattern {
    fn parse(text: &[u8]) -> Option<Pattern> {
        let [delimiter @ (b'/' | b'%'), rest @ ..] = text else {
            return number::whole(text).filter(|&line| line > 0).map(number::clamp).map(Pattern::Line);
        };
        let (regex, offset) = rest.rsplit_once_str(&[*delimiter])?;
        let offset = if offset.is_empty() { 0 } else { offset.to_str().ok()?.parse().ok()? };
        Some(Pattern::Match {
            regex: Regex::new(regex, Syntax::Basic, Flags::default()).ok()?.into(),
            offset,
            keeps: *delimiter == b'/',
        })
    }
}

struct Cutter<'a> {
    lines: Vec<&'a [u8]>,
    pieces: Vec<Range<usize>>,
    start: usize,
    search_from: usize,
    drops_line: bool,
}

impl Cutter<'_> {
    fn cut(&mut self, pattern: &Pattern, round: usize) -> Result<(), &'static str> {
        let (end, keeps) = match pattern {
            Pattern::Line(line) => {
                (Some(line.saturating_mul(round + 1) - 1).filter(|&end| end < self.lines.len()), true)
            }
            Pattern::Match { regex, offset, keeps } => {
                let matches = |&index: &usize| regex.is_match(lines::chomp(self.lines[index], b'\n')) == Ok(true);
                let found = (self.search_from..self.lines.len()).find(matches).ok_or(NOT_FOUND)?;
                self.search_from = found.saturating_add_signed(*offset).max(found).saturating_add(1);
                (found.checked_add_signed(*offset), *keeps)
            }
        };
        let end = end.filter(|end| (self.start..=self.lines.len()).contains(end)).ok_or("line number out of range")?;
        self.pieces.extend(keeps.then_some(self.start..end));
        self.start = (end + usize::from(self.drops_line)).min(self.lines.len());
        self.search_from = self.search_from.max(self.start);
        Ok(())
    }

    fn cut_all(&mut self, mut patterns: &[BString]) -> Result {
        while let Some(text) = patterns.split_off_first() {
            let pattern = Pattern::parse(text).ok_or_else(|| format!("{}: invalid pattern", curly(text)))?;
            let repeats = patterns
                .first()
                .and_then(|next| next.strip_prefix(b"{")?.strip_suffix(b"}"))
                .inspect(|_| patterns = &patterns[1..]);
            let last_round = match repeats.unwrap_or(b"0") {
                b"*" => usize::MAX,
                count => number::clamp(
                    number::whole(count)
                        .ok_or_else(|| format!("{}: integer required between '{{' and '}}'", curly(count)))?,
                ),
            };
            for round in 0..=last_round {
                match self.cut(&pattern, round) {
                    Ok(()) => {}
                    Err(NOT_FOUND) if last_round == usize::MAX => return Ok(()),
                    Err(problem) if round > 0 => fail!("{}: {problem} on repetition {round}", curly(text)),
                    Err(problem) => fail!("{}: {problem}", curly(text)),
                }
            }
        }
        Ok(())
    }
}

const NOT_FOUND: &str = "match not found";

impl Command for Csplit {
    async fn run(self, cx: &Context) -> Result {
        if let [only] = &self.operands[..] {
            return Err(Error::Usage(format!("missing operand after {}", curly(only))));
        }
        let suffix = Template::parse(&self.suffix_format.unwrap_or(format!("%0{}d", self.digits).into()), b"diuoxX")?;
        let text = open_for_reading(cx, &self.operands[0])?.read_to_end().await?;
        let lines = text.lines_with_terminator().collect();
        let mut cutter =
            Cutter { lines, pieces: Vec::new(), start: 0, search_from: 0, drops_line: self.suppress_matched };
        let result = cutter.cut_all(&self.operands[1..]);
        cutter.pieces.push(cutter.start..cutter.lines.len());
        for (piece, number) in
            cutter.pieces.into_iter().filter(|piece| !(piece.is_empty() && self.elide_empty_files)).zip(0..)
        {
            let (mut name, data) = (self.prefix.to_vec(), cutter.lines[piece].concat());
            suffix.write(&mut name, |spec, name| spec.write_signed(number, name));
            if result.is_ok() || self.keep_files {
                cx.replace_file(&name, &data).await.context(quote_if_needed(&name))?;
            }
            if !self.quiet {
                writeln!(cx.stdout, "{}", data.len());
            }
            cx.tick(1).await;
        }
        result
    }
}
