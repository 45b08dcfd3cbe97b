//! Commands that do arithmetic of any precision.

pub mod bc;
pub mod dc;
pub mod expr;
mod number;
