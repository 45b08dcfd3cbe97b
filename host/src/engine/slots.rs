//! Counts an engine's live sandboxes.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Duration;

use crate::threads::Sweeper;
use crate::{Error, Result};

/// Fewer sandboxes than this leave too little on the heap to be worth a search.
const CROWD: u32 = 512;

pub(super) struct Slots {
    limit: u32,
    taken: AtomicU32,
    /// The most that have been taken since the heap was last trimmed.
    peak: AtomicU32,
    free_in_first_pool: AtomicU32,
    sweeper: Option<Sweeper>,
}

/// Counts as one live sandbox until it is dropped.
pub(crate) struct Slot {
    slots: Arc<Slots>,
    pub is_in_first_pool: bool,
}

impl Slots {
    pub fn new(limit: u32, in_first_pool: u32, reclaim_idle: Option<Duration>) -> Arc<Self> {
        let (taken, free_in_first_pool) = (AtomicU32::new(0), AtomicU32::new(in_first_pool));
        Arc::new(Self {
            limit,
            taken,
            peak: AtomicU32::new(0),
            free_in_first_pool,
            sweeper: reclaim_idle.map(Sweeper::new),
        })
    }

    pub fn taken(&self) -> u32 {
        self.taken.load(SeqCst)
    }

    pub fn take(self: &Arc<Self>) -> Result<Slot> {
        let counted = self.taken.fetch_update(SeqCst, SeqCst, |count| (count < self.limit).then(|| count + 1));
        self.peak.fetch_max(counted.map_err(|_| Error::TooManySandboxes(self.limit))? + 1, SeqCst);
        let is_in_first_pool = self.free_in_first_pool.fetch_update(SeqCst, SeqCst, |free| free.checked_sub(1)).is_ok();
        Ok(Slot { slots: self.clone(), is_in_first_pool })
    }
}

impl Slot {
    /// What takes back idle slots, if the engine does that.
    pub fn sweeper(&self) -> Option<&Sweeper> {
        self.slots.sweeper.as_ref()
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.slots.free_in_first_pool.fetch_add(self.is_in_first_pool.into(), SeqCst);
        let left = self.slots.taken.fetch_sub(1, SeqCst) - 1;
        let has_halved = |peak| (peak >= CROWD && left <= peak / 2).then_some(left);
        if self.slots.peak.fetch_update(SeqCst, SeqCst, has_halved).is_ok() {
            trim_heap();
        }
    }
}

/// By itself, glibc gives back only the top of its heap.
fn trim_heap() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[allow(unsafe_code, reason = "it is a C function")]
    // SAFETY: it has no preconditions, and touches only memory that is free.
    unsafe {
        libc::malloc_trim(0)
    };
}
