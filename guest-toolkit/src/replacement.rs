//! The one way to replace a file: the old content stays whole until the new is complete.
//!
//! ```text
//! let replacement = Replacement::of_content(cx, b"data.csv")?;
//! replacement.file().write_all(&sorted).await?;   // an error or a kill here changes nothing
//! replacement.commit()?;
//! ```
//!
//! In the sandbox's own files and in overlays, the new content waits in a file with no name. In a
//! read-write mount, where it may be larger than memory, it waits beside the target and is renamed.

use std::io::SeekFrom;

use guest_kernel::protocol::mount::Mode;
use guest_kernel::{Access, Errno, File, OpenFlags, Partial, Process, Result, path};

/// A copy of at most this size is one write, which happens whole or not at all.
const PIECE: u64 = 8 << 20;

/// New content for a file. Dropping it without [`Replacement::commit`] leaves the file as it was.
pub struct Replacement {
    process: Process,
    target: Vec<u8>,
    file: File,
    /// The name of `file`, if it has one of its own.
    partial: Option<Partial>,
    strategy: Strategy,
}

#[derive(Clone, Copy)]
enum Strategy {
    /// There was nothing to lose, so `file` is the target itself.
    Direct,
    /// The target has this mode, and keeps it.
    Content(u32),
    /// A new file with this mode takes the name.
    Name(u32),
    /// The target keeps this many of its bytes.
    Tail(u64),
}

impl Replacement {
    /// For writing as `>` does: a link is followed, and the file must be writable and keeps its mode.
    /// A device, a pipe, and a file that is new or empty are written directly.
    pub fn of_content(process: &Process, target: &[u8]) -> Result<Self> {
        let old = process.stat(target).ok().filter(|old| old.is_file() && old.size > 0 && old.allows(Access::WRITE));
        // `/dev/stdout` may be a regular file, which others are writing to as well.
        let real = old.and_then(|_| process.canonicalize(target).ok()).filter(|real| !real.starts_with(b"/dev/"));
        match old.zip(real) {
            Some((old, real)) if process.mount_mode(&real)? != Some(Mode::ReadOnly) => {
                Ok(Self::beside_or_unnamed(process, real, Strategy::Content(old.mode)))
            }
            _ => Ok(Self::new(process, target, process.create(target)?, Strategy::Direct)),
        }
    }

    /// For writing as `sed -i` does: a new file with `mode` takes the name, and a link there is not followed.
    pub fn of_name(process: &Process, target: &[u8], mode: u32) -> Result<Self> {
        let directory = process.stat(path::dirname(target))?;
        match process.lstat(target) {
            Ok(old) if old.is_dir() => return Err(Errno::IsADirectory),
            // A file that is mounted by itself cannot give up its name.
            Ok(old) if old.is_file() && old.device != directory.device => return Self::of_content(process, target),
            Ok(_) | Err(Errno::NotFound) => {}
            Err(errno) => return Err(errno),
        }
        match process.mount_mode(path::dirname(target))? {
            Some(Mode::ReadOnly) => Err(Errno::ReadOnly),
            Some(Mode::ReadWrite) => Self::beside(process, target, Strategy::Name(mode)),
            _ if !directory.allows(Access::WRITE) => Err(Errno::AccessDenied),
            _ => Ok(Self::new(process, target, process.unnamed_file(), Strategy::Name(mode))),
        }
    }

    /// For what follows the first `kept` bytes of a regular file. It costs nothing for those.
    pub fn of_tail(process: &Process, target: &[u8], kept: u64) -> Result<Self> {
        Ok(Self::beside_or_unnamed(process, process.canonicalize(target)?, Strategy::Tail(kept)))
    }

    fn new(process: &Process, target: &[u8], file: File, strategy: Strategy) -> Self {
        Self { process: process.clone(), target: target.into(), file, partial: None, strategy }
    }

    fn beside(process: &Process, target: &[u8], strategy: Strategy) -> Result<Self> {
        let partial = process.partial_beside(target);
        let flags = OpenFlags::READ | OpenFlags::WRITE | OpenFlags::CREATE | OpenFlags::EXCLUSIVE;
        let file = process.open_with(partial.path(), flags, 0o600)?;
        Ok(Self { partial: Some(partial), ..Self::new(process, target, file, strategy) })
    }

    /// A file may be writable where its directory is not.
    fn beside_or_unnamed(process: &Process, target: Vec<u8>, strategy: Strategy) -> Self {
        let device = |path: &[u8]| process.stat(path).map(|found| found.device);
        let is_on_host = process.mount_mode(&target) == Ok(Some(Mode::ReadWrite));
        let has_room_beside = is_on_host && device(&target) == device(path::dirname(&target));
        let beside = has_room_beside.then(|| Self::beside(process, &target, strategy).ok()).flatten();
        beside.unwrap_or_else(|| Self::new(process, &target, process.unnamed_file(), strategy))
    }

    /// Where the new content is to be written.
    pub fn file(&self) -> &File {
        &self.file
    }

    /// Puts what has been written in place. Any buffer over [`Replacement::file`] must have been flushed.
    pub fn commit(mut self) -> Result<()> {
        let (process, target) = (&self.process, &self.target[..]);
        match (self.strategy, &mut self.partial) {
            (Strategy::Direct, _) => Ok(()),
            (Strategy::Tail(kept), _) => self.copy_in(kept),
            (Strategy::Name(mode), Some(partial)) => {
                process.chmod(partial.path(), mode)?;
                partial.rename_to(target)
            }
            (Strategy::Name(mode), None) => {
                match process.unlink(target) {
                    Ok(()) | Err(Errno::NotFound) => {}
                    Err(errno) => return Err(errno),
                }
                process.create(target)?.swap_content(&self.file)?;
                process.chmod(target, mode)
            }
            (Strategy::Content(mode), Some(partial)) => {
                // An embedder's file system may be able to write and not to rename.
                let renamed = process.chmod(partial.path(), mode).and_then(|()| partial.rename_to(target));
                renamed.or_else(|_| self.copy_in(0))
            }
            (Strategy::Content(_), None) if process.mount_mode(target)? == Some(Mode::ReadWrite) => self.copy_in(0),
            (Strategy::Content(_), None) => process.create(target)?.swap_content(&self.file),
        }
    }

    /// Goes from the end to the start, so that the first write takes all the room that is needed, or fails.
    fn copy_in(&self, offset: u64) -> Result<()> {
        let target = self.process.open_with(&self.target, OpenFlags::WRITE, 0)?;
        let (size, mut piece) = (self.file.metadata().size, Vec::new());
        let mut end = size;
        while end > 0 {
            let start = end.saturating_sub(PIECE);
            self.file.seek(SeekFrom::Start(start))?;
            piece.clear();
            while let missing @ 1.. = (end - start) as usize - piece.len() {
                if self.file.read_now(&mut piece, missing)? == 0 {
                    return Err(Errno::Io);
                }
            }
            target.seek(SeekFrom::Start(offset + start))?;
            target.write_now(&piece)?;
            end = start;
        }
        target.set_len(offset + size)
    }

    /// Moves the old file to `backup`, and commits. A failure moves it back.
    pub fn commit_with_backup(self, backup: &[u8]) -> Result<()> {
        let (process, target) = (self.process.clone(), self.target.clone());
        process.rename(&target, backup)?;
        self.commit().inspect_err(|_| _ = process.rename(backup, &target))
    }

    /// Writes `data` and commits.
    pub async fn commit_with(self, data: &[u8]) -> Result<()> {
        self.file.write_all(data).await?;
        self.commit()
    }
}
