//! One sandbox's blocking calls. A few always get a thread, so no other sandbox's waiting can hold them up.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use super::workers::{self, Job, Pending};
use crate::lock;

const OWN_THREADS: usize = 4;

#[derive(Default)]
struct Queue {
    jobs: VecDeque<Job>,
    own_threads: usize,
    /// A child made by `fork` has none of its parent's threads.
    process: u32,
}

/// Counts a call against `pending_calls` for as long as its handler runs, even after the run has given up on it.
#[derive(Clone, Default)]
pub(crate) struct Permit {
    holders: Arc<()>,
    queue: Arc<Mutex<Queue>>,
}

impl Permit {
    /// How many calls hold a clone of this.
    pub fn calls(&self) -> usize {
        Arc::strong_count(&self.holders) - 1
    }

    /// Runs `work` on a thread of the sandbox's own or on a shared one, whichever is free first.
    pub fn spawn<T: Send + 'static>(self, work: impl FnOnce() -> T + Send + 'static) -> Pending<T> {
        let Self { holders, queue } = self;
        workers::spawn_with(move || (work(), holders).0, |job| submit(queue, job))
    }
}

fn submit(queue: Arc<Mutex<Queue>>, job: Job) -> bool {
    let (mut locked, served) = (lock(&queue), Arc::downgrade(&queue));
    if std::mem::replace(&mut locked.process, std::process::id()) != locked.process {
        locked.own_threads = 0;
    }
    let is_started = if locked.own_threads < OWN_THREADS {
        let queue = queue.clone();
        let is_started = workers::start(Box::new(move || drain(&queue)));
        locked.own_threads += usize::from(is_started);
        is_started
    } else {
        let next = move || served.upgrade().and_then(|queue| lock(&queue).jobs.pop_front());
        workers::start_shared(Box::new(move || next().into_iter().for_each(|job| job())))
    };
    locked.jobs.extend(is_started.then_some(job));
    is_started
}

fn drain(queue: &Mutex<Queue>) {
    let next = || {
        let mut queue = lock(queue);
        let job = queue.jobs.pop_front();
        queue.own_threads -= usize::from(job.is_none());
        job
    };
    std::iter::from_fn(next).for_each(|job| job());
}

impl std::fmt::Debug for Permit {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Permit").field("calls", &self.calls()).finish()
    }
}
