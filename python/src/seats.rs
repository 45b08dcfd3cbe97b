//! Lets only one busy run compute for each core.
//!
//! Each run has a thread. Were hundreds of them ready at once, the thread that holds Python's lock would wait its turn
//! among them, and the event loop with it.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::mpsc::{SyncSender, sync_channel};

use crate::lock;

struct Seats {
    free: usize,
    waiting: VecDeque<SyncSender<()>>,
    /// A child made by `fork` has none of the threads that sit or wait.
    process: u32,
}

static SEATS: Mutex<Seats> = Mutex::new(Seats { free: 0, waiting: VecDeque::new(), process: 0 });

pub struct Seat(());

impl Seat {
    /// Waits for one, in order of arrival.
    pub fn take() -> Self {
        let mut seats = lock(&SEATS);
        if seats.process != std::process::id() {
            let free = std::thread::available_parallelism().map_or(1, usize::from);
            *seats = Seats { free, waiting: VecDeque::new(), process: std::process::id() };
        }
        if let Some(left) = seats.free.checked_sub(1) {
            seats.free = left;
            return Self(());
        }
        let (give, given) = sync_channel(1);
        seats.waiting.push_back(give);
        drop(seats);
        let _ = given.recv();
        Self(())
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        let mut seats = lock(&SEATS);
        match seats.waiting.pop_front() {
            Some(next) => _ = next.send(()),
            None => seats.free += 1,
        }
    }
}
