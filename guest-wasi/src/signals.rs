//! Signals that a program catches, and its alarm.
//!
//! Nothing can interrupt a program's code, or it could not be replayed. So a caught signal ends the call that it waits
//! in with `EINTR`, and sets a flag in its memory, and its library then takes the signal and calls the handler.

use std::time::Duration;

use futures_lite::future::{or, pending};
use guest_kernel::{Disposition, Signal};

use crate::Program;
use crate::errno::{Errno, Result};

/// About a second of computing.
const MAX_DEAF_TURNS: u32 = 500;

#[derive(Default)]
pub(crate) struct Signals {
    /// Turns in a row that it has computed through, while a signal waited.
    deaf_turns: u32,
    /// The address of the flag.
    flag: Option<u32>,
    alarm: Option<Alarm>,
}

#[derive(Clone, Copy)]
struct Alarm {
    at: Duration,
    /// Zero for one that goes off once.
    interval: Duration,
}

pub(crate) fn signal_numbered(number: u32) -> Result<Signal> {
    u8::try_from(number).ok().and_then(Signal::from_number).ok_or(Errno::INVALID)
}

impl Program {
    /// Sounds the alarm if it is due, and tells the program of any signal that waits.
    pub(crate) fn note_signals(&mut self) {
        if let Some(Alarm { at, interval }) = self.signals.alarm
            && let now = self.process.monotonic()
            && at <= now
        {
            self.signals.alarm = (!interval.is_zero()).then(|| Alarm { at: now.saturating_add(interval), interval });
            self.process.signal(Signal::ALRM);
        }
        if let Some(flag) = self.signals.flag.filter(|_| self.process.has_pending_signal()) {
            // It fails while the program computes, and is tried again at its next call.
            let _ = self.memory.write_u32(flag, 1);
        }
    }

    /// After a turn with no call. A program that is too busy to take a signal gets its default action in the end.
    pub(crate) fn press_signals(&mut self) {
        self.signals.deaf_turns += u32::from(self.process.has_pending_signal());
        while self.signals.deaf_turns > MAX_DEAF_TURNS
            && let Some(signal) = self.process.take_signal()
        {
            let disposition = self.process.disposition(signal);
            self.process.set_disposition(signal, Disposition::Default);
            self.process.signal(signal);
            self.process.set_disposition(signal, disposition);
        }
        self.signals.deaf_turns %= MAX_DEAF_TURNS + 1;
    }

    /// Waits for `work`, unless a signal is caught first.
    pub(crate) async fn interruptible<T>(&mut self, work: impl Future<Output = T>) -> Result<T> {
        let mut work = std::pin::pin!(work);
        loop {
            let (process, alarm) = (&self.process, self.signals.alarm);
            let alarm = async {
                match alarm {
                    Some(alarm) => process.sleep_until(alarm.at).await,
                    None => pending().await,
                }
            };
            let interruption = async {
                or(process.signal_arrives(), alarm).await;
                None
            };
            if let Some(value) = or(async { Some(work.as_mut().await) }, interruption).await {
                return Ok(value);
            }
            self.note_signals();
            self.process.tick(0).await;
            if self.process.has_pending_signal() {
                return Err(Errno::INTERRUPTED);
            }
        }
    }

    /// `action` is 0 for the default, 1 to ignore it, or 2 to catch it.
    pub(crate) fn set_signal(&mut self, number: u32, action: u32, flag: u32) -> Result<()> {
        let signal = Some(signal_numbered(number)?).filter(|signal| ![Signal::KILL, Signal::STOP].contains(signal));
        let disposition = [Disposition::Default, Disposition::Ignore, Disposition::Catch].get(action as usize);
        let (signal, disposition) = signal.zip(disposition).ok_or(Errno::INVALID)?;
        self.process.set_disposition(signal, *disposition);
        self.signals.flag = Some(flag);
        Ok(())
    }

    /// Writes the number of a caught signal, or 0.
    pub(crate) fn take_signal(&mut self, out: u32) -> Result<()> {
        self.note_signals();
        self.signals.deaf_turns = 0;
        self.memory.write_u32(out, self.process.take_signal().map_or(0, |signal| signal.number().into()))
    }

    /// In nanoseconds; a `delay` of 0 clears it. Writes what the last one had left, and its interval.
    pub(crate) fn set_alarm(&mut self, delay: u64, interval: u64, out: u32) -> Result<()> {
        let now = self.process.monotonic();
        let earlier = self.signals.alarm.map(|alarm| [alarm.at.saturating_sub(now), alarm.interval]);
        self.memory.write_u64s(out, &earlier.unwrap_or_default().map(|time| time.as_nanos() as u64))?;
        let (at, interval) = (now.saturating_add(Duration::from_nanos(delay)), Duration::from_nanos(interval));
        self.signals.alarm = (delay > 0).then_some(Alarm { at, interval });
        Ok(())
    }
}
