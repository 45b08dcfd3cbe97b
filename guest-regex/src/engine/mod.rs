//! The two ways to match a tree, and one for a long list of strings.
pub mod automata;
pub mod backtrack;
pub mod pausing;
pub mod program;
mod starts;
pub mod words;
