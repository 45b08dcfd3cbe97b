//! Carries tool calls, approvals and output from a run to Python, and answers back.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::io;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::task::{Poll, Wake, Waker};
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use pyo3::types::PyTuple;
use wardian::{ToolCall, ToolError, WaitingCall};

use crate::{json, lock};

/// Waking a sleeping thread takes about this long, so a shorter wait is cheaper spent spinning.
const SPIN: Duration = Duration::from_micros(50);
/// A few microseconds' worth. Yielding without pause would slow the thread that we wait for, if it shares our core.
const PAUSES_PER_YIELD: u32 = 256;
/// How long a thread that has served a call stays with the run, in case of another.
const LINGER: Duration = Duration::from_millis(100);

thread_local! {
    /// The mailbox of the run that this thread is polling. Handlers are shared between runs, and find theirs here.
    static CURRENT: RefCell<Option<Arc<Mailbox>>> = const { RefCell::new(None) };
}

#[derive(Default)]
pub struct Mailbox {
    state: Mutex<State>,
    for_driver: Signal,
    for_workers: Signal,
}

/// Skips the system call that waking takes, when no thread sleeps.
#[derive(Default)]
struct Signal {
    condition: Condvar,
    /// Raised only under the state's lock, so whoever has changed the state sees every sleeper that missed it.
    sleepers: AtomicUsize,
    /// What a spinning thread watches, so that it leaves the lock to others.
    notices: AtomicUsize,
}

impl Signal {
    fn notify(&self, wake: fn(&Condvar)) {
        self.notices.fetch_add(1, SeqCst);
        if self.sleepers.load(SeqCst) > 0 {
            wake(&self.condition);
        }
    }

    /// Whether there was a notice after the one numbered `seen`, before it was time to sleep.
    fn spin(&self, seen: usize) -> bool {
        let mut start = None;
        loop {
            for _ in 0..PAUSES_PER_YIELD {
                if self.notices.load(SeqCst) != seen {
                    return true;
                }
                std::hint::spin_loop();
            }
            if start.get_or_insert_with(Instant::now).elapsed() > SPIN {
                return false;
            }
            std::thread::yield_now();
        }
    }
}

#[derive(Default)]
struct State {
    messages: Vec<Message>,
    is_woken: bool,
    is_over: bool,
    /// Calls for the threads that wait in [`Call::answer_and_take_next`]. They go there without the driver taking the GIL.
    handed_over: VecDeque<Call>,
    idle_workers: usize,
}

#[derive(IntoPyObject)]
pub enum Message {
    Call(Call),
    /// A descriptor, and what was written to it.
    Output(u8, Vec<u8>),
}

impl Mailbox {
    pub fn while_current<T>(self: &Arc<Self>, poll: impl FnOnce() -> T) -> T {
        let outer = CURRENT.replace(Some(self.clone()));
        let result = poll();
        CURRENT.set(outer);
        result
    }

    pub fn take_messages(&self) -> Vec<Message> {
        std::mem::take(&mut lock(&self.state).messages)
    }

    /// Whether the run was woken, and so is worth polling, before `patience` ran out.
    pub fn wait_for_wake(&self, patience: Duration) -> bool {
        std::mem::take(&mut self.wait(&self.for_driver, patience, |state| state.is_woken).is_woken)
    }

    pub fn is_woken(&self) -> bool {
        lock(&self.state).is_woken
    }

    pub fn close(&self) {
        let mut state = lock(&self.state);
        state.is_over = true;
        // Each call holds the mailbox, which would otherwise never be freed.
        state.handed_over.clear();
        state.messages.clear();
        self.for_workers.notify(Condvar::notify_all);
    }

    fn wait(&self, signal: &Signal, patience: Duration, is_ready: fn(&State) -> bool) -> MutexGuard<'_, State> {
        let mut state = lock(&self.state);
        while !is_ready(&state) {
            let seen = signal.notices.load(SeqCst);
            drop(state);
            let was_notified = signal.spin(seen);
            state = lock(&self.state);
            if !was_notified {
                signal.sleepers.fetch_add(1, SeqCst);
                let waited = signal.condition.wait_timeout_while(state, patience, |state| !is_ready(state));
                signal.sleepers.fetch_sub(1, SeqCst);
                return waited.unwrap_or_else(PoisonError::into_inner).0;
            }
        }
        state
    }
}

