//! What the guest tells the host. The host believes none of it without checking.

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::{Call, CallId};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub requests: Vec<Request>,
    pub state: State,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Request {
    Write(Stream, ByteBuf),
    Call(CallId, Call),
    /// Nobody waits for this call's answer any more.
    Abandon(CallId),
    /// For the audit log, when the settings ask for it.
    Trace(Traced, ByteBuf),
    /// The script has ended, and the jobs that it left running were killed.
    KilledJobs,
    /// Asks for the next piece of this call's body.
    More(CallId),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Traced {
    /// A program was started, with this command line.
    Command,
    /// This path was opened for writing, made, moved or removed.
    Write,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stream {
    Stdout,
    Stderr,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum State {
    /// A slice of work is spent, and there is more.
    Working,
    /// Nothing can move before an answer comes or the monotonic clock reaches `until`.
    Waiting { until: Option<u64> },
    /// The command is over.
    Done(Outcome),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Outcome {
    Exited(u8),
    /// What a command other than a run gives back.
    Value(ByteBuf),
    /// A command other than a run failed, with this Linux error number.
    Failed {
        errno: u8,
        message: String,
    },
}
