//! What `status` says of the head, and of an operation that is under way.

use super::Status;
use super::long::Report;
use crate::prelude::*;

/// `HEAD detached at v1`, if the log tells how it came to be.
pub fn detachment(repo: &Repo) -> Result<Option<String>> {
    let Some((_, target, id)) = reflog::checkouts(repo).into_iter().next() else { return Ok(None) };
    let commit_of = |name: &str| repo.store.peel_to_commit(repo.refs.get(name).ok()??);
    let spell = |name: String| if name.starts_with("refs/heads/") { name } else { refs::plain(&name).into() };
    let name = repo
        .refs
        .expand(&target)
        .filter(|it| it != "HEAD" && commit_of(it) == Some(id))
        .map_or_else(|| repo.short(id), spell);
    Ok(Some(format!("HEAD detached {} {name}", if repo.head()? == Some(id) { "at" } else { "from" })))
}

fn rebase_file(repo: &Repo, name: &str) -> Option<String> {
    disk::read_line(&format!("{}/{name}", operation::rebase_directory(repo)?))
}

fn onto(repo: &Repo) -> Option<String> {
    Some(repo.short(Id::parse(&rebase_file(repo, "onto")?)?))
}

pub(super) fn place(repo: &Repo) -> Result<String> {
    Ok(match (repo.branch(), onto(repo)) {
        (Some(branch), _) => format!("On branch {branch}"),
        (None, Some(onto)) => format!("interactive rebase in progress; onto {onto}"),
        (None, None) => detachment(repo)?.unwrap_or("Not currently on any branch.".into()),
    })
}

pub(super) fn describe(repo: &Repo, status: &Status, report: &mut Report) -> Result {
    let has_conflicts = !status.conflicts.is_empty();
    let todo = disk::read_text(&repo.file("sequencer/todo")).unwrap_or_default();
    if repo.has_file("MERGE_HEAD") {
        if has_conflicts {
            report.line("You have unmerged paths.");
            report.hint("fix conflicts and run \"git commit\"");
            report.hint("use \"git merge --abort\" to abort the merge");
        } else {
            report.line("All conflicts fixed but you are still merging.");
            report.hint("use \"git commit\" to conclude merge");
        }
        report.line("");
    } else if repo.has_file(operation::MAIL_DIRECTORY) {
        report.line("You are in the middle of an am session.");
        report.hint("fix conflicts and then run \"git am --continue\"");
        report.hint("use \"git am --skip\" to skip this patch");
        report.hint("use \"git am --abort\" to restore the original branch");
        report.line("");
    } else if let Some(onto) = onto(repo) {
        describe_rebase(repo, &onto, has_conflicts, report);
    } else {
        let kinds = [
            ("CHERRY_PICK_HEAD", "pick ", "cherry-pick", "Cherry-pick"),
            ("REVERT_HEAD", "revert ", "revert", "Revert"),
        ];
        for (head, verb, command, title) in kinds {
            let commit = repo.refs.get(head)?;
            match commit {
                Some(id) => report.line(&format!("You are currently {command}ing commit {}.", repo.short(id))),
                None if todo.starts_with(verb) => report.line(&format!("{title} currently in progress.")),
                None => continue,
            }
            report.hint(&match commit {
                _ if has_conflicts => format!("fix conflicts and run \"git {command} --continue\""),
                Some(_) => format!("all conflicts fixed: run \"git {command} --continue\""),
                None => format!("run \"git {command} --continue\" to continue"),
            });
            report.hint(&format!("use \"git {command} --skip\" to skip this patch"));
            report.hint(&format!("use \"git {command} --abort\" to cancel the {command} operation"));
            report.line("");
        }
    }
    if let Some(start) = disk::read_line(&repo.file("BISECT_START")) {
        let start = Id::parse(&start).map_or(start, |id| repo.short(id));
        report.line(&format!("You are currently bisecting, started from branch '{start}'."));
        report.hint("use \"git bisect reset\" to get back to the original branch");
        report.line("");
    }
    Ok(())
}

fn describe_rebase(repo: &Repo, onto: &str, has_conflicts: bool, report: &mut Report) {
    let shorten = |word: &str| Id::parse(word).map_or(word.into(), |id| repo.short(id));
    let steps = |name| -> Vec<_> {
        let list = text::tidy(&rebase_file(repo, name).unwrap_or_default(), Some("#"));
        list.lines()
            .filter(|line| !line.is_empty())
            .map(|line| line.split(' ').map(shorten).collect::<Vec<_>>().join(" "))
            .collect()
    };
    let (done, todo) = (steps("done"), steps("git-rebase-todo"));
    match done.len() {
        0 => report.line("No commands done."),
        1 => report.line("Last command done (1 command done):"),
        count => report.line(&format!("Last commands done ({count} commands done):")),
    }
    done[done.len().saturating_sub(2)..].iter().for_each(|step| report.line(&format!("   {step}")));
    report.hint(if done.len() > 2 { "see more in file .git/rebase-merge/done" } else { "" });
    match todo.len() {
        0 => report.line("No commands remaining."),
        1 => report.line("Next command to do (1 remaining command):"),
        count => report.line(&format!("Next commands to do ({count} remaining commands):")),
    }
    todo.iter().take(2).for_each(|step| report.line(&format!("   {step}")));
    report.hint(if todo.is_empty() { "" } else { "use \"git rebase --edit-todo\" to view and edit" });
    let branch = rebase_file(repo, "head-name")
        .and_then(|name| Some(format!(" branch '{}' on '{onto}'", name.strip_prefix("refs/heads/")?)));
    if has_conflicts || repo.has_file("MERGE_MSG") {
        report.line(&format!("You are currently rebasing{}.", branch.unwrap_or_default()));
        if has_conflicts {
            report.hint("fix conflicts and then run \"git rebase --continue\"");
            report.hint("use \"git rebase --skip\" to skip this patch");
            report.hint("use \"git rebase --abort\" to check out the original branch");
        } else {
            report.hint("all conflicts fixed: run \"git rebase --continue\"");
        }
    } else {
        let during = branch.map_or("during a rebase".into(), |branch| format!("while rebasing{branch}"));
        report.line(&format!("You are currently editing a commit {during}."));
        report.hint("use \"git commit --amend\" to amend the current commit");
        report.hint("use \"git rebase --continue\" once you are satisfied with your changes");
    }
    report.line("");
}
