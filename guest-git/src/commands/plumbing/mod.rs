//! The low-level subcommands that scripts use.

pub mod checks;
pub mod files;
pub mod history;
pub mod maintenance;
pub mod objects;
pub mod patch_id;
pub mod references;
pub mod rev_parse;
pub mod staging;
pub mod texts;

use crate::prelude::*;

/// The operands, and with `option` the records of standard input.
fn operands_and_input(args: &Args, option: &str) -> Result<Vec<String>> {
    let input = if args.has(option) { text::decode(&output::read_input()?) } else { String::new() };
    Ok(args.all_operands().into_iter().chain(input.split_terminator(args.terminator())).map(String::from).collect())
}
