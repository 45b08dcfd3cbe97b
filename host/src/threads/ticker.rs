//! One thread for each engine, which advances its epoch and wakes sleeping runs.

use std::collections::BTreeMap;
use std::io;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::task::Waker;
use std::time::{Duration, Instant};

use super::PerProcess;
use crate::lock;

/// How often a running guest yields its thread, and so how soon one that never polls can be stopped.
pub(crate) const TICK: Duration = Duration::from_millis(2);
/// Ticking goes on for this long after the last step, so that a stream of short runs never has to restart it.
const IDLE_TICKS: u32 = 128;

pub(crate) struct Ticker {
    increment_epoch: Arc<dyn Fn() + Send + Sync>,
    shared: PerProcess<Arc<Shared>>,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
    steps_in_progress: AtomicUsize,
    stepped: AtomicBool,
    ticking: AtomicBool,
}

#[derive(Default)]
struct State {
    alarms: BTreeMap<(Instant, u64), Waker>,
    alarms_set: u64,
    next_wake: Option<Instant>,
    started: bool,
    closed: bool,
}

/// Keeps the epoch advancing while it lives.
pub(crate) struct Ticking<'a>(&'a Shared);

impl Drop for Ticking<'_> {
    fn drop(&mut self) {
        self.0.stepped.store(true, SeqCst);
        self.0.steps_in_progress.fetch_sub(1, SeqCst);
    }
}

/// Wakes a task at a time, unless it is dropped first.
pub(crate) struct Alarm<'a> {
    shared: &'a Shared,
    key: (Instant, u64),
}

impl Drop for Alarm<'_> {
    fn drop(&mut self) {
        let _waker = lock(&self.shared.state).alarms.remove(&self.key);
    }
}

/// The ticker of one engine in this process.
#[derive(Clone, Copy)]
pub(crate) struct Handle<'a>(&'a Shared);

impl Ticker {
    pub fn new(increment_epoch: impl Fn() + Send + Sync + 'static) -> Self {
        Self { increment_epoch: Arc::new(increment_epoch), shared: PerProcess::new() }
    }

    /// Starts the thread, if this process has none yet.
    pub fn handle(&self) -> io::Result<Handle<'_>> {
        let shared = self.shared.get(Arc::default);
        if !shared.ticking.load(SeqCst) {
            let mut state = lock(&shared.state);
            if !state.started {
                let (shared, increment_epoch) = (shared.clone(), self.increment_epoch.clone());
                let thread = std::thread::Builder::new().name("wardian-ticker".into()).stack_size(256 << 10);
                thread.spawn(move || shared.serve(&*increment_epoch))?;
                state.started = true;
            }
        }
        Ok(Handle(shared))
    }
}

impl Drop for Ticker {
    fn drop(&mut self) {
        let shared = self.shared.get(Arc::default);
        lock(&shared.state).closed = true;
        shared.changed.notify_one();
    }
}

impl<'a> Handle<'a> {
    pub fn ticking(self) -> Ticking<'a> {
        self.0.steps_in_progress.fetch_add(1, SeqCst);
        if !self.0.ticking.load(SeqCst) {
            let _state = lock(&self.0.state);
            self.0.ticking.store(true, SeqCst);
            self.0.changed.notify_one();
        }
        Ticking(self.0)
    }

    pub fn alarm(self, at: Instant, waker: &Waker) -> Alarm<'a> {
        let mut state = lock(&self.0.state);
        state.alarms_set += 1;
        let key = (at, state.alarms_set);
        state.alarms.insert(key, waker.clone());
        if state.next_wake.is_none_or(|next| at < next) {
            self.0.changed.notify_one();
        }
        Alarm { shared: self.0, key }
    }
}

impl Shared {
    fn serve(&self, increment_epoch: &dyn Fn()) {
        let (mut next_tick, mut idle_ticks) = (Instant::now() + TICK, 0);
        let mut state = lock(&self.state);
        while !state.closed {
            let now = Instant::now();
            if let Some(due) = state.alarms.first_entry().filter(|first| first.key().0 <= now) {
                let waker = due.remove();
                drop(state);
                waker.wake();
                state = lock(&self.state);
                continue;
            }
            if now >= next_tick {
                increment_epoch();
                next_tick = now + TICK;
                idle_ticks = if self.stepped.swap(false, SeqCst) { 0 } else { IDLE_TICKS.min(idle_ticks + 1) };
                if idle_ticks == IDLE_TICKS {
                    // Cleared before the count is read, so a step that starts meanwhile sees it and notifies.
                    self.ticking.store(false, SeqCst);
                    self.ticking.store(self.steps_in_progress.load(SeqCst) > 0, SeqCst);
                }
            }
            let first_alarm = state.alarms.first_key_value().map(|(&(at, _), _)| at);
            state.next_wake = self.ticking.load(SeqCst).then_some(next_tick).into_iter().chain(first_alarm).min();
            state = match state.next_wake {
                Some(at) => self.changed.wait_timeout(state, at - now).unwrap_or_else(PoisonError::into_inner).0,
                None => self.changed.wait(state).unwrap_or_else(PoisonError::into_inner),
            };
        }
    }
}
