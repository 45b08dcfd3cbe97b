//! The guest: wires the kernel, the shell, the commands and JavaScript together.

mod file_commands;
mod host_commands;
#[cfg(target_family = "wasm")]
mod instances;
mod portable;
pub mod programs;
mod python;
mod session;
#[cfg(target_family = "wasm")]
mod wasm;
mod wrong_language;

pub use session::Session;
