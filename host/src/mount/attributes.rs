//! The owners and permissions of the host's files.
//!
//! Set-id bits are never set, and nothing is made writable by all. What is new gets the host's umask. Tools such as
//! `cp` and `tar` then set the mode that the guest's umask gives, so a new file also stays closed to those whom the
//! host's would not let read it. A file that replaces another takes over its owner, and may be as open as that was.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::io;
use std::os::unix::fs::PermissionsExt as _;
use std::sync::{Mutex, OnceLock};

use cap_fs_ext::DirExt;
use cap_std::fs::{Dir, DirBuilder, DirBuilderExt, File, Metadata, MetadataExt, OpenOptions, OpenOptionsExt};
use rustix::fs::{AtFlags, Gid, Uid, chownat};

use super::EntryKind;
use super::file_system::Inode;
use super::open_files::{OpenFile, Purpose};
use crate::lock;

const SETTABLE: u32 = 0o775;

#[derive(Default)]
pub(super) struct Attributes {
    /// What has been made here, with the mode that was last asked for it.
    made: Mutex<HashMap<Inode, u32>>,
    closed: OnceLock<u32>,
}

impl Attributes {
    pub fn create(&self, directory: &Dir, name: &OsStr, kind: &EntryKind, mode: u32) -> io::Result<()> {
        let settable = mode & SETTABLE;
        match kind {
            EntryKind::File => {
                drop(directory.open_with(name, OpenOptions::new().write(true).create_new(true).mode(settable))?)
            }
            EntryKind::Directory => directory.create_dir_with(name, DirBuilder::new().mode(settable))?,
            EntryKind::Symlink(target) => DirExt::symlink(directory, target, name)?,
        }
        lock(&self.made).insert(inode(&directory.symlink_metadata(name)?), 0);
        // Root acts here for the directory's owner, who could not otherwise change what it makes or moves.
        if rustix::process::geteuid().is_root() {
            take_owner(directory, name, &directory.dir_metadata()?);
        }
        Ok(())
    }

    /// Write access for all stays if it is there and is asked for. A directory keeps its set-group-id and sticky bits.
    pub fn set_mode(&self, file: &File, mode: u32) -> io::Result<()> {
        let metadata = file.metadata()?;
        let is_made = lock(&self.made).get_mut(&inode(&metadata)).map(|asked| *asked = mode).is_some();
        let closed = if is_made { *self.closed.get_or_init(closed_by_umask) } else { 0 };
        let may_stay = (mode & 0o777) | if metadata.is_dir() { 0o3000 } else { 0 };
        change_mode(file, (mode & SETTABLE & !closed) | (metadata.mode() & may_stay))
    }

    /// After `moved` has been renamed to `name`, over `replaced`. This is how files are rewritten.
    pub fn note_replaced(&self, directory: &Dir, name: &OsStr, moved: &Metadata, replaced: &Metadata) {
        let mut made = lock(&self.made);
        let asked = match made.remove(&inode(replaced)) {
            Some(_) => made.get(&inode(moved)).copied(),
            None => made.remove(&inode(moved)),
        };
        drop(made);
        let Some(asked) = asked.filter(|_| !moved.is_dir()) else { return };
        take_owner(directory, name, replaced);
        let regained = asked & replaced.mode() & !moved.mode() & 0o077;
        if regained != 0
            && replaced.is_file()
            && let Ok(opened) = OpenFile::open(directory, name, Purpose::Read)
            && let Ok(file) = opened.file()
        {
            let _ = change_mode(file, (moved.mode() & 0o777) | regained);
        }
    }

    pub fn note_removed(&self, removed: &Metadata) {
        lock(&self.made).remove(&inode(removed));
    }
}

fn inode(metadata: &Metadata) -> Inode {
    (metadata.dev(), metadata.ino())
}

fn change_mode(file: &File, mode: u32) -> io::Result<()> {
    file.set_permissions(cap_std::fs::PermissionsExt::from_mode(mode))
}

/// All bits of the group, or of others, if the umask keeps them from reading. It is found by trying, since asking
/// for it would change it for every thread.
fn closed_by_umask() -> u32 {
    let probe = tempfile::Builder::new().permissions(std::fs::Permissions::from_mode(0o644)).tempfile();
    let mode = probe.and_then(|probe| probe.as_file().metadata()).map_or(0o644, |found| found.permissions().mode());
    [0o070, 0o007].into_iter().filter(|class| mode & class == 0).sum()
}

/// Gives `name` the owner and group of `model`, as far as this process may.
pub(super) fn take_owner(directory: &Dir, name: &OsStr, model: &Metadata) {
    let owners = |metadata: &Metadata| (metadata.uid(), metadata.gid());
    if directory.symlink_metadata(name).is_ok_and(|own| owners(&own) != owners(model)) {
        let give = |user| chownat(directory, name, user, Some(Gid::from_raw(model.gid())), AtFlags::SYMLINK_NOFOLLOW);
        let _ = give(Some(Uid::from_raw(model.uid()))).or_else(|_| give(None));
    }
}
