//! The host's locks on ranges of a file.
//!
//! They belong to the open file, not to this process, so they also conflict with the embedder's own and with those of
//! another sandbox. Where the system has no such locks, none can be taken and none is seen.

use std::io;
use std::ops::Range;

use cap_std::fs::File;

pub(super) const WHOLE_FILE: Range<u64> = 0..i64::MAX as u64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Shared,
    Exclusive,
    Unlocked,
}

/// False if another's lock is in the way.
pub(super) fn set(file: &File, range: Range<u64>, kind: Kind) -> io::Result<bool> {
    match system::control(file, range, kind, false) {
        Err(error) if matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::PermissionDenied) => Ok(false),
        other => other.map(|_| true),
    }
}

pub(super) fn is_locked_by_another(file: &File, range: Range<u64>) -> bool {
    system::control(file, range, Kind::Exclusive, true).is_ok_and(|is_locked| is_locked)
}

#[cfg(any(target_os = "linux", target_os = "macos"))]
mod system {
    use std::os::fd::AsRawFd;

    use super::{File, Kind, Range, io};

    /// When it only asks, it says whether a lock is in the way.
    #[expect(unsafe_code, reason = "rustix offers only the locks that belong to a process")]
    pub fn control(file: &File, range: Range<u64>, kind: Kind, only_asks: bool) -> io::Result<bool> {
        let l_type = match kind {
            Kind::Shared => libc::F_RDLCK,
            Kind::Exclusive => libc::F_WRLCK,
            Kind::Unlocked => libc::F_UNLCK,
        };
        let mut lock = libc::flock {
            l_type: l_type as _,
            l_whence: libc::SEEK_SET as _,
            l_start: range.start as _,
            l_len: (range.end - range.start) as _,
            l_pid: 0,
        };
        let command = if only_asks { libc::F_OFD_GETLK } else { libc::F_OFD_SETLK };
        // SAFETY: the descriptor is open, and both commands take a pointer to one `flock`.
        match unsafe { libc::fcntl(file.as_raw_fd(), command, &raw mut lock) } {
            -1 => Err(io::Error::last_os_error()),
            _ => Ok(lock.l_type != libc::F_UNLCK as libc::c_short),
        }
    }
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
mod system {
    use super::{File, Kind, Range, io};

    pub fn control(_: &File, _: Range<u64>, _: Kind, _: bool) -> io::Result<bool> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
