//! Calls that change names and attributes.
//!
//! A name is charged to the quota before it is entered, and refunded when it is taken out.

use std::rc::Rc;

use wardian_protocol::mount::Operation;

use crate::node::{Body, Node, clamp_time};
use crate::resolve::{Place, check_path};
use crate::{Access, Errno, Handle, Location, Nanoseconds, Result, USER_ID, Vfs};

impl Vfs {
    /// Enters `node` under a name that must be free.
    pub(crate) fn insert(&self, place: &Place, node: Rc<Node>) -> Result<()> {
        if place.node.is_some() {
            return Err(Errno::Exists);
        }
        if place.wants_directory && !node.is_dir() {
            return Err(Errno::NotFound);
        }
        let parent = place.writable_parent()?;
        parent.prepare_insert(place.name(), &node)?;
        self.shared.quota.names.charge(counted_names(parent))?;
        parent.attach(place.name(), node)
    }

    fn remove(&self, place: &Place) -> Result<()> {
        let (parent, node) = (place.writable_parent()?, place.existing()?);
        self.require_no_mount(place)?;
        node.prepare_remove(is_open(node))?;
        self.forget(parent, place.name())
    }

    fn forget(&self, parent: &Node, name: &[u8]) -> Result<()> {
        let node = parent.detach(name)?;
        if node.links.get() == 0 && node.is_linked.take() {
            node.list_as_linked(None);
        }
        self.shared.quota.names.refund(counted_names(parent));
        Ok(())
    }

    fn require_no_mount(&self, place: &Place) -> Result<()> {
        if self.mounts.has_point_within(&place.path) { Err(Errno::Busy) } else { Ok(()) }
    }

    pub fn mkdir(&self, at: Location, mode: u32) -> Result<()> {
        self.insert(&self.resolve(at, false)?, Node::new(&self.shared, Body::directory(), mode, USER_ID))
    }

    pub fn mkfifo(&self, at: Location, mode: u32) -> Result<()> {
        self.insert(&self.resolve(at, false)?, Node::new(&self.shared, Body::Fifo, mode, USER_ID))
    }

    pub fn symlink(&self, target: &[u8], at: Location) -> Result<()> {
        check_path(target)?;
        let place = self.resolve(at, false)?;
        self.insert(&place, Node::new(&self.shared, Body::Symlink(target.into()), 0o777, USER_ID))
    }

    pub fn hard_link(&self, existing: Location, new: Location) -> Result<()> {
        let source = self.resolve(existing, false)?;
        let node = source.existing()?;
        let place = self.resolve(new, false)?;
        if node.is_dir() && place.node.is_none() {
            return Err(Errno::NotPermitted);
        }
        node.require_owned()?;
        if node.mounted().is_some() || place.ancestors.last().is_some_and(|parent| parent.mounted().is_some()) {
            return Err(Errno::CrossDevice);
        }
        self.insert(&place, node.clone())
    }

    pub fn unlink(&self, at: Location) -> Result<()> {
        let place = self.resolve(at, false)?;
        if place.existing()?.is_dir() { Err(Errno::IsADirectory) } else { self.remove(&place) }
    }

    pub fn rmdir(&self, at: Location) -> Result<()> {
        let place = self.resolve(at, false)?;
        let directory = place.existing()?;
        if place.ends_in_dot {
            return Err(Errno::Invalid);
        }
        place.writable_parent()?;
        require_empty(directory)?;
        self.remove(&place)
    }

    pub fn rename(&self, from: Location, to: Location) -> Result<()> {
        let (source, target) = (self.resolve(from, false)?, self.resolve(to, false)?);
        let node = source.existing()?;
        if source.ends_in_dot || target.ends_in_dot {
            return Err(Errno::Busy);
        }
        if target.wants_directory && !node.is_dir() {
            return Err(Errno::NotADirectory);
        }
        if target.ancestors.iter().any(|ancestor| Rc::ptr_eq(ancestor, node)) {
            return Err(Errno::Invalid);
        }
        if target.node.as_ref().is_some_and(|replaced| Rc::ptr_eq(replaced, node)) {
            return Ok(());
        }
        let (old_parent, new_parent) = (source.writable_parent()?, target.writable_parent()?);
        self.require_no_mount(&source).and_then(|()| self.require_no_mount(&target))?;
        if !old_parent.shares_mount_with(new_parent) {
            return Err(Errno::CrossDevice);
        }
        if node.is_dir() && !Rc::ptr_eq(old_parent, new_parent) {
            // Its `..` changes.
            node.require(Access::WRITE)?;
        }
        if let Some(replaced) = &target.node {
            if node.is_dir() {
                require_empty(replaced)?;
            } else if replaced.is_dir() {
                return Err(Errno::IsADirectory);
            }
        }
        node.prepare_rename(
            new_parent,
            target.name(),
            target.node.as_ref().map(|replaced| (&**replaced, is_open(replaced))),
        )?;
        if target.node.is_some() {
            self.forget(new_parent, target.name())?;
        }
        new_parent.attach(target.name(), old_parent.detach(source.name())?)
    }

    pub fn chmod(&self, at: Location, mode: u32) -> Result<()> {
        Handle(self.resolve(at, true)?.existing()?.clone()).set_mode(mode)
    }

    /// `None` leaves a time as it is.
    pub fn set_times(
        &self,
        at: Location,
        follow_link: bool,
        accessed: Option<Nanoseconds>,
        modified: Option<Nanoseconds>,
    ) -> Result<()> {
        Handle(self.resolve(at, follow_link)?.existing()?.clone()).set_times(accessed, modified)
    }
}

impl Handle {
    pub fn set_mode(&self, mode: u32) -> Result<()> {
        let node = &self.0;
        node.require_owned()?;
        node.prepare_change(|| Operation::SetMode(mode))?;
        node.mode.set(mode & 0o7777);
        node.mark_changed();
        Ok(())
    }

    /// `None` leaves a time as it is.
    pub fn set_times(&self, accessed: Option<Nanoseconds>, modified: Option<Nanoseconds>) -> Result<()> {
        let node = &self.0;
        if let Body::Device(_) = node.body {
            return Ok(());
        }
        node.require_owned()?;
        node.prepare_change(|| Operation::SetModified(clamp_time(modified.unwrap_or(node.modified.get()))))?;
        node.accessed.set(accessed.unwrap_or(node.accessed.get()));
        node.modified.set(modified.unwrap_or(node.modified.get()));
        node.mark_changed();
        Ok(())
    }
}

/// A mount's names are the host's, or are counted as an overlay's changes.
fn counted_names(parent: &Node) -> u64 {
    u64::from(parent.mounted().is_none())
}

/// Whether anything holds `node` besides its directory and the walk that found it.
fn is_open(node: &Rc<Node>) -> bool {
    Rc::strong_count(node) > 2
}

fn require_empty(directory: &Node) -> Result<()> {
    directory.refresh_listing()?;
    if directory.entries()?.borrow().is_empty() { Ok(()) } else { Err(Errno::NotEmpty) }
}
