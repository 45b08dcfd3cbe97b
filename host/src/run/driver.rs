//! The one loop, for scripts and the embedder's commands alike: step the guest, serve its requests, wait, and step again.
//!
//! The guest only computes. Every effect is a request in one of its reports, and nothing in a report
//! is trusted. Answers go back only as events in a later step, so the journal has all of them.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use wardian_protocol::{Answer, CallId, Event, Outcome, Refusal, RefusalKind, State};

use super::downloads::Downloads;
use super::ending::{Limit, Reason, Streams};
use super::partial_files::PartialFiles;
use super::{Backlog, Calls, Cancel, Input, Progress};
use crate::audit::{self, Monitor, Objection};
use crate::instance::Trap;
use crate::labels::Labels;
use crate::mount::Mounts;
use crate::setup::Setup;
use crate::state::GuestState;
use crate::threads::TickerHandle;
use crate::{Approval, Policy, Result, Stop};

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

/// What a sandbox lends.
pub(crate) struct Parts<'a> {
    pub setup: &'a Arc<Setup>,
    pub policy: &'a Policy,
    pub state: &'a mut GuestState,
    pub monitor: &'a mut Monitor,
    pub mounts: &'a mut Mounts,
    pub calls: &'a mut Calls,
    pub labels: &'a mut Labels,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Script,
    /// It moves the embedder's data in or out. It may use no tool or network, and is done whole or not at all.
    Command,
}

pub(super) struct Driver<'a> {
    pub setup: &'a Arc<Setup>,
    pub policy: &'a Policy,
    pub state: &'a mut GuestState,
    pub monitor: &'a mut Monitor,
    pub mounts: &'a mut Mounts,
    pub calls: &'a mut Calls,
    pub labels: &'a mut Labels,
    pub purpose: Purpose,
    pub progress: Progress,
    pub streams: Streams,
    pub stdin: Input,
    pub in_flight: Vec<InFlight>,
    pub downloads: Downloads,
    pub partial_files: PartialFiles,
    /// The programs that the guest waits for, by name.
    pub wanted_programs: Vec<(CallId, String)>,
    /// For the next step.
    pub events: Vec<Event>,
    /// The first reason to stop. Once there is one, nothing more is served.
    pub stop: Option<Reason>,
    pub killed_jobs: bool,
    pub deadline: Instant,
    /// When `progress.elapsed` was last true.
    pub since: Instant,
    ticker: TickerHandle<'a>,
    pub cancel: Option<Cancel>,
    overdue_ticks: u32,
}

pub(super) enum Ending {
    Done(Outcome),
    Trapped(Trap),
    Waiting,
}

impl<'a> Driver<'a> {
    /// Starts the clock. `events` are for the first step.
    pub fn new(parts: Parts<'a>, purpose: Purpose, progress: Progress, events: Vec<Event>) -> Result<Self> {
        let (Parts { setup, policy, state, monitor, mounts, calls, labels }, now) = (parts, Instant::now());
        monitor.begin_run(setup.limits.audit);
        mounts.begin_run();
        let mut driver = Self {
            ticker: setup.engine.ticker()?,
            setup,
            policy,
            state,
            monitor,
            mounts,
            calls,
            labels,
            purpose,
            progress,
            events,
            streams: Streams::default(),
            stdin: Input::default(),
            in_flight: Vec::new(),
            downloads: Downloads::new(),
            partial_files: PartialFiles::default(),
            wanted_programs: Vec::new(),
            stop: None,
            killed_jobs: false,
            deadline: now,
            since: now,
            cancel: None,
            overdue_ticks: 0,
        };
        driver.start_clock(now);
        Ok(driver)
    }

    pub async fn run(&mut self) -> Ending {
        let ending = self.serve_until_over().await;
        self.in_flight.clear();
        self.close_downloads();
        if !matches!(ending, Ending::Waiting) {
            self.remove_partial_files();
        }
        ending
    }

