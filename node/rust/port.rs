//! The one channel between our threads and a JavaScript thread. Messages arrive in the order sent.
//!
//! It holds no JavaScript object but its one callback, so nothing here keeps a sandbox or the process alive.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex};
use std::thread::{self, ThreadId};

use futures_lite::FutureExt;
use napi::bindgen_prelude::{Buffer, FnArgs, Function, Uint8Array};
use napi::threadsafe_function::{ThreadsafeFunction, ThreadsafeFunctionCallMode, UnknownReturnValue};
use napi::{Env, Status};
use napi_derive::napi;
use serde_json::Value;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::oneshot;
use wardian::Cancel;

use crate::{Fault, Result, lock};

/// One thread for each core. A busy script yields every few milliseconds, so any number share them.
static RUNTIME: LazyLock<std::io::Result<Runtime>> =
    LazyLock::new(|| Builder::new_multi_thread().thread_name("wardian-node").build());

/// Names an operation or a callback on JavaScript's side.
pub type Target = f64;

#[derive(Default)]
pub struct Parcel {
    pub json: Value,
    pub bytes: Vec<Vec<u8>>,
}

impl From<Value> for Parcel {
    fn from(json: Value) -> Self {
        Self { json, bytes: Vec::new() }
    }
}

impl From<Vec<u8>> for Parcel {
    fn from(bytes: Vec<u8>) -> Self {
        Self { json: Value::Null, bytes: vec![bytes] }
    }
}

/// What JavaScript says to a question.
pub struct Answer {
    /// How it failed, if it did. `text` is then the message, and otherwise JSON.
    pub failure: Option<String>,
    pub text: String,
    pub bytes: Vec<Vec<u8>>,
}

/// The target, the kind, the number of the question, JSON and bytes.
type Message = FnArgs<(Target, &'static str, u32, String, Vec<Option<Buffer>>)>;

pub struct Channel {
    deliver: ThreadsafeFunction<Message, UnknownReturnValue, Message, Status, false, true>,
    thread: ThreadId,
    /// `None` once JavaScript's thread has ended.
    questions: Mutex<Option<HashMap<u32, oneshot::Sender<Answer>>>>,
    asked: AtomicU32,
    runs: Mutex<HashMap<u64, Cancel>>,
}

impl Channel {
    pub fn send(&self, target: Target, kind: &'static str, question: u32, parcel: Parcel) {
        let bytes = parcel.bytes.into_iter().map(|bytes| (!bytes.is_empty()).then(|| bytes.into())).collect();
        let message = (target, kind, question, parcel.json.to_string(), bytes);
        self.deliver.call(message.into(), ThreadsafeFunctionCallMode::NonBlocking);
    }

    /// If the future is dropped first, JavaScript is told that no one waits. `None` if JavaScript has ended.
    pub async fn ask(&self, target: Target, kind: &'static str, parcel: Parcel) -> Option<Answer> {
        let (question, (sender, answer)) = (self.asked.fetch_add(1, Relaxed), oneshot::channel());
        lock(&self.questions).as_mut()?.insert(question, sender);
        let _waiting = Waiting { channel: self, target, question };
        self.send(target, kind, question, parcel);
        answer.await.ok()
    }

    pub fn is_on_javascripts_thread(&self) -> bool {
        thread::current().id() == self.thread
    }

    /// For the library's traits that cannot await. Other runs move to another thread meanwhile.
    pub fn ask_and_wait(&self, target: Target, kind: &'static str, parcel: Parcel) -> Answer {
        let wait = || futures_lite::future::block_on(self.ask(target, kind, parcel));
        let answer = if self.is_on_javascripts_thread() { None } else { tokio::task::block_in_place(wait) };
        answer.unwrap_or_else(|| Answer {
            failure: Some("failed".into()),
            text: "JavaScript cannot be reached".into(),
            bytes: Vec::new(),
        })
    }

    /// Reports `done` or `failed` to `target`, exactly once.
    pub fn spawn(self: &Arc<Self>, target: Target, work: impl Future<Output = Result<Parcel>> + Send + 'static) {
        let channel = self.clone();
        let report = move |result: Result<Parcel>| {
            lock(&channel.runs).remove(&target.to_bits());
            match result {
                Ok(parcel) => channel.send(target, "done", 0, parcel),
                Err(Fault(parcel)) => channel.send(target, "failed", 0, parcel),
            }
        };
        let panicked = |_| Err(Fault::new("engine", "Wardian failed inside; this is a bug"));
        match &*RUNTIME {
            Ok(runtime) => {
                runtime
                    .spawn(async move { report(AssertUnwindSafe(work).catch_unwind().await.unwrap_or_else(panicked)) });
            }
            Err(error) => report(Err(Fault::new("engine", format_args!("cannot start a thread: {error}")))),
        }
    }

    pub fn spawn_blocking(self: &Arc<Self>, target: Target, work: impl FnOnce() -> Result<Parcel> + Send + 'static) {
        self.spawn(target, async { tokio::task::block_in_place(work) });
    }

    /// What stops the run that reports to `target`.
    pub fn cancel_for(&self, target: Target) -> Cancel {
        lock(&self.runs).entry(target.to_bits()).or_default().clone()
    }

    fn close(&self) {
        lock(&self.runs).values().for_each(Cancel::cancel);
        *lock(&self.questions) = None;
    }

    fn forget(&self, question: u32) -> Option<oneshot::Sender<Answer>> {
        lock(&self.questions).as_mut()?.remove(&question)
    }
}

struct Waiting<'a> {
    channel: &'a Channel,
    target: Target,
    question: u32,
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        if self.channel.forget(self.question).is_some() {
            self.channel.send(self.target, "abandoned", self.question, Parcel::default());
        }
    }
}

#[napi]
pub struct Port(pub(crate) Arc<Channel>);

#[napi]
impl Port {
    #[napi(constructor, catch_unwind)]
    pub fn new(env: &Env, deliver: Function<Message, UnknownReturnValue>) -> napi::Result<Self> {
        let channel = Arc::new(Channel {
            deliver: deliver.build_threadsafe_function().weak::<true>().build()?,
            thread: thread::current().id(),
            questions: Mutex::new(Some(HashMap::new())),
            asked: AtomicU32::new(0),
            runs: Mutex::default(),
        });
        env.add_env_cleanup_hook(channel.clone(), |channel| channel.close())?;
        Ok(Self(channel))
    }

    #[napi(catch_unwind)]
    pub fn answer(&self, question: u32, failure: Option<String>, text: String, bytes: Vec<Uint8Array>) {
        if let Some(sender) = self.0.forget(question) {
            let _ = sender.send(Answer { failure, text, bytes: bytes.iter().map(|it| it.to_vec()).collect() });
        }
    }

    #[napi(catch_unwind)]
    pub fn cancel(&self, target: f64) {
        lock(&self.0.runs).get(&target.to_bits()).into_iter().for_each(Cancel::cancel);
    }
}
