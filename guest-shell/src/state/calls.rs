//! Functions, the calls in progress, and their arguments.

use std::cell::Cell;
use std::ops::Deref;
use std::rc::Rc;

use hashbrown::HashMap;

use super::{Attributes, Options};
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
    saved_options: Cell<Option<Options>>,
    /// How far the caller's `getopts` was into a cluster, after `local OPTIND`.
    saved_option_offset: Cell<Option<usize>>,
    /// For `BASH_ARGV`, under `extdebug`.
    pub arguments: Option<Positional>,
    caller: Option<Rc<Frame>>,
}

/// The calls in progress. A subshell shares its parent's frames, and never returns from them.
#[derive(Clone, Default)]
pub struct CallStack(Option<Rc<Frame>>);

impl CallStack {
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// The innermost first.
    pub fn frames(&self) -> impl Iterator<Item = &Frame> {
        std::iter::successors(self.0.as_deref(), |frame| frame.caller.as_deref())
    }

    pub fn push(&mut self, name: Rc<[u8]>, source: Rc<[u8]>, call_line: u32, arguments: Option<Positional>) {
        let (saved_options, saved_option_offset, caller) = (Cell::new(None), Cell::new(None), self.0.take());
        self.0 =
            Some(Rc::new(Frame { name, source, call_line, saved_options, saved_option_offset, arguments, caller }));
    }

    /// Puts back what the call saved, and gives the line that it was made from.
    pub fn pop(&mut self, options: &mut Options, option_offset: &mut usize) -> Option<u32> {
        let frame = self.0.take()?;
        *options = frame.saved_options.get().unwrap_or(*options);
        *option_offset = frame.saved_option_offset.get().unwrap_or(*option_offset);
        self.0 = frame.caller.clone();
        Some(frame.call_line)
    }

    /// `local -`. Only the first in a call counts.
    pub fn save_options(&self, options: Options) {
        if let Some(frame) = &self.0 {
            frame.saved_options.set(frame.saved_options.get().or(Some(options)));
        }
    }

    pub fn has_saved_options(&self) -> bool {
        self.0.as_ref().is_some_and(|frame| frame.saved_options.get().is_some())
    }

    /// `local OPTIND`
    pub fn save_option_offset(&self, offset: usize) {
        if let Some(frame) = &self.0 {
            frame.saved_option_offset.set(Some(offset));
        }
    }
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
