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
    /// directories are left out, and a binary file is only named.
    pub fn diff(&mut self) -> Result<Vec<u8>> {
        let mut text = Vec::new();
        let own_name = self.mount.host_path.as_deref().and_then(Path::file_name).map(PathBuf::from).unwrap_or_default();
        for Difference { change, old, new } in self.differences()? {
            let path = if self.mount.point.is_file { &own_name } else { &change.path };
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
        differences.iter().try_for_each(|difference| self.check(difference))?;
        for Difference { change, old, new } in differences.iter().rev() {
            let is_directory = |side: &Side| side.kind == EntryKind::Directory;
            if old.as_ref().is_some_and(|old| new.as_ref().is_none_or(|new| is_directory(old) != is_directory(new))) {
                match self.mount.files.edit(&change.path, Edit::Remove) {
                    // It holds files that the script never saw.
                    Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty && new.is_none() => {}
                    removed => removed.map_err(Error::io(&change.path))?,
                }
            }
        }
        for (path, new) in differences.iter().filter_map(|it| Some((&it.change.path, it.new.as_ref()?))) {
            self.put(path, new).map_err(Error::io(path))?;
        }
        self.discard()?;
        Ok(differences.into_iter().map(|difference| difference.change).collect())
    }

    /// Drops the changes, so that scripts see the host's files again.
    pub fn discard(&mut self) -> Result<()> {
        let point = &self.mount.point.path;
        self.sandbox.file_command(point, FileCommand::DropChanges { point: bytes(point) }).map(drop)
    }

    fn check(&self, Difference { change, new, .. }: &Difference) -> Result<()> {
        let refuse = |why: &str| Err(Error::Config(format!("nothing was applied: {} {why}", change.path.display())));
        if change.conflicts {
            return refuse("has changed on the host meanwhile");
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

    /// A file or link is made beside its place and moved there, so a failure leaves the old one whole.
    fn put(&self, path: &Path, new: &Side) -> io::Result<()> {
        let files = &self.mount.files;
        let fill = |path: &Path| {
            files.edit(path, Edit::Write(0, &new.data)).and_then(|()| files.edit(path, Edit::SetMode(new.mode)))
        };
        if new.kind == EntryKind::Directory {
            return files.edit(
                path,
                if files.stat(path).is_ok() { Edit::SetMode(new.mode) } else { Edit::Create(&new.kind, new.mode) },
            );
        }
        if self.mount.point.is_file {
            return fill(path).and_then(|()| files.edit(path, Edit::SetLength(new.data.len() as u64)));
        }
        let beside = path.with_file_name(format!(".wardian-{}", hex(&entropy::<8>().map_err(io::Error::other)?)));
        files.edit(&beside, Edit::Create(&new.kind, 0o600))?;
        let filled = if new.kind == EntryKind::File { fill(&beside) } else { Ok(()) };
        filled
            .and_then(|()| files.edit(&beside, Edit::Rename(path)))
            .inspect_err(|_| _ = files.edit(&beside, Edit::Remove))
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
