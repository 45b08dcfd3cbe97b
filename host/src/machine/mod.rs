//! One instance of the guest, behind an interface of bytes: step, image and restore.

mod dirty;
mod image;
mod imports;
mod journal;
mod link;
mod wasi;

use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::Poll;

use wasmtime::{Memory, Store, TypedFunc};

pub(crate) use image::{Image, Pristine};
pub(crate) use imports::{Host, Template, link};
pub(crate) use journal::{Recorder, split_entry};
pub(crate) use link::Link;

use crate::engine::{Guest, Slot};
use crate::{Error, Result, lock};

/// Why an instance can never be used again.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Trap {
    /// It went on after it was told to stop.
    Interrupted,
    Memory,
    Stack,
    /// A bug in the guest, or a guest that has been taken over.
    Crashed(String),
}

impl std::fmt::Display for Trap {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::Interrupted => "it ran past its time limit",
            Self::Memory => "it ran past its memory limit",
            Self::Stack => "it ran past its stack limit",
            Self::Crashed(why) => why,
        })
    }
}

type Call = Pin<Box<dyn Future<Output = (Store<Host>, wasmtime::Result<()>)> + Send>>;

/// Whether the guest reports by returning or from inside a blocking import makes no difference to
/// the caller: in the second case the unfinished call is kept, and the next step resumes it.
pub(crate) struct Machine {
    /// `None` while `call` has it.
    store: Option<Store<Host>>,
    call: Option<Call>,
    step: TypedFunc<u32, ()>,
    memory: Memory,
    link: Arc<Mutex<Link>>,
    /// Last, so that it is given back only once the memory has been.
    _slot: Option<Slot>,
}

impl Machine {
    pub async fn new(slot: Option<Slot>, guest: &Guest, link: Arc<Mutex<Link>>) -> Result<Self> {
        let mut store = Host::store(guest.template.engine(), link.clone());
        store.epoch_deadline_async_yield_and_update(1);
        store.set_epoch_deadline(1);
        let instance = guest.template.instantiate(&mut store).await.map_err(Error::engine)?;
        let (step, memory) = guest.template.exports(&mut store, &instance).map_err(Error::engine)?;
        Ok(Self { store: Some(store), call: None, step, memory, link, _slot: slot })
    }

    /// Gives the guest one step and returns its report. Every few milliseconds of guest work
    /// `must_end` is asked whether to give up. After a trap, drop the machine.
    pub async fn step(&mut self, step: Vec<u8>, must_end: &mut (dyn FnMut() -> bool + Send)) -> Result<Vec<u8>, Trap> {
        let length = u32::try_from(step.len()).map_err(|_| Trap::Memory)?;
        lock(&self.link).begin_step(step);
        if let Some(mut store) = self.store.take() {
            let step = self.step.clone();
            self.call = Some(Box::pin(async move {
                let result = step.call_async(&mut store, length).await;
                (store, result)
            }));
        }
        let call = self.call.as_mut().ok_or_else(|| Trap::Crashed("it was used after a trap".into()))?;
        let returned = std::future::poll_fn(|context| match call.as_mut().poll(context) {
            Poll::Ready(returned) => Poll::Ready(Ok(Some(returned))),
            Poll::Pending if lock(&self.link).is_exchanging => Poll::Ready(Ok(None)),
            Poll::Pending if must_end() => Poll::Ready(Err(Trap::Interrupted)),
            Poll::Pending => Poll::Pending,
        })
        .await?;
        if let Some((store, result)) = returned {
            self.call = None;
            result.map_err(|error| self.classify(&error))?;
            self.store = Some(store);
        }
        lock(&self.link).report.take().ok_or_else(|| Trap::Crashed("it sent no report".into()))
    }

    fn classify(&self, error: &wasmtime::Error) -> Trap {
        let mut link = lock(&self.link);
        match error.downcast_ref::<wasmtime::Trap>() {
            // The stack in linear memory ends at address 0, so overflowing it is out of bounds.
            Some(wasmtime::Trap::StackOverflow) => Trap::Stack,
            _ if link.was_refused_memory => Trap::Memory,
            Some(wasmtime::Trap::MemoryOutOfBounds) => Trap::Stack,
            _ => Trap::Crashed(link.last_words.take().unwrap_or_else(|| error.root_cause().to_string())),
        }
    }

    /// The linear memory, unless the guest is inside a blocking import and so has a stack as well.
    pub fn memory(&self) -> Option<&[u8]> {
        Some(self.memory.data(self.store.as_ref()?))
    }

    /// Turns a new machine into the one that `image` was taken from.
    pub fn restore(&mut self, image: &Image) -> Result<(), Trap> {
        let store = self.store.as_mut().ok_or_else(|| Trap::Crashed("it was restored in mid-call".into()))?;
        let missing = image.size().saturating_sub(self.memory.data_size(&*store) as u64);
        if missing > 0 {
            lock(&self.link).is_restoring = true;
            let grown = self.memory.grow(&mut *store, missing.div_ceil(1 << 16));
            lock(&self.link).is_restoring = false;
            grown.map_err(|_| Trap::Memory)?;
        }
        image.write_to(self.memory.data_mut(store)).ok_or_else(|| Trap::Crashed("its image is damaged".into()))
    }
}
