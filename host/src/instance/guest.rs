//! The guest, instantiated in this process.

use std::pin::Pin;
use std::sync::{Arc, Mutex, OnceLock};
use std::task::Poll;

use serde::{Deserialize, Serialize};
use wasmtime::{Memory, Module, Store, TypedFunc};

use super::image::Pristine;
use super::imports::{Host, Mailbox, Template, link};
use super::programs::Programs;
use super::{Image, Link, MustEnd, ProgramCode, SharedInputs, Surprises, Terms};
use crate::instance::Stacks;
use crate::lock;
use crate::threads::block_on;

/// How a call into the guest went wrong.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Fault {
    Interrupted,
    NoMemory,
    NativeStack,
    OutOfBounds,
    Other(String),
}

impl Fault {
    pub fn other(why: impl std::fmt::Display) -> Self {
        Self::Other(format!("{why:#}"))
    }
}

/// A compiled guest.
pub(crate) struct Code {
    template: Template,
    pristine: OnceLock<Pristine>,
}

impl Code {
    pub fn new(module: &Module) -> wasmtime::Result<Arc<Self>> {
        Ok(Arc::new(Self { template: link(module)?, pristine: OnceLock::new() }))
    }

    #[cfg(target_os = "linux")]
    pub fn engine(&self) -> &wasmtime::Engine {
        self.template.engine()
    }

    fn pristine(self: &Arc<Self>) -> Result<&Pristine, Fault> {
        static SPARE_SLOT: Mutex<()> = Mutex::new(());
        let _turn = self.pristine.get().is_none().then(|| lock(&SPARE_SLOT));
        if let Some(pristine) = self.pristine.get() {
            return Ok(pristine);
        }
        let instance = block_on(Instance::new(self, Link::for_initializing()))?;
        Ok(self.pristine.get_or_init(|| Pristine::of(instance.memory().unwrap_or_default())))
    }
}

type Call = Pin<Box<dyn Future<Output = (Store<Host>, wasmtime::Result<()>)> + Send>>;

/// Whether the guest reports by returning or from inside a blocking import makes no difference to
/// the caller: in the second case the unfinished call is kept, and the next step resumes it.
pub(crate) struct Instance {
    /// `None` while `call` has it.
    store: Option<Store<Host>>,
    call: Option<Call>,
    step: TypedFunc<u32, ()>,
    memory: Memory,
    mailbox: Arc<Mutex<Mailbox>>,
    programs: Arc<Mutex<Programs>>,
    code: Arc<Code>,
}

impl Instance {
    pub async fn new(code: &Arc<Code>, inputs: SharedInputs) -> Result<Self, Fault> {
        let mut store = Host::store(code.template.engine(), inputs);
        store.epoch_deadline_async_yield_and_update(1);
        store.set_epoch_deadline(1);
        let instance = code.template.instantiate(&mut store).await.map_err(Fault::other)?;
        let (step, memory) = code.template.exports(&mut store, &instance).map_err(Fault::other)?;
        let (mailbox, programs) = (store.data().mailbox.clone(), store.data().programs.clone());
        Ok(Self { store: Some(store), call: None, step, memory, mailbox, programs, code: code.clone() })
    }

    pub fn provide(&mut self, name: &str, code: Arc<ProgramCode>) {
        lock(&self.programs).provide(name, code);
    }

    /// Without this, a guest that has been idle would begin by yielding to every busy one.
    pub fn begin_time_slice(&mut self) {
        self.store.iter_mut().for_each(|store| store.set_epoch_deadline(1));
    }

    pub async fn step(
        &mut self,
        step: Vec<u8>,
        terms: Terms,
        must_end: MustEnd<'_>,
    ) -> Result<(Vec<u8>, Surprises), Fault> {
        lock(&self.programs).begin_step(terms);
        let length = u32::try_from(step.len()).map_err(|_| Fault::NoMemory)?;
        *lock(&self.mailbox) = Mailbox { step: Some(step), ..Mailbox::default() };
        if let Some(mut store) = self.store.take() {
            let step = self.step.clone();
            self.call = Some(Box::pin(async move {
                let result = step.call_async(&mut store, length).await;
                (store, result)
            }));
        }
        let call = self.call.as_mut().ok_or_else(|| Fault::other("it was used after a trap"))?;
        let returned = std::future::poll_fn(|context| match call.as_mut().poll(context) {
            Poll::Ready(returned) => Poll::Ready(Ok(Some(returned))),
            Poll::Pending if lock(&self.mailbox).is_exchanging => Poll::Ready(Ok(None)),
            Poll::Pending if must_end() => Poll::Ready(Err(Fault::Interrupted)),
            Poll::Pending => Poll::Pending,
        })
        .await?;
        if let Some((store, result)) = returned {
            self.call = None;
            result.map_err(|error| self.fault(&error))?;
            self.store = Some(store);
        }
        let report = lock(&self.mailbox).report.take().ok_or_else(|| Fault::other("it sent no report"))?;
        Ok((report, lock(&self.programs).end_step()))
    }

    fn fault(&self, error: &wasmtime::Error) -> Fault {
        match error.downcast_ref::<wasmtime::Trap>() {
            Some(wasmtime::Trap::StackOverflow) => Fault::NativeStack,
            Some(wasmtime::Trap::MemoryOutOfBounds) => Fault::OutOfBounds,
            _ => Fault::Other(lock(&self.mailbox).last_words.take().unwrap_or_else(|| error.root_cause().to_string())),
        }
    }

    pub fn stacks(&self) -> Stacks {
        Stacks { kernel: self.store.is_none(), programs: lock(&self.programs).any_started() }
    }

    fn memory(&self) -> Option<&[u8]> {
        Some(self.memory.data(self.store.as_ref()?))
    }

    pub fn image(&self, previous: Option<&Image>) -> Result<Image, Fault> {
        let memory = self.memory().ok_or_else(|| Fault::other("it was imaged in mid-call"))?;
        Ok(Image::take(memory, self.code.pristine()?, previous))
    }

    pub fn restore(&mut self, image: &Image) -> Result<(), Fault> {
        let store = self.store.as_mut().ok_or_else(|| Fault::other("it was restored in mid-call"))?;
        let missing = image.size().saturating_sub(self.memory.data_size(&*store) as u64);
        if missing > 0 {
            self.memory.grow(&mut *store, missing.div_ceil(1 << 16)).map_err(|_| Fault::NoMemory)?;
        }
        image.write_to(self.memory.data_mut(store)).ok_or_else(|| Fault::other("its image is damaged"))
    }
}
