//! One sandbox's lock on one database.

use std::ops::Range;
use std::path::{Path, PathBuf};

use wardian_protocol::mount::{
    DATABASE_ALONE, DATABASE_CHANGED, DATABASE_IN_USE, LockLevel, Mode, PENDING_BYTE, REFUSED, RESERVED_BYTE,
    SHARED_BYTES, Version,
};

use super::{INDEX, JOURNAL, LOG, beside};
use crate::mount::file_system::Inode;
use crate::mount::open_files::{DATABASE_MAGIC, OpenFile, Purpose};
use crate::mount::record_locks::{self, Kind};
use crate::mount::{Attached, Guard, errno};

/// In the header: 2 if the database has a write-ahead log.
const READ_VERSION: usize = 19;
/// The first two of the readers' locks in a log's index. One holds off checkpoints, and the other the log's reuse.
const READERS: Range<u64> = 123..125;
/// Every process that has the index open locks this byte of it.
const ATTACHED: Range<u64> = 128..129;

pub(super) struct Lease {
    path: PathBuf,
    file: OpenFile,
    level: LockLevel,
    role: Role,
    /// Why the sandbox may not write, if it may not.
    refusal: Option<u8>,
}

enum Role {
    /// It has a rollback journal, and the sandbox locks it as any process would.
    Peer,
    /// It has a log, and is locked against all others until the sandbox closes it.
    Owner,
    /// It has a log, which others may write.
    Reader {
        /// Locked so that the database stays as it is, and the log only grows. There is none if nobody had it open.
        index: Option<Box<OpenFile>>,
        /// Shows if the database has changed all the same, or has another log.
        seen: (Option<u64>, Option<Inode>),
    },
}

fn open(mount: &Attached, path: &Path, purpose: Purpose) -> Result<OpenFile, u8> {
    let mut file = mount.directory.as_ref().ok_or(errno::IO)?.open_file(path, purpose).map_err(errno::of)?;
    file.mark_as_database();
    Ok(file)
}

/// A system without locks has no other holder either, as far as a reader can tell.
fn set(file: &OpenFile, range: Range<u64>, kind: Kind) -> Result<(), u8> {
    match file.file().and_then(|file| record_locks::set(file, range, kind)) {
        Ok(true) => Ok(()),
        Ok(false) => Err(errno::BUSY),
        Err(_) if kind != Kind::Exclusive => Ok(()),
        Err(error) => Err(errno::of(error)),
    }
}

fn fingerprint(mount: &Attached, path: &Path) -> Option<u64> {
    Some(mount.files.stat(path).ok()?.fingerprint())
}

impl Lease {
    pub fn take(guard: &Guard, path: &Path, level: LockLevel) -> Result<Self, u8> {
        let (mount, entry) = (&*guard.mount, guard.entry(path)?);
        // Only a file that the script may read can be locked.
        guard.read(path, &entry, 0, 0)?;
        let refusal = match mount.point.mode {
            Mode::ReadWrite if mount.point.is_file => Some(DATABASE_ALONE),
            // A write would go to a copy of a file with other names, which the lock does not cover.
            Mode::ReadWrite if guard.forbids_change(path) || entry.has_other_names => Some(REFUSED),
            Mode::ReadWrite => None,
            _ => Some(errno::BUSY),
        };
        let writable = refusal.is_none().then(|| open(mount, path, Purpose::ReadAndWrite).ok()).flatten();
        let file = writable.map_or_else(|| open(mount, path, Purpose::Read), Ok)?;
        let refusal = refusal.or((!file.is_writable()).then_some(errno::BUSY));
        // A writer that waits for the readers to finish holds the pending byte.
        set(&file, PENDING_BYTE, Kind::Shared)?;
        set(&file, SHARED_BYTES, Kind::Shared)?;
        set(&file, PENDING_BYTE, Kind::Unlocked)?;
        let mut lease = Self { path: path.into(), file, level: LockLevel::Shared, role: Role::Peer, refusal };
        lease.require_its_directory(mount)?;
        lease.choose_role(mount)?;
        lease.change(level).map(|()| lease)
    }

    fn has_log_in_header(&mut self) -> bool {
        let header = self.file.read_at(0, READ_VERSION + 1).unwrap_or_default();
        header.starts_with(DATABASE_MAGIC) && header.get(READ_VERSION) == Some(&2)
    }

    /// A script cannot see the files beside one that is mounted alone, and those that it makes there stay in the sandbox.
    fn require_its_directory(&mut self, mount: &Attached) -> Result<(), u8> {
        let Some(host_path) = mount.host_path.as_ref().filter(|_| mount.point.is_file) else { return Ok(()) };
        let has = |suffix| beside(host_path, suffix).metadata().is_ok_and(|it| it.len() > 0);
        let would_lose_writes = mount.point.mode == Mode::ReadWrite && self.has_log_in_header();
        if has(LOG) || has(JOURNAL) || would_lose_writes { Err(DATABASE_ALONE) } else { Ok(()) }
    }

