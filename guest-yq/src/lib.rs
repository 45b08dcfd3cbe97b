//! `yq`, in the manner of Mike Farah's, on the jq engine.
//!
//! `grammar` parses an expression into jq's syntax tree. `lower` gives that tree yq's meaning, and `together` applies
//! it to a list of documents. `builtins.jq` and `operators` have the functions that differ from jq's. `read`, `import`
//! and `tables` read documents, and `write` writes YAML as it was written.

mod build;
mod command;
mod grammar;
mod import;
mod lower;
mod operators;
mod read;
mod tables;
mod together;
mod write;

use guest_toolkit::Declaration;

pub const COMMANDS: &[Declaration] = &[Declaration::of::<command::Yq>("yq")];
