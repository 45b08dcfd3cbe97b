//! Inodes.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use wardian_protocol::mount as wire;

use crate::content::Content;
use crate::metadata::{OWN_DEVICE, device_of_mount, permits};
use crate::mount::Mounted;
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
    pub place_in_mount: RefCell<Option<Rc<Mounted>>>,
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
            place_in_mount: RefCell::new(None),
        })
    }

    pub fn metadata(&self) -> Metadata {
        let (kind, size) = match &self.body {
            Body::File(content) => (Kind::File, self.remote_size().unwrap_or_else(|| content.borrow().size())),
            Body::Directory(_) | Body::Descriptors => (Kind::Directory, 4096),
            Body::Symlink(target) => (Kind::Symlink, target.len() as u64),
            Body::Fifo => (Kind::Fifo, 0),
            Body::Device(device) => (Kind::Device(*device), 0),
        };
        Metadata {
            kind,
            size,
            mode: self.mode.get(),
            device: self.mounted().map_or(OWN_DEVICE, |mounted| device_of_mount(&mounted.mount.point)),
            inode: self.inode,
            links: self.links.get(),
            owner: self.owner,
            accessed: self.accessed.get(),
            modified: self.modified.get(),
            changed: self.changed.get(),
            is_withheld: self.is_withheld(),
        }
    }

    /// The size of a file whose content is the host's.
    pub fn remote_size(&self) -> Option<u64> {
        self.place_in_mount.borrow().as_ref()?.remote_size.get()
    }

    /// As the host sees things. What it has no kind for is a file that cannot be read.
    pub fn entry(&self) -> wire::Entry {
        let Metadata { mode, size, modified, .. } = self.metadata();
        let (kind, mode) = match &self.body {
            Body::File(_) => (wire::Kind::File, mode),
            Body::Directory(_) | Body::Descriptors => (wire::Kind::Directory, mode),
            Body::Symlink(target) => (wire::Kind::Symlink(target.to_vec().into()), mode),
            Body::Fifo | Body::Device(_) => (wire::Kind::File, 0),
        };
        wire::Entry { kind, mode, size, modified: clamp_time(modified) }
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
        if let Some(mounted) = self.mounted() {
            self.refresh_child(&mounted, name)?;
        }
        let child = self.entries()?.borrow().get(name).cloned();
        Ok(child.inspect(|child| child.refresh_root()))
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
        if let (USER_ID, Body::File(content)) = (self.owner, &self.body) {
            self.shared.quota.bytes.refund(content.borrow().size());
        }
    }
}

pub(crate) fn clamp_time(time: Nanoseconds) -> i64 {
    time.clamp(i64::MIN.into(), i64::MAX.into()) as i64
}
