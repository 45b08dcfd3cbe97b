//! Signals between processes, numbered as on Linux.

use std::cell::Cell;
use std::task::Poll;

use crate::{Exit, Pid, Process};

const NAMES: [&str; 31] = [
    "HUP", "INT", "QUIT", "ILL", "TRAP", "ABRT", "BUS", "FPE", "KILL", "USR1", "SEGV", "USR2", "PIPE", "ALRM", "TERM",
    "STKFLT", "CHLD", "CONT", "STOP", "TSTP", "TTIN", "TTOU", "URG", "XCPU", "XFSZ", "VTALRM", "PROF", "WINCH", "IO",
    "PWR", "SYS",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Signal(u8);

impl Signal {
    pub const HUP: Self = Self(1);
    pub const INT: Self = Self(2);
    pub const QUIT: Self = Self(3);
    pub const ABRT: Self = Self(6);
    pub const KILL: Self = Self(9);
    pub const SEGV: Self = Self(11);
    pub const PIPE: Self = Self(13);
    pub const ALRM: Self = Self(14);
    pub const TERM: Self = Self(15);
    pub const CHLD: Self = Self(17);
    pub const CONT: Self = Self(18);
    pub const STOP: Self = Self(19);

    pub fn all() -> impl Iterator<Item = Self> {
        (1..=NAMES.len() as u8).map(Self)
    }

    pub fn from_number(number: u8) -> Option<Self> {
        Self::all().find(|signal| signal.0 == number)
    }

    /// Reads a number, or a name in any case, with or without `SIG`.
    pub fn parse(text: &[u8]) -> Option<Self> {
        let text = str::from_utf8(text).ok()?.to_ascii_uppercase();
        let name = text.strip_prefix("SIG").unwrap_or(&text);
        text.parse().ok().and_then(Self::from_number).or_else(|| Self::all().find(|signal| signal.name() == name))
    }

    pub fn number(self) -> u8 {
        self.0
    }

    /// Without `SIG`.
    pub fn name(self) -> &'static str {
        NAMES[usize::from(self.0 - 1)]
    }

    fn bit(self) -> u32 {
        1 << self.0
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Disposition {
    Default,
    Ignore,
    /// Keep the signal for [`Process::take_signal`].
    Catch,
}

#[derive(Default)]
pub(crate) struct Signals {
    ignored: Cell<u32>,
    caught: Cell<u32>,
    pending: Cell<u32>,
    pub stopped: Cell<bool>,
}

impl Signals {
    pub fn inherit(&self, parent: &Self) {
        self.ignored.set(parent.ignored.get());
    }

    pub fn stop_catching(&self) {
        self.caught.set(0);
    }
}

impl Process {
    pub fn disposition(&self, signal: Signal) -> Disposition {
        match &self.0.signals {
            signals if signals.caught.get() & signal.bit() != 0 => Disposition::Catch,
            signals if signals.ignored.get() & signal.bit() != 0 => Disposition::Ignore,
            _ => Disposition::Default,
        }
    }

    /// Has no effect on `KILL` and `STOP`.
    pub fn set_disposition(&self, signal: Signal, disposition: Disposition) {
        if signal == Signal::KILL || signal == Signal::STOP {
            return;
        }
        let signals = &self.0.signals;
        for (set, meaning) in [(&signals.ignored, Disposition::Ignore), (&signals.caught, Disposition::Catch)] {
            set.set(if disposition == meaning { set.get() | signal.bit() } else { set.get() & !signal.bit() });
        }
    }

    /// Sends `signal` to the process behind this handle. If that may be the sender, tick afterwards.
    pub fn signal(&self, signal: Signal) {
        let signals = &self.0.signals;
        if signal == Signal::CONT && signals.stopped.replace(false) {
            self.wake();
        }
        match (self.disposition(signal), signal.name()) {
            (Disposition::Catch, _) => {
                signals.pending.set(signals.pending.get() | signal.bit());
                self.wake();
            }
            (Disposition::Ignore, _) | (_, "CHLD" | "CONT" | "URG" | "WINCH") => {}
            (_, "STOP" | "TSTP" | "TTIN" | "TTOU") => signals.stopped.set(true),
            _ => self.end(Exit::Signal(signal)),
        }
    }

    pub fn group(&self) -> Pid {
        self.0.group.get()
    }

    /// Makes this process the leader of a new group, which its children will join.
    pub fn lead_group(&self) {
        self.0.group.set(self.pid());
    }

    /// Signals every process in this one's group.
    pub fn signal_group(&self, signal: Signal) {
        self.processes().iter().filter(|other| other.group() == self.group()).for_each(|other| other.signal(signal));
    }

    #[inline]
    pub fn has_pending_signal(&self) -> bool {
        self.0.signals.pending.get() != 0
    }

    /// The lowest caught signal that has not been taken yet.
    pub fn take_signal(&self) -> Option<Signal> {
        let pending = &self.0.signals.pending;
        let signal = Signal::from_number(pending.get().trailing_zeros() as u8)?;
        pending.set(pending.get() & !signal.bit());
        Some(signal)
    }

    /// Waits until this process has a caught signal to take.
    pub async fn signal_arrives(&self) {
        std::future::poll_fn(|_| if self.has_pending_signal() { Poll::Ready(()) } else { Poll::Pending }).await;
    }
}
