//! Wardian's own files, which no mount shows: stores, the audit log, the cache, keys and tokens.
//!
//! A store that this process has open must not even be opened by a mount. Closing any descriptor on it
//! drops SQLite's locks, and another process then deletes the live log. So these are told by name and
//! by inode, never by content.

use std::collections::HashMap;
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex, OnceLock, Weak};

use super::file_system::Inode;
use super::route::Route;
use super::rules::folded;
use crate::lock;

/// What follows a store's path in the names of its other files.
const STORE_SUFFIXES: [&str; 4] = ["-wal", "-shm", "-journal", LOCKS_SUFFIX];
const LOCKS_SUFFIX: &str = "-locks";

static OPEN_STORES: Mutex<Vec<Weak<PathBuf>>> = Mutex::new(Vec::new());
static STORES_OPENED: AtomicU64 = AtomicU64::new(0);

/// Hides the store at `path` from every mount of this process, for as long as the result lives.
#[cfg_attr(not(feature = "store"), allow(dead_code, reason = "only a store calls it"))]
pub(crate) fn hide_store(path: &Path) -> Arc<PathBuf> {
    let path = Arc::new(Route::of(path).end);
    let mut stores = lock(&OPEN_STORES);
    stores.retain(|store| store.strong_count() > 0);
    stores.push(Arc::downgrade(&path));
    STORES_OPENED.fetch_add(1, SeqCst);
    path
}

/// The private files at one moment.
pub(super) struct PrivateFiles {
    stores_opened: u64,
    /// Folded, and relative to the mount.
    inside: Vec<PathBuf>,
    inodes: HashMap<Inode, PathBuf>,
    /// Of the files in those that are directories. Only a hard link could reach one, so they are seldom needed.
    inner_inodes: OnceLock<HashMap<Inode, PathBuf>>,
}

impl PrivateFiles {
    /// Those `named`, the default store and the stores that are open, as seen from the mount of `root`.
    pub fn find(named: &[PathBuf], root: &Path) -> Self {
        let stores_opened = STORES_OPENED.load(SeqCst);
        let mut stores: Vec<_> = lock(&OPEN_STORES).iter().filter_map(|it| Some(it.upgrade()?.to_path_buf())).collect();
        stores.extend(crate::private_file::default_store().map(|path| Route::of(&path).end));
        stores.sort();
        stores.dedup();
        let mut paths: Vec<_> = named.iter().map(|path| Route::of(path).end).collect();
        paths.extend(stores.iter().flat_map(|store| STORE_SUFFIXES.map(|suffix| with_suffix(store, suffix))));
        paths.extend(stores);
        paths.extend(crate::private_file::logins().map(|path| Route::of(&path).end));

        let root = folded(root);
        let inside = paths.iter().filter_map(|path| Some(folded(path).strip_prefix(&root).ok()?.to_owned())).collect();
        Self { stores_opened, inside, inodes: by_inode(paths), inner_inodes: OnceLock::new() }
    }

    pub fn is_current(&self) -> bool {
        self.stores_opened == STORES_OPENED.load(SeqCst)
    }

    /// Whether `path`, relative to the mount, is one of them or is in one.
    pub fn has_path(&self, path: &Path) -> bool {
        !self.inside.is_empty() && {
            let path = folded(path);
            self.inside.iter().any(|private| path.starts_with(private))
        }
    }

    pub fn has_inode(&self, inode: Option<Inode>, has_other_names: bool) -> bool {
        let find_inner = || {
            let children = self.inodes.values().flat_map(|path| path.read_dir()).flatten().flatten();
            by_inode(children.map(|child| child.path()))
        };
        let inner = has_other_names.then(|| self.inner_inodes.get_or_init(find_inner));
        let path = inode.and_then(|inode| self.inodes.get(&inode).or_else(|| inner?.get(&inode)));
        // Looked at again, since a log that was deleted gives its number to the next new file.
        path.is_some_and(|path| inode_at(path) == inode)
    }

    pub fn has_file_at(&self, host_path: &Path) -> bool {
        self.has_inode(inode_at(host_path), false)
    }
}

/// Whether the canonical `root` is one of Wardian's own files or directories. Every mount asks, so for a directory
/// it only compares inodes.
pub(super) fn is_private(root: &Path, is_file: bool, named: &[PathBuf]) -> bool {
    let inode = inode_at(root);
    match is_file {
        true => {
            let private = PrivateFiles::find(named, root);
            private.has_path("".as_ref()) || private.has_inode(inode, true)
        }
        false => inode.is_some() && named.iter().any(|path| inode_at(path) == inode),
    }
}

fn by_inode(paths: impl IntoIterator<Item = PathBuf>) -> HashMap<Inode, PathBuf> {
    paths.into_iter().filter_map(|path| Some((inode_at(&path)?, path))).collect()
}

fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

fn inode_at(path: &Path) -> Option<Inode> {
    inode_of(&path.metadata().ok()?)
}

#[cfg(unix)]
pub(super) fn inode_of(metadata: &Metadata) -> Option<Inode> {
    use std::os::unix::fs::MetadataExt;
    Some((metadata.dev(), metadata.ino()))
}

#[cfg(not(unix))]
pub(super) fn inode_of(_: &Metadata) -> Option<Inode> {
    None
}

/// The store whose log or locks would have this name.
pub(super) fn store_of(name: &str) -> Option<&str> {
    STORE_SUFFIXES.iter().find_map(|suffix| name.strip_suffix(suffix))
}

/// Tells a store that this process was not told of, by the lock that every store has beside it.
pub(super) fn is_store(host_path: &Path) -> bool {
    with_suffix(host_path, LOCKS_SUFFIX).join("open").is_file()
}

/// Whether a file that starts so is some store, audit log, secret key or token of Wardian's.
pub(super) fn has_private_content(head: &[u8], host_path: impl FnOnce() -> Option<PathBuf>) -> bool {
    // A new store has its application id only in its log.
    let is_store = head.starts_with(b"SQLite format 3\0")
        && (head.get(68..72) == Some(b"WARD") || host_path().is_some_and(|path| is_store(&path)));
    let is_audit_log =
        head.starts_with(br#"{"v":1,"seq":"#) && memchr::memmem::find(head, br#","sandbox":""#).is_some();
    let is_key = |prefix: &[u8]| {
        let key = head.strip_prefix(prefix).and_then(|rest| rest.get(..40));
        key.is_some_and(|key| key.iter().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(byte)))
    };
    is_store || is_audit_log || is_key(b"ed25519-secret:") || is_key(b"wardian1.")
}
