//! Futures of the kernel that promises wait for.

use std::collections::VecDeque;
use std::pin::Pin;
use std::task::{Context, Poll};

use guest_kernel::{Descriptor, Pid};
use rquickjs::{Ctx, Persistent, Result, Value};

use crate::instance::{Callback, Instance};

/// Turns what a future gave into the promise's value, or throws its reason.
pub type Completion = Box<dyn for<'js> FnOnce(&Ctx<'js>, &Instance) -> Result<Value<'js>>>;

/// What an operation waits for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Subject {
    /// With a number for abandoning it, or 0.
    Host(u32),
    Descriptor(Descriptor),
    Child(Pid),
}

struct Operation {
    subject: Subject,
    keeps_alive: bool,
    future: Pin<Box<dyn Future<Output = Completion>>>,
    resolve: Callback,
    reject: Callback,
}

pub struct Finished(Operation, Completion);

impl Finished {
    pub fn deliver(self, ctx: &Ctx<'_>, instance: &Instance) -> Result<()> {
        let Self(operation, completion) = self;
        match completion(ctx, instance) {
            Ok(value) => operation.resolve.restore(ctx)?.call((value,)),
            Err(error) if error.is_exception() => operation.reject.restore(ctx)?.call((ctx.catch(),)),
            Err(error) => Err(error),
        }
    }
}

#[derive(Default)]
pub struct Operations {
    /// All of these are polled at each wake-up.
    running: Vec<Operation>,
    /// Host calls beyond those that the kernel would send now, so a wide `Promise.all` is not quadratic.
    queued_calls: VecDeque<Operation>,
    running_calls: usize,
}

impl Operations {
    /// Gives the promise of `future`.
    pub fn start<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        subject: Subject,
        future: Pin<Box<dyn Future<Output = Completion>>>,
        (promise, resolve, reject): (rquickjs::Promise<'js>, rquickjs::Function<'js>, rquickjs::Function<'js>),
    ) -> Value<'js> {
        let [resolve, reject] = [resolve, reject].map(|function| Persistent::save(ctx, function));
        let operation = Operation { subject, keeps_alive: true, future, resolve, reject };
        match subject {
            Subject::Host(_) => self.queued_calls.push_back(operation),
            _ => self.running.push(operation),
        }
        promise.into_value()
    }

    pub fn poll(&mut self, context: &mut Context<'_>, max_calls: usize) -> Vec<Finished> {
        let admitted = max_calls.max(1).saturating_sub(self.running_calls).min(self.queued_calls.len());
        self.running.extend(self.queued_calls.drain(..admitted));
        self.running_calls += admitted;
        let mut completions = Vec::new();
        let is_finished = |operation: &mut Operation| match operation.future.as_mut().poll(context) {
            Poll::Ready(completion) => {
                completions.push(completion);
                true
            }
            Poll::Pending => false,
        };
        let finished: Vec<_> = self.running.extract_if(.., is_finished).collect();
        self.running_calls -= finished.iter().filter(|operation| matches!(operation.subject, Subject::Host(_))).count();
        finished.into_iter().zip(completions).map(|(operation, completion)| Finished(operation, completion)).collect()
    }

    pub fn set_keeps_alive(&mut self, subject: Subject, keeps_alive: bool) {
        for operation in self.running.iter_mut().filter(|operation| operation.subject == subject) {
            operation.keeps_alive = keeps_alive;
        }
    }

    /// Their promises never settle.
    pub fn cancel(&mut self, subject: Subject) {
        let cancelled = self.running.extract_if(.., |operation| operation.subject == subject).count();
        if let Subject::Host(_) = subject {
            self.running_calls -= cancelled;
            self.queued_calls.retain(|operation| operation.subject != subject);
        }
    }

    pub fn is_active(&self) -> bool {
        !self.queued_calls.is_empty() || self.running.iter().any(|operation| operation.keeps_alive)
    }
}
