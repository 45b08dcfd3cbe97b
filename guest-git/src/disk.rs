//! Whole files and directories.

use std::io::{self, ErrorKind, Read, Write};

use crate::prelude::*;
use crate::sys::Open;

pub fn exists(path: &str) -> bool {
    sys::stat(path, false).is_ok()
}

pub fn is_directory(path: &str) -> bool {
    sys::stat(path, true).is_ok_and(|stat| stat.is_directory())
}

/// Whether `path`, or the nearest directory above it that exists, is in a mount.
pub fn is_mounted(path: &str) -> bool {
    let device = |path: &str| sys::stat(path, true).map(|stat| stat.device).ok();
    [path].into_iter().chain(path::ancestors(path).rev()).find_map(device).is_some_and(|it| Some(it) != device("/"))
}

pub fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

pub fn read(path: &str) -> io::Result<Vec<u8>> {
    // A bare `File` would first ask for its size and position, and most files fit in one read.
    let mut data = Vec::with_capacity(1 << 16);
    sys::open(path, Open::Read, 0)?.take(u64::MAX).read_to_end(&mut data)?;
    data.shrink_to_fit();
    Ok(data)
}

pub fn read_text(path: &str) -> Option<String> {
    read(path).ok().map(|data| text::decode(&data))
}

/// Without the line end.
pub fn read_line(path: &str) -> Option<String> {
    read_text(path).map(|text| text.trim_ascii_end().into())
}

/// Tells a file that is not there from one that cannot be read.
pub fn read_if_present(path: &str) -> Result<Option<Vec<u8>>> {
    match read(path) {
        Err(error) if is_absent(&error) || error.kind() == ErrorKind::IsADirectory => Ok(None),
        other => other.map(Some).context("could not read", path),
    }
}

pub fn make_directories(path: &str) -> io::Result<()> {
    match sys::make_directory(path) {
        Err(_) if path.is_empty() || is_directory(path) => Ok(()),
        Err(error) if error.kind() == ErrorKind::NotFound && !path::parent(path).is_empty() => {
            make_directories(path::parent(path))?;
            sys::make_directory(path)
        }
        other => other,
    }
}

/// Makes the directories above it as needed.
pub fn write_as(path: &str, data: &[u8], how: Open, mode: u32) -> io::Result<()> {
    let mut file = match sys::open(path, how, mode) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            make_directories(path::parent(path)).and_then(|()| sys::open(path, how, mode))
        }
        other => other,
    }?;
    file.write_all(data).inspect_err(|_| _ = (how == Open::New).then(|| sys::remove_file(path)))
}

pub fn write(path: &str, data: &[u8]) -> Result {
    write_as(path, data, Open::Replace, 0o666).context("could not write", path)
}

pub fn write_text(path: &str, text: &str) -> Result {
    write(path, &text::encode(text))
}

pub fn append(path: &str, text: &str) -> Result {
    write_as(path, &text::encode(text), Open::Append, 0o666).context("could not append to", path)
}

/// Replaces a file at one stroke, under git's `.lock`, if `check` passes while the lock is held.
///
/// A limit can stop this process at any point, and nothing then removes a lock. So a lock is held only here, and a
/// writer uses `check` to see that the file is still what it read.
pub fn replace(path: &str, data: &[u8], check: impl FnOnce() -> Result) -> Result {
    let lock = format!("{path}.lock");
    match write_as(&lock, data, Open::New, 0o666) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => fatal!(
            "Unable to create '{lock}': File exists.\n\n\
             Another git process seems to be running in this repository, or the lock file may be stale"
        ),
        other => other.context("Unable to create", &lock)?,
    }
    let replaced = check().and_then(|()| sys::rename(&lock, path).context("could not replace", path));
    replaced.inspect_err(|_| _ = sys::remove_file(&lock))
}

pub fn remove_all(path: &str) -> io::Result<()> {
    match sys::stat(path, false) {
        Err(_) => Ok(()),
        Ok(stat) if stat.is_directory() => {
            sys::list(path)?.iter().try_for_each(|entry| remove_all(&path::join(path, &entry.name)))?;
            sys::remove_directory(path)
        }
        Ok(_) => sys::remove_file(path),
    }
}

/// Sorted, and empty if there is no such directory.
pub fn names(directory: &str) -> Vec<String> {
    let mut names: Vec<_> = sys::list(directory).unwrap_or_default().into_iter().map(|entry| entry.name).collect();
    names.sort();
    names
}

/// All files below `directory`, relative to it.
pub fn files_below(directory: &str) -> Vec<String> {
    let (mut files, mut pending) = (Vec::new(), vec![String::new()]);
    while let Some(inner) = pending.pop() {
        for entry in sys::list(&path::join(directory, &inner)).unwrap_or_default() {
            if entry.is_directory { &mut pending } else { &mut files }.push(path::join(&inner, &entry.name));
        }
    }
    files.sort();
    files
}

pub fn current_directory() -> Result<String> {
    sys::current_directory().context("unable to get", "current working directory")
}

pub fn absolute(path: &str) -> Result<String> {
    Ok(path::normalize(&path::join(&current_directory()?, path)))
}
