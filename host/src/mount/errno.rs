//! The guest's error numbers, which are Linux's on every host.

use std::io::{self, ErrorKind};

pub(crate) const NOT_FOUND: u8 = 2;
pub(crate) const IO: u8 = 5;
pub(crate) const BUSY: u8 = 16;
pub(crate) const NOT_A_DIRECTORY: u8 = 20;
pub(crate) const INVALID: u8 = 22;
pub(crate) const READ_ONLY: u8 = 30;
/// A path that turned out to be another name of a hidden file. It never reaches the guest: see [`as_told`].
pub(crate) const HIDDEN: u8 = 255;

pub(crate) fn as_told(errno: u8) -> u8 {
    if errno == HIDDEN { NOT_FOUND } else { errno }
}

const KINDS: [(u8, ErrorKind); 16] = [
    (NOT_FOUND, ErrorKind::NotFound),
    (13, ErrorKind::PermissionDenied),
    (1, ErrorKind::PermissionDenied),
    (BUSY, ErrorKind::ResourceBusy),
    (17, ErrorKind::AlreadyExists),
    (18, ErrorKind::CrossesDevices),
    (NOT_A_DIRECTORY, ErrorKind::NotADirectory),
    (21, ErrorKind::IsADirectory),
    (INVALID, ErrorKind::InvalidInput),
    (28, ErrorKind::StorageFull),
    (28, ErrorKind::QuotaExceeded),
    (28, ErrorKind::FileTooLarge),
    (READ_ONLY, ErrorKind::ReadOnlyFilesystem),
    (36, ErrorKind::InvalidFilename),
    (39, ErrorKind::DirectoryNotEmpty),
    (95, ErrorKind::Unsupported),
];

/// Only a number crosses, since an error's text may hold a host path.
pub(crate) fn of(error: io::Error) -> u8 {
    KINDS.iter().find(|(_, kind)| *kind == error.kind()).map_or(IO, |(number, _)| *number)
}

pub(crate) fn kind(errno: u8) -> ErrorKind {
    KINDS.iter().find(|(number, _)| *number == errno).map_or(ErrorKind::Other, |(_, kind)| *kind)
}
