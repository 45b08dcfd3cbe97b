//! One running shell or subshell. The other modules add their methods to [`Interpreter`].

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt::Display;
use std::pin::Pin;
use std::rc::Rc;

use guest_kernel::{Descriptor, Pid, Process, Signal};

use crate::expand::{PatternCache, Rerun};
use crate::state::{Frame, Functions, Job, Options, Positional, Shopts, Traps, Variables};
use crate::syntax::Aliases;
use crate::syntax::ast::Command;

const MAX_SPARES: usize = 32;
const MAX_SPARE_BYTES: usize = 128;

/// Why execution leaves the normal order. Any message has been printed already.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unwind {
    Break(u32),
    Continue(u32),
    Return(u8),
    Exit(u8),
    /// A signal ends the shell, once its `EXIT` trap has run.
    Signalled(Signal),
    /// An expansion or assignment failed. A builtin turns this into status 1; otherwise bash drops the rest of
    /// the command it last read, and goes on with the next.
    Abort,
    /// An `Abort` that gets past the builtin it came from.
    Discard,
    /// A builtin was used wrongly, and has status 2.
    Usage,
    /// `break 0`, which ends this many loops with status 1.
    BadBreak(u32),
    /// A command substitution has been started, for [`Interpreter::with_substitutions`] to wait for.
    Rerun,
}

impl Unwind {
    /// For a fault that no builtin may turn into a status.
    pub fn past_builtins(self) -> Self {
        if self == Self::Abort { Self::Discard } else { self }
    }
}

/// By default, an exit status.
pub type Flow<T = u8> = Result<T, Unwind>;

pub type Boxed<'a, T = u8> = Pin<Box<dyn Future<Output = Flow<T>> + 'a>>;

/// Programs by name: their paths, and how often each ran.
type Remembered = BTreeMap<Vec<u8>, (Vec<u8>, u32)>;

/// What outlives a run. Cloning it copies no table.
#[derive(Clone, Default)]
pub struct Lasting {
    pub variables: Variables,
    pub functions: Functions,
    pub aliases: Rc<Aliases>,
    pub shopts: Shopts,
    /// The working directory as it was reached, links and all.
    pub directory: Rc<[u8]>,
    /// What `pushd` saved, the newest first.
    pub directory_stack: Rc<Vec<Vec<u8>>>,
    pub disabled_builtins: Rc<Vec<Vec<u8>>>,
    /// The second from which `$SECONDS` counts, once the shell has run.
    pub seconds_origin: Option<i64>,
}

/// What a subshell takes from its parent, besides [`Lasting`].
#[derive(Clone, Default)]
pub struct Context {
    pub options: Options,
    /// `$0`
    pub script_name: Rc<[u8]>,
    /// The file that the running code came from.
    pub source_name: Rc<[u8]>,
    /// The letter that `$-` shows for where commands come from: `c` or `s`.
    pub input_letter: Option<u8>,
    pub positional: Positional,
    /// The arguments that the shell started with, for `BASH_ARGV`.
    pub script_arguments: Positional,
    pub frame: Option<Rc<Frame>>,
    pub status: u8,
    pub pipe_status: Vec<u8>,
    /// `$_`
    pub last_argument: Vec<u8>,
    pub line: u32,
    pub command: Option<Rc<Command>>,
    /// `$$`
    pub shell_pid: Pid,
    pub parent_pid: Pid,
    pub last_background: Option<Process>,
    /// `$!` is a process substitution, not a job.
    pub last_is_substitution: bool,
    /// An enclosing pipe or redirection feeds standard input, so background jobs keep it.
    pub input_redirected: bool,
    pub subshell_depth: u32,
    /// What an assignment to `BASH_SUBSHELL` added to it.
    pub subshell_origin: i64,
    pub loop_depth: u32,
    /// The status is being tested, so a failure is no reason for `set -e` or the `ERR` trap.
    pub tested: bool,
    /// `set -r`, which cannot be undone.
    pub is_restricted: bool,
    pub traps: Traps,
    pub jobs: Rc<Vec<Job>>,
    /// The state behind `$RANDOM` and its last value, once seeded.
    pub random: Option<(u32, u32)>,
    /// How far `getopts` is into a cluster of letters.
    pub option_offset: usize,
    pub hashed: Rc<Remembered>,
    pub patterns: PatternCache,
}

