//! What ends with a run. A subshell starts with a copy, and nothing that it does comes back.

use std::rc::Rc;

use guest_kernel::{Pid, Process};

use super::{CallStack, Jobs, Options, Positional, ProgramCache, Random, Trap, Traps};
use crate::syntax::ast::Command;

#[derive(Clone, Default)]
pub struct RunState {
    pub options: Options,
    pub invocation: Invocation,
    pub positional: Positional,
    pub calls: CallStack,
    pub last: LastCommand,
    pub enclosing: Enclosing,
    pub level: SubshellLevel,
    pub traps: Traps,
    pub jobs: Jobs,
    pub programs: ProgramCache,
    pub random: Random,
    /// How far `getopts` is into a cluster of letters.
    pub option_offset: usize,
}

impl RunState {
    pub fn new(process: &Process, name: &[u8], args: Vec<Vec<u8>>) -> Self {
        let positional = Positional::new(args);
        let invocation = Invocation {
            name: name.into(),
            arguments: positional.clone(),
            pid: process.pid(),
            parent_pid: process.parent_pid(),
            ..Invocation::default()
        };
        let last = LastCommand { argument: b"/usr/bin/bash".to_vec(), ..LastCommand::default() };
        Self { invocation, positional, last, ..Self::default() }
    }

    #[inline]
    pub fn for_subshell(&self) -> Self {
        let mut child = self.clone();
        child.traps.enter_subshell(|trap| match trap {
            Trap::Error => self.options.contains(Options::ERRTRACE),
            Trap::Debug | Trap::Return => self.options.contains(Options::FUNCTRACE),
            _ => false,
        });
        child.level.enter();
        child.random = Random::default();
        child
    }

    /// The status of a pipeline whose commands ended with these.
    pub fn pipeline_status(&self, statuses: &[u8]) -> u8 {
        let takes_last = !self.options.contains(Options::PIPEFAIL);
        statuses.iter().copied().rfind(|&status| status != 0 || takes_last).unwrap_or(0)
    }
}

/// How the shell was started. Its subshells see the same.
#[derive(Clone, Default)]
pub struct Invocation {
    /// `$0`
    pub name: Rc<[u8]>,
    pub input: Input,
    /// For `BASH_ARGV`.
    pub arguments: Positional,
    /// `$$`
    pub pid: Pid,
    pub parent_pid: Pid,
    /// `-r`, which cannot be undone.
    pub is_restricted: bool,
}

/// Where commands come from.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Input {
    #[default]
    File,
    CommandString,
    Stdin,
}

impl Input {
    /// What `$-` shows.
    pub fn letter(self) -> Option<u8> {
        match self {
            Self::File => None,
            Self::CommandString => Some(b'c'),
            Self::Stdin => Some(b's'),
        }
    }
}

#[derive(Clone, Default)]
pub struct LastCommand {
    /// The last to have started, outside traps: `$BASH_COMMAND`.
    pub started: Option<Rc<Command>>,
    /// `$?`
    pub status: u8,
    pub pipe_status: Vec<u8>,
    /// `$_`
    pub argument: Vec<u8>,
}

/// What the commands around the running one mean for it. Each puts back what it changed, however it ends.
#[derive(Clone, Copy, Default)]
pub struct Enclosing {
    pub loops: u32,
    /// The status is being tested, so a failure is no reason for `set -e` or the `ERR` trap.
    pub tests_status: bool,
    /// A pipe or a redirection feeds standard input, so background jobs keep it.
    pub feeds_input: bool,
    /// The substitutions and `eval`s, which `set -x` shows.
    pub trace_depth: usize,
}

/// How many subshells deep this is. A script can assign to `BASH_SUBSHELL`, which changes only what it is shown.
#[derive(Clone, Copy, Default)]
pub struct SubshellLevel {
    depth: u32,
    offset: i64,
}

impl SubshellLevel {
    pub fn is_main(self) -> bool {
        self.depth == 0
    }

    pub fn enter(&mut self) {
        self.depth += 1;
    }

    /// For the child processes that bash does not count.
    pub fn undo_enter(&mut self) {
        self.depth -= 1;
    }

    pub fn shown(self) -> i64 {
        self.offset.wrapping_add(self.depth.into())
    }

    pub fn show_as(&mut self, level: i64) {
        self.offset = level.wrapping_sub(self.depth.into());
    }
}
