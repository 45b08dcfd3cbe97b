//! Commands that look through trees of files.

pub mod find;
pub mod grep;
pub mod rg;
pub mod xargs;
