//! What is at a path, as far as an overlay cares: its kind, mode and content, but not its times.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::mount::git::hash_of_staged;
use crate::mount::{Entry, EntryKind, FileSystem};

/// A larger file is not kept, and so is never merged.
pub(super) const MAX_TEXT: u64 = 8 << 20;
/// A larger file is told by its times after all, since a run cannot be stopped while it is read.
const MAX_HASHED: u64 = 64 << 20;

/// Snapshots hold this, so variants are only added at the end.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Version {
    File {
        mode: u32,
        hash: [u8; 32],
    },
    Directory {
        mode: u32,
    },
    /// With its real target, which the guest is not told if it is absolute.
    Symlink(ByteBuf),
    /// Known only by [`Entry::fingerprint`]: a large file, or a base that an earlier release stored.
    Unread(u64),
}

/// A version, with its content if that is kept.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Capture {
    pub version: Version,
    pub text: Option<Arc<ByteBuf>>,
}

impl Version {
    /// Git's index counts as changed only if what is staged has.
    pub fn file(path: &Path, mode: u32, data: &[u8]) -> Self {
        let staged = path.ends_with(".git/index").then(|| hash_of_staged(data)).flatten();
        Self::File { mode, hash: staged.unwrap_or_else(|| blake3::hash(data).into()) }
    }

    pub fn is_directory(&self) -> bool {
        matches!(self, Self::Directory { .. })
    }

    pub fn mode(&self) -> Option<u32> {
        match self {
            Self::File { mode, .. } | Self::Directory { mode } => Some(*mode),
            Self::Symlink(_) | Self::Unread(_) => None,
        }
    }

    /// That of a file's content.
    pub fn hash(&self) -> Option<&[u8; 32]> {
        if let Self::File { hash, .. } = self { Some(hash) } else { None }
    }
}

impl From<Version> for Capture {
    fn from(version: Version) -> Self {
        Self { version, text: None }
    }
}

impl Capture {
    pub fn of_data(path: &Path, mode: u32, data: &[u8]) -> Self {
        let is_kept = data.len() as u64 <= MAX_TEXT && is_text(data);
        Self { version: Version::file(path, mode, data), text: is_kept.then(|| Arc::new(data.to_vec().into())) }
    }

    /// Reads what `entry` describes.
    pub fn take(files: &dyn FileSystem, path: &Path, entry: &Entry) -> io::Result<Self> {
        let mode = entry.mode & 0o7777;
        let version = match &entry.kind {
            EntryKind::Directory => Version::Directory { mode },
            EntryKind::Symlink(shown) => {
                let target = entry.hidden_target.as_ref().unwrap_or(shown);
                Version::Symlink(target.as_os_str().as_encoded_bytes().to_vec().into())
            }
            EntryKind::File if entry.size > MAX_HASHED => Version::Unread(entry.fingerprint()),
            // One byte more, so that a file which has just grown is not taken for what it was.
            EntryKind::File => match files.read(path, 0, entry.size as usize + 1) {
                Err(error) if error.kind() == ErrorKind::PermissionDenied => Version::Unread(entry.fingerprint()),
                data => return Ok(Self::of_data(path, mode, &data?)),
            },
        };
        Ok(version.into())
    }

    pub fn text_length(&self) -> usize {
        self.text.as_ref().map_or(0, |text| text.len())
    }
}

pub(super) fn is_text(data: &[u8]) -> bool {
    memchr::memchr(0, data).is_none()
}

/// What is at `path`. Nothing is below a file or a link.
pub(super) fn find(files: &dyn FileSystem, path: &Path) -> io::Result<Option<Entry>> {
    match files.stat(path) {
        Ok(entry) => Ok(Some(entry)),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        Err(error) => match path.parent().map(|parent| find(files, parent)).transpose()? {
            Some(parent) if parent.as_ref().is_none_or(|it| it.kind != EntryKind::Directory) => Ok(None),
            _ => Err(error),
        },
    }
}
