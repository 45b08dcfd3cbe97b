//! The pieces of a script that are free text: between delimiters, or after `a`, `i` and `c`.
use super::{Parsed, Parser};

/// After a backslash, reads an escape that names a byte, such as `n` or `x41`. Reads nothing if there is none.
pub fn character_escape(rest: &mut &[u8]) -> Option<u8> {
    let (&letter, after) = rest.split_first()?;
    let number = |radix, most_digits| {
        let digits = after.iter().take(most_digits).map_while(|&byte| char::from(byte).to_digit(radix));
        let (value, count) = digits.fold((0, 0), |(value, count), digit| (value * radix + digit, count + 1));
        (count > 0).then_some((value as u8, count))
    };
    let (byte, length) = match letter {
        b'a' => (7, 0),
        b't' => (b'\t', 0),
        b'n' => (b'\n', 0),
        b'v' => (11, 0),
        b'f' => (12, 0),
        b'r' => (b'\r', 0),
        b'x' => number(16, 2)?,
        b'd' => number(10, 3)?,
        b'o' => number(8, 3)?,
        b'c' => (after.first()?.to_ascii_uppercase() ^ 0x40, if after.starts_with(b"\\\\") { 2 } else { 1 }),
        _ => return None,
    };
    *rest = &after[length..];
    Some(byte)
}

/// Replaces each escape by the byte that it names or quotes.
pub fn unescape(mut rest: &[u8]) -> Vec<u8> {
    let mut text = Vec::new();
    while let Some(&byte) = rest.split_off_first() {
        text.extend(if byte == b'\\' {
            character_escape(&mut rest).or_else(|| rest.split_off_first().copied())
        } else {
            Some(byte)
        });
    }
    text
}

impl Parser<'_> {
    /// Reads through the delimiter, which is ordinary inside a bracket expression.
    pub(super) fn delimited_pattern(&mut self, delimiter: u8) -> Option<Vec<u8>> {
        let mut pattern = Vec::new();
        loop {
            match self.byte_in_line()? {
                byte if byte == delimiter => return Some(pattern),
                b'[' => {
                    let start = self.offset() - 1;
                    self.skip_bracket()?;
                    pattern.extend_from_slice(&self.text[start..self.offset()]);
                }
                b'\\' if self.eat(delimiter) => pattern.push(delimiter),
                b'\\' => match character_escape(&mut self.rest) {
                    // As in GNU, an operator that is given by its number is still an operator.
                    Some(b'\\') => pattern.extend(b"\\\\"),
                    Some(byte) => pattern.push(byte),
                    None => pattern.extend([b'\\', self.byte()?]),
                },
                byte => pattern.push(byte),
            }
        }
    }

    pub(super) fn byte_in_line(&mut self) -> Option<u8> {
        self.peek().filter(|&byte| byte != b'\n').and_then(|_| self.byte())
    }

    fn skip_bracket(&mut self) -> Option<()> {
        self.eat(b'^');
        self.eat(b']');
        loop {
            match (self.byte_in_line()?, self.peek()) {
                (b']', _) => return Some(()),
                (b'[', Some(kind @ (b':' | b'.' | b'='))) => {
                    self.byte();
                    while !(self.byte_in_line()? == kind && self.eat(b']')) {}
                }
                _ => {}
            }
        }
    }

    /// Reads through the delimiter, and keeps escapes other than that of the delimiter.
    pub(super) fn delimited_text(&mut self, delimiter: u8) -> Option<Vec<u8>> {
        let mut text = Vec::new();
        loop {
            match self.byte_in_line()? {
                byte if byte == delimiter => return Some(text),
                b'\\' if delimiter != b'&' && self.eat(delimiter) => text.push(delimiter),
                b'\\' => text.extend([b'\\', self.byte()?]),
                byte => text.push(byte),
            }
        }
    }

    /// The text of `a`, `i` or `c`, with its final newline.
    pub(super) fn text_argument(&mut self) -> Parsed<Vec<u8>> {
        self.skip_blanks();
        if self.rest.is_empty() {
            return Err("expected \\ after 'a', 'c' or 'i'".into());
        }
        if self.eat(b'\\') {
            self.eat(b'\n');
            if self.rest.is_empty() {
                return Ok(Vec::new());
            }
        }
        let start = self.offset();
        while let Some(byte) = self.byte_in_line() {
            if byte == b'\\' {
                self.byte();
            }
        }
        let mut text = unescape(&self.text[start..self.offset()]);
        text.push(b'\n');
        Ok(text)
    }
}
