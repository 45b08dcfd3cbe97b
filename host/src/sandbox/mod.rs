//! The sandbox, which owns all that lasts from one run to the next.
//!
//! It holds two things apart: state, which scripts change, and authority, which only the embedder
//! gives. Resetting, forking and restoring replace the first, and never add to the second.

mod as_tool;
mod builder;
mod check;
mod export;
mod files;
mod labels;
mod lookup;
mod overlays;
mod prompt;
mod review;
mod snapshot;

use std::sync::Arc;

use tracing::Instrument;
use wardian_protocol::{ByteBuf, Event, Language};

pub use builder::SandboxBuilder;
pub use check::{Certainty, Finding, Report};
pub use overlays::Overlay;
#[cfg(feature = "store")]
pub(crate) use snapshot::{max_saved_size, memory_to_open};

use crate::audit::{Monitor, Subject};
use crate::labels::Labels;
use crate::mount::Mounts;
use crate::run::{self, Calls, Failure, Parts, Paused};
use crate::setup::Setup;
use crate::state::GuestState;
use crate::system::entropy;
use crate::threads::block_on;
use crate::tools::catalog::Catalog;
use crate::{Approval, Error, Limits, Output, Policy, Result, Script, WaitingCall, hex};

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
    pub(crate) calls: Calls,
    labels: Labels,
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

    /// A `subject` with no session starts one.
    fn assemble(
        setup: Arc<Setup>,
        policy: Policy,
        state: GuestState,
        labels: Labels,
        subject: Subject,
    ) -> Result<Self> {
        setup.sources.require_known(policy.barring_labels())?;
        let id = hex(&entropy::<10>()?);
        let session = if subject.session.is_empty() { id.clone() } else { subject.session };
        let monitor = Monitor::new(
            Subject { sandbox: id.clone(), session, ..subject },
            setup.audit.clone(),
            &setup.alerts,
            setup.secrets.clone(),
        );
        let mounts = Mounts::new(&setup.mounts);
        Ok(Self { setup, own_setup: None, policy, state, monitor, mounts, paused: None, calls: Calls::new(id), labels })
    }

    fn lend(&mut self) -> (Parts<'_>, &mut Option<Paused>) {
        let Self { setup, policy, state, monitor, mounts, calls, labels, paused, .. } = self;
        (Parts { setup, policy, state, monitor, mounts, calls, labels }, paused)
    }

    async fn command(&mut self, event: Event, input: Vec<u8>) -> Result<Result<Vec<u8>, Failure>> {
        match self.lend() {
            (parts, None) => run::command(parts, event, input).await,
            (_, Some(_)) => Err(Error::Waiting),
        }
    }

    /// A `node` that was killed stays until it has saved `state`, and until then there is no image to take.
    fn finish_kept_programs(&mut self) -> Result<()> {
        if self.state.has_kept_program() {
            // The guest has it save before any check. If that fails, the journal still serves.
            let _ = block_on(self.command(Event::Check(Language::Shell, ByteBuf::new()), Vec::new()))?;
        }
        Ok(())
    }

    /// Runs a script to its end, blocking this thread. Whatever the script does, the sandbox can run another.
    pub fn run(&mut self, script: impl Into<Script>) -> Result<Output> {
        block_on(self.run_async(script.into()))
    }

    /// Like [`Sandbox::run`], on any async runtime. A busy script yields every few milliseconds.
    ///
    /// Dropping the future rolls the sandbox back to before the run; [`Cancel`](crate::Cancel) keeps its files.
    pub fn run_async(&mut self, script: impl Into<Script>) -> impl Future<Output = Result<Output>> + Send {
        let (script, span) = (script.into(), tracing::info_span!(target: "wardian", "run", sandbox = self.id()));
        async move {
            let (parts, paused) = self.lend();
            let output = run::run_script(parts, paused, script).instrument(span).await?;
            if self.paused.is_none() {
                self.end_lowered_limits();
            }
            if self.paused.is_none() && self.state.is_on_another_guest(&self.setup) {
                self.move_to_current_guest().await?;
            }
            Ok(output)
        }
    }

    /// Forgets all files and variables, and any waiting run. Budgets stay spent, and labels stay on.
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
        &self.calls.sandbox_id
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

    /// Text of the embedder's that is saved with the suspended run until it goes on, such as output that the model
    /// has not had. `None` if no run is suspended.
    pub fn memo(&mut self) -> Option<&mut String> {
        self.paused.as_mut().map(|paused| &mut paused.progress.memo)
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

    /// Like [`Sandbox::approve`] or [`Sandbox::deny`], with who answered and why.
    pub fn answer(&mut self, call: &str, answer: impl Into<Approval>) -> Result<()> {
        self.paused.iter().try_for_each(|paused| paused.progress.require_same_setting(&self.setup, &self.policy))?;
        let mut asked = self.paused.iter_mut().flat_map(|paused| &mut paused.progress.asked);
        let asked = asked.find(|asked| asked.call.id == call && asked.answer.is_none());
        let asked = asked.ok_or_else(|| Error::NotWaiting(format!("no call {call:?} is waiting for an answer")))?;
        asked.answer = Some(answer.into()).filter(|answer| answer.approved.is_some());
        Ok(())
    }

    /// Whether any grant or network rule needs a person's approval.
    pub fn may_ask(&self) -> bool {
        self.policy.may_ask() || self.setup.network.rules().any(|rule| rule.ask)
    }

    /// Whether it has budgets, approvals or labels, so that it can be restored only under the same ledger.
    pub fn keeps_accounts(&self) -> bool {
        self.policy.keeps_accounts() || self.may_ask() || !self.setup.sources.names.is_empty()
    }

    /// Goes back to its own limits, once the run that had lower ones is over.
    fn end_lowered_limits(&mut self) {
        if let Some(own) = self.own_setup.take() {
            self.state.set_memory_limit(own.limits.memory);
            self.setup = own;
        }
    }

    fn catalog(&self) -> Catalog<'_> {
        self.setup.catalog(&self.policy)
    }
}

impl std::fmt::Debug for Sandbox {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Sandbox").field("id", &self.id()).finish_non_exhaustive()
    }
}
