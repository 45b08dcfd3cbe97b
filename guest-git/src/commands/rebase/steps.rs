//! Carries out a rebase's steps.

use super::todo::{self, Step};
use super::{Rebase, TODO};
use crate::commands::{commit, pick};
use crate::history::trailers;
use crate::prelude::*;
use crate::store::object::split_message;

const CONFLICT_ADVICE: &str = "Resolve all conflicts manually, mark them as resolved with\n\
    \"git add/rm <conflicted_files>\", then run \"git rebase --continue\".\n\
    You can instead skip this commit: run \"git rebase --skip\".\n\
    To abort and get back to the state before \"git rebase\", run \"git rebase --abort\".";
const EDIT_ADVICE: &str = "You can amend the commit now, with\n\n  git commit --amend \n\n\
    Once you are satisfied with your changes, run\n\n  git rebase --continue";

pub fn is_empty(repo: &Repo, commit: &Commit) -> bool {
    repo.store.tree_of(commit.parents.first().copied()).is_ok_and(|tree| tree == commit.tree)
}

pub fn always_rewrites(rebase: &Rebase) -> bool {
    rebase.options.has_any(&["force-rebase", "no-ff", "signoff", "committer-date-is-author-date"])
}

pub fn run(rebase: &Rebase) -> Result {
    let repo = rebase.repo;
    let mut left = todo::load(repo, &rebase.path(TODO))?;
    let mut done = rebase.read("done").unwrap_or_default().lines().count();
    while !left.is_empty() {
        let step = left.remove(0);
        rebase.forget(&["amend", "stopped-sha"]);
        repo.remove_files(&["REBASE_HEAD"]);
        todo::save(repo, &rebase.path(TODO), &left)?;
        disk::append(&rebase.path("done"), &step.line(repo, false)?)?;
        done += 1;
        if !rebase.options.has("quiet") {
            output::write_error(&format!("Rebasing ({done}/{})\r", done + left.len()));
        }
        let head = revision::commit(repo, "HEAD")?;
        match (step.verb, step.commit) {
            ("exec", _) => execute(rebase, &step.argument)?,
            ("update-ref", _) => disk::append(&rebase.path("moved-refs"), &format!("{head} {}\n", step.argument))?,
            ("break", _) => fail!(0, "Stopped at {}", repo.oneline(head)?),
            ("drop", _) | (_, None) => {}
            (verb, Some(id)) => {
                let commit = repo.store.commit(id)?;
                replay(rebase, &step, &commit, head, left.first().is_some_and(Step::melds))?;
                if verb == "edit" {
                    rebase
                        .write("amend", revision::commit(repo, "HEAD")?)
                        .and_then(|()| repo.refs.note("REBASE_HEAD", id))?;
                    fail!(0, "Stopped at {}...  # {}\n{EDIT_ADVICE}", repo.short(id), commit.subject());
                }
            }
        }
    }
    rebase.finish()
}

fn execute(rebase: &Rebase, command: &str) -> Result {
    if !rebase.options.has("quiet") {
        errln!("Executing: {command}");
    }
    if process::shell(command, &[])? != 0 {
        fail!(
            1,
            "warning: execution failed: {command}\nYou can fix the problem, and then run\n\n  git rebase --continue\n\n"
        );
    }
    operation::require_clean(rebase.repo, "rebase")
}

fn replay(rebase: &Rebase, step: &Step, commit: &Commit, head: Id, melds_next: bool) -> Result {
    let repo = rebase.repo;
    let parent = Some(head).filter(|head| Some(*head) != rebase.id("squash-onto"));
    let put_back = |error: Error| {
        let left = rebase.read(TODO).unwrap_or_default();
        _ = step.line(repo, false).and_then(|line| rebase.write(TODO, line + &left));
        error.then(1, "hint: Could not execute the todo command. It has been rescheduled.")
    };
    if commit.parents == parent.as_slice() && !step.melds() && !always_rewrites(rebase) {
        work::checkout::advance(repo, commit.id, "merge").map_err(put_back)?;
        reflog::update(repo, "HEAD", commit.id, "rebase: fast-forward")?;
        return if step.verb == "reword" { reword(rebase, commit) } else { Ok(()) };
    }
    let outcome =
        pick::apply(repo, commit, commit.parents.first().copied(), false, &rebase.options.values("strategy-option"))
            .map_err(put_back)?;
    let has_vanished = outcome.is_clean()
        && !step.melds()
        && !is_empty(repo, commit)
        && outcome.files == repo.store.files_of(parent)?;
    match rebase.options.value("empty").unwrap_or("drop") {
        "drop" if has_vanished => {
            errln!("dropping {} {} -- patch contents already upstream", commit.id, commit.subject());
            return Ok(());
        }
        policy if outcome.is_clean() && (!has_vanished || policy == "keep") => {
            return record(rebase, step, commit, melds_next, false);
        }
        _ => outcome.print_messages(),
    }
    rebase.write("stopped-sha", commit.id).and_then(|()| repo.refs.note("REBASE_HEAD", commit.id))?;
    disk::write_text(&repo.file("MERGE_MSG"), &(commit.message.clone() + &outcome.conflict_note(repo)))?;
    if has_vanished {
        errln!("{}", pick::EMPTY_ADVICE.replace("git cherry-pick", "git rebase"));
    } else {
        errln!("error: could not apply {}... {}", repo.short(commit.id), commit.subject());
        repo.advise("mergeConflict", CONFLICT_ADVICE);
    }
    fail!(1, "Could not apply {}... # {}", repo.short(commit.id), commit.subject())
}

