//! The system, natively.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Result};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;

use super::{Child, Destination, Listed, Open, Stat};
use crate::text;

fn native(path: &str) -> PathBuf {
    OsStr::from_bytes(&text::encode(path)).into()
}

pub fn stat(path: &str, follows_link: bool) -> Result<Stat> {
    let found = if follows_link { fs::metadata(native(path)) } else { fs::symlink_metadata(native(path)) }?;
    let time = |seconds: i64, nanoseconds: i64| (seconds.max(0) * 1_000_000_000 + nanoseconds) as u64;
    Ok(Stat {
        mode: found.mode(),
        size: found.size(),
        modified: time(found.mtime(), found.mtime_nsec()),
        changed: time(found.ctime(), found.ctime_nsec()),
        inode: found.ino(),
        device: found.dev(),
        owner: found.uid(),
    })
}

pub fn open(path: &str, how: Open, mode: u32) -> Result<File> {
    let mut options = File::options();
    match how {
        Open::Read => options.read(true),
        Open::Replace => options.write(true).create(true).truncate(true),
        Open::Append => options.append(true).create(true),
        Open::New => options.read(true).write(true).create_new(true),
    };
    options.mode(mode).open(native(path))
}

pub fn list(path: &str) -> Result<Vec<Listed>> {
    let mut listing = Vec::new();
    for entry in fs::read_dir(native(path))? {
        let entry = entry?;
        let kind = entry.file_type()?;
        if kind.is_dir() || kind.is_file() || kind.is_symlink() {
            listing.push(Listed { name: text::decode(entry.file_name().as_bytes()), is_directory: kind.is_dir() });
        }
    }
    Ok(listing)
}

pub fn make_directory(path: &str) -> Result<()> {
    fs::create_dir(native(path))
}

pub fn remove_directory(path: &str) -> Result<()> {
    fs::remove_dir(native(path))
}

pub fn remove_file(path: &str) -> Result<()> {
    fs::remove_file(native(path))
}

pub fn rename(old: &str, new: &str) -> Result<()> {
    fs::rename(native(old), native(new))
}

pub fn make_link(target: &[u8], path: &str) -> Result<()> {
    std::os::unix::fs::symlink(OsStr::from_bytes(target), native(path))
}

pub fn read_link(path: &str) -> Result<Vec<u8>> {
    Ok(fs::read_link(native(path))?.as_os_str().as_bytes().into())
}

pub fn change_directory(path: &str) -> Result<()> {
    std::env::set_current_dir(native(path))
}

pub fn current_directory() -> Result<String> {
    Ok(text::decode(std::env::current_dir()?.as_os_str().as_bytes()))
}

pub fn process_id() -> u32 {
    std::process::id()
}

/// In seconds east of Greenwich.
pub fn zone_offset(zone: &str, seconds: i64) -> i32 {
    let zone = jiff::tz::TimeZone::get(zone).or_else(|_| jiff::tz::TimeZone::posix(zone));
    zone.ok().zip(jiff::Timestamp::from_second(seconds).ok()).map_or(0, |(zone, time)| zone.to_offset(time).seconds())
}

/// Gives the status as the shell would.
pub fn run(program: &str, child: Child) -> Result<u8> {
    let mut command = std::process::Command::new(native(program));
    command.args(child.args.iter().skip(1).map(|arg| native(arg)));
    command.env_clear().envs(child.env.iter().map(|(name, value)| (native(name), native(value))));
    if let Some(directory) = child.directory {
        command.current_dir(native(directory));
    }
    if let Some(input) = child.input {
        command.stdin(input.try_clone()?);
    }
    match child.output {
        Destination::Output => &mut command,
        Destination::Error => command.stdout(io::stderr()),
        Destination::File(file) => command.stdout(file.try_clone()?),
    };
    let status = command.status()?;
    Ok(status.code().unwrap_or(128 + status.signal().unwrap_or_default()) as u8)
}