impl Wake for Mailbox {
    fn wake(self: Arc<Self>) {
        lock(&self.state).is_woken = true;
        self.for_driver.notify(Condvar::notify_one);
    }
}

/// Posts what a script writes to one descriptor.
pub struct Stream(pub Arc<Mailbox>, pub u8);

impl io::Write for Stream {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        lock(&self.0.state).messages.push(Message::Output(self.1, data.to_vec()));
        Ok(data.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub enum Subject {
    Tool { index: usize, call: ToolCall },
    Approval(WaitingCall),
}

/// JSON text, or why there is none.
type Answer = Result<String, ToolError>;

/// A question for Python.
#[pyclass(frozen, module = "wardian._native")]
pub struct Call {
    /// The tool's place in its toolset, or `None` for an approval.
    #[pyo3(get)]
    index: Option<usize>,
    /// Dropped with the answer, which frees a tool call's place among `pending_calls`.
    subject: Mutex<Option<Arc<Subject>>>,
    answer: Arc<Mutex<Option<Answer>>>,
    mailbox: Arc<Mailbox>,
}

/// Posts a question to the run that is being polled.
pub fn ask(subject: Subject, is_blocking: bool) -> impl Future<Output = Answer> + Send {
    let answer = Arc::new(Mutex::new(None));
    match CURRENT.with_borrow(Clone::clone) {
        Some(mailbox) => {
            let index = if let Subject::Tool { index, .. } = subject { Some(index) } else { None };
            let call = Call {
                index,
                subject: Mutex::new(Some(subject.into())),
                answer: answer.clone(),
                mailbox: mailbox.clone(),
            };
            let mut state = lock(&mailbox.state);
            if is_blocking && state.idle_workers > state.handed_over.len() {
                state.handed_over.push_back(call);
                drop(state);
                mailbox.for_workers.notify(Condvar::notify_one);
            } else {
                state.messages.push(Message::Call(call));
            }
        }
        None => *lock(&answer) = Some(Err("no run is there to serve it".into())),
    }
    // An answer wakes the mailbox, which is the waker of the whole run.
    std::future::poll_fn(move |_| lock(&answer).take().map_or(Poll::Pending, Poll::Ready))
}

impl Call {
    fn settle(&self, answer: Answer) {
        *lock(&self.subject) = None;
        *lock(&self.answer) = Some(answer);
        Waker::from(self.mailbox.clone()).wake();
    }
}

/// With an `outcome`, the call has no result and `value` is the message.
fn read_answer(value: &Bound<'_, PyAny>, outcome: Option<&str>) -> Answer {
    match outcome {
        None => json::to_json(value)
            .map_err(|why| ToolError::result_lost(format_args!("its result is not JSON: {}", why.value(value.py())))),
        Some("failed") => Err(ToolError::new(value)),
        Some(_) => Err(ToolError::outcome_unknown(value)),
    }
}

#[pymethods]
impl Call {
    /// The id, the tool, the arguments, and for an approval the rule, the labels and the input.
    fn fields<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        // Out of the lock, since making objects may run Python's collector, and so let in a thread that wants it.
        let subject = lock(&self.subject).clone();
        match subject.as_deref() {
            Some(Subject::Tool { call, .. }) => {
                (&call.id, &call.tool, json::to_python(py, &call.arguments)?, "").into_pyobject(py)
            }
            Some(Subject::Approval(call)) => crate::run::waiting_fields(call).into_pyobject(py),
            None => Err(crate::errors::config("the call has been answered")),
        }
    }

    fn answer(&self, value: &Bound<'_, PyAny>, outcome: Option<&str>) {
        self.settle(read_answer(value, outcome));
    }

    /// Answers, and waits a little for the run's next call to a blocking tool.
    fn answer_and_take_next(&self, value: &Bound<'_, PyAny>, outcome: Option<&str>) -> Option<Self> {
        let (mailbox, answer) = (&self.mailbox, read_answer(value, outcome));
        value.py().detach(|| {
            lock(&mailbox.state).idle_workers += 1;
            self.settle(answer);
            let mut state =
                mailbox.wait(&mailbox.for_workers, LINGER, |state| state.is_over || !state.handed_over.is_empty());
            state.idle_workers -= 1;
            state.handed_over.pop_front()
        })
    }
}
