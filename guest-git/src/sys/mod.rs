//! All that differs between the sandbox and a native build, which exists for tests and fuzzing.

#[cfg(not(target_family = "wasm"))]
mod unix;
#[cfg(target_family = "wasm")]
mod wasi;

use std::collections::BTreeMap;
use std::fs::File;

#[cfg(not(target_family = "wasm"))]
pub use unix::*;
#[cfg(target_family = "wasm")]
pub use wasi::*;

/// Times are in nanoseconds.
#[derive(Clone, Copy, Default)]
pub struct Stat {
    pub mode: u32,
    pub size: u64,
    pub modified: u64,
    pub changed: u64,
    pub inode: u64,
    pub device: u64,
    pub owner: u32,
}

impl Stat {
    pub fn is_directory(&self) -> bool {
        self.mode & 0o170_000 == 0o040_000
    }

    pub fn is_link(&self) -> bool {
        self.mode & 0o170_000 == 0o120_000
    }

    pub fn is_file(&self) -> bool {
        self.mode & 0o170_000 == 0o100_000
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Open {
    Read,
    Replace,
    Append,
    /// For reading and writing. It fails if anything has that name.
    New,
}

/// A file, a link or a directory. Listings leave out all else.
pub struct Listed {
    pub name: String,
    pub is_directory: bool,
}

pub enum Destination<'a> {
    Output,
    Error,
    File(&'a File),
}

pub struct Child<'a> {
    pub args: &'a [String],
    pub env: BTreeMap<String, String>,
    pub directory: Option<&'a str>,
    pub input: Option<&'a File>,
    pub output: Destination<'a>,
}
