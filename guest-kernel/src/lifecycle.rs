//! Starting processes, ending them and waiting for them.
//!
//! A process ends once, and its exit then never changes. Killing it drops its future, so whatever must happen on every
//! way out belongs in a `Drop`.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::task::Poll;

use guest_vfs::{Errno, Result};
use rand_chacha::ChaCha12Rng;
use rand_chacha::rand_core::SeedableRng;
use wardian_protocol::Stream;

use crate::process::Inner;
use crate::signal::Signals;
use crate::{File, Kernel, Pid, Process, Signal, Task};

/// Every run has the same `$$`, as the commands of one lasting shell do.
pub(crate) const ROOT_PID: Pid = 100;
const MAX_PID: Pid = 1 << 22;
const SPAWN_COST: u32 = 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Code(u8),
    Signal(Signal),
}

impl Exit {
    /// As a shell shows it in `$?`.
    pub fn status(self) -> u8 {
        match self {
            Self::Code(code) => code,
            Self::Signal(signal) => 128 + signal.number(),
        }
    }
}

impl Kernel {
    /// The process of a new run, not yet started. It has the working directory and umask of the last one.
    pub fn new_root(self: &Rc<Self>, seed: [u8; 32], has_tools: bool) -> Process {
        self.random.replace(ChaCha12Rng::from_seed(seed));
        self.has_tools.set(has_tools);
        let root = self.blank_process(ROOT_PID, 1, self.cwd());
        let standard = [File::stdin(self), File::output(self, Stream::Stdout), File::output(self, Stream::Stderr)];
        root.0.descriptors.replace(standard.map(Some).into());
        if let Some(previous) = self.scheduler.root.replace(Some(root.clone())) {
            root.set_umask(previous.umask());
        }
        root
    }

    /// A process for work between runs, which is never started and has no descriptors.
    pub fn service_process(self: &Rc<Self>) -> Process {
        self.blank_process(1, 0, self.start.borrow().clone())
    }

    /// Sets where the first run, and the embedder's relative paths, start. Says whether no run has been before.
    pub fn set_start(&self, directory: &[u8]) -> bool {
        self.start.replace(directory.into());
        self.scheduler.root.borrow().is_none()
    }

    /// Where the next run starts.
    pub fn cwd(&self) -> Rc<[u8]> {
        self.scheduler.root.borrow().as_ref().map_or_else(|| self.start.borrow().clone(), Process::cwd)
    }

    fn blank_process(self: &Rc<Self>, pid: Pid, parent: Pid, cwd: Rc<[u8]>) -> Process {
        Process(Rc::new(Inner {
            kernel: self.clone(),
            pid,
            parent,
            group: Cell::new(pid),
            args: RefCell::default(),
            env: RefCell::default(),
            cwd: RefCell::new(cwd),
            umask: Cell::new(0o022),
            descriptors: RefCell::default(),
            signals: Signals::default(),
            task: Cell::new(None),
            exit: Cell::new(None),
            exit_waiters: Default::default(),
            woken: Cell::new(false),
            is_running: Cell::new(false),
        }))
    }

    fn next_pid(&self) -> Pid {
        loop {
            let pid = if self.last_pid.get() >= MAX_PID { ROOT_PID + 1 } else { self.last_pid.get() + 1 };
            self.last_pid.set(pid);
            if !self.processes.borrow().contains_key(&pid) {
                return pid;
            }
        }
    }

    /// Lets go of every process. Each holds the kernel, which could otherwise never be dropped.
    pub fn shut_down(&self) {
        self.kill_all();
        self.scheduler.root.take();
        self.scheduler.ready.take();
    }

    pub(crate) fn kill_all(&self) {
        for process in self.processes.take().into_values() {
            process.end(Exit::Signal(Signal::KILL));
        }
    }
}

impl Process {
    /// A child with copies of this process's descriptors, directory, environment and ignored signals.
    ///
    /// Adjust it through the handle, then [`Process::start`] it.
    pub fn fork(&self) -> Result<Self> {
        let kernel = &self.0.kernel;
        kernel.scheduler.spend(SPAWN_COST);
        if !self.is_alive() {
            return Err(Errno::Killed);
        }
        if kernel.processes.borrow().len() >= self.quotas().processes as usize {
            return Err(Errno::ProcessLimit);
        }
        let child = kernel.blank_process(kernel.next_pid(), self.pid(), self.cwd());
        child.0.group.set(self.0.group.get());
        child.0.args.replace(self.args());
        child.set_env(self.env());
        child.set_umask(self.umask());
        child.0.descriptors.replace(self.0.descriptors.borrow().clone());
        child.0.signals.inherit(&self.0.signals);
        Ok(child)
    }

    /// Makes `task` the code of a forked process. It first runs when the caller next waits.
    pub fn start(&self, task: impl Future<Output = u8> + 'static) {
        self.start_boxed(Box::pin(task));
    }

    pub(crate) fn start_boxed(&self, task: Task) {
        self.0.task.set(Some(task));
        self.0.kernel.processes.borrow_mut().insert(self.pid(), self.clone());
        self.wake();
    }

    /// Whether this is the process of the run's own script.
    pub fn is_root(&self) -> bool {
        self.pid() == ROOT_PID
    }

    /// How the process ended, if it has.
    pub fn exit(&self) -> Option<Exit> {
        self.0.exit.get()
    }

    pub fn is_alive(&self) -> bool {
        self.exit().is_none()
    }

    /// [`Process::wait`], for use in `poll_fn` when waiting for any of several.
    pub fn poll_exit(&self) -> Poll<Exit> {
        if self.is_alive() {
            self.0.exit_waiters.add_current(&self.0.kernel);
        }
        self.exit().map_or(Poll::Pending, Poll::Ready)
    }

    /// Waits for the process behind this handle to end.
    pub async fn wait(&self) -> Exit {
        std::future::poll_fn(|_| self.poll_exit()).await
    }

    /// Every live process, in order of pid.
    pub fn processes(&self) -> Vec<Self> {
        self.0.kernel.processes.borrow().values().cloned().collect()
    }

    pub fn find_process(&self, pid: Pid) -> Result<Self> {
        self.0.kernel.processes.borrow().get(&pid).cloned().ok_or(Errno::NoSuchProcess)
    }

    pub(crate) fn end(&self, exit: Exit) {
        if !self.is_alive() {
            return;
        }
        self.0.exit.set(Some(exit));
        let kernel = &self.0.kernel;
        kernel.processes.borrow_mut().remove(&self.pid());
        if self.0.is_running.get() {
            // Its future cannot be dropped from under it, so make its next tick yield.
            kernel.scheduler.end_slice();
        }
        drop(self.0.task.take());
        drop(self.0.descriptors.take());
        self.0.exit_waiters.wake_all();
        if let Ok(parent) = self.find_process(self.parent_pid()) {
            parent.signal(Signal::CHLD);
        }
    }
}
