//! Characters in byte strings, where each invalid byte counts as one character.

/// An invalid byte decodes to this plus its value, which no real character equals.
const INVALID_BASE: u32 = 0x11_0000;

/// The code and byte length of the first character.
#[inline]
pub fn decode(text: &[u8]) -> Option<(u32, usize)> {
    let first = *text.first()?;
    if first < 0x80 {
        return Some((u32::from(first), 1));
    }
    let low = |byte: u8| u32::from(byte & 0x3F);
    let length = match *text {
        [0xC2..=0xDF, second @ 0x80..0xC0, ..] => return Some((low(first) << 6 | low(second), 2)),
        [0xE1..=0xEC, second @ 0x80..0xC0, third @ 0x80..0xC0, ..] => {
            return Some((low(first & 0xF) << 12 | low(second) << 6 | low(third), 3));
        }
        [0xE0..=0xEF, ..] => 3,
        [0xF0..=0xF4, ..] => 4,
        _ => 1,
    };
    let valid = text.get(..length).and_then(|bytes| str::from_utf8(bytes).ok()).and_then(|text| text.chars().next());
    Some(valid.map_or((INVALID_BASE + u32::from(first), 1), |character| (character as u32, length)))
}

/// The byte length of the first character; 0 for empty text.
#[inline]
pub fn first_length(text: &[u8]) -> usize {
    decode(text).map_or(0, |(_, length)| length)
}

/// The byte length of the last character; 0 for empty text.
#[inline]
pub fn last_length(text: &[u8]) -> usize {
    match text.last() {
        None => 0,
        Some(0..0x80) => 1,
        Some(_) => (2..=text.len().min(4)).find(|&n| first_length(&text[text.len() - n..]) == n).unwrap_or(1),
    }
}

/// The bytes of each character in turn.
pub fn characters(mut text: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let (character, rest) = text.split_at(decode(text)?.1);
        text = rest;
        Some(character)
    })
}

/// The text as a string, if it is all valid. Beyond ASCII, this is many times quicker than the standard library.
#[inline]
pub fn valid(text: &[u8]) -> Option<&str> {
    simdutf8::basic::from_utf8(text).ok()
}

/// The number of characters.
pub fn count(text: &[u8]) -> usize {
    if text.is_ascii() {
        return text.len();
    }
    valid(text).map_or_else(|| characters(text).count(), |text| text.chars().count())
}

/// The byte offset just after the first `count` characters, or the length if there are fewer.
pub fn offset_of(text: &[u8], count: usize) -> usize {
    let guess = count.min(text.len());
    if guess == text.len() || text[..guess].is_ascii() {
        guess
    } else {
        characters(text).take(count).map(<[u8]>::len).sum()
    }
}

/// Remembers where characters lie in one text, so that a loop over them does not count from the start each time.
///
/// Every call must pass the same text, or that text with more appended.
#[derive(Clone, Debug, Default)]
pub struct Index {
    /// The byte offset after each `STRIDE` characters, as far as calls have needed.
    marks: Vec<usize>,
}

impl Index {
    /// A text shorter than this is as quickly counted afresh.
    pub const WORTHWHILE: usize = 256;
    const STRIDE: usize = 32;

    /// As [`offset_of`].
    pub fn offset_of(&mut self, text: &[u8], count: usize) -> usize {
        if count >= text.len() {
            return text.len();
        }
        while self.marks.len() < count / Self::STRIDE && self.extend(text) {}
        let passed = self.marks.len().min(count / Self::STRIDE);
        let start = self.offset_after(passed);
        start + offset_of(&text[start..], count - passed * Self::STRIDE)
    }

    /// The number of characters in `text[..offset]`.
    pub fn count_before(&mut self, text: &[u8], offset: usize) -> usize {
        while self.offset_after(self.marks.len()) < offset && self.extend(text) {}
        let passed = self.marks.partition_point(|&mark| mark <= offset);
        passed * Self::STRIDE + count(&text[self.offset_after(passed)..offset])
    }

    fn offset_after(&self, marks: usize) -> usize {
        self.marks[..marks].last().copied().unwrap_or(0)
    }

    /// No mark goes in the last bytes, which appending could turn into one character.
    fn extend(&mut self, text: &[u8]) -> bool {
        let start = self.offset_after(self.marks.len());
        let mark = start + offset_of(&text[start..], Self::STRIDE);
        let is_settled = mark + 4 <= text.len();
        self.marks.extend(is_settled.then_some(mark));
        is_settled
    }
}

/// Appends a code point. Surrogates and values up to 31 bits get the original UTF-8 scheme, as in bash.
pub fn encode(code: u32, out: &mut Vec<u8>) {
    let continuations = match code {
        0..0x80 => return out.push(code as u8),
        0x80..0x800 => 1,
        0x800..0x1_0000 => 2,
        0x1_0000..0x20_0000 => 3,
        0x20_0000..0x400_0000 => 4,
        0x400_0000..0x8000_0000 => 5,
        _ => return,
    };
    out.push((0xFF80_u32 >> continuations) as u8 | (code >> (6 * continuations)) as u8);
    out.extend((0..continuations).rev().map(|index| 0x80 | ((code >> (6 * index)) & 0x3F) as u8));
}

/// The one-to-one lower-case mapping of `towlower`.
pub fn to_lower(code: u32) -> u32 {
    char::from_u32(code).and_then(|character| character.to_lowercase().next()).map_or(code, u32::from)
}

/// The one-to-one upper-case mapping of `towupper`.
pub fn to_upper(code: u32) -> u32 {
    let mapping = char::from_u32(code).map(char::to_uppercase).filter(|mapping| mapping.len() == 1);
    mapping.and_then(|mut mapping| mapping.next()).map_or(code, u32::from)
}
