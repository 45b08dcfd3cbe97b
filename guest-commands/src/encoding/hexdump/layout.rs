//! hexdump's format language, such as `16/1 "%02x " "\n"`.
use crate::common::number;
use crate::encoding::od::{character, printable};
use guest_text::cformat::Spec;

const LARGEST_BLOCK: usize = 1 << 16;

enum Kind {
    /// `%_a`, or with `at_end` `%_A`.
    Address {
        at_end: bool,
    },
    /// `%_p`
    Printable,
    /// `%_c`
    Escaped,
    Plain,
}

enum Piece {
    Text(Vec<u8>),
    Value { spec: Spec, kind: Kind, size: usize },
}

struct Unit {
    count: Option<usize>,
    pieces: Vec<Piece>,
}

impl Unit {
    fn size(&self) -> usize {
        self.pieces.iter().map(|piece| if let Piece::Value { size, .. } = piece { *size } else { 0 }).sum()
    }

    fn is_for_end(&self) -> bool {
        self.pieces.iter().any(|piece| matches!(piece, Piece::Value { kind: Kind::Address { at_end: true }, .. }))
    }

    fn write_once(&self, block: &[u8], position: &mut usize, address: u64, out: &mut Vec<u8>) {
        for piece in &self.pieces {
            let (spec, kind, size) = match piece {
                Piece::Value { spec, kind, size } => (spec, kind, *size),
                Piece::Text(text) => {
                    out.extend(text);
                    continue;
                }
            };
            let bytes = block.get(*position..block.len().min(*position + size)).unwrap_or_default();
            let value = bytes.iter().rev().fold(0u64, |value, &byte| value << 8 | u64::from(byte));
            let as_text = Spec { precision: None, ..*spec };
            match (kind, spec.conversion) {
                (Kind::Address { at_end }, _) if *at_end || *position < block.len() => {
                    spec.write_unsigned(address + *position as u64, out)
                }
                _ if bytes.is_empty() => as_text.write_bytes(b"", out),
                (Kind::Printable, _) => as_text.write_bytes(&[printable(&bytes[0])], out),
                (Kind::Escaped, _) => as_text.write_bytes(character(bytes[0]).as_bytes(), out),
                (_, b'c' | b's') => as_text.write_bytes(bytes, out),
                (_, b'd' | b'i') => spec.write_signed((value << (64 - 8 * size)) as i64 >> (64 - 8 * size), out),
                _ => spec.write_unsigned(value, out),
            }
            *position += size;
        }
    }
}

/// Format strings, each of which shows the same block of input.
pub struct Layout {
    rows: Vec<Vec<Unit>>,
    pub block_size: usize,
}

impl Layout {
    pub fn parse(formats: &[&[u8]]) -> Result<Layout, String> {
        let parse = |text: &&[u8]| row(text).ok_or_else(|| format!("bad format {{{}}}", String::from_utf8_lossy(text)));
        let mut rows = formats.iter().map(parse).collect::<Result<Vec<_>, _>>()?;
        let size_of = |row: &[Unit]| {
            row.iter()
                .fold(0usize, |size, unit| size.saturating_add(unit.size().saturating_mul(unit.count.unwrap_or(1))))
        };
        let block_size = rows.iter().map(|row| size_of(row)).max().unwrap_or(0);
        if !(1..=LARGEST_BLOCK).contains(&block_size) {
            return Err(format!("the format must use between 1 and {LARGEST_BLOCK} bytes at a time"));
        }
        for row in &mut rows {
            let missing = block_size - size_of(row);
            if let Some(last) = row.last_mut().filter(|last| last.count.is_none() && last.size() > 0) {
                last.count = Some(1 + missing / last.size());
            }
        }
        Ok(Layout { rows, block_size })
    }

    pub fn write_block(&self, block: &[u8], address: u64, out: &mut Vec<u8>) {
        for row in &self.rows {
            let mut position = 0;
            for unit in row.iter().take_while(|unit| !unit.is_for_end()) {
                let count = unit.count.unwrap_or(1);
                (0..count).for_each(|_| unit.write_once(block, &mut position, address, out));
                if count > 1
                    && matches!(unit.pieces.last(), Some(Piece::Text(text)) if text.last().is_some_and(u8::is_ascii_whitespace))
                {
                    out.pop();
                }
            }
        }
    }

    pub fn write_end(&self, address: u64, out: &mut Vec<u8>) {
        if let Some(unit) = self.rows.iter().flatten().rfind(|unit| unit.is_for_end()) {
            unit.write_once(&[], &mut 0, address, out);
        }
    }
}

fn row(mut rest: &[u8]) -> Option<Vec<Unit>> {
    let number = |rest: &mut &[u8]| {
        *rest = rest.trim_ascii_start();
        let number = number::take_digits(rest).map(|number| number::clamp(number).min(LARGEST_BLOCK + 1));
        *rest = rest.trim_ascii_start();
        number
    };
    let mut units = Vec::new();
    while !rest.trim_ascii().is_empty() {
        let count = number(&mut rest);
        rest = rest.strip_prefix(b"/").unwrap_or(rest);
        let size = number(&mut rest);
        let (text, after) =
            rest.strip_prefix(b"\"").and_then(|inside| Some(inside.split_at(memchr::memchr(b'"', inside)?)))?;
        units.push(Unit { count, pieces: pieces(text, size)? });
        rest = &after[1..];
    }
    Some(units)
}

fn pieces(mut rest: &[u8], size: Option<usize>) -> Option<Vec<Piece>> {
    let mut pieces = Vec::new();
    while let Some(&byte) = rest.split_off_first() {
        pieces.push(match byte {
            b'%' => value(&mut rest, size)?,
            b'\\' => {
                let letter = *rest.split_off_first()?;
                Piece::Text(vec![
                    b"abtnvfr".iter().position(|&known| known == letter).map_or(letter, |index| 7 + index as u8),
                ])
            }
            _ => Piece::Text(vec![byte]),
        });
    }
    Some(pieces)
}

fn value(rest: &mut &[u8], size: Option<usize>) -> Option<Piece> {
    let (mut spec, length) =
        Spec::parse(rest).ok().filter(|(spec, _)| spec.width.max(spec.precision.unwrap_or(0)) < 256)?;
    let (kind, size, after) = match (spec.conversion, &rest[length..]) {
        (b'_', [letter @ (b'a' | b'A'), radix @ (b'd' | b'o' | b'x'), after @ ..]) => {
            spec.conversion = *radix;
            (Kind::Address { at_end: *letter == b'A' }, 0, after)
        }
        (b'_', [b'p', after @ ..]) => (Kind::Printable, 1, after),
        (b'_', [b'c', after @ ..]) => (Kind::Escaped, 1, after),
        (b'c', after) => (Kind::Plain, 1, after),
        (b's', after) => (Kind::Plain, size.or(spec.precision)?, after),
        (b'd' | b'i' | b'o' | b'u' | b'x' | b'X', after) => {
            (Kind::Plain, size.or(Some(4)).filter(|size| [1, 2, 4, 8].contains(size))?, after)
        }
        _ => return None,
    };
    *rest = after;
    Some(Piece::Value { spec, kind, size })
}
