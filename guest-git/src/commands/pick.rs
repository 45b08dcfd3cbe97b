//! `cherry-pick` and `revert`. While one is stopped, `sequencer` holds the commits that are left and the options.

use super::commit::{self, Draft};
use super::{forward, when};
use crate::history::selection::Selection;
use crate::history::trailers;
use crate::merge::{Merger, Outcome};
use crate::prelude::*;

const SHARED: &str = "continue abort skip quit n|no-commit e|edit s|signoff m|mainline= \
    X|strategy-option= S|gpg-sign? no-merges \
    strategy= no-rerere-autoupdate";
/// The options that hold for the whole of a series.
const LASTING: [&str; 9] = [
    "no-commit",
    "edit",
    "signoff",
    "mainline",
    "strategy-option",
    "x",
    "allow-empty",
    "keep-redundant-commits",
    "empty",
];

pub const CHERRY_PICK: Command = Command::new(
    "cherry-pick",
    Needs::WorkTree,
    run,
    &[SHARED, "x ff allow-empty allow-empty-message keep-redundant-commits empty="],
);
pub const REVERT: Command = Command::new("revert", Needs::WorkTree, run, &[SHARED]);

pub const EMPTY_ADVICE: &str = "The previous cherry-pick is now empty, possibly due to conflict resolution.\n\
    If you wish to commit it anyway, use:\n\n    git commit --allow-empty\n\n\
    Otherwise, please use 'git cherry-pick --skip'";

/// Merges a commit's change, or its reverse, into the index and the work tree.
pub fn apply(repo: &Repo, commit: &Commit, parent: Option<Id>, is_reversed: bool, options: &[&str]) -> Result<Outcome> {
    let own = format!("{} ({})", repo.short(commit.id), commit.message.lines().next().unwrap_or_default());
    let mut ends =
        [(parent, parent.map_or("(empty tree)".into(), |_| format!("parent of {own}"))), (Some(commit.id), own)];
    if is_reversed {
        ends.reverse();
    }
    let (mut index, [(base, base_label), (theirs, their_label)]) = (Index::read(repo)?, ends);
    let (ours, merger) = (index.files(), Merger::new(repo, [&base_label, "HEAD", &their_label], options)?);
    let outcome = merger.merge([&repo.store.files_of(base)?, &ours, &repo.store.files_of(theirs)?])?;
    outcome.check_out(repo, &mut index, &ours)?;
    Ok(outcome)
}

fn run(repo: &Repo, args: &Args) -> Result {
    require_usual_strategy(args)?;
    commit::refuse_signing(args)?;
    let failed = format!("fatal: {} failed", args.command);
    let is_stopped = repo.has_file("CHERRY_PICK_HEAD") || repo.has_file("REVERT_HEAD");
    let saved = |name: &str| disk::read_text(&repo.file(&format!("sequencer/{name}"))).unwrap_or_default();
    match args.choice(&["continue", "abort", "skip", "quit"]) {
        None => return start(repo, args, &failed),
        Some("quit") => operation::clear(repo),
        Some(_) if !is_stopped && !repo.has_file("sequencer") => {
            fail!(128, "error: no cherry-pick or revert in progress\n{failed}")
        }
        Some("abort") => call(
            repo,
            "reset",
            &["--merge", &Id::parse(saved("head").trim()).or(repo.head()?).unwrap_or_default().to_string()],
        )?,
        Some(action) => {
            let (todo, options) = (saved("todo"), saved("options").lines().map(String::from).collect::<Vec<_>>());
            if action == "skip" {
                call(repo, "reset", &["--merge", &repo.head()?.unwrap_or_default().to_string()])?;
            } else if is_stopped {
                call(repo, "commit", &["--no-edit", "--cleanup=strip"])?;
            }
            let left =
                todo.lines().skip(1).filter_map(|line| line.split(' ').nth(1)).map(|name| revision::commit(repo, name));
            let command = if todo.starts_with("revert") { REVERT } else { CHERRY_PICK };
            pick_all(repo, &Args::parse(command.name, command.options, &options)?, &left.collect::<Result<Vec<_>>>()?)?;
        }
    }
    repo.remove_files(&["sequencer"]);
    Ok(())
}