pub struct Interpreter {
    pub process: Process,
    pub state: Lasting,
    pub context: Context,
    /// What the running builtin has printed.
    pub output: Vec<u8>,
    /// Buffers that earlier commands have finished with.
    pub spare_texts: Vec<Vec<u8>>,
    pub spare_list: Vec<Vec<u8>>,
    /// The running builtin's name, for its messages.
    pub builtin: Option<&'static str>,
    /// The `name=(...)` arguments of a declaration, by position.
    pub array_arguments: crate::builtins::ArrayArguments,
    /// The command being started has assignments before its name.
    pub has_own_assignments: bool,
    /// The status of the last command substitution in the current command.
    pub substitution_status: Option<u8>,
    /// Present inside [`Interpreter::with_substitutions`].
    pub rerun: Option<Box<Rerun>>,
    /// The `/dev/fd` entries of process substitutions, closed when their command ends.
    pub substitution_descriptors: Vec<Descriptor>,
    /// How many substitutions and `eval`s enclose the command, which `set -x` shows.
    pub trace_depth: usize,
    /// The last compound command failed before it began, so nothing inside it answers for that.
    pub redirection_failed: bool,
    /// The last foreground child, if a signal ended it.
    pub killed_child: Option<(Pid, Signal)>,
    pub depth: u32,
    pub expression_depth: u32,
    /// How many values the outermost expression has led to.
    pub expression_work: u32,
    /// This is `/usr/bin/echo` or the like, so messages name no script.
    pub standalone: bool,
}

/// Bytes as they appear in a message.
pub fn show(text: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(text)
}

pub fn decimal(number: impl itoa::Integer) -> Vec<u8> {
    itoa::Buffer::new().format(number).into()
}

/// A decimal integer, with blanks allowed around it.
pub fn parse_integer(text: &[u8]) -> Option<i64> {
    str::from_utf8(text.trim_ascii()).ok()?.parse().ok()
}

impl Interpreter {
    pub fn new(process: Process, state: Lasting, context: Context) -> Self {
        Self {
            process,
            state,
            context,
            output: Vec::new(),
            spare_texts: Vec::new(),
            spare_list: Vec::new(),
            builtin: None,
            array_arguments: Vec::new(),
            has_own_assignments: false,
            substitution_status: None,
            rerun: None,
            substitution_descriptors: Vec::new(),
            trace_depth: 0,
            redirection_failed: false,
            killed_child: None,
            depth: 0,
            expression_depth: 0,
            expression_work: 0,
            standalone: false,
        }
    }

    #[inline]
    pub fn option(&self, option: Options) -> bool {
        self.context.options.intersects(option)
    }

    #[inline]
    pub fn shopt(&self, option: Shopts) -> bool {
        self.state.shopts.intersects(option)
    }

    /// Keeps a small buffer for a later expansion. Allocation is much of what a short command costs.
    #[inline]
    pub fn recycle(&mut self, mut text: Vec<u8>) {
        if self.spare_texts.len() < MAX_SPARES && (1..=MAX_SPARE_BYTES).contains(&text.capacity()) {
            text.clear();
            self.spare_texts.push(text);
        }
    }

    pub fn recycle_list(&mut self, mut texts: Vec<Vec<u8>>) {
        if texts.capacity() <= MAX_SPARES {
            texts.drain(..).rev().for_each(|text| self.recycle(text));
            self.spare_list = texts;
        }
    }

    pub fn print(&mut self, text: impl AsRef<[u8]>) {
        self.output.extend_from_slice(text.as_ref());
    }

    pub fn print_line(&mut self, pieces: &[&[u8]]) {
        pieces.iter().for_each(|piece| self.print(piece));
        self.output.push(b'\n');
    }

    /// Writes to standard error, after whatever the running builtin has printed.
    pub fn write_error(&mut self, text: impl AsRef<[u8]>) {
        let output = std::mem::take(&mut self.output);
        if self.is_repeating() {
            return;
        }
        for (descriptor, text) in [(1, &output[..]), (2, text.as_ref())] {
            // There is nowhere left to report a failure to.
            let _ = self.process.file(descriptor).and_then(|file| file.write_now(text));
        }
    }

    /// Prints a message with the script's name, the line and the running builtin before it.
    pub fn complain(&mut self, message: impl Display) {
        let place = match self.standalone {
            true => String::new(),
            false => format!("{}: line {}: ", show(&self.context.source_name), self.context.line),
        };
        let builtin = self.builtin.map(|name| format!("{name}: ")).unwrap_or_default();
        self.write_error(format!("{place}{builtin}{message}\n"));
    }

    pub fn fail<T>(&mut self, message: impl Display) -> Flow<T> {
        self.complain(message);
        Err(Unwind::Abort)
    }

    /// For the faults that `set -e` makes fatal even where the status is tested, such as a bad substitution.
    pub fn fail_gravely<T>(&mut self, message: impl Display) -> Flow<T> {
        self.complain(message);
        Err(if self.option(Options::ERREXIT) && self.builtin.is_none() { Unwind::Exit(1) } else { Unwind::Abort })
    }

    /// For the faults that end a script, such as an unset variable under `set -u`.
    pub fn fail_fatally<T>(&mut self, message: impl Display) -> Flow<T> {
        self.builtin = None;
        self.complain(message);
        let whole_command_string = self.context.input_letter == Some(b'c') && self.context.subshell_depth == 0;
        Err(Unwind::Exit(if whole_command_string && !self.option(Options::ERREXIT) { 127 } else { 1 }))
    }
}
