//! A QuickJS runtime, from its making to its lazy disposal.

mod hooks;
pub mod raw;

use std::cell::Cell;
use std::rc::Rc;

use guest_kernel::{Process, stack};
use rquickjs::context::intrinsic::{
    DOMException, Date, Eval, Json, MapSet, Promise, Proxy, RegExp, RegExpCompiler, TypedArrays, WeakRef,
};
use rquickjs::{Context, Ctx, Error, Function, Object, Persistent, Result, Runtime};

use crate::instance::Instance;
use crate::{library, natives};

/// All of QuickJS's but `performance`, whose origin would be frozen into the image.
type Intrinsics =
    (Date, Eval, RegExpCompiler, RegExp, Json, Proxy, MapSet, TypedArrays, Promise, WeakRef, DOMException);

/// The kernel's units of work between two calls of the interrupt handler.
const WORK_PER_INTERRUPT: u32 = 5000;
/// The kernel's units of work in making an engine.
const START_COST: u32 = 8000;
/// A script that stays below this never pays for a search for cycles.
const FIRST_COLLECTION: usize = 4 << 20;
/// In WebAssembly each of these bytes stands for several on the host's stack.
const MAX_STACK: usize = if cfg!(target_family = "wasm") { 1 << 20 } else { 8 << 20 };
/// Room beyond the limits for describing the error that reaching them causes.
pub const RESERVE: usize = 64 << 10;

thread_local! {
    /// An engine that no script has touched.
    static SPARE: Cell<Option<Engine>> = const { Cell::new(None) };
    /// The last engine used. Most sandboxes are dropped before it needs freeing.
    static PARKED: Cell<Option<Engine>> = const { Cell::new(None) };
}

/// Compiles the library and builds the spare engine.
pub fn prepare() {
    // If either fails, so does the first run, which can say why.
    if let Ok(context) = Runtime::new().and_then(|runtime| Context::full(&runtime)) {
        let _ = context.with(|ctx| library::precompile(&ctx));
    }
    SPARE.set(Engine::new().ok().map(|mut engine| {
        engine.is_in_image = true;
        let _ = engine.enter(|ctx| engine.instance.call::<()>(ctx, "internal/preload", "loadCommonModules", ()));
        engine
    }));
}

/// Frees what the last script left, if that is much. Call it as a run starts.
pub fn reclaim_memory() {
    PARKED.set(PARKED.take().filter(Engine::is_small));
}

pub struct Engine {
    context: Context,
    /// After `context`, whose hooks point at it.
    pub instance: Rc<Instance>,
    is_in_image: bool,
}

impl Engine {
    fn new() -> Result<Self> {
        let runtime = Runtime::new()?;
        runtime.set_gc_threshold(FIRST_COLLECTION);
        let engine =
            Self { context: Context::custom::<Intrinsics>(&runtime)?, instance: Rc::default(), is_in_image: false };
        let instance = engine.instance.clone();
        runtime.set_interrupt_handler(Some(Box::new(move || {
            instance.has_ended()
                || instance.process().is_ok_and(|process| process.tick_blocking(WORK_PER_INTERRUPT).is_err())
        })));
        let instance = engine.instance.clone();
        runtime.set_host_promise_rejection_tracker(Some(Box::new(move |_, promise, reason, is_handled| {
            instance.queues.track_rejection(promise, reason, is_handled);
        })));
        engine.enter(|ctx| {
            let bootstrap: Function = library::load(ctx, "internal/bootstrap")?.ok_or(Error::Unknown)?.get()?;
            let require: Function = bootstrap.call(((), (), (), natives::binder(ctx, &engine.instance)?))?;
            engine.instance.require.replace(Some(Persistent::save(ctx, require)));
            hooks::install(ctx, &engine.instance)
        })?;
        Ok(engine)
    }

    /// Each entry may come from another depth of the stack.
    pub fn enter<T>(&self, work: impl for<'js> FnOnce(&Ctx<'js>) -> T) -> T {
        self.context.with(|ctx| {
            self.instance.stack_limit.set(stack::remaining().clamp(RESERVE, MAX_STACK));
            raw::mark_stack_top(&ctx);
            raw::set_limits(&ctx, self.instance.stack_limit.get(), self.instance.memory_limit.get());
            work(&ctx)
        })
    }

    /// Whether the heap has stayed below [`FIRST_COLLECTION`].
    fn is_small(&self) -> bool {
        self.context.with(|ctx| {
            let has_collected = || raw::collection_threshold(&ctx) != FIRST_COLLECTION;
            // QuickJS only looks at the size of its heap when it makes an object.
            !has_collected() && Object::new(ctx.clone()).is_ok() && !has_collected()
        })
    }
}

/// An engine in the hands of a process, which may be killed at any wait.
pub struct Lease(Option<Engine>);

impl Lease {
    pub fn new(process: &Process) -> Self {
        process.spend(START_COST);
        drop(PARKED.take());
        let engine = SPARE.take().or_else(|| Engine::new().ok());
        if let Some(Engine { instance, .. }) = &engine {
            instance.process.replace(Some(process.clone()));
            instance.memory_limit.set(heap_limit(process));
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
        engine.instance.release();
        let is_small = engine.is_small();
        if is_small && engine.is_in_image {
            // Most of its pages are still shared with the image, and freeing it would copy them all.
            std::mem::forget(engine);
        } else if is_small || is_last {
            PARKED.set(Some(engine));
        }
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        self.instance.release();
    }
}

/// Leaves room for the guest's own stack and data, its files, and the allocator's waste.
fn heap_limit(process: &Process) -> usize {
    let memory = process.quotas().memory;
    let left = (memory - memory / 8).saturating_sub((12 << 20) + process.disk_usage().bytes);
    usize::try_from(left.max(memory / 8)).unwrap_or(usize::MAX / 2)
}
