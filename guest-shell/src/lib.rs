//! A shell that behaves as bash 5.2 does.
//!
//! | Layer | Job | Works on |
//! |---|---|---|
//! | [`syntax`] | Text to tree, and back | Text |
//! | `state` | Variables, options, traps and jobs as plain data | Itself |
//! | `context`, `io` | One shell's state, process and messages | |
//! | `variables` | Reads and assignments, with references, subscripts and attributes | A `Context` |
//! | `expand` | Words to strings, patterns, numbers and fields | A `Context` |
//! | `redirect`, `conditional`, `trace`, `external` | Redirections, `[[ ]]`, `set -x`, finding programs | A `Context` |
//! | `builtins` | The commands that run inside the shell | What the table of builtins hands each |
//! | `exec` | Lists, compound commands, functions, traps and subshells | An `Interpreter`, which owns a `Context` |
//! | [`check()`] | What a script uses, read from its tree without running it | |
//!
//! [`Shell`] is what lasts from one run to the next. [`PROGRAMS`] are `bash`, `sh`, and the builtins that also
//! exist as files.

mod buffers;
mod builtins;
mod check;
mod conditional;
mod context;
mod exec;
mod expand;
mod external;
mod flow;
mod io;
mod limits;
mod portable;
mod programs;
pub mod quote;
mod redirect;
mod restricted;
mod shell;
mod state;
pub mod syntax;
mod text;
mod trace;
mod variables;

pub use builtins::is_builtin;
pub use check::check;
pub use portable::Restorer;
pub use programs::PROGRAMS;
pub use shell::Shell;
