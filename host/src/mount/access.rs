//! Checks and performs a guest's operations on mounts.
//!
//! The guest's word is taken for nothing: each operation's path is checked here against its mount's mode and rules.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use wardian_protocol::mount::{
    self as wire, Kind, MAX_BATCH, MAX_BATCHED_FILE, Mode, Operation, REFUSED, SECRET, SECRET_BIT, Value,
};
use wardian_protocol::{ByteBuf, decode, encode};

use super::overlay::{History, Watcher, recover};
use super::rules::{checked_path, host_spelling};
use super::secrets::Suspicion;
use super::{Attached, Entry, EntryKind, FileSystem, Guard, ReleasedLock, Reply, errno, write};
use crate::audit::Verdict;
use crate::lock;

const MAX_READ: u32 = 4 << 20;
/// How many operations are remembered, so that each is audited once a run.
const MAX_REMEMBERED: usize = 1 << 16;

/// One sandbox's mounts.
pub(crate) struct Mounts {
    guards: Vec<Arc<Guard>>,
    /// Of each overlay, by its point. Like its changes, it is kept while the overlay is not mounted.
    histories: BTreeMap<ByteBuf, Arc<Mutex<History>>>,
    seen: HashSet<(&'static str, String)>,
    /// Of connections that have outlived the last run.
    pub released: Vec<ReleasedLock>,
}

/// An operation whose path is well formed.
pub(crate) struct Access {
    guard: Arc<Guard>,
    /// For an overlay.
    history: Option<Arc<Mutex<History>>>,
    path: PathBuf,
    operation: Operation,
    /// Why the rules refuse it, as far as its names can tell.
    refusal: Option<u8>,
}

impl Mounts {
    pub fn new(attached: &[Arc<Attached>]) -> Self {
        let overlays = attached.iter().filter(|mount| mount.point.mode == Mode::Overlay);
        Self {
            guards: attached.iter().map(|mount| Guard::new(mount.clone()).into()).collect(),
            histories: overlays.map(|mount| (mount.point.path.clone(), Arc::default())).collect(),
            seen: HashSet::new(),
            released: Vec::new(),
        }
    }

    pub fn begin_run(&mut self) {
        self.guards.iter_mut().for_each(|guard| *guard = Guard::new(guard.mount.clone()).into());
        self.histories.values().for_each(|history| lock(history).begin_run());
        self.seen = HashSet::new();
        self.take_locks_again();
    }

    /// One on a database that has changed meanwhile is lost, and its holder can no longer read or write.
    pub fn take_locks_again(&mut self) {
        for released in std::mem::take(&mut self.released) {
            let guard = self.guards.iter().find(|guard| guard.mount.point.path == released.point);
            guard.inspect(|guard| guard.databases.take_again(guard, &released));
        }
    }

    /// For a run whose future may be dropped.
    pub fn unlock_on_drop(&self) -> impl Send + use<> {
        struct Unlocking(Vec<Arc<Guard>>);
        impl Drop for Unlocking {
            fn drop(&mut self) {
                self.0.iter().for_each(|guard| guard.databases.forget_under("".as_ref()));
            }
        }
        Unlocking(self.guards.clone())
    }

    /// Frees the host's databases, which no sandbox may hold while it is idle or waits for a person.
    pub fn release_locks(&self) -> Vec<ReleasedLock> {
        self.guards.iter().flat_map(|guard| guard.databases.release(&guard.mount)).collect()
    }

    /// Finishes or clears what a process left that died while it applied an overlay.
    pub fn recover(&self) {
        self.guards.iter().filter(|guard| guard.mount.point.mode != Mode::ReadOnly).for_each(|guard| recover(guard));
    }

    pub fn history(&self, point: &[u8]) -> Option<Arc<Mutex<History>>> {
        self.histories.get(serde_bytes::Bytes::new(point)).cloned()
    }

    /// Gives a fork its own copy of what `parent` has read.
    pub fn inherit(&mut self, parent: &Self) {
        let copy = |history: &Mutex<History>| Arc::new(Mutex::new(lock(history).clone()));
        self.histories = parent.histories.iter().map(|(point, history)| (point.clone(), copy(history))).collect();
    }

    /// Forgets what overlays' changes were based on.
    pub fn reset(&mut self) {
        self.released.clear();
        self.histories.values().for_each(|history| lock(history).forget_changes());
    }

    /// The overlays' histories, if there are any.
    pub fn save(&self) -> Option<Vec<u8>> {
        let locked: Vec<_> = self.histories.iter().map(|(point, history)| (point, lock(history))).collect();
        let histories: Vec<_> = locked.iter().map(|(point, history)| (point, &**history)).collect();
        (!histories.is_empty()).then(|| encode(&histories))
    }

    pub fn load(&mut self, saved: &[u8]) -> Option<()> {
        for (point, history) in decode::<Vec<(ByteBuf, History)>>(saved).ok()? {
            self.histories.insert(point, Arc::new(history.recounted().into()));
        }
        Some(())
    }

