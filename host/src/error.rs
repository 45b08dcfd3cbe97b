//! What can go wrong for the embedder.

use std::io;
use std::path::PathBuf;

use wardian_capabilities::InvalidRule;

/// The result of a call into this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure of the embedder's own call. Whatever a script does wrong is in its [`Output`](crate::Output).
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The guest could not be compiled, loaded or started.
    #[error("cannot start the sandbox: {0}")]
    Engine(String),
    /// The engine has as many live sandboxes as it may.
    #[error("the engine's max_sandboxes limit of {0} is reached; drop or hibernate a sandbox, or raise the limit")]
    TooManySandboxes(u32),
    /// A tool, limit, mount or other setting cannot be applied.
    #[error("{0}")]
    Config(String),
    /// A grant cannot be applied.
    #[error(transparent)]
    Rule(#[from] InvalidRule),
    /// A manifest has a fault at this line and column, both counted from 1.
    #[error("{file}:{line}:{column}: {message}")]
    #[non_exhaustive]
    #[allow(missing_docs, reason = "the variant says it")]
    Manifest { file: String, line: usize, column: usize, message: String },
    /// A file inside the sandbox could not be read or changed.
    #[error("{path}: {message}")]
    #[non_exhaustive]
    #[allow(missing_docs, reason = "the variant says it")]
    File { path: String, kind: io::ErrorKind, message: String },
    /// A file on the host could not be read or written.
    #[error("{0}: {1}")]
    Io(String, #[source] io::Error),
    /// A run is waiting for approval, and must be answered or aborted first.
    #[error("a run is waiting for approval; approve or deny its calls, or abort it")]
    Waiting,
    /// There is no such call waiting for approval.
    #[error("{0}")]
    NotWaiting(String),
    /// A snapshot, journal or stored session is refused, for this reason.
    #[error("{0}")]
    Stored(String),
    /// An overlay's changes to these paths cannot be merged with the host's, each for this reason.
    #[error("nothing was applied:{}", list_conflicts(.0))]
    Conflict(Vec<(PathBuf, String)>),
    /// A session's run is over, but the session could not be saved.
    #[error("{cause}")]
    #[non_exhaustive]
    Unsaved {
        /// How the run went.
        output: Box<crate::Output>,
        /// Why the session was not saved.
        cause: Box<Error>,
    },
    /// Another process has the session open.
    #[error("session {0:?} is in use by another process")]
    Busy(String),
}

/// A script chose the names, so they are escaped.
fn list_conflicts(conflicts: &[(PathBuf, String)]) -> String {
    conflicts
        .iter()
        .map(|(path, why)| format!("\n  {} {why}", crate::text::escape_keeping_letters(&path.to_string_lossy())))
        .collect()
}

impl Error {
    pub(crate) fn engine(error: impl std::fmt::Display) -> Self {
        Self::Engine(format!("{error:#}"))
    }

    pub(crate) fn io(path: &std::path::Path) -> impl Fn(io::Error) -> Self {
        move |error| Self::Io(path.display().to_string(), error)
    }
}
