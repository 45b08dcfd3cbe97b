//! `xxd`.

use guest_toolkit::prelude::*;

use super::od::printable;
use crate::common::{concatenated::Concatenated, operands, size};

const MOST_COLUMNS: usize = 1 << 16;

/// Show the bytes of INPUT in hexadecimal, or turn such a dump back into bytes.
#[derive(Args)]
#[command(synopsis = "[OPTION]... [INPUT [OUTPUT]]", failure = 2, usage = 1)]
pub struct Xxd {
    /// Print only the digits; `-ps` and `-plain` do the same.
    #[flag(short = 'p', value = "s", implicit = "")]
    plain: Option<BString>,
    /// Read a dump, and write its bytes.
    #[flag(short = 'r')]
    revert: bool,
    /// Show N bytes on each line.
    #[flag(short = 'c', value = "N")]
    columns: Option<usize>,
    /// Group N bytes together.
    #[flag(short = 'g', value = "N")]
    group: Option<usize>,
    /// Show at most BYTES.
    #[flag(short = 'l', value = "BYTES")]
    length: Option<BString>,
    /// Start at OFFSET, counted from the end if negative.
    #[flag(short = 's', value = "OFFSET", default = "0".into())]
    seek: BString,
    /// Add OFFSET to the offsets that are shown.
    #[flag(short = 'o', value = "OFFSET", default = "0".into())]
    shift: BString,
    /// Replace runs of lines of zeros by `*`.
    #[flag(short = 'a')]
    skips_zeros: bool,
    /// Show bits.
    #[flag(short = 'b')]
    bits: bool,
    /// Show each group as a little-endian number.
    #[flag(short = 'e')]
    little_endian: bool,
    /// Use capital letters.
    #[flag(short = 'u')]
    upper_case: bool,
    /// Show offsets in decimal.
    #[flag(short = 'd')]
    decimal: bool,
    /// Print a C array.
    #[flag(short = 'i')]
    include: bool,
    /// With -i, call the array NAME.
    #[flag(short = 'n', value = "NAME")]
    name: Option<BString>,
    /// With -i, write the names in capitals.
    #[flag(short = 'C')]
    capitalize: bool,
    #[operands(value = "FILE", default = "-")]
    files: Vec<BString>,
}

impl Command for Xxd {
    async fn run(self, cx: &Context) -> Result {
        operands::at_most(&self.files, 2)?;
        if self.plain.as_ref().is_some_and(|rest| !matches!(&rest[..], b"" | b"s" | b"lain"))
            || self.columns > Some(MOST_COLUMNS)
        {
            return Err(Error::usage("invalid use of -p or -c"));
        }
        let mut input = operands::open(cx, &self.files[0])?;
        let out = match self.files.get(1) {
            // A dump patches the file: what it does not mention stays.
            Some(name) if self.revert && name != "-" => {
                cx.open_with(name, OpenFlags::WRITE | OpenFlags::CREATE, 0o666).context(name)?.into()
            }
            name => operands::output(cx, name)?,
        };
        if self.revert {
            self.revert(&mut input, &out).await?
        } else {
            self.dump(cx, input.file().metadata().size, &out).await?
        }
        out.finish().await
    }
}

impl Xxd {
    async fn dump(&self, cx: &Context, file_size: u64, out: &Writer) -> Result {
        let count = |text: &[u8]| {
            size::parse_any_radix(text).ok_or_else(|| Error::Usage(format!("invalid number: {}", quote(text))))
        };
        let mut input =
            Concatenated::new(cx, &self.files[..1], self.length.as_ref().map(|text| count(text)).transpose()?);
        let start = self
            .seek
            .strip_prefix(b"-")
            .map_or_else(|| count(&self.seek), |back| Ok(file_size.saturating_sub(count(back)?)))?;
        let usual = [(self.plain.is_some(), 30), (self.include, 12), (self.bits, 6)]
            .into_iter()
            .find(|(is_given, _)| *is_given)
            .map_or(16, |(_, count)| count);
        let columns = self.columns.filter(|&columns| columns > 0).unwrap_or(usual);
        let array = self
            .name
            .as_ref()
            .or(self.files.first().filter(|name| *name != "-"))
            .filter(|_| self.include)
            .map(|name| if self.capitalize { c_name(name).to_uppercase() } else { c_name(name) });
        array.iter().for_each(|name| writeln!(out, "unsigned char {name}[] = {{"));
        let (mut offset, mut gap) = (input.skip(start).await?, "");
        let (shift, mut held) = (count(&self.shift)?, 0);
        let mut line = |at: u64, bytes: Option<&[u8]>| {
            out.push(if at == start { "" } else { "\n" });
            bytes.map_or_else(|| out.push("*"), |bytes| self.push_line(at.wrapping_add(shift), bytes, columns, out));
        };
        while let Some(block) = input.next_block(columns).await? {
            if self.include {
                let items: Vec<_> = block
                    .bytes
                    .iter()
                    .map(|byte| if self.upper_case { format!("0X{byte:02X}") } else { format!("0x{byte:02x}") })
                    .collect();
                write!(out, "{}  {}", std::mem::replace(&mut gap, ",\n"), items.join(", "));
            } else if self.plain.is_some() {
                out.push(std::mem::replace(&mut gap, if self.columns == Some(0) { "" } else { "\n" }));
                let out = &mut *out.buffer();
                block.bytes.iter().for_each(|&byte| self.push_digits(Some(byte), out));
            } else if self.skips_zeros && block.repeats > 0 && block.bytes.iter().all(|&byte| byte == 0) {
                held += 1;
            } else {
                release_zeros(std::mem::take(&mut held), offset, columns, &mut line);
                line(offset, Some(block.bytes));
            }
            offset += block.bytes.len() as u64;
            out.drain().await?;
        }
        if held > 0 {
            release_zeros(held - 1, offset - columns as u64, columns, &mut line);
            line(offset - columns as u64, Some(&vec![0; columns]));
        }
        out.push(if offset > start { "\n" } else { "" });
        let suffix = if self.capitalize { "LEN" } else { "len" };
        array
            .iter()
            .for_each(|name| writeln!(out, "}};\nunsigned int {name}_{suffix} = {};", offset.saturating_sub(start)));
        Ok(())
    }

