//! The file-system calls of a process. Paths are bytes, and start from its working directory.

use std::rc::Rc;

use guest_vfs::{
    Access, Device, DirEntry, Errno, Handle, Kind, Location, Metadata, Nanoseconds, OpenFlags, Result, Usage, Vfs,
};

use wardian_protocol::Traced;

use crate::pipe::Pipe;
use crate::{File, Process};

const CALL_COST: u32 = 6;

impl Process {
    pub(crate) fn at<T>(&self, path: &[u8], call: impl FnOnce(&Vfs, Location) -> Result<T>) -> Result<T> {
        self.spend(CALL_COST);
        if self.is_alive() && !self.0.kernel.abandoned.borrow().is_empty() {
            self.0.kernel.remove_abandoned();
        }
        if !self.is_alive() {
            return Err(Errno::Killed);
        }
        call(&self.0.kernel.vfs, Location { cwd: &self.cwd(), path })
    }

    /// [`Process::at`] for a call that changes `path`.
    fn change(&self, path: &[u8], call: impl FnOnce(&Vfs, Location) -> Result<()>) -> Result<()> {
        self.at(path, call).map(|()| self.trace_write(path))
    }

    fn trace_write(&self, path: &[u8]) {
        self.0.kernel.trace(Traced::Write, || guest_vfs::path::normalize(&self.cwd(), path));
    }

    /// Opens a file for reading. A directory opens too, and fails when it is read.
    pub fn open(&self, path: &[u8]) -> Result<File> {
        self.open_with(path, OpenFlags::READ, 0)
    }

    /// Like [`Process::open`], for a caller that will not show the script all of the file.
    pub fn open_to_skim(&self, path: &[u8]) -> Result<File> {
        let opened = self.at(path, Vfs::open_to_skim).and_then(|handle| self.file_on(handle, OpenFlags::READ));
        self.or_in_proc(path, opened, Self::open)
    }

    /// Opens a file as `>` does.
    pub fn create(&self, path: &[u8]) -> Result<File> {
        self.open_with(path, OpenFlags::REPLACE, 0o666)
    }

    /// A file that this call creates gets `mode`, less the umask. The result has no descriptor yet.
    pub fn open_with(&self, path: &[u8], flags: OpenFlags, mode: u32) -> Result<File> {
        let handle = match self.at(path, |vfs, at| vfs.open(at, flags, mode & !self.umask())) {
            Ok(handle) => handle,
            Err(errno) => return self.or_in_proc(path, Err(errno), |owner, path| owner.open_with(path, flags, mode)),
        };
        if flags.contains(OpenFlags::WRITE) && handle.metadata().is_file() {
            self.trace_write(path);
        }
        self.file_on(handle, flags)
    }

    fn file_on(&self, handle: Handle, flags: OpenFlags) -> Result<File> {
        let (kernel, metadata) = (&self.0.kernel, handle.metadata());
        match metadata.kind {
            Kind::Device(Device::Descriptor(descriptor)) => self.reopen(descriptor, flags),
            Kind::Device(Device::Terminal) => Err(Errno::NoSuchDevice),
            Kind::Fifo => {
                let mut fifos = kernel.fifos.borrow_mut();
                let pipe = fifos.get(&metadata.inode).and_then(|pipe| pipe.upgrade()).unwrap_or_default();
                fifos.insert(metadata.inode, Rc::downgrade(&pipe));
                Ok(File::on_pipe(kernel, pipe, flags))
            }
            _ => Ok(File::on_handle(kernel, handle, flags)),
        }
    }

    /// The reading and the writing end of a new pipe.
    pub fn pipe(&self) -> (File, File) {
        let (kernel, pipe) = (&self.0.kernel, Rc::<Pipe>::default());
        (File::on_pipe(kernel, pipe.clone(), OpenFlags::READ), File::on_pipe(kernel, pipe, OpenFlags::WRITE))
    }

    /// A file that gives `data` and then ends, as a here-document does.
    pub fn file_from_bytes(&self, data: &[u8]) -> File {
        let (kernel, pipe) = (&self.0.kernel, Rc::<Pipe>::default());
        pipe.push(data);
        drop(File::on_pipe(kernel, pipe.clone(), OpenFlags::WRITE));
        File::on_pipe(kernel, pipe, OpenFlags::READ)
    }

    /// The whole of a file, which may be a pipe or standard input.
    pub async fn read_file(&self, path: &[u8]) -> Result<Vec<u8>> {
        self.open(path)?.read_to_end().await
    }

    /// [`Process::read_file`] for code that cannot await.
    pub fn read_regular_file(&self, path: &[u8]) -> Result<Vec<u8>> {
        let (file, mut data) = (self.open(path)?, Vec::new());
        if !file.metadata().is_file() {
            return Err(Errno::Invalid);
        }
        while file.read_now(&mut data, crate::CHUNK)? > 0 {}
        Ok(data)
    }

