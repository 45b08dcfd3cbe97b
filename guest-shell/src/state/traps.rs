//! The table of traps, and the signals that wait for theirs.
//!
//! The process catches exactly the signals that have an action, and while there is an `EXIT` trap also those that would
//! end it. [`Traps::install`] keeps the two in step. A trap never runs inside itself.

use std::collections::BTreeMap;
use std::pin::pin;
use std::rc::Rc;
use std::task::Poll;

use guest_kernel::{Disposition, Exit, Process, Signal};

use crate::flow::{Flow, Unwind};
use crate::text::parse_integer;

/// Signals that would end the shell, which it catches so as to run its `EXIT` trap first.
const FATAL: [Signal; 4] = [Signal::HUP, Signal::INT, Signal::PIPE, Signal::TERM];

/// In the order that `trap -p` lists them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trap {
    Exit,
    Signal(Signal),
    Debug,
    Error,
    Return,
}

impl Trap {
    pub fn parse(text: &[u8]) -> Option<Self> {
        match &text.trim_ascii().to_ascii_uppercase()[..] {
            b"EXIT" | b"SIGEXIT" => Some(Self::Exit),
            b"DEBUG" => Some(Self::Debug),
            b"ERR" => Some(Self::Error),
            b"RETURN" => Some(Self::Return),
            text if parse_integer(text) == Some(0) => Some(Self::Exit),
            text => Signal::parse(text).map(Self::Signal),
        }
    }

    pub fn name(self) -> String {
        match self {
            Self::Exit => "EXIT".into(),
            Self::Signal(signal) => format!("SIG{}", signal.name()),
            Self::Debug => "DEBUG".into(),
            Self::Error => "ERR".into(),
            Self::Return => "RETURN".into(),
        }
    }
}

type Actions = Rc<BTreeMap<Trap, Rc<[u8]>>>;

#[derive(Clone, Default)]
pub struct Traps {
    actions: Actions,
    /// A subshell lists its parent's traps until it sets one, so that `saved=$(trap)` works.
    of_parent: Option<Actions>,
    /// The traps being run, each with `$?` from before it.
    running: Vec<(Trap, u8)>,
    /// Signals that arrived while a command ran, and wait for it to end.
    deferred: Vec<Signal>,
    /// The parent has already run the `DEBUG` trap for this stage of its pipeline.
    announced: bool,
    /// The subshell was made for one simple command, so a program takes its place whatever traps it has.
    is_lone_command: bool,
    /// Signals that were ignored when the shell started, which `trap` cannot change.
    fixed: Vec<Signal>,
}

