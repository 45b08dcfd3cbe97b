//! The system, in the sandbox. `std::fs` knows no modes and guesses whether a path is absolute, so paths go
//! straight to the calls that `docs/programs.md` describes.
#![expect(unsafe_code, reason = "system calls")]

use std::fs::File;
use std::io::{Error, Result};
use std::os::fd::{AsRawFd, FromRawFd};

use super::{Child, Destination, Listed, Open, Stat};
use crate::text::{decode, encode};

/// Stands for the working directory.
const HERE: i32 = -2;
const MAX_PATH: usize = 4096;

mod call {
    #[link(wasm_import_module = "wardian")]
    unsafe extern "C" {
        #[link_name = "open"]
        pub fn open_at(
            at: i32,
            follow: i32,
            path: *const u8,
            length: usize,
            flags: u32,
            rights: u64,
            descriptor_flags: u32,
            mode: u32,
            descriptor: &mut i32,
        ) -> i32;
        pub fn stat(at: i32, follow: i32, path: *const u8, length: usize, found: &mut [u64; 9]) -> i32;
        pub fn chdir(at: i32, path: *const u8, length: usize) -> i32;
        pub fn getcwd(buffer: *mut u8, size: usize, length: &mut usize) -> i32;
        pub fn spawn(request: *const u8, length: usize, pid: &mut i32) -> i32;
        pub fn wait(pid: i32, may_wait: i32, pid_and_status: &mut [i32; 2]) -> i32;
        pub fn ids(pid_parent_and_group: &mut [u32; 3]) -> i32;
        pub fn local_time(zone: *const u8, length: usize, seconds: i64, found: &mut [i32; 6]) -> i32;
    }

    #[link(wasm_import_module = "wasi_snapshot_preview1")]
    unsafe extern "C" {
        pub fn fd_readdir(descriptor: i32, buffer: *mut u8, size: usize, cookie: u64, used: &mut usize) -> i32;
        pub fn path_create_directory(at: i32, path: *const u8, length: usize) -> i32;
        pub fn path_remove_directory(at: i32, path: *const u8, length: usize) -> i32;
        pub fn path_unlink_file(at: i32, path: *const u8, length: usize) -> i32;
        pub fn path_rename(at: i32, old: *const u8, length: usize, to: i32, new: *const u8, new_length: usize) -> i32;
        pub fn path_symlink(target: *const u8, target_length: usize, at: i32, path: *const u8, length: usize) -> i32;
        pub fn path_readlink(
            at: i32,
            path: *const u8,
            length: usize,
            to: *mut u8,
            size: usize,
            used: &mut usize,
        ) -> i32;
    }
}

fn check(errno: i32) -> Result<()> {
    if errno == 0 { Ok(()) } else { Err(Error::from_raw_os_error(errno)) }
}

// SAFETY, for every call in this file: each pointer comes with the length of the live slice that it points to.
fn on_path(call: unsafe extern "C" fn(i32, *const u8, usize) -> i32, path: &str) -> Result<()> {
    let path = encode(path);
    check(unsafe { call(HERE, path.as_ptr(), path.len()) })
}

pub fn stat(path: &str, follows_link: bool) -> Result<Stat> {
    let (path, mut found) = (encode(path), [0; 9]);
    check(unsafe { call::stat(HERE, follows_link.into(), path.as_ptr(), path.len(), &mut found) })?;
    let [device, inode, _, _, size, _, modified, changed, mode] = found;
    Ok(Stat { mode: mode as u32, size, modified, changed, inode, device, owner: (mode >> 32) as u32 })
}

pub fn open(path: &str, how: Open, mode: u32) -> Result<File> {
    const CREATE: u32 = 1;
    const EXCLUSIVE: u32 = 4;
    const TRUNCATE: u32 = 8;
    const READ: u64 = 1 << 1;
    const WRITE: u64 = 1 << 6;
    let (flags, rights) = match how {
        Open::Read => (0, READ),
        Open::Replace => (CREATE | TRUNCATE, WRITE),
        Open::Append => (CREATE, WRITE),
        Open::New => (CREATE | EXCLUSIVE, READ | WRITE),
    };
    let (path, appends, mut opened) = (encode(path), (how == Open::Append).into(), 0);
    check(unsafe { call::open_at(HERE, 1, path.as_ptr(), path.len(), flags, rights, appends, mode, &mut opened) })?;
    // SAFETY: the descriptor is new, so nothing else owns it.
    Ok(unsafe { File::from_raw_fd(opened) })
}

