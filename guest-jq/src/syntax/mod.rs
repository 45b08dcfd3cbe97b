//! From program text to a syntax tree.
pub mod ast;
mod grammar;
mod lexer;
mod parser;
mod terms;

pub use grammar::Grammar;
pub use lexer::Token;
pub use parser::{Parser, constant, infix, parse_module_in};
pub(crate) use parser::{parse_definition, parse_module};

use std::ops::Range;

/// A mistake found before the program runs.
#[derive(Debug)]
pub struct CompileError {
    message: String,
    span: Range<usize>,
}

pub type Compiled<T> = Result<T, CompileError>;

impl CompileError {
    pub fn new(message: impl Into<String>, span: &Range<usize>) -> Self {
        CompileError { message: message.into(), span: span.clone() }
    }

    /// The message, and the line of `source` with the mistake underlined.
    pub fn render(&self, source: &str, origin: &str) -> String {
        let start = source.floor_char_boundary(self.span.start.min(source.trim_end().len().saturating_sub(1)));
        let line_start = source[..start].rfind('\n').map_or(0, |at| at + 1);
        let line = source[line_start..].lines().next().unwrap_or_default();
        let (number, column) = (source[..start].matches('\n').count() + 1, start - line_start);
        let marks = "^".repeat(self.span.len().min(line.len().saturating_sub(column)).max(1));
        let (message, margin) = (&self.message, " ".repeat(column));
        format!("{message} at {origin}, line {number}, column {}:\n    {line}\n    {margin}{marks}", column + 1)
    }
}
