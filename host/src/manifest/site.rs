//! Checks that the tools which a manifest names are there, once a builder has them all.

use std::sync::Arc;

use wardian_capabilities::Pattern;
use wardian_capabilities::suggest::suggestion;

use super::Manifest;
use super::source::{Source, key};
use crate::tools::Seen;
use crate::{Result, Toolset};

/// Something in a manifest that needs tools which the manifest itself may not give.
#[derive(Clone)]
pub(crate) struct Site(Arc<Source>, Need);

#[derive(Clone)]
enum Need {
    Server(String),
    Grant { index: usize, pattern: String },
    Exception { index: usize, pattern: String },
}

impl Site {
    pub fn require_match(&self, tools: &Toolset, sources: &[Seen]) -> Result<()> {
        let is_source = |name: &str| sources.iter().any(|(source, _)| source.name() == name);
        let none_fits = |text: &str, pattern: &Pattern| {
            let nearest = suggestion(&pattern.to_string(), tools.registered().map(|tool| tool.name.as_str()));
            format!("no tool fits {text:?}{nearest}")
        };
        match &self.1 {
            Need::Server(name) if is_source(name) => Ok(()),
            Need::Server(name) => Err(self.0.error(
                &key!["mcp", name],
                "nothing has connected this server; start it with `wardian_mcp::Servers`, and add those to the builder",
            )),
            // A grant that fits no tool is most likely misspelt, unless it is for all that a source may ever have.
            Need::Grant { index, pattern: text } => {
                let pattern = Pattern::new(text)?;
                if is_open_pattern(text, sources) || tools.registered().any(|tool| pattern.matches(&tool.name)) {
                    return Ok(());
                }
                Err(self.0.error(&key!["allow", index, "tool"], none_fits(text, &pattern)))
            }
            // A misspelt exception would leave granted what it was meant to take away.
            Need::Exception { index, pattern: text } => {
                let pattern = Pattern::new(text)?;
                if may_be_for_outage(text, sources) || tools.registered().any(|tool| pattern.matches(&tool.name)) {
                    return Ok(());
                }
                Err(self.0.error(&key!["allow", index, "except"], none_fits(text, &pattern)))
            }
        }
    }
}

/// Whether a pattern is for all that a source of tools may ever have.
pub(crate) fn is_open_pattern(pattern: &str, sources: &[Seen]) -> bool {
    let is_source = |name: &str| sources.iter().any(|(source, _)| source.name() == name);
    pattern == "**"
        || matches!(pattern.split_once(['/', '.']), Some((name, "*" | "**")) if is_source(name))
        || may_be_for_outage(pattern, sources)
}

/// Whether a pattern may be for a source that is down, whose tools nobody knows.
fn may_be_for_outage(pattern: &str, sources: &[Seen]) -> bool {
    let mut down = sources.iter().filter(|(source, _)| source.outage().is_some());
    down.any(|(source, _)| Pattern::new(pattern).is_ok_and(|pattern| pattern.may_begin_with(source.name())))
}

impl Manifest {
    pub(crate) fn sites(&self) -> Vec<Site> {
        let mut needs = Vec::from_iter(self.servers.iter().map(|server| Need::Server(server.name.clone())));
        // A program may share its grants between sandboxes that have different tools.
        for (index, grant) in self.grants().iter().enumerate().filter(|_| self.source.is_text()) {
            needs.push(Need::Grant { index, pattern: grant.pattern().into() });
            needs.extend(grant.exceptions().iter().map(|it| Need::Exception { index, pattern: it.clone() }));
        }
        needs.into_iter().map(|need| Site(self.source.clone(), need)).collect()
    }
}
