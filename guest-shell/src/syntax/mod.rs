//! The bash language as text and as a tree. Nothing here runs anything or knows of the kernel.
//!
//! ```
//! let commands = guest_shell::syntax::parse(b"cd src && ls\necho done").unwrap();
//! assert_eq!(commands.0.len(), 2);
//! ```

pub mod arithmetic;
pub mod ast;
mod error;
mod parser;
pub mod printer;
pub(crate) mod tokens;

pub use error::SyntaxError;
pub use parser::{Aliases, MAX_NESTING, Parser};

/// Parses a whole script, with `extglob` on and no aliases.
pub fn parse(script: &[u8]) -> Result<ast::List, SyntaxError> {
    let mut parser = Parser::new(script, 1);
    parser.extglob = true;
    let mut items = Vec::new();
    while let Some(list) = parser.next_command()? {
        items.extend(list.0);
    }
    Ok(ast::List(items))
}
