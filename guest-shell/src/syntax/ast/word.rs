//! Words and the expansions inside them.

use std::rc::Rc;

use super::{List, Text};
use crate::syntax::arithmetic::Expression;

/// A word, with its quotes already resolved into a flag on each part.
#[derive(Debug, Default)]
pub struct Word {
    pub parts: Box<[Part]>,
    pub source: Text,
    /// There may be a command substitution in it, at any depth.
    pub runs_commands: bool,
    /// It may hold a brace expansion, which works on `source`.
    pub has_braces: bool,
    /// It always expands to one field, the text of its only part.
    pub is_constant: bool,
}

impl Word {
    /// The text of a word that is one literal, and whether that was quoted.
    pub fn as_literal(&self) -> Option<(&[u8], bool)> {
        match &*self.parts {
            [Part { kind: PartKind::Literal(text), quoted }] => Some((text, *quoted)),
            _ => None,
        }
    }
}

#[derive(Debug)]
pub struct Part {
    pub kind: PartKind,
    pub quoted: bool,
}

#[derive(Debug)]
pub enum PartKind {
    Literal(Text),
    /// What follows the `~`.
    Tilde(Text),
    /// `$name` or `${name}`
    Variable(Text),
    /// Any other `$x` or `${...}`
    Parameter(Box<Parameter>),
    /// `${!prefix*}`, or `${!prefix@}` if not `joined`
    Names {
        prefix: Text,
        joined: bool,
    },
    /// `$((...))`
    Arithmetic(Box<Arithmetic>),
    /// `$(...)` or backquotes
    Command(Rc<List>),
    /// `<(...)`, or `>(...)` if `writable`
    Process {
        body: Rc<List>,
        writable: bool,
    },
    /// An end of double quotes that hold only expansions, among them a list such as `$@`.
    ListQuote {
        opening: bool,
    },
    /// Malformed text, which bash reports only when it is reached. Holds the message.
    Invalid(Box<str>),
}

#[derive(Debug)]
pub struct Parameter {
    pub name: ParameterName,
    pub subscript: Option<Subscript>,
    /// `${!name}`
    pub indirect: bool,
    pub operation: Operation,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ParameterName {
    Variable(Text),
    /// `$0` and up
    Positional(usize),
    /// One of `@*#?-$!`
    Special(u8),
}

#[derive(Debug)]
pub enum Subscript {
    /// `[*]` if `joined`, else `[@]`
    All { joined: bool },
    /// An expression or a key: which one depends on the array.
    One(Arithmetic),
}

#[derive(Debug)]
pub enum Operation {
    Value,
    /// `${#name}`
    Length,
    /// `${!name[@]}`
    Keys,
    /// `-`, `=`, `?` or `+`; with a colon, empty counts as unset.
    Test {
        test: Test,
        colon: bool,
        operand: Word,
    },
    /// `#`, `##`, `%` or `%%`
    Remove {
        suffix: bool,
        longest: bool,
        pattern: Word,
    },
    Replace {
        place: Place,
        pattern: Word,
        replacement: Word,
    },
    Slice {
        offset: Arithmetic,
        length: Option<Arithmetic>,
    },
    /// The operator is `^`, `,` or `~`, and is doubled for `all`.
    ChangeCase {
        operator: u8,
        all: bool,
        pattern: Word,
    },
    /// The letter after `@`, which may be one that means nothing.
    Transform(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Test {
    Default,
    Assign,
    Require,
    Alternative,
}

/// Which matches `${name/pattern/text}` replaces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    First,
    All,
    Start,
    End,
}

/// Text that is expanded and then evaluated.
#[derive(Debug)]
pub struct Arithmetic {
    pub word: Word,
    /// The tree, with a slot for each expansion. It stands in for the text whenever they all give plain integers.
    pub compiled: Option<Expression>,
}
