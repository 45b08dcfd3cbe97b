//! Lets the host list, read and drop what overlays have taken over. Nothing here asks the host.

use std::rc::Rc;

use wardian_protocol::ByteBuf;
use wardian_protocol::mount::Change;

use crate::node::{Body, Node};
use crate::path::basename;
use crate::{Errno, Result, Vfs};

impl Vfs {
    fn overlay_root(&self, point: &[u8]) -> Result<Rc<Node>> {
        self.mounts.roots.borrow().get(point).cloned().ok_or(Errno::NotFound)
    }

    /// The points of the overlays that have taken a path over, mounted or not.
    pub fn list_overlays(&self) -> Vec<ByteBuf> {
        let has_changes = |root: &Node| root.mounted().is_some_and(|it| !it.mount.changes.borrow().is_empty());
        let roots = self.mounts.roots.borrow();
        roots.iter().filter(|(_, root)| has_changes(root)).map(|(point, _)| point.clone().into()).collect()
    }

    /// At most `length` bytes of a file that the overlay at `point` has taken over.
    pub fn read_changed(&self, point: &[u8], path: &[u8], offset: u64, length: usize) -> Result<Vec<u8>> {
        self.overlay_root(point)?.known_descendant(path).ok_or(Errno::NotFound)?.own_content(offset, length)
    }

    /// The paths that the overlay at `point` has taken over.
    pub fn list_changes(&self, point: &[u8]) -> Result<Vec<Change>> {
        let root = self.overlay_root(point)?;
        let changes = root.mounted().ok_or(Errno::NotFound)?.mount.changes.borrow().clone();
        let describe = |(path, base): (Vec<u8>, _)| Change {
            now: root.known_descendant(&path).map(|node| node.entry()),
            path: path.into(),
            base,
        };
        Ok(changes.into_iter().map(describe).collect())
    }

    /// Forgets what the overlay at `point` has taken over. Call [`Vfs::set_mounts`] afterwards.
    pub fn drop_changes(&self, point: &[u8]) {
        let root = self.mounts.roots.borrow_mut().remove(point);
        self.shared
            .quota
            .names
            .refund(root.and_then(|root| root.mounted()).map_or(0, |it| it.mount.changes.borrow().len() as u64));
    }

    /// Gives these paths back to the host. Call [`Vfs::set_mounts`] afterwards.
    pub fn drop_paths(&self, point: &[u8], paths: &[ByteBuf]) -> Result<()> {
        let root = self.overlay_root(point)?;
        let mount = root.mounted().ok_or(Errno::NotFound)?.mount.clone();
        for path in paths {
            if mount.changes.borrow_mut().remove(path.as_slice()).is_none() {
                continue;
            }
            self.shared.quota.names.refund(1);
            let directory = &path[..path.iter().rposition(|&byte| byte == b'/').unwrap_or(0)];
            // A directory stays, since it may hold other changes. The next look at it settles that.
            if let Some(parent) = root.known_descendant(directory)
                && let Some(node) = parent.known_child(basename(path))
                && !node.is_dir()
                && node.shares_mount_with(&root)
            {
                parent.detach(basename(path))?;
            }
        }
        Ok(())
    }
}

impl Node {
    /// At most `length` bytes of a file whose content is not the host's.
    pub(super) fn own_content(&self, offset: u64, length: usize) -> Result<Vec<u8>> {
        let Body::File(content) = &self.body else { return Err(Errno::Invalid) };
        let mut data = Vec::new();
        while let missing @ 1.. = length - data.len()
            && content.borrow_mut().read(offset.saturating_add(data.len() as u64), missing, &mut data) > 0
        {}
        Ok(data)
    }
}
