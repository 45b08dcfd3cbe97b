//! Stands in for `attributes` on hosts whose files have no Unix owners and modes.

use std::ffi::OsStr;
use std::io;

use cap_fs_ext::DirExt;
use cap_std::fs::{Dir, File, Metadata, OpenOptions};

use super::EntryKind;

#[derive(Default)]
pub(super) struct Attributes {}

impl Attributes {
    pub fn create(&self, directory: &Dir, name: &OsStr, kind: &EntryKind, _: u32) -> io::Result<()> {
        match kind {
            EntryKind::File => directory.open_with(name, OpenOptions::new().write(true).create_new(true)).map(drop),
            EntryKind::Directory => directory.create_dir(name),
            EntryKind::Symlink(target) => DirExt::symlink(directory, target, name),
        }
    }

    pub fn set_mode(&self, _: &File, _: u32) -> io::Result<()> {
        Ok(())
    }

    pub fn note_replaced(&self, _: &Dir, _: &OsStr, _: &Metadata, _: &Metadata) {}

    pub fn note_removed(&self, _: &Metadata) {}
}

pub(super) fn take_owner(_: &Dir, _: &OsStr, _: &Metadata) {}
