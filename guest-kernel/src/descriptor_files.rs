//! `/dev/fd` and `/proc/PID/fd`, whose entries only the kernel knows.

use guest_vfs::{DirEntry, Errno, OpenFlags, Result};

use crate::{File, Process};

impl Process {
    /// Serves a path under `/proc/PID/fd` that the file system lacks, as that process's `/dev/fd`.
    pub(crate) fn or_in_proc<T>(
        &self,
        path: &[u8],
        outcome: Result<T>,
        call: impl FnOnce(&Self, &[u8]) -> Result<T>,
    ) -> Result<T> {
        let (Err(Errno::NotFound), Some(inside)) = (&outcome, path.strip_prefix(b"/proc/")) else { return outcome };
        let (name, rest) = inside.split_at(memchr::memchr(b'/', inside).unwrap_or(inside.len()));
        if !(rest == b"/fd" || rest.starts_with(b"/fd/")) {
            return outcome;
        }
        let pid =
            if name == b"self" { Some(self.pid()) } else { str::from_utf8(name).ok().and_then(|it| it.parse().ok()) };
        let owner = pid.and_then(|pid| self.find_process(pid).ok()).ok_or(Errno::NotFound)?;
        call(&owner, &[b"/dev", rest].concat())
    }

    /// The entries of `/dev/fd`, in byte order.
    pub(crate) fn descriptor_entries(&self) -> Vec<DirEntry> {
        let entry = |(number, file): (usize, &Option<File>)| {
            Some(DirEntry { name: number.to_string().into(), metadata: file.as_ref()?.metadata() })
        };
        let mut entries: Vec<_> = self.0.descriptors.borrow().iter().enumerate().filter_map(entry).collect();
        entries.sort_unstable_by(|left, right| left.name.cmp(&right.name));
        entries
    }

    /// Opens `/dev/fd/N`. As on Linux, either end of a pipe can be opened as both.
    pub(crate) fn reopen(&self, descriptor: u32, flags: OpenFlags) -> Result<File> {
        let file = self.file(descriptor).or(Err(Errno::NotFound))?;
        match file.pipe() {
            Some(pipe) if flags.contains(OpenFlags::READ | OpenFlags::WRITE) => {
                Ok(File::on_pipe(&self.0.kernel, pipe, flags))
            }
            _ => Ok(file),
        }
    }
}
