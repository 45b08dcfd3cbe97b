//! A file system that is written in JavaScript.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};
use wardian::mount::{Edit, Entry, EntryKind, FileSystem};

use crate::port::{Answer, Channel, Parcel, Target};
use crate::{from_timestamp, to_timestamp};

const CODES: [(&str, ErrorKind); 11] = [
    ("ENOENT", ErrorKind::NotFound),
    ("EACCES", ErrorKind::PermissionDenied),
    ("EEXIST", ErrorKind::AlreadyExists),
    ("ENOTDIR", ErrorKind::NotADirectory),
    ("EISDIR", ErrorKind::IsADirectory),
    ("ENOTEMPTY", ErrorKind::DirectoryNotEmpty),
    ("EROFS", ErrorKind::ReadOnlyFilesystem),
    ("ENOSPC", ErrorKind::StorageFull),
    ("EFBIG", ErrorKind::FileTooLarge),
    ("EINVAL", ErrorKind::InvalidInput),
    ("ENOTSUP", ErrorKind::Unsupported),
];

/// The `code` that Node's own `fs` gives such an error.
pub fn code_of(kind: ErrorKind) -> &'static str {
    CODES.iter().find(|(_, known)| *known == kind).map_or("EIO", |(code, _)| code)
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    File,
    Directory,
    Symlink,
}

#[derive(Deserialize)]
struct Fields {
    kind: Kind,
    size: Option<u64>,
    mode: Option<u32>,
    modified: Option<f64>,
    version: Option<u64>,
    target: Option<PathBuf>,
}

impl Fields {
    fn build(self) -> io::Result<Entry> {
        let kind = match self.kind {
            Kind::File => EntryKind::File,
            Kind::Directory => EntryKind::Directory,
            Kind::Symlink => EntryKind::Symlink(self.target.unwrap_or_default()),
        };
        let mut entry = Entry::new(kind, self.size.unwrap_or_default());
        entry.modified = from_timestamp(self.modified.unwrap_or_default()).map_err(|_| ErrorKind::InvalidData)?;
        (entry.mode, entry.version) = (self.mode.unwrap_or(entry.mode), self.version.unwrap_or_default());
        Ok(entry)
    }
}

pub struct Scripted {
    pub channel: Arc<Channel>,
    pub target: Target,
}

impl Scripted {
    /// `bytes` follow the other arguments.
    fn call(&self, method: &'static str, path: &Path, rest: &[Value], bytes: &[&[u8]]) -> io::Result<Answer> {
        let json = [text(path)?].into_iter().chain(rest.iter().cloned()).collect();
        let parcel = Parcel { json, bytes: bytes.iter().map(|it| it.to_vec()).collect() };
        let answer = self.channel.ask_and_wait(self.target, method, parcel);
        let Some(code) = &answer.failure else { return Ok(answer) };
        let kind = CODES.iter().find(|(known, _)| known == code).map_or(ErrorKind::Other, |(_, kind)| *kind);
        Err(io::Error::new(kind, answer.text))
    }
}

/// Two names that are not UTF-8 must not become one string.
fn text(path: &Path) -> io::Result<Value> {
    Ok(path.to_str().ok_or(ErrorKind::InvalidInput)?.into())
}

impl FileSystem for Scripted {
    fn stat(&self, path: &Path) -> io::Result<Entry> {
        // The constructor of a sandbox asks this, and cannot wait for JavaScript.
        if path.as_os_str().is_empty() {
            return Ok(Entry::new(EntryKind::Directory, 0));
        }
        serde_json::from_str::<Fields>(&self.call("stat", path, &[], &[])?.text)?.build()
    }

    fn list(&self, path: &Path) -> io::Result<Vec<(OsString, Entry)>> {
        let listing: BTreeMap<String, Fields> = serde_json::from_str(&self.call("list", path, &[], &[])?.text)?;
        listing.into_iter().map(|(name, fields)| Ok((name.into(), fields.build()?))).collect()
    }

    fn read(&self, path: &Path, offset: u64, length: usize) -> io::Result<Vec<u8>> {
        Ok(self.call("read", path, &[offset.into(), length.into()], &[])?.bytes.pop().unwrap_or_default())
    }

    fn edit(&self, path: &Path, edit: Edit<'_>) -> io::Result<()> {
        let create = |entry| self.call("create", path, &[entry], &[]);
        let done = match edit {
            Edit::Create(EntryKind::File, mode) => create(json!({ "kind": "file", "mode": mode })),
            Edit::Create(EntryKind::Directory, mode) => create(json!({ "kind": "directory", "mode": mode })),
            Edit::Create(EntryKind::Symlink(to), _) => create(json!({ "kind": "symlink", "target": text(to)? })),
            Edit::Write(offset, data) => self.call("write", path, &[offset.into()], &[data]),
            Edit::Append(data) => self.call("append", path, &[], &[data]),
            Edit::SetLength(length) => self.call("setLength", path, &[length.into()], &[]),
            Edit::SetMode(mode) => self.call("setMode", path, &[mode.into()], &[]),
            Edit::SetModified(time) => self.call("setModified", path, &[to_timestamp(time).into()], &[]),
            Edit::Remove => self.call("remove", path, &[], &[]),
            Edit::Rename(to) => self.call("rename", path, &[text(to)?], &[]),
            _ => Err(ErrorKind::Unsupported.into()),
        };
        done.map(drop)
    }
}
