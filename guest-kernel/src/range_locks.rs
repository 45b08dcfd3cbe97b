//! Advisory locks on ranges of a file, and the memory that the users of a file share.
//!
//! A lock belongs to the open file that took it, as Linux's `F_OFD_SETLK` has it, and goes when that is closed.

use std::ops::Range;

use guest_vfs::{Errno, OpenFlags, Result};

use crate::File;
use crate::file::WeakFile;

const MAX_LOCKS: usize = 4096;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LockKind {
    Shared,
    Exclusive,
}

#[derive(Clone)]
pub(crate) struct RangeLock {
    holder: WeakFile,
    inode: u64,
    range: Range<u64>,
    kind: LockKind,
}

/// The companion of the file with this inode, through one of the open files that keep it.
pub(crate) struct Companion {
    inode: u64,
    opened: WeakFile,
}

impl File {
    /// Whether no other open file holds a lock that conflicts.
    pub fn could_lock_range(&self, range: &Range<u64>, kind: LockKind) -> bool {
        let (inode, locks) = (self.metadata().inode, self.kernel().range_locks.borrow());
        self.kernel().scheduler.spend(locks.len() as u32 / 4);
        let is_in_the_way = |lock: &RangeLock| {
            let overlaps = lock.inode == inode && lock.range.start < range.end && range.start < lock.range.end;
            let is_another = lock.holder.upgrade().is_some() && !lock.holder.is(self);
            overlaps && is_another && (kind == LockKind::Exclusive || lock.kind == LockKind::Exclusive)
        };
        !locks.iter().any(is_in_the_way)
    }

    /// Replaces what this file holds of `range` with a lock of this kind, or none. False if another's is in the way.
    pub fn lock_range(&self, range: Range<u64>, kind: Option<LockKind>) -> Result<bool> {
        if kind.is_some_and(|kind| !self.could_lock_range(&range, kind)) {
            return Ok(false);
        }
        let mut locks = self.kernel().range_locks.borrow_mut();
        self.kernel().scheduler.spend(locks.len() as u32);
        let mut kept = Vec::new();
        for lock in locks.iter().filter(|lock| lock.holder.upgrade().is_some()) {
            if !lock.holder.is(self) {
                kept.push(lock.clone());
                continue;
            }
            let Range { start, end } = lock.range;
            let outside = [start..end.min(range.start), start.max(range.end)..end];
            kept.extend(
                outside.into_iter().filter(|part| !part.is_empty()).map(|range| RangeLock { range, ..lock.clone() }),
            );
        }
        kept.extend(kind.map(|kind| RangeLock { holder: self.downgrade(), inode: self.metadata().inode, range, kind }));
        if kept.len() > MAX_LOCKS {
            return Err(Errno::LockLimit);
        }
        *locks = kept;
        Ok(true)
    }

    /// Opens a nameless file that all who ask through this file's inode share, until the last closes it.
    ///
    /// Programs cannot share memory. SQLite keeps the index of a write-ahead log here instead, which therefore never
    /// reaches a mount, and works beside a read-only one.
    pub fn companion(&self) -> Self {
        let (kernel, inode) = (self.kernel(), self.metadata().inode);
        let mut companions = kernel.companions.borrow_mut();
        companions.retain(|companion| companion.opened.upgrade().is_some());
        let known = companions.iter().filter(|companion| companion.inode == inode);
        let known =
            known.filter_map(|companion| companion.opened.upgrade()).find_map(|file| file.handle().ok().cloned());
        let handle = known.unwrap_or_else(|| kernel.vfs.nameless_file());
        let file = Self::on_handle(kernel, handle, OpenFlags::READ | OpenFlags::WRITE);
        companions.push(Companion { inode, opened: file.downgrade() });
        file
    }
}
