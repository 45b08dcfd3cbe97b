//! `restore`.

use crate::merge::file::{self, Settings};
use crate::prelude::*;
use crate::work::checkout::Plan;

pub const RESTORE: Command = Command::new(
    "restore",
    Needs::WorkTree,
    run,
    &["s|source= S|staged W|worktree q|quiet 2|ours 3|theirs \
    m|merge conflict= overlay p|patch pathspec-from-file= pathspec-file-nul"],
);

#[derive(Clone, Copy)]
pub struct Places {
    pub index: bool,
    pub work_tree: bool,
    /// Whether tracked files that the source lacks are removed.
    pub removes: bool,
}

fn run(repo: &Repo, args: &Args) -> Result {
    let pathspec = Pathspec::of_operands(repo, args)?;
    if pathspec.is_empty() && !args.has("patch") {
        fatal!("you must specify path(s) to restore");
    }
    let resolve = |name| revision::tree(repo, name).map_err(|_| Error::fatal(format!("could not resolve '{name}'")));
    let source = args.value("source").or(args.has("staged").then_some("HEAD")).map(resolve).transpose()?;
    let places = Places {
        index: args.has("staged"),
        work_tree: args.has("worktree") || !args.has("staged"),
        removes: !args.has("overlay"),
    };
    restore(repo, args, source, &pathspec, places).map(drop)
}

/// What `--ours`, `--theirs` or `--merge` makes of a path in conflict.
fn from_conflict(repo: &Repo, args: &Args, path: &str, stages: &crate::index::Stages) -> Result<Option<Item>> {
    match args.choice(&["ours", "theirs", "merge", "conflict"]) {
        None if args.has("force") => Ok(None),
        None => fail!(1, "error: path '{path}' is unmerged"),
        Some(side @ ("ours" | "theirs")) => match stages[if side == "ours" { 1 } else { 2 }] {
            None => fail!(1, "error: path '{path}' does not have {} version", side.trim_end_matches('s')),
            item => Ok(item),
        },
        Some(_) => {
            let [base, ours, theirs] = stages.map(|item| changes::content(&repo.store, item));
            let style = args
                .value("conflict")
                .map(String::from)
                .or_else(|| repo.config.get("merge.conflictstyle"))
                .unwrap_or_default();
            let settings =
                Settings { labels: ["base", "ours", "theirs"].map(String::from), style, ..Settings::default() };
            let (merged, _) = file::merge([&base?, &ours?, &theirs?], &settings);
            Ok(stages[1].map(|item| Item { id: repo.store.hold(merged), ..item }))
        }
    }
}

/// From a tree, or else from the index. Says how many files it wrote.
pub fn restore(repo: &Repo, args: &Args, source: Option<Id>, pathspec: &Pathspec, places: Places) -> Result<usize> {
    if args.has("patch") {
        match source.filter(|_| places.index) {
            None => super::hunks::discard(repo, source, pathspec)?,
            Some(base) if !places.work_tree => super::hunks::unstage(repo, base, pathspec)?,
            Some(_) => fatal!(
                "this git takes hunks from a commit for one place at a time\n\
                 hint: Use `git restore -p --source=<commit>`, with or without --staged."
            ),
        }
        return Ok(0);
    }
    let mut index = Index::read(repo)?;
    let files = source.map_or(Ok(index.files()), |tree| tree::flatten(&repo.store, tree))?;
    let tracked = index
        .paths()
        .filter(|path| if source.is_some() { places.removes } else { index.conflicts.contains_key(*path) });
    let named = files.keys().chain(tracked).filter(|path| pathspec.matches(path) && !repo.hidden.contains(*path));
    let mut plan: Plan = named.map(|path| (path.clone(), files.get(path).copied())).collect();
    pathspec.require_known(plan.keys().chain(index.paths().filter(|_| source.is_none())))?;
    for (path, stages) in index.conflicts.iter().filter(|(path, _)| source.is_none() && pathspec.matches(path)) {
        match from_conflict(repo, args, path, stages)? {
            None => plan.remove(path),
            item => plan.insert(path.clone(), item),
        };
    }
    let (mut count, (written, removed)): (_, (Vec<_>, Vec<_>)) =
        (0, plan.into_iter().partition(|(_, item)| item.is_some()));
    let is_named = |path: &str| pathspec.included.iter().any(|pattern| pattern.text == path);
    let mut is_whole = true;
    for (path, item) in removed.into_iter().chain(written) {
        if places.index {
            index.set(&path, item);
        }
        let entry = index.entries.get(&path).filter(|entry| Some(entry.item) == item).copied();
        match item {
            // A withheld file that is missing counts as unchanged, but whoever names it expects to get it.
            Some(item)
                if places.work_tree && is_named(&path) && repo.store.withholds(item.id) && !disk::exists(&path) =>
            {
                is_whole = false;
                work::write(repo, &path, item)?;
            }
            _ if !places.work_tree
                || entry.map_or(Ok(false), |it| work::Inspector::new(repo).is_unchanged(&path, &it))? => {}
            None => work::remove(repo, &path)?,
            Some(item) => {
                is_whole &= !repo.store.withholds(item.id);
                let fresh = work::write(repo, &path, item)?;
                entry.into_iter().for_each(|_| index.add(&path, fresh));
                count += 1;
            }
        }
    }
    index.write(repo)?;
    if is_whole { Ok(count) } else { fail!(1, "error: the files that the mount withholds were not restored") }
}
