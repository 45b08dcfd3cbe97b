//! All that a command can read or change in one shell or subshell, short of running other commands in it.
//!
//! The parts are separate fields so that a function can take only those that it needs. What a part's type says of
//! its lifetime holds everywhere: [`PersistentState`] outlives a run, [`RunState`] ends with it, a subshell starts
//! with copies of both, and [`CurrentCommand`] is never inherited.

use std::fmt::Display;

use guest_kernel::{Descriptor, Errno, Process, Signal};

use crate::buffers::BufferPool;
use crate::expand;
use crate::flow::{Flow, Unwind};
use crate::io::{Io, Location};
use crate::limits::{MAX_TEXT, MAX_WORDS};
use crate::state::{Input, Options, PersistentState, RunState, Shopts};
use crate::variables::Element;

pub struct Context {
    pub process: Process,
    pub io: Io,
    pub state: PersistentState,
    pub run: RunState,
    pub command: CurrentCommand,
    pub buffers: BufferPool,
    /// Only `expand` can see into this.
    pub expansion: expand::Scratch,
}

/// What expanding a command leaves for running it, besides the arguments.
#[derive(Default)]
pub struct CurrentCommand {
    /// The `name=(...)` arguments of a declaration, each with its position on the command line.
    pub array_arguments: Vec<(usize, ArrayArgument)>,
    /// It has assignments before its name.
    pub has_own_assignments: bool,
    /// The status of its last command substitution.
    pub substitution_status: Option<u8>,
    /// The `/dev/fd` entries of process substitutions, also those of the commands around it. Each is closed when its
    /// own command ends.
    pub substitution_descriptors: Vec<Descriptor>,
}

#[derive(Clone)]
pub struct ArrayArgument {
    pub append: bool,
    pub elements: Vec<Element>,
}

impl Context {
    /// For a shell that is no subshell. `name` becomes `$0`.
    pub fn new(process: Process, mut state: PersistentState, name: &[u8], args: Vec<Vec<u8>>) -> Self {
        state.seconds_origin.get_or_insert((process.coarse_now() / 1_000_000_000) as i64);
        state.adopt_directory(&process);
        Self {
            io: Io::new(process.clone(), Location { source: name.into(), line: 0 }),
            run: RunState::new(&process, name, args),
            process,
            state,
            command: CurrentCommand::default(),
            buffers: BufferPool::default(),
            expansion: expand::Scratch::default(),
        }
    }

    /// The context of a subshell, in a new process that has not been started.
    #[inline]
    pub fn fork(&mut self) -> Flow<Self> {
        let process = self.fork_process()?;
        Ok(Self {
            io: Io::new(process.clone(), self.io.location.clone()),
            process,
            state: self.state.clone(),
            run: self.run.for_subshell(),
            command: CurrentCommand::default(),
            buffers: BufferPool::default(),
            expansion: self.expansion.for_subshell(),
        })
    }

    /// Reaching the limit on processes ends the whole group: a fork bomb would otherwise refill each free place.
    pub fn fork_process(&mut self) -> Flow<Process> {
        self.process.fork().map_err(|errno| {
            self.io.complain(format_args!("fork: {errno}"));
            if errno == Errno::ProcessLimit {
                self.process.signal_group(Signal::KILL);
            }
            Unwind::Exit(254)
        })
    }

    #[inline]
    pub fn option(&self, option: Options) -> bool {
        self.run.options.intersects(option)
    }

    #[inline]
    pub fn shopt(&self, option: Shopts) -> bool {
        self.state.shopts.intersects(option)
    }

    /// For the faults that `set -e` makes fatal even where the status is tested, such as a bad substitution.
    pub fn fail_gravely<T>(&mut self, message: impl Display) -> Flow<T> {
        self.io.complain(message);
        Err(if self.option(Options::ERREXIT) && self.io.builtin().is_none() { Unwind::Exit(1) } else { Unwind::Abort })
    }

    /// For the faults that end a script, such as an unset variable under `set -u`.
    pub fn fail_fatally<T>(&mut self, message: impl Display) -> Flow<T> {
        self.io.set_builtin(None);
        self.io.complain(message);
        let whole_command_string = self.run.invocation.input == Input::CommandString && self.run.level.is_main();
        Err(Unwind::Exit(if whole_command_string && !self.option(Options::ERREXIT) { 127 } else { 1 }))
    }

    /// Reports a limit. That ends the shell, since a script that carried on would only reach it again.
    pub fn exceeded(&mut self, what: &str, limit: impl Display) -> Unwind {
        self.io.complain(format_args!("{what} limit exceeded ({limit})"));
        Unwind::Exit(1)
    }

    #[inline]
    pub fn check_size(&mut self, bytes: usize) -> Flow<()> {
        if bytes > MAX_TEXT { Err(self.exceeded("expansion size", format_args!("{MAX_TEXT} bytes"))) } else { Ok(()) }
    }

    pub fn check_words(&mut self, count: usize) -> Flow<()> {
        if count > MAX_WORDS { Err(self.exceeded("expansion size", format_args!("{MAX_WORDS} words"))) } else { Ok(()) }
    }
}