    async fn serve_until_over(&mut self) -> Ending {
        loop {
            self.act_on_approvals();
            let state = match self.step().await {
                Ok(_) if self.purpose == Purpose::Command && self.stop.is_some() => {
                    return Ending::Trapped(Trap::Interrupted);
                }
                Ok(State::Done(outcome)) => return Ending::Done(outcome),
                Ok(state) => state,
                Err(trap) => return Ending::Trapped(trap),
            };
            self.tend_downloads();
            self.wait(&state).await;
            if self.is_only_waiting_for_approval() && !self.ask_approver().await {
                if !self.is_stored() || self.state.can_be_saved() {
                    return Ending::Waiting;
                }
                // Waiting unsaved would lose the run's files along with this process.
                self.state.resume_clocks();
                self.halt(Limit::Journal);
            }
            if self.is_stored() && self.stop.is_none() {
                self.state.make_room_in_journal();
            }
        }
    }

    /// Whether this is a session's script, which is saved if it waits.
    fn is_stored(&self) -> bool {
        self.purpose == Purpose::Script && self.calls.intents.is_some()
    }

    async fn step(&mut self) -> Result<State, Trap> {
        let (deadline, cancel, overdue_ticks) = (self.deadline, &self.cancel, &mut self.overdue_ticks);
        let is_stopping = self.stop.is_some();
        let grown_mib = self.state.memory_size().saturating_sub(USUAL_MEMORY) >> 20;
        let for_programs = if self.state.has_used_programs() { GRACE_TICKS_FOR_PROGRAMS } else { 0 };
        let grace = GRACE_TICKS + (grown_mib * GRACE_TICKS_PER_MIB + for_programs).min(MAX_EXTRA_TICKS) as u32;
        let mut must_end = || {
            *overdue_ticks += u32::from(
                is_stopping || Instant::now() >= deadline || cancel.as_ref().is_some_and(Cancel::is_cancelled),
            );
            *overdue_ticks > grace
        };
        let (_ticking, started) = (self.ticker.ticking(), Instant::now());
        let report = self.state.step(std::mem::take(&mut self.events), &mut must_end).await;
        self.progress.usage.compute += started.elapsed();
        if report.is_err() {
            self.check_time();
        }
        let report = report?;
        let mut backlog = Backlog::new(self.setup.limits.memory);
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
            State::Waiting { until: Some(until) } => self.state.time_until(until).min(FOREVER),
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
        if self.purpose == Purpose::Script {
            self.state.pass_virtual_time(if slept_through { sleep } else { SLICE });
        }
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
    pub fn halt(&mut self, why: impl Into<Reason>) {
        if self.stop.is_none() {
            self.stop = Some(why.into());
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
        match self.monitor.record(event) {
            Ok(()) => {}
            Err(Objection::Unwritable) => self.halt(Stop::Unrecorded),
            Err(Objection::OverLimit) => self.halt(Limit::Audit),
            Err(Objection::Alert(alert)) => self.halt(Stop::Alert(alert)),
        }
        self.stop.is_none()
    }

    fn is_only_waiting_for_approval(&self) -> bool {
        let is_quiet = || self.in_flight.iter().all(|call| self.is_event_stream(call.guest_id));
        !self.progress.asked.is_empty() && is_quiet() && self.events.is_empty()
    }

    fn start_clock(&mut self, now: Instant) {
        self.since = now;
        self.deadline = now + self.progress.timeout.saturating_sub(self.progress.elapsed).min(FOREVER);
        self.state.resume_clocks();
    }

    /// Puts the waiting calls to the embedder's callback, with the clocks stopped. False if the run is to be suspended.
    async fn ask_approver(&mut self) -> bool {
        let Some(approver) = self.setup.approver.clone() else {
            self.state.pause_clocks();
            return false;
        };
        // One at a time: the rest may depend on the answer, and a person can only read one.
        let Some(index) = self.progress.asked.iter().position(|asked| asked.answer.is_none()) else { return true };
        self.mounts.released = self.mounts.release_locks();
        let answer = self.off_the_clock(approver(self.progress.asked[index].call.clone())).await;
        self.mounts.take_locks_again();
        match (answer, self.progress.asked.get_mut(index)) {
            (Some(Approval { approved: None, .. }), Some(_)) => {
                self.state.pause_clocks();
                return false;
            }
            (answer, Some(asked)) => asked.answer = answer,
            (_, None) => {}
        }
        true
    }

    /// Waits for `work` with the deadline and the script's timers stopped. `None` if the run is cancelled first.
    pub async fn off_the_clock<T>(&mut self, work: impl Future<Output = T>) -> Option<T> {
        self.state.pause_clocks();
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
