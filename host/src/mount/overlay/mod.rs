//! An overlay is a change against what the sandbox saw.
//!
//! The guest holds what scripts wrote. The host holds each path's *base*: what it had there when the sandbox
//! last read it. A patch goes from the base to the sandbox's version, and applying merges that into
//! whatever the host has by then:
//!
//! ```text
//! cat f             a       the base
//! (the user edits)  z a     the host
//! echo "a b" > f    a b     the sandbox; the patch adds b, and applying leaves z a b
//! ```

mod commits;
mod compare;
mod diff;
mod history;
mod journal;
mod merge;
mod origin;
mod plan;
mod version;
mod watcher;

pub(crate) use commits::GitFile;
pub use compare::{Change, ChangeKind};
pub(crate) use compare::{Comparison, Difference, Outcome, Side};
pub(crate) use diff::{Encoding, write_patch};
pub(crate) use history::History;
pub(super) use journal::{is_reserved, recover};
pub(super) use origin::Origin;
pub(crate) use plan::{apply, find_obstacles, refusal};
pub(super) use watcher::Watcher;

pub(crate) use super::rules::{checked_path, host_spelling};
