//! Running traps, waiting while signals may arrive, and the end of a shell.

use std::pin::pin;
use std::rc::Rc;
use std::task::Poll;

use guest_kernel::{Disposition, Exit, Process, Signal};

use crate::interpreter::{Boxed, Flow, Interpreter, Unwind, show};
use crate::state::{Options, Shopts, Trap, describe_signal};
use crate::syntax::ast::Command;
use crate::syntax::printer;

/// Signals that would end the shell, which it catches so as to run its `EXIT` trap first.
const FATAL: [Signal; 4] = [Signal::HUP, Signal::INT, Signal::PIPE, Signal::TERM];

impl Interpreter {
    /// Signals that are ignored when a shell starts stay so.
    pub fn keep_ignored_signals(&mut self) {
        for signal in Signal::all().filter(|&signal| self.process.disposition(signal) == Disposition::Ignore) {
            self.context.traps.set(Trap::Signal(signal), Some(Rc::default()));
            self.context.traps.fixed.push(signal);
        }
    }

    pub fn set_trap(&mut self, trap: Trap, action: Option<Rc<[u8]>>) {
        if let Trap::Signal(signal) = trap {
            if self.context.traps.fixed.contains(&signal) {
                return;
            }
            let disposition = action.as_deref().map_or(Disposition::Default, |action| {
                if action.is_empty() { Disposition::Ignore } else { Disposition::Catch }
            });
            self.process.set_disposition(signal, disposition);
        }
        self.context.traps.set(trap, action);
        let untrapped =
            if self.context.traps.get(Trap::Exit).is_some() { Disposition::Catch } else { Disposition::Default };
        for signal in FATAL {
            if self.context.traps.get(Trap::Signal(signal)).is_none()
                && self.process.disposition(signal) != Disposition::Ignore
            {
                self.process.set_disposition(signal, untrapped);
            }
        }
    }

