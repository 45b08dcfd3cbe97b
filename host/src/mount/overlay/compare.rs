//! Compares the three versions of a path: its base, the sandbox's and the host's.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use wardian_protocol::mount::REFUSED;

use super::History;
use super::merge::{merge, merge_modes};
use super::version::{Capture, Version, find, is_text};
use super::watcher::key;
use crate::lock;
use crate::mount::host_directory::OUTSIDE;
use crate::mount::{Entry, EntryKind, Guard};

/// A path that scripts have changed in an overlay.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// Relative to the mount.
    pub path: PathBuf,
    /// How it differs from what the sandbox saw there.
    pub kind: ChangeKind,
    /// It cannot be merged with what the host has now.
    pub conflicts: bool,
}

/// What a [`Change`] does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ChangeKind {
    /// Nothing was there.
    Added,
    /// Its content, kind or permissions differ.
    Modified,
    /// It is gone.
    Removed,
}

/// What the sandbox has at a path.
pub(crate) struct Side {
    pub kind: EntryKind,
    pub mode: u32,
    pub data: Vec<u8>,
}

/// What applying does at a path.
#[derive(PartialEq, Eq)]
pub(crate) enum Outcome {
    /// The sandbox has changed nothing that counts, or the host already has the change.
    Nothing,
    /// The host gets the sandbox's version.
    Take,
    /// The host's file gets this mode, and this content or else the sandbox's.
    Rewrite {
        mode: u32,
        merged: Option<Vec<u8>>,
    },
    SetMode(u32),
    /// Why not, in words that follow the path.
    Conflict(String),
}

/// One path that the overlay has taken over.
pub(crate) struct Difference {
    pub path: PathBuf,
    pub new: Option<Side>,
    pub outcome: Outcome,
    pub(super) new_version: Option<Version>,
    pub(super) base: Option<Capture>,
    pub(super) on_host: Option<Entry>,
    /// Whether the host still has the base.
    pub(super) is_base_on_host: bool,
}

/// Compares the paths of one overlay.
pub(crate) struct Comparison<'a> {
    pub guard: &'a Guard,
    pub history: &'a Mutex<History>,
}

impl Side {
    fn version(&self, path: &Path) -> Version {
        match &self.kind {
            EntryKind::File => Version::file(path, self.mode, &self.data),
            EntryKind::Directory => Version::Directory { mode: self.mode },
            EntryKind::Symlink(target) => Version::Symlink(key(target).to_vec().into()),
        }
    }
}

impl Difference {
    pub fn change(&self) -> Change {
        let kind = match (&self.base, &self.new) {
            (None, _) => ChangeKind::Added,
            (_, None) => ChangeKind::Removed,
            _ => ChangeKind::Modified,
        };
        Change { path: self.path.clone(), kind, conflicts: matches!(self.outcome, Outcome::Conflict(_)) }
    }

    fn extends(&self, copy: Option<&Capture>) -> bool {
        version_of(&self.base) == copy.map(|copy| &copy.version)
    }

    pub fn is_directory(&self) -> bool {
        self.new.as_ref().is_some_and(|new| new.kind == EntryKind::Directory)
    }

    /// What identifies the content of a file that is added, or else of one that goes. A move has it on both sides.
    pub fn added_content(&self) -> Option<&[u8; 32]> {
        self.new_version.as_ref()?.hash().filter(|_| self.new.as_ref().is_some_and(|new| !new.data.is_empty()))
    }

    pub fn removed_content(&self) -> Option<&[u8; 32]> {
        self.base.as_ref()?.version.hash().filter(|_| self.new.is_none())
    }

    pub fn removes_file(&self) -> bool {
        self.new.is_none() && self.base.as_ref().is_some_and(|base| !base.version.is_directory())
    }
}

