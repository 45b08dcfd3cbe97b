//! Files that the host serves.
//!
//! Their nodes are a cache, filled as paths are looked up and refreshed when they may be stale. A
//! read-write mount sends each change to the host first. An overlay instead takes the path over:
//! from then on, what is or is not at that path is the guest's own business.

mod cache;
mod change;
mod database;
mod prefetch;
mod review;
mod skim;
mod table;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::{Rc, Weak};

pub(crate) use cache::ReadAhead;
pub(crate) use table::Table;
use wardian_protocol::mount::{
    DATABASE_ALONE, DATABASE_CHANGED, DATABASE_IN_USE, LockLevel, Mode, OTHER_DIRECTORY, OVER_QUOTA, Operation,
    REFUSED, Reply, SECRET, Value, Version,
};
use wardian_protocol::{ByteBuf, blob};

use crate::node::Node;
use crate::{Errno, Result};

/// The way to the host.
pub trait Remote {
    fn request(&self, point: &[u8], path: &[u8], operation: Operation) -> Reply;
    /// Sends what needs no reply, without waiting.
    fn tell(&self, point: &[u8], path: &[u8], operation: Operation);
    /// `None` if the host refuses. No process ends meanwhile.
    fn blobs(&self, request: blob::Request) -> Option<ByteBuf>;
}

pub(crate) struct Mount {
    pub point: Vec<u8>,
    pub mode: Mode,
    /// The paths that an overlay has taken over, and what the host had at each.
    pub changes: RefCell<BTreeMap<Vec<u8>, Version>>,
}

/// A node's place in a mount.
pub(crate) struct Mounted {
    pub mount: Rc<Mount>,
    /// Relative to the mount.
    pub path: RefCell<Vec<u8>>,
    /// The size of a file whose content is the host's.
    pub remote_size: Cell<Option<u64>>,
    /// The host has said that it will not serve this file's content.
    is_secret: Cell<bool>,
    /// It may be an overlay's copy that no script has read.
    pub may_be_unseen: Cell<bool>,
    /// It is an overlay's, and was last opened to be skimmed.
    is_skimmed: Cell<bool>,
    /// What the host has locked of this database for the sandbox.
    lock: Cell<LockLevel>,
    /// The generations in which the node was last confirmed, and a directory last listed.
    seen: Cell<u64>,
    listed: Cell<u64>,
    /// The file after this one, when its directory was last listed.
    next_file: RefCell<Weak<Node>>,
}

impl Mounted {
    pub fn new(mount: &Rc<Mount>, path: Vec<u8>) -> Rc<Self> {
        Rc::new(Self {
            mount: mount.clone(),
            path: RefCell::new(path),
            remote_size: Cell::default(),
            is_secret: Cell::default(),
            may_be_unseen: Cell::default(),
            is_skimmed: Cell::default(),
            lock: Cell::default(),
            seen: Cell::default(),
            listed: Cell::default(),
            next_file: RefCell::default(),
        })
    }

    fn child_path(&self, name: &[u8]) -> Vec<u8> {
        crate::path::join(&self.path.borrow(), name)
    }
}

impl Mount {
    fn has_taken_over(&self, path: &[u8]) -> bool {
        self.changes.borrow().contains_key(path)
    }

    fn has_changes_under(&self, path: &[u8]) -> bool {
        let prefix = [path, b"/"].concat();
        self.changes.borrow().range(prefix.clone()..).next().is_some_and(|(first, _)| first.starts_with(&prefix))
    }
}

impl Node {
    pub(crate) fn mounted(&self) -> Option<Rc<Mounted>> {
        self.place_in_mount.borrow().clone()
    }

    /// Whether both are in the same mount, or both in none.
    pub(crate) fn shares_mount_with(&self, other: &Self) -> bool {
        let mount = |node: &Self| node.mounted().map(|mounted| Rc::as_ptr(&mounted.mount));
        mount(self) == mount(other)
    }

    pub(crate) fn is_withheld(&self) -> bool {
        self.place_in_mount.borrow().as_ref().is_some_and(|it| it.is_secret.get() && it.remote_size.get().is_some())
    }

    /// Makes opening a secret fail, rather than reading it. The host is asked, so that the attempt is on its record.
    pub(crate) fn require_shown(&self) -> Result<()> {
        match self.mounted().filter(|_| self.is_withheld()) {
            Some(mounted) => self.ask_about_self(&mounted, Operation::Read { offset: 0, length: 0 }).map(drop),
            None => Ok(()),
        }
    }

    /// Before this file is read. Until then, what replaces a copy was made from an earlier read, not from the copy.
    pub(crate) fn prepare_read(&self) {
        self.mounted().inspect(|mounted| mounted.is_skimmed.set(false));
        // A failure here only makes the host take more for a conflict.
        if let Some(mounted) = self.mounted().filter(|mounted| mounted.may_be_unseen.take())
            && let Ok(Value::Data(copied)) = self.ask_about_self(&mounted, Operation::UnseenCopy)
            && self.own_content(0, copied.len()).is_ok_and(|start| start == *copied)
        {
            let _ = self.ask_about_self(&mounted, Operation::SawCopy);
        }
    }

    /// No borrow may be held across this: the host's answer can end processes, and so drop handles.
    fn ask(&self, mount: &Mount, path: &[u8], operation: Operation) -> Result<Value> {
        let remote = self.shared.remote.get().ok_or(Errno::Io)?;
        remote.request(&mount.point, path, operation).map_err(|errno| match errno {
            REFUSED => Errno::MountRefuses,
            OVER_QUOTA => Errno::MountQuota,
            SECRET => Errno::MountSecret,
            OTHER_DIRECTORY => Errno::MountMoved,
            DATABASE_IN_USE => Errno::DatabaseInUse,
            DATABASE_CHANGED => Errno::DatabaseChanged,
            DATABASE_ALONE => Errno::DatabaseAlone,
            errno => Errno::from_number(errno),
        })
    }

    fn ask_about_self(&self, mounted: &Mounted, operation: Operation) -> Result<Value> {
        let path = mounted.path.borrow().clone();
        self.ask(&mounted.mount, &path, operation)
    }
}
