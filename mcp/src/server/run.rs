//! A run, from the request that starts it to the result: progress, cancellation and waits for approval.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant};

use rmcp::model::{CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ProgressNotificationParam};
use tokio::time::{MissedTickBehavior, interval_at};
use wardian::{Cancel, Output, Script, Stop};

use super::approval::{Asked, Waiting};
use super::handler::Context;
use super::output::Transcript;
use super::workspaces::{LockedWorkspace, Workspace};
use super::{Refusal, Shared};

const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);

pub(super) const STILL_WAITING: &str = "an earlier run is waiting for the user's approval\n  effect: nothing was done\n  \
    next: call `resume` to go on with it, or `resume` with `abort` to end it";

/// A `tools/call` that runs something.
pub(super) struct Request<'a> {
    pub shared: &'a Shared,
    pub context: &'a Context,
    pub call: &'a CallToolRequestParams,
    pub handle: Option<String>,
    /// Each notification of progress must have a higher number than the last.
    pub notifications: AtomicU32,
}

/// Stops the run if the server shuts down under it.
struct CancelOnDrop(Cancel);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

impl Request<'_> {
    pub async fn start(&self, mut turn: LockedWorkspace, script: Script) -> Result<CallToolResponse, Refusal> {
        if turn.workspace.sandbox().is_suspended() {
            return Err(STILL_WAITING.into());
        }
        turn.workspace.transcript = Transcript::default();
        match self.execute(turn, script).await? {
            (turn, output) if output.stop == Some(Stop::Waiting) => self.carry_on(turn).await,
            (turn, output) => self.finish(turn, output).await,
        }
    }

    pub async fn resume(&self, mut turn: LockedWorkspace, abort: bool) -> Result<CallToolResponse, Refusal> {
        match (turn.workspace.sandbox().is_suspended(), abort) {
            (false, _) => Err("no run is waiting for approval".into()),
            (true, false) => self.carry_on(turn).await,
            (true, true) => self.abort(turn).await,
        }
    }

    /// Takes a suspended run as far as this request can.
    pub async fn carry_on(&self, mut turn: LockedWorkspace) -> Result<CallToolResponse, Refusal> {
        loop {
            match self.context.ct.run_until_cancelled(self.ask(&mut turn.workspace)).await {
                None => return self.abort(turn).await,
                Some(asked) => match asked? {
                    Asked::Answered => turn.workspace.waiting = Waiting::default(),
                    Asked::OfTheClient(question) => return Ok(question.into()),
                    Asked::InTheStore(advice) => {
                        let so_far = turn.workspace.transcript.so_far(self.shared.options.output_budget);
                        return Ok(CallToolResult::error(vec![ContentBlock::text(so_far + &advice)]).into());
                    }
                },
            }
            let output;
            (turn, output) = self.execute(turn, Script::resume()).await?;
            if output.stop != Some(Stop::Waiting) {
                return self.finish(turn, output).await;
            }
        }
    }

    async fn execute(&self, turn: LockedWorkspace, script: Script) -> Result<(LockedWorkspace, Output), Refusal> {
        let (cancel, transcript) = (CancelOnDrop(Cancel::new()), turn.workspace.transcript.clone());
        let script = transcript.capture(script).cancel_with(&cancel.0);
        let (started, running) = (Instant::now(), turn.blocking(|workspace| workspace.keeper.run(script)));
        let mut ticks = interval_at((started + PROGRESS_INTERVAL).into(), PROGRESS_INTERVAL);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
        let reporting = async {
            loop {
                ticks.tick().await;
                self.report(format!("{}s: {}", started.elapsed().as_secs(), transcript.latest_line())).await;
            }
        };
        let watching = async {
            self.context.ct.run_until_cancelled(reporting).await;
            cancel.0.cancel();
            std::future::pending().await
        };
        let (turn, output) = tokio::select! { done = running => done, never = watching => never }?;
        Ok((turn, output?))
    }

    async fn abort(&self, turn: LockedWorkspace) -> Result<CallToolResponse, Refusal> {
        let (turn, output) = turn
            .blocking(|workspace| {
                workspace.waiting = Waiting::default();
                workspace.keeper.abort()
            })
            .await?;
        self.finish(turn, output?).await
    }

    async fn finish(&self, turn: LockedWorkspace, output: Output) -> Result<CallToolResponse, Refusal> {
        output.alerts.iter().for_each(|alert| (self.shared.log)(&format!("alert: {alert}")));
        let (budget, is_success) = (self.shared.options.output_budget, output.success());
        let conclude = move |workspace: &mut Workspace| {
            let saved_before = workspace.saved_outputs;
            let shown = workspace.conclude(&output, budget);
            [Some(shown), workspace.keeper.settle(workspace.saved_outputs > saved_before)]
        };
        let content = turn.blocking(conclude).await?.1.into_iter().flatten().map(ContentBlock::text).collect();
        Ok(if is_success { CallToolResult::success(content) } else { CallToolResult::error(content) }.into())
    }

    /// Does nothing unless the client has asked for progress.
    pub async fn report(&self, message: String) {
        if let Some(token) = self.context.meta.get_progress_token() {
            let count = self.notifications.fetch_add(1, Relaxed) + 1;
            let progress = ProgressNotificationParam::new(token, count.into()).with_message(message);
            let _ = self.context.peer.notify_progress(progress).await;
        }
    }
}
