//! WebAssembly instances of the guest and its programs, and all that they import.
//!
//! Nothing here has authority: an instance gets only steps, and the journalled time, randomness and memory of its link.

pub(crate) mod config;
mod dirty;
mod guest;
mod image;
mod imports;
mod journal;
mod link;
mod pools;
pub(crate) mod preinit;
mod programs;
mod trap;
mod wasi;

pub(crate) use guest::{Code, Fault, Instance};
pub(crate) use image::Image;
pub(crate) use imports::{Host, link};
pub(crate) use journal::{Entry, Recorder, split_entry};
#[cfg(target_os = "linux")]
pub(crate) use link::Inputs;
pub(crate) use link::{Link, SharedInputs};
pub(crate) use pools::{FIRST_POOL_SLOTS, PooledCode, Pools, ProgramPool, ProgramSlot};
pub(crate) use programs::{ProgramCode, Surprises, Terms, initialize_program, require_command};
pub(crate) use trap::Trap;

/// Asked, after every tick's worth of guest work, whether to give up.
pub(crate) type MustEnd<'a> = &'a mut (dyn FnMut() -> bool + Send);

/// The native stacks that are live in a machine.
#[derive(Clone, Copy, Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct Stacks {
    /// It is inside a blocking import.
    pub kernel: bool,
    /// One may outlast its run, if it has `state` to save.
    pub programs: bool,
}
