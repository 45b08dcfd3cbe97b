//! Checks and performs a guest's operations on mounts.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

use wardian_protocol::mount::{
    Kind, MAX_BATCH, MAX_BATCHED_FILE, Mode, OVER_QUOTA, Operation, REFUSED, Value, Version,
};

use super::rules::{checked_path, host_spelling, link_destination};
use super::{Attached, Edit, Entry, EntryKind, Reply, errno};

const MAX_READ: u32 = 4 << 20;
const COST_OF_A_NAME: u64 = 4096;
/// How many operations are remembered, so that each is audited once a run.
const MAX_REMEMBERED: usize = 1 << 16;

type Inodes = Arc<OnceLock<HashSet<(u64, u64)>>>;

/// One sandbox's mounts.
pub(crate) struct Mounts {
    /// Each with the hidden files that have other names, found when first needed in a run.
    attached: Vec<(Arc<Attached>, Inodes)>,
    seen: HashSet<(&'static str, String)>,
}

/// An operation whose path is well formed.
pub(crate) struct Access {
    mount: Arc<Attached>,
    hidden_inodes: Inodes,
    path: PathBuf,
    operation: Operation,
    /// Why the rules refuse it, as far as its names can tell.
    refusal: Option<u8>,
}

impl Mounts {
    pub fn new(attached: &[Arc<Attached>]) -> Self {
        Self {
            attached: attached.iter().map(|mount| (mount.clone(), Inodes::default())).collect(),
            seen: HashSet::new(),
        }
    }

    pub fn begin_run(&mut self) {
        self.attached.iter_mut().for_each(|(_, inodes)| *inodes = Inodes::default());
        self.seen = HashSet::new();
    }

    /// Whether this is the first time in the run that `operation` is done to `subject`.
    pub fn is_news(&mut self, operation: &'static str, subject: &str) -> bool {
        if self.seen.len() >= MAX_REMEMBERED {
            self.seen.clear();
        }
        self.seen.insert((operation, subject.into()))
    }

    pub fn access(&self, point: &[u8], path: &[u8], operation: Operation) -> Result<Access, u8> {
        let (mount, hidden_inodes) =
            self.attached.iter().find(|(mount, _)| mount.point.path == point).ok_or(errno::IO)?.clone();
        let mut access =
            Access { mount, hidden_inodes, path: checked_path(path).ok_or(errno::INVALID)?, operation, refusal: None };
        access.refusal = access.check(access.mount.point.mode).err();
        Ok(access)
    }

    /// Those of the files that are small, and that a quick look gives. Each is checked as if it were read alone.
    pub fn read_each(&self, point: &[u8], paths: &[u8]) -> Value {
        let read = |path| {
            let access = self.access(point, path, Operation::Read { offset: 0, length: MAX_BATCHED_FILE });
            match access.ok().filter(Access::is_quick_look)?.perform() {
                Ok(Value::Data(data)) if data.len() < MAX_BATCHED_FILE as usize => Some(data),
                _ => None,
            }
        };
        Value::Files(paths.split(|&byte| byte == 0).take(MAX_BATCH).map(read).collect())
    }
}

impl Access {
    pub fn name(&self) -> &'static str {
        match self.operation {
            Operation::Stat => "stat",
            Operation::List => "list",
            Operation::Read { .. } | Operation::ReadEach(_) => "read",
            Operation::Shadow => "shadow",
            Operation::Create { .. } => "create",
            Operation::Write { .. } | Operation::Append(_) | Operation::SetLength(_) => "write",
            Operation::SetMode(_) => "chmod",
            Operation::SetModified(_) => "touch",
            Operation::Remove => "remove",
            Operation::Rename { .. } => "rename",
        }
    }

    /// As the script knows it.
    pub fn shown_path(&self) -> String {
        let point = String::from_utf8_lossy(&self.mount.point.path);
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

    pub fn verdict(&self) -> &'static str {
        if self.refusal.is_some() { "denied" } else { "allowed" }
    }

    fn only_looks(&self) -> bool {
        matches!(self.operation, Operation::Stat | Operation::List | Operation::Read { .. })
    }

    /// An allowed look at a host directory: no effect, no wait, and nothing that an alert counts.
    pub fn is_quick_look(&self) -> bool {
        self.refusal.is_none() && self.only_looks() && !self.may_block()
    }

