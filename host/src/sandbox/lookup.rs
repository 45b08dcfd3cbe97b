//! The catalogue, for an embedder that shows it to a model outside any script.

use crate::tools::Registered;
use crate::tools::catalog::signature;
use crate::{Error, Result, Sandbox};

impl Sandbox {
    /// A line for each granted tool that fits `query`, best first, with its TypeScript signature and
    /// summary. A blank query gives them all, in order of name.
    pub fn search_tools(&self, query: &str) -> Vec<String> {
        let catalog = self.catalog();
        let found = if query.trim().is_empty() { catalog.granted().collect() } else { catalog.search(query) };
        let line = |tool: &Registered| match tool.tool.summary() {
            none if none.is_empty() => signature(tool),
            summary => format!("{} // {summary}", signature(tool)),
        };
        found.into_iter().map(line).collect()
    }

    /// What `tools info NAME` prints: a granted tool's description, types and grants.
    pub fn describe_tool(&self, name: &str) -> Result<String> {
        let catalog = self.catalog();
        let tool = catalog.find(name).ok_or_else(|| Error::Config(catalog.unknown(name)))?;
        Ok(catalog.describe(tool)["markdown"].as_str().unwrap_or_default().into())
    }
}
