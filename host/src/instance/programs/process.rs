//! One running program: a call of `_start` that is suspended whenever it is not the program's turn.
//!
//! The suspended call owns the store, so only the program's side can reach its memory. The kernel's side leaves an order
//! in a mailbox and polls the call, and the import that the program waits in carries the order out.

use std::pin::Pin;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

use wardian_protocol::program::{RawCall, Turn};
use wasmtime::{AsContextMut, Caller, Extern, Memory, ResourceLimiter, Result, Store, Trap, format_err};

use super::{Budget, ProgramCode};
use crate::lock;

/// Charged for each program's native stack and tables, which it mostly leaves untouched.
const OVERHEAD: u64 = 1 << 20;
const MAX_TABLE_ELEMENTS: usize = 1 << 17;

enum Order {
    Read { address: u32, length: usize },
    Write { address: u32 },
    Return(u32),
}

#[derive(Default)]
struct Mailbox {
    /// The call that the program waits in.
    call: Option<RawCall>,
    order: Option<Order>,
    /// What has been read, or is to be written.
    bytes: Vec<u8>,
    was_in_bounds: bool,
}

/// What both sides have.
struct Shared {
    mailbox: Mutex<Mailbox>,
    budget: Arc<Budget>,
    charged: AtomicU64,
    was_refused_memory: AtomicBool,
}

impl Shared {
    fn charge(&self, bytes: u64) -> Result<()> {
        if !self.budget.charge(bytes) {
            self.was_refused_memory.store(true, Relaxed);
            // An error, and not a failed `memory.grow`: a program that went on could give a wrong answer.
            return Err(format_err!("out of memory"));
        }
        self.charged.fetch_add(bytes, Relaxed);
        Ok(())
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.budget.refund(self.charged.load(Relaxed));
    }
}

/// The data of a program's store.
pub(super) struct Side {
    shared: Arc<Shared>,
    memory: Option<Memory>,
}

impl ResourceLimiter for Side {
    fn memory_growing(&mut self, current: usize, desired: usize, maximum: Option<usize>) -> Result<bool> {
        // Past the program's own maximum, growth fails in the same way every time.
        let is_possible = maximum.is_none_or(|maximum| desired <= maximum);
        if is_possible { self.shared.charge(desired.saturating_sub(current) as u64).map(|()| true) } else { Ok(false) }
    }

    fn memory_grow_failed(&mut self, error: wasmtime::Error) -> Result<()> {
        self.shared.was_refused_memory.store(true, Relaxed);
        Err(error)
    }

    fn table_growing(&mut self, _: usize, desired: usize, _: Option<usize>) -> Result<bool> {
        Ok(desired <= MAX_TABLE_ELEMENTS)
    }

    fn tables(&self) -> usize {
        1
    }
}

/// The body of every import: waits for the kernel's result, and copies what it asks for meanwhile.
pub(super) async fn relay(caller: &mut Caller<'_, Side>, call: RawCall) -> Result<u32> {
    let memory = caller.data().memory.or_else(|| caller.get_export("memory").and_then(Extern::into_memory));
    caller.data_mut().memory = memory;
    let (memory, side) = memory.ok_or_else(|| format_err!("it has no memory"))?.data_and_store_mut(&mut *caller);
    lock(&side.shared.mailbox).call = Some(call);
    // No waker is needed: whoever leaves an order polls.
    let result = std::future::poll_fn(|_| {
        let Mailbox { order, bytes, was_in_bounds, .. } = &mut *lock(&side.shared.mailbox);
        let copied = match order.take() {
            None => return Poll::Pending,
            Some(Order::Return(result)) => return Poll::Ready(result),
            Some(Order::Read { address, length }) => {
                let span = memory.get(address as usize..).and_then(|rest| rest.get(..length));
                span.map(|span| span.clone_into(bytes))
            }
            Some(Order::Write { address }) => {
                let span = memory.get_mut(address as usize..).and_then(|rest| rest.get_mut(..bytes.len()));
                span.map(|span| span.copy_from_slice(bytes))
            }
        };
        *was_in_bounds = copied.is_some();
        Poll::Pending
    })
    .await;
    // The ticks that passed while it waited were not its own.
    caller.as_context_mut().set_epoch_deadline(1);
    Ok(result)
}

