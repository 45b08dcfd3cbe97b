//! What reading may cost.

use std::cell::Cell;
use std::rc::Rc;

/// All are in bytes. Clones draw on the same work.
#[derive(Clone)]
pub struct Limits {
    /// The largest object, and the most that the deltas which make one may add up to.
    pub object: usize,
    /// For each of a pack's four caches.
    pub cache: usize,
    work: Rc<Cell<u64>>,
}

impl Limits {
    /// `work` is how much may be inflated and copied in all.
    pub fn new(object: usize, cache: usize, work: u64) -> Self {
        Self { object, cache, work: Rc::new(work.into()) }
    }

    /// `None` once the work is spent.
    pub fn spend(&self, bytes: usize) -> Option<()> {
        /// What it costs to begin at all.
        const LEAST: u64 = 256;
        let left = self.work.get().checked_sub(LEAST.max(bytes as u64));
        self.work.set(left.unwrap_or_default());
        left.map(drop)
    }
}

/// For a reader whose memory and time something else limits.
impl Default for Limits {
    fn default() -> Self {
        Self::new(usize::MAX, 24 << 20, u64::MAX)
    }
}
