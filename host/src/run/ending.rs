//! Ends a run: keeps or undoes its state, and says why it stopped.

use std::io::{self, Write};

use wardian_capabilities::spelling::{show_duration, show_size};
use wardian_protocol::Stream;

use super::driver::{Driver, Ending};
use super::script::Sink;
use super::{EffectOutcome, Output, Paused, Stop, standing_effects};
use crate::audit::Event;
use crate::machine::Trap;

/// Standard output and error, each streamed or kept.
pub(super) struct Streams {
    sinks: [Option<Sink>; 2],
    kept: [Vec<u8>; 2],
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
    pub(super) fn end(mut self, ending: Ending) -> (Output, String) {
        self.in_flight.clear();
        self.progress.elapsed += self.since.elapsed();
        self.progress.usage.memory = self.sandbox.state.memory_size();
        let rolled_back = matches!(ending, Ending::Trapped(_));
        let (stop, status) = self.settle(ending);
        let mut locks = self.sandbox.mounts.release_locks();
        match stop {
            Some(Stop::Waiting) => self.progress.locks = locks,
            None => self.sandbox.mounts.released = locks.extract_if(.., |lock| !lock.was_lost()).collect(),
            Some(_) => {}
        }
        let status = stop.as_ref().map_or(status, Stop::status);
        let mut message = self.message(stop.as_ref(), rolled_back);
        if !message.is_empty() {
            message.insert_str(0, if self.streams.stderr_is_mid_line { "\n" } else { "" });
            let _ = self.streams.write(Stream::Stderr, message.as_bytes());
        }
        // The run is over whether or not these can be written.
        if let Some(limit @ (Stop::Timeout | Stop::Limit(_))) = &stop {
            let _ = self.sandbox.monitor.record(&Event::Limit { limit: limit.as_str() });
        }
        let (stopped, elapsed) = (stop.as_ref().map_or("exited", Stop::as_str), self.progress.elapsed);
        let elapsed_ms = elapsed.as_micros() as f64 / 1e3;
        let _ = self.sandbox.monitor.record(&Event::RunEnded { status, stopped, elapsed_ms, rolled_back });

        let Self { sandbox, mut progress, streams: Streams { kept: [stdout, stderr], .. }, stdin, killed_jobs, .. } =
            self;
        let (alerts, usage) = (std::mem::take(&mut sandbox.monitor.fired), progress.usage);
        let mut output =
            Output { stdout, stderr, status, stop, elapsed, rolled_back, alerts, usage, ..Output::default() };
        output.killed_jobs = killed_jobs;
        if output.stop == Some(Stop::Waiting) {
            progress.conditions = sandbox.conditions();
            progress.limits = Some(sandbox.setup.limits.clone());
            output.waiting = progress.unanswered().cloned().collect();
            output.effects = progress.effects.kept.clone();
            sandbox.paused = Some(Paused { progress, stdin, is_forked: false });
        } else {
            output.effects = std::mem::take(&mut progress.effects.kept);
        }
        (output, message)
    }

    fn settle(&mut self, ending: Ending) -> (Option<Stop>, u8) {
        match ending {
            Ending::Waiting => {
                self.sandbox.state.rest();
                (Some(Stop::Waiting), 0)
            }
            Ending::Exited(status) => {
                self.sandbox.state.commit();
                (self.stop.take(), status)
            }
            Ending::Trapped(trap) => {
                self.sandbox.state.roll_back();
                let stop = match trap {
                    Trap::Interrupted => self.stop.take().unwrap_or(Stop::Timeout),
                    Trap::Memory => Stop::Limit("memory"),
                    Trap::Stack => Stop::Limit("stack"),
                    Trap::Crashed(why) => Stop::Crashed(why),
                };
                (Some(stop), 0)
            }
        }
    }

    fn message(&self, stop: Option<&Stop>, rolled_back: bool) -> String {
        let (limits, effects) = (&self.sandbox.setup.limits, &self.progress.effects);
        let limit = |name, size| format!("it reached the {name} limit of {}", show_size(size));
        let (why, next) = match stop {
            None => {
                let unknown: Vec<_> =
                    effects.kept.iter().filter(|it| it.outcome == EffectOutcome::Unknown).cloned().collect();
                let list = standing_effects(&unknown, unknown.len() as u64);
                return if unknown.is_empty() {
                    list
                } else {
                    format!("wardian: some calls were left unfinished\n{list}")
                };
            }
            Some(Stop::Waiting | Stop::OutputClosed) => return String::new(),
            Some(Stop::Timeout) => (
                format!("it reached the time limit of {}", show_duration(self.progress.timeout)),
                "look for an endless loop or wait, or split the work over several runs",
            ),
            Some(Stop::Limit("memory")) => {
                (limit("memory", limits.memory), "work through the data in pieces, or remove files")
            }
            Some(Stop::Limit("output")) => {
                (limit("output", limits.output), "print less, or write to a file and read a part of it")
            }
            Some(Stop::Limit("script")) => (limit("script", limits.script), "put the data in a file"),
            Some(Stop::Limit("audit")) => (limit("audit", limits.audit), "make fewer or smaller calls"),
            Some(Stop::Limit(name)) => {
                (format!("it reached the {name} limit"), "look for endless recursion or very deep nesting")
            }
            Some(Stop::Cancelled) => ("it was interrupted".into(), ""),
            Some(Stop::Alert(alert)) => (format!("it set off the alert on {alert}"), "ask the user how to go on"),
            Some(Stop::Unrecorded) => {
                ("its next step could not be recorded, and was not taken".into(), "tell the user")
            }
            Some(Stop::Crashed(why)) => {
                (format!("the sandbox failed ({why})"), "this is a bug in Wardian; try another way")
            }
        };
        let state = if rolled_back { "are back as they were before this run" } else { "are kept" };
        let next = if next.is_empty() { String::new() } else { format!("  next: {next}\n") };
        let effects = standing_effects(&effects.kept, effects.total);
        format!("wardian: the run was stopped: {why}\n  the sandbox's files and variables {state}\n{effects}{next}")
    }
}