fn start(repo: &Repo, args: &Args, failed: &str) -> Result {
    args.required(0, "[<options>] <commit>...")?;
    let words =
        args.operands.iter().map(|word| revision::expand_previous(repo, word)).chain(forward(args, &["no-merges"]));
    let listing = Args::parse(
        "log",
        super::log::LOG.options,
        &words.chain(["--no-walk=unsorted".into(), "--".into()]).collect::<Vec<_>>(),
    )?;
    let mut selection = Selection::new(repo, &listing)?;
    let mut commits: Vec<_> = selection.list(repo, &mut |_| Ok(true))?.iter().map(|node| node.commit.id).collect();
    if selection.walks && args.command == "cherry-pick" {
        commits.reverse();
    }
    match commits[..] {
        [] => fail!(128, "error: empty commit set passed\n{failed}"),
        [only] => return pick(repo, args, &*repo.store.commit(only)?),
        _ if repo.has_file("sequencer") => {
            fail!(128, "error: a cherry-pick or revert is already in progress\n{failed}")
        }
        _ => disk::write_text(&repo.file("sequencer/head"), &format!("{}\n", repo.head()?.unwrap_or_default()))?,
    }
    disk::write_text(&repo.file("sequencer/options"), &forward(args, &LASTING).join("\n"))?;
    pick_all(repo, args, &commits)?;
    repo.remove_files(&["sequencer"]);
    Ok(())
}

pub fn require_usual_strategy(args: &Args) -> Result {
    match args.value("strategy") {
        None | Some("ort" | "recursive") => Ok(()),
        Some(other) => fatal!("this git has only the strategy ort for `git {}`, not {other}", args.command),
    }
}

fn pick_all(repo: &Repo, args: &Args, commits: &[Id]) -> Result {
    let verb = if args.command == "revert" { "revert" } else { "pick" };
    let todo = commits.iter().map(|id| Ok(format!("{verb} {}\n", repo.oneline(*id)?))).collect::<Result<Vec<_>>>()?;
    for (position, id) in commits.iter().enumerate() {
        disk::write_text(&repo.file("sequencer/todo"), &todo[position..].concat())?;
        pick(repo, args, &*repo.store.commit(*id)?)?;
    }
    Ok(())
}

fn message(repo: &Repo, args: &Args, commit: &Commit, parent: Option<Id>) -> Result<String> {
    let (id, subject) = (commit.id, commit.message.lines().next().unwrap_or_default());
    let mut message = commit.message.clone();
    if args.command == "revert" {
        let again = subject.strip_prefix("Revert \"").filter(|rest| !rest.starts_with("Revert \""));
        let title = again.map_or(format!("Revert \"{subject}\""), |rest| format!("Reapply \"{rest}"));
        let side = format!(", reversing\nchanges made to {}", parent.unwrap_or_default());
        message = format!("{title}\n\nThis reverts commit {id}{}.\n", when(commit.parents.len() > 1, &side));
    } else if args.has("x") {
        message = trailers::append(&message, &format!("(cherry picked from commit {id})"));
    }
    if args.has("signoff") { trailers::sign_off(repo, &message) } else { Ok(message) }
}

