//! Inodes.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use crate::content::Content;
use crate::metadata::permits;
use crate::{Access, Device, Errno, Kind, Metadata, Nanoseconds, Result, Shared, USER_ID};

pub(crate) type Entries = BTreeMap<Box<[u8]>, Rc<Node>>;

pub(crate) enum Body {
    File(RefCell<Content>),
    Directory(RefCell<Entries>),
    /// `/dev/fd`, where every number is a name.
    Descriptors,
    Symlink(Box<[u8]>),
    Fifo,
    Device(Device),
}

impl Body {
    pub fn file() -> Self {
        Self::File(RefCell::default())
    }

    pub fn directory() -> Self {
        Self::Directory(RefCell::default())
    }
}

pub(crate) struct Node {
    pub shared: Rc<Shared>,
    pub body: Body,
    pub inode: u64,
    pub owner: u32,
    pub mode: Cell<u32>,
    pub links: Cell<u32>,
    pub accessed: Cell<Nanoseconds>,
    pub modified: Cell<Nanoseconds>,
    pub changed: Cell<Nanoseconds>,
}

impl Node {
    pub fn new(shared: &Rc<Shared>, body: Body, mode: u32, owner: u32) -> Rc<Self> {
        shared.last_inode.set(shared.last_inode.get() + 1);
        let now = shared.stamp();
        Rc::new(Self {
            shared: shared.clone(),
            // A directory's own `.` is a link to it.
            links: Cell::new(u32::from(matches!(body, Body::Directory(_)))),
            body,
            inode: shared.last_inode.get(),
            owner,
            mode: Cell::new(mode & 0o7777),
            accessed: Cell::new(now),
            modified: Cell::new(now),
            changed: Cell::new(now),
        })
    }

    pub fn metadata(&self) -> Metadata {
        let (kind, size) = match &self.body {
            Body::File(content) => (Kind::File, content.borrow().size()),
            Body::Directory(_) | Body::Descriptors => (Kind::Directory, 4096),
            Body::Symlink(target) => (Kind::Symlink, target.len() as u64),
            Body::Fifo => (Kind::Fifo, 0),
            Body::Device(device) => (Kind::Device(*device), 0),
        };
        Metadata {
            kind,
            size,
            mode: self.mode.get(),
            inode: self.inode,
            links: self.links.get(),
            owner: self.owner,
            accessed: self.accessed.get(),
            modified: self.modified.get(),
            changed: self.changed.get(),
        }
    }

    pub fn is_dir(&self) -> bool {
        matches!(self.body, Body::Directory(_) | Body::Descriptors)
    }

    pub fn require(&self, access: Access) -> Result<()> {
        if permits(self.mode.get(), self.owner, access) { Ok(()) } else { Err(Errno::AccessDenied) }
    }

    pub fn require_owned(&self) -> Result<()> {
        if self.owner == USER_ID { Ok(()) } else { Err(Errno::NotPermitted) }
    }

    pub fn mark_modified(&self) {
        self.modified.set(self.shared.stamp());
        self.changed.set(self.modified.get());
    }

    pub fn entries(&self) -> Result<&RefCell<Entries>> {
        match &self.body {
            Body::Directory(entries) => Ok(entries),
            Body::Descriptors => Err(Errno::AccessDenied),
            _ => Err(Errno::NotADirectory),
        }
    }

    pub fn child(&self, name: &[u8]) -> Result<Option<Rc<Self>>> {
        if let Body::Descriptors = self.body {
            let number = str::from_utf8(name).ok().and_then(|name| name.parse().ok());
            let device = |number| Self::new(&self.shared, Body::Device(Device::Descriptor(number)), 0o666, self.owner);
            return Ok(number.map(device));
        }
        Ok(self.entries()?.borrow().get(name).cloned())
    }

    /// Enters `child` under a name that must be free. The caller sees to rights and the quota.
    pub fn attach(&self, name: &[u8], child: Rc<Self>) -> Result<()> {
        let entries = self.entries()?;
        child.links.set(child.links.get().saturating_add(1));
        self.links.set(self.links.get().saturating_add(u32::from(child.is_dir())));
        entries.borrow_mut().insert(name.into(), child);
        self.mark_modified();
        Ok(())
    }

    pub fn detach(&self, name: &[u8]) -> Result<Rc<Self>> {
        let child = self.entries()?.borrow_mut().remove(name).ok_or(Errno::NotFound)?;
        child.links.set(child.links.get().saturating_sub(1));
        child.changed.set(self.shared.stamp());
        self.links.set(self.links.get().saturating_sub(u32::from(child.is_dir())));
        self.mark_modified();
        Ok(child)
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        if self.owner == USER_ID && !self.is_dir() {
            self.shared.quota.bytes.refund(self.metadata().size);
        }
    }
}
