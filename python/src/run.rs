//! One run, which Python advances so that it can serve calls and see signals in between.

use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use wardian::{Effect, Output, Script, Stop, WaitingCall};

use crate::errors::OrRaise;
use crate::json::Json;
use crate::lock;
use crate::mailbox::{Mailbox, Message};
use crate::sandbox::Lease;
use crate::seats::Seat;

/// How long Python may go without a chance to handle a signal.
const PATIENCE: Duration = Duration::from_millis(20);
/// No poll of a run that only serves a call takes this long.
const BUSY: Duration = Duration::from_micros(500);

/// Stops the runs that it was given to, from any thread, with status 130 and their files kept. It stays cancelled.
#[pyclass(frozen, module = "wardian")]
pub struct Cancel(pub wardian::Cancel);

#[pymethods]
impl Cancel {
    #[new]
    fn new() -> Self {
        Self(wardian::Cancel::new())
    }

    /// Returns at once; the runs end soon after.
    fn cancel(&self) {
        self.0.cancel();
    }

    #[getter]
    fn cancelled(&self) -> bool {
        self.0.is_cancelled()
    }
}

pub type WaitingFields = (String, String, Json, String, Vec<LabelFields>, String);
pub type LabelFields = (String, Option<String>, Option<String>);
pub type EffectFields = (String, String, &'static str);

pub fn waiting_fields(call: &WaitingCall) -> WaitingFields {
    let WaitingCall { id, tool, arguments, rule, labels, stdin, .. } = call.clone();
    (id, tool, Json(arguments), rule, label_fields(&labels), stdin)
}

pub fn label_fields(labels: &[wardian::HeldLabel]) -> Vec<LabelFields> {
    labels.iter().cloned().map(|label| (label.name, label.source, label.call)).collect()
}

pub fn effect_fields(effect: &Effect) -> EffectFields {
    (effect.id.clone(), effect.description.clone(), effect.outcome.as_str())
}

/// The fields of `wardian.Result`, in order.
#[derive(IntoPyObject)]
pub struct Outcome(
    Vec<u8>,
    Vec<u8>,
    u8,
    Option<&'static str>,
    f64,
    bool,
    Vec<EffectFields>,
    Vec<WaitingFields>,
    Vec<String>,
    (f64, u64, u64, u64, u64),
    bool,
);

impl From<Output> for Outcome {
    fn from(output: Output) -> Self {
        let usage = output.usage;
        Self(
            output.stdout,
            output.stderr,
            output.status,
            output.stop.as_ref().map(Stop::as_str),
            output.elapsed.as_secs_f64(),
            output.rolled_back,
            output.effects.iter().map(effect_fields).collect(),
            output.waiting.iter().map(waiting_fields).collect(),
            output.alerts,
            (usage.compute.as_secs_f64(), usage.memory, usage.output, usage.tool_calls, usage.requests),
            output.killed_jobs,
        )
    }
}

type Work = Pin<Box<dyn Future<Output = wardian::Result<Output>> + Send>>;

#[pyclass(frozen, module = "wardian._native")]
pub struct Run {
    work: Mutex<Option<Work>>,
    mailbox: Arc<Mailbox>,
    /// The run's own, since an interrupt must not use up the caller's.
    stop: wardian::Cancel,
    callers: Option<wardian::Cancel>,
}

impl Run {
    pub fn new(mut lease: Lease, script: Script, mailbox: Arc<Mailbox>, callers: Option<wardian::Cancel>) -> Self {
        let stop = wardian::Cancel::new();
        let script = script.cancel_with(&stop);
        Waker::from(mailbox.clone()).wake();
        Self { work: Mutex::new(Some(Box::pin(async move { lease.run(script).await }))), mailbox, stop, callers }
    }

    /// Only the main thread handles signals, so another need not come back for Python's lock until there is news.
    fn poll_for_a_while(&self, hears_signals: bool) -> (Vec<Message>, Option<wardian::Result<Output>>) {
        let (mut work, waker, start) = (lock(&self.work), Waker::from(self.mailbox.clone()), Instant::now());
        let mut is_busy = false;
        while let Some(future) = &mut *work {
            if self.callers.as_ref().is_some_and(wardian::Cancel::is_cancelled) {
                self.stop.cancel();
            }
            if !self.mailbox.wait_for_wake(PATIENCE) {
                if hears_signals { break } else { continue }
            }
            let (seat, began) = ((is_busy && !hears_signals).then(Seat::take), Instant::now());
            let polled = self.mailbox.while_current(|| future.as_mut().poll(&mut Context::from_waker(&waker)));
            // A run that has used up its slice wakes itself.
            is_busy = polled.is_pending() && began.elapsed() > BUSY && self.mailbox.is_woken();
            drop(seat);
            let messages = self.mailbox.take_messages();
            if let Poll::Ready(output) = polled {
                *work = None;
                self.mailbox.close();
                return (messages, Some(output));
            }
            if !messages.is_empty() || (hears_signals && start.elapsed() > PATIENCE) {
                return (messages, None);
            }
        }
        (Vec::new(), None)
    }
}

#[pymethods]
impl Run {
    /// Runs until there is something to serve, the run is over, or a moment has passed.
    fn advance(&self, py: Python<'_>, hears_signals: bool) -> PyResult<(Vec<Message>, Option<Outcome>)> {
        let (messages, output) = py.detach(|| self.poll_for_a_while(hears_signals));
        Ok((messages, output.transpose().or_raise()?.map(Outcome::from)))
    }

    /// Asks it to stop, from any thread.
    fn cancel(&self) {
        self.stop.cancel();
    }

    /// Stops it and waits for that, serving nothing more.
    fn abandon(&self, py: Python<'_>) {
        self.stop.cancel();
        py.detach(|| {
            while lock(&self.work).is_some() {
                self.poll_for_a_while(true);
            }
        });
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        self.mailbox.close();
    }
}
