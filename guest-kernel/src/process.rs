//! A process, and the attributes that its children inherit.
//!
//! A [`Process`] is a handle, and keeping one keeps nothing running. What a child inherits is a copy: its `cd` or its
//! closing a descriptor never reaches its parent. The open files behind the descriptors are shared, offsets and all.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use guest_vfs::{Errno, Result};
use rand_chacha::rand_core::RngCore;
use wardian_protocol::Quotas;

use crate::scheduler::Waiters;
use crate::signal::Signals;
use crate::{Env, Exit, File, Kernel, Task};

pub type Pid = u32;
pub type Descriptor = u32;

/// A handle on a process: one's own, or a child's. Cloning it makes no new process.
#[derive(Clone)]
pub struct Process(pub(crate) Rc<Inner>);

pub(crate) struct Inner {
    pub kernel: Rc<Kernel>,
    pub pid: Pid,
    pub parent: Pid,
    pub group: Cell<Pid>,
    pub args: RefCell<Rc<[Vec<u8>]>>,
    pub env: RefCell<Env>,
    pub cwd: RefCell<Rc<[u8]>>,
    pub umask: Cell<u32>,
    pub descriptors: RefCell<Vec<Option<File>>>,
    pub signals: Signals,
    pub task: Cell<Option<Task>>,
    pub exit: Cell<Option<Exit>>,
    pub exit_waiters: Waiters,
    pub woken: Cell<bool>,
    pub is_running: Cell<bool>,
}

impl PartialEq for Process {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

impl Process {
    pub fn pid(&self) -> Pid {
        self.0.pid
    }

    pub fn parent_pid(&self) -> Pid {
        self.0.parent
    }

    /// The command line, the program's name first.
    pub fn args(&self) -> Rc<[Vec<u8>]> {
        self.0.args.borrow().clone()
    }

    pub fn set_args(&self, args: Vec<Vec<u8>>) {
        self.0.args.replace(args.into());
    }

    pub fn env(&self) -> Env {
        self.0.env.borrow().clone()
    }

    pub fn set_env(&self, env: Env) {
        self.0.env.replace(env);
    }

    /// The working directory: absolute, with no links or dots in it.
    pub fn cwd(&self) -> Rc<[u8]> {
        self.0.cwd.borrow().clone()
    }

    /// Sets it without looking, for a directory that was saved and may be gone.
    pub fn set_cwd(&self, path: &[u8]) {
        self.0.cwd.replace(path.into());
    }

    pub fn umask(&self) -> u32 {
        self.0.umask.get()
    }

    pub fn set_umask(&self, mask: u32) {
        self.0.umask.set(mask & 0o777);
    }

    pub fn quotas(&self) -> Quotas {
        self.0.kernel.quotas.get()
    }

    /// Unpredictable bytes, from a stream that the host seeds for each run.
    pub fn fill_random(&self, buffer: &mut [u8]) {
        self.0.kernel.random.borrow_mut().fill_bytes(buffer);
    }

    pub fn random(&self) -> u64 {
        self.0.kernel.random.borrow_mut().next_u64()
    }

    /// What `descriptor` is open on.
    pub fn file(&self, descriptor: Descriptor) -> Result<File> {
        self.0.descriptors.borrow().get(descriptor as usize).cloned().flatten().ok_or(Errno::BadDescriptor)
    }

    /// Whether `descriptor` is all that has its file open, so that what this process leaves unread is lost.
    pub fn is_only_holder(&self, descriptor: Descriptor) -> bool {
        self.0.descriptors.borrow().get(descriptor as usize).is_some_and(|it| it.as_ref().is_some_and(File::is_unique))
    }

    /// Whether this process, or one that it descends from, can write to `reader`. That one may be waiting for us.
    pub fn is_fed_from_above(&self, reader: &File) -> bool {
        let processes = self.0.kernel.processes.borrow();
        let line = std::iter::successors(Some(self), |process| processes.get(&process.parent_pid()));
        let feeds = |process: &Self| process.0.descriptors.borrow().iter().flatten().any(|file| file.feeds(reader));
        line.take(processes.len()).any(feeds)
    }

    /// Points `descriptor` at `file`, or closes it, and returns what it was open on.
    pub fn replace_file(&self, descriptor: Descriptor, file: Option<File>) -> Result<Option<File>> {
        if descriptor >= self.quotas().descriptors {
            return Err(Errno::BadDescriptor);
        }
        let mut descriptors = self.0.descriptors.borrow_mut();
        if descriptors.len() <= descriptor as usize {
            descriptors.resize(descriptor as usize + 1, None);
        }
        Ok(std::mem::replace(&mut descriptors[descriptor as usize], file))
    }

    pub fn set_file(&self, descriptor: Descriptor, file: File) -> Result<()> {
        self.replace_file(descriptor, Some(file)).map(drop)
    }

    pub fn close(&self, descriptor: Descriptor) {
        let _ = self.replace_file(descriptor, None);
    }

    pub fn close_all(&self) {
        drop(self.0.descriptors.take());
    }

    /// Gives `file` the first free descriptor from `lowest` up.
    pub fn add_file(&self, lowest: Descriptor, file: File) -> Result<Descriptor> {
        let mut candidates = lowest..self.quotas().descriptors;
        let descriptor = candidates.find(|&candidate| self.file(candidate).is_err()).ok_or(Errno::DescriptorLimit)?;
        self.set_file(descriptor, file)?;
        Ok(descriptor)
    }
}
