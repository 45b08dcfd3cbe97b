//! Runs a script, and then its callbacks until nothing is left to wait for.

mod operations;
mod queues;
mod timers;

use std::time::Duration;

use guest_node::messages::{Events, Request};
use rquickjs::promise::PromiseState;
use rquickjs::{Ctx, Error, Exception, Persistent, Result, Value};

pub use operations::{Operations, Pending};
pub use queues::Queues;

use crate::engine::{memory, raw};
use crate::instance::{Callback, Instance};
use crate::{kernel, script};

/// Node's status for a top-level `await` that never ends.
const UNSETTLED_STATUS: u8 = 13;

/// Returns if the script ends with no status of its own.
pub fn run(ctx: &Ctx<'_>, instance: &Instance, time_zone: Option<&str>) {
    let (this, queues) = (EventLoop { ctx, instance }, &instance.queues);
    this.task(|ctx| {
        let end = script::start(&instance.script.borrow().clone(), ctx, instance, time_zone)?;
        queues.main.replace(Some(Persistent::save(ctx, end)));
        this.check_main(ctx)
    });
    queues.timers.borrow_mut().hasten_shortest();
    while queues.is_active() || this.finish() {
        this.turn();
    }
}

struct EventLoop<'a, 'js> {
    ctx: &'a Ctx<'js>,
    instance: &'a Instance,
}

impl EventLoop<'_, '_> {
    /// Node's phases: timers, input and output, immediates.
    fn turn(&self) {
        let queues = &self.instance.queues;
        if !queues.timers.borrow().is_empty() {
            let now = kernel::monotonic();
            while let Some(callback) = { queues.timers.borrow_mut().take_due(now) } {
                self.run_callback(callback);
            }
        }
        let Events { finished, signals } = self.wait();
        // All are taken first: one that has finished is delivered, even if an earlier one's callback cancels it.
        let take = |(ticket, result)| Some((queues.operations.borrow_mut().pending.remove(&ticket)?, result));
        for (pending, result) in Vec::from_iter(finished.into_iter().filter_map(take)) {
            self.task(|ctx| pending.settle(ctx, self.instance, result));
        }
        for callback in queues.file_events.take() {
            self.run_callback(callback);
        }
        for signal in signals {
            self.task(|ctx| self.instance.call(ctx, "internal/exit", "signalled", (signal,)));
        }
        for callback in queues.immediates.take() {
            self.run_callback(callback);
        }
    }

    /// Waits until there is something to do.
    fn wait(&self) -> Events {
        let queues = &self.instance.queues;
        let must_go_on = !queues.is_active() || queues.has_callbacks_due();
        let until = if must_go_on { Some(Duration::ZERO) } else { queues.timers.borrow().next_deadline() };
        let start = queues.operations.borrow_mut().unsent.take();
        kernel::ask(Request::Wait { until, start }).unwrap_or_else(|_| kernel::out_of_memory())
    }

    /// Does what is due when the loop is empty, and says whether that has brought more work.
    fn finish(&self) -> bool {
        let is_unsettled = self.instance.queues.main.borrow().is_some();
        if self.instance.has_exit_work.get() {
            self.task(|ctx| self.instance.call(ctx, "internal/exit", "beforeExit", ()));
            if self.instance.queues.is_active() {
                return true;
            }
        }
        if is_unsettled {
            kernel::tell(Request::Complain("the script awaits a promise that nothing is left to settle"));
        }
        if is_unsettled || self.instance.has_exit_work.get() {
            let status = is_unsettled.then_some(UNSETTLED_STATUS);
            self.task(|ctx| self.instance.call(ctx, "internal/exit", "exit", (status,)));
        }
        false
    }

    fn run_callback(&self, callback: Callback) {
        self.task(|ctx| callback.restore(ctx)?.call(()));
    }

    /// Runs `work`, and then every microtask that follows from it.
    fn task(&self, work: impl for<'js> FnOnce(&Ctx<'js>) -> Result<()>) {
        let mut result = work(self.ctx);
        loop {
            if let Err(error) = result {
                self.report(self.ctx, error);
            }
            result = self.run_microtasks(self.ctx);
            if result.is_ok() {
                break;
            }
        }
    }

    fn run_microtasks(&self, ctx: &Ctx<'_>) -> Result<()> {
        let queues = &self.instance.queues;
        loop {
            if let Some(tick) = { queues.ticks.borrow_mut().pop_front() } {
                tick.restore(ctx)?.call::<_, ()>(())?;
                continue;
            }
            while raw::run_job(ctx)? {}
            self.check_main(ctx)?;
            if queues.ticks.borrow().is_empty() {
                let Some((promise, reason)) = queues.take_rejection() else { break };
                self.uncaught(ctx, reason.restore(ctx)?, Some(promise.restore(ctx)?));
            }
        }
        Ok(())
    }

    /// Once the script's body has ended, prints what it returned or throws what it threw.
    fn check_main(&self, ctx: &Ctx<'_>) -> Result<()> {
        let queues = &self.instance.queues;
        let Some(end) = queues.main.borrow().clone() else { return Ok(()) };
        let end = end.restore(ctx)?;
        let state = end.as_promise().map(rquickjs::Promise::state);
        if state == Some(PromiseState::Pending) {
            return Ok(());
        }
        queues.main.take();
        let result = raw::promise_result(&end)?;
        if state == Some(PromiseState::Rejected) {
            queues.forget_rejections_with(&result);
            return Err(ctx.throw(result));
        }
        if result.is_undefined() { Ok(()) } else { self.instance.call(ctx, "internal/exit", "returned", (result,)) }
    }

    fn report(&self, ctx: &Ctx<'_>, error: Error) {
        if !error.is_exception() {
            Exception::throw_internal(ctx, &error.to_string());
        }
        self.uncaught(ctx, ctx.catch(), None);
    }

    fn uncaught<'js>(&self, ctx: &Ctx<'js>, error: Value<'js>, rejected: Option<Value<'js>>) {
        if memory::has_run_out() {
            drop((error, rejected));
            kernel::out_of_memory();
        }
        if self.instance.call::<()>(ctx, "internal/exit", "uncaught", (error, rejected)).is_err() {
            kernel::tell(Request::Complain("an error was not caught, and describing it failed too"));
            kernel::exit(1);
        }
    }
}
