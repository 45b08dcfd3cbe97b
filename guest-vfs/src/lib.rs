//! The guest's file system: inodes, paths, links, modes and quotas.
//!
//! It lives in guest memory, but for a session's files that have not been used yet, and knows nothing of processes.
//! Every call acts as the sandbox's one unprivileged user, and fails as Linux would.

mod content;
mod errno;
mod layout;
mod metadata;
mod mount;
mod mutate;
mod node;
mod open;
pub mod path;
mod portable;
mod query;
mod quota;
mod resolve;
mod staging;
mod stored;

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::{Rc, Weak};

pub use errno::Errno;
pub use metadata::{Access, Device, DirEntry, Kind, Metadata, Nanoseconds, OWN_DEVICE, ROOT_ID, USER_ID};
pub use mount::Remote;
pub use open::{Handle, OpenFlags};
pub use portable::{Export, Import};
pub use resolve::Location;

use node::Node;
use quota::Quota;

pub type Result<T, E = Errno> = std::result::Result<T, E>;

/// The user's home, and where scripts start.
pub const HOME: &[u8] = b"/workspace";

pub struct Vfs {
    root: Rc<Node>,
    /// A directory outside the tree: the nodes that have had several names, by inode number.
    linked: Rc<Node>,
    shared: Rc<Shared>,
    mounts: mount::Table,
    /// The user's directories, none of which is inside another.
    writable: RefCell<Vec<Vec<u8>>>,
}

/// What every node needs of its file system.
#[derive(Default)]
struct Shared {
    quota: Quota,
    now: Cell<Nanoseconds>,
    last_inode: Cell<u64>,
    fixed_nodes: Cell<u64>,
    linked: RefCell<Weak<Node>>,
    remote: OnceCell<Box<dyn Remote>>,
    /// What is cached from the host is trusted until this changes.
    generation: Cell<u64>,
    read_ahead: Cell<mount::ReadAhead>,
}

impl Shared {
    fn next_inode(&self) -> u64 {
        self.last_inode.set(self.last_inode.get() + 2);
        self.last_inode.get()
    }

    /// No two changes get the same time, so `ls -t` and `-nt` always see their order.
    fn stamp(&self) -> Nanoseconds {
        self.now.set(self.now.get() + 1);
        self.now.get()
    }
}

impl Vfs {
    /// A time after that of every change so far, and before that of any to come.
    pub fn stamp(&self) -> Nanoseconds {
        self.shared.stamp()
    }

    /// Moves the clock that stamps changes. It never goes back.
    pub fn advance_clock(&self, now: Nanoseconds) {
        self.shared.now.set(now.max(self.shared.now.get()));
    }

    pub fn set_quota(&self, bytes: u64, files: u64) {
        self.shared.quota.set_limits(bytes, files);
    }

    pub fn usage(&self) -> Usage {
        self.shared.quota.usage()
    }
}

/// How much of the quota is taken.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Usage {
    pub bytes: u64,
    pub max_bytes: u64,
    pub files: u64,
    pub max_files: u64,
}
