//! Decides which process runs, and when the host gets its turn.
//!
//! Processes take turns in the order in which they were woken, and a slice is counted in work, never in time. So the
//! same steps always give the same order, which replay depends on.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::task::{Context, Poll, Waker};

use wardian_protocol::{Outcome, Request, State, Stream};

use crate::{Exit, Kernel, Process};

/// Units of work between two polls of the host: about a millisecond.
const SLICE: i32 = 20_000;
const SWITCH_COST: u32 = 4;
/// Slices that others get after the script has ended, so that `tee >(sort)` finishes its output.
const GRACE_SLICES: u32 = 200;
/// A script that can never move again would otherwise end at its deadline, with this status.
const DEADLOCK_STATUS: u8 = 124;

#[derive(Default)]
pub(crate) struct Scheduler {
    pub ready: RefCell<VecDeque<Process>>,
    /// The process being polled.
    pub current: RefCell<Option<Process>>,
    /// The script's own process.
    pub root: RefCell<Option<Process>>,
    pub fuel: Cell<i32>,
    slices_since_root_ended: Cell<u32>,
}

impl Scheduler {
    pub fn begin_slice(&self) {
        self.fuel.set(SLICE);
    }

    pub fn end_slice(&self) {
        self.fuel.set(-1);
    }

    /// Counts work, and says whether the slice is spent.
    #[inline]
    pub fn spend(&self, units: u32) -> bool {
        self.fuel.set(self.fuel.get().saturating_sub_unsigned(units));
        self.fuel.get() < 0
    }

    pub fn current(&self) -> Option<Process> {
        self.current.borrow().clone()
    }
}

/// The processes that wait for one thing.
#[derive(Default)]
pub(crate) struct Waiters(RefCell<Vec<Process>>);

impl Waiters {
    pub fn add_current(&self, kernel: &Kernel) {
        let mut waiters = self.0.borrow_mut();
        if let Some(current) = kernel.scheduler.current()
            && !waiters.contains(&current)
        {
            waiters.push(current);
        }
    }

    pub fn wake_all(&self) {
        self.0.borrow_mut().drain(..).for_each(|waiter| waiter.wake());
    }
}

impl Process {
    pub(crate) fn wake(&self) {
        if !self.0.woken.replace(true) && !self.0.is_running.get() {
            self.0.kernel.scheduler.ready.borrow_mut().push_back(self.clone());
        }
    }
}

impl Kernel {
    /// Runs processes until the slice is spent, all are blocked, or the run is over.
    pub fn run(&self) -> State {
        crate::stack::mark_base();
        loop {
            self.stop_if_due();
            if self.scheduler.spend(0) {
                self.end_overdue_grace();
                return State::Working;
            }
            let next = self.scheduler.ready.borrow_mut().pop_front();
            if let Some(process) = next {
                self.poll(&process);
            } else if let Some(exit) = self.root_exit() {
                self.end_background_jobs();
                return self.finish_run(exit.status());
            } else if let Some(waiting) = self.waiting_state() {
                return waiting;
            } else {
                self.emit(
                    Stream::Stderr,
                    b"wardian: deadlock: every process waits for another, so the run was ended\n",
                );
                self.kill_all();
                return self.finish_run(DEADLOCK_STATUS);
            }
        }
    }

    /// What to tell the host when nothing is ready, unless it could not help.
    fn waiting_state(&self) -> Option<State> {
        let until = self.timers.earliest();
        (until.is_some() || self.calls.any_pending() || self.downloads.any_pending())
            .then_some(State::Waiting { until })
    }

    fn poll(&self, process: &Process) {
        process.0.woken.set(false);
        self.scheduler.spend(SWITCH_COST);
        if process.0.signals.stopped.get() {
            return;
        }
        let Some(mut task) = process.0.task.take() else { return };
        self.scheduler.current.replace(Some(process.clone()));
        process.0.is_running.set(true);
        let result = task.as_mut().poll(&mut Context::from_waker(Waker::noop()));
        process.0.is_running.set(false);
        self.scheduler.current.take();
        match result {
            Poll::Ready(status) => process.end(Exit::Code(status)),
            Poll::Pending if process.is_alive() => {
                process.0.task.set(Some(task));
                if process.0.woken.get() {
                    self.scheduler.ready.borrow_mut().push_back(process.clone());
                }
            }
            Poll::Pending => {}
        }
    }

    fn root_exit(&self) -> Option<Exit> {
        self.scheduler.root.borrow().as_ref().map_or(Some(Exit::Code(0)), Process::exit)
    }

    fn end_overdue_grace(&self) {
        let slices = &self.scheduler.slices_since_root_ended;
        if self.root_exit().is_some() {
            slices.set(slices.get() + 1);
            if slices.get() > GRACE_SLICES {
                self.end_background_jobs();
            }
        }
    }

    /// Ends what a finished script has left running.
    fn end_background_jobs(&self) {
        if self.processes.borrow().is_empty() {
            return;
        }
        self.emit(
            Stream::Stderr,
            b"wardian: background jobs were still running when the script ended, and were stopped; \
              use `wait` to let them finish\n",
        );
        self.request(Request::KilledJobs);
        self.kill_all();
    }

    fn finish_run(&self, status: u8) -> State {
        self.scheduler.ready.borrow_mut().clear();
        self.scheduler.slices_since_root_ended.set(0);
        self.fifos.borrow_mut().clear();
        State::Done(Outcome::Exited(status))
    }
}