    /// Whether this is the first time in the run that `operation` is done to `subject`.
    pub fn is_news(&mut self, operation: &'static str, subject: &str) -> bool {
        if self.seen.len() >= MAX_REMEMBERED {
            self.seen.clear();
        }
        self.seen.insert((operation, subject.into()))
    }

    pub fn access(&self, point: &[u8], path: &[u8], operation: Operation) -> Result<Access, u8> {
        let guard = self.guards.iter().find(|guard| guard.mount.point.path == point).ok_or(errno::IO)?.clone();
        let (path, mode) = (checked_path(path).ok_or(errno::INVALID)?, guard.mount.point.mode);
        let history = self.history(point).filter(|_| mode == Mode::Overlay);
        let refusal = check(&guard, &path, &operation, mode).err();
        Ok(Access { guard, history, path, operation, refusal })
    }

    /// Those of the files that are small, and that a quick look gives. Each is checked as if it were read alone.
    pub fn read_each(&self, point: &[u8], paths: &[u8]) -> Value {
        let mut visit = None;
        let read = |path| {
            let access = self.access(point, path, Operation::Read { offset: 0, length: MAX_BATCHED_FILE });
            let access = access.ok().filter(Access::is_quick_look)?;
            access.read_ahead(&**visit.get_or_insert_with(|| access.guard.mount.visit())).map(ByteBuf::from)
        };
        Value::Files(paths.split(|&byte| byte == 0).take(MAX_BATCH).map(read).collect())
    }
}

fn only_looks(operation: &Operation) -> bool {
    matches!(
        operation,
        Operation::Stat
            | Operation::List
            | Operation::Read { .. }
            | Operation::Skim { .. }
            | Operation::UnseenCopy
            | Operation::SawCopy
            | Operation::Lock { .. }
    )
}

fn is_for_overlay(operation: &Operation) -> bool {
    matches!(operation, Operation::Shadow | Operation::Copied)
}

/// Whether a mount of this mode allows `operation`, as far as its names can tell.
fn check(guard: &Guard, path: &Path, operation: &Operation, mode: Mode) -> Result<(), u8> {
    if only_looks(operation) {
        let is_read = matches!(operation, Operation::Read { .. } | Operation::Skim { .. });
        return match guard.hides(path) {
            true => Err(errno::NOT_FOUND),
            false if is_read && mode != Mode::ReadWrite && guard.suspicion(path) == Suspicion::Secret => Err(SECRET),
            false => Ok(()),
        };
    }
    if mode != if is_for_overlay(operation) { Mode::Overlay } else { Mode::ReadWrite } {
        return Err(errno::READ_ONLY);
    }
    let is_root = path.as_os_str().is_empty();
    let is_allowed = (!guard.forbids_change(path) || (mode == Mode::Overlay && guard.is_in_new_git_directory(path)))
        && match operation {
            Operation::Create { .. } | Operation::Remove | Operation::Rename { .. } if is_root => {
                return Err(errno::BUSY);
            }
            Operation::Create { kind: Kind::Symlink(target), .. } => {
                host_spelling(target).is_some_and(|to| guard.may_link(path, &to))
            }
            Operation::Rename { to } => {
                checked_path(to).is_some_and(|to| to.parent().is_some() && !guard.forbids_change(&to))
            }
            _ => true,
        };
    if is_allowed { Ok(()) } else { Err(REFUSED) }
}

impl Access {
    pub fn name(&self) -> &'static str {
        match self.operation {
            Operation::Stat => "stat",
            Operation::List => "list",
            Operation::Read { .. } | Operation::Skim { .. } | Operation::ReadEach(_) => "read",
            Operation::UnseenCopy | Operation::SawCopy => "read",
            Operation::Shadow | Operation::Copied => "shadow",
            Operation::Create { .. } => "create",
            Operation::Write { .. } | Operation::Append(_) | Operation::SetLength(_) => "write",
            Operation::SetMode(_) => "chmod",
            Operation::SetModified(_) => "touch",
            Operation::Remove => "remove",
            Operation::Lock { .. } => "lock",
            Operation::Rename { .. } => "rename",
        }
    }

    /// As the script knows it.
    pub fn shown_path(&self) -> String {
        let point = String::from_utf8_lossy(&self.guard.mount.point.path);
        let path = if self.path.as_os_str().is_empty() {
            point.to_string()
        } else {
            format!("{point}/{}", self.path.display())
        };
        match &self.operation {
            Operation::Rename { to } => {
                format!("{path} -> {point}/{}", String::from_utf8_lossy(&to[..to.len().min(4096)]))
            }
            _ => path,
        }
    }

    /// The labels that forbid it.
    pub fn unless(&self) -> &[String] {
        if self.is_effect() { &self.guard.mount.unless } else { &[] }
    }

    pub fn refuse(&mut self, errno: u8) {
        self.refusal = Some(errno);
    }

    pub fn verdict(&self) -> Verdict {
        if self.refusal.is_some() { Verdict::Denied } else { Verdict::Allowed }
    }

    /// An allowed look at a host directory: no effect, no wait, and nothing that an alert counts.
    pub fn is_quick_look(&self) -> bool {
        self.refusal.is_none() && only_looks(&self.operation) && !self.may_block()
    }

