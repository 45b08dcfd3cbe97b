//! Calls that only look.

use crate::node::Body;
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
        let entries = directory.entries()?.borrow();
        directory.require(Access::READ)?;
        Ok(entries.iter().map(|(name, node)| DirEntry { name: name.to_vec(), metadata: node.metadata() }).collect())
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
