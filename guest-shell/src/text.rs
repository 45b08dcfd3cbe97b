//! Between bytes, messages and numbers.

use std::borrow::Cow;

/// Bytes as they appear in a message.
pub fn show(text: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(text)
}

pub fn decimal(number: impl itoa::Integer) -> Vec<u8> {
    itoa::Buffer::new().format(number).into()
}

/// A decimal integer, with blanks allowed around it.
pub fn parse_integer(text: &[u8]) -> Option<i64> {
    str::from_utf8(text.trim_ascii()).ok()?.parse().ok()
}
