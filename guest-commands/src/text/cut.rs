//! `cut`.

use guest_toolkit::prelude::*;

use crate::common::{lines, ranges::Ranges};
use guest_text::utf8;

/// Print chosen parts of each line. A LIST is like `1,3-5,8-`.
#[derive(Args)]
pub struct Cut {
    /// Choose fields.
    #[flag(short = 'f', long, value = "LIST")]
    fields: Vec<BString>,
    /// Choose characters.
    #[flag(short = 'c', long, value = "LIST")]
    characters: Vec<BString>,
    /// Choose bytes.
    #[flag(short = 'b', long, value = "LIST")]
    bytes: Vec<BString>,
    /// Fields end at DELIM instead of a tab.
    #[flag(short = 'd', long, value = "DELIM")]
    delimiter: Option<BString>,
    /// Fields end at runs of blanks.
    #[flag(short = 'w', long)]
    whitespace_delimited: bool,
    /// Choose what is not in LIST.
    #[flag(long)]
    complement: bool,
    /// Drop lines that have no delimiter.
    #[flag(short = 's', long)]
    only_delimited: bool,
    /// Join the parts with STRING.
    #[flag(short = 'O', long, value = "STRING")]
    output_delimiter: Option<BString>,
    /// Lines end with NUL.
    #[flag(short = 'z', long)]
    zero_terminated: bool,
    /// Like -f with -w, joining the fields with a space.
    #[flag(short = 'F', value = "LIST")]
    words: Vec<BString>,
    #[operands(value = "FILE", default = "-")]
    files: Vec<BString>,
}

impl Command for Cut {
    async fn run(mut self, cx: &Context) -> Result {
        if !self.words.is_empty() {
            self.fields.append(&mut self.words);
            self.whitespace_delimited |= self.delimiter.is_none();
            self.output_delimiter.get_or_insert(" ".into());
        }
        let ranges = self.ranges()?;
        let terminator = lines::terminator(self.zero_terminated);
        let delimiter: &[u8] = match &self.delimiter {
            None => b"\t",
            Some(empty) if empty.is_empty() => b"\0",
            Some(one) if utf8::count(one) == 1 => one,
            Some(_) => return Err(Error::usage("the delimiter must be a single character")),
        };
        let by_characters = !self.characters.is_empty() && !cx.is_c_locale();
        for name in &self.files {
            let Some(mut input) = cx.open_or_report(name) else { continue };
            if delimiter == [terminator] {
                self.cut_fields(
                    lines::chomp(&input.read_to_end().await?, terminator),
                    &ranges,
                    delimiter,
                    &mut cx.stdout.buffer(),
                );
                cx.stdout.push_byte(terminator);
            }
            while let Some(block) = input.next_lines(terminator).await? {
                for line in lines::split(block, terminator) {
                    let out = &mut *cx.stdout.buffer();
                    if self.fields.is_empty() {
                        self.cut_positions(line, &ranges, by_characters && !line.is_ascii(), out);
                    } else if !self.cut_fields(line, &ranges, delimiter, out) {
                        continue;
                    }
                    out.push(terminator);
                }
                cx.stdout.drain().await?;
            }
        }
        Ok(())
    }
}

impl Cut {
    fn ranges(&self) -> Result<Ranges> {
        let of_fields = !self.fields.is_empty();
        let lists: Vec<_> = self.fields.iter().chain(&self.characters).chain(&self.bytes).collect();
        let problem = match lists[..] {
            [] => "you must specify a list of bytes, characters, or fields",
            [_, _, ..] => "only one list may be specified",
            _ if !of_fields && self.delimiter.is_some() => {
                "an input delimiter makes sense\n\tonly when operating on fields"
            }
            _ if !of_fields && self.only_delimited => {
                "suppressing non-delimited lines makes sense\n\tonly when operating on fields"
            }
            [list] => {
                let ranges = Ranges::parse(list, of_fields).map_err(Error::Usage)?;
                return Ok(if self.complement { ranges.complement() } else { ranges });
            }
        };
        Err(Error::usage(problem))
    }

    fn cut_positions(&self, mut rest: &[u8], ranges: &Ranges, by_characters: bool, out: &mut Vec<u8>) {
        let offset = |text: &[u8], count: usize| {
            if by_characters { utf8::offset_of(text, count) } else { count.min(text.len()) }
        };
        let mut position = 0;
        for range in &ranges.0 {
            rest = &rest[offset(rest, range.start - position)..];
            if let Some(joiner) = self.output_delimiter.as_ref().filter(|_| position > 0 && !rest.is_empty()) {
                out.extend_from_slice(joiner);
            }
            let (chosen, after) = rest.split_at(offset(rest, range.len()));
            out.extend_from_slice(chosen);
            (rest, position) = (after, range.end);
        }
    }

    /// The first field of `text`, and what follows its delimiter.
    #[inline]
    fn split_field<'t>(&self, text: &'t [u8], delimiter: &[u8]) -> Option<(&'t [u8], &'t [u8])> {
        let (end, length) = match delimiter {
            _ if self.whitespace_delimited => {
                let end = memchr::memchr2(b' ', b'\t', text)?;
                (end, text[end..].iter().take_while(|&&byte| lines::is_blank(byte)).count())
            }
            [wanted] => (memchr::memchr(*wanted, text)?, 1),
            _ => (text.find(delimiter)?, delimiter.len()),
        };
        Some((&text[..end], &text[end + length..]))
    }

    /// Returns whether the line is to be printed.
    #[inline]
    fn cut_fields(&self, line: &[u8], ranges: &Ranges, delimiter: &[u8], out: &mut Vec<u8>) -> bool {
        let Some((mut field, rest)) = self.split_field(line, delimiter) else {
            out.extend_from_slice(if self.only_delimited { &[] } else { line });
            return !self.only_delimited;
        };
        let joiner = self.output_delimiter.as_ref().map_or(delimiter, |joiner| joiner);
        let (mut rest, mut index, mut gap) = (Some(rest), 0, &[][..]);
        for wanted in ranges.0.iter().flat_map(Clone::clone) {
            while index < wanted {
                let Some(text) = rest else { return true };
                (field, rest) =
                    self.split_field(text, delimiter).map_or((text, None), |(field, rest)| (field, Some(rest)));
                index += 1;
            }
            out.extend_from_slice(std::mem::replace(&mut gap, joiner));
            out.extend_from_slice(field);
        }
        true
    }
}
