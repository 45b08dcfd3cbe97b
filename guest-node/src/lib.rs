//! The kernel's side of `node`: its command line, the requests of its program, and `state`.
//!
//! The program is `guest-js`, which runs in an instance of its own. [`messages`] is all that the two share.
#![allow(clippy::unit_arg, reason = "`()` is the reply to a request that only has an effect")]

mod check;
mod command;
pub mod messages;
mod script;
mod server;
pub mod state;

use guest_kernel::protocol::{Language, Run};
use guest_kernel::{Process, Task, path};
use guest_wasi::Start;

pub use check::check;
pub use command::{VERSION, main};
pub use script::{Format, Script, without_preamble};
pub use server::settle;

/// The code of a process that runs the script of `run`, which counts as a file in the working directory.
pub fn run(process: Process, start: Start, run: Run) -> Task {
    let is_typescript = run.language == Language::TypeScript;
    let name = run.name.as_deref().unwrap_or(if is_typescript { "script.ts" } else { "script.js" });
    let file = path::join(&process.cwd(), path::basename(name.as_bytes()));
    let mut script = Script::new(&file, run.script.into_vec());
    script.is_typescript |= is_typescript;
    script.is_whole_run = true;
    script.format = Format::of_file(&file);
    script.args = [file].into_iter().chain(run.args.into_iter().map(|arg| arg.into_vec())).collect();
    Box::pin(server::run(process, start, script))
}