    pub fn is_effect(&self) -> bool {
        self.refusal.is_none() && !self.only_looks() && self.operation != Operation::Shadow
    }

    /// A host directory answers too quickly to be worth a thread, unless a whole tree must be walked.
    pub fn may_block(&self) -> bool {
        self.refusal.is_none() && (self.mount.host_path.is_none() || matches!(self.operation, Operation::Rename { .. }))
    }

    /// The path, for applying an overlay: checked as a write to a read-write mount would be, less the quota.
    pub fn into_change(self) -> Result<PathBuf, u8> {
        self.check(Mode::ReadWrite)?;
        self.entry(&self.path).map(drop).or_else(|errno| if errno == REFUSED { Err(errno) } else { Ok(()) })?;
        Ok(self.path)
    }

    fn check(&self, mode: Mode) -> Result<(), u8> {
        let (rules, path) = (&self.mount.rules, &self.path);
        if self.only_looks() {
            return if rules.hides(path) { Err(errno::NOT_FOUND) } else { Ok(()) };
        }
        if mode != if self.operation == Operation::Shadow { Mode::Overlay } else { Mode::ReadWrite } {
            return Err(errno::READ_ONLY);
        }
        let is_root = path.as_os_str().is_empty();
        let is_allowed = !rules.forbids_change(path)
            && match &self.operation {
                Operation::Create { .. } | Operation::Remove | Operation::Rename { .. } if is_root => {
                    return Err(errno::BUSY);
                }
                Operation::Create { kind: Kind::Symlink(target), .. } => {
                    host_spelling(target).is_some_and(|to| self.may_link(path, &to))
                }
                Operation::Rename { to } => {
                    checked_path(to).is_some_and(|to| to.parent().is_some() && !rules.forbids_change(&to))
                }
                _ => true,
            };
        if is_allowed { Ok(()) } else { Err(REFUSED) }
    }

    /// Some host program will follow the link, so it may lead only where the script could write anyway.
    fn may_link(&self, link: &Path, target: &Path) -> bool {
        link_destination(link, target).is_some_and(|destination| !self.mount.rules.forbids_change(&destination))
    }

    pub fn perform(&self) -> Reply {
        self.attempt().map_err(errno::as_told)
    }

    /// Like [`Access::perform`], but tells a hidden file from a missing one, for the record.
    pub fn attempt(&self) -> Reply {
        self.refusal.map_or(Ok(()), Err)?;
        let (files, path) = (&self.mount.files, &self.path);
        let unless_hidden = |errno| if errno == REFUSED { errno::HIDDEN } else { errno };
        match &self.operation {
            Operation::Stat => Ok(Value::Entry(self.entry(path).map_err(unless_hidden)?.on_the_wire())),
            Operation::List => {
                let listing = files.list(path).map_err(errno::of)?.into_iter();
                let shown = listing.filter(|(name, entry)| {
                    !self.mount.rules.hides(&path.join(name)) && !self.is_alias_of_hidden(entry)
                });
                Ok(Value::Listing(
                    shown.map(|(name, entry)| (name.into_encoded_bytes().into(), entry.on_the_wire())).collect(),
                ))
            }
            &Operation::Read { offset, length } => {
                if self.mount.rules.hides_anything() {
                    self.entry(path).map_err(unless_hidden)?;
                }
                Ok(Value::Data(files.read(path, offset, length.min(MAX_READ) as usize).map_err(errno::of)?.into()))
            }
            Operation::Shadow => self.version().map(Value::Version),
            _ => self.edit().map(|()| Value::Done),
        }
    }

    fn version(&self) -> Result<Version, u8> {
        match self.entry(&self.path) {
            Ok(entry) => Ok(Some(entry.fingerprint())),
            Err(REFUSED) => Err(REFUSED),
            Err(_) => Ok(None),
        }
    }

