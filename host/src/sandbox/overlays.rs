//! What scripts have changed in an overlay mount.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use wardian_protocol::mount::{self as wire, Operation};
use wardian_protocol::{FileCommand, decode};

use super::Sandbox;
use super::files::bytes;
use crate::mount::diff::{self, Blob};
use crate::mount::{Attached, Edit, Entry, EntryKind, overlaps};
use crate::system::entropy;
use crate::{Error, Result, hex};

/// A path where an overlay differs from the host.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// Relative to the mount.
    pub path: PathBuf,
    /// How it differs.
    pub kind: ChangeKind,
    /// The host's own file has changed since the script first changed it.
    pub conflicts: bool,
}

/// How a [`Change`] differs from the host.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ChangeKind {
    /// Only the overlay has it.
    Added,
    /// Its content, kind or permissions differ.
    Modified,
    /// Only the host has it.
    Removed,
}

/// One overlay mount of a sandbox.
pub struct Overlay<'a> {
    sandbox: &'a mut Sandbox,
    mount: Arc<Attached>,
}

/// A path's kind, permissions and content.
#[derive(PartialEq, Eq)]
struct Side {
    kind: EntryKind,
    mode: u32,
    data: Vec<u8>,
}

struct Difference {
    change: Change,
    old: Option<Side>,
    new: Option<Side>,
}

impl Sandbox {
    /// The paths of its overlay mounts.
    pub fn overlays(&self) -> Vec<String> {
        let overlays = self.setup.mounts.iter().filter(|mount| mount.point.mode == wire::Mode::Overlay);
        overlays.map(|mount| String::from_utf8_lossy(&mount.point.path).into()).collect()
    }

    /// The overlay that is mounted at `path`.
    pub fn overlay(&mut self, path: &str) -> Result<Overlay<'_>> {
        let is_wanted =
            |point: &wire::Point| point.mode == wire::Mode::Overlay && point.path == path.trim_end_matches('/');
        let mount = self.setup.mounts.iter().find(|mount| is_wanted(&mount.point)).cloned();
        Ok(Overlay {
            mount: mount.ok_or_else(|| Error::Config(format!("no overlay is mounted at {path}")))?,
            sandbox: self,
        })
    }
}

