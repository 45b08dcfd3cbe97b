//! Carries tool calls, approvals and output from a run to Python, and answers back.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::io;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::task::{Poll, Wake, Waker};
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use serde_json::Value;
use wardian::{ToolCall, WaitingCall};

use crate::lock;

/// Waking a sleeping thread takes about this long, so a shorter wait is cheaper spent spinning.
const SPIN: Duration = Duration::from_micros(50);
/// How long a thread that has served a call stays with the run, in case of another.
const LINGER: Duration = Duration::from_millis(100);

thread_local! {
    /// The mailbox of the run that this thread is polling. Handlers are shared between runs, and find theirs here.
    static CURRENT: RefCell<Option<Arc<Mailbox>>> = const { RefCell::new(None) };
}

#[derive(Default)]
pub struct Mailbox {
    state: Mutex<State>,
    for_driver: Condvar,
    for_workers: Condvar,
}

#[derive(Default)]
struct State {
    letters: Vec<Letter>,
    is_woken: bool,
    is_over: bool,
    /// Calls for the threads that wait in [`Call::answer_and_take_next`]. They go there without the driver taking the GIL.
    handed_over: VecDeque<Call>,
    idle_workers: usize,
}

#[derive(IntoPyObject)]
pub enum Letter {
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

    pub fn take_letters(&self) -> Vec<Letter> {
        std::mem::take(&mut lock(&self.state).letters)
    }

    /// Whether the run was woken, and so is worth polling, before `patience` ran out.
    pub fn wait_for_wake(&self, patience: Duration) -> bool {
        std::mem::take(&mut self.wait(&self.for_driver, patience, |state| state.is_woken).is_woken)
    }

    pub fn close(&self) {
        let mut state = lock(&self.state);
        state.is_over = true;
        // Each call holds the mailbox, which would otherwise never be freed.
        state.handed_over.clear();
        state.letters.clear();
        self.for_workers.notify_all();
    }

    fn wait(&self, signal: &Condvar, patience: Duration, is_ready: fn(&State) -> bool) -> MutexGuard<'_, State> {
        let start = Instant::now();
        while !is_ready(&lock(&self.state)) && start.elapsed() < SPIN {
            std::thread::yield_now();
        }
        let waited = signal.wait_timeout_while(lock(&self.state), patience, |state| !is_ready(state));
        waited.unwrap_or_else(PoisonError::into_inner).0
    }
}

impl Wake for Mailbox {
    fn wake(self: Arc<Self>) {
        lock(&self.state).is_woken = true;
        self.for_driver.notify_one();
    }
}

/// Posts what a script writes to one descriptor.
pub struct Stream(pub Arc<Mailbox>, pub u8);

impl io::Write for Stream {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        lock(&self.0.state).letters.push(Letter::Output(self.1, data.to_vec()));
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

type Answer = Result<Value, String>;

/// A question for Python.
#[pyclass(frozen, module = "wardian._native")]
pub struct Call {
    /// The tool's place in its toolset, or `None` for an approval.
    #[pyo3(get)]
    index: Option<usize>,
    /// Dropped with the answer, which frees a tool call's place among `pending_calls`.
    subject: Mutex<Option<Subject>>,
    answer: Arc<Mutex<Option<Answer>>>,
    mailbox: Arc<Mailbox>,
}

/// Posts a question to the run that is being polled.
pub fn ask(subject: Subject, is_blocking: bool) -> impl Future<Output = Answer> + Send {
    let answer = Arc::new(Mutex::new(None));
    match CURRENT.with_borrow(Clone::clone) {
        Some(mailbox) => {
            let index = if let Subject::Tool { index, .. } = subject { Some(index) } else { None };
            let call =
                Call { index, subject: Mutex::new(Some(subject)), answer: answer.clone(), mailbox: mailbox.clone() };
            let mut state = lock(&mailbox.state);
            if is_blocking && state.idle_workers > state.handed_over.len() {
                state.handed_over.push_back(call);
                drop(state);
                mailbox.for_workers.notify_one();
            } else {
                state.letters.push(Letter::Call(call));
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

fn read_answer(text: &str, is_error: bool) -> Answer {
    match is_error {
        true => Err(text.into()),
        false => serde_json::from_str(text).map_err(|error| format!("its result is not JSON: {error}")),
    }
}

#[pymethods]
impl Call {
    /// The id, the tool, the arguments as JSON, and the rule that asks for approval.
    fn fields(&self) -> (String, String, String, String) {
        match &*lock(&self.subject) {
            Some(Subject::Tool { call, .. }) => {
                (call.id.clone(), call.tool.clone(), call.arguments.to_string(), String::new())
            }
            Some(Subject::Approval(call)) => crate::run::waiting_fields(call),
            None => Default::default(),
        }
    }

    fn answer(&self, text: &str, is_error: bool) {
        self.settle(read_answer(text, is_error));
    }

    /// Answers, and waits a little for the run's next call to a blocking tool.
    fn answer_and_take_next(&self, py: Python<'_>, text: &str, is_error: bool) -> Option<Self> {
        py.detach(|| {
            let (mailbox, answer) = (&self.mailbox, read_answer(text, is_error));
            lock(&mailbox.state).idle_workers += 1;
            self.settle(answer);
            let mut state =
                mailbox.wait(&mailbox.for_workers, LINGER, |state| state.is_over || !state.handed_over.is_empty());
            state.idle_workers -= 1;
            state.handed_over.pop_front()
        })
    }
}
