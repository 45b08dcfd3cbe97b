//! JSON text, in and out. Neither direction recurses.
mod escape;
mod reader;
mod writer;

pub(crate) use escape::unescape;
pub use reader::{Reader, parse_all, parse_one};
pub(crate) use writer::to_string;
pub use writer::{Indent, Palette, Style, write};

/// How deeply values may nest when read or written.
const MAX_DEPTH: usize = 10_000;
