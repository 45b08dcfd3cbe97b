//! Turns an overlay's changes into steps on the host.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};

use super::journal::{Action, Journal, Step};
use super::version::find;
use super::{Difference, Outcome, Side};
use crate::mount::{Edit, EntryKind, FileSystem, Guard, overlaps};
use crate::{Error, Result};

impl Difference {
    fn is_directory_on_host(&self) -> bool {
        self.on_host.as_ref().is_some_and(|entry| entry.kind == EntryKind::Directory)
    }

    /// Whether what the host has must go, since nothing can be renamed over it.
    fn removes(&self) -> bool {
        let is_other_kind = self.new.is_none() || self.is_directory() != self.is_directory_on_host();
        self.outcome == Outcome::Take && self.on_host.is_some() && is_other_kind
    }
}

/// Why the mount's rules do not let the host have this change. The guest's word is not taken for that.
pub(crate) fn refusal(guard: &Guard, protected: &[PathBuf], difference: &Difference) -> Option<&'static str> {
    let path = &difference.path;
    let host_path = guard.mount.host_path.as_ref().map(|root| root.join(path));
    let is_root = path.as_os_str().is_empty();
    let keeps_kind = difference.new.as_ref().map(|it| &it.kind) == difference.on_host.as_ref().map(|it| &it.kind);
    match difference.new.as_ref().map(|new| &new.kind) {
        _ if guard.forbids_change(path) || (is_root && !keeps_kind) => Some("is hidden or protected by the mount"),
        Some(EntryKind::Symlink(target)) if !guard.may_link(path, target) => {
            Some("would be a link to outside the mount, or to something that it protects")
        }
        _ if host_path.is_some_and(|changed| protected.iter().any(|protected| overlaps(&changed, protected))) => {
            Some("is something that the host runs or relies on")
        }
        _ => None,
    }
}

/// Makes conflicts of the changes that others of the host's files are in the way of.
pub(crate) fn find_obstacles(files: &dyn FileSystem, differences: &mut [&mut Difference]) -> io::Result<()> {
    let removed: HashSet<_> = differences.iter().filter(|it| it.removes()).map(|it| it.path.clone()).collect();
    let mut is_passable = HashMap::new();
    for difference in differences.iter_mut().filter(|it| it.outcome == Outcome::Take && it.new.is_some()) {
        if difference.removes() && keeps_files_under(files, &difference.path, &removed) {
            difference.outcome = Outcome::Conflict("is a directory with files that the script never saw".into());
        }
        for parent in difference.path.ancestors().skip(1).filter(|parent| !removed.contains(*parent)) {
            if !is_passable.contains_key(parent) {
                let found = find(files, parent)?;
                is_passable.insert(parent.to_owned(), found.is_none_or(|it| it.kind == EntryKind::Directory));
            }
            if is_passable.get(parent) == Some(&false) {
                difference.outcome = Outcome::Conflict("is below what is no longer a directory on the host".into());
            }
        }
    }
    Ok(())
}

fn keeps_files_under(files: &dyn FileSystem, directory: &Path, removed: &HashSet<PathBuf>) -> bool {
    let mut paths = files.list(directory).into_iter().flatten().map(|(name, _)| directory.join(name));
    paths.any(|path| !removed.contains(&path) || keeps_files_under(files, &path, removed))
}

/// Makes the changes, which are in order of path and have passed all checks.
///
/// All new content is written under temporary names before anything is replaced, and what is only removed goes
/// last. So a failure loses nothing, not even a file that was being moved.
pub(crate) fn apply(guard: &Guard, differences: &[&Difference]) -> Result<()> {
    let files = &*guard.mount.files;
    if guard.mount.point.is_file {
        return differences.iter().try_for_each(|it| rewrite_in_place(files, it).map_err(Error::io(&it.path)));
    }
    if differences.is_empty() {
        return Ok(());
    }
    let mut journal = Journal::begin(guard)?;
    let mut plan = Plan::new(differences);
    for difference in differences {
        plan.add(files, &mut journal, difference).map_err(Error::io(&difference.path))?;
    }
    let Plan { clearing, making, removing, restricting, staged, .. } = plan;
    let steps = clearing.into_iter().rev().chain(making).chain(removing.into_iter().rev());
    journal.record(steps.chain(restricting.into_iter().rev()).collect())?;
    staged.iter().try_for_each(|staged| staged.write(files).map_err(Error::io(staged.path)))?;
    journal.commit()
}

/// Nothing beside a file that is mounted alone can be reached.
fn rewrite_in_place(files: &dyn FileSystem, difference: &Difference) -> io::Result<()> {
    let Some(new) = &difference.new else { return Ok(()) };
    let (mode, data) = match &difference.outcome {
        Outcome::SetMode(mode) => return files.edit(&difference.path, Edit::SetMode(*mode)),
        Outcome::Rewrite { mode, merged } => (*mode, merged.as_ref().unwrap_or(&new.data)),
        _ => (new.mode, &new.data),
    };
    let edits = [Edit::Write(0, data), Edit::SetLength(data.len() as u64), Edit::SetMode(mode)];
    edits.into_iter().try_for_each(|edit| files.edit(&difference.path, edit))
}

