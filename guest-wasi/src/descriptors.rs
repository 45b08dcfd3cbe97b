//! Descriptors. They are the process's own, so a program inherits them and passes them on.

use std::collections::BTreeMap;

use guest_kernel::{Descriptor, File, Kind, OpenFlags};

use crate::Program;
use crate::directories::Directory;
use crate::errno::{Errno, Result};
use crate::metadata::{DIRECTORY, file_type};
use crate::paths::WORKING_DIRECTORY;

pub(crate) const FLAG_APPEND: u32 = 1;
pub(crate) const FLAG_NONBLOCK: u32 = 4;
pub(crate) const RIGHT_READ: u64 = 1 << 1;
pub(crate) const RIGHT_WRITE: u64 = 1 << 6;
pub(crate) const RIGHT_READ_DIRECTORY: u64 = 1 << 14;
const RIGHTS_TO_SEEK: u64 = 1 << 2 | 1 << 5;
const RIGHT_SET_SIZE: u64 = 1 << 22;
const ALL_RIGHTS: u64 = (1 << 30) - 1;

/// What WASI knows of a descriptor and the kernel does not.
#[derive(Clone, Default)]
pub(crate) struct Notes {
    pub directory: Option<Directory>,
    pub is_nonblocking: bool,
}

#[derive(Default)]
pub(crate) struct Descriptors {
    pub notes: BTreeMap<Descriptor, Notes>,
    pub has_preopens: bool,
}

impl Program {
    pub(crate) fn is_nonblocking(&self, descriptor: Descriptor) -> bool {
        self.descriptors.notes.get(&descriptor).is_some_and(|notes| notes.is_nonblocking)
    }

    /// Gives `file` the first free descriptor from `lowest` up, and writes that at `out`.
    pub(crate) fn add(&mut self, file: File, notes: Notes, lowest: Descriptor, out: u32) -> Result<()> {
        let descriptor = self.process.add_file(lowest, file)?;
        self.memory.write_u32(out, descriptor).inspect_err(|_| self.process.close(descriptor))?;
        self.descriptors.notes.insert(descriptor, notes);
        Ok(())
    }

    pub(crate) fn close(&mut self, descriptor: Descriptor) -> Result<()> {
        self.process.replace_file(descriptor, None)?.ok_or(Errno::BAD_DESCRIPTOR)?;
        self.descriptors.notes.remove(&descriptor);
        Ok(())
    }

    fn copy_of(&self, descriptor: Descriptor) -> Result<(File, Notes)> {
        Ok((self.process.file(descriptor)?, self.descriptors.notes.get(&descriptor).cloned().unwrap_or_default()))
    }

    pub(crate) fn duplicate(&mut self, descriptor: Descriptor, lowest: Descriptor, out: u32) -> Result<()> {
        let (file, notes) = self.copy_of(descriptor)?;
        self.add(file, notes, lowest, out)
    }

    pub(crate) fn duplicate_to(&mut self, descriptor: Descriptor, to: Descriptor) -> Result<()> {
        let (file, notes) = self.copy_of(descriptor)?;
        self.process.set_file(to, file)?;
        self.descriptors.notes.insert(to, notes);
        Ok(())
    }

    pub(crate) fn renumber(&mut self, descriptor: Descriptor, to: Descriptor) -> Result<()> {
        self.process.file(to)?;
        self.duplicate_to(descriptor, to)?;
        if descriptor == to { Ok(()) } else { self.close(descriptor) }
    }

    pub(crate) fn pipe(&mut self, out: u32) -> Result<()> {
        let (process, (reader, writer)) = (&self.process, self.process.pipe());
        let reading = process.add_file(0, reader)?;
        let writing = process.add_file(0, writer).inspect_err(|_| process.close(reading))?;
        let ends = [reading, writing];
        self.memory.write_u32s(out, &ends).inspect_err(|_| ends.into_iter().for_each(|end| process.close(end)))
    }

    pub(crate) fn open_companion(&mut self, descriptor: Descriptor, out: u32) -> Result<()> {
        let companion = self.process.file(descriptor)?.companion()?;
        self.add(companion, Notes::default(), 0, out)
    }

    pub(crate) fn set_descriptor_flags(&mut self, descriptor: Descriptor, flags: u32) -> Result<()> {
        self.process.file(descriptor)?.set_appending(flags & FLAG_APPEND != 0);
        self.descriptors.notes.entry(descriptor).or_default().is_nonblocking = flags & FLAG_NONBLOCK != 0;
        Ok(())
    }

    /// Rights limit nothing here. C libraries read from them how a file was opened, and whether it is a terminal.
    pub(crate) fn write_descriptor_status(&self, descriptor: Descriptor, out: u32) -> Result<()> {
        const DIRECTORY_RIGHTS: u64 = ALL_RIGHTS & !(RIGHT_READ | RIGHT_WRITE | RIGHTS_TO_SEEK | RIGHT_SET_SIZE);
        let file = (descriptor != WORKING_DIRECTORY).then(|| self.process.file(descriptor)).transpose()?;
        let Some(file) = file.filter(|file| !file.metadata().is_dir()) else {
            return self.memory.write_u64s(out, &[DIRECTORY.into(), DIRECTORY_RIGHTS, ALL_RIGHTS]);
        };
        let (kind, opened) = (file.metadata().kind, file.flags());
        let when = |holds: bool, bits: u64| if holds { bits } else { 0 };
        let flags = when(opened.contains(OpenFlags::APPEND), FLAG_APPEND.into())
            | when(self.is_nonblocking(descriptor), FLAG_NONBLOCK.into());
        let lacking = RIGHT_READ_DIRECTORY
            | when(!opened.contains(OpenFlags::READ), RIGHT_READ)
            | when(!opened.contains(OpenFlags::WRITE), RIGHT_WRITE)
            | when(kind == Kind::Fifo, RIGHTS_TO_SEEK);
        self.memory.write_u64s(out, &[u64::from(file_type(kind)) | flags << 16, ALL_RIGHTS & !lacking, 0])
    }
}