    #[inline(always)]
    fn push_digits(&self, byte: Option<u8>, out: &mut Vec<u8>) {
        let digits = if self.upper_case { b"0123456789ABCDEF" } else { b"0123456789abcdef" };
        match byte {
            Some(byte) if self.bits => out.extend((0..8).rev().map(|bit| b'0' + (byte >> bit & 1))),
            Some(byte) => out.extend([byte >> 4, byte & 15].map(|digit| digits[usize::from(digit)])),
            None => out.extend(std::iter::repeat_n(b' ', if self.bits { 8 } else { 2 })),
        }
    }

    fn push_line(&self, offset: u64, bytes: &[u8], columns: usize, out: &Writer) {
        if self.decimal {
            write!(out, "{offset:08}: ")
        } else {
            write!(out, "{offset:08x}: ")
        }
        let out = &mut *out.buffer();
        let usual = if self.little_endian { 4 } else { 2 - usize::from(self.bits) };
        let group = self.group.map_or(usual, |group| if group == 0 { columns } else { group });
        for start in (0..columns).step_by(group) {
            let places = start..start.saturating_add(group).min(columns);
            let last = places.start + places.end - 1;
            places.for_each(|place| {
                self.push_digits(bytes.get(if self.little_endian { last - place } else { place }).copied(), out)
            });
            out.push(b' ');
        }
        out.push(b' ');
        out.extend(bytes.iter().map(printable));
    }

    async fn revert(&self, input: &mut Reader, out: &Writer) -> Result {
        let (mut position, mut high_digit) = (0u64, None);
        let can_seek = self.files.len() > 1 && out.file()?.metadata().is_file();
        let shift =
            size::parse_any_radix(&self.seek).ok_or_else(|| Error::usage("with -r, -s must not be negative"))?;
        while let Some(line) = input.next_line(b'\n').await? {
            let (digits, most, offset) = match line.split_once_str(":") {
                _ if self.plain.is_some() => (line, usize::MAX, position.max(shift)),
                None => continue,
                Some((offset, rest)) => {
                    let Ok(offset) = u64::from_str_radix(&offset.trim_ascii().to_str_lossy(), 16) else { continue };
                    high_digit = None;
                    let rest = rest.trim_ascii_start();
                    (
                        &rest[..rest.windows(2).position(|pair| pair == b"  ").unwrap_or(rest.len())],
                        2 * self.columns.unwrap_or(16),
                        offset.saturating_add(shift),
                    )
                }
            };
            if can_seek && position != offset {
                out.flush().await?;
                position = out.file()?.seek(std::io::SeekFrom::Start(offset))?;
            } else if offset < position {
                fail!("Sorry, cannot seek backwards.");
            }
            while position < offset {
                out.write_all(&[0]).await?;
                position += 1;
            }
            for digit in digits.iter().filter_map(|&digit| char::from(digit).to_digit(16)).take(most) {
                match high_digit.take() {
                    None => high_digit = Some(digit),
                    Some(high) => {
                        out.push_byte((high * 16 + digit) as u8);
                        position += 1;
                    }
                }
            }
            out.drain().await?;
        }
        Ok(())
    }
}

/// Prints the `count` lines of zeros that end at `offset`: one as it is, and more as a star.
fn release_zeros(count: u64, offset: u64, columns: usize, line: &mut impl FnMut(u64, Option<&[u8]>)) {
    if count > 0 {
        line(offset - columns as u64, (count == 1).then_some(&vec![0; columns]));
    }
}

fn c_name(file: &[u8]) -> String {
    let prefix = if file.first().is_some_and(u8::is_ascii_digit) { "__" } else { "" };
    prefix
        .chars()
        .chain(file.iter().map(|&byte| if byte.is_ascii_alphanumeric() { char::from(byte) } else { '_' }))
        .collect()
}
