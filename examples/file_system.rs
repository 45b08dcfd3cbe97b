//! Mounts the embedder's own file system: a directory of files that are made as they are read.
//!
//! `cargo run --release --package wardian --example file_system`

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::Path;

use wardian::mount::{Entry, EntryKind, FileSystem};
use wardian::{Mount, Sandbox};

/// `N.txt` holds the multiplication table of N. A few are listed, and all can be opened.
struct Tables;

impl Tables {
    fn content(path: &Path) -> io::Result<Vec<u8>> {
        let number = path.to_str().and_then(|name| name.strip_suffix(".txt")?.parse::<u32>().ok());
        let number = u64::from(number.ok_or(ErrorKind::NotFound)?);
        Ok((1..=10).flat_map(|factor| format!("{factor} x {number} = {}\n", factor * number).into_bytes()).collect())
    }
}

impl FileSystem for Tables {
    fn stat(&self, path: &Path) -> io::Result<Entry> {
        if path.as_os_str().is_empty() {
            return Ok(Entry::new(EntryKind::Directory, 0));
        }
        Ok(Entry::new(EntryKind::File, Self::content(path)?.len() as u64))
    }

    fn list(&self, _: &Path) -> io::Result<Vec<(OsString, Entry)>> {
        ["2.txt", "3.txt"].into_iter().map(|name| Ok((name.into(), self.stat(name.as_ref())?))).collect()
    }

    fn read(&self, path: &Path, offset: u64, length: usize) -> io::Result<Vec<u8>> {
        Ok(Self::content(path)?.into_iter().skip(offset as usize).take(length).collect())
    }
}

fn main() -> wardian::Result<()> {
    let mut sandbox = Sandbox::builder().mount(Mount::custom(Tables, "/tables")).build()?;
    print!("{}", sandbox.run("ls /tables; tail -n 1 /tables/123.txt")?.stdout_text());
    Ok(())
}
