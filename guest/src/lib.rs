//! The guest: wires the kernel, the shell, the commands and JavaScript together.

mod file_commands;
mod portable;
pub mod programs;
mod session;
#[cfg(target_family = "wasm")]
mod wasm;

pub use session::Session;
