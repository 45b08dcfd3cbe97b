//! The sandbox.

mod builder;
mod check;
mod command;
mod directories;
mod export;
mod files;
mod overlays;
mod prompt;
mod recording;
mod review;
mod snapshot;
mod state;

use std::sync::Arc;

use tracing::Instrument;

pub use builder::SandboxBuilder;
pub(crate) use builder::{Setup, is_variable_name};
pub use check::{Certainty, Finding, Report};
pub(crate) use directories::Directories;
pub use overlays::Overlay;
pub(crate) use recording::Recording;
pub use recording::Replayed;
pub(crate) use snapshot::{Saved, max_saved_size};
use state::GuestState;

use crate::audit::Monitor;
use crate::mount::Mounts;
use crate::run::{self, Condition, Intents, Paused};
use crate::system::entropy;
use crate::threads::block_on;
use crate::tools::Permit;
use crate::tools::catalog::Catalog;
use crate::{Clock, Error, Limits, Output, Policy, Result, Script, WaitingCall, hex};

/// A place for scripts to run, with files and shell variables that last from run to run.
///
/// It takes a slot of its engine's memory when first used, and frees it when dropped.
pub struct Sandbox {
    pub(crate) setup: Arc<Setup>,
    /// What `setup` stands in for, while a restored run keeps the lower limits that it began under.
    own_setup: Option<Arc<Setup>>,
    pub(crate) policy: Policy,
    pub(crate) state: GuestState,
    pub(crate) monitor: Monitor,
    pub(crate) mounts: Mounts,
    pub(crate) paused: Option<Paused>,
    pub(crate) intents: Option<Box<dyn Intents>>,
    pub(crate) permit: Permit,
    /// New for each fork and each restore, so that no two calls ever share an id.
    id: String,
    calls_made: u64,
}

impl Sandbox {
    /// Starts from nothing granted and the default limits.
    pub fn builder() -> SandboxBuilder {
        SandboxBuilder::default()
    }

    /// A sandbox with nothing granted, on the shared engine.
    pub fn new() -> Result<Self> {
        Self::builder().build()
    }

    fn assemble(setup: Arc<Setup>, policy: Policy, state: GuestState) -> Result<Self> {
        let id = hex(&entropy::<10>()?);
        let monitor = Monitor::new(&id, setup.audit.clone(), &setup.alerts, setup.secrets.clone());
        let mounts = Mounts::new(&setup.mounts);
        Ok(Self {
            setup,
            own_setup: None,
            policy,
            state,
            monitor,
            mounts,
            paused: None,
            intents: None,
            permit: Permit::default(),
            id,
            calls_made: 0,
        })
    }

    /// Runs a script to its end, blocking this thread. Whatever the script does, the sandbox can run another.
    pub fn run(&mut self, script: impl Into<Script>) -> Result<Output> {
        block_on(self.run_async(script.into()))
    }

    /// Like [`Sandbox::run`], on any async runtime. A busy script yields every few milliseconds.
    ///
    /// Dropping the future rolls the sandbox back to before the run; [`Cancel`](crate::Cancel) keeps its files.
    pub fn run_async(&mut self, script: impl Into<Script>) -> impl Future<Output = Result<Output>> + Send {
        let (script, span) = (script.into(), tracing::info_span!(target: "wardian", "run", sandbox = self.id));
        async move {
            let output = run::drive(self, script).instrument(span).await?;
            if self.paused.is_none() {
                self.end_lowered_limits();
            }
            if self.paused.is_none() && self.state.is_on_another_guest(&self.setup) {
                self.move_to_current_guest().await?;
            }
            Ok(output)
        }
    }

    /// Forgets all files and variables, and any waiting run. Budgets stay spent.
    pub fn reset(&mut self) {
        self.paused = None;
        self.end_lowered_limits();
        self.state.clear(&self.setup);
        self.mounts.reset();
    }

    /// Frees its slot and most of its memory, until it is next used.
    pub fn hibernate(&mut self) -> Result<()> {
        self.finish_kept_programs()?;
        self.state.hibernate(self.paused.is_some())
    }

    /// Names this sandbox in the audit log, and starts the id of each of its calls.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Its grants, and what they have spent.
    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// Its limits.
    pub fn limits(&self) -> &Limits {
        &self.setup.limits
    }

    /// The calls that a suspended run is waiting on, and that have not been answered.
    pub fn waiting(&self) -> Vec<WaitingCall> {
        self.paused.iter().flat_map(|paused| paused.progress.unanswered()).cloned().collect()
    }

    /// Whether a run is suspended, and must be resumed or aborted before another starts.
    pub fn is_suspended(&self) -> bool {
        self.paused.is_some()
    }

    /// Lets the waiting call with this id be made, once, when the run is resumed.
    pub fn approve(&mut self, call: &str) -> Result<()> {
        self.answer(call, true)
    }

    /// Makes the waiting call with this id fail as denied, when the run is resumed.
    pub fn deny(&mut self, call: &str) -> Result<()> {
        self.answer(call, false)
    }

    /// Goes on with the suspended run, and gives its new output. [`Script::resume`] takes options.
    pub fn resume(&mut self) -> Result<Output> {
        self.run(Script::resume())
    }

    /// Ends the suspended run where it stands, keeping its files.
    pub fn abort(&mut self) -> Result<Output> {
        self.run(Script::abort())
    }

    pub(crate) fn answer(&mut self, call: &str, approved: bool) -> Result<()> {
        self.paused.iter().try_for_each(|paused| paused.progress.require_same_setting(self))?;
        let mut asked = self.paused.iter_mut().flat_map(|paused| &mut paused.progress.asked);
        let asked = asked.find(|asked| asked.call.id == call && asked.approved.is_none());
        asked.ok_or_else(|| Error::NotWaiting(format!("no call {call:?} is waiting for an answer")))?.approved =
            Some(approved);
        Ok(())
    }

    /// What a suspended run must find again.
    pub(crate) fn conditions(&self) -> Vec<Condition> {
        let Setup { settings, audit, engine, system, .. } = &*self.setup;
        let grants = self.policy.restrictions().map(|name| Condition::Grants(name.into()));
        let mounts = settings.mounts.iter();
        let mounts =
            mounts.map(|it| Condition::Mount { mode: it.mode, path: String::from_utf8_lossy(&it.path).into() });
        let switches = [
            (audit.is_some(), Condition::Audit),
            (engine.is_jailed(), Condition::Jail),
            (system.clock == Clock::Off, Condition::ClockOff),
            (!system.stdout, Condition::StdoutOff),
            (!system.stderr, Condition::StderrOff),
        ];
        grants.chain(mounts).chain(switches.into_iter().filter_map(|(holds, it)| holds.then_some(it))).collect()
    }

    /// Goes back to its own limits, once the run that had lower ones is over.
    fn end_lowered_limits(&mut self) {
        if let Some(own) = self.own_setup.take() {
            self.state.set_memory_limit(own.limits.memory);
            self.setup = own;
        }
    }

    pub(crate) fn catalog(&self) -> Catalog<'_> {
        Catalog { tools: self.setup.tools.current(), policy: &self.policy }
    }

    pub(crate) fn next_call_id(&mut self) -> String {
        self.calls_made += 1;
        format!("{}-{}", self.id, self.calls_made)
    }
}

impl std::fmt::Debug for Sandbox {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Sandbox").field("id", &self.id).finish_non_exhaustive()
    }
}
