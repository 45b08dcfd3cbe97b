//! The points at which a language that is close to jq's may differ from it.
use super::ast::Tree;
use super::{Compiled, Parser, Token};

/// Each method's default is jq's own way.
pub trait Grammar {
    /// A token that `text` starts with, and its length, to be preferred to jq's.
    fn token<'s>(&self, _text: &'s str) -> Option<(Token<'s>, usize)> {
        None
    }

    /// Whether `\d` in a string is two characters, rather than an error.
    fn keeps_unknown_escapes(&self) -> bool {
        false
    }

    /// A whole expression, as inside parentheses.
    fn expression(&self, parser: &mut Parser) -> Compiled<Tree> {
        parser.commas_and_pipes()
    }

    /// A term, before any suffix.
    fn term(&self, parser: &mut Parser) -> Compiled<Tree> {
        parser.term()
    }

    /// A key and its value, inside braces.
    fn member(&self, parser: &mut Parser) -> Compiled<(Tree, Tree)> {
        parser.member()
    }
}

pub struct Jq;

impl Grammar for Jq {}
