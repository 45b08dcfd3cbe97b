//! XML: a tree that keeps what was written, XPath 1.0 on it, and `xmllint`.

mod command;
mod read;
mod tree;
mod write;
mod xpath;

use guest_toolkit::Declaration;
pub use read::{Problem, Strictness};
pub use tree::{Document, Id, Kind, Node};

pub const COMMANDS: &[Declaration] = &[Declaration::of::<command::Xmllint>("xmllint")];
