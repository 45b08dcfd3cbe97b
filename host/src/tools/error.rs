//! Why a call has no result, and whether it happened all the same.

use std::fmt::Display;

use crate::EffectOutcome;
use crate::threads::workers::Lost;

/// Why a tool gives no result. The script sees the message.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ToolError {
    message: String,
    outcome: EffectOutcome,
}

impl ToolError {
    /// The call failed, with this message.
    pub fn new(message: impl Display) -> Self {
        Self { message: message.to_string(), outcome: EffectOutcome::Failed }
    }

    /// The call may or may not have happened, as when a request was sent and no answer came.
    pub fn outcome_unknown(message: impl Display) -> Self {
        Self { outcome: EffectOutcome::Unknown, ..Self::new(message) }
    }

    /// The call happened, but its result cannot be given to the script.
    pub fn result_lost(message: impl Display) -> Self {
        Self { outcome: EffectOutcome::Done, ..Self::new(message) }
    }

    /// What the script is told.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// What the run's effects and the audit log say of the call.
    pub fn outcome(&self) -> EffectOutcome {
        self.outcome
    }

    pub(super) fn from_lost(lost: Lost) -> Self {
        match lost {
            Lost::Panicked => Self::outcome_unknown(lost),
            Lost::NoThread => Self::new(lost),
        }
    }

    pub(super) fn not_json(why: impl Display) -> Self {
        Self::result_lost(format_args!("its result is not JSON: {why}"))
    }
}

/// Lets a handler use `?` on any error, and return text as one.
impl<E: Display> From<E> for ToolError {
    fn from(error: E) -> Self {
        Self::new(error)
    }
}
