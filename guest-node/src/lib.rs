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

use guest_kernel::{Process, Task, path};
use guest_wasi::Start;

pub use check::check;
pub use command::{VERSION, main};
pub use script::{Format, Script, without_preamble};
pub use server::settle;

/// The code of a process that runs `source`, which counts as a file in the working directory.
pub fn run(process: Process, start: Start, name: Option<&str>, source: Vec<u8>, args: Vec<Vec<u8>>) -> Task {
    let file = path::join(&process.cwd(), path::basename(name.unwrap_or("script.js").as_bytes()));
    let mut script = Script::new(&file, source);
    script.format = Format::of_file(&file);
    script.args = [file].into_iter().chain(args).collect();
    Box::pin(server::run(process, start, script))
}
