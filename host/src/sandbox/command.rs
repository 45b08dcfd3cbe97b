//! Commands other than runs: they move data in and out, and may use no tool.

use std::time::{Duration, Instant};

use wardian_protocol::mount::Operation;
use wardian_protocol::{
    Answer, ByteBuf, Call, Event, Language, Outcome, Refusal, RefusalKind, Request, State, Stream, encode,
};

use super::Sandbox;
use crate::machine::Trap;
use crate::run::Backlog;
use crate::threads::block_on;
use crate::{Error, Result};

const MIN_TIME: Duration = Duration::from_secs(60);
const INPUT_CHUNK: usize = 1 << 20;

/// Why a command gave no value.
pub(super) enum Failure {
    Refused { errno: u8, message: String },
    Trapped(Trap),
}

impl std::fmt::Display for Failure {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Refused { message, .. } => formatter.write_str(message),
            Self::Trapped(trap) => trap.fmt(formatter),
        }
    }
}

impl Sandbox {
    /// Gives the command's value, or else what it wrote to standard output.
    pub(super) async fn command(&mut self, event: Event, input: &[u8]) -> Result<Result<Vec<u8>, Failure>> {
        let setup = self.setup.clone();
        if self.paused.is_some() {
            return Err(Error::Waiting);
        }
        self.state.begin(&setup).await?;
        self.mounts.begin_run();
        let mut events = self.state.configuration(&setup);
        events.push(event);
        let _ticking = setup.engine.ticker()?.ticking();
        let result = self.serve_command(events, input).await;
        match &result {
            Err(Failure::Trapped(_)) => self.state.roll_back(),
            _ => self.state.commit(),
        }
        Ok(result)
    }

    /// A `node` that was killed stays until it has saved `state`, and until then there is no image to take.
    pub(super) fn finish_kept_programs(&mut self) -> Result<()> {
        if self.state.has_kept_program() {
            // The guest has it save before any check. If that fails, the journal still serves.
            let _ = block_on(self.command(Event::Check(Language::Shell, ByteBuf::new()), &[]))?;
        }
        Ok(())
    }

    async fn serve_command(&mut self, mut events: Vec<Event>, input: &[u8]) -> Result<Vec<u8>, Failure> {
        let (mut started, patience) = (Instant::now(), MIN_TIME.max(self.setup.limits.timeout));
        let (mut input, mut written, mut complaint) = (input.chunks(INPUT_CHUNK), Vec::new(), Vec::new());
        loop {
            let report =
                self.state.step(events, &mut || started.elapsed() > patience).await.map_err(Failure::Trapped)?;
            events = Vec::new();
            let mut backlog = Backlog::new(self.setup.limits.memory);
            for request in report.requests {
                if started.elapsed() > patience {
                    return Err(Failure::Trapped(Trap::Interrupted));
                }
                match request {
                    Request::Write(Stream::Stdout, data) => written.extend_from_slice(&data),
                    Request::Write(Stream::Stderr, data) => complaint = data.into_vec(),
                    Request::Call(id, Call::Stdin) => {
                        events.push(Event::Answer(id, Ok(input.next().unwrap_or_default().to_vec().into())))
                    }
                    Request::Call(id, Call::Program(name)) => {
                        let loading = Instant::now();
                        events.push(Event::Answer(id, self.provide_for_command(&name).await?));
                        started += loading.elapsed();
                    }
                    Request::Call(id, call) => events.push(Event::Answer(id, self.answer_for_embedder(call))),
                    Request::Abandon(_) | Request::Trace(..) | Request::KilledJobs => {}
                }
                backlog.admit(&events).map_err(Failure::Trapped)?;
            }
            // A value has no honest reason to outgrow the memory that it came from.
            if written.len() as u64 > self.setup.limits.memory.saturating_mul(2) {
                return Err(Failure::Trapped(Trap::Memory));
            }
            match report.state {
                State::Done(Outcome::Value(value)) => return Ok(value.into_vec()),
                State::Done(Outcome::Exited(0)) => return Ok(written),
                State::Done(Outcome::Failed { errno, message }) => return Err(Failure::Refused { errno, message }),
                State::Done(Outcome::Exited(errno)) => {
                    return Err(Failure::Refused { errno, message: String::from_utf8_lossy(&complaint).trim().into() });
                }
                _ if started.elapsed() > patience => return Err(Failure::Trapped(Trap::Interrupted)),
                _ => {}
            }
        }
    }

    /// Checking a Python script takes Python, which may have to be compiled first.
    async fn provide_for_command(&mut self, name: &str) -> Result<Answer, Failure> {
        let refusal = |kind, message: &str| Ok(Err(Refusal { kind, message: message.into() }));
        let Some(wasm) = self.state.use_program(name, &self.setup) else {
            return refusal(RefusalKind::Unknown, "this program is not in this build of Wardian");
        };
        if !self.state.has_program(name) {
            match self.setup.engine.load_program(&wasm) {
                Ok(program) => self.state.provide(name, &program).await.map_err(Failure::Trapped)?,
                Err(why) => {
                    self.state.forget_program(name);
                    return refusal(RefusalKind::Failed, &why);
                }
            }
        }
        Ok(Ok(ByteBuf::new()))
    }

    /// The embedder's files may lie on a mount, under the same rules as a script's.
    fn answer_for_embedder(&mut self, call: Call) -> Result<ByteBuf, Refusal> {
        let refusal = |message: String| Refusal { kind: RefusalKind::Denied, message };
        match call {
            Call::Mount { point, path, operation } if point == wardian_protocol::mount::TOOLS_POINT => {
                Ok(encode(&self.catalog().serve_directory(&path, &operation)).into())
            }
            Call::Mount { point, path, operation } if point == wardian_protocol::mount::PACKAGES_POINT => {
                Ok(encode(&self.setup.packages.serve(&path, &operation)).into())
            }
            Call::Mount { operation: Operation::ReadEach(_), .. } => Err(refusal("only a script may do that".into())),
            Call::Mount { point, path, operation } => {
                let reply = self.mounts.access(&point, &path, operation).and_then(|access| {
                    let (operation, path, verdict) = (access.name(), access.shown_path().into(), access.verdict());
                    self.monitor.begin_run(self.setup.limits.audit);
                    let recorded = self.monitor.record(&crate::audit::Event::Mount { operation, path, verdict });
                    recorded.map_err(|_| crate::mount::errno::IO).and_then(|()| access.perform())
                });
                Ok(encode(&reply).into())
            }
            Call::Catalog(query) => {
                self.catalog().answer(&query).map(|json| json.to_string().into_bytes().into()).map_err(refusal)
            }
            _ => Err(refusal("only a script may do that".into())),
        }
    }
}
