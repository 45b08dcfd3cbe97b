//! `sort`.

use guest_toolkit::prelude::*;

mod key;
mod order;
mod table;

use crate::common::{lines, number, operands};
use guest_toolkit::args::choose;
use key::{Key, Style};
use table::{Rules, Table};

/// Sort the lines of all FILEs, by byte value unless told otherwise.
#[derive(Args)]
#[command(failure = 2)]
pub struct Sort {
    /// Sort by KEY, which is `F[.C][LETTERS][,F[.C][LETTERS]]`: fields, characters, and options for this key.
    #[flag(short = 'k', long, value = "KEY")]
    key: Vec<BString>,
    /// Fields end at SEP instead of before blanks.
    #[flag(short = 't', long, value = "SEP")]
    field_separator: Option<BString>,
    /// Compare decimal numbers.
    #[flag(short = 'n', long)]
    numeric_sort: bool,
    /// Compare floating-point numbers, such as 1e3.
    #[flag(short = 'g', long)]
    general_numeric_sort: bool,
    /// Compare numbers with units, such as 2K.
    #[flag(short = 'h', long)]
    human_numeric_sort: bool,
    /// Compare names of months.
    #[flag(short = 'M', long)]
    month_sort: bool,
    /// Compare version numbers within text.
    #[flag(short = 'V', long)]
    version_sort: bool,
    /// Shuffle, keeping equal keys together.
    #[flag(short = 'R', long)]
    random_sort: bool,
    /// One of numeric, general-numeric, human-numeric, month, version and random.
    #[flag(long, value = "ORDER")]
    sort: Option<BString>,
    /// Reverse the order.
    #[flag(short = 'r', long)]
    reverse: bool,
    /// Skip blanks at the start of keys.
    #[flag(short = 'b', long)]
    ignore_leading_blanks: bool,
    /// Look only at letters, digits and blanks.
    #[flag(short = 'd', long)]
    dictionary_order: bool,
    /// Treat lower case as upper case.
    #[flag(short = 'f', long)]
    ignore_case: bool,
    /// Look only at printable characters.
    #[flag(short = 'i', long)]
    ignore_nonprinting: bool,
    /// Keep lines with equal keys in their order.
    #[flag(short = 's', long)]
    stable: bool,
    /// Keep only the first of lines with equal keys.
    #[flag(short = 'u', long)]
    unique: bool,
    /// Only check the order, and name the first line that breaks it.
    #[flag(short = 'c')]
    check_loudly: bool,
    /// Only check the order, silently.
    #[flag(short = 'C')]
    check_quietly: bool,
    /// Like -c, or with `quiet` like -C.
    #[flag(long, value = "HOW", implicit = "diagnose-first")]
    check: Option<BString>,
    /// Merge files that are already sorted.
    #[flag(short = 'm', long)]
    merge: bool,
    /// Write to FILE, which may be an input.
    #[flag(short = 'o', long, value = "FILE")]
    output: Option<BString>,
    /// Take NUL-terminated file names from LIST.
    #[flag(long, value = "LIST")]
    files0_from: Option<BString>,
    /// Lines end with NUL.
    #[flag(short = 'z', long)]
    zero_terminated: bool,
    /// Underline the parts of each line that are compared.
    #[flag(long)]
    debug: bool,
    /// Accepted: they tune resources, and sorting here is always in memory.
    #[flag(
        short = 'S',
        short = 'T',
        long = "buffer-size",
        long = "temporary-directory",
        long = "parallel",
        long = "batch-size",
        long = "compress-program",
        value = "X"
    )]
    _resources: Option<BString>,
    #[operands(value = "FILE", default = "-")]
    files: Vec<BString>,
}

/// The field, the character and the letters of a position such as `+1.2n`, which counts from 0.
fn old_position(word: &[u8], sign: u8) -> Option<(u64, u64, &str)> {
    let mut rest = word.strip_prefix(&[sign])?;
    let (field, mut character) = (number::take_digits(&mut rest)?, 0);
    if let Some(after) = rest.strip_prefix(b".") {
        rest = after;
        character = number::take_digits(&mut rest)?;
    }
    let letters = rest.to_str().ok().filter(|letters| letters.chars().all(|letter| "bdfghiMnRrV".contains(letter)))?;
    Some((field, character, letters))
}

impl Command for Sort {
    /// `+1 -2` is `-k2,2`.
    fn modernize(args: &[Vec<u8>]) -> Result<Option<Vec<Vec<u8>>>> {
        let (mut words, mut rest) = (Vec::<Vec<u8>>::new(), args.iter().peekable());
        while let Some(word) = rest.next_if(|word| *word != b"--") {
            let is_value =
                words.last().is_some_and(|last| matches!(last[..], [b'-', b'k' | b'o' | b'S' | b't' | b'T']));
            let Some((field, character, letters)) = old_position(word, b'+').filter(|_| !is_value) else {
                words.push(word.clone());
                continue;
            };
            let start = format!("-k{}.{}{letters}", field.saturating_add(1), character.saturating_add(1));
            let end = rest.next_if(|word| old_position(word, b'-').is_some()).and_then(|word| old_position(word, b'-'));
            words.push(Vec::from(match end {
                Some((field, 0, letters)) => format!("{start},{}{letters}", field.max(1)),
                Some((field, character, letters)) => {
                    format!("{start},{}.{character}{letters}", field.saturating_add(1))
                }
                None => start,
            }));
        }
        Ok(Some(words.into_iter().chain(rest.cloned()).collect()))
    }

