//! Time, randomness and the standard streams: what a script gets without a grant.

use std::time::{Duration, Instant, SystemTime};

use crate::{Error, Result};

/// What the script's clock shows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Clock {
    /// The host's time.
    #[default]
    Real,
    /// Starts at this time when the sandbox is made, and runs at the real rate.
    StartingAt(SystemTime),
    /// Starts at 1970, and moves only by the script's own sleeps and counted work, so that
    /// nothing can be timed.
    Off,
}

/// Where the script's random numbers come from.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Random {
    /// The host's entropy.
    #[default]
    Real,
    /// The same numbers for the same seed. Not for secrets.
    Seed(u64),
    /// No entropy enters: as with seed 0.
    Off,
}

/// The `[system]` table of a manifest.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct System {
    /// Default real.
    pub clock: Clock,
    /// Default real.
    pub random: Random,
    /// When false, standard input is empty.
    pub stdin: bool,
    /// When false, the script's standard output is dropped.
    pub stdout: bool,
    /// When false, the script's standard error is dropped.
    pub stderr: bool,
}

impl Default for System {
    fn default() -> Self {
        Self { clock: Clock::Real, random: Random::Real, stdin: true, stdout: true, stderr: true }
    }
}

pub(crate) fn entropy<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(Error::engine)?;
    Ok(bytes)
}

/// The seeds that one sandbox gives its guest.
#[derive(Clone, Copy)]
pub(crate) struct Seeds {
    /// `None` draws each from the host.
    pub key: Option<[u8; 32]>,
    pub drawn: u64,
}

impl Seeds {
    pub fn new(random: Random) -> Self {
        let key = |seed: u64| blake3::derive_key("wardian random seed 1", &seed.to_le_bytes());
        let key = match random {
            Random::Real => None,
            Random::Seed(seed) => Some(key(seed)),
            Random::Off => Some(key(0)),
        };
        Self { key, drawn: 0 }
    }

    pub fn next(&mut self) -> Result<[u8; 32]> {
        self.drawn = self.drawn.wrapping_add(1);
        self.key.map_or_else(entropy, |key| Ok(blake3::keyed_hash(&key, &self.drawn.to_le_bytes()).into()))
    }

    /// A stream of its own, for a fork.
    pub fn split(&mut self) -> Result<Self> {
        Ok(Self { key: self.key.map(|_| self.next()).transpose()?, drawn: 0 })
    }
}

/// One sandbox's clocks.
#[derive(Clone, Copy)]
pub(crate) struct Clocks {
    mode: Clock,
    /// The monotonic reading at `running_since`.
    base: Duration,
    /// `None` while the clock stands still.
    running_since: Option<Instant>,
}

impl Clocks {
    pub fn new(mode: Clock, monotonic: Duration) -> Self {
        let mut clocks = Self { mode, base: monotonic, running_since: None };
        clocks.resume();
        clocks
    }

    pub fn monotonic(&self) -> Duration {
        self.base.saturating_add(self.running_since.map(|since| since.elapsed()).unwrap_or_default())
    }

    pub fn read(&self) -> wardian_protocol::Clock {
        let monotonic = self.monotonic();
        let since_1970 = |time: SystemTime| time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        let wall = match self.mode {
            Clock::Real => since_1970(SystemTime::now()),
            Clock::StartingAt(start) => since_1970(start).saturating_add(monotonic),
            Clock::Off => monotonic,
        };
        let nanoseconds = |time: Duration| time.as_nanos().try_into().unwrap_or(u64::MAX);
        wardian_protocol::Clock { monotonic: nanoseconds(monotonic), wall: nanoseconds(wall) }
    }

    /// Waiting for approval does not count on the script's timers.
    pub fn pause(&mut self) {
        self.base = self.monotonic();
        self.running_since = None;
    }

    pub fn resume(&mut self) {
        if self.mode != Clock::Off {
            self.running_since.get_or_insert_with(Instant::now);
        }
    }

    /// Moves a clock that is off, which nothing else does.
    pub fn pass(&mut self, time: Duration) {
        if self.mode == Clock::Off {
            self.base = self.base.saturating_add(time);
        }
    }
}
