//! The JSON of the global `state`, which lasts from run to run. `js/internal/state.js` reads and writes it.

use std::cell::RefCell;
use std::rc::Rc;

use guest_kernel::Process;

use crate::engine::Engine;
use crate::event_loop::complain;

/// Several times what the largest `state` under the default memory limit needs.
const RESCUE_INTERRUPTS: u32 = 20_000;

thread_local! {
    static JSON: RefCell<Rc<Vec<u8>>> = RefCell::default();
}

/// Empty until a script has used `state`.
pub fn get() -> Rc<Vec<u8>> {
    JSON.with_borrow(Rc::clone)
}

pub fn set(json: Vec<u8>) {
    JSON.set(json.into());
}

/// Saves what the script in `engine`, which has ended, left in `state`. There is one try.
pub(crate) fn rescue(engine: &Engine, process: &Process) {
    let instance = &engine.instance;
    instance.status.take();
    instance.deadline.take();
    instance.process.replace(Some(process.clone()));
    instance.rescue_budget.set(Some(RESCUE_INTERRUPTS));
    let fault = engine.enter(|ctx| {
        let saved = instance.call::<Option<String>>(ctx, "internal/state", "save", ());
        saved.unwrap_or_else(|_| {
            drop(ctx.catch());
            let lack = if instance.memory.has_run_out() { "memory" } else { "time" };
            Some(format!("the changes to state are lost: there was not enough {lack} to save them"))
        })
    });
    if let Some(fault) = fault {
        complain(process, &format!("node: of a script that was stopped, {fault}\n"));
    }
    instance.rescue_budget.take();
    instance.holds_state.take();
    instance.end();
}
