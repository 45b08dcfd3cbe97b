//! Commands that work on the names of files.

pub mod basename;
pub mod dirname;
pub mod readlink;
pub mod realpath;
pub mod which;