/// The message of `earlier` once `commit` is melded into it.
fn melded_message(step: &Step, earlier: &str, commit: &Commit) -> String {
    let is_marked = ["squash! ", "fixup! ", "amend! "].iter().any(|mark| commit.message.starts_with(mark));
    let own = if is_marked { split_message(&commit.message).1 } else { &commit.message };
    match step.verb {
        "squash" => text::tidy(&format!("{earlier}\n{own}"), None),
        _ if step.argument.is_empty() => earlier.into(),
        _ => own.into(),
    }
}

/// Commits the index as the result of a step.
fn record(rebase: &Rebase, step: &Step, commit: &Commit, melds_next: bool, was_stopped: bool) -> Result {
    let (repo, head) = (rebase.repo, revision::commit(rebase.repo, "HEAD")?);
    let parents = Vec::from_iter(Some(head).filter(|head| Some(*head) != rebase.id("squash-onto")));
    let mut new = Commit { tree: Index::read(repo)?.write_tree(repo)?, parents, ..commit.clone() };
    let mut is_edited = was_stopped;
    if step.melds() {
        let earlier = repo.store.commit(head)?;
        new = Commit { tree: new.tree, message: melded_message(step, &earlier.message, commit), ..(*earlier).clone() };
        // The editor is asked once, at the end of a run of squashes.
        if step.verb == "squash" || step.argument == "-c" {
            rebase.write("message-squash", "")?;
        }
        if !melds_next && rebase.read("message-squash").is_some() {
            rebase.forget(&["message-squash"]);
            let melded = todo::load(repo, &rebase.path("done"))?.iter().rev().take_while(|step| step.melds()).count();
            let heading =
                format!("This is a combination of {} commits.\nThis is the 1st commit message:\n", melded + 1);
            new.message = format!("{}\n{}", text::commented(&heading, &repo.comment_prefix()), new.message);
            is_edited = true;
        }
    } else if rebase.options.has("signoff") {
        new.message = trailers::sign_off(repo, &new.message)?;
    }
    if rebase.options.has("committer-date-is-author-date") {
        env::set("GIT_COMMITTER_DATE", &new.author.time.format("raw")?);
    }
    let id = pick::record(repo, &new, is_edited, &rebase.action(if was_stopped { "continue" } else { step.verb }))?;
    match is_edited {
        true => commit::print_summary(repo, id, step.melds(), false),
        false if step.verb == "reword" => reword(rebase, &new),
        false => Ok(()),
    }
}

/// Replaces the head, which is `commit`, by one with an edited message.
fn reword(rebase: &Rebase, commit: &Commit) -> Result {
    let id = pick::record(rebase.repo, commit, true, &rebase.action("reword"))?;
    commit::print_summary(rebase.repo, id, true, false)
}

/// For `--continue`: commits what the user has staged.
pub fn commit_resolution(rebase: &Rebase) -> Result {
    let (repo, index) = (rebase.repo, Index::read(rebase.repo)?);
    if !changes::unstaged(repo, &index, &Pathspec::default())?.is_empty() {
        index.conflicts.keys().for_each(|path| outln!("{path}: needs merge"));
        outln!("You must edit all merge conflicts and then\nmark them as resolved using git add");
        return Err(Error::silent(1));
    }
    match (rebase.id("stopped-sha"), todo::load(repo, &rebase.path("done"))?.pop()) {
        _ if index.files() == repo.store.files_of(repo.head()?)? => {}
        (Some(id), Some(step)) => {
            let melds_next = todo::load(repo, &rebase.path(TODO))?.first().is_some_and(Step::melds);
            record(rebase, &step, &*repo.store.commit(id)?, melds_next, true)?;
        }
        _ if rebase.id("amend") == repo.head()? => call(repo, "commit", &["--amend", "--no-verify"])?,
        _ => fail!(
            1,
            "error: you have staged changes in your working tree\nCommit them, and then run:\n\n  git rebase --continue"
        ),
    }
    operation::clear(repo);
    Ok(())
}
