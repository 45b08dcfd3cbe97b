//! The loop of a run: step the guest, serve its requests, wait, and step it again.

use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use wardian_protocol::{Answer, CallId, Event, Outcome, Refusal, RefusalKind, Run, State};

use super::ending::Streams;
use super::partial_files::PartialFiles;
use super::{Backlog, Cancel, Input, Output, Paused, Progress, Script, Stop, Work};
use crate::audit::{self, Objection};
use crate::machine::Trap;
use crate::sandbox::Recording;
use crate::threads::TickerHandle;
use crate::{Error, Result, Sandbox};

/// How many ticks of the epoch a guest may go on computing once it should have stopped. Ticks are
/// counted, and not time, so that a busy machine does not turn a polite stop into a rollback.
const GRACE_TICKS: u32 = 12;
/// One pass over a large value, such as a search or freeing it, cannot stop halfway. So a guest that has grown past the
/// usual size gets this many more ticks for each MiB, up to a second's worth.
const GRACE_TICKS_PER_MIB: u64 = 4;
const USUAL_MEMORY: u64 = 16 << 20;
const MAX_EXTRA_TICKS: u64 = 500;
/// Making and dropping the instances of programs is the host's work, which the guest's slices do not count.
const GRACE_TICKS_FOR_PROGRAMS: u64 = 250;
/// What a clock that is off moves for a slice of work.
const SLICE: Duration = Duration::from_millis(1);
const FOREVER: Duration = Duration::from_secs(100 * 365 * 86_400);

/// Finishes a call on the run's own thread, once the slow part is over.
pub(super) type Completion = Box<dyn FnOnce(&mut Driver, CallId) + Send>;

pub(super) struct InFlight {
    pub guest_id: CallId,
    pub work: Pin<Box<dyn Future<Output = Completion> + Send>>,
}

pub(super) struct Driver<'a> {
    pub sandbox: &'a mut Sandbox,
    pub progress: Progress,
    pub streams: Streams,
    pub stdin: Input,
    pub in_flight: Vec<InFlight>,
    pub partial_files: PartialFiles,
    /// The programs that the guest waits for, by name.
    pub wanted_programs: Vec<(CallId, String)>,
    /// For the next step.
    pub events: Vec<Event>,
    /// The first reason to stop. Once there is one, nothing more is served.
    pub stop: Option<Stop>,
    pub killed_jobs: bool,
    pub deadline: Instant,
    /// When `progress.elapsed` was last true.
    pub since: Instant,
    ticker: TickerHandle<'a>,
    cancel: Option<Cancel>,
    overdue_ticks: u32,
}

pub(super) enum Ending {
    Exited(u8),
    Trapped(Trap),
    Waiting,
}

pub(crate) async fn drive(sandbox: &mut Sandbox, script: Script) -> Result<Output> {
    let Script { work, name, args, timeout, stdin, stdout, stderr, cancel, record } = script;
    let setup = sandbox.setup.clone();
    let ticker = setup.engine.ticker()?;
    let is_new = matches!(work, Work::Start { .. });
    match (&sandbox.paused, is_new) {
        (Some(_), true) => return Err(Error::Waiting),
        (None, false) => return Err(Error::NotWaiting("no run is waiting for approval".into())),
        (None, true) => sandbox.state.begin(&setup).await?,
        (Some(paused), false) => {
            if matches!(work, Work::Resume) {
                paused.progress.require_same_setting(sandbox)?;
            }
            sandbox.state.revive(&setup).await?;
        }
    }
    // Bringing a saved guest back is not the script's time.
    let since = Instant::now();
    let recording = record.map(|sink| Recording::start(&mut sandbox.state, sink)).transpose()?;
    let Paused { mut progress, stdin, is_forked } = sandbox.paused.take().unwrap_or_else(|| Paused {
        progress: Progress { timeout: timeout.unwrap_or(setup.limits.timeout), ..Progress::default() },
        stdin: if setup.system.stdin { stdin } else { Input::default() },
        is_forked: false,
    });
    sandbox.monitor.begin_run(setup.limits.audit);
    sandbox.mounts.released.append(&mut progress.locks);
    sandbox.mounts.begin_run();
    let mut driver = Driver {
        events: sandbox.state.configuration(&setup),
        streams: Streams::new(stdout, stderr),
        in_flight: Vec::new(),
        partial_files: PartialFiles::default(),
        wanted_programs: Vec::new(),
        stop: None,
        killed_jobs: false,
        deadline: since,
        overdue_ticks: 0,
        sandbox,
        progress,
        stdin,
        since,
        ticker,
        cancel,
    };
    driver.start_clock(since);
    if is_forked {
        driver.events.push(Event::Reseed(driver.sandbox.state.next_seed()?));
    }
    match work {
        Work::Start { language, code } => driver.start(language, code, name, args)?,
        Work::Resume => {
            driver.record(&audit::Event::RunResumed);
            driver.check_time();
        }
        Work::Abort => driver.halt(Stop::Cancelled),
    }
    let earlier_output = driver.progress.usage.output;
    let _unlocking = driver.sandbox.mounts.unlock_on_drop();
    let ending = driver.run().await;
    if !matches!(ending, Ending::Waiting) {
        driver.remove_partial_files();
    }
    let (output, message) = driver.end(ending);
    recording.map_or(Ok(()), |recording| recording.finish(sandbox, &output, message, earlier_output))?;
    Ok(output)
}

