//! Data as a reader would take it: JSON and URL escapes are decoded, and wrapped lines are joined.
//!
//! `ab\u002B\n  c%2F` reads as `ab+c/`. A secret that is found there is masked in the bytes that it was read from.

use std::ops::Range;

/// The most characters of line breaks and indentation that are left out at one place.
const MAX_GAP: usize = 32;
/// A surrogate pair.
pub(super) const MAX_ESCAPE: usize = 12;

pub(super) struct Unwrapped<'a> {
    data: &'a [u8],
    pub text: Vec<u8>,
}

/// A stretch of the data, and what it reads as.
struct Span {
    source: Range<usize>,
    /// `None` if it stands for itself.
    decoded: Option<Decoded>,
}

#[derive(Clone, Copy)]
enum Decoded {
    Byte(u8),
    Char(char),
}

impl Span {
    fn length(&self) -> usize {
        match self.decoded {
            None => self.source.len(),
            Some(Decoded::Byte(_)) => 1,
            Some(Decoded::Char(character)) => character.len_utf8(),
        }
    }
}

impl<'a> Unwrapped<'a> {
    pub fn of(data: &'a [u8]) -> Self {
        let mut text = Vec::with_capacity(data.len());
        for Span { source, decoded } in spans(data) {
            match decoded {
                None => text.extend_from_slice(&data[source]),
                Some(Decoded::Byte(byte)) => text.push(byte),
                Some(Decoded::Char(character)) => text.extend(character.encode_utf8(&mut [0; 4]).bytes()),
            }
        }
        Self { data, text }
    }

    /// Whether the data has any escape or line break.
    pub fn differs(&self) -> bool {
        self.text.len() != self.data.len()
    }

    /// Each span, with its place in the text.
    fn placed(&self) -> impl Iterator<Item = (Range<usize>, Span)> {
        spans(self.data).scan(0, |end, span| {
            let start = *end;
            *end += span.length();
            Some((start..*end, span))
        })
    }

    /// A copy of the data, with `*` for each byte of the text that `is_secret` marks. Line breaks stay.
    pub fn masked(&self, is_secret: &[bool]) -> Vec<u8> {
        let mut masked = self.data.to_vec();
        for (place, span) in self.placed() {
            let (marks, bytes) = (&is_secret[place], &mut masked[span.source]);
            if span.decoded.is_none() {
                bytes.iter_mut().zip(marks).filter(|(_, mark)| **mark).for_each(|(byte, _)| *byte = b'*');
            } else if marks.contains(&true) {
                bytes.fill(b'*');
            }
        }
        masked
    }

    /// Where in the data the last `count` bytes of the text begin. That is never inside an escape.
    #[cfg(feature = "http")]
    pub fn start_of_last(&self, count: usize) -> usize {
        let first = self.text.len().saturating_sub(count);
        self.placed().find(|(place, _)| place.contains(&first)).map_or(0, |(place, span)| match span.decoded {
            None => span.source.start + (first - place.start),
            Some(_) => span.source.start,
        })
    }
}

/// All but line breaks, and the indentation after them.
fn spans(data: &[u8]) -> impl Iterator<Item = Span> {
    let (mut end, mut gap) = (0, 0);
    std::iter::from_fn(move || {
        loop {
            let (start, rest) = (end, &data[end..]);
            let (length, decoded) = match *rest.first()? {
                byte @ (b'\\' | b'%') => escape(rest).unwrap_or((1, Decoded::Byte(byte))),
                byte @ (b'\r' | b'\n' | b' ' | b'\t') => (1, Decoded::Byte(byte)),
                _ => {
                    let length = memchr::memchr3(b'\\', b'%', b'\n', rest).unwrap_or(rest.len());
                    end += length - usize::from(rest[..length].ends_with(b"\r"));
                    gap = 0;
                    return Some(Span { source: start..end, decoded: None });
                }
            };
            end += length;
            gap = match decoded {
                Decoded::Byte(b'\r' | b'\n') => gap + 1,
                Decoded::Byte(b' ' | b'\t') if gap > 0 => gap + 1,
                _ => 0,
            };
            if !(1..=MAX_GAP).contains(&gap) {
                return Some(Span { source: start..end, decoded: Some(decoded) });
            }
        }
    })
}

/// The length and meaning of the escape that `data` starts with.
fn escape(data: &[u8]) -> Option<(usize, Decoded)> {
    let byte = match data {
        [b'%', digits @ ..] => return Some((3, Decoded::Byte(number(digits.get(..2)?)? as u8))),
        [b'\\', b'u', ..] => return unicode_escape(data),
        [b'\\', byte @ (b'"' | b'\\' | b'/'), ..] => *byte,
        [b'\\', b'b', ..] => 0x08,
        [b'\\', b'f', ..] => 0x0c,
        [b'\\', b'n', ..] => b'\n',
        [b'\\', b'r', ..] => b'\r',
        [b'\\', b't', ..] => b'\t',
        _ => return None,
    };
    Some((2, Decoded::Byte(byte)))
}

fn unicode_escape(data: &[u8]) -> Option<(usize, Decoded)> {
    let units = data.chunks_exact(6).map_while(|unit| number(unit.strip_prefix(b"\\u")?));
    let character = char::decode_utf16(units).next()?.ok()?;
    let decoded = if character.is_ascii() { Decoded::Byte(character as u8) } else { Decoded::Char(character) };
    Some((6 * character.len_utf16(), decoded))
}

/// Of at most four hex digits.
fn number(digits: &[u8]) -> Option<u16> {
    digits.iter().try_fold(0, |value, &digit| Some(value << 4 | char::from(digit).to_digit(16)? as u16))
}
