//! Serves the guest's requests, none of which is taken on trust.

use std::time::Instant;

use wardian_protocol::mount::{Operation, PACKAGES_POINT, TOOLS_POINT};
use wardian_protocol::{Call, CallId, Refusal, RefusalKind, Request, Stream, Traced, encode};

use super::driver::{Completion, Driver, InFlight, Purpose};
use super::ending::Limit;
use crate::audit::Event;
use crate::setup::Setup;
use crate::{Effect, EffectOutcome, Stop};

const MAX_TRACE: usize = 4096;

impl Driver<'_> {
    pub(super) fn serve(&mut self, request: Request) {
        match request {
            Request::Write(stream, data) => self.write(stream, &data),
            Request::KilledJobs => self.killed_jobs = true,
            Request::Call(guest_id, Call::Blob(request)) => self.serve_blob(guest_id, request),
            _ if self.stop.is_some() => {}
            Request::Call(guest_id, call) => {
                // Checked here too, since one report may hold any number of calls.
                self.check_time();
                if self.stop.is_none() {
                    self.call(guest_id, call);
                }
            }
            Request::More(guest_id) => self.read_download(guest_id),
            Request::Abandon(guest_id) => {
                self.close_download(guest_id);
                self.in_flight.retain(|call| call.guest_id != guest_id);
                self.progress.asked.retain(|asked| asked.guest_id != guest_id);
                self.progress.stdin_calls.retain(|&id| id != guest_id);
            }
            Request::Trace(kind, text) if self.setup.guest_settings.trace && self.purpose == Purpose::Script => {
                let kind = if kind == Traced::Command { "command" } else { "write" };
                self.record(&Event::GuestReported {
                    kind,
                    text: String::from_utf8_lossy(&text[..text.len().min(MAX_TRACE)]),
                });
            }
            Request::Trace(..) => {}
        }
    }

    fn write(&mut self, stream: Stream, data: &[u8]) {
        let Setup { limits, system, .. } = &**self.setup;
        let (is_on, max_output, limit) = match (self.purpose, stream) {
            (Purpose::Script, Stream::Stdout) => (system.stdout, limits.output, Limit::Output),
            (Purpose::Script, Stream::Stderr) => (system.stderr, limits.output, Limit::Output),
            // A value has no honest reason to outgrow the memory that it came from.
            (Purpose::Command, _) => (true, limits.memory.saturating_mul(2), Limit::Memory),
        };
        let room = max_output.saturating_sub(self.progress.usage.output);
        let allowed = &data[..data.len().min(room.try_into().unwrap_or(usize::MAX))];
        self.progress.usage.output += allowed.len() as u64;
        if is_on && self.streams.write(stream, allowed).is_err() {
            self.halt(Stop::OutputClosed);
        } else if allowed.len() < data.len() {
            self.halt(limit);
        }
    }

    fn call(&mut self, guest_id: CallId, call: Call) {
        let limit = self.setup.limits.pending_calls as usize;
        // Bodies have a limit of their own.
        let reading = self.downloads.values().filter(|download| download.is_being_read()).count();
        let pending =
            self.in_flight.len().saturating_sub(reading) + self.progress.asked.len() + self.progress.stdin_calls.len();
        // Our guest queues calls past the limit, and makes one more at a time that it waits for at once.
        // Handlers that outlive their call get as much room again.
        let has_stragglers = self.purpose == Purpose::Script && self.calls.permit.calls() > 2 * limit + reading;
        if pending > limit || has_stragglers || (matches!(call, Call::Stream(..)) && !self.has_room_for_download()) {
            let message =
                format!("too many calls are still running: the pending_calls limit is {limit}; wait and try again");
            return self.refuse(guest_id, RefusalKind::Invalid, message);
        }
        let is_for_scripts = !matches!(call, Call::Stdin | Call::Program(_) | Call::Catalog(_) | Call::Mount { .. })
            || matches!(call, Call::Mount { operation: Operation::ReadEach(_), .. });
        if is_for_scripts && self.purpose == Purpose::Command {
            return self.refuse(guest_id, RefusalKind::Denied, "only a script may do that".into());
        }
        match call {
            Call::Blob(request) => self.serve_blob(guest_id, request),
            Call::Stdin => self.progress.stdin_calls.push_back(guest_id),
            Call::Tool { name, arguments } => self.call_tool(guest_id, &name, &arguments, None),
            Call::Command { name, arguments, input } => {
                self.call_tool(guest_id, &name, &arguments, Some(input.into_vec()))
            }
            Call::Program(name) => self.wanted_programs.push((guest_id, name)),
            Call::Catalog(query) => match self.setup.catalog(self.policy).answer(&query) {
                Ok(json) => self.answer(guest_id, Ok(json.to_string().into_bytes().into())),
                Err(message) => self.refuse(guest_id, RefusalKind::Unknown, message),
            },
            Call::Http(request) => self.begin_http(guest_id, request, None, None),
            Call::Transfer(request, manner) => self.begin_http(guest_id, request, Some(manner), None),
            Call::Stream(request, manner, streaming) => {
                self.begin_http(guest_id, request, Some(manner), Some(streaming))
            }
            Call::Mount { point, path, operation } if point == TOOLS_POINT => {
                self.answer(
                    guest_id,
                    Ok(encode(&self.setup.catalog(self.policy).serve_directory(&path, &operation)).into()),
                );
            }
            Call::Mount { point, path, operation } if point == PACKAGES_POINT => {
                self.answer(guest_id, Ok(encode(&self.setup.packages.serve(&path, &operation)).into()));
            }
            Call::Mount { point, path, operation } => self.use_mount(guest_id, &point, path, operation),
        }
    }

    pub(super) fn refuse(&mut self, guest_id: CallId, kind: RefusalKind, message: String) {
        self.answer(guest_id, Err(Refusal { kind, message }));
    }

    /// Runs `work` alongside the guest, and then `complete` with its result.
    pub(super) fn launch<T: Send + 'static>(
        &mut self,
        guest_id: CallId,
        work: impl Future<Output = T> + Send + 'static,
        complete: impl FnOnce(&mut Driver, CallId, T) + Send + 'static,
    ) {
        let work = Box::pin(async move {
            let result = work.await;
            Box::new(move |driver: &mut Driver, guest_id| complete(driver, guest_id, result)) as Completion
        });
        self.in_flight.push(InFlight { guest_id, work });
    }

    /// Notes an effect that is about to happen, and says whether it may.
    pub(super) fn begin_effect(&mut self, effect: Effect) -> bool {
        if self.calls.intents.as_mut().is_some_and(|intents| intents.begin(&effect).is_err()) {
            self.halt(Stop::Unrecorded);
            return false;
        }
        self.progress.effects.add(effect);
        true
    }

    pub(super) fn finish_effect(&mut self, id: &str, outcome: EffectOutcome) {
        self.progress.effects.settle(id, outcome);
        if let Some(intents) = &mut self.calls.intents {
            intents.finish(id, outcome);
        }
    }

    pub(super) fn record_result(&mut self, id: &str, outcome: EffectOutcome, started: Instant, bytes: usize) {
        self.finish_effect(id, outcome);
        self.record(&result_event(id, outcome, started, bytes));
    }
}

pub(super) fn result_event(id: &str, outcome: EffectOutcome, started: Instant, bytes: usize) -> Event<'_> {
    let duration_ms = started.elapsed().as_micros() as f64 / 1e3;
    Event::Result { call: id, outcome: outcome.as_str(), duration_ms, bytes: bytes as u64 }
}
