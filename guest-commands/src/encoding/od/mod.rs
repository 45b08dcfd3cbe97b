//! `od`.

use guest_toolkit::prelude::*;

mod format;

pub use format::character;

use crate::common::concatenated::Concatenated;
use crate::common::{operands::curly, size};
use format::Format;
use guest_toolkit::args::choose;

const WIDEST: usize = 1 << 20;

/// Show the bytes of the FILEs as numbers or characters.
#[derive(Args)]
pub struct Od {
    /// Show offsets in RADIX: d, o, x, or n for none.
    #[flag(short = 'A', long, value = "RADIX", default = "o".into())]
    address_radix: BString,
    /// Add a TYPE: a, c, or d, u, o, x or f with a size, such as x1. A final z adds the text.
    #[flag(short = 't', long, value = "TYPE")]
    format: Vec<Placed<BString>>,
    /// The same as -t a: names of characters.
    #[flag(short = 'a')]
    names: Mark,
    /// The same as -t o1.
    #[flag(short = 'b')]
    octal_bytes: Mark,
    /// The same as -t c: characters and escapes.
    #[flag(short = 'c')]
    characters: Mark,
    /// The same as -t u2.
    #[flag(short = 'd')]
    unsigned_shorts: Mark,
    /// The same as -t f4.
    #[flag(short = 'f')]
    floats: Mark,
    /// The same as -t d4.
    #[flag(short = 'i')]
    integers: Mark,
    /// The same as -t d8.
    #[flag(short = 'l')]
    longs: Mark,
    /// The same as -t o2, which is the default.
    #[flag(short = 'o')]
    octal_shorts: Mark,
    /// The same as -t d2.
    #[flag(short = 's')]
    shorts: Mark,
    /// The same as -t x2.
    #[flag(short = 'x', short = 'h')]
    hex_shorts: Mark,
    /// Skip the first BYTES.
    #[flag(short = 'j', long, value = "BYTES")]
    skip_bytes: Option<BString>,
    /// Show at most BYTES.
    #[flag(short = 'N', long, value = "BYTES")]
    read_bytes: Option<BString>,
    /// Show BYTES on each line.
    #[flag(short = 'w', long, value = "BYTES", implicit = "32", default = 16)]
    width: usize,
    /// Do not replace repeated lines by `*`.
    #[flag(short = 'v', long)]
    output_duplicates: bool,
    /// The order of bytes in a value: little or big.
    #[flag(long, value = "ORDER", default = "little".into())]
    endian: BString,
    #[operands(value = "FILE", default = "-")]
    files: Vec<BString>,
}

impl Command for Od {
    async fn run(mut self, cx: &Context) -> Result {
        let formats = self.formats()?;
        let is_big_endian = choose("--endian", &self.endian, &[("little", false), ("big", true)])?;
        if !matches!(self.address_radix.first(), Some(b'd' | b'o' | b'x' | b'n')) {
            fail!("invalid output address radix '{}'; it must be one character from [doxn]", self.address_radix);
        }
        let unit = formats.iter().map(|format| format.size).max().unwrap_or(1);
        if !(1..=WIDEST).contains(&self.width) || !self.width.is_multiple_of(unit) {
            cx.warn(format_args!("warning: invalid width {}; using {unit} instead", self.width));
            self.width = unit;
        }
        let count = |option: &Option<BString>, letter| {
            option
                .as_ref()
                .map(|text| size::parse_any_radix(text).ok_or(format!("invalid -{letter} argument {}", curly(text))))
                .transpose()
        };
        let mut input = Concatenated::new(cx, &self.files, count(&self.read_bytes, 'N')?);
        let mut offset = count(&self.skip_bytes, 'j')?.unwrap_or(0);
        if input.skip(offset).await? < offset {
            fail!("cannot skip past end of combined input");
        }
        while let Some(block) = input.next_block(self.width).await? {
            if self.output_duplicates || block.repeats == 0 {
                self.print_block(&cx.stdout, &formats, block.bytes, offset, is_big_endian);
            } else if block.repeats == 1 {
                cx.stdout.push("*\n");
            }
            offset += block.bytes.len() as u64;
            cx.stdout.drain().await?;
        }
        if self.address_radix[0] != b'n' && input.has_opened_any {
            writeln!(cx.stdout, "{}", self.address(offset));
        }
        Ok(())
    }
}

impl Od {
    fn formats(&self) -> Result<Vec<Format>> {
        let marks = [
            self.names,
            self.octal_bytes,
            self.characters,
            self.unsigned_shorts,
            self.floats,
            self.integers,
            self.longs,
            self.octal_shorts,
            self.shorts,
            self.hex_shorts,
        ];
        let shorthands =
            marks.into_iter().zip(["a", "o1", "c", "u2", "f4", "d4", "d8", "o2", "d2", "x2"].map(str::as_bytes));
        let mut given: Vec<_> = shorthands
            .filter(|(mark, _)| mark.is_set())
            .chain(self.format.iter().map(|given| (given.mark, &given.value[..])))
            .collect();
        given.sort();
        let types = bstr::concat(given.iter().map(|(_, text)| text));
        Ok(Format::parse_all(if types.is_empty() { b"o2" } else { &types })?)
    }

    fn address(&self, offset: u64) -> String {
        match self.address_radix[0] {
            b'd' => format!("{offset:07}"),
            b'o' => format!("{offset:07o}"),
            b'x' => format!("{offset:06x}"),
            _ => String::new(),
        }
    }

    fn print_block(&self, out: &Writer, formats: &[Format], block: &[u8], offset: u64, is_big_endian: bool) {
        let natural_width = |format: &Format| (format.width() + 1) * (self.width / format.size);
        let line_width = formats.iter().map(natural_width).max().unwrap_or(0);
        let mut address = self.address(offset);
        for format in formats {
            let (mut line, fields) = (String::new(), self.width / format.size);
            let padding = (line_width - natural_width(format)) as u64;
            for (bytes, done) in block.chunks(format.size).zip(1..) {
                let byte_at =
                    |index: usize| bytes.get(if is_big_endian { index } else { format.size - 1 - index }).copied();
                let value =
                    (0..format.size).fold(0, |value, index| value << 8 | u64::from(byte_at(index).unwrap_or(0)));
                // The padding that aligns this type with the others is spread over its fields.
                let end =
                    done * (format.width() + 1) + (padding - padding * (fields - done) as u64 / fields as u64) as usize;
                let text = format.show(value);
                line.extend((line.len() + text.len()..end).map(|_| ' '));
                line += &text;
            }
            write!(out, "{address}{line}");
            if format.with_text {
                out.buffer().extend(
                    (line.len()..line_width)
                        .map(|_| b' ')
                        .chain(*b"  >")
                        .chain(block.iter().map(printable))
                        .chain(*b"<"),
                );
            }
            out.push("\n");
            address = " ".repeat(address.len());
        }
    }
}

pub fn printable(byte: &u8) -> u8 {
    if matches!(byte, b' '..=b'~') { *byte } else { b'.' }
}
