//! Counts bytes and names against their limits.

use std::cell::Cell;

use crate::{Errno, Result, Usage};

pub(crate) struct Meter {
    used: Cell<u64>,
    limit: Cell<u64>,
    when_full: Errno,
}

impl Meter {
    fn new(when_full: Errno) -> Self {
        Self { used: Cell::new(0), limit: Cell::new(u64::MAX), when_full }
    }

    pub fn charge(&self, amount: u64) -> Result<()> {
        let total = self.used.get().checked_add(amount).filter(|&total| amount == 0 || total <= self.limit.get());
        self.used.set(total.ok_or(self.when_full)?);
        Ok(())
    }

    pub fn refund(&self, amount: u64) {
        self.used.set(self.used.get().saturating_sub(amount));
    }
}

pub(crate) struct Quota {
    /// Held by files, until the last handle on them closes.
    pub bytes: Meter,
    /// Directory entries, so that hard links count too.
    pub names: Meter,
}

impl Default for Quota {
    fn default() -> Self {
        Self { bytes: Meter::new(Errno::FileBytesLimit), names: Meter::new(Errno::FileCountLimit) }
    }
}

impl Quota {
    pub fn set_limits(&self, bytes: u64, names: u64) {
        self.bytes.limit.set(bytes);
        self.names.limit.set(names);
    }

    pub fn usage(&self) -> Usage {
        Usage {
            bytes: self.bytes.used.get(),
            max_bytes: self.bytes.limit.get(),
            files: self.names.used.get(),
            max_files: self.names.limit.get(),
        }
    }
}
