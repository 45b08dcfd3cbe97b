//! Waiting for synchronous engines, which cannot return to the scheduler and so run it themselves.
//!
//! The waiting process is buried under whatever it runs, and cannot move until that returns. So
//! it never starts a blocking reader that its own output feeds, and a pipe that only a buried or
//! held-back process could drain grows instead of blocking.

use std::pin::pin;
use std::task::{Context, Poll, Waker};

use guest_vfs::{Errno, Result};
use wardian_protocol::State;

use crate::{File, Kernel, Process, stack};

impl Process {
    /// Declares that this process may wait for its input with [`Process::block_on`].
    pub async fn declare_blocking(&self) {
        self.0.reads_blocking.set(true);
        if self.0.kernel.scheduler.stack.borrow().len() > 1 {
            self.yield_now().await;
        }
    }

    /// [`Process::tick`] for synchronous code. Fails once the process has been killed: unwind then.
    #[inline]
    pub fn tick_blocking(&self, units: u32) -> Result<()> {
        if self.spend(units) {
            self.0.kernel.take_turn();
        }
        self.require_alive()
    }

    /// Runs other processes until `future` is ready.
    ///
    /// Fails with `Killed` if this process is, and with `Deadlock` if only a buried process could help.
    pub fn block_on<T>(&self, future: impl Future<Output = T>) -> Result<T> {
        self.block_unless(future, &|| false)
    }

    /// Also fails with `Deadlock` once nothing can run and `is_hopeless` says that waiting will not help.
    fn block_unless<T>(&self, future: impl Future<Output = T>, is_hopeless: &dyn Fn() -> bool) -> Result<T> {
        let mut future = pin!(future);
        let mut was_woken = false;
        let result = loop {
            if let Err(killed) = self.require_alive() {
                break Err(killed);
            }
            was_woken |= self.0.woken.replace(false);
            if let Poll::Ready(value) = future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
                break Ok(value);
            }
            if let Err(errno) = self.run_others_until_woken(is_hopeless) {
                break Err(errno);
            }
        };
        // The wake-up may have been meant for something that the process's own future waits for.
        self.0.woken.set(was_woken || self.0.woken.get());
        result
    }

    /// [`File::write_all`] for synchronous code.
    pub fn write_blocking(&self, file: &File, data: &[u8]) -> Result<()> {
        for piece in data.chunks(crate::CHUNK) {
            if !file.is_writable() && !self.feeds_stuck_process() {
                match self.block_unless(file.writable(), &|| self.feeds_stuck_process()) {
                    Ok(()) | Err(Errno::Deadlock) => {}
                    Err(errno) => return Err(errno),
                }
            }
            self.require_alive()?;
            file.write_now(piece)?;
            self.tick_blocking(0)?;
        }
        Ok(())
    }

    fn require_alive(&self) -> Result<()> {
        if self.is_alive() { Ok(()) } else { Err(Errno::Killed) }
    }

    fn run_others_until_woken(&self, is_hopeless: &dyn Fn() -> bool) -> Result<()> {
        let kernel = &self.0.kernel;
        loop {
            let progressed = kernel.take_turn();
            if self.0.woken.get() || !self.is_alive() {
                return Ok(());
            }
            if progressed || kernel.end_background_jobs() {
                continue;
            }
            if is_hopeless() {
                return Err(Errno::Deadlock);
            }
            if let Some(waiting) = kernel.waiting_state() {
                kernel.exchange(waiting);
                continue;
            }
            if self.stretch_buried_inputs() {
                continue;
            }
            // A process held back is the last hope. If it does wait for us, it gets the error.
            let held_back = kernel.scheduler.ready.borrow_mut().pop_front().ok_or(Errno::Deadlock)?;
            if stack::is_half_used() {
                kernel.scheduler.ready.borrow_mut().push_front(held_back);
                return Err(Errno::Deadlock);
            }
            kernel.poll(&held_back);
        }
    }

    /// What we wait for may come from a process that waits to feed one under us, as `tee` does.
    fn stretch_buried_inputs(&self) -> bool {
        let buried = self.0.kernel.scheduler.stack.borrow();
        let is_starved = |reader: &Process| {
            let shares_writer = |writer: &Process| writer.feeds(self) && writer.feeds(reader);
            reader != self && self.0.kernel.processes.borrow().values().any(shares_writer)
        };
        let stretch = |reader: &Process| reader.0.descriptors.borrow().iter().flatten().any(File::stretch_pipe);
        buried.iter().filter(|reader| is_starved(reader)).any(stretch)
    }

    fn feeds(&self, reader: &Self) -> bool {
        self.0.kernel.fed_by(std::slice::from_ref(self)).contains(reader)
    }

    fn feeds_stuck_process(&self) -> bool {
        let is_stuck = |process: &Process| process.0.on_stack.get() || process.0.reads_blocking.get();
        self.0.kernel.fed_by(std::slice::from_ref(self)).iter().any(is_stuck)
    }
}

impl Kernel {
    /// Polls the host if that is due, and each ready process that may run. Says whether any did.
    fn take_turn(&self) -> bool {
        let mut progressed = false;
        self.poll_host_if_due();
        let waiting = if stack::is_half_used() { 0 } else { self.scheduler.ready.borrow().len() };
        for _ in 0..waiting {
            let Some(process) = self.scheduler.ready.borrow_mut().pop_front() else { break };
            if self.must_hold_back(&process) {
                self.scheduler.ready.borrow_mut().push_back(process);
            } else {
                self.poll(&process);
                self.poll_host_if_due();
                progressed = true;
            }
        }
        progressed
    }

    fn poll_host_if_due(&self) {
        if self.scheduler.spend(0) {
            self.end_overdue_grace();
            self.exchange(State::Working);
        }
    }

    fn must_hold_back(&self, process: &Process) -> bool {
        process.0.reads_blocking.get() && self.fed_by(&self.scheduler.stack.borrow()).contains(process)
    }

    /// The other processes that the output of `sources` reaches, through any number of pipes.
    fn fed_by(&self, sources: &[Process]) -> Vec<Process> {
        let mut unreached: Vec<_> = self.processes.borrow().values().cloned().collect();
        unreached.retain(|process| !sources.contains(process));
        let (mut reached, mut writers) = (Vec::new(), sources.to_vec());
        while let Some(writer) = writers.pop() {
            let outputs = writer.0.descriptors.borrow().clone();
            let feeds = |input: &File| outputs.iter().flatten().any(|output| output.feeds(input));
            let readers = unreached.extract_if(.., |reader| reader.0.descriptors.borrow().iter().flatten().any(feeds));
            for reader in readers {
                writers.push(reader.clone());
                reached.push(reader);
            }
        }
        reached
    }
}