    fn choose_role(&mut self, mount: &Attached) -> Result<(), u8> {
        let has_log = mount.files.stat(&beside(&self.path, LOG)).is_ok_and(|log| log.size > 0);
        if !(has_log || self.has_log_in_header()) || self.become_owner() {
            return Ok(());
        }
        let index = open(mount, &beside(&self.path, INDEX), Purpose::Read).ok();
        let is_attached =
            |index: &OpenFile| index.file().is_ok_and(|it| record_locks::is_locked_by_another(it, ATTACHED));
        // Whoever is in the way is another sandbox, or is just opening or closing it.
        if self.refusal.is_none() && !index.as_ref().is_some_and(is_attached) {
            return Err(errno::BUSY);
        }
        index.iter().try_for_each(|index| set(index, READERS, Kind::Shared))?;
        self.role = Role::Reader { index: index.map(Box::new), seen: self.look(mount) };
        Ok(())
    }

    fn become_owner(&mut self) -> bool {
        let is_owner = self.refusal.is_none() && set(&self.file, SHARED_BYTES, Kind::Exclusive).is_ok();
        if is_owner {
            self.role = Role::Owner;
        }
        is_owner
    }

    fn look(&self, mount: &Attached) -> (Option<u64>, Option<Inode>) {
        (fingerprint(mount, &self.path), mount.files.stat(&beside(&self.path, LOG)).ok().and_then(|log| log.inode))
    }

    pub fn require_unchanged(&self, mount: &Attached) -> Result<(), u8> {
        match &self.role {
            Role::Reader { seen, .. } if *seen != self.look(mount) => Err(DATABASE_CHANGED),
            _ => Ok(()),
        }
    }

    /// Between transactions. A reader becomes the owner here, if the others have gone.
    pub fn catch_up(&mut self, mount: &Attached) -> Result<Version, u8> {
        self.require_unchanged(mount)?;
        if !matches!(self.role, Role::Reader { .. }) {
            return Ok(None);
        }
        // A new owner gets a version too: the others may have added to the log before they went.
        self.become_owner();
        let log = fingerprint(mount, &beside(&self.path, LOG));
        // An index that has appeared since is locked now, to hold off the checkpoints that are yet to come.
        if let Role::Reader { index: index @ None, .. } = &mut self.role {
            let opened = open(mount, &beside(&self.path, INDEX), Purpose::Read).ok();
            *index = opened.filter(|index| set(index, READERS, Kind::Shared).is_ok()).map(Box::new);
        }
        Ok(Some(log.unwrap_or_default()))
    }

    pub fn change(&mut self, wanted: LockLevel) -> Result<(), u8> {
        let is_peer = matches!(self.role, Role::Peer);
        match (wanted, &self.role) {
            // A reader that closes asks for this, to tidy the log away. To go without is no error.
            (LockLevel::Exclusive, Role::Reader { .. }) => return Err(errno::BUSY),
            (LockLevel::Reserved, Role::Reader { .. }) => return Err(self.refusal.unwrap_or(DATABASE_IN_USE)),
            (LockLevel::Reserved | LockLevel::Exclusive, _) => self.refusal.map_or(Ok(()), Err)?,
            _ => {}
        }
        // The sandbox has just changed the kind of journal.
        if self.level == LockLevel::Exclusive && wanted < self.level {
            self.role = if self.has_log_in_header() { Role::Owner } else { Role::Peer };
        } else if !is_peer {
            self.level = wanted;
            return Ok(());
        }
        match wanted {
            LockLevel::Exclusive => set(&self.file, SHARED_BYTES, Kind::Exclusive)?,
            LockLevel::Reserved => set(&self.file, RESERVED_BYTE, Kind::Exclusive)?,
            _ => set(&self.file, RESERVED_BYTE, Kind::Unlocked)?,
        }
        if wanted < LockLevel::Exclusive && matches!(self.role, Role::Peer) {
            set(&self.file, SHARED_BYTES, Kind::Shared)?;
        }
        self.level = wanted;
        Ok(())
    }

    pub fn may_change(&self, is_journal: bool) -> bool {
        let is_shared = || self.file.file().is_ok_and(|it| record_locks::is_locked_by_another(it, SHARED_BYTES));
        match self.role {
            Role::Owner => true,
            Role::Reader { .. } => false,
            Role::Peer => (is_journal && self.level >= LockLevel::Reserved) || !is_shared(),
        }
    }

    pub fn level(&self) -> LockLevel {
        self.level
    }

    /// Differs once anyone has changed the database, its journal or its log.
    pub fn stamp(&self, mount: &Attached) -> u64 {
        let parts = ["", LOG, JOURNAL].map(|suffix| fingerprint(mount, &beside(&self.path, suffix)));
        parts.into_iter().fold(0, |stamp: u64, part| stamp.rotate_left(21) ^ part.unwrap_or_default())
    }
}

#[cfg(all(test, feature = "store"))]
mod tests {
    use super::*;

    #[test]
    fn a_reader_that_becomes_the_owner_is_told_that_the_log_may_have_grown() {
        let root = tempfile::tempdir().unwrap();
        let host = rusqlite::Connection::open(root.path().join("a.db")).unwrap();
        host.execute_batch("pragma journal_mode = wal; create table t(n)").unwrap();
        let mount = crate::Mount::host(root.path(), "/d").mode(crate::mount::Mode::ReadWrite);
        let guard = Guard::new(mount.attach(&[], &[], &Default::default()).unwrap());

        let mut lease = Lease::take(&guard, "a.db".as_ref(), LockLevel::Shared).unwrap();
        host.execute_batch("insert into t values (1)").unwrap();
        drop(host);
        assert!(lease.catch_up(&guard.mount).unwrap().is_some());
        assert!(lease.may_change(false));
    }
}
