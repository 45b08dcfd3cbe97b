//! Stops a run from outside.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::task::Waker;

use crate::lock;

/// Stops the runs that it was given to, with status 130 and their files kept. It stays cancelled.
#[derive(Debug, Clone, Default)]
pub struct Cancel(Arc<Inner>);

#[derive(Debug, Default)]
struct Inner {
    cancelled: AtomicBool,
    waiting: Mutex<Vec<Arc<Waker>>>,
}

/// Keeps a waker registered until it is dropped.
pub(super) struct Registration<'a>(&'a Cancel, Arc<Waker>);

impl Drop for Registration<'_> {
    fn drop(&mut self) {
        lock(&self.0.0.waiting).retain(|waker| !Arc::ptr_eq(waker, &self.1));
    }
}

impl Cancel {
    /// One that has not been cancelled.
    pub fn new() -> Self {
        Self::default()
    }

    /// Returns at once; the runs end soon after.
    pub fn cancel(&self) {
        self.0.cancelled.store(true, SeqCst);
        let waiting = std::mem::take(&mut *lock(&self.0.waiting));
        waiting.iter().for_each(|waker| waker.wake_by_ref());
    }

    /// Whether [`Cancel::cancel`] has been called.
    pub fn is_cancelled(&self) -> bool {
        self.0.cancelled.load(SeqCst)
    }

    /// Check [`Cancel::is_cancelled`] after this, not before.
    pub(super) fn register(&self, waker: &Waker) -> Registration<'_> {
        let waker = Arc::new(waker.clone());
        lock(&self.0.waiting).push(waker.clone());
        Registration(self, waker)
    }
}
