//! Time and timers.
//!
//! The clock moves only when the host says so, which the host journals, so a replay sees the same times. Timers wake in
//! the order of their deadlines, and those with equal deadlines in the order that they were set.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll};
use std::time::Duration;

use guest_vfs::Nanoseconds;
use wardian_protocol::Clock;

use crate::{Kernel, Process};

/// A deadline, and a number that keeps equal deadlines apart and in order.
type TimerKey = (u64, u64);

#[derive(Default)]
pub(crate) struct Timers {
    clock: Cell<Clock>,
    sleepers: RefCell<BTreeMap<TimerKey, Process>>,
    created: Cell<u64>,
}

impl Timers {
    pub fn earliest(&self) -> Option<u64> {
        self.sleepers.borrow().first_key_value().map(|(&(deadline, _), _)| deadline)
    }
}

impl Kernel {
    pub(crate) fn advance_clock(&self, clock: Clock) {
        self.timers.clock.set(clock);
        self.vfs.advance_clock(clock.wall.into());
        let mut sleepers = self.timers.sleepers.borrow_mut();
        while let Some(first) = sleepers.first_entry().filter(|first| first.key().0 <= clock.monotonic) {
            first.remove().wake();
        }
    }

    fn read_clock(&self) -> Clock {
        self.advance_clock(self.host.clock());
        self.timers.clock.get()
    }
}

impl Process {
    /// The time of day.
    pub fn now(&self) -> Nanoseconds {
        self.0.kernel.read_clock().wall.into()
    }

    /// The time of day when the host was last heard from, which costs nothing to ask.
    pub fn coarse_now(&self) -> Nanoseconds {
        self.0.kernel.timers.clock.get().wall.into()
    }

    /// A clock for measuring intervals.
    pub fn monotonic(&self) -> Duration {
        Duration::from_nanos(self.0.kernel.read_clock().monotonic)
    }

    pub fn sleep(&self, duration: Duration) -> Sleep {
        self.sleep_until(self.monotonic().saturating_add(duration))
    }

    /// Waits until [`Process::monotonic`] reaches `deadline`.
    pub fn sleep_until(&self, deadline: Duration) -> Sleep {
        let kernel = self.0.kernel.clone();
        let serial = kernel.timers.created.replace(kernel.timers.created.get() + 1);
        Sleep { kernel, key: (deadline.as_nanos().try_into().unwrap_or(u64::MAX), serial) }
    }
}

#[must_use = "it does nothing unless awaited"]
pub struct Sleep {
    kernel: Rc<Kernel>,
    key: TimerKey,
}

impl Future for Sleep {
    type Output = ();

    fn poll(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<()> {
        let timers = &self.kernel.timers;
        if self.key.0 <= timers.clock.get().monotonic {
            // Whoever sleeps may be waiting for a mounted file to change.
            self.kernel.vfs.expire_mounts();
            return Poll::Ready(());
        }
        timers.sleepers.borrow_mut().extend(self.kernel.scheduler.current().map(|sleeper| (self.key, sleeper)));
        Poll::Pending
    }
}

impl Drop for Sleep {
    fn drop(&mut self) {
        let sleeper = self.kernel.timers.sleepers.borrow_mut().remove(&self.key);
        drop(sleeper);
    }
}
