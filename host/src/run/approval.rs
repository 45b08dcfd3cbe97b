//! Calls that wait for a person, and the run that waits with them.
//!
//! An approval covers one call, once, with the arguments that were shown. Nothing is sent or charged
//! while a call waits.

use std::collections::VecDeque;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use wardian_capabilities::ToolName;
use wardian_protocol::CallId;

use super::{Condition, Input};
use crate::outcome::Effects;
use crate::setup::Setup;
use crate::{Approval, Error, Limits, Policy, Result, Usage, WaitingCall};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Asked {
    pub guest_id: CallId,
    pub call: WaitingCall,
    /// The input of a command, in base64.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stdin: Option<String>,
    /// The whole of an HTTP request, in base64.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request: Option<String>,
    /// Never one that suspends.
    #[serde(rename = "approved")]
    pub answer: Option<Approval>,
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
    /// What it was suspended under.
    #[serde(default, deserialize_with = "super::conditions::read_stored")]
    pub conditions: Vec<Condition>,
    /// The limits that it was suspended under. Format 1 has none.
    #[serde(default)]
    pub limits: Option<Limits>,
    /// The embedder's own, until the run goes on.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub memo: String,
    /// The databases that it had locked.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub locks: Vec<crate::mount::ReleasedLock>,
    /// The responses that were still arriving, of whose end the guest has yet to be told.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub broken_downloads: Vec<CallId>,
}

pub(crate) struct Paused {
    pub progress: Progress,
    pub stdin: Input,
    /// It is a fork's, and has yet to get its own random stream.
    pub is_forked: bool,
}

impl Progress {
    /// Going on without what the run was under would widen its grants or lose its records, and
    /// going on without a waiting call's tool would waste the approval.
    pub fn require_same_setting(&self, setup: &Setup, policy: &Policy) -> Result<()> {
        let is_missing =
            |tool: &&String| !ToolName::new(tool).is_ok_and(|name| setup.tools.current().get(&name).is_some());
        if let Some(tool) =
            self.asked.iter().filter(|asked| asked.request.is_none()).map(|asked| &asked.call.tool).find(is_missing)
        {
            let advice = "give the options that it ran with";
            return Err(Error::Config(format!("the waiting run needs the tool {tool}; {advice}")));
        }
        let present = Condition::all_of(setup, policy);
        self.conditions.iter().find(|it| !present.contains(it)).map_or(Ok(()), |missing| Err(missing.unmet()))
    }

    pub fn forget_approvals(&mut self) {
        for asked in &mut self.asked {
            asked.answer.take_if(|answer| answer.approved == Some(true));
        }
    }

    pub fn unanswered(&self) -> impl Iterator<Item = &WaitingCall> {
        self.asked.iter().filter(|asked| asked.answer.is_none()).map(|asked| &asked.call)
    }
}
