//! Makes a script's changes in a read-write mount, within its quota.
//!
//! The quota is on growth: what a change frees counts against what others add, so rewriting a file costs nothing.

use std::path::Path;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, SystemTime};

use wardian_protocol::mount::{Kind, OVER_QUOTA, Operation, REFUSED, SECRET};

use super::rules::{checked_path, host_spelling};
use super::{Edit, Entry, EntryKind, Guard, errno};

const COST_OF_A_NAME: i128 = 4096;

/// `operation` must have passed the checks on its names.
pub(super) fn perform(guard: &Guard, path: &Path, operation: &Operation) -> Result<(), u8> {
    if let Operation::Create { kind, mode } = operation {
        let kind = match kind {
            Kind::File => EntryKind::File,
            Kind::Directory => EntryKind::Directory,
            Kind::Symlink(target) => EntryKind::Symlink(host_spelling(target).ok_or(errno::INVALID)?),
        };
        return edit(guard, path, Edit::Create(&kind, *mode), COST_OF_A_NAME);
    }
    let entry = guard.entry(path)?;
    guard.require_no_secret(path, &entry)?;
    let size = i128::from(entry.size);
    // A file with other names is copied before it is changed.
    let copied = if entry.has_other_names { size } else { 0 };
    match operation {
        Operation::Remove => edit(guard, path, Edit::Remove, -cost(&entry)),
        Operation::Rename { to } => {
            let to = checked_path(to).ok_or(errno::INVALID)?;
            let replaced = match guard.entry(&to) {
                Err(REFUSED) => return Err(REFUSED),
                Ok(replaced) if replaced.inode.map_or(to != path, |inode| Some(inode) != entry.inode) => {
                    guard.require_no_secret(&to, &replaced).map(|()| cost(&replaced))?
                }
                _ => 0,
            };
            check_move(guard, path, &to, entry)?;
            edit(guard, path, Edit::Rename(&to), -replaced)
        }
        Operation::Write { offset, data } => {
            let end = i128::from(*offset) + data.len() as i128;
            edit(guard, path, Edit::Write(*offset, data), copied + (end - size).max(0))
        }
        Operation::Append(data) => edit(guard, path, Edit::Append(data), copied + data.len() as i128),
        &Operation::SetLength(length) => edit(guard, path, Edit::SetLength(length), copied + i128::from(length) - size),
        &Operation::SetMode(mode) => edit(guard, path, Edit::SetMode(mode), copied),
        &Operation::SetModified(nanoseconds) => {
            let (epoch, distance) = (SystemTime::UNIX_EPOCH, Duration::from_nanos(nanoseconds.unsigned_abs()));
            let time = if nanoseconds < 0 { epoch.checked_sub(distance) } else { epoch.checked_add(distance) };
            edit(guard, path, Edit::SetModified(time.ok_or(errno::INVALID)?), copied)
        }
        _ => Err(errno::INVALID),
    }
}

/// What removing it frees.
fn cost(entry: &Entry) -> i128 {
    COST_OF_A_NAME + if entry.kind == EntryKind::File && !entry.has_other_names { entry.size.into() } else { 0 }
}

/// Growth is counted before the change, and what is freed only after it.
fn edit(guard: &Guard, path: &Path, edit: Edit<'_>, growth: i128) -> Result<(), u8> {
    let mount = &guard.mount;
    guard.databases.check_edit(mount, path, edit)?;
    let growth = i64::try_from(growth).map_err(|_| OVER_QUOTA)?;
    let (added, freed) = (growth.max(0), growth.min(0));
    let fits = |total: &i64| added == 0 || i128::from(*total) <= i128::from(mount.quota);
    let grow = |total: i64| total.checked_add(added).filter(fits);
    mount.growth.fetch_update(SeqCst, SeqCst, grow).map_err(|_| OVER_QUOTA)?;
    let edited = mount.files.edit(path, edit);
    // A write that fails may have written a part, so it stays counted.
    let is_undone = edited.is_err() && !matches!(edit, Edit::Write(..) | Edit::Append(_));
    let correction = if edited.is_ok() { freed } else { -added * i64::from(is_undone) };
    mount.growth.fetch_add(correction, SeqCst);
    edited.map_err(errno::of)?;
    if matches!(edit, Edit::Remove | Edit::Rename(_)) {
        guard.databases.forget_under(path);
    }
    mount.note_written(path);
    if let Edit::Rename(to) = edit {
        mount.note_written(to);
    }
    Ok(())
}

/// A move renames all below it, so each of those must be changeable under both its names.
fn check_move(guard: &Guard, from: &Path, to: &Path, entry: Entry) -> Result<(), u8> {
    let (mut moved, mut files) = (vec![(from.to_owned(), to.to_owned(), entry)], Vec::new());
    while let Some((old, new, entry)) = moved.pop() {
        match &entry.kind {
            _ if guard.forbids_change(&old) || guard.forbids_change(&new) => return Err(REFUSED),
            EntryKind::Symlink(target) => {
                let keeps_depth = old.iter().count() == new.iter().count();
                if guard.forbids_link_at(&new) || !(keeps_depth || guard.may_link(&new, target)) {
                    return Err(REFUSED);
                }
            }
            EntryKind::Directory => {
                let listing = guard.mount.files.list(&old).map_err(errno::of)?;
                moved.extend(listing.into_iter().map(|(name, entry)| (old.join(&name), new.join(&name), entry)));
            }
            // A secret may move with its directory, but not to where `show` or its new name would uncover it.
            EntryKind::File if old != from && guard.would_uncover(&old, &new) => {
                guard.entry(&old).and_then(|entry| guard.require_no_secret(&old, &entry)).map_err(|_| SECRET)?;
            }
            EntryKind::File => {}
        }
        files.extend((entry.kind == EntryKind::File).then_some(old));
    }
    files.iter().try_for_each(|file| guard.databases.check_change(&guard.mount, file, false))
}
