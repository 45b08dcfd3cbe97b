//! What `stat` tells a program, and the times that it sets.

use guest_kernel::{Descriptor, Kind, Metadata, Nanoseconds};

use crate::Program;
use crate::errno::{Errno, Result};
use crate::paths::At;

pub(crate) const DIRECTORY: u8 = 3;

#[derive(PartialEq, Eq)]
pub(crate) enum Detail {
    /// A `filestat`.
    Wasi,
    /// That, and then the mode as Linux has it and the owner, in four bytes each.
    Full,
}

pub(crate) struct Times {
    pub accessed: u64,
    pub modified: u64,
    pub flags: u32,
}

/// WASI has no type for a pipe.
pub(crate) fn file_type(kind: Kind) -> u8 {
    match kind {
        Kind::Fifo => 0,
        Kind::Device(_) => 2,
        Kind::Directory => DIRECTORY,
        Kind::File => 4,
        Kind::Symlink => 7,
    }
}

impl Program {
    pub(crate) fn write_metadata(&self, metadata: Metadata, detail: Detail, out: u32) -> Result<()> {
        let time = |time: Nanoseconds| time.clamp(0, u64::MAX.into()) as u64;
        let fields = [
            metadata.device.into(),
            metadata.inode,
            file_type(metadata.kind).into(),
            metadata.links.into(),
            metadata.size,
            time(metadata.accessed),
            time(metadata.modified),
            time(metadata.changed),
            u64::from(metadata.full_mode()) | u64::from(metadata.owner) << 32,
        ];
        self.memory.write_u64s(out, &fields[..fields.len() - usize::from(detail == Detail::Wasi)])
    }

    /// The times of access and of change. Two bits of the flags say, for each, whether it is given or is now.
    fn new_times(&self, times: Times) -> Result<(Option<Nanoseconds>, Option<Nanoseconds>)> {
        let read = |given: u64, bits: u32| match bits & 3 {
            0 => Ok(None),
            1 => Ok(Some(given.into())),
            2 => Ok(Some(self.process.file_time())),
            _ => Err(Errno::INVALID),
        };
        Ok((read(times.accessed, times.flags)?, read(times.modified, times.flags >> 2)?))
    }

    pub(crate) fn set_path_times(&self, (at, follows_link): (At, bool), times: Times) -> Result<()> {
        let (accessed, modified) = self.new_times(times)?;
        Ok(self.process.set_times(&self.path(at)?, follows_link, accessed, modified)?)
    }

    pub(crate) fn set_file_times(&self, descriptor: Descriptor, times: Times) -> Result<()> {
        let (accessed, modified) = self.new_times(times)?;
        Ok(self.process.file(descriptor)?.set_times(accessed, modified)?)
    }
}