impl Comparison<'_> {
    /// `fingerprint` is what the guest was told when it took the path over. It stands in for the base
    /// where the overlay was stored without one.
    pub fn compare(&self, path: PathBuf, fingerprint: Option<u64>, new: Option<Side>) -> io::Result<Difference> {
        let (files, origin) = (&*self.guard.mount.files, &self.guard.mount.origin);
        let other_origin = lock(self.history).other_origin(origin).cloned();
        let on_host = find(files, &path)?;
        // The guest chose the path, so it may be the store's, which must not be opened.
        if self.guard.hides(&path) || self.guard.entry(&path) == Err(REFUSED) {
            let outcome = Outcome::Conflict("is hidden by the mount".into());
            let base = lock(self.history).base(key(&path)).cloned().or(fingerprint.map(|_| Version::Unread(0).into()));
            let outcome = if base.is_none() && new.is_none() { Outcome::Nothing } else { outcome };
            let new_version = new.as_ref().map(|new| new.version(&path));
            return Ok(Difference { path, new, outcome, new_version, base, on_host: None, is_base_on_host: false });
        }
        let host = on_host.as_ref().map(|entry| Capture::take(files, &path, entry)).transpose()?;
        let data = new.as_ref().filter(|new| new.kind == EntryKind::File).map(|new| new.data.as_slice());
        let mut base =
            lock(self.history).base_of(key(&path), data).or(fingerprint.map(|it| Version::Unread(it).into()));
        let unread = on_host.as_ref().map(|entry| Version::Unread(entry.fingerprint()));
        let has_same_fingerprint = base.is_some() && version_of(&base) == unread.as_ref();
        let mut must_note = has_same_fingerprint;
        if has_same_fingerprint {
            base.clone_from(&host);
        }
        let mut new_version = new.as_ref().map(|new| new.version(&path));
        // The guest never had the real target of an absolute link.
        if let (Some(Version::Symlink(real)), Some(Version::Symlink(shown))) = (version_of(&base), &mut new_version)
            && shown.as_slice() == OUTSIDE.as_bytes()
            && super::host_spelling(real).is_some_and(|real| real.has_root())
        {
            shown.clone_from(real);
        }

        let outcome = match &other_origin {
            _ if version_of(&base) == new_version.as_ref() => Outcome::Nothing,
            Some(other) => Outcome::Conflict(format!("was changed in {other}, and {origin} is mounted now")),
            None => resolve(base.as_ref(), host.as_ref(), new_version.as_ref(), new.as_ref()),
        };
        // The user has made the same change, perhaps from the patch. Further ones are against that.
        let is_changed = new_version.is_some() && version_of(&base) != new_version.as_ref();
        if outcome == Outcome::Nothing && is_changed && version_of(&host) == new_version.as_ref() {
            base.clone_from(&host);
            must_note = true;
        }
        if must_note
            && let mut history = lock(self.history)
            && history.belongs_to(origin)
        {
            history.set_base(key(&path), base.clone(), true);
            // A file's fingerprint fits in no other directory.
            if has_same_fingerprint && !version_of(&base).is_some_and(Version::is_directory) {
                history.note_change();
            }
        }
        let is_base_on_host = version_of(&base) == version_of(&host);
        Ok(Difference { path, new, outcome, new_version, base, on_host, is_base_on_host })
    }

    /// Once the host has this change, and before the overlay forgets it. What the sandbox last saw there is its own
    /// version, not the merged one.
    pub fn note_applied(&self, difference: &Difference) {
        let (mut history, path) = (lock(self.history), key(&difference.path));
        match &difference.new {
            _ if !history.belongs_to(&self.guard.mount.origin) => {}
            // It has added to a copy, or changed its mode, without looking.
            Some(_) if history.is_unseen_copy(path) && difference.extends(history.base(path)) => {}
            Some(Side { kind: EntryKind::File, mode, data }) => {
                history.see(path, Some(Capture::of_data(&difference.path, *mode, data)))
            }
            Some(_) => history.unsee(path),
            None => history.see(path, None),
        }
    }
}

fn version_of(capture: &Option<Capture>) -> Option<&Version> {
    capture.as_ref().map(|capture| &capture.version)
}

/// For a path where the sandbox differs from the base.
fn resolve(base: Option<&Capture>, host: Option<&Capture>, new: Option<&Version>, side: Option<&Side>) -> Outcome {
    use Version::{Directory, File};
    let conflict = |why: &str| Outcome::Conflict(why.into());
    let set_mode = |old, mode| if mode == old { Outcome::Nothing } else { Outcome::SetMode(mode) };
    match (base.map(|it| &it.version), host.map(|it| &it.version), new) {
        (_, host, new) if host == new => Outcome::Nothing,
        (Some(Directory { mode: base }), Some(Directory { mode: host }), Some(Directory { mode })) => {
            set_mode(*host, merge_modes(*base, *host, *mode))
        }
        (_, Some(Directory { .. }), Some(Directory { .. })) => Outcome::Nothing,
        (Some(Directory { .. }), Some(Directory { .. }), _) => Outcome::Take,
        (
            Some(File { mode: base_mode, hash: base_hash }),
            Some(File { mode: host_mode, hash: host_hash }),
            Some(File { mode, hash }),
        ) => {
            let mode = merge_modes(*base_mode, *host_mode, *mode);
            if hash == base_hash || hash == host_hash {
                return set_mode(*host_mode, mode);
            }
            if host_hash == base_hash {
                return Outcome::Rewrite { mode, merged: None };
            }
            let [base, host] = [base, host].map(|capture| capture.and_then(|it| it.text.as_deref()));
            let Some(((base, host), side)) = base.zip(host).zip(side.filter(|side| is_text(&side.data))) else {
                return conflict("has changed on the host meanwhile, and is binary or too large to merge");
            };
            match merge(base, host, &side.data) {
                Some(merged) if merged == **host => set_mode(*host_mode, mode),
                Some(merged) => Outcome::Rewrite { mode, merged: Some(merged) },
                None => conflict("has changed on the host meanwhile, in the same or neighbouring lines"),
            }
        }
        (base, host, _) if base == host => Outcome::Take,
        // Only the umask has come between them.
        (_, Some(File { hash: host, .. }), Some(File { hash, .. })) if host == hash => Outcome::Nothing,
        (None, ..) => conflict("has been made on the host meanwhile"),
        (_, None, _) => conflict("has been removed on the host meanwhile"),
        _ => conflict("has changed on the host meanwhile"),
    }
}
