//! Calls that wait for a person, and the run that waits with them.

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use wardian_capabilities::ToolName;
use wardian_protocol::CallId;

use super::effects::Effects;
use super::{Input, Usage};
use crate::{Error, Result, Toolset};

pub(crate) type Approver = Arc<dyn Fn(WaitingCall) -> Pin<Box<dyn Future<Output = bool> + Send>> + Send + Sync>;

/// A tool call that needs approval. Nothing has been sent or charged for it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct WaitingCall {
    /// What to approve or deny, and the id that the handler will get.
    pub id: String,
    /// The tool's name, with `/` between segments.
    pub tool: String,
    /// Exactly what the handler will get.
    pub arguments: Value,
    /// The grant that asks.
    pub rule: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Asked {
    pub guest_id: CallId,
    pub call: WaitingCall,
    pub approved: Option<bool>,
}

/// What a run carries across a wait for approval. Snapshots store it as JSON.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Progress {
    pub timeout: Duration,
    pub elapsed: Duration,
    pub usage: Usage,
    pub effects: Effects,
    pub asked: Vec<Asked>,
    pub stdin_calls: VecDeque<CallId>,
}

pub(crate) struct Paused {
    pub progress: Progress,
    pub stdin: Input,
    /// It is a fork's, and has yet to get its own random stream.
    pub is_forked: bool,
}

impl Progress {
    /// Resuming without a waiting call's tool is a mistake of the embedder's, which must not use up the approval.
    pub fn require_tools(&self, tools: &Toolset) -> Result<()> {
        let is_missing = |tool: &&String| !ToolName::new(tool).is_ok_and(|name| tools.get(&name).is_some());
        match self.asked.iter().map(|asked| &asked.call.tool).find(is_missing) {
            Some(tool) => Err(Error::Config(format!(
                "the waiting run needs the tool {tool}; give the manifest or tools that it ran with"
            ))),
            None => Ok(()),
        }
    }

    pub fn unanswered(&self) -> impl Iterator<Item = &WaitingCall> {
        self.asked.iter().filter(|asked| asked.approved.is_none()).map(|asked| &asked.call)
    }
}
