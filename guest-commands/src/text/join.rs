//! `join`.

use guest_toolkit::prelude::*;

use crate::common::{lines, number, operands};
use std::cmp::Ordering;
use std::ops::Range;

/// Join the lines of two sorted files that have the same first field.
#[derive(Args)]
#[command(synopsis = "[OPTION]... FILE1 FILE2")]
pub struct Join {
    /// Join on this field of FILE1.
    #[flag(short = '1', value = "FIELD")]
    first_field: Option<BString>,
    /// Join on this field of FILE2.
    #[flag(short = '2', value = "FIELD")]
    second_field: Option<BString>,
    /// Join on this field of both.
    #[flag(short = 'j', value = "FIELD", default = "1".into())]
    field: BString,
    /// Fields end at CHAR instead of at runs of blanks.
    #[flag(short = 't', value = "CHAR")]
    separator: Option<BString>,
    /// Also print the lines of file N that have no partner.
    #[flag(short = 'a', value = "N")]
    also_unpaired: Vec<usize>,
    /// Print only those.
    #[flag(short = 'v', value = "N")]
    only_unpaired: Vec<usize>,
    /// Print these fields, such as `0,1.2,2.3` (0 is the key); `auto` is as many as the first lines have.
    #[flag(short = 'o', value = "LIST")]
    format: Vec<BString>,
    /// Print STRING for missing fields.
    #[flag(short = 'e', value = "STRING")]
    empty: BString,
    /// Ignore case in keys.
    #[flag(short = 'i', long)]
    ignore_case: bool,
    /// Join the first lines whatever their keys.
    #[flag(long)]
    header: bool,
    /// Stop at the first line that is out of order.
    #[flag(long)]
    check_order: bool,
    /// Do not mind lines that are out of order.
    #[flag(long)]
    nocheck_order: bool,
    /// Lines end with NUL.
    #[flag(short = 'z', long)]
    zero_terminated: bool,
    #[operands(value = "FILE")]
    files: Vec<BString>,
}

#[derive(Default)]
struct Record {
    text: Vec<u8>,
    fields: Vec<Range<usize>>,
}

impl Record {
    fn field(&self, index: usize) -> &[u8] {
        self.fields.get(index).map_or(&[], |range| &self.text[range.clone()])
    }
}

struct Side {
    input: Reader,
    key: usize,
    current: Option<Record>,
    line_number: u64,
    has_warned: bool,
    /// With `-o auto`, how many fields to print.
    field_count: Option<usize>,
}

/// A field of the output: the key, or a side and a field of it.
type Column = Option<(usize, usize)>;

struct Joiner<'a> {
    cx: &'a Context,
    options: &'a Join,
    sides: [Side; 2],
    columns: Vec<Column>,
    has_seen_unpaired: bool,
    /// The lines of each side that share the key being paired.
    groups: [Vec<Record>; 2],
    /// Records that are done with, whose memory is used again.
    spare: Vec<Record>,
}

impl Command for Join {
    /// The list after `-o` may be several words, as long as two are left for the files.
    fn modernize(args: &[Vec<u8>]) -> Result<Option<Vec<Vec<u8>>>> {
        let Some(start) = args.iter().position(|word| word == b"-o").map(|at| at + 2) else { return Ok(None) };
        let is_field = |word: &&Vec<u8>| matches!(word[..], [b'0'] | [b'1' | b'2', b'.', b'1'..=b'9', ..]);
        let more = args.get(start..args.len().saturating_sub(2)).unwrap_or_default().iter().take_while(is_field);
        let mut words = args.to_vec();
        words.iter_mut().skip(start).take(more.count()).for_each(|word| *word = [b"-o", &word[..]].concat());
        Ok(Some(words))
    }

    async fn run(mut self, cx: &Context) -> Result {
        self.separator = match self.separator.take() {
            Some(text) if text == "\\0" => Some("\0".into()),
            Some(text) if text.is_empty() => Some("\n".into()),
            Some(text) if text.chars().count() > 1 => fail!("multi-character tab {}", operands::curly(&text)),
            separator => separator,
        };
        if let Some(file) = self.also_unpaired.iter().chain(&self.only_unpaired).find(|file| !matches!(file, 1 | 2)) {
            fail!("invalid file number: ‘{file}’");
        }
        let side = |name: &BString, field: &Option<BString>| -> Result<Side> {
            let key = operands::positive(field.as_ref().unwrap_or(&self.field), "field number")? - 1;
            Ok(Side {
                input: operands::open(cx, name)?,
                key,
                current: None,
                line_number: 0,
                has_warned: false,
                field_count: None,
            })
        };
        let [first, second] = operands::exactly_two(&self.files)?;
        let sides = [side(first, &self.first_field)?, side(second, &self.second_field)?];
        Joiner {
            cx,
            options: &self,
            sides,
            columns: self.columns()?,
            has_seen_unpaired: false,
            groups: Default::default(),
            spare: Vec::new(),
        }
        .run()
        .await
    }
}

impl Join {
    fn columns(&self) -> Result<Vec<Column>> {
        let items = self
            .format
            .iter()
            .filter(|list| *list != "auto")
            .flat_map(|list| list.split(|byte| b", \t".contains(byte)));
        let column = |item: &[u8]| match item {
            b"0" => Ok(None),
            [file @ (b'1' | b'2'), b'.', field @ ..] if let Some(field @ 1..) = number::whole(field) => {
                Ok(Some((usize::from(file - b'1'), number::clamp(field) - 1)))
            }
            _ => fail!("invalid field specifier: {}", operands::curly(item)),
        };
        items.map(column).collect()
    }

