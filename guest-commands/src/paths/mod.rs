//! Commands that work on the names of files.

pub mod basename;
pub mod dirname;
