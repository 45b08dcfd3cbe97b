//! The state that all processes share, and its traffic with the host.
//!
//! All that the kernel learns of the outside comes in steps and clock readings, and all that it asks goes in reports.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::{Rc, Weak};

use guest_vfs::{Result, Vfs};
use hashbrown::HashMap;
use rand_chacha::ChaCha12Rng;
use rand_chacha::rand_core::SeedableRng;
use wardian_protocol::{ByteBuf, Clock, Event, Quotas, Report, Request, State, Step, Stream, Traced};

use crate::calls::{Calls, HostFiles};
use crate::clock::Timers;
use crate::databases::Companion;
use crate::downloads::Downloads;
use crate::exec::{InstalledMain, install_file};
use crate::pipe::Pipe;
use crate::range_locks::RangeLock;
use crate::scheduler::Scheduler;
use crate::{Pid, Process, Program};

/// Output beyond this ends the slice, so that the host can stream it.
const OUTPUT_BATCH: usize = 128 * 1024;

/// The way out of the guest while its stack is not empty.
pub trait Host {
    /// Hands over a report, and waits for the next step.
    fn exchange(&self, report: Report) -> Step;
    /// Reads the clocks.
    fn clock(&self) -> Clock;
}

pub struct Kernel {
    pub(crate) host: Box<dyn Host>,
    pub(crate) vfs: Vfs,
    pub(crate) programs: BTreeMap<&'static str, Program>,
    pub(crate) quotas: Cell<Quotas>,
    pub(crate) scheduler: Scheduler,
    pub(crate) processes: RefCell<BTreeMap<Pid, Process>>,
    pub(crate) last_pid: Cell<Pid>,
    pub(crate) timers: Timers,
    pub(crate) calls: Calls,
    pub(crate) downloads: Downloads,
    pub(crate) random: RefCell<ChaCha12Rng>,
    /// The pipes behind open FIFOs, by inode.
    pub(crate) fifos: RefCell<HashMap<u64, Weak<Pipe>>>,
    pub(crate) locks: RefCell<Vec<crate::file::Lock>>,
    /// The paths of partial files that are yet to be removed.
    pub(crate) abandoned: RefCell<Vec<Vec<u8>>>,
    pub(crate) range_locks: RefCell<Vec<RangeLock>>,
    pub(crate) companions: RefCell<Vec<Companion>>,
    /// The embedder's commands, which stand before built-in programs of the same name.
    pub(crate) installed: RefCell<BTreeMap<String, InstalledMain>>,
    pub(crate) has_tools: Cell<bool>,
    /// The directory that the first run starts in.
    pub(crate) start: RefCell<Rc<[u8]>>,
    is_tracing: Cell<bool>,
    outbox: RefCell<Vec<Request>>,
    output_in_outbox: Cell<usize>,
}

impl Kernel {
    /// A kernel with `programs` installed in `/usr/bin`.
    pub fn new(host: Box<dyn Host>, programs: impl IntoIterator<Item = Program>) -> Result<Rc<Self>> {
        let vfs = Vfs::new()?;
        let programs: BTreeMap<_, _> = programs.into_iter().map(|program| (program.name, program)).collect();
        for program in programs.values() {
            install_file(&vfs, program.name)?;
        }
        let kernel = Self {
            host,
            vfs,
            programs,
            quotas: Cell::default(),
            scheduler: Scheduler::default(),
            processes: RefCell::default(),
            last_pid: Cell::new(crate::lifecycle::ROOT_PID),
            timers: Timers::default(),
            calls: Calls::default(),
            downloads: Downloads::default(),
            random: RefCell::new(ChaCha12Rng::from_seed([0; 32])),
            fifos: RefCell::default(),
            locks: RefCell::default(),
            abandoned: RefCell::default(),
            range_locks: RefCell::default(),
            companions: RefCell::default(),
            installed: RefCell::default(),
            has_tools: Cell::new(false),
            start: RefCell::new(guest_vfs::HOME.into()),
            is_tracing: Cell::new(false),
            outbox: RefCell::default(),
            output_in_outbox: Cell::new(0),
        };
        kernel.set_quotas(Quotas::default());
        let kernel = Rc::new(kernel);
        kernel.vfs.set_remote(Box::new(HostFiles(Rc::downgrade(&kernel))));
        Ok(kernel)
    }

    pub fn vfs(&self) -> &Vfs {
        &self.vfs
    }

    pub fn set_quotas(&self, quotas: Quotas) {
        self.quotas.set(quotas);
        self.vfs.set_quota(quotas.file_bytes, quotas.files.into());
    }

    pub fn set_tracing(&self, is_on: bool) {
        self.is_tracing.set(is_on);
    }

    pub(crate) fn trace(&self, kind: Traced, text: impl FnOnce() -> Vec<u8>) {
        if self.is_tracing.get() {
            self.request(Request::Trace(kind, text().into()));
        }
    }

    /// Takes in a step, and returns the events that are not the kernel's business.
    pub fn accept(&self, step: Step) -> Vec<Event> {
        self.scheduler.begin_slice();
        self.advance_clock(step.clock);
        let mut others = Vec::new();
        for event in step.events {
            match event {
                Event::Answer(id, answer) => self.calls.answer(id, answer),
                Event::Attach { call, path, data } => self.calls.attach(call, path, data),
                Event::Body(id, piece) => self.downloads.add(id, piece),
                Event::Stop => self.kill_all(),
                Event::Reseed(seed) => _ = self.random.replace(ChaCha12Rng::from_seed(seed)),
                other => others.push(other),
            }
        }
        others
    }

    /// Everything that the host has not been told yet.
    pub fn report(&self, state: State) -> Report {
        self.output_in_outbox.set(0);
        Report { requests: self.outbox.take(), state }
    }

    /// Polls the host without emptying the stack.
    pub(crate) fn exchange(&self, state: State) {
        self.accept(self.host.exchange(self.report(state)));
    }

    pub(crate) fn request(&self, request: Request) {
        self.outbox.borrow_mut().push(request);
    }

    pub(crate) fn emit(&self, stream: Stream, data: &[u8]) {
        let mut outbox = self.outbox.borrow_mut();
        match outbox.last_mut() {
            Some(Request::Write(last, bytes)) if *last == stream => bytes.extend_from_slice(data),
            _ => outbox.push(Request::Write(stream, ByteBuf::from(data))),
        }
        self.output_in_outbox.set(self.output_in_outbox.get() + data.len());
        if self.output_in_outbox.get() >= OUTPUT_BATCH {
            self.scheduler.end_slice();
        }
    }
}
