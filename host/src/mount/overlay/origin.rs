//! Which host directory an overlay's changes belong to.

use std::path::Path;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::mount::file_system::Inode;
use crate::mount::private::inode_of;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Origin {
    /// Canonical. Empty for the embedder's own file system.
    path: String,
    /// Outlasts a rename. The time of birth is part of it, since a deleted directory's number is used again.
    identity: Option<(Inode, Duration)>,
}

impl Origin {
    pub fn of(host_path: Option<&Path>) -> Self {
        let identity = |path: &Path| {
            let metadata = path.metadata().ok()?;
            inode_of(&metadata).zip(metadata.created().ok()?.duration_since(SystemTime::UNIX_EPOCH).ok())
        };
        Self {
            path: host_path.map(|path| path.to_string_lossy().into()).unwrap_or_default(),
            identity: host_path.and_then(identity),
        }
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.path == other.path || (self.identity.is_some() && self.identity == other.identity)
    }
}

impl std::fmt::Display for Origin {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(if self.path.is_empty() { "a custom file system" } else { &self.path })
    }
}
