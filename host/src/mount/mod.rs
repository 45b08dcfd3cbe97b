//! Host files inside the sandbox.
//!
//! The guest may send any path, so every rule is enforced here. The host follows no symbolic link,
//! and an overlay changes no host file until the embedder applies it.

mod access;
mod attach;
#[cfg_attr(not(unix), path = "no_attributes.rs")]
mod attributes;
mod database;
pub(crate) mod errno;
mod file_system;
mod git;
mod guard;
mod host_directory;
mod open_files;
pub(crate) mod overlay;
mod private;
mod record_locks;
mod route;
mod rules;
mod secrets;
mod visit;
mod write;

use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

pub(crate) use access::{Access, Mounts};
pub(crate) use attach::{Attached, attach, overlaps, place_in_sandbox};
pub(crate) use database::{ReleasedLock, why_not_to_replace};
pub use file_system::{Edit, Entry, EntryKind, FileSystem};
pub(crate) use guard::Guard;
pub use overlay::{Change, ChangeKind};
#[cfg(feature = "store")]
pub(crate) use private::hide_store;
pub(crate) use rules::folded;
pub(crate) use wardian_protocol::mount::Reply;

use crate::Error;
pub use crate::sandbox::Overlay;

/// What scripts may do to a mount.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// `ro`: only read.
    #[default]
    ReadOnly,
    /// `rw`: change the host's files at once. No rollback undoes that.
    ReadWrite,
    /// `overlay`: change a copy in the sandbox, for the embedder to apply or drop.
    Overlay,
}

impl Mode {
    /// `ro`, `rw` or `overlay`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::ReadOnly => "ro",
            Self::ReadWrite => "rw",
            Self::Overlay => "overlay",
        }
    }
}

impl FromStr for Mode {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let found = [Self::ReadOnly, Self::ReadWrite, Self::Overlay].into_iter().find(|mode| mode.as_str() == name);
        found
            .ok_or_else(|| Error::Config(format!("there is no mount mode {name:?}; use \"ro\", \"rw\" or \"overlay\"")))
    }
}

#[derive(Clone)]
enum Source {
    Host(PathBuf),
    Custom(Arc<dyn FileSystem>),
}

/// A host directory or file, or a [`FileSystem`], shown at a path in the sandbox. Read-only by default.
#[derive(Clone)]
#[must_use]
pub struct Mount {
    source: Source,
    pub(crate) path: String,
    pub(crate) mode: Mode,
    pub(crate) deny: Vec<String>,
    pub(crate) writable: Vec<String>,
    pub(crate) show: Vec<String>,
    pub(crate) quota: u64,
    pub(crate) unless: Vec<String>,
}

impl Mount {
    fn of(source: Source, path: String) -> Self {
        Self {
            source,
            path,
            mode: Mode::ReadOnly,
            deny: Vec::new(),
            writable: Vec::new(),
            show: Vec::new(),
            quota: 1 << 30,
            unless: Vec::new(),
        }
    }

    /// Shows the host's directory or file `host` at the absolute `path`.
    pub fn host(host: impl Into<PathBuf>, path: impl Into<String>) -> Self {
        Self::of(Source::Host(host.into()), path.into())
    }

    /// Shows the embedder's own files at the absolute `path`.
    pub fn custom(files: impl FileSystem, path: impl Into<String>) -> Self {
        Self::of(Source::Custom(Arc::new(files)), path.into())
    }

    /// Lets scripts write, or not.
    pub fn mode(mut self, mode: Mode) -> Self {
        self.mode = mode;
        self
    }

    /// Hides what fits this glob, under every name. A glob with no `/` applies at any depth.
    pub fn deny(mut self, glob: impl Into<String>) -> Self {
        self.deny.push(glob.into());
        self
    }

    /// Lets scripts change what fits this glob although git would run it, such as `.git/hooks`.
    pub fn writable(mut self, glob: impl Into<String>) -> Self {
        self.writable.push(glob.into());
        self
    }

    /// Lets scripts read and change what fits this glob although it likely holds secrets, such as `.env.test`.
    pub fn show(mut self, glob: impl Into<String>) -> Self {
        self.show.push(glob.into());
        self
    }

    /// Caps the bytes by which a sandbox and its forks may grow a read-write mount, counting 4 KiB
    /// for each name. A stored session keeps its count. Default 1 GiB.
    pub fn quota(mut self, bytes: u64) -> Self {
        self.quota = bytes;
        self
    }

    /// Once the sandbox has this label, an `rw` mount is read-only, and an overlay cannot be applied.
    pub fn unless(mut self, label: impl Into<String>) -> Self {
        self.unless.push(label.into());
        self
    }

    pub(crate) fn host_path(&self) -> Option<&std::path::Path> {
        if let Source::Host(path) = &self.source { Some(path) } else { None }
    }
}

impl std::fmt::Debug for Mount {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Mount").field("path", &self.path).field("mode", &self.mode).finish_non_exhaustive()
    }
}
