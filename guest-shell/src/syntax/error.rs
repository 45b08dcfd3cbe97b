//! What is wrong with a script's text, and where.

use std::fmt;

/// A fault that stops parsing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    /// In bash's words, such as ``syntax error near unexpected token `fi'``.
    pub message: String,
    /// Counted from 1.
    pub line: u32,
    /// In characters, counted from 1.
    pub column: u32,
    /// The text of that line.
    pub source_line: String,
    /// The input ended too soon, so more of it might mend the fault.
    pub incomplete: bool,
    /// The fault is inside `name=(...)`. The parser has skipped that line, and can go on.
    pub skipped: bool,
}

impl fmt::Display for SyntaxError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}, column {}: {}", self.line, self.column, self.message)
    }
}

impl std::error::Error for SyntaxError {}