    async fn run(mut self, cx: &Context) -> Result {
        let rules = self.rules(cx)?;
        let checks = self.check_loudly || self.check.is_some();
        let conflicts = [(checks, 'c'), (self.check_quietly, 'C'), (self.output.is_some(), 'o')];
        if let Some((_, letter)) = conflicts.into_iter().find(|(is_given, _)| self.debug && *is_given) {
            fail!("options '-{letter} --debug' are incompatible");
        }
        if let Some(list) = &self.files0_from {
            self.files = operands::names_from(cx, list).await?;
        }
        let mut table = Table::new(&rules);
        for name in &self.files {
            let input = cx.reader(name).context(format_args!("cannot read: {}", quote_if_needed(name)))?;
            table.read(cx, input).await.context("read failed")?;
        }
        let how = self
            .check
            .as_ref()
            .map(|how| choose("--check", how, &[("diagnose-first", true), ("quiet", false), ("silent", false)]));
        if let Some(is_loud) =
            how.transpose()?.or((self.check_loudly || self.check_quietly).then_some(self.check_loudly))
        {
            operands::at_most(&self.files, 1)?;
            return table.first_disorder(self.unique).map_or(Ok(()), |index| {
                let message = format!("{}:{}: disorder: {}", self.files[0], index + 1, table.line(index).as_bstr());
                Err(Error::Status(1, if is_loud { message } else { String::new() }))
            });
        }
        let order = if self.merge { table.merged(cx).await } else { table.sorted(cx).await };
        let out = operands::output(cx, self.output.as_ref()).context("open failed")?;
        let mut previous = None;
        for batch in order.chunks(order::BATCH) {
            order::prefetch(batch, |index| table.terminated_line(index));
            for entry in batch {
                if !(self.unique
                    && previous
                        .replace(entry.index)
                        .is_some_and(|previous| table.compare(previous, entry.index).is_eq()))
                {
                    if self.debug {
                        out.push(underlined(table.line(entry.index), &rules));
                    } else {
                        out.push(table.terminated_line(entry.index));
                    }
                    out.drain().await?;
                }
            }
        }
        out.finish().await
    }
}

/// A line with its tabs made visible, and under it a mark for each comparison.
fn underlined(line: &[u8], rules: &Rules) -> Vec<u8> {
    let line_shown = line.replace("\t", ">");
    let mut out = [&line_shown[..], b"\n"].concat();
    let keys = rules.keys.iter().map(|key| key.deciding_span(line, rules.separator));
    for span in keys.chain(rules.compares_lines.then_some(0..line.len())) {
        out.extend(b" ".repeat(lines::width(&line_shown[..span.start])));
        match lines::width(&line_shown[span]) {
            0 => out.extend(b"^ no match for key"),
            columns => out.extend(b"_".repeat(columns)),
        }
        out.push(b'\n');
    }
    out
}

impl Sort {
    fn global_style(&self) -> Result<Style> {
        let mut style = Style::default();
        let orders = [
            self.general_numeric_sort,
            self.human_numeric_sort,
            self.month_sort,
            self.numeric_sort,
            self.random_sort,
            self.version_sort,
        ];
        let changes = [
            self.ignore_leading_blanks,
            self.dictionary_order,
            self.ignore_case,
            self.ignore_nonprinting,
            self.reverse,
        ];
        let words = [
            ("general-numeric", b'g'),
            ("human-numeric", b'h'),
            ("month", b'M'),
            ("numeric", b'n'),
            ("random", b'R'),
            ("version", b'V'),
        ];
        let named = self.sort.as_ref().map(|word| choose("--sort", word, &words)).transpose()?;
        let given = orders
            .into_iter()
            .chain(changes)
            .zip(*b"ghMnRVbdfir")
            .filter_map(|(is_given, letter)| is_given.then_some(letter));
        for letter in given.chain(named) {
            style.set(letter, 0)?;
            style.set(letter, 1)?;
        }
        Ok(style)
    }

    fn rules(&self, cx: &Context) -> Result<Rules> {
        let style = self.global_style()?;
        let mut keys = self.key.iter().map(|text| Key::parse(text, &style)).collect::<Result<Vec<_>, _>>()?;
        if keys.is_empty() && !style.is_plain() {
            keys.push(Key::whole_line(style));
        }
        let separator = match self.field_separator.as_ref().map(|text| &text[..]) {
            None => None,
            Some([byte]) => Some(*byte),
            Some(b"\\0") => Some(0),
            Some([]) => fail!("empty tab"),
            Some(text) => fail!("multi-character tab {}", operands::curly(text)),
        };
        Ok(Rules {
            compares_lines: keys.is_empty() || !(self.stable || self.unique),
            keys,
            separator,
            reverse: self.reverse,
            terminator: lines::terminator(self.zero_terminated),
            salt: cx.random(),
        })
    }
}
