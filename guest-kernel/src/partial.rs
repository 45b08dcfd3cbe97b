//! Files that are being written to take another's place, and that must not outlive a failure.

use guest_vfs::{Location, OpenFlags, Result, Vfs, path};
use wardian_protocol::mount::Mode;
use wardian_protocol::{PARTIAL_PREFIX, blob};

use crate::{File, Kernel, Process};

/// A free name. Whatever is made under it is removed when this is dropped, also by a kill.
pub struct Partial {
    process: Process,
    /// Absolute. Empty once it has been renamed.
    path: Vec<u8>,
}

impl Process {
    /// A name in the directory of `target`.
    pub fn partial_beside(&self, target: &[u8]) -> Partial {
        let name = [PARTIAL_PREFIX, format!("{:016x}", self.random()).as_bytes()].concat();
        let path = path::join(&path::join(&self.cwd(), path::dirname(target)), &name);
        Partial { process: self.clone(), path }
    }

    /// An empty file with no name, open for reading and writing.
    pub fn unnamed_file(&self) -> File {
        let kernel = &self.0.kernel;
        File::on_handle(kernel, kernel.vfs.unnamed_file(), OpenFlags::READ | OpenFlags::WRITE)
    }

    /// Like [`Process::unnamed_file`], with what [`File::store_content`] gave.
    pub fn unnamed_stored_file(&self, size: u64, content: blob::Content) -> Result<File> {
        let kernel = &self.0.kernel;
        Ok(File::on_handle(kernel, kernel.vfs.unnamed_stored_file(size, content)?, OpenFlags::READ | OpenFlags::WRITE))
    }

    /// The mode of the mount that holds `path`, if one does.
    pub fn mount_mode(&self, path: &[u8]) -> Result<Option<Mode>> {
        self.at(path, Vfs::mount_mode)
    }
}

impl File {
    /// Gives the host the blocks that it lacks, during an export.
    pub fn store_content(&self) -> Result<blob::Content> {
        self.handle()?.store_content()
    }
}

impl Partial {
    pub fn path(&self) -> &[u8] {
        &self.path
    }

    pub fn rename_to(&mut self, target: &[u8]) -> Result<()> {
        self.process.rename(&self.path, target).map(|()| self.path.clear())
    }
}

impl Drop for Partial {
    fn drop(&mut self) {
        if self.path.is_empty() {
            return;
        }
        let kernel = &self.process.0.kernel;
        kernel.abandoned.borrow_mut().push(std::mem::take(&mut self.path));
        // A kill may come in the middle of another process's call, so then the next call does the removing.
        if self.process.is_alive() {
            kernel.remove_abandoned();
        }
    }
}

impl Kernel {
    /// There is nobody left to tell of a failure.
    pub(crate) fn remove_abandoned(&self) {
        let (mut pending, mut directories) = (self.abandoned.take(), Vec::new());
        while let Some(path) = pending.pop() {
            let at = Location { cwd: b"/", path: &path };
            if self.vfs.unlink(at) == Err(guest_vfs::Errno::IsADirectory) {
                let entries = self.vfs.read_dir(at).unwrap_or_default();
                pending.extend(entries.iter().map(|entry| path::join(&path, &entry.name)));
                directories.push(path);
            }
        }
        for path in directories.iter().rev() {
            let _ = self.vfs.rmdir(Location { cwd: b"/", path });
        }
    }
}