impl Driver<'_> {
    fn start(
        &mut self,
        language: crate::Language,
        code: Vec<u8>,
        name: Option<String>,
        args: Vec<Vec<u8>>,
    ) -> Result<()> {
        const MAX_AUDITED: usize = 64 * 1024;
        let script = String::from_utf8_lossy(&code[..code.len().min(MAX_AUDITED)]);
        self.record(&audit::Event::RunStarted { lang: language.as_str(), script, script_bytes: code.len() });
        if code.len() as u64 > self.sandbox.setup.limits.script {
            self.halt(Stop::Limit("script"));
        }
        self.check_time();
        if self.stop.is_none() {
            let (seed, has_tools) = (self.sandbox.state.next_seed()?, !self.sandbox.setup.tools.current().is_empty());
            let (language, args) = (language.on_the_wire(), args.into_iter().map(Into::into).collect());
            self.events.push(Event::Run(Run { language, name, script: code.into(), args, seed, has_tools }));
        }
        Ok(())
    }

    async fn run(&mut self) -> Ending {
        loop {
            self.act_on_approvals();
            let state = match self.step().await {
                Ok(State::Done(Outcome::Exited(status))) => return Ending::Exited(status),
                Ok(State::Done(_)) => return Ending::Trapped(Trap::Crashed("it ended a run with no status".into())),
                Ok(state) => state,
                Err(trap) => return Ending::Trapped(trap),
            };
            self.wait(&state).await;
            if self.is_only_waiting_for_approval() && !self.ask_approver().await {
                return Ending::Waiting;
            }
        }
    }

    async fn step(&mut self) -> Result<State, Trap> {
        let (deadline, cancel, overdue_ticks) = (self.deadline, &self.cancel, &mut self.overdue_ticks);
        let is_stopping = self.stop.is_some();
        let grown_mib = self.sandbox.state.memory_size().saturating_sub(USUAL_MEMORY) >> 20;
        let for_programs = if self.sandbox.state.has_used_programs() { GRACE_TICKS_FOR_PROGRAMS } else { 0 };
        let grace = GRACE_TICKS + (grown_mib * GRACE_TICKS_PER_MIB + for_programs).min(MAX_EXTRA_TICKS) as u32;
        let mut must_end = || {
            *overdue_ticks += u32::from(
                is_stopping || Instant::now() >= deadline || cancel.as_ref().is_some_and(Cancel::is_cancelled),
            );
            *overdue_ticks > grace
        };
        let (_ticking, started) = (self.ticker.ticking(), Instant::now());
        let report = self.sandbox.state.step(std::mem::take(&mut self.events), &mut must_end).await;
        self.progress.usage.compute += started.elapsed();
        if report.is_err() {
            self.check_time();
        }
        let report = report?;
        let mut backlog = Backlog::new(self.sandbox.setup.limits.memory);
        for request in report.requests {
            self.serve(request);
            backlog.admit(&self.events)?;
        }
        self.provide_programs().await?;
        Ok(report.state)
    }

    /// Collects what has finished. If the guest is waiting, waits until there is something to tell it.
    async fn wait(&mut self, state: &State) {
        let started = Instant::now();
        let sleep = match *state {
            State::Waiting { until: Some(until) } => self.sandbox.state.time_until(until).min(FOREVER),
            State::Waiting { until: None } => FOREVER,
            _ => Duration::ZERO,
        };
        let (wake_at, cancel) = (self.deadline.min(started + sleep), self.cancel.clone());
        let mut _wakers = None;
        std::future::poll_fn(|context| {
            self.poll_in_flight(context);
            if !self.events.is_empty()
                || self.stop.is_some()
                || self.is_only_waiting_for_approval()
                || Instant::now() >= wake_at
            {
                return Poll::Ready(());
            }
            _wakers = Some((
                self.ticker.alarm(wake_at, context.waker()),
                cancel.as_ref().map(|it| it.register(context.waker())),
            ));
            if cancel.as_ref().is_some_and(Cancel::is_cancelled) { Poll::Ready(()) } else { Poll::Pending }
        })
        .await;
        let slept_through = !sleep.is_zero() && started.elapsed() >= sleep;
        self.sandbox.state.pass_virtual_time(if slept_through { sleep } else { SLICE });
        self.check_time();
    }

    fn poll_in_flight(&mut self, context: &mut Context<'_>) {
        let mut index = 0;
        while let Some(call) = self.in_flight.get_mut(index) {
            match call.work.as_mut().poll(context) {
                Poll::Ready(complete) => {
                    let guest_id = self.in_flight.remove(index).guest_id;
                    complete(self, guest_id);
                }
                Poll::Pending => index += 1,
            }
        }
        while let Some(&guest_id) = self.progress.stdin_calls.front()
            && let Poll::Ready(chunk) = self.stdin.poll_chunk(context)
        {
            self.progress.stdin_calls.pop_front();
            let lost = || Refusal { kind: RefusalKind::Failed, message: "standard input was lost".into() };
            self.answer(guest_id, chunk.map(Into::into).ok_or_else(lost));
        }
    }

    pub fn check_time(&mut self) {
        if self.cancel.as_ref().is_some_and(Cancel::is_cancelled) {
            self.halt(Stop::Cancelled);
        } else if Instant::now() >= self.deadline {
            self.halt(Stop::Timeout);
        }
    }

    /// Tells the guest to end its processes, and gives up on their calls.
    pub fn halt(&mut self, why: Stop) {
        if self.stop.is_none() {
            self.stop = Some(why);
            self.events.push(Event::Stop);
            self.in_flight.clear();
            self.progress.asked.clear();
            self.progress.stdin_calls.clear();
        }
    }

    pub fn answer(&mut self, guest_id: CallId, answer: Answer) {
        self.events.push(Event::Answer(guest_id, answer));
    }

    /// Says whether the run may go on, and so whether the effect that the event announces may happen.
    pub fn record(&mut self, event: &audit::Event) -> bool {
        match self.sandbox.monitor.record(event) {
            Ok(()) => {}
            Err(Objection::Unwritable) => self.halt(Stop::Unrecorded),
            Err(Objection::OverLimit) => self.halt(Stop::Limit("audit")),
            Err(Objection::Alert(alert)) => self.halt(Stop::Alert(alert)),
        }
        self.stop.is_none()
    }

    fn is_only_waiting_for_approval(&self) -> bool {
        !self.progress.asked.is_empty() && self.in_flight.is_empty() && self.events.is_empty()
    }

    fn start_clock(&mut self, now: Instant) {
        self.since = now;
        self.deadline = now + self.progress.timeout.saturating_sub(self.progress.elapsed).min(FOREVER);
        self.sandbox.state.resume_clocks();
    }

    /// Puts the waiting calls to the embedder's callback, with the clocks stopped. False if there is none.
    async fn ask_approver(&mut self) -> bool {
        let Some(approver) = self.sandbox.setup.approver.clone() else {
            self.sandbox.state.pause_clocks();
            return false;
        };
        // One at a time: the rest may depend on the answer, and a person can only read one.
        if let Some(index) = self.progress.asked.iter().position(|asked| asked.approved.is_none()) {
            self.sandbox.mounts.released = self.sandbox.mounts.release_locks();
            let approved = self.off_the_clock(approver(self.progress.asked[index].call.clone())).await;
            self.sandbox.mounts.take_locks_again();
            self.progress.asked.get_mut(index).into_iter().for_each(|asked| asked.approved = approved);
        }
        true
    }

    /// Waits for `work` with the deadline and the script's timers stopped. `None` if the run is cancelled first.
    pub async fn off_the_clock<T>(&mut self, work: impl Future<Output = T>) -> Option<T> {
        self.sandbox.state.pause_clocks();
        self.progress.elapsed += self.since.elapsed();
        let cancel = self.cancel.clone();
        let (mut work, mut _registration) = (std::pin::pin!(work), None);
        let value = std::future::poll_fn(|context| {
            _registration = cancel.as_ref().map(|cancel| cancel.register(context.waker()));
            if cancel.as_ref().is_some_and(Cancel::is_cancelled) {
                return Poll::Ready(None);
            }
            work.as_mut().poll(context).map(Some)
        })
        .await;
        self.start_clock(Instant::now());
        self.check_time();
        value
    }
}
