//! POSIX awk with gawk's extensions.
//!
//! `syntax` turns a program into a tree whose names are slots, `compile` flattens its statements, and `run` executes them.
//! Strings are shared slices, so
//! records and fields point into the buffer that was read, and cost no allocation.

mod command;
mod compile;
mod io;
mod record;
mod run;
mod syntax;
mod value;

use guest_toolkit::Declaration;

pub const COMMANDS: &[Declaration] = &[
    Declaration::of::<command::Awk>("awk"),
    Declaration::of::<command::Awk>("gawk"),
    Declaration::of::<command::Awk>("mawk"),
];
