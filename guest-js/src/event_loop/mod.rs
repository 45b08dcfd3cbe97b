//! Runs a script, and then its callbacks until nothing is left to wait for.

mod operations;
mod queues;
mod timers;

use std::future::poll_fn;
use std::pin::pin;
use std::rc::Rc;
use std::task::Poll;

use guest_kernel::Process;
use rquickjs::promise::PromiseState;
use rquickjs::{Ctx, Error, Exception, Persistent, Result, Value};

pub use operations::{Completion, Subject};
pub use queues::Queues;

use crate::engine::{Engine, Lease, raw, settle};
use crate::instance::{Callback, Instance};
use crate::script::Script;

const OUT_OF_MEMORY_STATUS: u8 = 137;
/// Node's status for a top-level `await` that never ends.
const UNSETTLED_STATUS: u8 = 13;
const CALLBACK_COST: u32 = 20;

pub async fn run(process: Process, script: Script) -> u8 {
    process.declare_blocking().await;
    settle(&process);
    let status = run_in(Lease::new(&process), &process, script).await.unwrap_or_else(|| out_of_memory(&process));
    if process.is_alive() {
        settle(&process);
    }
    status
}

/// `None` if memory ran out.
async fn run_in(lease: Lease, process: &Process, script: Script) -> Option<u8> {
    let (engine, script) = (lease.engine()?, Rc::new(script));
    let instance = &engine.instance;
    instance.script.replace(script.clone());
    EventLoop { engine, instance, process }.run(&script).await;
    instance.status.get().or((!instance.memory.has_run_out()).then_some(0))
}

pub fn complain(process: &Process, message: &str) {
    let _ = process.file(2).and_then(|stderr| stderr.write_now(message.as_bytes()));
}

fn out_of_memory(process: &Process) -> u8 {
    let limit = process.quotas().memory >> 20;
    let advice = "work on the data in pieces, or ask for a higher limit";
    complain(process, &format!("node: out of memory: the sandbox's memory limit is {limit} MiB; {advice}\n"));
    OUT_OF_MEMORY_STATUS
}

struct EventLoop<'a> {
    engine: &'a Engine,
    instance: &'a Instance,
    process: &'a Process,
}

impl EventLoop<'_> {
    async fn run(&self, script: &Script) {
        let queues = &self.instance.queues;
        self.task(|ctx| {
            let end = script.start(ctx, self.instance)?;
            queues.main.replace(Some(Persistent::save(ctx, end)));
            self.check_main(ctx)
        });
        queues.timers.borrow_mut().hasten_shortest();
        while !self.instance.has_ended() {
            if queues.is_active() {
                self.turn().await;
            } else if !self.finish() {
                return;
            }
        }
    }

    /// Node's phases: timers, input and output, immediates.
    async fn turn(&self) {
        let queues = &self.instance.queues;
        self.process.tick(CALLBACK_COST).await;
        if !queues.timers.borrow().is_empty() {
            let now = self.process.monotonic();
            while let Some(callback) = { queues.timers.borrow_mut().take_due(now) } {
                self.run_callback(callback);
            }
        }
        for finished in self.wait().await {
            self.task(|ctx| finished.deliver(ctx, self.instance));
        }
        for callback in queues.file_events.take() {
            self.run_callback(callback);
        }
        while let Some(signal) = self.process.take_signal() {
            self.task(|ctx| self.instance.call(ctx, "internal/exit", "signalled", (signal.name(),)));
        }
        for callback in queues.immediates.take() {
            self.run_callback(callback);
        }
    }

    /// Waits until there is something to do, and gives the operations that have finished.
    async fn wait(&self) -> Vec<operations::Finished> {
        let queues = &self.instance.queues;
        let deadline = queues.timers.borrow().next_deadline();
        let mut alarm = pin!(deadline.map(|deadline| self.process.sleep_until(deadline)));
        let must_go_on = self.instance.has_ended() || !queues.is_active() || queues.has_callbacks_due();
        poll_fn(|context| {
            let finished = queues.operations.borrow_mut().poll(context, self.process.quotas().pending_calls as usize);
            let is_due = alarm.as_mut().as_pin_mut().is_some_and(|alarm| alarm.poll(context).is_ready());
            let is_ready = must_go_on || is_due || !finished.is_empty() || self.process.has_pending_signal();
            if is_ready { Poll::Ready(finished) } else { Poll::Pending }
        })
        .await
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
        if is_unsettled && !self.instance.has_ended() {
            complain(self.process, "node: the script awaits a promise that nothing is left to settle\n");
        }
        if is_unsettled || self.instance.has_exit_work.get() {
            let status = is_unsettled.then_some(UNSETTLED_STATUS);
            self.task(|ctx| self.instance.call(ctx, "internal/exit", "exit", (status,)));
        }
        false
    }

    fn run_callback(&self, callback: Callback) {
        self.process.spend(CALLBACK_COST);
        self.task(|ctx| callback.restore(ctx)?.call(()));
    }

    /// Runs `work`, and then every microtask that follows from it.
    fn task(&self, work: impl for<'js> FnOnce(&Ctx<'js>) -> Result<()>) {
        if self.instance.has_ended() {
            return;
        }
        self.engine.enter(|ctx| {
            let mut result = work(ctx);
            loop {
                if let Err(error) = result {
                    self.report(ctx, error);
                }
                result = self.run_microtasks(ctx);
                if result.is_ok() {
                    break;
                }
            }
        });
    }

    fn run_microtasks(&self, ctx: &Ctx<'_>) -> Result<()> {
        let queues = &self.instance.queues;
        while !self.instance.has_ended() {
            if let Some(tick) = { queues.ticks.borrow_mut().pop_front() } {
                tick.restore(ctx)?.call::<_, ()>(())?;
                continue;
            }
            while !self.instance.has_ended() && raw::run_job(ctx)? {}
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
        if self.instance.has_ended() {
            return;
        }
        if self.instance.call::<()>(ctx, "internal/exit", "uncaught", (error, rejected)).is_err() {
            drop(ctx.catch());
            if !self.instance.has_ended() {
                complain(self.process, "node: an error was not caught, and describing it failed too\n");
                self.instance.status.set(Some(1));
            }
        }
    }
}