pub fn list(path: &str) -> Result<Vec<Listed>> {
    const DIRECTORY: u8 = 3;
    const FILE: u8 = 4;
    const LINK: u8 = 7;
    let directory = open(path, Open::Read, 0)?;
    let (mut listing, mut buffer, mut cookie) = (Vec::new(), vec![0; 8192], 0);
    loop {
        let mut used = 0;
        check(unsafe {
            call::fd_readdir(directory.as_raw_fd(), buffer.as_mut_ptr(), buffer.len(), cookie, &mut used)
        })?;
        let mut rest = &buffer[..used];
        while let Some((header, after)) = rest.split_first_chunk::<24>()
            && let Some((name, after)) = after.split_at_checked(u16::from_le_bytes([header[16], header[17]]).into())
        {
            if name != b"." && name != b".." && matches!(header[20], DIRECTORY | FILE | LINK) {
                listing.push(Listed { name: decode(name), is_directory: header[20] == DIRECTORY });
            }
            cookie = header.first_chunk().copied().map_or(0, u64::from_le_bytes);
            rest = after;
        }
        if used < buffer.len() {
            return Ok(listing);
        }
    }
}

pub fn make_directory(path: &str) -> Result<()> {
    on_path(call::path_create_directory, path)
}

pub fn remove_directory(path: &str) -> Result<()> {
    on_path(call::path_remove_directory, path)
}

pub fn remove_file(path: &str) -> Result<()> {
    on_path(call::path_unlink_file, path)
}

pub fn rename(old: &str, new: &str) -> Result<()> {
    let (old, new) = (encode(old), encode(new));
    check(unsafe { call::path_rename(HERE, old.as_ptr(), old.len(), HERE, new.as_ptr(), new.len()) })
}

pub fn make_link(target: &[u8], path: &str) -> Result<()> {
    let path = encode(path);
    check(unsafe { call::path_symlink(target.as_ptr(), target.len(), HERE, path.as_ptr(), path.len()) })
}

pub fn read_link(path: &str) -> Result<Vec<u8>> {
    let (path, mut target, mut used) = (encode(path), [0; MAX_PATH], 0);
    check(unsafe { call::path_readlink(HERE, path.as_ptr(), path.len(), target.as_mut_ptr(), MAX_PATH, &mut used) })?;
    Ok(target[..used].into())
}

pub fn change_directory(path: &str) -> Result<()> {
    on_path(call::chdir, path)
}

pub fn current_directory() -> Result<String> {
    let (mut path, mut length) = ([0; MAX_PATH], 0);
    check(unsafe { call::getcwd(path.as_mut_ptr(), MAX_PATH, &mut length) })?;
    Ok(decode(&path[..length]))
}

pub fn process_id() -> u32 {
    let mut ids = [0; 3];
    unsafe { call::ids(&mut ids) };
    ids[0]
}

/// In seconds east of Greenwich.
pub fn zone_offset(zone: &str, seconds: i64) -> i32 {
    let mut found = [0; 6];
    unsafe { call::local_time(zone.as_ptr(), zone.len(), seconds, &mut found) };
    found[0]
}

/// Gives the status as the shell would.
pub fn run(program: &str, child: Child) -> Result<u8> {
    let mut fields = vec![format!("p{program}"), "f0=0".into(), "f1=1".into(), "f2=2".into()];
    fields.extend(child.args.iter().map(|arg| format!("a{arg}")));
    fields.extend(child.env.iter().map(|(name, value)| format!("e{name}={value}")));
    fields.extend(child.directory.map(|directory| format!("d{directory}")));
    fields.extend(child.input.map(|file| format!("f0={}", file.as_raw_fd())));
    match child.output {
        Destination::Output => {}
        Destination::Error => fields.push("f1=2".into()),
        Destination::File(file) => fields.push(format!("f1={}", file.as_raw_fd())),
    }
    let request = fields.join("\0") + "\0";
    let (request, mut pid, mut ended) = (encode(&request), 0, [0; 2]);
    check(unsafe { call::spawn(request.as_ptr(), request.len(), &mut pid) })?;
    check(unsafe { call::wait(pid, 1, &mut ended) })?;
    let (code, signal) = (ended[1] >> 8, ended[1] & 0x7f);
    Ok(if signal == 0 { code } else { 128 + signal } as u8)
}
