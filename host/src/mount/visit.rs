//! A host directory as one request reads it.
//!
//! A read looks at a file's entry, at its start and at the part that is wanted, and a batch does so for many files in
//! one directory. This keeps the last directory and the last file open meanwhile. That saves system calls, and the
//! start that was checked is then that of the file that is served.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use cap_std::fs::Dir;

use super::host_directory::{HostDirectory, entry_in};
use super::open_files::{OpenFile, Purpose};
use super::{Entry, FileSystem};
use crate::lock;

pub(super) struct Visit {
    directory: Arc<HostDirectory>,
    /// With no `Dir` for the root.
    parent: Mutex<Option<(PathBuf, Option<Dir>)>>,
    file: Mutex<Option<(PathBuf, OpenFile)>>,
}

impl Visit {
    pub fn new(directory: Arc<HostDirectory>) -> Self {
        Self { directory, parent: Mutex::default(), file: Mutex::default() }
    }

    fn at<T>(&self, path: &Path, act: impl FnOnce(&Dir, &OsStr) -> io::Result<T>) -> io::Result<T> {
        let (parent, name) = self.directory.split(path)?;
        let mut last = lock(&self.parent);
        let (_, opened) = match &mut *last {
            Some(last) if last.0.as_os_str() == parent.as_os_str() => last,
            last => last.insert((parent.into(), self.directory.open_directory(parent)?)),
        };
        act(opened.as_ref().unwrap_or(&self.directory.root), name)
    }
}

impl FileSystem for Visit {
    fn stat(&self, path: &Path) -> io::Result<Entry> {
        self.at(path, entry_in)
    }

    fn list(&self, path: &Path) -> io::Result<Vec<(OsString, Entry)>> {
        self.directory.list(path)
    }

    fn read(&self, path: &Path, offset: u64, length: usize) -> io::Result<Vec<u8>> {
        let open = || self.at(path, |directory, name| OpenFile::open(directory, name, Purpose::Read));
        let mut last = lock(&self.file);
        let (_, file) = match &mut *last {
            Some(last) if last.0.as_os_str() == path.as_os_str() => last,
            last => last.insert((path.into(), open()?)),
        };
        file.read_up_to(offset, length)
    }
}
