//! The portable form of a sandbox, which any later guest can read.
//!
//! It is a series of [`Record`]s, each after its length as four little-endian bytes.

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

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
        /// A bash script that restores variables, functions, aliases and options.
        shell: ByteBuf,
        /// The JSON of JavaScript's `state`, or nothing.
        state: ByteBuf,
        /// What the embedder had set, to tell later changes to it from the script's own.
        env: Vec<(String, String)>,
    },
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
