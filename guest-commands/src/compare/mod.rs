//! Commands that find and apply the differences between files.

pub mod cmp;
pub mod diff;
pub mod patch;
