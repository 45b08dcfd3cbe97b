//! Labels: which kinds of data have reached a sandbox.
//!
//! A label is in the ledger before any data from its source is handed over, and never comes off.

mod held;
mod sources;

pub(crate) use held::Labels;
use serde::Deserialize;
pub(crate) use sources::{Brought, Sources, unknown};

/// A kind of data, and where it comes from. It has the keys of a manifest's `[[label]]` table.
///
/// Grants, network rules and writable mounts can hold only `unless` the sandbox has it.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct Label {
    pub(crate) name: String,
    #[serde(default)]
    pub(crate) tools: Vec<String>,
    #[serde(default)]
    pub(crate) mounts: Vec<String>,
    #[serde(default)]
    pub(crate) urls: Vec<String>,
}

impl Label {
    /// With no source, only [`Sandbox::add_label`](crate::Sandbox::add_label) puts it on.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// A call to a tool that fits `pattern` puts it on.
    pub fn tool(mut self, pattern: impl Into<String>) -> Self {
        self.tools.push(pattern.into());
        self
    }

    /// Any use of what is mounted at or under this path in the sandbox puts it on.
    pub fn mount(mut self, path: impl Into<String>) -> Self {
        self.mounts.push(path.into());
        self
    }

    /// A request under `url` puts it on.
    pub fn url(mut self, url: impl Into<String>) -> Self {
        self.urls.push(url.into());
        self
    }
}
