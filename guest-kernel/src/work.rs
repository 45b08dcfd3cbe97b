//! Counts work, so that busy processes take turns and the host is polled at repeatable points.
//!
//! A process is stopped only where it awaits. So what it does between two ticks must be short whatever its input: a
//! deadline waits for it, and then has to trap the whole guest. Work is counted and never timed, so a replay takes the
//! same turns.

use std::task::Poll;

use crate::{Kernel, Process};

impl Kernel {
    /// Lets everything else that is ready run first. A killed process never comes back from it.
    pub(crate) async fn yield_now(&self) {
        let mut yielded = false;
        std::future::poll_fn(|_| {
            if std::mem::replace(&mut yielded, true) {
                return Poll::Ready(());
            }
            self.scheduler.current().inspect(Process::wake);
            Poll::Pending
        })
        .await;
    }

    /// Counts work, and yields if the slice is spent or the caller has been killed.
    #[inline]
    pub(crate) async fn tick(&self, units: u32) {
        if self.scheduler.spend(units) {
            self.yield_now().await;
        }
    }
}

impl Process {
    /// Counts `units` of work, each about 50 ns, and gives others a turn when one is due.
    ///
    /// Every loop that could run for long must call this, unless it reads or writes a file.
    #[inline]
    pub async fn tick(&self, units: u32) {
        self.0.kernel.tick(units).await;
    }

    /// [`Process::tick`] in two halves: counts, and says whether to call [`Process::yield_now`].
    #[inline]
    pub fn spend(&self, units: u32) -> bool {
        self.0.kernel.scheduler.spend(units)
    }

    /// Whether so many more bytes fit in the memory limit. An allocation that does not fit ends the whole run, so code
    /// whose needs can grow without bound asks first, and fails by itself. A small amount is taken to fit.
    pub fn has_room_for(&self, bytes: usize) -> bool {
        let mut probe = Vec::<u8>::new();
        bytes < 1 << 16 || std::hint::black_box(&mut probe).try_reserve_exact(bytes).is_ok()
    }

    /// Lets everything else that is ready run first.
    pub async fn yield_now(&self) {
        self.0.kernel.yield_now().await;
    }
}
