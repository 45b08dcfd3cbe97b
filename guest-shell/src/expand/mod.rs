//! Expansion: from words to strings, patterns, numbers and fields.
//!
//! The work is synchronous. Only a word that runs commands takes the asynchronous path of [`word`], which awaits
//! each substitution and hands every other part to the same code.

mod arithmetic;
mod braces;
mod buffer;
mod characters;
mod operators;
mod parameter;
mod pathnames;
mod patterns;
mod prompt;
mod rerun;
mod separators;
mod word;

pub use buffer::{Buffer, Mode};

pub use patterns::PatternCache;
pub use rerun::Rerun;
pub use separators::Separators;
