//! A shell that behaves as bash 5.2 does.
//!
//! | Layer | Job |
//! |---|---|
//! | [`syntax`] | Text to tree, and back |
//! | `state` | Variables, options, traps and jobs, shared with subshells copy-on-write |
//! | `expand` | Words to strings, patterns, numbers and fields |
//! | `exec` | Commands, redirections and child processes |
//! | `builtins` | The commands that run inside the shell |
//! | [`check()`] | What a script uses, read from its tree without running it |
//!
//! [`Shell`] is what lasts from one run to the next. [`PROGRAMS`] are `bash`, `sh`, and the builtins that also
//! exist as files.

mod builtins;
mod check;
mod exec;
mod expand;
mod interpreter;
mod limits;
mod portable;
mod programs;
pub mod quote;
mod restricted;
mod shell;
mod state;
pub mod syntax;

pub use builtins::is_builtin;
pub use check::check;
pub use portable::Restorer;
pub use programs::PROGRAMS;
pub use shell::Shell;
