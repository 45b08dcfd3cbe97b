//! Running commands.
//!
//! Only an [`Interpreter`] runs a command in its own shell, and all its methods are in this module. Whatever a command
//! sets up for those inside it (a scope, redirections, a place in a loop) is undone on every way out, also by unwinding.
//!
//! A `last` argument says that the process has nothing more to do afterwards, so a program may take it over
//! instead of being forked. Simple commands run inside their list's future; each compound command boxes one.

mod arguments;
mod assignments;
mod builtin;
mod children;
mod compound;
mod external;
mod function;
mod list;
mod script;
mod simple;
mod substitution;
mod traps;

use guest_kernel::{Pid, Signal};

pub use script::Origin;
pub use substitution::{
    Substitution, capture, finish_substitution, read_all, start_substitution, substitute_process, substituted,
};

use crate::context::Context;

/// One running shell or subshell.
pub struct Interpreter {
    pub cx: Context,
    /// How many functions, `eval`s and compound commands are in progress.
    depth: u32,
    /// The last compound command failed before it began, so nothing inside it answers for that.
    redirection_failed: bool,
    /// The last foreground child, if a signal ended it.
    killed_child: Option<(Pid, Signal)>,
}

impl Interpreter {
    #[inline]
    pub fn new(cx: Context) -> Self {
        Self { cx, depth: 0, redirection_failed: false, killed_child: None }
    }
}
