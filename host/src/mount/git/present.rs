//! The files that a mount keeps from scripts in one repository now, which say where to search its history.
//!
//! Every repository pays for this look, so it is short. Only one in which it finds something is searched.

use std::collections::{BTreeSet, VecDeque};
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use wardian_gitpack::{Id, Kind};
use wardian_protocol::mount::{REFUSED, SECRET};

use super::index::{MAX_INDEX, files_in};
use super::tracked::{has_name, work_tree_of};
use crate::mount::rules::{checked_path, host_spelling};
use crate::mount::secrets::Suspicion;
use crate::mount::{Entry, EntryKind, Guard};

/// Names in a work tree, from the top down. A directory that has been begun is finished.
const MAX_LOOKED_AT: usize = 1000;
const MAX_WORK_TREES: usize = 64;
const MAX_KEY: u64 = 16 << 10;
const MAX_HASHED: usize = 4 << 20;

/// Where to search. Paths in a repository start at its top.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Scope {
    /// Its work trees, as paths in the mount. A rule may fit a file in only one of them.
    tops: Vec<PathBuf>,
    /// Those that are withheld now, which for some only their content tells.
    files: BTreeSet<PathBuf>,
    /// Those that lead to the files.
    pub directories: BTreeSet<PathBuf>,
    /// Whether hidden files could be anywhere.
    pub is_whole: bool,
}

#[derive(Default)]
pub(super) struct Present {
    pub scope: Scope,
    /// What the indexes of all work trees hold.
    pub staged: Vec<(PathBuf, Id)>,
    /// The ids that the withheld files would have. One that was added and never committed leaves such a blob.
    pub contents: Vec<Id>,
}

impl Scope {
    pub fn is_empty(&self) -> bool {
        !self.is_whole && self.files.is_empty()
    }

    /// What is to be thought of any version of the file at `path`.
    pub fn suspicion(&self, guard: &Guard, path: &Path) -> Suspicion {
        let by_name = |top: &PathBuf| match top.join(path) {
            path if guard.mount.rules.hides(&path) => Suspicion::Secret,
            path => guard.suspicion(&path),
        };
        match self.tops.iter().map(by_name).max().unwrap_or(Suspicion::None) {
            Suspicion::None if self.files.contains(path) => Suspicion::Secret,
            suspicion => suspicion,
        }
    }

    /// Whether a script can read this very content at `path`. The index is not believed, since a script may write it.
    pub fn shows(&self, guard: &Guard, path: &Path, id: Id) -> bool {
        let shows = |path: PathBuf| read(guard, &path, MAX_HASHED).is_ok_and(|data| Id::of(Kind::Blob, &data) == id);
        self.tops.iter().map(|top| top.join(path)).any(shows)
    }

    fn add(&mut self, path: &Path) {
        self.directories.extend(path.ancestors().skip(1).map(PathBuf::from));
        self.files.insert(path.into());
    }
}

impl Present {
    pub fn find(guard: &Guard, git_directory: &Path) -> Self {
        let (mount, mut present) = (&guard.mount, Self::default());
        let own_top = work_tree_of(git_directory);
        let linked = mount.files.list(&git_directory.join("worktrees")).unwrap_or_default();
        let linked: Vec<_> = linked.iter().map(|(name, _)| git_directory.join("worktrees").join(name)).collect();
        // With no work tree to look at, or too many, nothing says that there is no secret.
        present.scope.is_whole = own_top.is_none() || linked.len() > MAX_WORK_TREES || mount.rules.hides_anything();
        let linked = &linked[..linked.len().min(MAX_WORK_TREES)];
        let tops: Vec<_> =
            own_top.iter().cloned().chain(linked.iter().filter_map(|it| linked_top(guard, it))).collect();
        present.scope.tops = tops.iter().cloned().chain(own_top.is_none().then(|| git_directory.into())).collect();

        tops.iter().for_each(|top| present.look_near(guard, top));
        for directory in linked.iter().map(PathBuf::as_path).chain([git_directory]) {
            let index = mount.files.read(&directory.join("index"), 0, MAX_INDEX).unwrap_or_default();
            let files = files_in(&index).unwrap_or_default().into_iter();
            present.staged.extend(files.filter_map(|(name, id)| Some((checked_path(&name)?, id))));
        }
        for (path, id) in &present.staged {
            match present.scope.suspicion(guard, path) {
                Suspicion::UnlessCertificate if present.scope.shows(guard, path, *id) => {}
                Suspicion::None => {}
                _ => present.scope.add(path),
            }
        }
        present
    }

    fn look_near(&mut self, guard: &Guard, top: &Path) {
        let (mut directories, mut room) = (VecDeque::from([PathBuf::new()]), MAX_LOOKED_AT);
        while let Some(directory) = directories.pop_front().filter(|_| room > 0) {
            let mut names = names_in(guard, &top.join(&directory)).unwrap_or_default();
            names.sort_unstable();
            room = room.saturating_sub(names.len());
            for (name, is_directory) in names {
                let path = directory.join(name);
                if is_directory {
                    directories.extend((!has_name(&path, &[".git", "node_modules"])).then_some(path));
                } else if is_withheld(guard, &top.join(&path)) {
                    self.scope.add(&path);
                    self.contents.extend(id_of(guard, &top.join(&path)));
                }
            }
        }
    }
}

fn names_in(guard: &Guard, path: &Path) -> io::Result<Vec<(OsString, bool)>> {
    let describe = |(name, entry): (_, Entry)| (name, entry.kind == EntryKind::Directory);
    match &guard.mount.directory {
        Some(directory) => directory.names(path),
        None => Ok(guard.mount.files.list(path)?.into_iter().map(describe).collect()),
    }
}

/// Only a file that is named and sized as keys are is opened to see whether it is one.
fn is_withheld(guard: &Guard, path: &Path) -> bool {
    let may_be_key = || {
        path.extension().is_none_or(|it| it == "json" || it == "txt")
            && guard.mount.files.stat(path).is_ok_and(|entry| entry.size <= MAX_KEY)
    };
    guard.mount.rules.hides(path)
        || ((guard.suspicion(path) != Suspicion::None || may_be_key()) && read(guard, path, 0) == Err(SECRET))
}

/// As a script would, but so that no file here sets off the survey of another store.
fn read(guard: &Guard, path: &Path, length: usize) -> Result<Vec<u8>, u8> {
    let files = guard.mount.visit();
    let entry = Some(guard.real_entry(&*files, path)?).filter(|it| it.kind == EntryKind::File && !guard.hides(path));
    Ok(guard.read_file(&*files, path, &entry.ok_or(REFUSED)?, 0, length)?.0)
}

/// Wardian's own files are never opened, and they have no entry.
fn id_of(guard: &Guard, path: &Path) -> Option<Id> {
    let files = &*guard.mount.files;
    guard.real_entry(files, path).ok().filter(|entry| entry.size <= MAX_HASHED as u64)?;
    Some(Id::of(Kind::Blob, &files.read(path, 0, MAX_HASHED).ok()?))
}

/// Where in the mount the linked work tree with this git directory is.
fn linked_top(guard: &Guard, git_directory: &Path) -> Option<PathBuf> {
    let root = guard.mount.host_path.as_deref()?;
    let text = guard.mount.files.read(&git_directory.join("gitdir"), 0, 4096).ok()?;
    let entry = root.join(git_directory).join(host_spelling(text.trim_ascii_end())?);
    Some(entry.parent()?.canonicalize().ok()?.strip_prefix(root).ok()?.into())
}
