//! `sed`. `parse` turns text into a `script`, and `run` plays that over the input.

mod command;
mod parse;
mod replacement;
mod run;
mod script;

pub use command::Sed;
