//! The labels that a sandbox has, as far as a decision needs them.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A kind of data that has reached a sandbox.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct HeldLabel {
    pub name: String,
    /// The tool, mount or URL that first brought it. `None` if that was in another sandbox with the same ledger.
    pub source: Option<String>,
    /// The id of the call that brought it, if a call did.
    pub call: Option<String>,
}

impl HeldLabel {
    pub fn new(name: impl Into<String>, source: Option<String>, call: Option<String>) -> Self {
        Self { name: name.into(), source, call }
    }

    /// The first of `held` that is named in `unless`.
    pub fn first_of<'a>(held: &'a [Self], unless: &[String]) -> Option<&'a Self> {
        held.iter().find(|label| unless.contains(&label.name))
    }
}

impl fmt::Display for HeldLabel {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let source = self.source.as_deref().unwrap_or("an earlier use of this sandbox's grants");
        write!(formatter, "the label {:?}, from {source}", self.name)?;
        self.call.iter().try_for_each(|call| write!(formatter, " (call {call})"))
    }
}
