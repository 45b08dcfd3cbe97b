//! Moves references, and keeps the logs of how they moved.

use crate::prelude::*;

#[derive(Clone)]
pub struct Entry {
    pub old: Id,
    pub new: Id,
    pub who: Signature,
    pub message: String,
}

impl Entry {
    fn line(&self) -> String {
        let Self { old, new, who, message } = self;
        format!("{old} {new} {who}{}{message}\n", if message.is_empty() { "" } else { "\t" })
    }
}

pub fn file(repo: &Repo, name: &str) -> String {
    format!("{}/logs/{name}", repo.refs.home(name))
}

/// The newest first.
pub fn read(repo: &Repo, name: &str) -> Vec<Entry> {
    let parse = |line: &str| {
        let (head, message) = line.split_once('\t').unwrap_or((line, ""));
        let (old, new) = (Id::parse(head.get(..40)?)?, Id::parse(head.get(41..81)?)?);
        Some(Entry { old, new, who: Signature::parse(head.get(82..)?), message: message.into() })
    };
    disk::read_text(&file(repo, name)).unwrap_or_default().lines().rev().filter_map(parse).collect()
}

pub fn rewrite(repo: &Repo, name: &str, entries: &[Entry]) -> Result {
    disk::replace(&file(repo, name), &text::encode(&entries.iter().rev().map(Entry::line).collect::<String>()), || {
        Ok(())
    })
}

pub fn append(repo: &Repo, name: &str, old: Option<Id>, new: Id, message: &str) -> Result {
    let is_usual = ["HEAD", "refs/heads/", "refs/remotes/", "refs/notes/"].iter().any(|it| name.starts_with(it));
    let is_kept = is_usual && repo.config.is_on("core.logallrefupdates", repo.top.is_some());
    if !(is_kept || name == "refs/stash" || disk::exists(&file(repo, name))) {
        return Ok(());
    }
    let message = message.split_ascii_whitespace().collect::<Vec<_>>().join(" ");
    let entry = Entry { old: old.unwrap_or_default(), new, who: identity::or_default(repo, "committer"), message };
    disk::append(&file(repo, name), &entry.line())
}

/// Moves a reference, or the one that it points to.
pub fn update(repo: &Repo, name: &str, new: Id, message: &str) -> Result {
    update_from(repo, name, repo.refs.get(name)?, new, message)
}

/// The same, but only if it is still at `old`.
pub fn update_from(repo: &Repo, name: &str, old: Option<Id>, new: Id, message: &str) -> Result {
    let (last, _) = repo.refs.follow(name)?;
    repo.refs.write(&last, new, old)?;
    if old != Some(new) {
        append(repo, &last, old, new, message)?;
    }
    if repo.refs.target("HEAD") == Some(last) {
        append(repo, "HEAD", old, new, message)?;
    }
    Ok(())
}

pub fn detach_head(repo: &Repo, new: Id, message: &str) -> Result {
    let (old, was_attached) = (repo.head()?, repo.branch().is_some());
    repo.refs.write("HEAD", new, old)?;
    if was_attached || old != Some(new) { append(repo, "HEAD", old, new, message) } else { Ok(()) }
}

/// `branch` is a full name.
pub fn attach_head(repo: &Repo, branch: &str, message: &str) -> Result {
    let old = repo.head()?;
    repo.refs.write_symbolic("HEAD", branch)?;
    repo.head()?.map_or(Ok(()), |new| append(repo, "HEAD", old, new, message))
}

/// Where each checkout came from and went to, and the commit that it reached. The newest is first.
pub fn checkouts(repo: &Repo) -> Vec<(String, String, Id)> {
    let parse = |entry: Entry| {
        let (from, to) = entry.message.strip_prefix("checkout: moving from ")?.split_once(" to ")?;
        Some((from.into(), to.into(), entry.new))
    };
    read(repo, "HEAD").into_iter().filter_map(parse).collect()
}

/// What a command calls itself in the log. One that runs another sets it.
pub fn action(default: &str) -> String {
    env::get("GIT_REFLOG_ACTION").unwrap_or(default.into())
}
