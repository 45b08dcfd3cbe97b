//! Moves the index and the work tree from one set of files to another.

use super::Inspector;
use super::ignore::Ignores;
use crate::prelude::*;

/// What each path is to hold.
pub type Plan = BTreeMap<String, Option<Item>>;

pub fn differences(old: &Files, new: &Files) -> Plan {
    let differing = old.keys().chain(new.keys()).filter(|path| old.get(*path) != new.get(*path));
    differing.map(|path| (path.clone(), new.get(path).copied())).collect()
}

/// Keeps local changes, and does nothing if one would be lost. `action` is `checkout` or `merge`.
pub fn switch(repo: &Repo, index: &mut Index, old: &Files, new: &Files, action: &str) -> Result {
    let mut plan = differences(old, new);
    plan.retain(|path, item| index.item(path) != *item || index.conflicts.contains_key(path));
    let (mut changed, mut overwritten, mut removed) = (Vec::new(), BTreeSet::new(), Vec::new());
    let (mut inspector, mut ignores) = (Inspector::new(repo), Ignores::standard(repo));
    for (path, item) in &plan {
        let entry = index.entries.get(path);
        if repo.hidden.contains(path) {
            fatal!("'{path}' would change, but the mount hides it");
        } else if index.item(path) != old.get(path).copied() || index.conflicts.contains_key(path) {
            changed.push(path.clone());
        } else if let Some(entry) = entry.filter(|entry| entry.item.mode != tree::SUBMODULE)
            && inspector.look(path, Some(entry))?.is_some_and(|now| now != entry.item)
        {
            changed.push(path.clone());
        }
        if item.is_none_or(|item| item.mode == tree::SUBMODULE) {
            continue;
        }
        let mut is_precious =
            |path: &str| !index.has(path) && !ignores.ignores(path, false) && !super::is_withheld(path);
        let staged = path::ancestors(path).chain(tree::inside(&index.entries, path).map(|(path, _)| path.as_str()));
        changed.extend(staged.filter(|it| index.has(it) && !plan.contains_key(*it)).map(String::from));
        for step in path::ancestors(path).chain([path.as_str()]) {
            match inspector.stat(step)? {
                Some(stat) if stat.is_directory() && step == path => {
                    removed.extend(
                        disk::files_below(path).iter().map(|it| path::join(path, it)).filter(|it| is_precious(it)),
                    );
                }
                Some(stat) if !stat.is_directory() && is_precious(step) => _ = overwritten.insert(step.to_owned()),
                _ => {}
            }
        }
    }
    let before = if action == "checkout" { "switch branches" } else { action };
    let (commit, clear) = ("commit your changes or stash them", "move or remove them");
    let complaints = [
        (changed, "Your local changes to the following files would be overwritten", commit),
        (removed, "The following untracked working tree files would be removed", clear),
        (overwritten.into_iter().collect(), "The following untracked working tree files would be overwritten", clear),
    ];
    let mut message = String::new();
    for (paths, what, remedy) in complaints.iter().filter(|(paths, ..)| !paths.is_empty()) {
        message +=
            &format!("error: {what} by {action}:\n\t{}\nPlease {remedy} before you {before}.\n", paths.join("\n\t"));
    }
    if !message.is_empty() {
        fail!(1, "{message}Aborting");
    }
    carry_out(repo, index, &plan)
}

/// As `reset --hard`.
pub fn force(repo: &Repo, index: &mut Index, new: &Files) -> Result {
    let mut plan: Plan =
        index.paths().filter(|path| !new.contains_key(*path)).map(|path| (path.clone(), None)).collect();
    let mut inspector = Inspector::new(repo);
    for (path, item) in new {
        match index.entries.get(path) {
            Some(entry) if entry.item == *item && inspector.is_unchanged(path, entry)? => {}
            _ => _ = plan.insert(path.clone(), Some(*item)),
        }
    }
    carry_out(repo, index, &plan)
}

/// As `reset --merge`: what is staged or in conflict is dropped, and other local changes stay.
pub fn undo_merge(repo: &Repo, index: &mut Index, new: &Files) -> Result {
    let mut plan = differences(&index.files(), new);
    let mut inspector = Inspector::new(repo);
    for (path, entry) in plan.keys().filter_map(|path| index.entries.get_key_value(path)) {
        if inspector.look(path, Some(entry))?.is_some_and(|now| now != entry.item) {
            fail!(
                128,
                "error: Entry '{path}' not uptodate. Cannot merge.\n\
                 fatal: Could not reset index file to revision 'HEAD'."
            );
        }
    }
    plan.extend(index.conflicts.keys().map(|path| (path.clone(), new.get(path).copied())));
    carry_out(repo, index, &plan)
}

pub fn carry_out(repo: &Repo, index: &mut Index, plan: &Plan) -> Result {
    if let Some(bad) = plan.keys().find(|path| !path::is_trackable(path)) {
        fatal!("invalid path '{bad}'");
    } else if let Some(hidden) = plan.keys().find(|path| repo.hidden.contains(*path) && index.item(path) != plan[*path])
    {
        fatal!("'{hidden}' would change, but the mount hides it");
    }
    let has_secret =
        |path: &str| index.item(path).is_some_and(|it| repo.store.withholds(it.id)) && super::is_withheld(path);
    let secrets: HashSet<_> = plan.keys().filter(|path| has_secret(path)).collect();
    if let Some(secret) = secrets.iter().filter(|path| plan[**path].is_some() && plan[**path] != index.item(path)).min()
    {
        fatal!(
            "'{secret}' would change, but the mount withholds it as a likely secret\n\
             hint: The user can add it to the mount's `show`."
        );
    }
    for path in plan.iter().filter(|(_, item)| item.is_none()).map(|(path, _)| path) {
        if secrets.contains(path) {
            errln!("warning: '{path}' is not removed, since the mount withholds it as a likely secret");
        } else {
            super::remove(repo, path)?;
        }
        index.remove(path);
    }
    let mut written: Vec<_> = plan.iter().filter_map(|(path, item)| Some((path, (*item)?))).collect();
    // Attributes say how the other files are written.
    written.sort_by_key(|(path, _)| path::name(path) != ".gitattributes");
    for (path, item) in written {
        match index.entries.get(path) {
            Some(entry) if entry.skips_work_tree => index.set(path, Some(item)),
            _ => index.add(path, super::write(repo, path, item)?),
        }
    }
    Ok(())
}

/// Makes the index and the work tree on disk those of a commit.
pub fn reset_hard(repo: &Repo, commit: Option<Id>) -> Result {
    let mut index = Index::read(repo)?;
    force(repo, &mut index, &repo.store.files_of(commit)?)?;
    index.write(repo)
}

/// [`switch`] from the head to a commit, on disk. The head itself stays.
pub fn advance(repo: &Repo, commit: Id, action: &str) -> Result {
    let mut index = Index::read(repo)?;
    switch(repo, &mut index, &repo.store.files_of(repo.head()?)?, &repo.store.files_of(Some(commit))?, action)?;
    index.write(repo)
}