type Run = Pin<Box<dyn Future<Output = Result<()>> + Send>>;

pub(super) struct Process {
    /// `None` once it has ended.
    run: Option<Run>,
    shared: Arc<Shared>,
}

impl Process {
    /// Nothing is instantiated before its first turn.
    pub fn new(code: &Arc<ProgramCode>, budget: &Arc<Budget>) -> Self {
        let (mailbox, charged, was_refused_memory) = Default::default();
        let shared = Arc::new(Shared { mailbox, budget: budget.clone(), charged, was_refused_memory });
        let (code, side) = (code.clone(), Side { shared: shared.clone(), memory: None });
        let run = async move {
            side.shared.charge(OVERHEAD)?;
            let (_slot, linked) = code.reserve()?;
            let mut store = Store::new(linked.module().engine(), side);
            store.limiter(|side| side);
            store.epoch_deadline_async_yield_and_update(1);
            store.set_epoch_deadline(1);
            let instance = linked.instantiate_async(&mut store).await?;
            instance.get_typed_func::<(), ()>(&mut store, "_start")?.call_async(&mut store, ()).await
        };
        Self { run: Some(Box::pin(run)), shared }
    }

    pub fn size(&self) -> u64 {
        self.shared.charged.load(Relaxed)
    }

    pub fn has_ended(&self) -> bool {
        self.run.is_none()
    }

    /// Gives `result` to the call that it waits in, if there is one, without running it.
    pub fn answer(&mut self, result: u32) -> Turn {
        let mut mailbox = lock(&self.shared.mailbox);
        if mailbox.call.take().is_some() {
            mailbox.order = Some(Order::Return(result));
        }
        Turn::Preempted
    }

    pub fn resume(&mut self, result: u32, call: &mut [[u8; 8]]) -> Turn {
        self.answer(result);
        if let Poll::Ready(ending) = self.poll() {
            return ending;
        }
        let Some(made) = lock(&self.shared.mailbox).call else { return Turn::Preempted };
        call.iter_mut().zip(made).for_each(|(field, value)| *field = value.to_le_bytes());
        Turn::Served
    }

    pub fn read(&mut self, address: u32, buffer: &mut [u8]) -> Turn {
        let turn = self.copy(Order::Read { address, length: buffer.len() });
        if turn == Turn::Served {
            buffer.copy_from_slice(&lock(&self.shared.mailbox).bytes);
        }
        turn
    }

    pub fn write(&mut self, address: u32, data: &[u8]) -> Turn {
        data.clone_into(&mut lock(&self.shared.mailbox).bytes);
        self.copy(Order::Write { address })
    }

    /// Its memory can be reached only while it waits in a call: how far it has computed differs in a replay.
    fn copy(&mut self, order: Order) -> Turn {
        match &mut *lock(&self.shared.mailbox) {
            Mailbox { call: None, .. } => return Turn::Over,
            mailbox => (mailbox.order, mailbox.was_in_bounds) = (Some(order), false),
        }
        match self.poll() {
            Poll::Ready(ending) => ending,
            Poll::Pending if lock(&self.shared.mailbox).was_in_bounds => Turn::Served,
            Poll::Pending => Turn::Over,
        }
    }

    fn poll(&mut self) -> Poll<Turn> {
        let Some(run) = &mut self.run else { return Poll::Ready(Turn::Over) };
        let result = std::task::ready!(run.as_mut().poll(&mut Context::from_waker(Waker::noop())));
        self.run = None;
        Poll::Ready(match result.as_ref().map_err(|error| error.downcast_ref()) {
            Ok(()) => Turn::Over,
            Err(_) if self.shared.was_refused_memory.load(Relaxed) => Turn::OutOfMemory,
            Err(Some(Trap::StackOverflow)) => Turn::StackOverflow,
            Err(Some(Trap::UnreachableCodeReached)) => Turn::Aborted,
            Err(_) => Turn::Faulted,
        })
    }
}
