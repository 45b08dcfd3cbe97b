//! The things that are recorded. `docs/audit.md` describes each.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::Value;

use super::Trigger;
use crate::Approval;

/// What became of a call.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Verdict {
    Allowed,
    Waiting,
    Approved,
    Denied,
    /// Its arguments are bad, so no grant was put to the question.
    Invalid,
}

/// What a person said of a call, besides yes or no.
#[derive(Default, Serialize)]
pub(crate) struct Answered<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    by: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    comment: Option<&'a str>,
}

impl<'a> From<Option<&'a Approval>> for Answered<'a> {
    fn from(answer: Option<&'a Approval>) -> Self {
        answer.map(|it| Self { by: it.by.as_deref(), comment: it.reason.as_deref() }).unwrap_or_default()
    }
}

#[derive(Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub(crate) enum Event<'a> {
    RunStarted {
        lang: &'a str,
        script: Cow<'a, str>,
        script_bytes: usize,
    },
    RunResumed,
    RunEnded {
        status: u8,
        stopped: &'a str,
        elapsed_ms: f64,
        rolled_back: bool,
    },
    /// Written before the effect.
    ToolCall {
        call: &'a str,
        tool: &'a str,
        arguments: Cow<'a, Value>,
        verdict: Verdict,
        rule: Option<&'a str>,
        #[serde(skip_serializing_if = "Option::is_none")]
        reason: Option<&'a str>,
        #[serde(flatten)]
        answer: Answered<'a>,
        #[serde(skip)]
        bytes: u64,
    },
    /// Written before the effect.
    Http {
        call: &'a str,
        method: &'a str,
        url: &'a str,
        verdict: Verdict,
        reason: Option<&'a str>,
        #[serde(flatten)]
        answer: Answered<'a>,
        bytes: u64,
    },
    /// Written before any data that brings it.
    Label {
        label: &'a str,
        source: Option<&'a str>,
        call: Option<&'a str>,
    },
    /// Of a tool call or an HTTP request.
    Result {
        call: &'a str,
        outcome: &'a str,
        duration_ms: f64,
        bytes: u64,
    },
    Mount {
        operation: &'a str,
        path: Cow<'a, str>,
        verdict: Verdict,
    },
    Limit {
        limit: &'a str,
    },
    Alert {
        alert: &'a str,
        action: &'a str,
    },
    /// The guest's own word, which a guest that has been taken over can forge or withhold.
    GuestReported {
        kind: &'a str,
        text: Cow<'a, str>,
    },
}

impl Event<'_> {
    /// How much the event adds to an alert on `trigger`.
    pub fn weight(&self, trigger: Trigger) -> u64 {
        match (trigger, self) {
            (
                Trigger::Denied,
                Self::ToolCall { verdict, .. } | Self::Http { verdict, .. } | Self::Mount { verdict, .. },
            )
            | (Trigger::Probe, Self::Mount { verdict, .. }) => u64::from(*verdict == Verdict::Denied),
            (Trigger::Call, Self::ToolCall { verdict, .. }) | (Trigger::Request, Self::Http { verdict, .. }) => {
                u64::from(*verdict != Verdict::Waiting)
            }
            (Trigger::Limit, Self::Limit { .. }) => 1,
            (Trigger::Bytes, Self::Http { verdict: Verdict::Waiting, .. }) => 0,
            (Trigger::Bytes, Self::ToolCall { bytes, .. } | Self::Http { bytes, .. } | Self::Result { bytes, .. }) => {
                *bytes
            }
            _ => 0,
        }
    }
}
