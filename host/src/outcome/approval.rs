//! A question for a person, and their answer.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use wardian_capabilities::HeldLabel;

/// A tool call or an HTTP request that needs approval. Nothing has been sent or charged for it.
///
/// It displays as all that would leave the sandbox, in the script's own words: escape that for a terminal or a page.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct WaitingCall {
    /// What to approve or deny, and the id that the handler will get.
    pub id: String,
    /// The tool's name, with `/` between segments; or `http`.
    pub tool: String,
    /// Exactly what the handler will get. A request has `method`, `url`, `headers` and `body`.
    pub arguments: Value,
    /// The grant or network rule that asks.
    pub rule: String,
    /// The labels that the sandbox had when it made the call.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<HeldLabel>,
    /// The input of a command, with `\xNN` for each byte that is not UTF-8.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub stdin: String,
}

impl fmt::Display for WaitingCall {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The labels come first, where no argument can push them out of sight or pass for them.
        self.labels.iter().try_for_each(|label| write!(formatter, "[with {label}] "))?;
        write!(formatter, "{} {}", self.tool.replace('/', "."), self.arguments)?;
        if self.stdin.is_empty() { Ok(()) } else { write!(formatter, " with the input {}", Value::from(&*self.stdin)) }
    }
}

/// The answer to a [`WaitingCall`]. `true` and `false` convert into one.
///
/// Its JSON is a boolean, `"suspend"`, or an object with `approved` and perhaps `by` and `reason`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Written")]
#[must_use]
pub struct Approval {
    /// `None` suspends the run.
    pub(crate) approved: Option<bool>,
    pub(crate) by: Option<String>,
    pub(crate) reason: Option<String>,
}

impl Approval {
    /// Makes the call, once.
    pub fn approve() -> Self {
        true.into()
    }

    /// Fails the call as denied.
    pub fn deny() -> Self {
        false.into()
    }

    /// From an approval callback: suspends the run, as if there were no callback.
    pub fn suspend() -> Self {
        Self { approved: None, ..Self::deny() }
    }

    /// Names who answered, for the audit log.
    pub fn by(self, who: impl Into<String>) -> Self {
        Self { by: Some(who.into()), ..self }
    }

    /// Gives the model a reason for a denial. The audit log has it too.
    pub fn because(self, reason: impl Into<String>) -> Self {
        Self { reason: Some(reason.into()), ..self }
    }
}

impl From<bool> for Approval {
    fn from(approved: bool) -> Self {
        Self { approved: Some(approved), by: None, reason: None }
    }
}

#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = "an answer is a boolean, \"suspend\", or has `approved`")]
enum Written {
    Plain(bool),
    Suspend(Suspend),
    Whole { approved: bool, by: Option<String>, reason: Option<String> },
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Suspend {
    Suspend,
}

impl From<Written> for Approval {
    fn from(written: Written) -> Self {
        match written {
            Written::Plain(approved) => approved.into(),
            Written::Suspend(Suspend::Suspend) => Self::suspend(),
            Written::Whole { approved, by, reason } => Self { approved: Some(approved), by, reason },
        }
    }
}
