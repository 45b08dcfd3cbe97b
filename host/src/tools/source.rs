//! Tools that come and go while a sandbox lives.

use std::sync::{Arc, Mutex};

use crate::{Error, Result, Toolset, lock};

/// Something whose tools may change, such as the connection to a server.
pub trait ToolSource: Send + Sync + 'static {
    /// The first segment of the name of each of its tools.
    fn name(&self) -> &str;

    /// Its tools at this moment. This is asked at every call, so give a clone of one [`Toolset`] until they change.
    fn tools(&self) -> Toolset;

    /// The tools that a manifest's grants are checked against for misspellings. Give those that it
    /// began with, so that a later change cannot keep a sandbox from being built.
    fn first_tools(&self) -> Toolset {
        self.tools()
    }

    /// What it tells a model about using its tools.
    fn instructions(&self) -> Option<String> {
        None
    }

    /// Why it has no tools, as the end of a sentence about it. Grants for it cannot be checked for misspellings, so a
    /// source that says this must never have any.
    fn outage(&self) -> Option<String> {
        None
    }
}

/// A source, and the tools that it had when last asked.
pub(crate) type Seen = (Arc<dyn ToolSource>, Toolset);

/// All of a sandbox's tools.
pub(crate) struct Tools {
    fixed: Toolset,
    pub sources: Vec<Arc<dyn ToolSource>>,
    latest: Mutex<(Vec<Seen>, Toolset)>,
}

impl Tools {
    /// Names that clash are an error now. Later, when nobody could mend that, the newcomer is left out.
    pub fn new(fixed: Toolset, sources: Vec<Seen>) -> Result<Self> {
        let (all, clashes) = merge(&fixed, &sources);
        let (seen, sources) = (sources.clone(), sources.into_iter().map(|(source, _)| source).collect());
        clashes.into_iter().next().map_or(Ok(Self { fixed, sources, latest: Mutex::new((seen, all)) }), Err)
    }

    /// Without asking the sources.
    pub fn last_seen(&self) -> Toolset {
        lock(&self.latest).1.clone()
    }

    pub fn current(&self) -> Toolset {
        let (sources, all) = &mut *lock(&self.latest);
        let mut has_changed = false;
        for (source, seen) in sources.iter_mut() {
            let before = std::mem::replace(seen, source.tools());
            has_changed |= !before.is_clone_of(seen);
        }
        if has_changed {
            let clashes;
            (*all, clashes) = merge(&self.fixed, sources);
            clashes.iter().for_each(|clash| tracing::warn!(target: "wardian", %clash, "a tool is left out"));
        }
        all.clone()
    }
}

fn merge(fixed: &Toolset, sources: &[Seen]) -> (Toolset, Vec<Error>) {
    match sources {
        [] => (fixed.clone(), Vec::new()),
        [(_, only)] if fixed.is_empty() => (only.clone(), Vec::new()),
        _ => fixed.joined(sources.iter().flat_map(|(_, tools)| tools.shared())),
    }
}
