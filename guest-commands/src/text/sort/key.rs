//! Sort keys: reading `-k`, finding a key in a line, and turning it into bytes that compare as it should.
use crate::common::{number, size::UNIT_LETTERS, version};
use std::hash::{DefaultHasher, Hasher};
use std::ops::Range;

/// How a key compares: the letters of `-k`, which are also options.
#[derive(Clone, Default, PartialEq)]
pub struct Style {
    /// One of `g`, `h`, `M`, `n`, `R` and `V`.
    order: Option<u8>,
    /// `d` or `i`.
    filter: Option<u8>,
    fold_case: bool,
    pub reverse: bool,
    /// Whether blanks are skipped before counting characters, at the key's start and at its end.
    skip_blanks: [bool; 2],
}

impl Style {
    /// Takes in one letter, given after the start (`side` 0) or the end (1) of a key.
    pub fn set(&mut self, letter: u8, side: usize) -> Result<(), String> {
        match letter {
            b'b' => self.skip_blanks[side] = true,
            b'f' => self.fold_case = true,
            b'r' => self.reverse = true,
            b'd' => self.filter = Some(letter),
            b'i' => self.filter = self.filter.or(Some(letter)),
            b'g' | b'h' | b'M' | b'n' | b'R' | b'V' => match self.order.replace(letter) {
                Some(other) if other != letter => {
                    return Err(format!("options '-{}{}' are incompatible", char::from(other), char::from(letter)));
                }
                _ => {}
            },
            _ => return Err("stray character in field spec".into()),
        }
        Ok(())
    }

    /// Whether text compares byte by byte, forwards or backwards.
    pub fn is_plain(&self) -> bool {
        *self == Style { reverse: self.reverse, ..Style::default() }
    }
}

/// A field and a character in it, as `-k` counts them. At a key's end, character 0 is the field's last.
#[derive(Clone, Copy)]
struct Position {
    field: usize,
    character: usize,
}

pub struct Key {
    start: Position,
    end: Option<Position>,
    style: Style,
}

impl Key {
    pub fn whole_line(style: Style) -> Key {
        Key { start: Position { field: 1, character: 1 }, end: None, style }
    }

    /// A key with no letters of its own has the `global` style.
    pub fn parse(text: &[u8], global: &Style) -> Result<Key, String> {
        let mut style = Style::default();
        let mut sides =
            text.splitn(2, |&byte| byte == b',').zip(0..).map(|(part, side)| parse_position(part, side, &mut style));
        let invalid = |problem: String| match problem.starts_with("options") {
            true => problem,
            false => format!("{problem}: invalid field specification ‘{}’", String::from_utf8_lossy(text)),
        };
        let start = sides.next().unwrap_or(Err(String::new())).map_err(invalid)?;
        let end = sides.next().transpose().map_err(invalid)?;
        Ok(Key { start, end, style: if style == Style::default() { global.clone() } else { style } })
    }

    fn span(&self, line: &[u8], separator: Option<u8>) -> Range<usize> {
        let advance = |field_start: usize, side: usize, characters: usize| {
            let blanks = if self.style.skip_blanks[side] { leading_blanks(&line[field_start..]) } else { 0 };
            (field_start + blanks).saturating_add(characters).min(line.len())
        };
        let first_field = skip_fields(line, 0, self.start.field - 1, separator);
        let end = self.end.map_or(line.len(), |end| {
            let last_field = match end.field.checked_sub(self.start.field) {
                Some(more) => skip_fields(line, first_field, more, separator),
                None => skip_fields(line, 0, end.field - 1, separator),
            };
            if end.character == 0 {
                field_end(line, last_field, separator)
            } else {
                advance(last_field, 1, end.character)
            }
        });
        let start = advance(first_field, 0, self.start.character - 1);
        start..end.max(start)
    }

    /// The part of the key that decides its order, which for a number or a month is less than all of it.
    pub fn deciding_span(&self, line: &[u8], separator: Option<u8>) -> Range<usize> {
        let span = self.span(line, separator);
        let Some(order @ (b'g' | b'h' | b'M' | b'n')) = self.style.order else { return span };
        let start = span.start + leading_blanks(&line[span.clone()]);
        let text = &line[start..span.end];
        let length = match order {
            b'M' => 3 * usize::from(month(text) > 0),
            b'g' => number::float_prefix(text).map_or(0, |(_, rest)| text.len() - rest.len()),
            _ => decimal_length(text, order == b'h'),
        };
        start..start + length
    }

    /// Appends this key of `line`. No encoding is the beginning of another, so keys can be strung together.
    pub fn encode(&self, line: &[u8], separator: Option<u8>, salt: u64, scratch: &mut Vec<u8>, out: &mut Vec<u8>) {
        let mut text = &line[self.span(line, separator)];
        if self.style.filter.is_some() || self.style.fold_case {
            let counts = |byte: &&u8| match self.style.filter {
                Some(b'd') => byte.is_ascii_alphanumeric() || is_blank(**byte),
                Some(_) => matches!(byte, b' '..=b'~'),
                None => true,
            };
            scratch.clear();
            scratch.extend(text.iter().filter(counts));
            if self.style.fold_case {
                scratch.make_ascii_uppercase();
            }
            text = scratch;
        }
        let start = out.len();
        match self.style.order {
            None => encode_text(text, out),
            Some(b'V') => version::append_key(text, out),
            Some(b'R') => encode_hash(text, salt, out),
            Some(b'M') => out.push(month(text)),
            Some(b'g') => encode_float(text, out),
            Some(letter) => encode_decimal(text, letter == b'h', out),
        }
        if self.style.reverse {
            invert(&mut out[start..]);
        }
    }
}

