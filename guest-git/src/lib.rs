//! Git, as a program for the sandbox: plain synchronous Rust that reads and writes real repositories.
//!
//! `commands` has a file for each subcommand, which declares its options. Below those are the object `store`, `refs`,
//! the `index`, the `work` tree, and `history`, `diff` and `merge`. Only `sys` knows whether this is WebAssembly.

#[macro_use]
mod error;
#[macro_use]
mod output;

mod advice;
mod bundle;
mod color;
mod commands;
mod config;
mod date;
mod diff;
mod disk;
mod env;
mod glob;
mod history;
mod identity;
mod index;
mod merge;
mod operation;
mod options;
mod path;
mod pathspec;
mod process;
mod reflog;
mod refs;
mod remote;
mod repo;
mod shallow;
mod start;
mod status;
mod store;
mod sys;
mod text;
mod work;

pub use index::Index;
pub use start::main;
pub use store::Id;
pub use wardian_gitpack::{Limits, Pack};

mod prelude {
    pub(crate) use std::collections::{BTreeMap, BTreeSet};
    pub(crate) use std::rc::Rc;

    pub(crate) use hashbrown::{HashMap, HashSet};

    pub(crate) use crate::color::Painter;
    pub(crate) use crate::commands::{Command, Needs, call};
    pub(crate) use crate::date::Time;
    pub(crate) use crate::diff::changes;
    pub(crate) use crate::error::{Context, Error, Result, reason, succeed_if};
    pub(crate) use crate::history::{ancestry, revision};
    pub(crate) use crate::index::Index;
    pub(crate) use crate::options::Args;
    pub(crate) use crate::pathspec::Pathspec;
    pub(crate) use crate::repo::Repo;
    pub(crate) use crate::store::tree::{self, Files, Item};
    pub(crate) use crate::store::{Commit, Id, Kind, Object, Signature, Store, Tag};
    pub(crate) use crate::{advice, color, date, diff, disk, env, glob, identity, operation, output, path, process};
    pub(crate) use crate::{reflog, refs, remote, shallow, sys, text, work};
}
