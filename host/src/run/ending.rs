//! Ends a run: keeps or undoes its state, and says why it stopped.
//!
//! However a run ends, the sandbox is left in a state from which it can run again.

use std::io::{self, Write};

use wardian_capabilities::units::{show_duration, show_size};
use wardian_protocol::{Outcome, Stream};

use super::Condition;
use super::driver::{Driver, Ending};
use super::script::Sink;
use crate::audit::Event;
use crate::instance::Trap;
use crate::outcome::standing_effects;
use crate::{EffectOutcome, Output, Stop};

/// The limits that end a run.
#[derive(Clone, Copy)]
pub(super) enum Limit {
    Memory,
    Stack,
    Output,
    Script,
    Audit,
    Journal,
}

/// A [`Stop`], with its limit as a value and not a name.
pub(super) enum Reason {
    Limit(Limit),
    /// Why a session's files cannot be loaded or stored.
    Files(String),
    Other(Stop),
}

impl From<Limit> for Reason {
    fn from(limit: Limit) -> Self {
        Self::Limit(limit)
    }
}

impl From<Stop> for Reason {
    fn from(stop: Stop) -> Self {
        Self::Other(stop)
    }
}

impl From<Reason> for Stop {
    fn from(reason: Reason) -> Self {
        match reason {
            Reason::Limit(Limit::Memory) => Self::Limit("memory"),
            Reason::Limit(Limit::Stack) => Self::Limit("stack"),
            Reason::Limit(Limit::Output) => Self::Limit("output"),
            Reason::Limit(Limit::Script) => Self::Limit("script"),
            Reason::Limit(Limit::Audit) => Self::Limit("audit"),
            Reason::Limit(Limit::Journal) => Self::Limit("journal"),
            Reason::Files(why) => Self::Crashed(why),
            Reason::Other(stop) => stop,
        }
    }
}

/// Standard output and error, each streamed or kept.
#[derive(Default)]
pub(super) struct Streams {
    sinks: [Option<Sink>; 2],
    pub kept: [Vec<u8>; 2],
    stderr_is_mid_line: bool,
}

impl Streams {
    pub fn new(stdout: Option<Sink>, stderr: Option<Sink>) -> Self {
        Self { sinks: [stdout, stderr], kept: Default::default(), stderr_is_mid_line: false }
    }

    pub fn write(&mut self, stream: Stream, data: &[u8]) -> io::Result<()> {
        let index = usize::from(stream == Stream::Stderr);
        if let (Stream::Stderr, Some(&last)) = (stream, data.last()) {
            self.stderr_is_mid_line = last != b'\n';
        }
        match &mut self.sinks[index] {
            Some(sink) => sink.write_all(data).and_then(|()| sink.flush()),
            None => self.kept[index].write_all(data),
        }
    }
}

