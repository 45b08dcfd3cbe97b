//! What a running guest may ask for. Every answer passes through here into the journal.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::Terms;
use super::journal::{Entry, Journal};
use crate::system::{Clocks, Seeds};
use crate::{Clock, Limits, Random};

/// All that can reach a guest other than its steps.
pub(crate) trait Inputs: Send {
    fn read_clock(&mut self, monotonic: bool) -> Duration;
    /// Only seeds hash tables: what scripts see comes from each run's own seed.
    fn random_bytes(&mut self) -> [u8; 32];
    fn may_grow_memory(&mut self, from: u64, to: u64) -> bool;
}

pub(crate) type SharedInputs = Arc<Mutex<dyn Inputs>>;

pub(crate) struct Link {
    pub clocks: Clocks,
    pub seeds: Seeds,
    pub journal: Journal,
    pub memory_limit: u64,
    /// The size of the guest's memory, which never shrinks.
    pub memory_size: u64,
    /// Growth is the host's doing, and no input of the guest's.
    pub(crate) is_restoring: bool,
    pub(crate) was_refused_memory: bool,
}

impl Link {
    pub fn new(clocks: Clocks, seeds: Seeds, limits: &Limits) -> Arc<Mutex<Self>> {
        Arc::new(Mutex::new(Self {
            clocks,
            seeds,
            journal: Journal::new(limits.journal),
            memory_limit: limits.memory,
            memory_size: 0,
            is_restoring: false,
            was_refused_memory: false,
        }))
    }

    /// Gives the same time and randomness whenever it is used.
    pub fn for_initializing() -> Arc<Mutex<Self>> {
        Self::new(Clocks::new(Clock::Off, Duration::ZERO), Seeds::new(Random::Off), &Limits::default())
    }

    /// Journals a step, and gives what its programs need to know.
    pub(crate) fn begin_step(&mut self, step: &[u8]) -> Terms {
        self.journal.record(Entry::Step, step);
        // Damaged ones make the replay diverge.
        let read = |entry| wardian_protocol::decode(entry).unwrap_or_default();
        Terms { memory_limit: self.memory_limit, replay: self.journal.coming_surprises().map(read) }
    }

    /// The journalled input of this kind in a replay, and otherwise a fresh one, which is journalled.
    fn input<const N: usize>(&mut self, kind: Entry, fresh: impl FnOnce(&mut Self) -> [u8; N]) -> [u8; N] {
        self.journal.replay_input(kind).unwrap_or_else(|| {
            let value = fresh(self);
            self.journal.record(kind, &value);
            value
        })
    }
}

impl Inputs for Link {
    fn read_clock(&mut self, monotonic: bool) -> Duration {
        let reading = self.input(Entry::Clock, |link| {
            let clock = link.clocks.read();
            if monotonic { clock.monotonic } else { clock.wall }.to_le_bytes()
        });
        Duration::from_nanos(u64::from_le_bytes(reading))
    }

    fn random_bytes(&mut self) -> [u8; 32] {
        self.input(Entry::Random, |link| link.seeds.next().unwrap_or_default())
    }

    fn may_grow_memory(&mut self, from: u64, to: u64) -> bool {
        let fits = to <= self.memory_limit;
        // Growth from nothing is instantiation.
        let allowed = if from == 0 || self.is_restoring {
            fits
        } else {
            self.input(Entry::Growth, |_| [fits.into()]) == [1] && fits
        };
        self.was_refused_memory |= !allowed;
        if allowed {
            self.memory_size = to;
        }
        allowed
    }
}
