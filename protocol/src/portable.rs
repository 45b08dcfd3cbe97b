//! The portable form of a sandbox, which any later guest can read.
//!
//! It is a series of [`Record`]s, each after its length as four little-endian bytes.

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::blob::{Content, Links, Listing, Name};
use crate::mount::Version;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Record {
    /// A directory comes before what is in it. Times are nanoseconds since 1970.
    Node { path: ByteBuf, kind: NodeKind, mode: u32, accessed: i128, modified: i128 },
    /// Of the last file. What no record covers is zeros.
    Data { offset: u64, bytes: ByteBuf },
    /// The paths that the overlay at `point` has taken over. The nodes that follow are relative to it.
    Overlay { point: ByteBuf, is_file: bool, changes: Vec<(ByteBuf, Version)> },
    /// The last record.
    Session {
        cwd: ByteBuf,
        umask: u32,
        /// A bash script that restores variables, functions, aliases and options. Empty where `Shell` records do.
        shell: ByteBuf,
        /// The JSON of JavaScript's `state`. Empty if there is none, or where `State` records have it.
        state: ByteBuf,
        /// What the embedder had set, to tell later changes to it from the script's own.
        env: Vec<(String, String)>,
    },
    /// These come after all files.
    Shell(ShellRecord),
    /// The next piece of the JSON of JavaScript's `state`, which has `length` bytes in all.
    State { length: u64, json: ByteBuf },
    /// The next piece of the variables of Python's runs, in the form that those store them in.
    PythonVariables(ByteBuf),
    /// The first record where files are in blobs: the highest inode number, and the nodes that have had several names.
    Inodes { last: u64, linked: Listing },
    /// All that is in the last directory, which has this many links.
    Listing { listing: Listing, links: u32 },
    /// Stands for all `Data` of the last file.
    Content(Content),
    /// Stands for all `PythonVariables`.
    PythonContent { size: u64, content: Content },
}

impl Links for Record {
    fn add_links(&self, links: &mut Vec<Name>) {
        match self {
            Self::Inodes { linked: listing, .. } | Self::Listing { listing, .. } => listing.pages.add_links(links),
            Self::Content(content) | Self::PythonContent { content, .. } => content.add_links(links),
            _ => {}
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum NodeKind {
    File {
        size: u64,
    },
    Directory,
    Symlink(ByteBuf),
    Fifo,
    /// Another name for the node at this earlier path.
    Link(ByteBuf),
}

/// A part of what a shell keeps from run to run. None is large unless a single name or function is.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum ShellRecord {
    /// A variable that a new shell has, and this one does not.
    Unset(ByteBuf),
    /// `attributes` are the letters of `declare`. Its value is in the records that follow.
    Variable {
        name: ByteBuf,
        attributes: ByteBuf,
        kind: VariableKind,
    },
    /// Of the last variable.
    Elements(Vec<Element>),
    /// More of the text of the last element, which has `length` bytes in the end.
    More {
        length: u64,
        text: ByteBuf,
    },
    /// `text` is a definition. Each of `lines` is an offset in it, and the line of `source` that it came from.
    Function {
        name: ByteBuf,
        attributes: ByteBuf,
        source: ByteBuf,
        text: ByteBuf,
        lines: Vec<(u32, u32)>,
    },
    Alias {
        name: ByteBuf,
        text: ByteBuf,
    },
    /// A `shopt` option that is not as in a new shell.
    Option {
        name: String,
        is_on: bool,
    },
    /// The working directory as it was reached, and what `pushd` saved.
    Directories {
        working: ByteBuf,
        stack: Vec<ByteBuf>,
    },
    DisabledBuiltin(ByteBuf),
    /// The second, since 1970, from which `$SECONDS` counts.
    SecondsOrigin(i64),
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum VariableKind {
    /// It has no value.
    Declared,
    /// Its value is its one element.
    Scalar,
    Indexed,
    /// The order of its keys depends on how often its table has grown.
    Associative {
        growths: u32,
    },
    /// The shell works its value out, as for `RANDOM`.
    Dynamic,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Element {
    /// Its index or, in an associative array, its place in the order of insertion.
    pub position: i64,
    /// Only in an associative array.
    pub key: ByteBuf,
    pub text: ByteBuf,
}
