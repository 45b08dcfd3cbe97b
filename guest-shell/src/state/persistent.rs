//! What outlives a run.
//!
//! This is all that `portable` stores, so a field added here needs a record there. Cloning it copies no table.

use std::rc::Rc;

use guest_kernel::Process;

use super::{Attributes, Directories, Functions, Shopts, Value, Variables};
use crate::syntax::Aliases;

#[derive(Clone, Default)]
pub struct PersistentState {
    pub variables: Variables,
    pub(super) functions: Functions,
    pub aliases: Rc<Aliases>,
    pub shopts: Shopts,
    pub directories: Directories,
    pub disabled_builtins: Rc<Vec<Vec<u8>>>,
    /// The second from which `$SECONDS` counts, once the shell has run.
    pub seconds_origin: Option<i64>,
}

impl PersistentState {
    /// A change goes through [`PersistentState::functions_mut`], since functions can be exported.
    #[inline]
    pub fn functions(&self) -> &Functions {
        &self.functions
    }

    /// Undoes the changes made since `earlier` was cloned, in the same scope.
    pub fn go_back_to(&mut self, mut earlier: Self) {
        self.variables.go_back_to(std::mem::take(&mut earlier.variables));
        *self = Self { variables: std::mem::take(&mut self.variables), ..earlier };
    }

    /// Where programs are looked for.
    pub fn search_path(&self) -> &[u8] {
        self.variables.text(b"PATH").unwrap_or_default()
    }

    /// Keeps the remembered name of the working directory only if it still leads there.
    pub fn adopt_directory(&mut self, process: &Process) {
        let (actual, named) = (process.cwd(), self.directories.working());
        if *named != actual
            && !(named.starts_with(b"/") && process.canonicalize(named).is_ok_and(|path| *path == *actual))
        {
            self.variables.define(b"PWD", Value::Scalar(actual.to_vec()), Attributes::EXPORTED);
            self.directories.set_working(actual);
        }
    }

    /// `directory`, with `~` in place of `$HOME`.
    pub fn with_tilde(&self, directory: &[u8]) -> Vec<u8> {
        let home = self.variables.text(b"HOME").filter(|home| home.len() > 1);
        match home.and_then(|home| directory.strip_prefix(home)) {
            Some(rest @ ([] | [b'/', ..])) => [b"~", rest].concat(),
            _ => directory.to_vec(),
        }
    }
}
