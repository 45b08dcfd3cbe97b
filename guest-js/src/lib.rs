//! JavaScript for the guest: QuickJS, an event loop, Node's modules and the tools.
//!
//! Rust holds the engine, the loop and a small set of native functions. Node's API is written over
//! those in `js/`, and each of its modules is loaded when a script first uses it.

mod check;
mod engine;
mod event_loop;
mod instance;
mod library;
mod natives;
mod node;
mod script;
pub mod state;

use guest_kernel::{Process, Task, path};

pub use check::check;
pub use engine::{reclaim_memory, settle};
pub use node::PROGRAM;
use script::{Format, Script};

/// Call once for each new sandbox image. In WebAssembly it does ahead of time all that a first run would.
pub fn initialize() {
    state::set(Vec::new());
    if cfg!(target_family = "wasm") {
        engine::prepare();
    }
}

/// The code of a process that runs `source`, which counts as a file in the working directory.
pub fn run(process: Process, name: Option<&str>, source: Vec<u8>, args: Vec<Vec<u8>>) -> Task {
    let file = path::join(&process.cwd(), path::basename(name.unwrap_or("script.js").as_bytes()));
    let mut script = Script::new(&file, source);
    script.format = Format::of_file(&file);
    script.args = [file].into_iter().chain(args).collect();
    Box::pin(event_loop::run(process, script))
}
