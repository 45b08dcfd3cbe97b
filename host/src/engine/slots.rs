//! Counts an engine's live sandboxes.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Duration;

use crate::threads::Sweeper;
use crate::{Error, Result};

pub(super) struct Slots {
    limit: u32,
    taken: AtomicU32,
    sweeper: Option<Sweeper>,
}

/// Counts as one live sandbox until it is dropped.
pub(crate) struct Slot(Arc<Slots>);

impl Slots {
    pub fn new(limit: u32, reclaim_idle: Option<Duration>) -> Arc<Self> {
        Arc::new(Self { limit, taken: AtomicU32::new(0), sweeper: reclaim_idle.map(Sweeper::new) })
    }

    pub fn taken(&self) -> u32 {
        self.taken.load(SeqCst)
    }

    pub fn take(self: &Arc<Self>) -> Result<Slot> {
        let counted = self.taken.fetch_update(SeqCst, SeqCst, |count| (count < self.limit).then(|| count + 1));
        counted.map(|_| Slot(self.clone())).map_err(|_| Error::TooManySandboxes(self.limit))
    }
}

impl Slot {
    /// What takes back idle slots, if the engine does that.
    pub fn sweeper(&self) -> Option<&Sweeper> {
        self.0.sweeper.as_ref()
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.0.taken.fetch_sub(1, SeqCst);
    }
}
