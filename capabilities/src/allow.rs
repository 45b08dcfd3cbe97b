//! A grant as it is written.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// Allows calls to the tools that fit a pattern, under constraints on their arguments and within budgets.
///
/// It has the keys of a manifest's `[[allow]]` table, and is checked when a
/// [`Policy`](crate::Policy) is made from it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct Allow {
    pub(crate) tool: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) except: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) name: Option<String>,
    #[serde(default, rename = "where", skip_serializing_if = "Map::is_empty")]
    pub(crate) constraints: Map<String, Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) only: Option<Vec<String>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) max_calls: Option<u64>,
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub(crate) max_total: Map<String, Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) rate: Option<Rate>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) ask: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) unless: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Rate {
    pub calls: u64,
    pub per: String,
}

impl Allow {
    /// Allows every call to the tools that fit `pattern`.
    pub fn new(pattern: impl Into<String>) -> Self {
        Self { tool: pattern.into(), ..Self::default() }
    }

    /// The pattern that it was made with.
    pub fn pattern(&self) -> &str {
        &self.tool
    }

    /// Leaves out the tools that fit `pattern`, so that other grants alone decide on them.
    pub fn except(mut self, pattern: impl Into<String>) -> Self {
        self.except.push(pattern.into());
        self
    }

    /// The patterns that it leaves out.
    pub fn exceptions(&self) -> &[String] {
        &self.except
    }

    /// Whether it has a `rate`.
    pub fn has_rate(&self) -> bool {
        self.rate.is_some()
    }

    /// Names the grant in messages, and in the ledger: its spending then outlives edits to its constraints.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.name = Some(name.into());
        self
    }

    /// Adds a constraint on the argument at `path`, written as in a manifest's `where`.
    pub fn when(mut self, path: impl Into<String>, constraint: impl Into<Value>) -> Self {
        let (path, constraint) = (path.into(), constraint.into());
        let constraint = match self.constraints.get(&path) {
            Some(earlier) => serde_json::json!({ "all": [earlier, constraint] }),
            None => constraint,
        };
        self.constraints.insert(path, constraint);
        self
    }

    /// Refuses calls that have any other argument.
    pub fn only<S: Into<String>>(mut self, arguments: impl IntoIterator<Item = S>) -> Self {
        self.only = Some(arguments.into_iter().map(Into::into).collect());
        self
    }

    pub fn max_calls(mut self, calls: u64) -> Self {
        self.max_calls = Some(calls);
        self
    }

    /// Caps the sum, over all calls, of the number at `path`.
    pub fn max_total(mut self, path: impl Into<String>, total: impl Into<Value>) -> Self {
        self.max_total.insert(path.into(), total.into());
        self
    }

    /// Allows at most `calls` in any stretch of time `per` long.
    pub fn rate(mut self, calls: u64, per: Duration) -> Self {
        self.rate = Some(Rate { calls, per: format!("{}s", per.as_secs_f64()) });
        self
    }

    /// Makes each call wait for a person's approval.
    pub fn ask(mut self) -> Self {
        self.ask = true;
        self
    }

    /// Makes it fit only while the sandbox does not have this label.
    pub fn unless(mut self, label: impl Into<String>) -> Self {
        self.unless.push(label.into());
        self
    }

    /// The labels that it fits only without.
    pub fn barring_labels(&self) -> &[String] {
        &self.unless
    }
}

/// A grant, pattern or name that cannot be applied.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}{message}", self.place())]
#[non_exhaustive]
pub struct InvalidRule {
    /// Which grant of the list, from 0.
    pub grant: Option<usize>,
    /// The keys that lead to the fault within that grant.
    pub keys: Vec<String>,
    pub message: String,
}

impl InvalidRule {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { grant: None, keys: Vec::new(), message: message.into() }
    }

    pub(crate) fn under(mut self, key: &str) -> Self {
        self.keys.insert(0, key.into());
        self
    }

    fn place(&self) -> String {
        self.grant.map(|index| format!("rule {}, at {}: ", index + 1, self.keys.join("."))).unwrap_or_default()
    }
}
