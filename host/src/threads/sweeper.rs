//! Runs jobs a fixed time after they were given, on a thread that lives only while some are waiting.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::PerProcess;
use crate::lock;

pub(crate) struct Sweeper {
    delay: Duration,
    queue: PerProcess<Arc<Mutex<Queue>>>,
}

type Job = Box<dyn FnOnce() + Send>;

#[derive(Default)]
struct Queue {
    /// By serial number, and so oldest first.
    jobs: BTreeMap<u64, (Instant, Job)>,
    given: u64,
    has_thread: bool,
}

/// Withdraws its job when dropped.
pub(crate) struct Ticket {
    queue: Arc<Mutex<Queue>>,
    serial: u64,
    process: u32,
}

impl Sweeper {
    pub fn new(delay: Duration) -> Self {
        Self { delay, queue: PerProcess::new() }
    }

    pub fn schedule(&self, job: impl FnOnce() + Send + 'static) -> Ticket {
        let shared = self.queue.get(Arc::default);
        let mut queue = lock(shared);
        queue.given += 1;
        let serial = queue.given;
        queue.jobs.insert(serial, (Instant::now(), Box::new(job)));
        if !queue.has_thread {
            // If no thread can be had now, the next job tries again.
            let (shared, delay) = (shared.clone(), self.delay);
            let thread = std::thread::Builder::new().name("wardian-sweeper".into());
            queue.has_thread = thread.spawn(move || serve(&shared, delay)).is_ok();
        }
        Ticket { queue: shared.clone(), serial, process: std::process::id() }
    }
}

fn serve(shared: &Mutex<Queue>, delay: Duration) {
    loop {
        let mut queue = lock(shared);
        let Some(oldest) = queue.jobs.first_entry() else {
            queue.has_thread = false;
            return;
        };
        let early = delay.saturating_sub(oldest.get().0.elapsed());
        let due = early.is_zero().then(|| oldest.remove());
        drop(queue);
        match due {
            Some((_, job)) => job(),
            None => std::thread::sleep(early),
        }
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        // A fork may have left the parent's queue locked.
        if self.process == std::process::id() {
            let _job = lock(&self.queue).jobs.remove(&self.serial);
        }
    }
}
