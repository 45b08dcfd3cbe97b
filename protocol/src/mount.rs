//! Files that the host serves.
//!
//! A path here is relative to its mount, empty for the mount itself, and has no links or dots in
//! it: the guest resolves links in its own tree, and the host follows none.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

/// The names at the top that are the guest's own, which a mount or a directory of the user's would break.
pub const SYSTEM_DIRECTORIES: [&str; 5] = ["bin", "dev", "etc", "tools", "usr"];
/// A read-only mount that every sandbox has: a `.d.ts`, a `.md` and a `.pyi` for each granted tool.
pub const TOOLS_POINT: &[u8] = b"/tools";
/// A read-only mount of the embedder's Python packages, if there are any.
pub const PACKAGES_POINT: &[u8] = b"/usr/lib/python3.13/site-packages";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Point {
    /// Absolute, in the guest.
    pub path: ByteBuf,
    pub mode: Mode,
    pub is_file: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mode {
    ReadOnly,
    ReadWrite,
    Overlay,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Operation {
    /// Gives `Entry`.
    Stat,
    /// Gives `Listing`.
    List,
    /// Gives `Data`, which is shorter than asked only at the end of the file.
    Read {
        offset: u64,
        length: u32,
    },
    /// Asks whether an overlay may change this path, and bases the change on what was last read there. Gives `Version`.
    Shadow,
    /// This and those below give `Done`. Fails if the name is taken.
    Create {
        kind: Kind,
        mode: u32,
    },
    Write {
        offset: u64,
        data: ByteBuf,
    },
    SetLength(u64),
    SetMode(u32),
    /// In nanoseconds since 1970.
    SetModified(i64),
    Remove,
    Rename {
        to: ByteBuf,
    },
    /// Writes at the end that the file has on the host, which other writers may have moved.
    Append(ByteBuf),
    /// Whole files that may soon be wanted, whose paths are separated by NUL. Gives `Files`. The host may decline.
    ReadEach(ByteBuf),
    /// Follows `Shadow`: the reads since were for the overlay's copy, which no script has seen yet. Gives `Done`.
    Copied,
    /// Gives the `Data` that was copied, if it is newer than what scripts have seen there, and otherwise `Done`.
    UnseenCopy,
    /// A script is reading the overlay's own file, which still starts with that data. Gives `Done`.
    SawCopy,
    /// Like `Read`, for a command that does not show the script all of the file. An earlier read stays the base.
    Skim {
        offset: u64,
        length: u32,
    },
    /// Changes the sandbox's lock on a SQLite database, or gives `EBUSY`. Its `Version` changes whenever another
    /// writes to the database's log, and asking for the lock that is held does nothing else.
    Lock {
        held: LockLevel,
        wanted: LockLevel,
    },
}

/// SQLite's locks on a database.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum LockLevel {
    #[default]
    None,
    /// To read.
    Shared,
    /// To prepare a write, which only one may do at a time.
    Reserved,
    /// To write.
    Exclusive,
}

/// The bytes of a database that SQLite locks. It stores nothing there.
pub const PENDING_BYTE: Range<u64> = 0x4000_0000..0x4000_0001;
pub const RESERVED_BYTE: Range<u64> = 0x4000_0001..0x4000_0002;
pub const SHARED_BYTES: Range<u64> = 0x4000_0002..0x4000_0200;

/// How many files [`Operation::ReadEach`] gives at most, and the size that each is below.
pub const MAX_BATCH: usize = 128;
pub const MAX_BATCHED_FILE: u32 = 32 << 10;

/// The error is a Linux error number, or one of those below.
pub type Reply = Result<Value, u8>;

/// The mount hides or protects the path.
pub const REFUSED: u8 = 200;
/// The mount's quota is spent.
pub const OVER_QUOTA: u8 = 201;
/// The file is likely to hold a secret, and the mount does not show it.
pub const SECRET: u8 = 202;
/// The overlay holds changes to another host directory than the one that is mounted.
pub const OTHER_DIRECTORY: u8 = 203;
/// The file is part of a database that a program on the host is using.
pub const DATABASE_IN_USE: u8 = 204;
/// The host has changed a database in a way that the sandbox's open connections cannot follow.
pub const DATABASE_CHANGED: u8 = 205;
/// The database is mounted by itself, and needs the files beside it.
pub const DATABASE_ALONE: u8 = 206;

/// Set in an [`Entry`]'s mode if reading it would give [`SECRET`], so that opening it can fail already.
pub const SECRET_BIT: u32 = 1 << 16;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Value {
    Done,
    Entry(Entry),
    Listing(Vec<(ByteBuf, Entry)>),
    Data(ByteBuf),
    Version(Version),
    /// `None` for each that must be asked for alone.
    Files(Vec<Option<ByteBuf>>),
}

/// Changes whenever what the host has at a path does. `None` where it has nothing.
pub type Version = Option<u64>;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub kind: Kind,
    pub mode: u32,
    pub size: u64,
    /// In nanoseconds since 1970.
    pub modified: i64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    File,
    Directory,
    Symlink(ByteBuf),
}

/// A path that an overlay has taken over.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub path: ByteBuf,
    /// What the host had there at the time.
    pub base: Version,
    /// What the sandbox has there now.
    pub now: Option<Entry>,
}