impl Driver<'_> {
    /// Also returns what the host itself has added to standard error.
    pub(super) fn end(&mut self, ending: Ending) -> (Output, String) {
        self.progress.elapsed += self.since.elapsed();
        self.progress.usage.memory = self.state.memory_size();
        let rolled_back = !matches!(ending, Ending::Waiting | Ending::Done(Outcome::Exited(_)));
        let (reason, status) = self.settle(ending);
        let mut message = self.message(reason.as_ref(), rolled_back);
        let stop = reason.map(Stop::from);
        let mut locks = self.mounts.release_locks();
        match stop {
            Some(Stop::Waiting) => self.progress.locks = locks,
            None => self.mounts.released = locks.extract_if(.., |lock| !lock.was_lost()).collect(),
            Some(_) => {}
        }
        let status = stop.as_ref().map_or(status, Stop::status);
        if !message.is_empty() {
            message.insert_str(0, if self.streams.stderr_is_mid_line { "\n" } else { "" });
            let _ = self.streams.write(Stream::Stderr, message.as_bytes());
        }
        // The run is over whether or not these can be written.
        if let Some(limit @ (Stop::Timeout | Stop::Limit(_))) = &stop {
            let _ = self.monitor.record(&Event::Limit { limit: limit.as_str() });
        }
        let (stopped, elapsed) = (stop.as_ref().map_or("exited", Stop::as_str), self.progress.elapsed);
        let elapsed_ms = elapsed.as_micros() as f64 / 1e3;
        let _ = self.monitor.record(&Event::RunEnded { status, stopped, elapsed_ms, rolled_back });

        let (progress, [stdout, stderr]) = (&mut self.progress, std::mem::take(&mut self.streams.kept));
        let (alerts, usage) = (std::mem::take(&mut self.monitor.fired), progress.usage);
        let mut output =
            Output { stdout, stderr, status, stop, elapsed, rolled_back, alerts, usage, ..Output::default() };
        output.killed_jobs = self.killed_jobs;
        if output.stop == Some(Stop::Waiting) {
            progress.conditions = Condition::all_of(self.setup, self.policy);
            progress.limits = Some(self.setup.limits.clone());
            output.waiting = progress.unanswered().cloned().collect();
            output.effects = progress.effects.kept.clone();
        } else {
            output.effects = std::mem::take(&mut progress.effects.kept);
        }
        (output, message)
    }

    /// Keeps the guest's state or undoes it. Gives why it stopped, or else its status.
    pub(super) fn settle(&mut self, ending: Ending) -> (Option<Reason>, u8) {
        let trap = match ending {
            Ending::Waiting => {
                self.state.rest();
                return (Some(Stop::Waiting.into()), 0);
            }
            Ending::Done(Outcome::Exited(status)) => {
                self.state.commit();
                return (self.stop.take(), status);
            }
            Ending::Done(_) => Trap::Crashed("it ended a run with no status".into()),
            Ending::Trapped(trap) => trap,
        };
        self.state.roll_back();
        let reason = match trap {
            // The guest traps so that it is rolled back.
            _ if let Some(reason) = self.stop.take_if(|reason| matches!(reason, Reason::Files(_))) => reason,
            Trap::Interrupted => self.stop.take().unwrap_or(Stop::Timeout.into()),
            Trap::Memory => Limit::Memory.into(),
            Trap::Stack => Limit::Stack.into(),
            Trap::Crashed(why) => Stop::Crashed(why).into(),
        };
        (Some(reason), 0)
    }

    fn message(&self, reason: Option<&Reason>, rolled_back: bool) -> String {
        let effects = &self.progress.effects;
        let Some(reason) = reason else {
            let unknown =
                Vec::from_iter(effects.kept.iter().filter(|it| it.outcome == EffectOutcome::Unknown).cloned());
            let list = standing_effects(&unknown, unknown.len() as u64);
            return if unknown.is_empty() { list } else { format!("wardian: some calls were left unfinished\n{list}") };
        };
        let Some((why, next)) = self.explain(reason) else { return String::new() };
        let state = if rolled_back { "are back as they were before this run" } else { "are kept" };
        let next = if next.is_empty() { String::new() } else { format!("  next: {next}\n") };
        let effects = standing_effects(&effects.kept, effects.total);
        format!("wardian: the run was stopped: {why}\n  the sandbox's files and variables {state}\n{effects}{next}")
    }

    /// What happened, and what a model should do next. `None` if there is nothing to tell it.
    pub(super) fn explain(&self, reason: &Reason) -> Option<(String, &'static str)> {
        let limits = &self.setup.limits;
        let limit = |name, size| format!("it reached the {name} limit of {}", show_size(size));
        Some(match reason {
            Reason::Limit(Limit::Memory) => {
                (limit("memory", limits.memory), "work through the data in pieces, or remove files")
            }
            Reason::Limit(Limit::Stack) => {
                ("it reached the stack limit".into(), "look for endless recursion or very deep nesting")
            }
            Reason::Limit(Limit::Output) => {
                (limit("output", limits.output), "print less, or write to a file and read a part of it")
            }
            Reason::Limit(Limit::Script) => (limit("script", limits.script), "put the data in a file"),
            Reason::Limit(Limit::Audit) => (limit("audit", limits.audit), "make fewer or smaller calls"),
            Reason::Limit(Limit::Journal) => (
                limit("journal", limits.journal)
                    + ", so it cannot wait for approval; the call that needs it was not made",
                "make that call in a new run, before any large download or read",
            ),
            Reason::Files(why) => (why.clone(), "tell the user"),
            Reason::Other(Stop::Timeout) => (
                format!("it reached the time limit of {}", show_duration(self.progress.timeout)),
                "look for an endless loop or wait, or split the work over several runs",
            ),
            Reason::Other(Stop::Cancelled) => ("it was interrupted".into(), ""),
            Reason::Other(Stop::Alert(alert)) => {
                (format!("it set off the alert on {alert}"), "ask the user how to go on")
            }
            Reason::Other(Stop::Unrecorded) => {
                ("its next step could not be recorded, and was not taken".into(), "tell the user")
            }
            Reason::Other(Stop::Crashed(why)) => {
                (format!("the sandbox failed ({why})"), "this is a bug in Wardian; try another way")
            }
            Reason::Other(_) => return None,
        })
    }
}
