//! Text files that begin with a byte order mark.

use std::borrow::Cow;

pub use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

pub struct MarkedText<'a> {
    /// Without the mark.
    pub text: Cow<'a, str>,
    pub encoding: &'static Encoding,
    /// Some bytes were not valid, and have become U+FFFD.
    pub is_malformed: bool,
}

/// The encoding that a mark at the start of `data` names, and the mark's length.
pub fn mark(data: &[u8]) -> Option<(&'static Encoding, usize)> {
    Encoding::for_bom(data)
}

/// Gives `None` if there is no mark.
pub fn decode(data: &[u8]) -> Option<MarkedText<'_>> {
    let (text, encoding, is_malformed) = mark(data)?.0.decode(data);
    Some(MarkedText { text, encoding, is_malformed })
}
