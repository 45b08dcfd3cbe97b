//! What to do next, after an error or a surprising change.
//!
//! Each opens with the words that scripts look for in git's output. The explanation after them is our own.

use crate::prelude::*;

pub const DEFAULT_BRANCH: &str = "\
Using 'master' as the name for the initial branch.
To start with another, set init.defaultBranch or pass -b. `git branch -m NAME` renames this one.";

pub const NO_DESTINATION: &str = "\
No configured push destination.
Name a repository's path, or add it once with `git remote add NAME PATH` and run `git push NAME`.";

pub const MISSING_UPSTREAM: &str =
    "`git fetch` brings a branch that the remote has; `git push -u` makes one that it lacks.";

pub const DIVERGENT: &str = "\
You have divergent branches.
Pass --no-rebase to merge them, or --rebase. The settings pull.rebase and pull.ff make either the default.";

pub const FAILED_MAIL: &str = "\
Mend the files, add them and run `git am --continue`. `git am --skip` drops this patch, and `git am --abort` undoes all.";

pub const CHECKED_OUT: &str = "\
error: that branch is checked out there, and its files would no longer match it.
Push to another branch or to a bare repository, or set receive.denyCurrentBranch there.";

pub fn detached_head(start: &str) -> String {
    format!(
        "Note: switching to '{start}'.\n\n\
         You are in 'detached HEAD' state.\n\
         Commits made here belong to no branch. `git switch -c NAME` keeps them, and `git switch -` goes back.\n"
    )
}

/// `command` is `pull` or `rebase`, and `purpose` is such as `merge with`.
pub fn no_upstream(repo: &Repo, command: &str, purpose: &str) -> Error {
    let remote = match &Vec::from_iter(repo.config.subsections("remote"))[..] {
        [only] if command == "pull" => only.clone(),
        _ => "<remote>".into(),
    };
    let (fact, remedy) = match repo.branch() {
        Some(branch) => (
            "There is no tracking information for the current branch.",
            format!(", or record one with `git branch --set-upstream-to={remote}/<branch> {branch}`"),
        ),
        None => ("You are not currently on a branch.", String::new()),
    };
    let operands = if command == "pull" { "<remote> <branch>" } else { "<branch>" };
    let message = format!("{fact}\nName what to {purpose}, as in `git {command} {operands}`{remedy}.");
    Error { message, status: 1 }
}

pub fn pull_without_branch(remote: &str) -> String {
    format!("This branch does not track '{remote}', so name what to pull: `git pull {remote} <branch>`.")
}

pub fn push_detached(remote: &str) -> String {
    format!(
        "You are not currently on a branch.\nName the branch to make or move there: `git push {remote} HEAD:<branch>`."
    )
}

pub fn push_without_upstream(remote: &str, branch: &str) -> String {
    format!(
        "The current branch {branch} has no upstream branch.\n\
         `git push --set-upstream {remote} {branch}` pushes it and records one."
    )
}

pub fn push_to_other_name(remote: &str, upstream: &str) -> String {
    format!(
        "The upstream branch of your current branch does not match its name.\n\
         Choose between `git push {remote} HEAD:{upstream}` and `git push {remote} HEAD`."
    )
}

pub fn unqualified_destination(source: &str, destination: &str) -> String {
    format!(
        "error: The destination you provided is not a full refname.\n\
         hint: To make a branch there, push '{source}:refs/heads/{destination}'."
    )
}

/// For a push that was rejected with this `reason`. The lower number wins where there are several.
pub fn rejected_push(reason: &str, is_current: bool) -> Option<(u8, String)> {
    let (rank, why) = match reason {
        "non-fast-forward" if is_current => (0, "this branch lacks commits of the remote's. Run `git pull` first."),
        "non-fast-forward" => (1, "a branch lacks commits of the remote's. Switch to it and run `git pull` first."),
        "already exists" => (2, "the remote has a tag of that name."),
        "fetch first" => (3, "the remote has commits that were never fetched. Run `git pull` first."),
        _ => return None,
    };
    Some((rank, format!("Updates were rejected because {why}")))
}

pub fn nested_tag(name: &str, target: &str) -> String {
    format!("You have created a nested tag.\n`git tag -f {name} {target}^{{}}` tags what {target} points to instead.")
}

pub fn embedded_repository(path: &str) -> String {
    format!(
        "Only the id of its commit is recorded, so clones will lack its files. `git rm --cached {path}` undoes this."
    )
}

pub fn rebase_in_progress(directory: &str) -> String {
    let name = path::name(directory);
    format!(
        "It seems that there is already a {name} directory.\n\
         End that rebase with `git rebase --continue`, `--skip` or `--abort`, or remove \"{directory}\"."
    )
}
