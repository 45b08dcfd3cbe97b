//! Calls that only look.

use std::cell::Ref;

use wardian_protocol::ByteBuf;
use wardian_protocol::mount::Entry;

use crate::node::{Body, Entries, Node};
use crate::{Access, DirEntry, Errno, Location, Metadata, Result, Vfs};

impl Vfs {
    pub fn stat(&self, at: Location, follow_link: bool) -> Result<Metadata> {
        Ok(self.resolve(at, follow_link || at.path.ends_with(b"/"))?.existing()?.metadata())
    }

    /// The entries in byte order, without `.` and `..`.
    pub fn read_dir(&self, at: Location) -> Result<Vec<DirEntry>> {
        let place = self.resolve(at, true)?;
        let directory = place.existing()?;
        if let Body::Descriptors = directory.body {
            return Ok(Vec::new());
        }
        let entries = readable_entries(directory)?;
        Ok(entries.iter().map(|(name, node)| DirEntry { name: name.to_vec(), metadata: node.metadata() }).collect())
    }

    /// [`Vfs::read_dir`], for the host.
    pub fn list_for_host(&self, at: Location) -> Result<Vec<(ByteBuf, Entry)>> {
        let place = self.resolve(at, true)?;
        Ok(readable_entries(place.existing()?)?
            .iter()
            .map(|(name, node)| (name.to_vec().into(), node.entry()))
            .collect())
    }

    pub fn read_link(&self, at: Location) -> Result<Vec<u8>> {
        match &self.resolve(at, false)?.existing()?.body {
            Body::Symlink(target) => Ok(target.to_vec()),
            _ => Err(Errno::Invalid),
        }
    }

    /// The absolute path of something that exists, with no links or dots in it.
    pub fn canonicalize(&self, at: Location) -> Result<Vec<u8>> {
        let place = self.resolve(at, true)?;
        place.existing()?;
        Ok(if place.path.is_empty() { b"/".to_vec() } else { place.path })
    }
}

fn readable_entries(directory: &Node) -> Result<Ref<'_, Entries>> {
    let entries = directory.entries()?;
    directory.require(Access::READ)?;
    directory.refresh_listing()?;
    Ok(entries.borrow())
}
