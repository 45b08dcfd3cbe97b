//! A QuickJS runtime with our library in it.

mod heap;
mod hooks;
mod lease;
mod memory;
pub mod raw;

use std::rc::Rc;

use guest_kernel::stack;
use rquickjs::allocator::RustAllocator;
use rquickjs::context::intrinsic::{
    DOMException, Date, Eval, Json, MapSet, Promise, Proxy, RegExp, RegExpCompiler, TypedArrays, WeakRef,
};
use rquickjs::{Context, Ctx, Error, Function, Object, Persistent, Result, Runtime};

use heap::Heap;
pub use lease::{Lease, prepare, reclaim_memory, settle};
use memory::Limited;
pub use memory::Memory;

use crate::instance::Instance;
use crate::{library, natives};

/// All of QuickJS's but `performance`, whose origin would be frozen into the image.
type Intrinsics =
    (Date, Eval, RegExpCompiler, RegExp, Json, Proxy, MapSet, TypedArrays, Promise, WeakRef, DOMException);

/// The kernel's units of work between two calls of the interrupt handler.
const WORK_PER_INTERRUPT: u32 = 5000;
/// A script that stays below this never pays for a search for cycles.
const FIRST_COLLECTION: usize = 4 << 20;
/// In WebAssembly each of these bytes stands for several on the host's stack. Natively it gives about the same depth.
const MAX_STACK: usize = if cfg!(target_family = "wasm") { 1 << 20 } else { 3 << 20 };
/// Room beyond the limit of the stack for describing the error that reaching it causes.
pub const RESERVE: usize = 64 << 10;

pub struct Engine {
    context: Context,
    /// After `context`, whose hooks point at it.
    pub instance: Rc<Instance>,
    /// If it can be rewound.
    heap: Option<Heap>,
}

impl Engine {
    fn new(heap: Option<Heap>) -> Result<Self> {
        let instance = Rc::<Instance>::default();
        let runtime = match heap.clone() {
            Some(heap) => Runtime::new_with_alloc(Limited(heap, instance.memory.clone())),
            None => Runtime::new_with_alloc(Limited(RustAllocator, instance.memory.clone())),
        }?;
        runtime.set_gc_threshold(FIRST_COLLECTION);
        let engine = Self { context: Context::custom::<Intrinsics>(&runtime)?, instance, heap };
        let instance = engine.instance.clone();
        runtime.set_interrupt_handler(Some(Box::new(move || {
            let must_stop = instance.has_ended()
                || instance.is_saving_for_too_long()
                || instance.process().is_ok_and(|process| {
                    process.tick_blocking(WORK_PER_INTERRUPT).is_err()
                        || instance.deadline.get().is_some_and(|deadline| process.monotonic() >= deadline)
                });
            if instance.has_ended() {
                instance.memory.make_room_to_unwind();
            }
            must_stop
        })));
        let instance = engine.instance.clone();
        runtime.set_host_promise_rejection_tracker(Some(Box::new(move |_, promise, reason, is_handled| {
            if is_handled || !reason.is_uncatchable_error() {
                instance.queues.track_rejection(promise, reason, is_handled);
            }
        })));
        engine.enter(|ctx| {
            let bootstrap: Function = library::load(ctx, "internal/bootstrap")?.ok_or(Error::Unknown)?.get()?;
            let require: Function = bootstrap.call(((), (), (), natives::binder(ctx, &engine.instance)?))?;
            engine.instance.require.replace(Some(Persistent::save(ctx, require)));
            hooks::install(ctx, &engine.instance)
        })?;
        Ok(engine)
    }

    /// One with the common modules loaded, to which [`Engine::rewound`] comes back.
    fn rewindable() -> Result<Self> {
        let heap = Heap::default();
        let engine = Self::new(Some(heap.clone()))?;
        engine.enter(|ctx| {
            // A native function owns memory outside the heap, so none may be made after the mark.
            for group in natives::group_names() {
                engine.instance.call::<()>(ctx, "internal/bootstrap", "bind", (group,))?;
            }
            engine.instance.is_sealed.set(true);
            engine.instance.call::<()>(ctx, "internal/preload", "loadCommonModules", ())
        })?;
        #[allow(unsafe_code, reason = "the heap cannot know whether it is in use")]
        // SAFETY: the engine has been left.
        unsafe {
            heap.mark();
        }
        Ok(engine)
    }

    /// Nothing that a script did is left in the result.
    fn rewound(self) -> Self {
        if let Some(heap) = &self.heap
            && self.instance.status.get().is_some()
        {
            self.instance.reset();
            #[allow(unsafe_code, reason = "the heap cannot know whether it is in use")]
            // SAFETY: we own the engine, so it is not entered, and the instance holds only what it did at the mark.
            unsafe {
                heap.rewind();
            }
        }
        self
    }

    /// Each entry may come from another depth of the stack.
    pub fn enter<T>(&self, work: impl for<'js> FnOnce(&Ctx<'js>) -> T) -> T {
        self.context.with(|ctx| {
            self.instance.stack_limit.set(stack::remaining().clamp(RESERVE, MAX_STACK));
            raw::mark_stack_top(&ctx);
            raw::set_stack_limit(&ctx, self.instance.stack_limit.get());
            work(&ctx)
        })
    }

    /// Whether the heap has stayed below [`FIRST_COLLECTION`].
    fn is_small(&self) -> bool {
        if let Some(heap) = &self.heap {
            return heap.added_bytes() < FIRST_COLLECTION;
        }
        self.context.with(|ctx| {
            let has_collected = || raw::collection_threshold(&ctx) != FIRST_COLLECTION;
            // QuickJS only looks at the size of its heap when it makes an object.
            !has_collected() && Object::new(ctx.clone()).is_ok() && !has_collected()
        })
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        self.instance.end();
        drop((self.instance.require.take(), self.instance.natives.take()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// If this failed, scripts would still run, only each in a new engine.
    #[test]
    fn the_standing_engine_is_built_with_no_process_and_gains_no_native_function() {
        let mut engine = Engine::rewindable().unwrap();
        for _ in 0..2 {
            engine.enter(|ctx| {
                assert_eq!(ctx.eval::<i32, _>("Math.runs = (Math.runs ?? 0) + 1").unwrap(), 1);
                let disguised_name: rquickjs::Value = ctx.eval("Uint8Array.of(104, 111, 115, 116)").unwrap();
                assert!(engine.instance.call::<()>(ctx, "internal/bootstrap", "bind", (disguised_name,)).is_err());
            });
            engine.instance.end();
            engine = engine.rewound();
        }
    }
}