impl Traps {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.actions.is_empty()
    }

    /// Whether a program may take the shell's place for its last command: no trap could be missed.
    pub fn allow_replacement(&self) -> bool {
        self.is_lone_command || self.actions.values().all(|action| action.is_empty())
    }

    pub fn get(&self, trap: Trap) -> Option<&Rc<[u8]>> {
        self.actions.get(&trap)
    }

    /// Returns the action it replaces.
    pub fn set(&mut self, trap: Trap, action: Option<Rc<[u8]>>) -> Option<Rc<[u8]>> {
        self.of_parent = None;
        let actions = Rc::make_mut(&mut self.actions);
        match action {
            Some(action) => actions.insert(trap, action),
            None => actions.remove(&trap),
        }
    }

    pub fn listed(&self) -> Actions {
        self.of_parent.as_ref().unwrap_or(&self.actions).clone()
    }

    /// Drops what a subshell does not inherit: all but ignored signals and the traps that `keep` names.
    pub fn enter_subshell(&mut self, keep: impl Fn(Trap) -> bool) {
        self.deferred.clear();
        self.is_lone_command = false;
        if !self.is_empty() {
            self.of_parent = Some(self.listed());
            Rc::make_mut(&mut self.actions).retain(|trap, action| action.is_empty() || keep(*trap));
        }
    }

    /// Signals that are ignored when a shell starts stay so.
    pub fn keep_ignored_signals(&mut self, process: &Process) {
        for signal in Signal::all().filter(|&signal| process.disposition(signal) == Disposition::Ignore) {
            self.set(Trap::Signal(signal), Some(Rc::default()));
            self.fixed.push(signal);
        }
    }

    /// What `trap` does: [`Traps::set`], and the change to the process that goes with it.
    pub fn install(&mut self, process: &Process, trap: Trap, action: Option<Rc<[u8]>>) {
        if let Trap::Signal(signal) = trap {
            if self.fixed.contains(&signal) {
                return;
            }
            let disposition = action.as_deref().map_or(Disposition::Default, |action| {
                if action.is_empty() { Disposition::Ignore } else { Disposition::Catch }
            });
            process.set_disposition(signal, disposition);
        }
        self.set(trap, action);
        let untrapped = if self.get(Trap::Exit).is_some() { Disposition::Catch } else { Disposition::Default };
        for signal in FATAL {
            if self.get(Trap::Signal(signal)).is_none() && process.disposition(signal) != Disposition::Ignore {
                process.set_disposition(signal, untrapped);
            }
        }
    }

    /// Queues the signals that have traps. Any other was caught only for the sake of the `EXIT` trap.
    fn collect_signals(&mut self, process: &Process) -> Flow<()> {
        while let Some(signal) = process.take_signal() {
            if self.get(Trap::Signal(signal)).is_none() {
                return Err(Unwind::Signalled(signal));
            }
            self.deferred.push(signal);
        }
        Ok(())
    }

    /// Awaits `future`, unless a trapped signal comes first: then gives that signal.
    pub async fn unless_signalled<T>(
        &mut self,
        process: &Process,
        future: impl Future<Output = T>,
    ) -> Flow<Result<T, Signal>> {
        let mut future = pin!(future);
        let finished = std::future::poll_fn(|context| match future.as_mut().poll(context) {
            Poll::Pending if process.has_pending_signal() => Poll::Ready(None),
            progress => progress.map(Some),
        });
        if let Some(value) = finished.await {
            return Ok(Ok(value));
        }
        self.collect_signals(process)?;
        Ok(Err(self.deferred.last().copied().unwrap_or(Signal::INT)))
    }

    /// Waits for `child`, and keeps the signals that arrive meanwhile for later.
    pub async fn wait_for(&mut self, process: &Process, child: &Process) -> Flow<Exit> {
        loop {
            if let Ok(exit) = self.unless_signalled(process, child.wait()).await? {
                return Ok(exit);
            }
        }
    }

    #[inline]
    pub fn has_signals(&self, process: &Process) -> bool {
        process.has_pending_signal() || !self.deferred.is_empty()
    }

    /// The signals whose traps are to run now.
    pub fn take_signals(&mut self, process: &Process) -> Flow<Vec<Signal>> {
        self.collect_signals(process)?;
        Ok(std::mem::take(&mut self.deferred))
    }

    /// Gives the action to run, after which [`Traps::end`] is due. `status` is `$?`.
    pub fn begin(&mut self, trap: Trap, status: u8) -> Option<Rc<[u8]>> {
        let action = self.get(trap).filter(|_| self.status_before(trap).is_none())?.clone();
        self.running.push((trap, status));
        Some(action)
    }

    pub fn end(&mut self) {
        self.running.pop();
    }

    /// For a shell that exits from inside a trap.
    pub fn end_all(&mut self) {
        self.running.clear();
    }

    #[inline]
    pub fn is_any_running(&self) -> bool {
        !self.running.is_empty()
    }

    /// `$?` from before `trap` began, if it is running.
    pub fn status_before(&self, trap: Trap) -> Option<u8> {
        self.running.iter().find(|(running, _)| *running == trap).map(|(_, status)| *status)
    }

    /// Notes that this subshell runs only one command. If that is simple, its parent has announced it.
    pub fn dedicate(&mut self, is_simple: bool) {
        (self.announced, self.is_lone_command) = (is_simple, is_simple);
    }

    /// Whether the `DEBUG` trap is to run before the next command.
    #[inline]
    pub fn take_debug_turn(&mut self) -> bool {
        !self.is_empty() && self.get(Trap::Debug).is_some() && !std::mem::take(&mut self.announced)
    }
}