impl Overlay<'_> {
    /// What differs from the host, in order of path.
    pub fn changes(&mut self) -> Result<Vec<Change>> {
        Ok(self.differences()?.into_iter().map(|difference| difference.change).collect())
    }

    /// The changes as a unified diff for `git apply`, in the mounted directory. As in git, empty
    /// directories are left out. It shows the real target of an absolute link that is removed or changed.
    pub fn diff(&mut self) -> Result<Vec<u8>> {
        self.diff_under("")
    }

    /// Like [`Overlay::diff`], with each path put under the relative `directory`.
    pub fn diff_under(&mut self, directory: impl AsRef<Path>) -> Result<Vec<u8>> {
        let mut text = Vec::new();
        let own_name = self.mount.host_path.as_deref().and_then(Path::file_name).map(PathBuf::from).unwrap_or_default();
        for Difference { change, mut old, new } in self.differences()? {
            if let Some(Side { kind: EntryKind::Symlink(target), .. }) = &mut old
                && let Some(real) = self.mount.files.stat(&change.path).map_err(Error::io(&change.path))?.hidden_target
            {
                *target = real;
            }
            let path = &directory.as_ref().join(if self.mount.point.is_file { &own_name } else { &change.path });
            let [old, new] = [old, new].map(|side| side.and_then(Side::into_blob));
            diff::write(&mut text, path.as_os_str().as_encoded_bytes(), old.as_ref(), new.as_ref())
                .map_err(Error::io(path))?;
        }
        Ok(text)
    }

    /// Makes the changes on the host, and then drops them from the sandbox.
    ///
    /// Nothing is applied if one conflicts, or would change something that the host runs or relies on.
    pub fn apply(&mut self) -> Result<Vec<Change>> {
        if self.sandbox.is_suspended() {
            return Err(Error::Waiting);
        }
        let differences = self.differences()?;
        differences.iter().try_for_each(|difference| self.check(difference, &differences))?;
        // All new content reaches the disk before anything is removed, so a failure loses nothing.
        let mut staged = Vec::new();
        let applied = differences.iter().try_for_each(|difference| self.stage(difference, &mut staged));
        if let Err(error) = applied {
            staged.iter().flatten().for_each(|path| _ = self.mount.files.edit(path, Edit::Remove));
            return Err(error);
        }
        for Difference { change, new, .. } in differences.iter().rev().filter(|difference| difference.removes_first()) {
            match self.mount.files.edit(&change.path, Edit::Remove) {
                // It holds files that the script never saw.
                Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty && new.is_none() => {}
                removed => removed.map_err(Error::io(&change.path))?,
            }
        }
        for (Difference { change, new, .. }, staged) in differences.iter().zip(&staged) {
            let put = new.as_ref().map_or(Ok(()), |new| self.put(&change.path, new, staged.as_deref()));
            put.map_err(Error::io(&change.path))?;
        }
        self.discard()?;
        Ok(differences.into_iter().map(|difference| difference.change).collect())
    }

    /// Drops the changes, so that scripts see the host's files again.
    pub fn discard(&mut self) -> Result<()> {
        let point = &self.mount.point.path;
        self.sandbox.file_command(point, FileCommand::DropChanges { point: bytes(point) }).map(drop)
    }

    fn check(&self, difference: &Difference, all: &[Difference]) -> Result<()> {
        let Difference { change, new, .. } = difference;
        let refuse = |why: &str| Err(Error::Config(format!("nothing was applied: {} {why}", change.path.display())));
        if change.conflicts {
            return refuse("has changed on the host meanwhile");
        }
        if difference.removes_first() && new.is_some() && self.keeps_files_under(&change.path, all) {
            return refuse("is a directory with files that the script never saw");
        }
        if let Some(Side { kind: kind @ EntryKind::Symlink(_), .. }) = new {
            let creation = Operation::Create { kind: Entry::new(kind.clone(), 0).on_the_wire().kind, mode: 0 };
            let access = self.sandbox.mounts.access(
                &self.mount.point.path,
                change.path.as_os_str().as_encoded_bytes(),
                creation,
            );
            if access.and_then(|access| access.into_change()).is_err() {
                return refuse("would be a link to outside the mount, or to something that it protects");
            }
        }
        let host_path = self.mount.host_path.as_ref().map(|root| root.join(&change.path));
        match host_path
            .is_some_and(|changed| self.sandbox.setup.protected.iter().any(|protected| overlaps(&changed, protected)))
        {
            true => refuse("is something that the host runs or relies on"),
            false => Ok(()),
        }
    }

    fn keeps_files_under(&self, directory: &Path, all: &[Difference]) -> bool {
        let is_removed = |path: &Path| all.iter().any(|it| it.change.path == path && it.new.is_none());
        let mut paths = self.mount.files.list(directory).into_iter().flatten().map(|(name, _)| directory.join(name));
        paths.any(|path| !is_removed(&path) || self.keeps_files_under(&path, all))
    }

    /// Makes a new file or link under a passing name, in the nearest directory above it that exists.
    fn stage(&self, Difference { change, new, .. }: &Difference, staged: &mut Vec<Option<PathBuf>>) -> Result<()> {
        let Some(new) = new.as_ref().filter(|new| new.kind != EntryKind::Directory && !self.mount.point.is_file) else {
            staged.push(None);
            return Ok(());
        };
        let files = &self.mount.files;
        let is_directory = |path: &&Path| files.stat(path).is_ok_and(|entry| entry.kind == EntryKind::Directory);
        let directory = change.path.ancestors().skip(1).find(is_directory).unwrap_or(Path::new(""));
        let path = directory.join(format!(".wardian-{}", hex(&entropy::<8>()?)));
        staged.push(Some(path.clone()));
        let made = files.edit(&path, Edit::Create(&new.kind, 0o600));
        made.and_then(|()| if new.kind == EntryKind::File { self.fill(&path, new) } else { Ok(()) })
            .map_err(Error::io(&change.path))
    }

    fn fill(&self, path: &Path, new: &Side) -> io::Result<()> {
        let edits = [Edit::Write(0, &new.data), Edit::SetLength(new.data.len() as u64), Edit::SetMode(new.mode)];
        edits.into_iter().try_for_each(|edit| self.mount.files.edit(path, edit))
    }

    fn put(&self, path: &Path, new: &Side, staged: Option<&Path>) -> io::Result<()> {
        let files = &self.mount.files;
        match staged {
            Some(staged) => files.edit(staged, Edit::Rename(path)),
            None if self.mount.point.is_file => self.fill(path, new),
            None if files.stat(path).is_ok() => files.edit(path, Edit::SetMode(new.mode)),
            None => files.edit(path, Edit::Create(&new.kind, new.mode)),
        }
    }

    fn differences(&mut self) -> Result<Vec<Difference>> {
        let (mount, point) = (&self.mount, &self.mount.point.path);
        self.sandbox.looking(|sandbox| {
            let listed = sandbox.file_command(point, FileCommand::ListChanges { point: bytes(point) })?;
            let mut listed: Vec<wire::Change> = decode(&listed).map_err(Error::engine)?;
            listed.sort_by(|left, right| left.path.cmp(&right.path));
            let mut room = sandbox.setup.limits.memory;
            listed.into_iter().filter_map(|change| compare(sandbox, mount, change, &mut room).transpose()).collect()
        })
    }
}

