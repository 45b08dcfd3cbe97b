//! The QuickJS runtime with our library in it. There is one, which lasts as long as the instance.

mod hooks;
pub mod memory;
pub mod raw;

use std::cell::Cell;
use std::rc::Rc;

use guest_node::messages::Request;
use rquickjs::context::intrinsic::{
    DOMException, Date, Eval, Json, MapSet, Promise, Proxy, RegExp, RegExpCompiler, TypedArrays, WeakRef,
};
use rquickjs::{Context, Ctx, Error, Function, Persistent, Result, Runtime};

use crate::instance::Instance;
use crate::{kernel, library, natives};

/// All of QuickJS's but `performance`, whose origin would be frozen into the image.
type Intrinsics =
    (Date, Eval, RegExpCompiler, RegExp, Json, Proxy, MapSet, TypedArrays, Promise, WeakRef, DOMException);

/// A script that stays below this never pays for a search for cycles.
const FIRST_COLLECTION: usize = 4 << 20;
/// Half of the stack that `host/build` links it with. Each byte stands for several on the host's stack.
const MAX_STACK: usize = 1 << 20;
/// Room beyond the limit of the stack for describing the error that reaching it causes.
pub const RESERVE: usize = 64 << 10;

thread_local! {
    static ENGINE: Cell<Option<&'static Engine>> = const { Cell::new(None) };
}

pub struct Engine {
    context: Context,
    pub instance: Rc<Instance>,
}

impl Engine {
    /// Compiles the library, and makes the engine with the common modules loaded.
    pub fn prepare() -> Result<()> {
        Context::full(&Runtime::new()?)?.with(|ctx| library::precompile(&ctx))?;
        let runtime = Runtime::new_with_alloc(memory::Limited)?;
        runtime.set_gc_threshold(FIRST_COLLECTION);
        let engine = Self { context: Context::custom::<Intrinsics>(&runtime)?, instance: Rc::default() };
        let Self { context, instance } = ENGINE.with(|cell| {
            let engine = &*Box::leak(Box::new(engine));
            cell.set(Some(engine));
            engine
        });
        runtime.set_interrupt_handler(Some(Box::new(|| {
            // The kernel can end a busy instance unasked, but only in a request can it have `state` saved.
            if instance.holds_state.get() || memory::has_run_out() {
                kernel::tell(Request::Pause);
            }
            instance.deadline.get().is_some_and(|deadline| kernel::monotonic() >= deadline)
        })));
        runtime.set_host_promise_rejection_tracker(Some(Box::new(|_, promise, reason, is_handled| {
            if is_handled || !reason.is_uncatchable_error() {
                instance.queues.track_rejection(promise, reason, is_handled);
            }
        })));
        context.with(|ctx| {
            let bootstrap: Function = library::load(&ctx, "internal/bootstrap")?.ok_or(Error::Unknown)?.get()?;
            let require: Function = bootstrap.call(((), (), (), natives::binder(&ctx, instance)?))?;
            instance.require.replace(Some(Persistent::save(&ctx, require)));
            hooks::install(&ctx, instance)?;
            for group in natives::group_names() {
                instance.call::<()>(&ctx, "internal/bootstrap", "bind", (group,))?;
            }
            instance.call(&ctx, "internal/preload", "loadCommonModules", ())
        })
    }

    pub fn get() -> Option<&'static Self> {
        ENGINE.get()
    }

    /// `memory` and `stack` are the bytes that the process may use.
    pub fn enter(&self, memory: u64, stack: usize, work: impl for<'js> FnOnce(&Ctx<'js>)) {
        memory::fit_into(memory);
        self.context.with(|ctx| {
            self.instance.stack_limit.set(stack.clamp(RESERVE, MAX_STACK));
            raw::mark_stack_top(&ctx);
            raw::set_stack_limit(&ctx, self.instance.stack_limit.get());
            work(&ctx);
        });
    }
}

/// Saves `state` for a process that has ended, from on top of whatever its script was doing.
pub fn save_and_exit() -> ! {
    if let Some(Engine { context, instance }) = Engine::get() {
        memory::lift_limit();
        instance.deadline.take();
        instance.stack_limit.update(|limit| limit + 4 * RESERVE);
        raw::reenter(context, |ctx| {
            raw::set_stack_limit(ctx, instance.stack_limit.get());
            if let Ok(Some(fault)) = instance.call::<Option<String>>(ctx, "internal/state", "save", ()) {
                kernel::tell(Request::Complain(&format!("of a script that was stopped, {fault}")));
            }
        });
    }
    kernel::exit(0)
}