    /// Runs the action of `trap`, if it has one, and returns its status. `$?` is left as it was.
    pub(super) fn run_trap(&mut self, trap: Trap) -> Boxed<'_> {
        Box::pin(async move {
            let traps = &mut self.context.traps;
            let action = traps.get(trap).filter(|_| traps.running.iter().all(|(running, _)| *running != trap)).cloned();
            let Some(action) = action else { return Ok(0) };
            let context = &mut self.context;
            context.traps.running.push((trap, context.status));
            let before = (context.status, context.line, context.pipe_status.clone(), context.tested);
            let line = if matches!(trap, Trap::Exit | Trap::Signal(_)) { 1 } else { context.line };
            let (builtin, nested) = (self.builtin.take(), usize::from(trap != Trap::Exit));
            self.trace_depth += nested;
            let outcome = self.run_text(&action, line, super::Origin::Trap).await;
            self.trace_depth -= nested;
            self.builtin = builtin;
            let context = &mut self.context;
            (context.status, context.line, context.pipe_status, context.tested) = before;
            context.traps.running.pop();
            outcome
        })
    }

    /// Makes `command` the current one, for `$LINENO` and `$BASH_COMMAND`, and runs the `DEBUG` trap.
    /// Returns false if the trap asks for the command to be skipped.
    #[inline]
    pub(super) async fn announce(&mut self, command: &Rc<Command>) -> Flow<bool> {
        self.context.line = command.line;
        if self.context.traps.running.is_empty() {
            self.context.command = Some(command.clone());
        }
        if !self.context.traps.is_empty()
            && self.context.traps.get(Trap::Debug).is_some()
            && !std::mem::take(&mut self.context.traps.announced)
        {
            let status = self.run_trap(Trap::Debug).await?;
            if status == 2 && self.shopt(Shopts::EXTDEBUG) && self.context.frame.is_some() {
                return Err(Unwind::Return(2));
            }
            return Ok(status == 0 || !self.shopt(Shopts::EXTDEBUG));
        }
        Ok(true)
    }

    /// The `DEBUG` trap also runs on entering a function that inherits it.
    pub(super) async fn announce_entry(&mut self, body: &Command) -> Flow {
        self.context.line = body.line;
        if self.context.traps.is_empty() { Ok(0) } else { self.run_trap(Trap::Debug).await }
    }

    pub(super) fn has_error_trap(&self) -> bool {
        self.context.traps.get(Trap::Error).is_some()
    }

    /// A command failed, and nothing tests its status.
    pub(super) async fn on_failure(&mut self, line: Option<u32>, trapped: bool) -> Flow<()> {
        if trapped {
            self.context.line = line.unwrap_or(self.context.line);
            self.run_trap(Trap::Error).await?;
        }
        if !self.option(Options::ERREXIT) {
            return Ok(());
        }
        // The `EXIT` trap of the main shell sees the calls that were in progress, but not their locals.
        if self.context.subshell_depth == 0 && self.context.traps.running.is_empty() {
            self.state.variables.drop_locals();
        }
        Err(Unwind::Exit(self.context.status))
    }

    /// Queues the signals that have traps. Any other was caught only for the sake of the `EXIT` trap.
    fn collect_signals(&mut self) -> Flow<()> {
        while let Some(signal) = self.process.take_signal() {
            if self.context.traps.get(Trap::Signal(signal)).is_none() {
                return Err(Unwind::Signalled(signal));
            }
            self.context.traps.deferred.push(signal);
        }
        Ok(())
    }

    pub async fn run_signal_traps(&mut self) -> Flow<()> {
        self.collect_signals()?;
        for signal in std::mem::take(&mut self.context.traps.deferred) {
            self.run_trap(Trap::Signal(signal)).await?;
        }
        Ok(())
    }

    /// Awaits `future`, unless a trapped signal comes first: then gives that signal.
    pub async fn unless_signalled<T>(&mut self, future: impl Future<Output = T>) -> Flow<Result<T, Signal>> {
        let mut future = pin!(future);
        let process = &self.process;
        let finished = std::future::poll_fn(|context| match future.as_mut().poll(context) {
            Poll::Pending if process.has_pending_signal() => Poll::Ready(None),
            progress => progress.map(Some),
        });
        if let Some(value) = finished.await {
            return Ok(Ok(value));
        }
        self.collect_signals()?;
        Ok(Err(self.context.traps.deferred.last().copied().unwrap_or(Signal::INT)))
    }

    /// Waits for a foreground child. Traps wait too.
    pub(super) async fn wait_for(&mut self, child: &Process) -> Flow {
        loop {
            if let Ok(exit) = self.unless_signalled(child.wait()).await? {
                self.killed_child = if let Exit::Signal(signal) = exit { Some((child.pid(), signal)) } else { None };
                return Ok(exit.status());
            }
        }
    }

    /// Says so if a signal ended the last foreground child. This waits until the command's redirections are undone.
    pub(super) fn report_killed_child(&mut self) {
        match self.killed_child.take() {
            Some((_, Signal::TERM)) => self.write_error("Terminated\n"),
            None | Some((_, Signal::INT | Signal::PIPE)) => {}
            Some((pid, signal)) => {
                let command = self.context.command.as_deref().map(printer::heading).unwrap_or_default();
                self.complain(format_args!("{pid:5} {:24}{}", describe_signal(signal), show(&command)));
            }
        }
    }

    /// Ends the shell from inside a function, whose locals, arguments and redirections the `EXIT` trap still sees.
    pub fn exit_in_place(&mut self, mut status: u8) -> Boxed<'_> {
        Box::pin(async move {
            if self.context.traps.running.iter().all(|(trap, _)| *trap != Trap::Exit) {
                status = self.finish(Ok(status)).await;
                self.context.traps.set(Trap::Exit, None);
            }
            Err(Unwind::Exit(status))
        })
    }

    /// Runs the `EXIT` trap, and gives the shell's status.
    pub async fn finish(&mut self, outcome: Flow) -> u8 {
        let status = match outcome {
            Ok(status) | Err(Unwind::Exit(status) | Unwind::Return(status)) => status,
            Err(Unwind::Break(_) | Unwind::Continue(_)) => 0,
            Err(Unwind::Signalled(signal)) => 128 + signal.number(),
            Err(_) => 1,
        };
        if self.context.traps.get(Trap::Exit).is_none() {
            return status;
        }
        (self.context.status, self.context.tested) = (status, false);
        self.context.traps.running.clear();
        match (self.run_trap(Trap::Exit).await, outcome) {
            (_, Err(Unwind::Signalled(signal))) => {
                self.process.set_disposition(signal, Disposition::Default);
                self.process.signal(signal);
                self.process.tick(0).await;
                status
            }
            (Err(Unwind::Exit(status)), _) => status,
            _ => status,
        }
    }
}
