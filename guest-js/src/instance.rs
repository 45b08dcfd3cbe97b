//! What the native functions of one engine share.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use guest_kernel::{Descriptor, Errno, Pid, Process};
use rquickjs::function::IntoArgs;
use rquickjs::{Ctx, Error, FromJs, Function, Object, Persistent, Result};

use crate::engine::Memory;
use crate::event_loop::Queues;
use crate::script::Script;

/// A function that is kept between two entries into the engine.
pub type Callback = Persistent<Function<'static>>;

#[derive(Default)]
pub struct Instance {
    /// `None` before the engine has a process, and after.
    pub process: RefCell<Option<Process>>,
    pub script: RefCell<Rc<Script>>,
    /// Once this is set no more JavaScript may have an effect.
    pub status: Cell<Option<u8>>,
    /// Whether the library has something to do when the loop is empty.
    pub has_exit_work: Cell<bool>,
    pub queues: Queues,
    pub children: RefCell<BTreeMap<Pid, Process>>,
    /// The highest descriptor that the script has opened. Children inherit none of its own.
    pub last_descriptor: Cell<Descriptor>,
    /// When the code that `vm` runs with a timeout is interrupted.
    pub deadline: Cell<Option<Duration>>,
    pub stack_limit: Cell<usize>,
    pub memory: Rc<Memory>,
    /// Whether the script has used `state`, and not yet saved it.
    pub holds_state: Cell<bool>,
    /// While `state` is saved for a process that has ended, how many more interrupts that may take.
    pub rescue_budget: Cell<Option<u32>>,
    /// The library's `require`.
    pub require: RefCell<Option<Callback>>,
    /// Every native function, so that no script can free one that a rewind would bring back.
    pub natives: RefCell<Vec<Callback>>,
    /// Whether no more of them may be made. A script can reach the binder through the call sites of a stack trace.
    pub is_sealed: Cell<bool>,
}

impl Instance {
    pub fn process(&self) -> guest_kernel::Result<Process> {
        self.process.borrow().clone().ok_or(Errno::Killed)
    }

    pub fn has_ended(&self) -> bool {
        self.status.get().is_some()
            || self.memory.has_run_out()
            || self.process.borrow().as_ref().is_some_and(|process| !process.is_alive())
    }

    /// Counts one interrupt. A getter in `state` may never return.
    pub fn is_saving_for_too_long(&self) -> bool {
        self.rescue_budget.update(|budget| budget.map(|left| left.saturating_sub(1)));
        self.rescue_budget.get() == Some(0)
    }

    /// Calls a function that a module of the library exports.
    pub fn call<'js, R: FromJs<'js>>(
        &self,
        ctx: &Ctx<'js>,
        module: &str,
        function: &str,
        args: impl IntoArgs<'js>,
    ) -> Result<R> {
        let require = self.require.borrow().clone().ok_or(Error::Unknown)?.restore(ctx)?;
        require.call::<_, Object>((module,))?.get::<_, Function>(function)?.call(args)
    }

    /// Lets go of the process, and of every value that its script made.
    pub fn end(&self) {
        self.status.set(self.status.get().or(Some(0)));
        self.queues.clear();
        drop((self.children.take(), self.script.take(), self.process.take()));
    }

    /// Makes it ready for another process.
    pub fn reset(&self) {
        self.end();
        self.status.take();
        self.has_exit_work.take();
        self.last_descriptor.take();
        self.memory.forget_use();
        self.deadline.take();
    }
}
