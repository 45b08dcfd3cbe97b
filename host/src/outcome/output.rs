//! How a run went.

use std::borrow::Cow;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Effect, WaitingCall};

/// How a run went.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Output {
    /// Standard output, unless it was streamed.
    pub stdout: Vec<u8>,
    /// Standard error, unless it was streamed. It ends with the reason if the run was stopped.
    pub stderr: Vec<u8>,
    /// The script's exit status, or that of [`Output::stop`].
    pub status: u8,
    /// Why the run ended, if not by itself.
    pub stop: Option<Stop>,
    /// Wall time, less any wait for approval.
    pub elapsed: Duration,
    /// The sandbox's files and variables are as they were before the run. Its effects stand.
    pub rolled_back: bool,
    /// Background jobs were still running when the script ended, so files that they wrote may be incomplete.
    pub killed_jobs: bool,
    /// What the run did outside the sandbox, in order. At most a thousand are kept, calls before file changes.
    pub effects: Vec<Effect>,
    /// The calls that wait for approval, when `stop` is [`Stop::Waiting`].
    pub waiting: Vec<WaitingCall>,
    /// The alerts that fired.
    pub alerts: Vec<String>,
    /// What the run used.
    pub usage: Usage,
}

impl Output {
    /// Whether the status is 0.
    pub fn success(&self) -> bool {
        self.status == 0
    }

    /// Standard output, with invalid UTF-8 replaced.
    pub fn stdout_text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.stdout)
    }

    /// Standard error, with invalid UTF-8 replaced.
    pub fn stderr_text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.stderr)
    }
}

/// Why a run ended before its script did.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stop {
    /// Status 124.
    Timeout,
    /// Status 137: the limit with this name in [`Limits`](crate::Limits), or `stack`.
    Limit(&'static str),
    /// Status 130.
    Cancelled,
    /// Status 75: it can go on once its calls are approved or denied.
    Waiting,
    /// Status 137: this alert fired.
    Alert(String),
    /// Status 141: the writer for its output failed.
    OutputClosed,
    /// Status 137: the audit log or the store could not be written, so its next effect did not happen.
    Unrecorded,
    /// Status 137: the guest failed, for this reason. That is a bug in Wardian.
    Crashed(String),
}

impl Stop {
    /// The exit status that it gives.
    pub fn status(&self) -> u8 {
        match self {
            Self::Timeout => 124,
            Self::Cancelled => 130,
            Self::Waiting => 75,
            Self::OutputClosed => 141,
            Self::Limit(_) | Self::Alert(_) | Self::Unrecorded | Self::Crashed(_) => 137,
        }
    }

    /// One word for it: `timeout`, `cancelled`, `waiting`, a limit's name, and so on.
    pub fn as_str(&self) -> &'static str {
        match self {
            Self::Timeout => "timeout",
            Self::Limit(name) => name,
            Self::Cancelled => "cancelled",
            Self::Waiting => "waiting",
            Self::Alert(_) => "alert",
            Self::OutputClosed => "output_closed",
            Self::Unrecorded => "unrecorded",
            Self::Crashed(_) => "crashed",
        }
    }
}

/// What a run used.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Usage {
    /// Time spent running the guest.
    pub compute: Duration,
    /// Bytes of guest memory, which never shrinks and is mostly untouched at first.
    pub memory: u64,
    /// Bytes of standard output and error.
    pub output: u64,
    /// Tool calls that were made.
    pub tool_calls: u64,
    /// HTTP requests that were made.
    pub requests: u64,
}
