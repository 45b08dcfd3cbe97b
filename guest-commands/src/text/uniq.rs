//! `uniq`.

use guest_toolkit::prelude::*;

use crate::common::{lines, operands};
use guest_text::utf8;
use guest_toolkit::args::choose;

/// Reduce each run of equal lines to its first.
#[derive(Args)]
#[command(synopsis = "[OPTION]... [INPUT [OUTPUT]]", number = "skip-fields")]
pub struct Uniq {
    /// Put the length of its run before each line.
    #[flag(short = 'c', long)]
    count: bool,
    /// Print only runs of two or more.
    #[flag(short = 'd', long)]
    repeated: bool,
    /// Print only runs of one.
    #[flag(short = 'u', long)]
    unique: bool,
    /// Print every line of the runs of two or more.
    #[flag(short = 'D')]
    every_repeated: bool,
    /// Like -D, with empty lines between runs: none, prepend or separate.
    #[flag(long, value = "HOW", implicit = "none")]
    all_repeated: Option<BString>,
    /// Print every line, with empty lines between runs: separate, prepend, append or both.
    #[flag(long, value = "HOW", implicit = "separate")]
    group: Option<BString>,
    /// Ignore case.
    #[flag(short = 'i', long)]
    ignore_case: bool,
    /// Ignore the first N fields.
    #[flag(short = 'f', long, value = "N")]
    skip_fields: usize,
    /// Ignore the first N characters.
    #[flag(short = 's', long, value = "N")]
    skip_chars: usize,
    /// Compare at most N characters.
    #[flag(short = 'w', long, value = "N")]
    check_chars: Option<usize>,
    /// Lines end with NUL.
    #[flag(short = 'z', long)]
    zero_terminated: bool,
    #[operands(value = "FILE", default = "-")]
    files: Vec<BString>,
}

/// Whether an empty line goes before the first run, between runs, and after the last.
type Gaps = [bool; 3];
const GAPS: [(&str, Gaps); 5] = [
    ("none", [false; 3]),
    ("prepend", [true, true, false]),
    ("separate", [false, true, false]),
    ("append", [false, true, true]),
    ("both", [true; 3]),
];

struct Runs<'a> {
    options: &'a Uniq,
    out: operands::Output,
    /// Set when every line of a run is printed.
    gaps: Option<Gaps>,
    first_line: Vec<u8>,
    length: u64,
    has_printed: bool,
}

impl Command for Uniq {
    async fn run(self, cx: &Context) -> Result {
        operands::at_most(&self.files, 2)?;
        let gaps = self.gaps()?;
        let terminator = lines::terminator(self.zero_terminated);
        let mut input = operands::open(cx, &self.files[0])?;
        let out = operands::output(cx, self.files.get(1))?;
        let mut runs = Runs { options: &self, out, gaps, first_line: Vec::new(), length: 0, has_printed: false };
        while let Some(block) = input.next_lines(terminator).await? {
            lines::split(block, terminator).for_each(|line| runs.add(line));
            runs.out.flush().await?;
        }
        runs.end_run();
        if runs.has_printed && gaps.is_some_and(|[.., after]| after) {
            runs.print(b"");
        }
        runs.out.finish().await
    }
}

impl Uniq {
    fn gaps(&self) -> Result<Option<Gaps>> {
        let all_repeated =
            self.all_repeated.as_ref().map(|how| choose("--all-repeated", how, &GAPS[..3])).transpose()?;
        match (&self.group, all_repeated.or(self.every_repeated.then_some([false; 3]))) {
            (Some(how), None) if !(self.count || self.repeated || self.unique) => {
                Ok(Some(choose("--group", how, &GAPS[1..])?))
            }
            (Some(_), _) => Err(Error::usage("--group is mutually exclusive with -c/-d/-D/-u")),
            (None, Some(_)) if self.count => {
                Err(Error::usage("printing all duplicated lines and repeat counts is meaningless"))
            }
            (None, gaps) => Ok(gaps),
        }
    }

    #[inline]
    fn key<'l>(&self, mut line: &'l [u8]) -> &'l [u8] {
        for _ in 0..self.skip_fields.min(line.len()) {
            let blanks = line.iter().take_while(|&&byte| lines::is_blank(byte)).count();
            line = &line[blanks + line[blanks..].iter().take_while(|&&byte| !lines::is_blank(byte)).count()..];
        }
        if self.skip_chars > 0 {
            line = &line[utf8::offset_of(line, self.skip_chars)..];
        }
        self.check_chars.map_or(line, |count| &line[..utf8::offset_of(line, count)])
    }
}

impl Runs<'_> {
    #[inline]
    fn add(&mut self, line: &[u8]) {
        let (key, known) = (self.options.key(line), self.options.key(&self.first_line));
        if self.length == 0 || !if self.options.ignore_case { key.eq_ignore_ascii_case(known) } else { key == known } {
            self.end_run();
            line.clone_into(&mut self.first_line);
        }
        self.length += 1;
        let Some([before, between, _]) = self.gaps else {
            // With nothing to count, a line need not wait for its run to end.
            if self.length == 1 && !self.waits() {
                self.print(line);
            }
            return;
        };
        let shortest = if self.options.group.is_some() { 1 } else { 2 };
        if self.length == shortest {
            if if std::mem::replace(&mut self.has_printed, true) { between } else { before } {
                self.print(b"");
            }
            self.print(&self.first_line);
        }
        if self.length > 1 {
            self.print(line);
        }
    }

    fn waits(&self) -> bool {
        self.gaps.is_none() && (self.options.count || self.options.repeated || self.options.unique)
    }

    fn end_run(&mut self) {
        let length = std::mem::take(&mut self.length);
        if length > 0 && self.waits() && !if length == 1 { self.options.repeated } else { self.options.unique } {
            if self.options.count {
                self.out.push_count(length, 7);
                self.out.push_byte(b' ');
            }
            self.print(&self.first_line);
        }
    }

    fn print(&self, line: &[u8]) {
        self.out.push(line);
        self.out.push_byte(lines::terminator(self.options.zero_terminated));
    }
}
