//! Finds what a program's path means, and opens it.

use guest_kernel::{Descriptor, Metadata, OpenFlags, path};

use crate::Program;
use crate::descriptors::{FLAG_APPEND, FLAG_NONBLOCK, Notes, RIGHT_READ, RIGHT_READ_DIRECTORY, RIGHT_WRITE};
use crate::directories::Directory;
use crate::errno::{Errno, Result};
use crate::memory::Span;

/// Stands for the working directory, as `AT_FDCWD` does. Only with this may a path be absolute.
pub(crate) const WORKING_DIRECTORY: Descriptor = (-2_i32).cast_unsigned();

const CREATE: u32 = 1;
const MUST_BE_DIRECTORY: u32 = 2;
const EXCLUSIVE: u32 = 4;
const TRUNCATE: u32 = 8;

/// A path, and the directory that it starts from.
#[derive(Clone, Copy)]
pub(crate) struct At {
    pub directory: Descriptor,
    pub path: Span,
}

pub(crate) struct Opening {
    pub flags: u32,
    pub rights: u64,
    pub descriptor_flags: u32,
    pub mode: u32,
}

impl Program {
    /// As the process would name it.
    pub(crate) fn path(&self, at: At) -> Result<Vec<u8>> {
        let name = self.memory.read_path(at.path)?;
        if at.directory == WORKING_DIRECTORY {
            return Ok(name);
        }
        let directory = self.directory(at.directory)?;
        match name.first() {
            None => Err(Errno::NOT_FOUND),
            Some(b'/') => Err(Errno::NOT_PERMITTED),
            _ if directory.preopened_as == Some(".") => Ok(self.relative_or_absolute(&directory.path, &name)),
            _ => Ok(path::join(&directory.path, &name)),
        }
    }

    /// wasi-libc sends `a/b` for both `a/b` and `/a/b`. It is taken as absolute if more of it exists that way.
    fn relative_or_absolute(&self, cwd: &[u8], name: &[u8]) -> Vec<u8> {
        let (relative, absolute) = (path::join(cwd, name), path::join(b"/", name));
        let ends = name.iter().enumerate().filter(|(_, byte)| **byte == b'/').map(|(end, _)| end).chain([name.len()]);
        for end in ends {
            let exists = |whole: &[u8]| self.process.lstat(&whole[..whole.len() - name.len() + end]).is_ok();
            if name.starts_with(b".") || !exists(&absolute) {
                break;
            } else if !exists(&relative) {
                return absolute;
            }
        }
        relative
    }

    pub(crate) fn stat(&self, (at, follows_link): (At, bool)) -> Result<Metadata> {
        let path = self.path(at)?;
        Ok(if follows_link { self.process.stat(&path) } else { self.process.lstat(&path) }?)
    }

    pub(crate) fn link(&self, (existing, follows_link): (At, bool), new: At) -> Result<()> {
        let existing = self.path(existing)?;
        let existing = if follows_link { self.process.canonicalize(&existing)? } else { existing };
        Ok(self.process.hard_link(&existing, &self.path(new)?)?)
    }

    pub(crate) fn open(&mut self, (at, follows_link): (At, bool), opening: Opening, out: u32) -> Result<()> {
        let (path, Opening { flags, rights, descriptor_flags, mode }) = (self.path(at)?, opening);
        let is_exclusive = flags & (CREATE | EXCLUSIVE) == CREATE | EXCLUSIVE;
        let is_link = !follows_link && !is_exclusive && self.process.lstat(&path).is_ok_and(|it| it.is_symlink());
        match flags & MUST_BE_DIRECTORY != 0 {
            true if flags & (CREATE | TRUNCATE) != 0 => return Err(Errno::INVALID),
            true if is_link || !self.process.stat(&path)?.is_dir() => return Err(Errno::NOT_A_DIRECTORY),
            false if is_link => return Err(Errno::LINK_LOOP),
            _ => {}
        }
        let wanted = [
            (rights & (RIGHT_READ | RIGHT_READ_DIRECTORY) != 0 || rights & RIGHT_WRITE == 0, OpenFlags::READ),
            (rights & RIGHT_WRITE != 0, OpenFlags::WRITE),
            (flags & CREATE != 0, OpenFlags::CREATE),
            (flags & EXCLUSIVE != 0, OpenFlags::EXCLUSIVE),
            (flags & TRUNCATE != 0, OpenFlags::TRUNCATE | OpenFlags::WRITE),
            (descriptor_flags & FLAG_APPEND != 0, OpenFlags::APPEND),
        ];
        let wanted = wanted.into_iter().filter_map(|(is_wanted, flag)| is_wanted.then_some(flag)).collect();
        let file = self.process.open_with(&path, wanted, mode)?;
        let directory = file.metadata().is_dir().then(|| self.process.canonicalize(&path)).transpose()?;
        let notes =
            Notes { directory: directory.map(Directory::at), is_nonblocking: descriptor_flags & FLAG_NONBLOCK != 0 };
        self.add(file, notes, 0, out)
    }
}
