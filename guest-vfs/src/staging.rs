//! What it takes to prepare a file's new content aside, and put it in place in one step.

use wardian_protocol::mount::Mode;

use crate::node::{Body, Node};
use crate::{Errno, Handle, Location, Result, USER_ID, Vfs};

impl Vfs {
    /// An empty file with no name. It counts against the quota until it is dropped.
    pub fn unnamed_file(&self) -> Handle {
        Handle(Node::new(&self.shared, Body::file(), 0o600, USER_ID))
    }

    /// The mode of the mount that holds what is at `at`, if one does.
    pub fn mount_mode(&self, at: Location) -> Result<Option<Mode>> {
        Ok(self.resolve(at, true)?.existing()?.mounted().map(|mounted| mounted.mount.mode))
    }
}

impl Handle {
    /// Exchanges the content of two files, which needs no room. Neither's may be the host's.
    pub fn swap_content(&self, other: &Self) -> Result<()> {
        let is_local = self.0.remote_size().is_none() && other.0.remote_size().is_none();
        match (&self.0.body, &other.0.body) {
            (Body::File(ours), Body::File(theirs)) if is_local => ours.swap(theirs),
            _ => return Err(Errno::Invalid),
        }
        self.0.mark_modified();
        other.0.mark_unsaved();
        Ok(())
    }
}
