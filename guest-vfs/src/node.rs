//! Inodes.
//!
//! A node has no name of its own. Directories and open files share it, and it lasts until the last of them lets go.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use wardian_protocol::{blob, mount as wire};

use crate::content::Content;
use crate::metadata::{OWN_DEVICE, device_of_mount, permits};
use crate::mount::Mounted;
use crate::stored::{Mark, Pages};
use crate::{Access, Device, Errno, Kind, Metadata, Nanoseconds, Result, Shared, USER_ID};

pub(crate) type Entries = BTreeMap<Box<[u8]>, Rc<Node>>;

#[derive(Default)]
pub(crate) struct Directory {
    /// Those that have been loaded.
    pub entries: RefCell<Entries>,
    pub pages: OnceCell<Box<Pages>>,
}

pub(crate) enum Body {
    File(RefCell<Content>),
    Directory(Directory),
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
        Self::Directory(Directory::default())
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
    /// The stored page that describes it, until it changes.
    pub page: Cell<Option<Rc<Mark>>>,
    /// It has had several names, and so is stored apart from them.
    pub is_linked: Cell<bool>,
}

/// What a sandbox is set up with has odd numbers, so that the even ones of stored files stay free for them.
pub(crate) fn is_fixed_inode(inode: u64) -> bool {
    inode % 2 == 1
}

impl Node {
    pub fn new(shared: &Rc<Shared>, body: Body, mode: u32, owner: u32) -> Rc<Self> {
        Self::numbered(shared, body, mode, owner, shared.next_inode())
    }

    /// One that comes of the sandbox's settings, not of a script.
    pub fn fixed(shared: &Rc<Shared>, body: Body, mode: u32, owner: u32) -> Rc<Self> {
        shared.fixed_nodes.set(shared.fixed_nodes.get() + 1);
        Self::numbered(shared, body, mode, owner, shared.fixed_nodes.get() * 2 + 1)
    }

    fn numbered(shared: &Rc<Shared>, body: Body, mode: u32, owner: u32, inode: u64) -> Rc<Self> {
        let now = shared.stamp();
        Rc::new(Self {
            shared: shared.clone(),
            // A directory's own `.` is a link to it.
            links: Cell::new(u32::from(matches!(body, Body::Directory(_)))),
            body,
            inode,
            owner,
            mode: Cell::new(mode & 0o7777),
            accessed: Cell::new(now),
            modified: Cell::new(now),
            changed: Cell::new(now),
            place_in_mount: RefCell::new(None),
            page: Cell::new(None),
            is_linked: Cell::new(false),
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
        self.mark_unsaved();
    }

    pub fn mark_changed(&self) {
        self.changed.set(self.shared.stamp());
        self.mark_unsaved();
    }

    /// Must follow every change to a node of the user's, or the next save misses it.
    pub fn mark_unsaved(&self) {
        self.page.take().inspect(Mark::set_changed);
    }

    /// It keeps its size.
    pub fn set_stored_content(&self, stored: blob::Content) -> Result<()> {
        let Body::File(content) = &self.body else { return Err(Errno::Invalid) };
        content.replace_with(|content| Content::from_stored(&self.shared, content.size(), stored));
        Ok(())
    }

    pub fn directory(&self) -> Option<&Directory> {
        if let Body::Directory(directory) = &self.body { Some(directory) } else { None }
    }

    fn require_directory(&self) -> Result<&Directory> {
        self.directory().ok_or(if self.is_dir() { Errno::AccessDenied } else { Errno::NotADirectory })
    }

    /// All of them. Outside a mount, they are changed only through [`Node::put`].
    pub fn entries(&self) -> Result<&RefCell<Entries>> {
        let directory = self.require_directory()?;
        directory.load_all(&self.shared);
        Ok(&directory.entries)
    }

    /// No mount is consulted.
    pub fn known_child(&self, name: &[u8]) -> Option<Rc<Self>> {
        let directory = self.directory()?;
        directory.load_near(name, &self.shared);
        directory.entries.borrow().get(name).cloned()
    }

    /// Sets or clears an entry with no other effect, and returns what was there.
    pub fn put(&self, name: &[u8], node: Option<Rc<Self>>) -> Option<Rc<Self>> {
        let directory = self.directory()?;
        directory.load_near(name, &self.shared).inspect(Mark::set_changed);
        let mut entries = directory.entries.borrow_mut();
        match node {
            Some(node) => entries.insert(name.into(), node),
            None => entries.remove(name),
        }
    }

    pub fn child(&self, name: &[u8]) -> Result<Option<Rc<Self>>> {
        if let Body::Descriptors = self.body {
            let number = str::from_utf8(name).ok().and_then(|name| name.parse().ok());
            let device =
                |number| Self::fixed(&self.shared, Body::Device(Device::Descriptor(number)), 0o666, self.owner);
            return Ok(number.map(device));
        }
        if let Some(mounted) = self.mounted() {
            self.refresh_child(&mounted, name)?;
        }
        self.require_directory()?;
        Ok(self.known_child(name).inspect(|child| child.refresh_root()))
    }

    /// Enters `child` under a name that must be free. The caller sees to rights and the quota.
    pub fn attach(&self, name: &[u8], child: Rc<Self>) -> Result<()> {
        self.require_directory()?;
        child.links.set(child.links.get().saturating_add(1));
        child.mark_unsaved();
        if child.links.get() > 1 && !child.is_dir() && child.mounted().is_none() && !child.is_linked.replace(true) {
            child.list_as_linked(Some(child.clone()));
        }
        self.links.set(self.links.get().saturating_add(u32::from(child.is_dir())));
        self.put(name, Some(child));
        self.mark_modified();
        Ok(())
    }

    pub fn detach(&self, name: &[u8]) -> Result<Rc<Self>> {
        self.require_directory()?;
        let child = self.put(name, None).ok_or(Errno::NotFound)?;
        child.links.set(child.links.get().saturating_sub(1));
        child.mark_changed();
        self.links.set(self.links.get().saturating_sub(u32::from(child.is_dir())));
        self.mark_modified();
        Ok(child)
    }

    /// Enters it among the nodes that have had several names, or with `None` takes it out.
    pub fn list_as_linked(&self, node: Option<Rc<Self>>) {
        let linked = self.shared.linked.borrow().upgrade();
        linked.and_then(|linked| linked.put(&self.inode.to_be_bytes(), node));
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
