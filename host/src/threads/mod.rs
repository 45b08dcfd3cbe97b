//! The few threads that the library keeps in place of an async runtime.
//!
//! Blocking tools, HTTP and standard input run on workers, so a run can end at its deadline without
//! them. No thread survives a `fork`, so each is started again in the child when it is needed.

mod per_process;
mod permit;
mod sweeper;
mod ticker;
pub(crate) mod workers;

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::Thread;
use std::time::{Duration, Instant};

pub(crate) use per_process::PerProcess;
pub(crate) use permit::Permit;
pub(crate) use sweeper::{Sweeper, Ticket};
#[cfg(target_os = "linux")]
pub(crate) use ticker::TICK;
pub(crate) use ticker::{Handle as TickerHandle, Ticker};

/// Waking a sleeping thread takes about this long, so a shorter wait is cheaper spent spinning.
const SPIN: Duration = Duration::from_micros(40);
/// A few microseconds' worth. Yielding without pause would slow the thread that we wait for, if it shares our core.
const PAUSES_PER_YIELD: u32 = 256;

/// Waits briefly for `is_ready`, without sleeping.
fn spin_until(is_ready: impl Fn() -> bool) -> bool {
    let start = Instant::now();
    loop {
        for _ in 0..PAUSES_PER_YIELD {
            if is_ready() {
                return true;
            }
            std::hint::spin_loop();
        }
        if start.elapsed() > SPIN {
            return false;
        }
        std::thread::yield_now();
    }
}

struct Unparker {
    thread: Thread,
    woken: AtomicBool,
}

impl Wake for Unparker {
    fn wake(self: Arc<Self>) {
        self.woken.store(true, Ordering::Release);
        self.thread.unpark();
    }
}

/// Runs a future on this thread.
pub(crate) fn block_on<T>(future: impl Future<Output = T>) -> T {
    let unparker = Arc::new(Unparker { thread: std::thread::current(), woken: AtomicBool::new(false) });
    let (waker, mut future) = (Waker::from(unparker.clone()), pin!(future));
    loop {
        if let Poll::Ready(value) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            return value;
        }
        spin_until(|| unparker.woken.load(Ordering::Acquire));
        while !unparker.woken.swap(false, Ordering::Acquire) {
            std::thread::park();
        }
    }
}
