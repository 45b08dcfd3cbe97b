//! Open directories, and the two that a WASI program finds open as it starts.

use std::rc::Rc;

use guest_kernel::{Descriptor, DirEntry, path};

use crate::Program;
use crate::descriptors::Notes;
use crate::errno::{Errno, Result};
use crate::memory::Span;
use crate::metadata::file_type;

const MAX_LISTING_PIECE: usize = 1 << 20;

/// Go's library opens everything through the first, by its whole path. wasi-libc opens everything through the last.
const PREOPENS: [(Descriptor, &str); 2] = [(3, "/"), (4, ".")];

#[derive(Clone)]
pub(crate) struct Directory {
    /// Where it was when it was opened.
    pub path: Rc<[u8]>,
    /// The name that the program knows it by, if it did not open it.
    pub preopened_as: Option<&'static str>,
    /// As it was when it was last read from its start. A position in it is a `readdir` cookie.
    listing: Option<Rc<[DirEntry]>>,
}

impl Directory {
    pub fn at(path: Vec<u8>) -> Self {
        Self { path: path.into(), preopened_as: None, listing: None }
    }
}

impl Program {
    pub(crate) fn directory(&self, descriptor: Descriptor) -> Result<&Directory> {
        self.process.file(descriptor)?;
        self.descriptors.notes.get(&descriptor).and_then(|notes| notes.directory.as_ref()).ok_or(Errno::NOT_A_DIRECTORY)
    }

    /// They are opened only for a program that asks, since they take the place of descriptors that it could inherit.
    fn preopen_name(&mut self, descriptor: Descriptor) -> Result<&'static str> {
        if !std::mem::replace(&mut self.descriptors.has_preopens, true) {
            for (descriptor, name) in PREOPENS {
                let path = path::normalize(&self.process.cwd(), name.as_bytes());
                // A program whose working directory is gone can still use absolute paths.
                self.process.set_file(descriptor, self.process.open(&path).or_else(|_| self.process.open(b"/"))?)?;
                let directory = Directory { preopened_as: Some(name), ..Directory::at(path) };
                self.descriptors.notes.insert(descriptor, Notes { directory: Some(directory), is_nonblocking: false });
            }
        }
        self.directory(descriptor).ok().and_then(|directory| directory.preopened_as).ok_or(Errno::BAD_DESCRIPTOR)
    }

    pub(crate) fn write_preopen(&mut self, descriptor: Descriptor, out: u32) -> Result<()> {
        let name = self.preopen_name(descriptor)?;
        self.memory.write_u32s(out, &[0, name.len() as u32])
    }

    pub(crate) fn write_preopen_name(&mut self, descriptor: Descriptor, out: Span) -> Result<()> {
        match self.preopen_name(descriptor)? {
            name if name.len() > out.length as usize => Err(Errno::NAME_TOO_LONG),
            name => self.memory.write(out.address, name.as_bytes()),
        }
    }

    pub(crate) fn read_directory(&mut self, descriptor: Descriptor, out: Span, cookie: u64, count: u32) -> Result<()> {
        let mut directory = self.directory(descriptor)?.clone();
        let listing = match directory.listing.clone().filter(|_| cookie > 0) {
            Some(listing) => listing,
            None => self.list(&directory.path)?,
        };
        directory.listing = Some(listing.clone());
        self.descriptors.notes.entry(descriptor).or_default().directory = Some(directory);
        // A buffer that is not filled means the end, so one that is too large to fill at once is refused.
        let (mut bytes, room) = (Vec::new(), out.length as usize);
        for (index, entry) in listing.iter().enumerate().skip(cookie.try_into().unwrap_or(usize::MAX)) {
            if bytes.len() >= room {
                break;
            } else if bytes.len() > MAX_LISTING_PIECE {
                return Err(Errno::INVALID);
            }
            let sizes = entry.name.len() as u64 | u64::from(file_type(entry.metadata.kind)) << 32;
            bytes.extend([index as u64 + 1, entry.metadata.inode, sizes].into_iter().flat_map(u64::to_le_bytes));
            bytes.extend_from_slice(&entry.name);
        }
        self.process.spend((bytes.len() / 32) as u32);
        self.memory.write_up_to(out, &bytes, count)
    }

    fn list(&self, directory: &[u8]) -> Result<Rc<[DirEntry]>> {
        let dots = |name: &[u8]| {
            self.process.stat(&path::join(directory, name)).map(|metadata| DirEntry { name: name.into(), metadata })
        };
        Ok([dots(b".")?, dots(b"..")?].into_iter().chain(self.process.read_dir(directory)?).collect())
    }
}
