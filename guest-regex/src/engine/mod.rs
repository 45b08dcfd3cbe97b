//! The two ways to match a tree.
pub mod automata;
pub mod backtrack;
pub mod program;
