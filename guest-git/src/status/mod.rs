//! What differs between the head, the index and the work tree.

mod long;
mod progress;
mod short;

pub use long::{Purpose, long};
pub use progress::detachment;
pub use short::{short, version_2};

use crate::diff::Change;
use crate::index::Stages;
use crate::prelude::*;
use crate::work::ignore::Ignores;
use crate::work::untracked::{self, Found, Ignored, Wanted};

pub struct Status {
    pub head: Option<Id>,
    pub staged: Vec<Change>,
    pub unstaged: Vec<Change>,
    pub conflicts: BTreeMap<String, Stages>,
    pub others: Found,
    pub lists_untracked: bool,
}

/// The two letters, and the words.
fn describe_conflict(stages: &Stages) -> (&'static str, &'static str) {
    match stages.map(|item| item.is_some()) {
        [true, false, false] => ("DD", "both deleted:"),
        [false, true, false] => ("AU", "added by us:"),
        [true, true, false] => ("UD", "deleted by them:"),
        [false, false, true] => ("UA", "added by them:"),
        [true, false, true] => ("DU", "deleted by us:"),
        [false, true, true] => ("AA", "both added:"),
        _ => ("UU", "both modified:"),
    }
}

impl Status {
    pub fn collect(repo: &Repo, args: &Args, head: Option<Id>, index: &Index, pathspec: &Pathspec) -> Result<Self> {
        let given = args.has("untracked-files").then(|| args.value("untracked-files").unwrap_or("all").to_owned());
        let mode = given.or_else(|| repo.config.get("status.showuntrackedfiles")).unwrap_or("normal".into());
        if !["no", "false", "normal", "true", "all"].contains(&&*mode) {
            fatal!("Invalid untracked files mode '{mode}'");
        }
        let ignored = match args.value("ignored") {
            Some("matching") => Ignored::Matching,
            value if args.has("ignored") && value != Some("no") => Ignored::List,
            _ => Ignored::Skip,
        };
        let lists_untracked = !matches!(&*mode, "no" | "false");
        let wanted = Wanted { whole_directories: mode != "all", ignored, ..Wanted::default() };
        let others = lists_untracked.then(|| untracked::find(index, pathspec, &mut Ignores::standard(repo), wanted));
        let mut options = diff::Options::new(repo, args, diff::Parts::default())?;
        options.renames = options.renames.filter(|_| repo.config.is_on("status.renames", true));
        (options.filter, options.relative) = ("u".into(), String::new());
        let conflicts = index.conflicts.iter().filter(|(path, _)| pathspec.matches(path));
        Ok(Self {
            head,
            staged: diff::select(
                repo,
                changes::staged(&repo.store, repo.store.tree_of(head)?, index, pathspec)?,
                &options,
            )?,
            unstaged: diff::select(repo, changes::unstaged(repo, index, pathspec)?, &options)?,
            conflicts: conflicts.map(|(path, stages)| (path.clone(), *stages)).collect(),
            others: others.unwrap_or_default(),
            lists_untracked,
        })
    }
}