/// The guest's list is only a hint: each path is checked as a write to it would be.
fn compare(
    sandbox: &mut Sandbox,
    mount: &Attached,
    listed: wire::Change,
    room: &mut u64,
) -> Result<Option<Difference>> {
    let point = &mount.point.path;
    let refused = || {
        Error::Config(format!(
            "the overlay changes {}, which the mount protects",
            String::from_utf8_lossy(&listed.path)
        ))
    };
    let access = sandbox.mounts.access(point, &listed.path, Operation::SetMode(0));
    let path = access.and_then(|access| access.into_change()).map_err(|_| refused())?;
    let on_host = mount.files.stat(&path).ok();
    let conflicts = on_host.as_ref().map(Entry::fingerprint) != listed.base;
    let old = on_host.map(|Entry { kind, mode, size, .. }| {
        let data = if kind == EntryKind::File { mount.files.read(&path, 0, size as usize) } else { Ok(Vec::new()) };
        data.map(|data| Side::new(kind, mode, data)).map_err(Error::io(&path))
    });
    let new = listed.now.map(|wire::Entry { kind, mode, .. }| {
        let inside =
            if listed.path.is_empty() { point.to_vec() } else { [point.as_slice(), b"/", &listed.path].concat() };
        Ok::<_, Error>(match kind {
            wire::Kind::File => Side::new(EntryKind::File, mode, sandbox.read_file(inside)?),
            wire::Kind::Directory => Side::new(EntryKind::Directory, mode, Vec::new()),
            wire::Kind::Symlink(target) => {
                Side::new(EntryKind::Symlink(String::from_utf8_lossy(&target).as_ref().into()), 0, Vec::new())
            }
        })
    });
    let (old, new) = (old.transpose()?, new.transpose()?);
    let size = new.as_ref().map_or(0, |side| side.data.len() as u64);
    *room = room
        .checked_sub(size)
        .ok_or_else(|| Error::Config("the overlay claims more data than its memory holds".into()))?;
    let kind = match (&old, &new) {
        _ if old == new => return Ok(None),
        (None, _) => ChangeKind::Added,
        (_, None) => ChangeKind::Removed,
        _ => ChangeKind::Modified,
    };
    Ok(Some(Difference { change: Change { path, kind, conflicts }, old, new }))
}

impl Difference {
    /// Whether what the host has must go, since nothing can be renamed over it.
    fn removes_first(&self) -> bool {
        let is_directory = |side: &Side| side.kind == EntryKind::Directory;
        self.old.as_ref().is_some_and(|old| self.new.as_ref().is_none_or(|new| is_directory(old) != is_directory(new)))
    }
}

impl Side {
    fn new(kind: EntryKind, mode: u32, data: Vec<u8>) -> Self {
        Self { mode: if matches!(kind, EntryKind::Symlink(_)) { 0 } else { mode }, kind, data }
    }

    fn into_blob(self) -> Option<Blob> {
        match self.kind {
            EntryKind::File => Some(Blob { mode: diff::file_mode(self.mode), data: self.data }),
            EntryKind::Symlink(target) => {
                Some(Blob { mode: diff::SYMLINK_MODE, data: target.into_os_string().into_encoded_bytes() })
            }
            EntryKind::Directory => None,
        }
    }
}
