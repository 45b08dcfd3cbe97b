//! Functions, the calls in progress, and their arguments.

use std::ops::Deref;
use std::rc::Rc;

use hashbrown::HashMap;

use super::Attributes;
use crate::interpreter::Interpreter;
use crate::syntax::Parser;
use crate::syntax::ast::{Command, CommandKind};

pub type Functions = Rc<HashMap<Rc<[u8]>, Function>>;

#[derive(Clone)]
pub struct Function {
    pub name: Rc<[u8]>,
    pub body: Rc<Command>,
    /// The file that defined it.
    pub source: Rc<[u8]>,
    pub attributes: Attributes,
}

impl Function {
    /// Takes `text` only if it is one definition and nothing more. For `lines`, see [`Parser::lines`].
    pub fn body_of(text: &[u8], lines: Vec<(u32, u32)>) -> Option<Rc<Command>> {
        let mut parser = Parser::new(text, 1);
        (parser.extglob, parser.lines) = (true, lines);
        let list = parser.next_command().ok()??;
        let ([only], Ok(None)) = (&list.0[..], parser.next_command()) else { return None };
        let ([command], []) = (&only.first.commands[..], &only.rest[..]) else { return None };
        if let CommandKind::Function { body, .. } = &command.kind { Some(body.clone()) } else { None }
    }
}

/// A function call or a `source` in progress.
pub struct Frame {
    pub name: Rc<[u8]>,
    pub source: Rc<[u8]>,
    pub call_line: u32,
    /// The options to go back to on return, after `local -`.
    pub saved_options: std::cell::Cell<Option<super::Options>>,
    /// How far the caller's `getopts` was into a cluster, after `local OPTIND`.
    pub saved_option_offset: std::cell::Cell<Option<usize>>,
    /// For `BASH_ARGV`, under `extdebug`.
    pub arguments: Option<Positional>,
    pub caller: Option<Rc<Frame>>,
}

/// `$1` and up. Shifting moves nothing.
#[derive(Clone, Default)]
pub struct Positional {
    values: Rc<Vec<Vec<u8>>>,
    start: usize,
}

impl Positional {
    pub fn new(values: Vec<Vec<u8>>) -> Self {
        Self { values: Rc::new(values), start: 0 }
    }

    /// Drops the first `count`, if there are that many.
    pub fn shift(&mut self, count: usize) -> bool {
        let enough = count <= self.len();
        self.start += if enough { count } else { 0 };
        enough
    }

    /// All the values, unless a subshell still shares them.
    pub fn into_values(self) -> Option<Vec<Vec<u8>>> {
        Rc::into_inner(self.values)
    }

    /// Whether both came from the same `set` or call.
    pub fn shares_values(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.values, &other.values)
    }
}

impl Deref for Positional {
    type Target = [Vec<u8>];

    fn deref(&self) -> &Self::Target {
        &self.values[self.start..]
    }
}

impl Interpreter {
    /// The innermost first.
    pub fn frames(&self) -> impl Iterator<Item = &Frame> {
        std::iter::successors(self.context.frame.as_deref(), |frame| frame.caller.as_deref())
    }
}
