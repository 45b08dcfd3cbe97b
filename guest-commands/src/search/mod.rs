//! Commands that look through trees of files.

pub mod find;
pub mod xargs;