    pub fn is_effect(&self) -> bool {
        self.refusal.is_none() && !only_looks(&self.operation) && !is_for_overlay(&self.operation)
    }

    /// A host directory answers too quickly to be worth a thread, unless a whole tree or history must be walked.
    pub fn may_block(&self) -> bool {
        let is_read = matches!(self.operation, Operation::Read { .. } | Operation::Skim { .. });
        self.refusal.is_none()
            && (self.guard.mount.host_path.is_none()
                || matches!(self.operation, Operation::Rename { .. })
                || self.guard.withheld.may_be_slow(&self.guard, &self.path, is_read))
    }

    pub fn perform(&self) -> Reply {
        self.attempt().map_err(errno::as_told)
    }

    /// Like [`Access::perform`], but tells a hidden file from a missing one, for the record.
    pub fn attempt(&self) -> Reply {
        self.refusal.map_or(Ok(()), Err)?;
        match self.operation {
            Operation::Stat => {
                let entry = self.look(&*self.guard.mount.files);
                if let (Some(watcher), Ok(_) | Err(errno::NOT_FOUND)) = (self.watcher(), &entry) {
                    watcher.note_lookup(&self.path, entry.is_ok());
                }
                Ok(Value::Entry(self.on_the_wire(&self.path, &entry?)))
            }
            Operation::List => {
                let listing = self.guard.list(&self.path)?;
                self.watcher().inspect(|watcher| watcher.note_listing(&self.path, &listing));
                let describe = |(name, entry): (std::ffi::OsString, Entry)| {
                    let entry = self.on_the_wire(&self.path.join(&name), &entry);
                    (name.into_encoded_bytes().into(), entry)
                };
                Ok(Value::Listing(listing.into_iter().map(describe).collect()))
            }
            Operation::Read { offset, length } | Operation::Skim { offset, length } => {
                let files = self.guard.mount.visit();
                let (entry, length) = (self.look(&*files)?, length.min(MAX_READ) as usize);
                let (data, is_masked) = self.guard.read_in(&*files, &self.path, &entry, offset, length)?;
                drop(files);
                self.guard.databases.check_read(&self.guard.mount, &self.path)?;
                let is_skim = matches!(self.operation, Operation::Skim { .. });
                if let Some(watcher) = self.watcher().filter(|_| !is_masked && length > 0)
                    && !(is_skim && watcher.has_seen(&self.path))
                {
                    watcher.note_read(&self.path, &entry, offset, &data, data.len() < length);
                }
                Ok(Value::Data(data.into()))
            }
            Operation::Shadow => self.watcher().ok_or(errno::READ_ONLY)?.take_over(&self.path).map(Value::Version),
            Operation::Copied => self.watcher().ok_or(errno::READ_ONLY)?.note_copy(&self.path).map(|()| Value::Done),
            Operation::UnseenCopy => {
                Ok(self.watcher().and_then(|watcher| watcher.unseen_copy(&self.path)).map_or(Value::Done, Value::Data))
            }
            Operation::Lock { held, wanted } => {
                self.guard.databases.lock(&self.guard, &self.path, held, wanted).map(Value::Version)
            }
            Operation::SawCopy => {
                self.watcher().inspect(|watcher| watcher.note_copy_seen(&self.path));
                Ok(Value::Done)
            }
            _ => write::perform(&self.guard, &self.path, &self.operation).map(|()| Value::Done),
        }
    }

    /// The whole of a small file that the script has not asked for yet, and may never.
    fn read_ahead(&self, files: &dyn FileSystem) -> Option<Vec<u8>> {
        let entry = self.look(files).ok()?;
        let (data, is_masked) = self.guard.read_in(files, &self.path, &entry, 0, MAX_BATCHED_FILE as usize).ok()?;
        let is_served = !is_masked
            && self.guard.databases.check_read(&self.guard.mount, &self.path).is_ok()
            && data.len() < MAX_BATCHED_FILE as usize
            && self.watcher().is_none_or(|watcher| watcher.note_read_ahead(&self.path, &entry, &data));
        is_served.then_some(data)
    }

    fn look(&self, files: &dyn FileSystem) -> Result<Entry, u8> {
        self.guard.entry_in(files, &self.path).map_err(|errno| if errno == REFUSED { errno::HIDDEN } else { errno })
    }

    fn watcher(&self) -> Option<Watcher<'_>> {
        Some(Watcher { guard: &self.guard, history: self.history.as_deref()? })
    }

    /// A secret that only its content gives away is not marked, since that would take reading every file.
    fn on_the_wire(&self, path: &Path, entry: &Entry) -> wire::Entry {
        let is_secret = entry.kind == EntryKind::File
            && self.guard.suspicion(path) != Suspicion::None
            && self.guard.read(path, entry, 0, 0) == Err(SECRET);
        let entry = entry.on_the_wire();
        wire::Entry { mode: entry.mode | if is_secret { SECRET_BIT } else { 0 }, ..entry }
    }
}
