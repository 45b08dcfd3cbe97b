//! What SQLite needs of the kernel: memory that its connections share, and locks that count on the host too.

use std::cell::Cell;
use std::ops::Range;
use std::rc::Rc;

use guest_vfs::{Handle, OpenFlags, Result};
use wardian_protocol::mount::{LockLevel, RESERVED_BYTE, SHARED_BYTES, Version};

use crate::file::WeakFile;
use crate::range_locks::RangeLock;
use crate::{File, Kernel, LockKind};

/// The lock on a log's index that a writer takes, and the first of those that readers take.
const WRITER: Range<u64> = 0..1;
const FIRST_READER: u64 = 3;
/// Both copies of the index's header. With zeros there, SQLite builds the index again.
const INDEX_HEADER: usize = 96;

/// The index of a database's write-ahead log.
struct Index {
    database: Handle,
    file: Handle,
    /// Of the host's log, when the index was last known to cover it.
    version: Cell<Version>,
}

/// An index, through one of the open files that keep it.
pub(crate) struct Companion {
    index: Rc<Index>,
    opened: WeakFile,
}

/// The strongest of SQLite's locks that any open file has on `inode`.
fn level(locks: &[RangeLock], inode: u64) -> LockLevel {
    let level = |lock| match lock {
        (SHARED_BYTES, LockKind::Exclusive) => LockLevel::Exclusive,
        (RESERVED_BYTE, LockKind::Exclusive) => LockLevel::Reserved,
        (SHARED_BYTES, LockKind::Shared) => LockLevel::Shared,
        _ => LockLevel::None,
    };
    locks.iter().filter_map(|lock| lock.on(inode)).map(level).max().unwrap_or_default()
}

impl File {
    /// Opens a nameless file that all who ask through this file's inode share, until the last closes it.
    ///
    /// Programs cannot share memory. SQLite keeps the index of a write-ahead log here instead, which therefore never
    /// reaches a mount, and works beside a read-only one.
    pub fn companion(&self) -> Result<Self> {
        let (kernel, database) = (self.kernel(), self.handle()?);
        let mut companions = kernel.companions.borrow_mut();
        companions.retain(|companion| companion.opened.upgrade().is_some());
        let known = companions.iter().find(|it| it.index.database.metadata().inode == database.metadata().inode);
        let new = || Index { database: database.clone(), file: kernel.vfs.nameless_file(), version: Cell::default() };
        let index = known.map_or_else(|| new().into(), |companion| companion.index.clone());
        let file = Self::on_handle(kernel, index.file.clone(), OpenFlags::READ | OpenFlags::WRITE);
        companions.push(Companion { index, opened: file.downgrade() });
        Ok(file)
    }

    /// Tells the host what it must know, before this file's lock on `range` turns the locks `old` into `new`.
    pub(crate) fn share_with_host(
        &self,
        old: &[RangeLock],
        new: &[RangeLock],
        range: &Range<u64>,
        kind: Option<LockKind>,
    ) -> Result<()> {
        let Ok(handle) = self.handle() else { return Ok(()) };
        let (kernel, inode) = (self.kernel(), handle.metadata().inode);
        let index = kernel.companions.borrow().iter().find(|it| it.opened.is(self)).map(|it| it.index.clone());
        let Some(index) = index else {
            let wanted = level(new, inode);
            return if wanted == level(old, inode) { Ok(()) } else { kernel.vfs.lock_database(handle, wanted) };
        };
        let mut held = old.iter().filter_map(|lock| lock.on(inode)).peekable();
        if kind.is_some() && held.peek().is_none() {
            return index.catch_up(kernel);
        }
        // One who takes the writer's lock without being a reader only rebuilds the index.
        let is_write = kind.is_some() && *range == WRITER && held.any(|(range, _)| range.start >= FIRST_READER);
        if is_write { kernel.vfs.begin_database_write(&index.database) } else { Ok(()) }
    }
}

impl Index {
    /// For when no transaction is using the index.
    fn catch_up(&self, kernel: &Kernel) -> Result<()> {
        let version = kernel.vfs.begin_database_read(&self.database)?;
        if version != self.version.get() {
            kernel.vfs.refresh_database(&self.database)?;
            self.file.write_at(0, &[0; INDEX_HEADER])?;
            self.version.set(version);
        }
        Ok(())
    }
}

impl Kernel {
    /// Frees a database on the host, if its last user has ended without unlocking it.
    pub(crate) fn note_closed(&self, file: &Handle) {
        let is_free = |locks: &[RangeLock]| !locks.is_empty() && level(locks, file.metadata().inode) == LockLevel::None;
        if self.range_locks.try_borrow().is_ok_and(|locks| is_free(&locks)) {
            self.vfs.unlock_database(file);
        }
    }
}