fn pick(repo: &Repo, args: &Args, commit: &Commit) -> Result {
    let (command, is_revert, head, index) = (args.command, args.command == "revert", repo.head()?, Index::read(repo)?);
    let (failed, base) = (format!("fatal: {command} failed"), repo.store.tree_of(head)?);
    index.require_merged(if is_revert { "Reverting" } else { "Cherry-picking" }).map_err(|error| Error {
        message: error.message.replace("fatal: Exiting because of an unresolved conflict.", &failed),
        ..error
    })?;
    if !args.has("no-commit") && index.files() != repo.store.files_of(head)? {
        fail!(
            128,
            "error: your local changes would be overwritten by {command}.\n\
             hint: commit your changes or stash them to proceed.\n{failed}"
        );
    }
    let parent = match (args.number("mainline")?, commit.parents.len()) {
        (None, 2..) => fail!(128, "error: commit {} is a merge but no -m option was given.\n{failed}", commit.id),
        (Some(number), count) if number == 0 || number > count => {
            fail!(128, "error: commit {} does not have parent {number}\n{failed}", commit.id)
        }
        (number, _) => commit.parents.get(number.unwrap_or(1) - 1).copied(),
    };
    if args.has("ff") && parent == head {
        work::checkout::advance(repo, commit.id, "merge")?;
        return reflog::update(repo, "HEAD", commit.id, "cherry-pick: fast-forward");
    }
    let outcome = apply(repo, commit, parent, is_revert, &args.values("strategy-option"))
        .map_err(|error| error.then(128, &failed))?;
    outcome.print_messages();
    let (message, tree) = (message(repo, args, commit, parent)?, tree::write(&repo.store, &outcome.files)?);
    let was_empty = commit.tree == repo.store.tree_of(parent)?;
    let keeps_empty = args.has("keep-redundant-commits")
        || args.value("empty") == Some("keep")
        || (was_empty && args.has("allow-empty"));
    let is_empty = tree == base && !keeps_empty && outcome.is_clean();
    if is_empty && args.value("empty") == Some("drop") {
        errln!("dropping {} {} -- patch contents already upstream", commit.id, commit.subject());
        return Ok(());
    } else if is_empty || !outcome.is_clean() || args.has("no-commit") {
        disk::write_text(&repo.file("MERGE_MSG"), &(message + &outcome.conflict_note(repo)))?;
        match is_revert {
            true if args.has("no-commit") || !is_empty => repo.refs.note("REVERT_HEAD", commit.id)?,
            false if !args.has("no-commit") => repo.refs.note("CHERRY_PICK_HEAD", commit.id)?,
            _ => {}
        }
        if outcome.is_clean() {
            return if args.has("no-commit") { Ok(()) } else { call(repo, "commit", &["--no-verify"]) };
        }
        errln!(
            "error: could not {} {}... {}",
            if is_revert { "revert" } else { "apply" },
            repo.short(commit.id),
            commit.subject()
        );
        repo.advise(
            "mergeConflict",
            &format!(
                "After resolving the conflicts, mark them with\n\"git add/rm <pathspec>\", then run\n\"git {command} \
             --continue\".\n\
             You can instead skip this commit with \"git {command} --skip\".\n\
             To abort and get back to the state before \"git {command}\",\nrun \"git {command} --abort\"."
            ),
        );
        return Err(Error::silent(1));
    }
    let author = if is_revert { identity::author(repo)? } else { commit.author.clone() };
    let new = Commit { tree, parents: Vec::from_iter(head), author, message, ..Commit::default() };
    let id = record(repo, &new, args.has("edit"), &reflog::action(command))?;
    commit::print_summary(repo, id, !(is_revert && args.has("edit")), false)
}

/// Commits on the head, as the present committer, with the hooks that a replayed commit gets.
pub fn record(repo: &Repo, commit: &Commit, is_edited: bool, action: &str) -> Result<Id> {
    let mut commit = Commit { committer: identity::committer(repo)?, ..commit.clone() };
    if is_edited || process::find_hook(repo, "prepare-commit-msg").is_some() {
        let args =
            Args::parse("commit", commit::COMMIT.options, &Vec::from_iter((!is_edited).then(|| "--no-verify".into())))?;
        commit.message =
            Draft { text: commit.message, source: vec!["message"], is_edited }
                .finish(repo, &args, &|| Ok(String::new()))?;
    }
    let id = repo.store.write_commit(&commit)?;
    reflog::update(repo, "HEAD", id, &commit::log_message(action, &commit.message))?;
    process::hook(repo, "post-commit", &[], "")?;
    Ok(id)
}