    fn edit(&self) -> Result<(), u8> {
        let path = &self.path;
        let apply = |edit| self.mount.files.edit(path, edit).map_err(errno::of);
        if let Operation::Create { kind, mode } = &self.operation {
            let kind = match kind {
                Kind::File => EntryKind::File,
                Kind::Directory => EntryKind::Directory,
                Kind::Symlink(target) => EntryKind::Symlink(host_spelling(target).ok_or(errno::INVALID)?),
            };
            self.charge(COST_OF_A_NAME)?;
            return self.mount.files.edit(path, Edit::Create(&kind, *mode)).map_err(errno::of);
        }
        let entry = self.entry(path)?;
        // A file with other names is copied before it is changed.
        let copied = entry.shared_inode.map_or(0, |_| entry.size);
        match &self.operation {
            Operation::Remove => apply(Edit::Remove),
            Operation::Rename { to } => {
                let to = checked_path(to).ok_or(errno::INVALID)?;
                self.check_move(entry, &to)?;
                self.mount.files.edit(path, Edit::Rename(&to)).map_err(errno::of)
            }
            Operation::Write { offset, data } => {
                self.charge(offset.saturating_sub(entry.size).saturating_add(data.len() as u64 + copied))?;
                apply(Edit::Write(*offset, data))
            }
            Operation::Append(data) => self.charge(data.len() as u64 + copied).and_then(|()| apply(Edit::Append(data))),
            &Operation::SetLength(length) => self
                .charge(length.saturating_sub(entry.size).saturating_add(copied))
                .and_then(|()| apply(Edit::SetLength(length))),
            &Operation::SetMode(mode) => self.charge(copied).and_then(|()| apply(Edit::SetMode(mode))),
            &Operation::SetModified(nanoseconds) => {
                let (epoch, distance) = (SystemTime::UNIX_EPOCH, Duration::from_nanos(nanoseconds.unsigned_abs()));
                let time = if nanoseconds < 0 { epoch.checked_sub(distance) } else { epoch.checked_add(distance) };
                self.charge(copied).and_then(|()| apply(Edit::SetModified(time.ok_or(errno::INVALID)?)))
            }
            _ => Err(errno::INVALID),
        }
    }

    /// A move renames all below it, so each of those must be changeable under both its names.
    fn check_move(&self, entry: Entry, to: &Path) -> Result<(), u8> {
        if self.entry(to) == Err(REFUSED) {
            return Err(REFUSED);
        }
        let (rules, mut moved) = (&self.mount.rules, vec![(self.path.clone(), to.to_owned(), entry)]);
        while let Some((old, new, entry)) = moved.pop() {
            match &entry.kind {
                _ if rules.forbids_change(&old) || rules.forbids_change(&new) => return Err(REFUSED),
                EntryKind::Symlink(target)
                    if !self.may_link(&new, target) && old.iter().count() != new.iter().count() =>
                {
                    return Err(REFUSED);
                }
                EntryKind::Directory => {
                    let listing = self.mount.files.list(&old).map_err(errno::of)?;
                    moved.extend(listing.into_iter().map(|(name, entry)| (old.join(&name), new.join(&name), entry)));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn charge(&self, bytes: u64) -> Result<(), u8> {
        self.mount
            .quota_left
            .fetch_update(SeqCst, SeqCst, |left| left.checked_sub(bytes))
            .map(drop)
            .map_err(|_| OVER_QUOTA)
    }

    /// What is at `path`, or `REFUSED` if it is another name of a hidden file.
    fn entry(&self, path: &Path) -> Result<Entry, u8> {
        let entry = self.mount.files.stat(path).map_err(errno::of)?;
        if self.is_alias_of_hidden(&entry) { Err(REFUSED) } else { Ok(entry) }
    }

    fn is_alias_of_hidden(&self, entry: &Entry) -> bool {
        let inode = entry.shared_inode.filter(|_| self.mount.rules.hides_anything());
        inode.is_some_and(|inode| self.hidden_inodes.get_or_init(|| self.find_hidden_inodes()).contains(&inode))
    }

    fn find_hidden_inodes(&self) -> HashSet<(u64, u64)> {
        let (mut inodes, mut directories) = (HashSet::new(), vec![PathBuf::new()]);
        while let Some(directory) = directories.pop() {
            for (name, entry) in self.mount.files.list(&directory).unwrap_or_default() {
                let path = directory.join(name);
                inodes.extend(entry.shared_inode.filter(|_| self.mount.rules.hides(&path)));
                directories.extend((entry.kind == EntryKind::Directory).then_some(path));
            }
        }
        inodes
    }
}