    pub fn write_file(&self, path: &[u8], data: &[u8]) -> Result<()> {
        self.create(path)?.write_now(data)
    }

    pub fn stat(&self, path: &[u8]) -> Result<Metadata> {
        let found = self.at(path, |vfs, at| vfs.stat(at, true)).and_then(|found| self.through_descriptor(found));
        self.or_in_proc(path, found, Self::stat)
    }

    /// Like [`Process::stat`], but of a symbolic link itself.
    pub fn lstat(&self, path: &[u8]) -> Result<Metadata> {
        let found = self.at(path, |vfs, at| vfs.stat(at, false)).and_then(|found| self.through_descriptor(found));
        self.or_in_proc(path, found, Self::lstat)
    }

    fn through_descriptor(&self, metadata: Metadata) -> Result<Metadata> {
        match metadata.kind {
            Kind::Device(Device::Descriptor(open)) => Ok(self.file(open).map_err(|_| Errno::NotFound)?.metadata()),
            _ => Ok(metadata),
        }
    }

    /// The entries in byte order, without `.` and `..`.
    pub fn read_dir(&self, path: &[u8]) -> Result<Vec<DirEntry>> {
        let entries = match self.at(path, Vfs::read_dir) {
            Ok(none) if none.is_empty() && self.canonicalize(path).is_ok_and(|it| it == b"/dev/fd") => {
                self.descriptor_entries()
            }
            listed => self.or_in_proc(path, listed, Self::read_dir)?,
        };
        self.spend(entries.len() as u32);
        Ok(entries)
    }

    pub fn read_link(&self, path: &[u8]) -> Result<Vec<u8>> {
        self.at(path, Vfs::read_link)
    }

    /// The absolute path of something that exists, with no links or dots in it.
    pub fn canonicalize(&self, path: &[u8]) -> Result<Vec<u8>> {
        self.at(path, Vfs::canonicalize)
    }

    pub fn chdir(&self, path: &[u8]) -> Result<()> {
        let canonical = self.canonicalize(path)?;
        match self.stat(&canonical)? {
            metadata if !metadata.is_dir() => return Err(Errno::NotADirectory),
            metadata if !metadata.allows(Access::EXECUTE) => return Err(Errno::AccessDenied),
            _ => self.0.cwd.replace(canonical.into()),
        };
        Ok(())
    }

    /// The directory gets `mode`, less the umask.
    pub fn mkdir(&self, path: &[u8], mode: u32) -> Result<()> {
        self.change(path, |vfs, at| vfs.mkdir(at, mode & !self.umask()))
    }

    /// Makes a directory and whatever is missing above it.
    pub fn mkdir_all(&self, path: &[u8]) -> Result<()> {
        let slashes = memchr::memchr_iter(b'/', path).filter(|&index| index > 0);
        for end in slashes.chain([path.len()]) {
            match self.mkdir(&path[..end], 0o777) {
                Err(Errno::Exists) if end < path.len() || self.stat(path).is_ok_and(|found| found.is_dir()) => {}
                result => result?,
            }
        }
        Ok(())
    }

    pub fn mkfifo(&self, path: &[u8], mode: u32) -> Result<()> {
        self.change(path, |vfs, at| vfs.mkfifo(at, mode & !self.umask()))
    }

    pub fn symlink(&self, target: &[u8], link: &[u8]) -> Result<()> {
        self.change(link, |vfs, at| vfs.symlink(target, at))
    }

    pub fn hard_link(&self, existing: &[u8], link: &[u8]) -> Result<()> {
        self.at(existing, |vfs, at| vfs.hard_link(at, Location { path: link, ..at })).map(|()| self.trace_write(link))
    }

    pub fn unlink(&self, path: &[u8]) -> Result<()> {
        self.change(path, Vfs::unlink)
    }

    pub fn rmdir(&self, path: &[u8]) -> Result<()> {
        self.change(path, Vfs::rmdir)
    }

    /// Fails with `CrossDevice` between mounts, where the caller must copy and remove instead.
    pub fn rename(&self, from: &[u8], to: &[u8]) -> Result<()> {
        self.change(from, |vfs, at| vfs.rename(at, Location { path: to, ..at })).map(|()| self.trace_write(to))
    }

    pub fn chmod(&self, path: &[u8], mode: u32) -> Result<()> {
        self.change(path, |vfs, at| vfs.chmod(at, mode))
    }

    /// `None` leaves a time as it is.
    pub fn set_times(
        &self,
        path: &[u8],
        follow_link: bool,
        accessed: Option<Nanoseconds>,
        modified: Option<Nanoseconds>,
    ) -> Result<()> {
        self.change(path, |vfs, at| vfs.set_times(at, follow_link, accessed, modified))
    }

    /// The time that a file changed now would get.
    pub fn file_time(&self) -> Nanoseconds {
        self.0.kernel.vfs.stamp()
    }

    pub fn disk_usage(&self) -> Usage {
        self.0.kernel.vfs.usage()
    }
}
