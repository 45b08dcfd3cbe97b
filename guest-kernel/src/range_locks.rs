//! Advisory locks on ranges of a file.
//!
//! A lock belongs to the open file that took it, as Linux's `F_OFD_SETLK` has it, and goes when that is closed.

use std::ops::Range;

use guest_vfs::{Errno, Result};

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

impl RangeLock {
    /// Its range and kind, if it is on this inode and its holder is still open.
    pub fn on(&self, inode: u64) -> Option<(Range<u64>, LockKind)> {
        (self.inode == inode && self.holder.upgrade().is_some()).then(|| (self.range.clone(), self.kind))
    }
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
        let locks = self.kernel().range_locks.borrow().clone();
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
        kept.extend(kind.map(|kind| RangeLock {
            holder: self.downgrade(),
            inode: self.metadata().inode,
            range: range.clone(),
            kind,
        }));
        if kept.len() > MAX_LOCKS {
            return Err(Errno::LockLimit);
        }
        match self.share_with_host(&locks, &kept, &range, kind) {
            Err(Errno::Busy) => return Ok(false),
            shared => shared?,
        }
        self.kernel().range_locks.replace(kept);
        Ok(true)
    }
}
