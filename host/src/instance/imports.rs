//! The guest's imports. Every pointer of the guest's is followed through [`span`].

use std::sync::{Arc, Mutex};
use std::task::Poll;

use wasi_common::WasiCtx;
use wasmtime::{
    Caller, Engine, Extern, Instance, InstancePre, Linker, Memory, Module, ModuleExport, ResourceLimiter, Result,
    Store, TypedFunc, format_err,
};

use super::programs::{self, Programs};
use super::{SharedInputs, wasi};
use crate::lock;

const MAX_LAST_WORDS: usize = 400;

/// What passes between the host and the guest during one step.
#[derive(Default)]
pub(super) struct Mailbox {
    /// The step that the guest has yet to take.
    pub step: Option<Vec<u8>>,
    pub report: Option<Vec<u8>>,
    /// The guest is waiting inside the blocking import.
    pub is_exchanging: bool,
    pub last_words: Option<String>,
}

/// The data of a store.
pub(crate) struct Host {
    pub(super) inputs: SharedInputs,
    pub(super) mailbox: Arc<Mutex<Mailbox>>,
    pub(super) programs: Arc<Mutex<Programs>>,
    /// Made at the first WASI call, which most runs never make.
    pub(super) wasi: Option<WasiCtx>,
    memory: Option<Memory>,
}

impl Host {
    pub fn store(engine: &Engine, inputs: SharedInputs) -> Store<Self> {
        let (mailbox, programs) = Default::default();
        let mut store = Store::new(engine, Self { inputs, mailbox, programs, wasi: None, memory: None });
        store.limiter(|host| host);
        store
    }
}

impl ResourceLimiter for Host {
    fn memory_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> Result<bool> {
        let is_allowed = lock(&self.inputs).may_grow_memory(current as u64, desired as u64);
        if is_allowed {
            lock(&self.programs).charge_kernel(desired.saturating_sub(current) as u64);
        }
        Ok(is_allowed)
    }

    fn table_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> Result<bool> {
        Ok(current == 0 && desired <= 1 << 16)
    }
}

/// A module with its imports resolved.
pub(crate) struct Template {
    linked: InstancePre<Host>,
    step: Option<ModuleExport>,
}

impl Template {
    pub fn engine(&self) -> &Engine {
        self.linked.module().engine()
    }

    pub async fn instantiate(&self, store: &mut Store<Host>) -> Result<Instance> {
        let instance = self.linked.instantiate_async(&mut *store).await?;
        store.data_mut().memory = instance.get_memory(&mut *store, "memory");
        Ok(instance)
    }

    pub(super) fn exports(&self, store: &mut Store<Host>, instance: &Instance) -> Result<(TypedFunc<u32, ()>, Memory)> {
        let step =
            self.step.and_then(|step| instance.get_module_export(&mut *store, &step)).and_then(Extern::into_func);
        let (step, memory) =
            step.zip(store.data().memory).ok_or_else(|| format_err!("the guest lacks `step` or `memory`"))?;
        Ok((step.typed(store)?, memory))
    }
}

pub(super) fn memory_and_host<'a>(caller: &'a mut Caller<'_, Host>) -> Result<(&'a mut [u8], &'a mut Host)> {
    let memory = caller.data().memory.ok_or_else(|| format_err!("it called the host before it had started"))?;
    Ok(memory.data_and_store_mut(caller))
}

pub(super) fn span(memory: &mut [u8], pointer: u32, length: u32) -> Result<&mut [u8]> {
    let bytes = memory.get_mut(pointer as usize..).and_then(|rest| rest.get_mut(..length as usize));
    bytes.ok_or_else(|| format_err!("it passed the host a pointer outside its memory"))
}

fn receive(mut caller: Caller<'_, Host>, pointer: u32, length: u32) -> Result<()> {
    let (memory, host) = memory_and_host(&mut caller)?;
    let step = lock(&host.mailbox).step.take().filter(|step| step.len() == length as usize);
    span(memory, pointer, length)?
        .copy_from_slice(&step.ok_or_else(|| format_err!("it asked for a step that was not there"))?);
    Ok(())
}

fn send(caller: &mut Caller<'_, Host>, pointer: u32, length: u32) -> Result<()> {
    let (memory, host) = memory_and_host(caller)?;
    let report = span(memory, pointer, length)?.to_vec();
    // One report a step also keeps a guest from spending the host's time on copies.
    lock(&host.mailbox).report.replace(report).map_or(Ok(()), |_| Err(format_err!("it sent two reports for one step")))
}

async fn exchange(mut caller: Caller<'_, Host>, pointer: u32, length: u32) -> Result<u32> {
    send(&mut caller, pointer, length)?;
    let mailbox = &caller.data().mailbox;
    lock(mailbox).is_exchanging = true;
    // No waker is needed: `Instance::step` polls again once it has put the next step there.
    std::future::poll_fn(|_| match &*lock(mailbox) {
        Mailbox { is_exchanging: false, step: Some(step), .. } => Poll::Ready(Ok(step.len() as u32)),
        _ => Poll::Pending,
    })
    .await
}

fn panic(mut caller: Caller<'_, Host>, pointer: u32, length: u32) -> Result<()> {
    let (memory, host) = memory_and_host(&mut caller)?;
    let message = String::from_utf8_lossy(span(memory, pointer, length.min(MAX_LAST_WORDS as u32))?);
    lock(&host.mailbox).last_words = Some(message.into());
    Err(format_err!("it panicked"))
}

pub(crate) fn link(module: &Module) -> Result<Template> {
    let mut linker = Linker::new(module.engine());
    linker.func_wrap("wardian", "receive", receive)?;
    linker.func_wrap("wardian", "send", |mut caller: Caller<'_, Host>, pointer, length| {
        send(&mut caller, pointer, length)
    })?;
    linker.func_wrap_async("wardian", "exchange", |caller, (pointer, length)| {
        Box::new(exchange(caller, pointer, length))
    })?;
    linker.func_wrap("wardian", "panic", panic)?;
    programs::add_to(&mut linker)?;
    wasi::add_to(&mut linker)?;
    Ok(Template { linked: linker.instantiate_pre(module)?, step: module.get_export_index("step") })
}