/// The steps of each phase, in order of path.
#[derive(Default)]
struct Plan<'a> {
    /// What is in the way of something of another kind.
    clearing: Vec<Step>,
    making: Vec<Step>,
    removing: Vec<Step>,
    /// A directory's mode may forbid the steps inside it.
    restricting: Vec<Step>,
    staged: Vec<Staged<'a>>,
    /// The paths that are cleared.
    cleared: HashSet<&'a Path>,
    /// The directories that are known to exist, and those that the plan makes.
    existing: HashSet<&'a Path>,
    made: HashSet<&'a Path>,
    /// The content and mode of each file that is removed. One that is added with both has been moved.
    removed_files: HashSet<(&'a [u8; 32], Option<u32>)>,
}

/// A file or link under its temporary name.
struct Staged<'a> {
    path: &'a Path,
    temporary: PathBuf,
    kind: &'a EntryKind,
    data: &'a [u8],
    mode: u32,
    /// Otherwise the host's umask applies to it.
    keeps_mode: bool,
}

impl<'a> Plan<'a> {
    fn new(differences: &[&'a Difference]) -> Self {
        let removed = |it: &&'a Difference| Some((it.removed_content()?, it.base.as_ref()?.version.mode()));
        Self { removed_files: differences.iter().filter_map(removed).collect(), ..Self::default() }
    }

    fn add(&mut self, files: &dyn FileSystem, journal: &mut Journal, difference: &'a Difference) -> io::Result<()> {
        let path = difference.path.as_path();
        let mut found = difference.on_host.as_ref();
        if difference.removes() {
            let is_in_the_way = difference.new.is_some() || path.ancestors().any(|it| self.cleared.contains(it));
            self.cleared.extend(is_in_the_way.then_some(path));
            let phase = if is_in_the_way { &mut self.clearing } else { &mut self.removing };
            phase.push(Step::new(path, found.take(), Action::Remove { is_required: is_in_the_way }));
        }
        let Some(Side { kind, mode, data }) = &difference.new else { return Ok(()) };
        let (mode, data, keeps_mode) = match &difference.outcome {
            Outcome::SetMode(mode) => {
                self.restricting.push(Step::new(path, found, Action::SetMode(*mode)));
                return Ok(());
            }
            Outcome::Rewrite { mode, merged } => (*mode, merged.as_ref().unwrap_or(data), true),
            _ => {
                let is_moved = |content| self.removed_files.contains(&(content, Some(*mode)));
                let replaces_file = found.is_some_and(|entry| entry.kind == EntryKind::File);
                (*mode, data, replaces_file || difference.added_content().is_some_and(is_moved))
            }
        };
        let directory = self.make_parents(files, path)?;
        if *kind == EntryKind::Directory {
            self.make_directory(path, mode);
        } else {
            let temporary = journal.temporary_in(directory);
            self.making.push(Step::new(path, found, Action::replace_with(&temporary)));
            self.staged.push(Staged { path, temporary, kind, data, mode, keeps_mode });
        }
        Ok(())
    }

    /// Gives the nearest directory above `path` that exists already. The host may have removed the others.
    fn make_parents(&mut self, files: &dyn FileSystem, path: &'a Path) -> io::Result<&'a Path> {
        let (mut missing, mut nearest) = (Vec::new(), Path::new(""));
        for parent in path.ancestors().skip(1).filter(|parent| !self.made.contains(parent)) {
            if self.existing.contains(parent) || find(files, parent)?.is_some() {
                nearest = parent;
                break;
            }
            missing.push(parent);
        }
        self.existing.insert(nearest);
        missing.into_iter().rev().for_each(|parent| self.make_directory(parent, 0o755));
        Ok(nearest)
    }

    fn make_directory(&mut self, path: &'a Path, mode: u32) {
        self.made.insert(path);
        self.making.push(Step::new(path, None, Action::MakeDirectory(mode | 0o700)));
        if mode & 0o700 != 0o700 {
            self.restricting.push(Step::new(path, None, Action::Restrict(mode)));
        }
    }
}

impl Staged<'_> {
    fn write(&self, files: &dyn FileSystem) -> io::Result<()> {
        let edit = |edit| files.edit(&self.temporary, edit);
        edit(Edit::Create(self.kind, if self.keeps_mode { 0o600 } else { self.mode | 0o600 }))?;
        if *self.kind != EntryKind::File {
            return Ok(());
        }
        edit(Edit::Write(0, self.data))?;
        match self.keeps_mode {
            true => edit(Edit::SetMode(self.mode)),
            false if self.mode & 0o600 == 0o600 => Ok(()),
            false => edit(Edit::SetMode(files.stat(&self.temporary)?.mode & self.mode)),
        }
    }
}
