//! Bounds that turn a runaway script into a message, long before memory or the stack runs out.

/// The bytes in one variable, or in the expansion of one command.
pub const MAX_TEXT: usize = 64 << 20;
/// The words in the expansion of one command.
pub const MAX_WORDS: usize = 4_000_000;
/// Variables whose values are expressions that name further variables.
pub const MAX_EXPRESSION_DEPTH: u32 = 1024;
/// The same, counted over all of one expression, during which no other process runs.
pub const MAX_EXPRESSION_WORK: u32 = 200_000;
