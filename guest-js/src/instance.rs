//! What the native functions share.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use guest_node::Script;
use rquickjs::function::IntoArgs;
use rquickjs::{Ctx, Error, FromJs, Function, Object, Persistent, Result};

use crate::event_loop::Queues;

/// A function that is kept beyond the call that gave it.
pub type Callback = Persistent<Function<'static>>;

#[derive(Default)]
pub struct Instance {
    pub script: RefCell<Rc<Script>>,
    /// Whether the library has something to do when the loop is empty.
    pub has_exit_work: Cell<bool>,
    pub queues: Queues,
    /// When the code that `vm` runs with a timeout is interrupted.
    pub deadline: Cell<Option<Duration>>,
    pub stack_limit: Cell<usize>,
    /// Whether the script has used `state`, and not yet saved it.
    pub holds_state: Cell<bool>,
    /// The library's `require`.
    pub require: RefCell<Option<Callback>>,
}

impl Instance {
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
}
