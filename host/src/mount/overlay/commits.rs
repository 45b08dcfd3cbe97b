//! Which changes in a git directory are applied with the rest, and when they conflict.
//!
//! What `git add`, `commit`, `branch` and the like write is applied. It is never merged: a reference or an index
//! that has
//! moved on the host is a conflict. All else there stays in the sandbox, and so does everything if the script has
//! removed or changed what git never would, as `rm -rf .git` does.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::version::{Capture, Version, find};
use super::watcher::key;
use super::{Comparison, Difference, Outcome, Side};
use crate::lock;
use crate::mount::{EntryKind, Guard};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum GitFile {
    Object,
    /// A reference, or the index.
    Pointer,
    /// A log or a note of the last command. The host's own wins over it.
    Record,
}

/// The git directory that `path` is in, and the rest of it.
fn split<'a>(guard: &Guard, path: &'a Path) -> Option<(&'a Path, &'a Path)> {
    let directory = path.ancestors().take_while(|it| guard.is_in_git_directory(it)).last()?;
    Some((directory, path.strip_prefix(directory).ok()?))
}

fn kind_of(inner: &Path) -> Option<GitFile> {
    let names: Vec<_> = inner.iter().map(|name| name.to_str()).collect::<Option<_>>()?;
    let is_hex = |name: &&str| name.bytes().all(|byte| byte.is_ascii_hexdigit());
    match names[..] {
        [.., last] if last.ends_with(".lock") => None,
        ["objects", ref rest @ ..] if rest.iter().all(is_hex) => Some(GitFile::Object),
        ["refs", "heads" | "tags" | "remotes" | "notes" | "stash", ..] => Some(GitFile::Pointer),
        ["HEAD" | "index" | "packed-refs" | "MERGE_HEAD" | "CHERRY_PICK_HEAD" | "REVERT_HEAD"] => {
            Some(GitFile::Pointer)
        }
        ["logs", ..] | ["COMMIT_EDITMSG" | "ORIG_HEAD" | "FETCH_HEAD" | "MERGE_MSG" | "SQUASH_MSG"] => {
            Some(GitFile::Record)
        }
        _ => None,
    }
}

fn is_well_formed(kind: GitFile, inner: &Path, new: &Side) -> bool {
    let is_id = |word: &[u8]| word.len() >= 40 && word.iter().all(u8::is_ascii_hexdigit);
    let is_reference =
        |line: &[u8]| line.split(|byte| b" ^".contains(byte)).any(is_id) || line.starts_with(b"ref: refs/");
    match new.kind {
        EntryKind::Symlink(_) => false,
        EntryKind::File if inner == Path::new("index") => new.data.starts_with(b"DIRC"),
        EntryKind::File if kind == GitFile::Pointer => new
            .data
            .trim_ascii_end()
            .split(|byte| *byte == b'\n')
            .all(|line| is_reference(line) || line.starts_with(b"# pack-refs")),
        _ => true,
    }
}

fn is_damage(inner: &Path, difference: &Difference) -> bool {
    let is_rewritten = difference.base.is_some() && difference.outcome != Outcome::Nothing;
    inner.as_os_str().is_empty()
        || (inner.starts_with("objects") && is_rewritten)
        || (["HEAD", "index"].iter().any(|name| inner == Path::new(name)) && difference.removes_file())
}

impl Comparison<'_> {
    /// Says for each difference what it is to git, if it is to be applied as that, and corrects its outcome.
    pub fn sort_out_git_files(&self, differences: &mut [Difference]) -> Vec<Option<GitFile>> {
        let damaged = |it: &Difference| {
            Some(PathBuf::from(split(self.guard, &it.path).filter(|(_, inner)| is_damage(inner, it))?.0))
        };
        let damaged: HashSet<_> =
            differences.iter().filter(|it| it.outcome != Outcome::Nothing).filter_map(damaged).collect();
        let sort_out = |difference: &mut Difference| {
            let (directory, inner) = split(self.guard, &difference.path).filter(|(it, _)| !damaged.contains(*it))?;
            let kind =
                kind_of(inner).filter(|kind| difference.new.iter().all(|new| is_well_formed(*kind, inner, new)))?;
            let is_directory =
                difference.is_directory() || difference.base.as_ref().is_some_and(|it| it.version.is_directory());
            let has_moved =
                !difference.is_base_on_host || (inner.starts_with("refs") && self.were_references_packed(directory));
            let mut lock = difference.path.clone().into_os_string();
            lock.push(".lock");
            let conflict = |why: &str| Outcome::Conflict(why.into());
            match kind {
                _ if difference.outcome == Outcome::Nothing || is_directory => {}
                GitFile::Pointer if has_moved => difference.outcome = conflict("has moved on the host meanwhile"),
                GitFile::Pointer if self.guard.entry(lock.as_ref()).is_ok() => {
                    difference.outcome = conflict("is locked by a git on the host")
                }
                // Two files of an object's name hold the same object, however each was compressed.
                GitFile::Object | GitFile::Record if has_moved => difference.outcome = Outcome::Nothing,
                _ => {}
            }
            Some(if is_directory && kind == GitFile::Pointer { GitFile::Record } else { kind })
        };
        differences.iter_mut().map(sort_out).collect()
    }

    /// A reference that has no file of its own, then or now, may have moved in `packed-refs`.
    fn were_references_packed(&self, directory: &Path) -> bool {
        let (files, path) = (&*self.guard.mount.files, directory.join("packed-refs"));
        let Ok(Some(entry)) = find(files, &path) else { return false };
        let now = Capture::take(files, &path, &entry).ok().map(|capture| capture.version);
        let history = lock(self.history);
        let seen = history.base(key(&path)).or(history.last_seen(key(&path)).flatten()).map(|it| &it.version);
        let is_same = |seen: &Version| {
            *seen == Version::Unread(entry.fingerprint()) || now.as_ref().is_some_and(|now| now.hash() == seen.hash())
        };
        !seen.is_some_and(is_same)
    }
}