fn parse_position(mut text: &[u8], side: usize, style: &mut Style) -> Result<Position, String> {
    let count = |text: &mut &[u8]| number::take_digits(text).map(number::clamp).ok_or("invalid number");
    let field = count(&mut text)?;
    let mut character = 1 - side;
    if let Some(rest) = text.strip_prefix(b".") {
        text = rest;
        character = count(&mut text)?;
    }
    match (field, character + side) {
        (0, _) => return Err("field number is zero".into()),
        (_, 0) => return Err("character offset is zero".into()),
        _ => {}
    }
    text.iter().try_for_each(|&letter| style.set(letter, side))?;
    Ok(Position { field, character })
}

fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n')
}

fn leading_blanks(text: &[u8]) -> usize {
    text.iter().take_while(|&&byte| is_blank(byte)).count()
}

/// With no separator, a field includes the blanks before it.
fn field_end(line: &[u8], start: usize, separator: Option<u8>) -> usize {
    let start = if separator.is_none() { start + leading_blanks(&line[start..]) } else { start };
    let mut rest = line[start..].iter();
    let length = match separator {
        Some(separator) => rest.position(|&byte| byte == separator),
        None => rest.position(|&byte| is_blank(byte)),
    };
    length.map_or(line.len(), |length| start + length)
}

fn skip_fields(line: &[u8], mut position: usize, mut count: usize, separator: Option<u8>) -> usize {
    while count > 0 && position < line.len() {
        position = field_end(line, position, separator) + usize::from(separator.is_some());
        count -= 1;
    }
    position.min(line.len())
}

fn invert(bytes: &mut [u8]) {
    bytes.iter_mut().for_each(|byte| *byte = !*byte);
}

fn encode_text(text: &[u8], out: &mut Vec<u8>) {
    if text.iter().fold(true, |plain, &byte| plain & (byte > 1)) {
        out.extend_from_slice(text);
    } else {
        text.iter().for_each(|&byte| out.extend([1, byte].into_iter().skip(usize::from(byte > 1))));
    }
    out.push(0);
}

fn encode_hash(text: &[u8], salt: u64, out: &mut Vec<u8>) {
    let mut hasher = DefaultHasher::new();
    hasher.write_u64(salt);
    hasher.write(text);
    out.extend(hasher.finish().to_be_bytes());
}

fn month(text: &[u8]) -> u8 {
    let name = text[leading_blanks(text)..].get(..3).unwrap_or_default();
    let mut months = b"JANFEBMARAPRMAYJUNJULAUGSEPOCTNOVDEC".chunks(3);
    months.position(|month| month.eq_ignore_ascii_case(name)).map_or(0, |index| index as u8 + 1)
}

fn encode_float(text: &[u8], out: &mut Vec<u8>) {
    let rank = match number::float_prefix(text) {
        None => 0,
        Some((value, _)) if value.is_nan() => 1,
        Some((value, _)) if value < 0.0 => !value.to_bits(),
        Some((value, _)) => value.to_bits() | 1 << 63,
    };
    out.extend(rank.to_be_bytes());
}

fn decimal_length(text: &[u8], with_unit: bool) -> usize {
    let mut rest = text.strip_prefix(b"-").unwrap_or(text);
    let mut has_digits = number::take_digits(&mut rest).is_some();
    if let Some(fraction) = rest.strip_prefix(b".") {
        rest = fraction;
        has_digits |= number::take_digits(&mut rest).is_some();
    }
    let has_unit = with_unit && rest.first().is_some_and(|letter| *letter == b'k' || UNIT_LETTERS.contains(letter));
    if has_digits { text.len() - rest.len() + usize::from(has_unit) } else { 0 }
}

fn encode_decimal(text: &[u8], with_unit: bool, out: &mut Vec<u8>) {
    let digits = |text: &[u8]| text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let text = &text[leading_blanks(text)..];
    let (is_negative, text) = text.strip_prefix(b"-").map_or((false, text), |rest| (true, rest));
    let (whole, rest) = text.split_at(digits(text));
    let (fraction, rest) = rest.strip_prefix(b".").map_or((&[][..], rest), |rest| rest.split_at(digits(rest)));
    let fraction = &fraction[..fraction.iter().rposition(|&digit| digit != b'0').map_or(0, |last| last + 1)];
    if fraction.is_empty() && whole.iter().all(|&digit| digit == b'0') {
        return out.push(0x80);
    }
    let unit = rest.first().filter(|_| with_unit).map(|&letter| if letter == b'k' { b'K' } else { letter });
    let power = UNIT_LETTERS.iter().position(|&letter| Some(letter) == unit).map_or(0, |index| index as u8 + 1);
    let start = out.len();
    out.push(0x81 + power);
    version::append_integer(whole, out);
    out.extend_from_slice(fraction);
    out.push(0);
    if is_negative {
        invert(&mut out[start..]);
    }
}
