//! Opens the host's files, and closes them without harm to the embedder.
//!
//! Closing any descriptor on a file drops all the POSIX locks that this process has on it, such as those of the
//! embedder's SQLite. Another process could then write under it, or delete its live log. So a file that anyone has
//! locked is not closed, but kept and used again. So is a database, which another thread might lock between the look and
//! the close. A kept file is closed once it is unlocked, and has been deleted or is the oldest of too many.

use std::ffi::OsStr;
use std::io::{self, ErrorKind};
use std::sync::Mutex;

use cap_fs_ext::{FollowSymlinks, MetadataExt, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, File, Metadata, OpenOptions};

use super::file_system::Inode;
use super::record_locks::{self, Kind, WHOLE_FILE};
use crate::lock;

pub(super) const DATABASE_MAGIC: &[u8] = b"SQLite format 3\0";
const MAX_KEPT: usize = 32;

/// The oldest comes first.
static KEPT: Mutex<Vec<(Inode, Purpose, File)>> = Mutex::new(Vec::new());

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Read,
    Write,
    Append,
    ReadAndWrite,
}

/// A regular file. Its offset may be anywhere.
pub(super) struct OpenFile {
    /// `None` only while it is dropped.
    file: Option<File>,
    pub metadata: Metadata,
    purpose: Purpose,
    is_database: bool,
}

fn inode(metadata: &Metadata) -> Inode {
    (metadata.dev(), metadata.ino())
}

/// In one system call, as a rule.
#[cfg(unix)]
fn read_at(file: &File, offset: u64, length: usize) -> io::Result<Vec<u8>> {
    use rustix::io::{pread, retry_on_intr};
    let mut data = Vec::with_capacity(length);
    while data.len() < length {
        let position = offset.saturating_add(data.len() as u64);
        if retry_on_intr(|| pread(file, rustix::buffer::spare_capacity(&mut data), position))? == 0 {
            break;
        }
    }
    data.truncate(length);
    Ok(data)
}

#[cfg(not(unix))]
fn read_at(mut file: &File, offset: u64, length: usize) -> io::Result<Vec<u8>> {
    use std::io::{Read, Seek, SeekFrom};
    let mut data = Vec::with_capacity(length);
    file.seek(SeekFrom::Start(offset))?;
    file.take(length as u64).read_to_end(&mut data).map(|_| data)
}

impl OpenFile {
    /// Without blocking, so that a FIFO put in a file's place cannot hold the host.
    pub fn open(directory: &Dir, name: &OsStr, purpose: Purpose) -> io::Result<Self> {
        if let Some(kept) = Self::take_kept(directory, name, purpose) {
            return Ok(kept);
        }
        let mut options = OpenOptions::new();
        options.read(matches!(purpose, Purpose::Read | Purpose::ReadAndWrite));
        options.write(purpose != Purpose::Read).append(purpose == Purpose::Append);
        Self::new(directory.open_with(name, options.follow(FollowSymlinks::No).nonblock(true))?, purpose)
    }

    pub fn new(file: File, purpose: Purpose) -> io::Result<Self> {
        match file.metadata()? {
            metadata if metadata.is_file() => Ok(Self { file: Some(file), metadata, purpose, is_database: false }),
            metadata if metadata.is_dir() => Err(ErrorKind::IsADirectory.into()),
            _ => Err(ErrorKind::NotFound.into()),
        }
    }

    /// While there is, only [`OpenFile::open`] may be used, or the kept descriptors would pile up.
    pub fn is_any_kept() -> bool {
        !lock(&KEPT).is_empty()
    }

    fn take_kept(directory: &Dir, name: &OsStr, purpose: Purpose) -> Option<Self> {
        let metadata = Self::is_any_kept().then(|| directory.symlink_metadata(name).ok())??;
        let mut kept = lock(&KEPT);
        let index = kept.iter().position(|it| (it.0, it.1) == (inode(&metadata), purpose))?;
        Some(Self { file: Some(kept.remove(index).2), metadata, purpose, is_database: true })
    }

    pub fn file(&self) -> io::Result<&File> {
        self.file.as_ref().ok_or(ErrorKind::NotFound.into())
    }

    /// By way of std's file, which alone can, and without a second descriptor to close.
    pub fn set_modified(mut self, time: std::time::SystemTime) -> io::Result<()> {
        let file = self.file.take().ok_or(ErrorKind::NotFound)?.into_std();
        let result = file.set_modified(time);
        self.file = Some(File::from_std(file));
        result
    }

    pub fn mark_as_database(&mut self) {
        self.is_database = true;
    }

    /// No further than where the file ended when it was opened.
    pub fn read_up_to(&mut self, offset: u64, length: usize) -> io::Result<Vec<u8>> {
        let length = self.metadata.len().saturating_sub(offset).min(length as u64);
        self.read_at(offset, length as usize)
    }

    pub fn read_at(&mut self, offset: u64, length: usize) -> io::Result<Vec<u8>> {
        let data = read_at(self.file()?, offset, length)?;
        self.is_database |= offset == 0 && data.starts_with(DATABASE_MAGIC);
        Ok(data)
    }

    /// Whether it can take exclusive locks as well as shared ones.
    pub fn is_writable(&self) -> bool {
        self.purpose == Purpose::ReadAndWrite
    }
}

impl Drop for OpenFile {
    fn drop(&mut self) {
        let is_locked = |file: &File| record_locks::is_locked_by_another(file, WHOLE_FILE);
        let Some(file) = self.file.take().filter(|file| cfg!(unix) && (self.is_database || is_locked(file))) else {
            return;
        };
        let _ = record_locks::set(&file, WHOLE_FILE, Kind::Unlocked);
        let mut kept = lock(&KEPT);
        kept.push((inode(&self.metadata), self.purpose, file));
        let mut excess = kept.len().saturating_sub(MAX_KEPT);
        kept.retain(|(.., file)| {
            let is_unwanted = excess > 0 || file.metadata().is_ok_and(|it| it.nlink() == 0);
            let is_closed = is_unwanted && !is_locked(file);
            excess = excess.saturating_sub(is_closed.into());
            !is_closed
        });
    }
}
