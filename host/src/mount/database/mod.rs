//! Keeps scripts and the host's programs from harming a SQLite database that both can reach.
//!
//! The host takes SQLite's own locks for the sandbox, so a database with a rollback journal is shared as between any
//! two processes. A write-ahead log has an index in shared memory, which a sandbox cannot map. So either the sandbox
//! has such a database to itself, or it only reads it; see [`lease`].
//!
//! None of this rests on the guest's word. Every change to a database, its journal or its log is refused while another
//! holds a lock that the change would break, whichever command makes it.

mod lease;
mod users;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use lease::Lease;
use serde::{Deserialize, Serialize};
pub(crate) use users::why_not_to_replace;
use wardian_protocol::ByteBuf;
use wardian_protocol::mount::{DATABASE_CHANGED, DATABASE_IN_USE, LockLevel, Version};

use super::rules::checked_path;
use super::{Attached, Edit, Guard, errno};
use crate::lock;

const LOG: &str = "-wal";
const INDEX: &str = "-shm";
const JOURNAL: &str = "-journal";
/// Each takes a descriptor or two of the host's.
const MAX_LEASES: usize = 32;

/// The databases that a run has locked in one mount. `None` for one whose lock was lost.
#[derive(Default)]
pub(super) struct Databases(Mutex<HashMap<PathBuf, Option<Lease>>>);

/// A lock that the host has let go of while no script runs, and that the guest still counts on.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct ReleasedLock {
    pub(super) point: ByteBuf,
    path: ByteBuf,
    level: LockLevel,
    /// Of what must not change meanwhile.
    stamp: Option<u64>,
}

fn beside(database: &Path, suffix: &str) -> PathBuf {
    let mut name = database.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// The database that the file at `path` would be part of, and the suffix that says so.
fn database_of(path: &Path) -> (&Path, &'static str) {
    let strip = |suffix| {
        let name = path.to_str()?;
        let (database, end) = name.split_at_checked(name.len().checked_sub(str::len(suffix))?)?;
        end.eq_ignore_ascii_case(suffix).then_some((Path::new(database), suffix))
    };
    [LOG, INDEX, JOURNAL].into_iter().find_map(strip).unwrap_or((path, ""))
}

impl Databases {
    pub fn lock(&self, guard: &Guard, path: &Path, held: LockLevel, wanted: LockLevel) -> Result<Version, u8> {
        let mut leases = lock(&self.0);
        if held == LockLevel::None || wanted == LockLevel::None {
            leases.remove(path);
        }
        if wanted == LockLevel::None || guard.mount.directory.is_none() {
            return Ok(None);
        }
        if held != LockLevel::None {
            let lease = leases.get_mut(path).and_then(Option::as_mut).ok_or(DATABASE_CHANGED)?;
            return if held == wanted { lease.catch_up(&guard.mount) } else { lease.change(wanted).map(|()| None) };
        }
        if leases.len() >= MAX_LEASES {
            return Err(errno::BUSY);
        }
        leases.insert(path.into(), Some(Lease::take(guard, path, wanted)?));
        Ok(None)
    }

    /// Follows a read, which counts only if nobody has written under it.
    pub fn check_read(&self, mount: &Attached, path: &Path) -> Result<(), u8> {
        match lock(&self.0).get(database_of(path).0) {
            Some(Some(lease)) => lease.require_unchanged(mount),
            Some(None) => Err(DATABASE_CHANGED),
            None => Ok(()),
        }
    }

    pub fn check_edit(&self, mount: &Attached, path: &Path, edit: Edit<'_>) -> Result<(), u8> {
        match edit {
            Edit::SetMode(_) | Edit::SetModified(_) => Ok(()),
            Edit::Rename(to) => self.check_change(mount, path, true).and_then(|()| self.check_change(mount, to, true)),
            _ => self.check_change(mount, path, matches!(edit, Edit::Remove | Edit::SetLength(_))),
        }
    }

    /// `replaces` says that the file goes, or loses its content.
    pub fn check_change(&self, mount: &Attached, path: &Path, replaces: bool) -> Result<(), u8> {
        let (database, suffix) = database_of(path);
        let is_allowed = match lock(&self.0).get(database) {
            Some(Some(lease)) => lease.may_change(suffix == JOURNAL),
            Some(None) => return Err(DATABASE_CHANGED),
            None => !users::is_in_use(mount, database, replaces && suffix.is_empty()),
        };
        if is_allowed { Ok(()) } else { Err(DATABASE_IN_USE) }
    }

    /// For what has been removed or moved. The guest will not unlock it under that name.
    pub fn forget_under(&self, path: &Path) {
        lock(&self.0).retain(|database, _| !database.starts_with(path));
    }

    pub fn release(&self, mount: &Attached) -> Vec<ReleasedLock> {
        let release = |(path, lease): (PathBuf, Option<Lease>)| ReleasedLock {
            point: mount.point.path.clone(),
            path: path.into_os_string().into_encoded_bytes().into(),
            level: lease.as_ref().map_or(LockLevel::None, Lease::level),
            stamp: lease.map(|lease| lease.stamp(mount)),
        };
        std::mem::take(&mut *lock(&self.0)).into_iter().map(release).collect()
    }

    pub fn take_again(&self, guard: &Guard, released: &ReleasedLock) {
        let Some(path) = checked_path(&released.path).filter(|path| !guard.hides(path)) else { return };
        let lease = released.stamp.and_then(|_| Lease::take(guard, &path, released.level).ok());
        lock(&self.0).insert(path, lease.filter(|lease| Some(lease.stamp(&guard.mount)) == released.stamp));
    }
}

impl ReleasedLock {
    pub(crate) fn was_lost(&self) -> bool {
        self.stamp.is_none()
    }
}
