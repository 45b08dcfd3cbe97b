//! Threads for blocking work, so that a tool that never returns cannot hold a run past its deadline.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use super::{PerProcess, spin_until};
use crate::lock;

const IDLE_LIFETIME: Duration = Duration::from_secs(10);
const MAX_SHARED_THREADS: usize = 1024;

/// Starts every job at once. Its users bound how many they have.
static POOL: PerProcess<Pool> = PerProcess::new();
/// Jobs past [`MAX_SHARED_THREADS`] wait for a thread.
static SHARED_POOL: PerProcess<Pool> = PerProcess::new();

pub(super) type Job = Box<dyn FnOnce() + Send>;

#[derive(Default)]
struct Pool {
    queue: Mutex<Queue>,
    queued: AtomicUsize,
    available: Condvar,
}

#[derive(Default)]
struct Queue {
    jobs: VecDeque<Job>,
    threads: usize,
    spinning: usize,
    sleeping: usize,
}

/// Why a job has no result.
#[derive(Debug, Clone, Copy, thiserror::Error)]
pub(crate) enum Lost {
    #[error("it panicked")]
    Panicked,
    #[error("the host could not start a thread for it")]
    NoThread,
}

struct Slot<T> {
    result: Option<Result<T, Lost>>,
    waker: Option<Waker>,
}

/// The result of a job. Dropping it before the job has started cancels the job.
pub(crate) struct Pending<T>(Arc<Mutex<Slot<T>>>);

pub(crate) fn spawn<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Pending<T> {
    spawn_with(work, start)
}

/// False if there is no thread for it.
pub(super) fn start(job: Job) -> bool {
    POOL.get(Pool::default).submit(job, usize::MAX)
}

/// Like [`start`], but it waits while all the threads that sandboxes share are taken.
pub(super) fn start_shared(job: Job) -> bool {
    SHARED_POOL.get(Pool::default).submit(job, MAX_SHARED_THREADS)
}

pub(super) fn spawn_with<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
    submit: impl FnOnce(Job) -> bool,
) -> Pending<T> {
    let slot = Arc::new(Mutex::new(Slot { result: None, waker: None }));
    let wanted = Arc::downgrade(&slot);
    let job = move || {
        let Some(slot) = wanted.upgrade() else { return };
        let result = catch_unwind(AssertUnwindSafe(work)).map_err(|_| Lost::Panicked);
        let waker = std::mem::replace(&mut *lock(&slot), Slot { result: Some(result), waker: None }).waker;
        waker.into_iter().for_each(Waker::wake);
    };
    if !submit(Box::new(job)) {
        lock(&slot).result = Some(Err(Lost::NoThread));
    }
    Pending(slot)
}

/// Like [`spawn`], for work that is done although nobody waits for it.
pub(crate) fn detach(work: impl FnOnce() + Send + 'static) {
    start(Box::new(move || drop(catch_unwind(AssertUnwindSafe(work)))));
}

impl<T> Future for Pending<T> {
    type Output = Result<T, Lost>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let mut slot = lock(&self.0);
        slot.waker = Some(context.waker().clone());
        slot.result.take().map_or(Poll::Pending, Poll::Ready)
    }
}

impl Pool {
    fn submit(&'static self, job: Job, max_threads: usize) -> bool {
        let mut queue = lock(&self.queue);
        if queue.jobs.len() >= queue.spinning + queue.sleeping && queue.threads < max_threads {
            match std::thread::Builder::new().name("wardian-worker".into()).spawn(|| self.serve()) {
                Ok(_) => queue.threads += 1,
                Err(_) if queue.threads == 0 => return false,
                Err(_) => {}
            }
        }
        queue.jobs.push_back(job);
        self.queued.store(queue.jobs.len(), Relaxed);
        if queue.jobs.len() > queue.spinning {
            self.available.notify_one();
        }
        true
    }

    fn serve(&self) {
        while let Some(job) = self.next_job() {
            job();
        }
    }

    fn next_job(&self) -> Option<Job> {
        lock(&self.queue).spinning += 1;
        spin_until(|| self.queued.load(Relaxed) > 0);
        let mut queue = lock(&self.queue);
        queue.spinning -= 1;
        queue.sleeping += 1;
        let waited = self.available.wait_timeout_while(queue, IDLE_LIFETIME, |queue| queue.jobs.is_empty());
        let (mut queue, _) = waited.unwrap_or_else(PoisonError::into_inner);
        queue.sleeping -= 1;
        let job = queue.jobs.pop_front();
        self.queued.store(queue.jobs.len(), Relaxed);
        queue.threads -= usize::from(job.is_none());
        job
    }
}
