//! Which engine a process gets, and what becomes of it afterwards.

use std::cell::{Cell, RefCell};

use guest_kernel::Process;
use rquickjs::{Context, Runtime};

use super::Engine;
use crate::{library, state};

/// The kernel's units of work in making an engine.
const START_COST: u32 = 8000;

thread_local! {
    /// The engine in the image, which is rewound for each process. Only those that overlap need others.
    static STANDING: Cell<Option<Engine>> = const { Cell::new(None) };
    /// The last of those others. Most sandboxes are dropped before it needs freeing.
    static PARKED: Cell<Option<Engine>> = const { Cell::new(None) };
    /// Those whose process was ended before it had saved `state`. See [`settle`].
    static UNSAVED: RefCell<Vec<Engine>> = const { RefCell::new(Vec::new()) };
}

/// Compiles the library and builds the standing engine.
pub fn prepare() {
    // If either fails, so does the first run, which can say why.
    if let Ok(context) = Runtime::new().and_then(|runtime| Context::full(&runtime)) {
        let _ = context.with(|ctx| library::precompile(&ctx));
    }
    STANDING.set(Engine::rewindable().ok());
}

/// Frees what the last script left, if that is much. Call it as a run starts.
pub fn reclaim_memory() {
    PARKED.set(PARKED.take().filter(Engine::is_small));
    STANDING.set(STANDING.take().map(|engine| if engine.is_small() { engine } else { engine.rewound() }));
}

/// Saves the `state` of processes that were killed, in the time of `process`. Call it before `state` is read.
///
/// It cannot be done at the kill: past the deadline there are only moments left, however large `state` is.
pub fn settle(process: &Process) {
    for engine in UNSAVED.take() {
        engine.instance.memory.set_limit(heap_limit(process));
        state::rescue(&engine, process);
        put_away(engine, false);
    }
}

/// An engine in the hands of a process, which may be killed at any wait.
pub struct Lease(Option<Engine>);

impl Lease {
    pub fn new(process: &Process) -> Self {
        process.spend(START_COST);
        drop(PARKED.take());
        let engine = STANDING.take().map(Engine::rewound).or_else(|| Engine::new(None).ok());
        if let Some(Engine { instance, .. }) = &engine {
            instance.process.replace(Some(process.clone()));
            instance.memory.set_limit(heap_limit(process));
        }
        Self(engine)
    }

    /// `None` if there was no memory for one.
    pub fn engine(&self) -> Option<&Engine> {
        self.0.as_ref()
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let Some(engine) = self.0.take() else { return };
        // Freeing a large heap is slow, which a run that is over, or past its deadline, should not wait for.
        let is_last = engine.instance.process().is_ok_and(|process| !process.is_alive() || process.parent_pid() <= 1);
        engine.instance.end();
        if engine.instance.holds_state.get() {
            UNSAVED.with_borrow_mut(|unsaved| unsaved.push(engine));
        } else {
            put_away(engine, is_last);
        }
    }
}

fn put_away(engine: Engine, is_last: bool) {
    let can_wait = is_last || engine.is_small();
    if engine.heap.is_some() {
        STANDING.set(Some(if can_wait { engine } else { engine.rewound() }));
    } else if can_wait {
        PARKED.set(Some(engine));
    }
}

/// Leaves room for the guest's own stack and data, its files, and the allocator's waste.
fn heap_limit(process: &Process) -> usize {
    let memory = process.quotas().memory;
    let left = (memory - memory / 8).saturating_sub((12 << 20) + process.disk_usage().bytes);
    usize::try_from(left.max(memory / 8)).unwrap_or(usize::MAX / 2)
}
