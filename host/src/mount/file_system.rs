//! What a mount's files come from.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use wardian_protocol::mount as wire;

/// Files for a [`Mount`](super::Mount): an object store, a database, or ones made on demand.
///
/// A path is relative, empty for the root, and has been checked: it has no `.` or `..`, and the
/// mount does not hide it. Calls come on worker threads, and may block.
pub trait FileSystem: Send + Sync + 'static {
    /// What is at `path`, not following a link. It may know names that [`FileSystem::list`] leaves out.
    fn stat(&self, path: &Path) -> io::Result<Entry>;

    /// What the directory at `path` holds, in any order.
    fn list(&self, path: &Path) -> io::Result<Vec<(OsString, Entry)>>;

    /// `length` bytes from `offset`, or fewer only at the end of the file.
    fn read(&self, path: &Path, offset: u64, length: usize) -> io::Result<Vec<u8>>;

    /// Makes a change, for a read-write mount or to apply an overlay.
    fn edit(&self, _path: &Path, _edit: Edit<'_>) -> io::Result<()> {
        Err(io::ErrorKind::ReadOnlyFilesystem.into())
    }
}

/// A change to one path of a [`FileSystem`].
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Edit<'a> {
    /// Make an empty file or directory with these permission bits, or a link. Fail if the name is taken.
    Create(&'a EntryKind, u32),
    /// Write these bytes at this offset.
    Write(u64, &'a [u8]),
    /// Write these bytes at the end, without overwriting what others have appended.
    Append(&'a [u8]),
    /// Cut the file, or pad it with zeros.
    SetLength(u64),
    /// Set the permission bits.
    SetMode(u32),
    /// Set the time of the last change.
    SetModified(SystemTime),
    /// Remove a file, a link or an empty directory.
    Remove,
    /// Move it here, replacing a file or an empty directory.
    Rename(&'a Path),
}

/// What kind of thing an [`Entry`] is.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum EntryKind {
    /// A regular file.
    File,
    /// A directory.
    Directory,
    /// A symbolic link to this target, which is resolved inside the sandbox.
    Symlink(PathBuf),
}

/// A device, and a number on it.
pub(super) type Inode = (u64, u64);

/// What `stat` tells.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry {
    /// What it is.
    pub kind: EntryKind,
    /// Its length in bytes.
    pub size: u64,
    /// Its permission bits.
    pub mode: u32,
    /// When it was last changed.
    pub modified: SystemTime,
    /// Anything else that differs once it has changed, such as a hash. Overlays compare it for files too large to read.
    pub version: u64,
    /// Tells a host's file under any of its names.
    pub(super) inode: Option<Inode>,
    pub(super) has_other_names: bool,
    /// Where a link really leads, if `kind` does not say.
    pub(crate) hidden_target: Option<PathBuf>,
}

impl Entry {
    /// An entry with the usual permissions, dated 1970.
    pub fn new(kind: EntryKind, size: u64) -> Self {
        let mode = if kind == EntryKind::File { 0o644 } else { 0o755 };
        Self {
            kind,
            size,
            mode,
            modified: SystemTime::UNIX_EPOCH,
            version: 0,
            inode: None,
            has_other_names: false,
            hidden_target: None,
        }
    }

    pub(super) fn shared_inode(&self) -> Option<Inode> {
        self.inode.filter(|_| self.has_other_names)
    }

    pub(crate) fn on_the_wire(&self) -> wire::Entry {
        let kind = match &self.kind {
            EntryKind::File => wire::Kind::File,
            EntryKind::Directory => wire::Kind::Directory,
            EntryKind::Symlink(target) => wire::Kind::Symlink(target.as_os_str().as_encoded_bytes().to_vec().into()),
        };
        let nanoseconds = |time: Duration| time.as_nanos().try_into().unwrap_or(i64::MAX);
        let since_1970 = self.modified.duration_since(SystemTime::UNIX_EPOCH);
        let modified = since_1970.map_or_else(|before| -nanoseconds(before.duration()), nanoseconds);
        wire::Entry { kind, mode: self.mode & 0o7777, size: self.size, modified }
    }

    /// Saved overlays hold this, so how it is made must never change. A directory's is constant,
    /// since each name in it has its own.
    pub(crate) fn fingerprint(&self) -> u64 {
        let described = wardian_protocol::encode(&(self.on_the_wire(), self.version));
        let hash = blake3::hash(if self.kind == EntryKind::Directory { &[] } else { &described });
        u64::from_le_bytes(hash.as_bytes().first_chunk().copied().unwrap_or_default())
    }
}
