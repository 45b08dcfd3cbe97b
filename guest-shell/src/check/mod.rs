//! Lists what a script uses, without running it. The result is advice: nothing is enforced by it.
//!
//! It calls a command missing, or a path refused, only when that is certain. The rest is [`Item::Unknown`].

mod commands;
mod paths;
mod urls;
mod walk;

use std::collections::BTreeSet;

use guest_kernel::Process;
use guest_kernel::protocol::check::{Item, Use};

use crate::Shell;
use crate::state::PersistentState;
use crate::syntax::Parser;
use crate::text::show;

/// Code inside a string inside code is followed this deep.
const MAX_QUOTED_DEPTH: usize = 8;

/// A word's text, or `None` if only running could tell it.
type Known = Option<Vec<u8>>;

/// What `script` would use if `shell` ran it, in order of appearance.
///
/// `tool_use` describes a `tool` command, given the words after `tool`.
pub fn check(process: &Process, shell: &Shell, script: &[u8], tool_use: &dyn Fn(&[Known]) -> Item) -> Vec<Use> {
    let mut checker = Checker {
        process,
        state: shell.state(),
        tool_use,
        uses: Vec::new(),
        line: 1,
        depth: 0,
        provided: BTreeSet::new(),
        may_define: false,
    };
    checker.script(&crate::shell::clean_script(script));
    checker.finish()
}

struct Checker<'a> {
    process: &'a Process,
    state: PersistentState,
    tool_use: &'a dyn Fn(&[Known]) -> Item,
    uses: Vec<Use>,
    line: u32,
    depth: usize,
    /// Names that the script defines, or tests for before use.
    provided: BTreeSet<String>,
    /// It runs code that cannot be seen or changes `PATH`, so any name might come to exist.
    may_define: bool,
}

impl Checker<'_> {
    fn script(&mut self, text: &[u8]) {
        if self.depth > MAX_QUOTED_DEPTH {
            return self.hidden_code("deeply quoted code");
        }
        self.depth += 1;
        let line = self.line;
        let mut parser = Parser::new(text, line);
        parser.extglob = true;
        while let Some(parsed) = parser.next_command().transpose() {
            match parsed {
                Ok(list) => self.list(&list),
                Err(error) => {
                    self.uses.push(Use {
                        line: error.line,
                        item: Item::SyntaxError { column: error.column, message: error.message },
                    });
                    break;
                }
            }
        }
        self.line = line;
        self.depth -= 1;
    }

    fn add(&mut self, item: Item) {
        self.uses.push(Use { line: self.line, item });
    }

    fn hidden_code(&mut self, what: &str) {
        self.may_define = true;
        self.add(Item::Unknown(what.into()));
    }

    fn provide(&mut self, name: &[u8]) {
        self.provided.insert(show(name).into());
    }

    /// A name may be defined after the line that uses it, so missing commands are settled last.
    fn finish(mut self) -> Vec<Use> {
        let has_handler = self.provided.contains("command_not_found_handle");
        for Use { item, .. } in &mut self.uses {
            match item {
                Item::Command { name, exists } if self.provided.contains(name) => *exists = true,
                Item::Command { name, exists: false } if self.may_define || has_handler => {
                    *item = Item::Unknown(format!("`{name}` exists only if the script provides it"));
                }
                _ => {}
            }
        }
        self.uses.dedup();
        self.uses
    }
}