    fn split(&self, text: &[u8], mut record: Record) -> Record {
        let mut start = 0;
        let mut range_of = |field: &[u8], gap: usize| {
            let range = start..start + field.len();
            start = range.end + gap;
            range
        };
        record.fields.clear();
        match self.separator.as_ref().map(|separator| separator.as_slice()) {
            _ if text.is_empty() => {}
            Some([separator]) => {
                record.fields.extend(text.split(|byte| byte == separator).map(|field| range_of(field, 1)))
            }
            Some(separator) => {
                record.fields.extend(text.split_str(separator).map(|field| range_of(field, separator.len())))
            }
            None => {
                // Blanks at the end of a line leave one empty field.
                let words = text.split(|&byte| lines::is_blank(byte)).map(|word| range_of(word, 1));
                record.fields.extend(words.filter(|word| !word.is_empty() || word.end == text.len()));
            }
        }
        text.clone_into(&mut record.text);
        record
    }

    fn compare(&self, one: &[u8], other: &[u8]) -> Ordering {
        if self.ignore_case {
            one.iter().map(u8::to_ascii_uppercase).cmp(other.iter().map(u8::to_ascii_uppercase))
        } else {
            one.cmp(other)
        }
    }
}

impl Joiner<'_> {
    async fn run(&mut self) -> Result {
        for index in 0..2 {
            self.advance(index).await?;
            let side = &mut self.sides[index];
            side.field_count = self
                .options
                .format
                .iter()
                .any(|list| list == "auto")
                .then(|| side.current.as_ref().map_or(0, |record| record.fields.len()));
        }
        if self.options.header && self.sides.iter().any(|side| side.current.is_some()) {
            let headers = self.sides.each_mut().map(|side| side.current.take());
            self.print(headers.each_ref().map(Option::as_ref)).await?;
            self.advance(0).await?;
            self.advance(1).await?;
        }
        loop {
            match (self.key(0), self.key(1)) {
                (None, None) => break,
                (Some(first), Some(second)) => match self.options.compare(first, second) {
                    Ordering::Equal => self.pair().await?,
                    order => {
                        self.pass(usize::from(order.is_gt())).await?;
                        self.has_seen_unpaired = true;
                    }
                },
                (first, _) => self.pass(usize::from(first.is_none())).await?,
            }
        }
        if self.cx.status() == 0 { Ok(()) } else { fail!("input is not in sorted order") }
    }

    fn key(&self, index: usize) -> Option<&[u8]> {
        self.sides[index].current.as_ref().map(|record| record.field(self.sides[index].key))
    }

    /// Reads the next line of a side, and returns the one before.
    async fn advance(&mut self, index: usize) -> Result<Option<Record>> {
        let (options, side) = (self.options, &mut self.sides[index]);
        let terminator = lines::terminator(options.zero_terminated);
        let line = side.input.next_line(terminator).await?;
        let next = line.map(|line| options.split(lines::chomp(line, terminator), self.spare.pop().unwrap_or_default()));
        side.line_number += 1;
        if let (Some(previous), Some(next)) = (&side.current, &next)
            && (options.check_order || (self.has_seen_unpaired && !options.nocheck_order))
            && options.compare(previous.field(side.key), next.field(side.key)).is_gt()
            && !std::mem::replace(&mut side.has_warned, true)
        {
            self.cx.report(format_args!(
                "{}:{}: is not sorted: {}",
                side.input.name().as_bstr(),
                side.line_number,
                next.text.as_bstr()
            ));
            if options.check_order {
                return Err(Error::exit(1));
            }
        }
        Ok(std::mem::replace(&mut side.current, next))
    }

    async fn pass(&mut self, index: usize) -> Result {
        if self.options.also_unpaired.iter().chain(&self.options.only_unpaired).any(|&file| file == index + 1) {
            self.print([0, 1].map(|side| self.sides[side].current.as_ref().filter(|_| side == index))).await?;
        }
        self.advance(index).await.map(|done| self.spare.extend(done))
    }

    async fn pair(&mut self) -> Result {
        for index in 0..2 {
            while self.key(index).is_some_and(|own| {
                let first = self.groups[index].first();
                first.is_none_or(|first| self.options.compare(own, first.field(self.sides[index].key)).is_eq())
            }) {
                let record = self.advance(index).await?;
                self.groups[index].extend(record);
            }
        }
        for first in self.groups[0].iter().filter(|_| self.options.only_unpaired.is_empty()) {
            for second in &self.groups[1] {
                self.print([Some(first), Some(second)]).await?;
            }
        }
        self.groups.iter_mut().for_each(|group| self.spare.append(group));
        Ok(())
    }

    async fn print(&self, records: [Option<&Record>; 2]) -> Result {
        let others = (0..2).filter(|_| self.columns.is_empty()).flat_map(|index| {
            let count = self.sides[index].field_count.unwrap_or(records[index].map_or(0, |record| record.fields.len()));
            (0..count).filter(move |&field| field != self.sides[index].key).map(move |field| Some((index, field)))
        });
        let columns = if self.columns.is_empty() { &[None][..] } else { &self.columns };
        let keyed_side = usize::from(records[0].is_none());
        for (position, column) in columns.iter().copied().chain(others).enumerate() {
            let (index, field) = column.unwrap_or((keyed_side, self.sides[keyed_side].key));
            if position > 0 {
                self.cx.stdout.push(self.options.separator.as_ref().map_or(&b" "[..], |separator| separator));
            }
            self.cx.stdout.push(
                records[index]
                    .map(|record| record.field(field))
                    .filter(|text| !text.is_empty())
                    .unwrap_or(&self.options.empty),
            );
        }
        self.cx.stdout.write_all(&[lines::terminator(self.options.zero_terminated)]).await
    }
}
