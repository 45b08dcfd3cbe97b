//! Commands that filter and make text.

pub mod yes;
