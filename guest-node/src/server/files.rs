//! Requests about paths and descriptors.

use std::io::SeekFrom;

use guest_kernel::{Access, Descriptor, Errno, File, Metadata, Nanoseconds, OpenFlags, Process, Result};
use serde_bytes::Bytes;

use super::{Node, Reply, reply};
use crate::messages::{FileRequest, Stats, Subject};

impl Node {
    pub(super) fn use_files(&mut self, process: &Process, request: FileRequest) -> Result<Reply> {
        match request {
            FileRequest::Open { path, flags, mode } => {
                reply(self.keep(process, process.open_with(path, OpenFlags::from_bits_truncate(flags), mode)?)?)
            }
            FileRequest::Close(descriptor) => {
                process.file(descriptor)?;
                self.operations.cancel(Subject::Descriptor(descriptor));
                reply(process.close(descriptor))
            }
            FileRequest::Truncate(descriptor, size) => reply(process.file(descriptor)?.set_len(size)?),
            FileRequest::Fstat(descriptor) => reply(stats(&process.file(descriptor)?.metadata())),
            FileRequest::Stat(path) => reply(stats(&process.stat(path)?)),
            FileRequest::Lstat(path) => reply(stats(&process.lstat(path)?)),
            FileRequest::Access(path, access) => {
                let is_allowed = process.stat(path)?.allows(Access::from_bits_truncate(access));
                if is_allowed { reply(()) } else { Err(Errno::AccessDenied) }
            }
            FileRequest::List(path) => {
                let entries = process.read_dir(path)?;
                reply(Vec::from_iter(entries.iter().map(|entry| (Bytes::new(&entry.name), entry.metadata.full_mode()))))
            }
            FileRequest::Mkdir(path, mode) => reply(process.mkdir(path, mode)?),
            FileRequest::Rmdir(path) => reply(process.rmdir(path)?),
            FileRequest::Unlink(path) => reply(process.unlink(path)?),
            FileRequest::Rename(from, to) => reply(process.rename(from, to)?),
            FileRequest::Link(existing, link) => reply(process.hard_link(existing, link)?),
            FileRequest::Symlink(target, link) => reply(process.symlink(target, link)?),
            FileRequest::ReadLink(path) => reply(Bytes::new(&process.read_link(path)?)),
            FileRequest::RealPath(path) => reply(Bytes::new(&process.canonicalize(path)?)),
            FileRequest::Chmod(path, mode) => reply(process.chmod(path, mode)?),
            FileRequest::SetTimes { path, accessed, modified, follows } => {
                let time = |milliseconds: f64| Some(((milliseconds * 1e3) as Nanoseconds).saturating_mul(1000));
                reply(process.set_times(path, follows, time(accessed), time(modified))?)
            }
        }
    }

    /// Gives `file` a descriptor of the script's own.
    pub(super) fn keep(&mut self, process: &Process, file: File) -> Result<Descriptor> {
        let descriptor = process.add_file(3, file)?;
        self.last_descriptor = self.last_descriptor.max(descriptor);
        Ok(descriptor)
    }
}

fn stats(found: &Metadata) -> Stats {
    let [accessed, modified, changed] =
        [found.accessed, found.modified, found.changed].map(|time| (time / 1000) as f64 / 1e3);
    let [mode, links, owner, device] = [found.full_mode(), found.links, found.owner, found.device].map(f64::from);
    let [inode, size, blocks] = [found.inode, found.size, found.blocks()].map(|count| count as f64);
    [mode, links, owner, inode, size, device, blocks, accessed, modified, changed]
}

pub(super) async fn read(file: &File, max: usize, position: Option<u64>) -> Result<Vec<u8>> {
    let (mut data, max) = (Vec::new(), max.min(crate::messages::PIECE));
    match position {
        Some(position) => at_position(file, position, || file.read_now(&mut data, max))?,
        None => file.read(&mut data, max).await?,
    };
    Ok(data)
}

pub(super) async fn write(file: &File, data: &[u8], position: Option<u64>) -> Result<()> {
    match position {
        Some(position) => at_position(file, position, || file.write_now(data)),
        None => file.write_all(data).await,
    }
}

/// Leaves the file's own offset as it was.
fn at_position<T>(file: &File, position: u64, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let offset = file.seek(SeekFrom::Current(0))?;
    file.seek(SeekFrom::Start(position))?;
    let result = work();
    file.seek(SeekFrom::Start(offset))?;
    result
}
