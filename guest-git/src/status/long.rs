//! The long format.

use super::{Status, describe_conflict, progress};
use crate::diff::Change;
use crate::prelude::*;
use crate::remote::Standing;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Status,
    /// To say why there is no commit.
    Commit,
    Amend,
    /// For the comments in a commit's message, which have no hints.
    Template,
}

pub(super) struct Report {
    text: String,
    has_hints: bool,
    painter: Painter,
}

impl Report {
    pub fn line(&mut self, line: &str) {
        self.text.extend([line, "\n"]);
    }

    pub fn hint(&mut self, hint: &str) {
        if self.has_hints && !hint.is_empty() {
            self.line(&format!("  ({hint})"));
        }
    }

    fn section(&mut self, title: &str, color: &str, hints: &[&str], rows: impl Iterator<Item = String>) {
        let mut rows = rows.peekable();
        if rows.peek().is_some() {
            self.line(title);
            hints.iter().for_each(|hint| self.hint(hint));
            rows.for_each(|row| self.line(&format!("\t{}", self.painter.paint(color, row))));
            self.line("");
        }
    }
}

fn row(repo: &Repo, change: &Change) -> String {
    let label = match change.status {
        'A' => "new file:",
        'C' => "copied:",
        'D' => "deleted:",
        'R' => "renamed:",
        'T' => "typechange:",
        _ => "modified:",
    };
    let from =
        if change.old_path == change.path { String::new() } else { format!("{} -> ", repo.shown(&change.old_path)) };
    let is_submodule = change.is_unstored && change.new.is_some_and(|item| item.mode == tree::SUBMODULE);
    format!("{label:12}{from}{}{}", repo.shown(&change.path), if is_submodule { " (new commits)" } else { "" })
}

pub fn long(repo: &Repo, status: &Status, purpose: Purpose) -> Result<String> {
    let is_on = purpose != Purpose::Template && Painter::of(repo, &Args::default(), "status").is_on;
    let mut report = Report {
        text: String::new(),
        painter: Painter { is_on },
        has_hints: purpose != Purpose::Template && repo.wants_advice("statusHints"),
    };
    report.line(&progress::place(repo)?);
    if let Some(standing) = Standing::of(repo, &repo.branch().unwrap_or_default())?.filter(|_| status.head.is_some()) {
        let has_diverged = matches!(standing.distance, Some((1.., 1..)));
        let is_committing = matches!(purpose, Purpose::Commit | Purpose::Amend);
        report.line(&standing.sentence(report.has_hints && !(has_diverged && is_committing)));
    }
    progress::describe(repo, status, &mut report)?;
    if status.head.is_none() {
        report.line(if purpose == Purpose::Status { "\nNo commits yet\n" } else { "\nInitial commit\n" });
    }
    let unstage = match status.head {
        _ if repo.has_file("MERGE_HEAD") || repo.has_file("CHERRY_PICK_HEAD") => "",
        Some(_) => "use \"git restore --staged <file>...\" to unstage",
        None => "use \"git rm --cached <file>...\" to unstage",
    };
    report.section(
        "Changes to be committed:",
        color::GREEN,
        &[unstage],
        status.staged.iter().map(|change| row(repo, change)),
    );

    let kinds: BTreeSet<_> = status.conflicts.values().map(|stages| describe_conflict(stages).0).collect();
    let resolve = match kinds.iter().any(|kind| kind.contains('D')) {
        false => "use \"git add <file>...\" to mark resolution",
        true if kinds == ["DD"].into() => "use \"git rm <file>...\" to mark resolution",
        true => "use \"git add/rm <file>...\" as appropriate to mark resolution",
    };
    let conflicts =
        status.conflicts.iter().map(|(path, it)| format!("{:17}{}", describe_conflict(it).1, repo.shown(path)));
    report.section("Unmerged paths:", color::RED, &[unstage, resolve], conflicts);

    let add = if status.unstaged.iter().any(|change| change.status == 'D') { "add/rm" } else { "add" };
    let hints = [
        &format!("use \"git {add} <file>...\" to update what will be committed"),
        "use \"git restore <file>...\" to discard changes in working directory",
    ];
    report.section(
        "Changes not staged for commit:",
        color::RED,
        &hints,
        status.unstaged.iter().map(|change| row(repo, change)),
    );
    for (title, add, paths) in
        [("Untracked", "add", &status.others.untracked), ("Ignored", "add -f", &status.others.ignored)]
    {
        let hint = format!("use \"git {add} <file>...\" to include in what will be committed");
        report.section(&format!("{title} files:"), color::RED, &[&hint], paths.iter().map(|path| repo.shown(path)));
    }

    let is_committable = !status.staged.is_empty() || (repo.has_file("MERGE_HEAD") && status.conflicts.is_empty());
    let (verdict, hint) = if is_committable && !status.lists_untracked {
        ("Untracked files not listed", "use -u option to show untracked files")
    } else if is_committable || purpose == Purpose::Template {
        return Ok(report.text);
    } else if purpose == Purpose::Amend {
        ("No changes", "")
    } else if !status.unstaged.is_empty() || !status.conflicts.is_empty() {
        ("no changes added to commit", "use \"git add\" and/or \"git commit -a\"")
    } else if !status.others.untracked.is_empty() {
        ("nothing added to commit but untracked files present", "use \"git add\" to track")
    } else if status.head.is_none() {
        ("nothing to commit", "create/copy files and use \"git add\" to track")
    } else if !status.lists_untracked {
        ("nothing to commit", "use -u to show untracked files")
    } else {
        ("nothing to commit, working tree clean", "")
    };
    report.line(&if report.has_hints && !hint.is_empty() { format!("{verdict} ({hint})") } else { verdict.into() });
    Ok(report.text)
}
