//! Finds out whether a program on the host is using a database.

use std::path::Path;

use wardian_protocol::mount::{PENDING_BYTE, SHARED_BYTES};

use super::{JOURNAL, LOG, beside, database_of};
use crate::mount::Attached;
use crate::mount::open_files::{DATABASE_MAGIC, OpenFile, Purpose};
use crate::mount::record_locks::is_locked_by_another;

/// A connection with a log holds a lock for as long as it is open. Any other holds none between transactions, and is
/// harmed only if the file is replaced; `counts_idle` looks for those too, which takes longer.
pub(super) fn is_in_use(mount: &Attached, database: &Path, counts_idle: bool) -> bool {
    let Some(mut opened) = open(mount, database) else { return false };
    let is_locked = opened.file().is_ok_and(|file| is_locked_by_another(file, PENDING_BYTE.start..SHARED_BYTES.end));
    is_locked || (counts_idle && is_database(&mut opened) && is_open_anywhere(&opened))
}

/// Why an overlay's change at `path` cannot be applied now. `is_applied` says whether another path's will be.
pub(crate) fn why_not_to_replace(
    mount: &Attached,
    path: &Path,
    is_applied: impl Fn(&Path) -> bool,
) -> Option<&'static str> {
    let database = database_of(path).0;
    if !is_database(&mut open(mount, database)?) {
        return None;
    }
    if is_in_use(mount, database, true) {
        return Some("is part of a database that a program on the host has open; close that, and try again");
    }
    let is_foreign = |suffix| {
        let path = beside(database, suffix);
        // A journal that is finished with may be kept, with zeros at its start.
        let start = mount.files.read(&path, 0, 1).unwrap_or_default();
        start.first().is_some_and(|&byte| byte != 0) && !is_applied(&path)
    };
    let is_mixed = is_foreign(LOG) || is_foreign(JOURNAL);
    is_mixed.then_some("is part of a database whose log or journal on the host would no longer fit it")
}

fn open(mount: &Attached, path: &Path) -> Option<OpenFile> {
    mount.directory.as_ref()?.open_file(path, Purpose::Read).ok()
}

fn is_database(file: &mut OpenFile) -> bool {
    file.read_at(0, DATABASE_MAGIC.len()).is_ok_and(|start| start == DATABASE_MAGIC)
}

/// Among the processes that this one may look into. A mount's own descriptors are told by `O_NONBLOCK`.
#[cfg(target_os = "linux")]
fn is_open_anywhere(file: &OpenFile) -> bool {
    use cap_fs_ext::MetadataExt;
    let inode = Some((file.metadata.dev(), file.metadata.ino()));
    let is_a_programs = |process: &Path, descriptor: &std::ffi::OsStr| {
        let info = std::fs::read_to_string(process.join("fdinfo").join(descriptor)).ok()?;
        let flags = info.lines().find_map(|line| line.strip_prefix("flags:"))?;
        Some(i32::from_str_radix(flags.trim(), 8).ok()? & libc::O_NONBLOCK == 0)
    };
    let entries = |directory: &Path| directory.read_dir().into_iter().flatten().flatten();
    entries("/proc".as_ref()).map(|process| process.path()).any(|process| {
        entries(&process.join("fd")).any(|descriptor| {
            let found = std::fs::metadata(descriptor.path()).ok();
            found.and_then(|it| crate::mount::private::inode_of(&it)) == inode
                && is_a_programs(&process, &descriptor.file_name()) == Some(true)
        })
    })
}

#[cfg(not(target_os = "linux"))]
fn is_open_anywhere(_: &OpenFile) -> bool {
    false
}
