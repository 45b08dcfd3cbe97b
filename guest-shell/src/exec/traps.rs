//! Running traps, waiting while signals may arrive, and the end of a shell.

use std::rc::Rc;

use guest_kernel::{Disposition, Exit, Process, Signal};

use super::{Interpreter, Origin};
use crate::flow::{Boxed, Flow, Unwind};
use crate::state::{Options, Shopts, Trap, describe_signal};
use crate::syntax::ast::Command;
use crate::syntax::printer;
use crate::text::show;

impl Interpreter {
    /// Runs the action of `trap`, if it has one, and returns its status. `$?` is left as it was.
    pub(super) fn run_trap(&mut self, trap: Trap) -> Boxed<'_> {
        Box::pin(async move {
            let Some(action) = self.cx.run.traps.begin(trap, self.cx.run.last.status) else { return Ok(0) };
            let before = (
                self.cx.run.last.status,
                self.cx.io.location.line,
                self.cx.run.last.pipe_status.clone(),
                self.cx.run.enclosing.tests_status,
            );
            let line = if matches!(trap, Trap::Exit | Trap::Signal(_)) { 1 } else { self.cx.io.location.line };
            let (builtin, nested) = (self.cx.io.set_builtin(None), usize::from(trap != Trap::Exit));
            self.cx.run.enclosing.trace_depth += nested;
            let outcome = self.run_text(&action, line, Origin::Trap).await;
            self.cx.run.enclosing.trace_depth -= nested;
            self.cx.io.set_builtin(builtin);
            (
                self.cx.run.last.status,
                self.cx.io.location.line,
                self.cx.run.last.pipe_status,
                self.cx.run.enclosing.tests_status,
            ) = before;
            self.cx.run.traps.end();
            outcome
        })
    }

    /// Makes `command` the current one, for `$LINENO` and `$BASH_COMMAND`, and runs the `DEBUG` trap.
    /// Returns false if the trap asks for the command to be skipped.
    #[inline]
    pub(super) async fn announce(&mut self, command: &Rc<Command>) -> Flow<bool> {
        self.cx.io.location.line = command.line;
        if !self.cx.run.traps.is_any_running() {
            self.cx.run.last.started = Some(command.clone());
        }
        if self.cx.run.traps.take_debug_turn() {
            let status = self.run_trap(Trap::Debug).await?;
            if status == 2 && self.cx.shopt(Shopts::EXTDEBUG) && !self.cx.run.calls.is_empty() {
                return Err(Unwind::Return(2));
            }
            return Ok(status == 0 || !self.cx.shopt(Shopts::EXTDEBUG));
        }
        Ok(true)
    }

    /// The `DEBUG` trap also runs on entering a function that inherits it.
    pub(super) async fn announce_entry(&mut self, body: &Command) -> Flow {
        self.cx.io.location.line = body.line;
        if self.cx.run.traps.is_empty() { Ok(0) } else { self.run_trap(Trap::Debug).await }
    }

    pub(super) fn has_error_trap(&self) -> bool {
        self.cx.run.traps.get(Trap::Error).is_some()
    }

    /// A command failed, and nothing tests its status.
    pub(super) async fn on_failure(&mut self, line: Option<u32>, trapped: bool) -> Flow<()> {
        if trapped {
            self.cx.io.location.line = line.unwrap_or(self.cx.io.location.line);
            self.run_trap(Trap::Error).await?;
        }
        if !self.cx.option(Options::ERREXIT) {
            return Ok(());
        }
        // The `EXIT` trap of the main shell sees the calls that were in progress, but not their locals.
        if self.cx.run.level.is_main() && !self.cx.run.traps.is_any_running() {
            self.cx.state.variables.drop_locals();
        }
        Err(Unwind::Exit(self.cx.run.last.status))
    }

    pub async fn run_signal_traps(&mut self) -> Flow<()> {
        for signal in self.cx.run.traps.take_signals(&self.cx.process)? {
            self.run_trap(Trap::Signal(signal)).await?;
        }
        Ok(())
    }

    /// Waits for a foreground child. Traps wait too.
    pub(super) async fn wait_for(&mut self, child: &Process) -> Flow {
        let exit = self.cx.run.traps.wait_for(&self.cx.process, child).await?;
        self.killed_child = if let Exit::Signal(signal) = exit { Some((child.pid(), signal)) } else { None };
        Ok(exit.status())
    }

    /// Says so if a signal ended the last foreground child. This waits until the command's redirections are undone.
    pub(super) fn report_killed_child(&mut self) {
        match self.killed_child.take() {
            Some((_, Signal::TERM)) => self.cx.io.write_error("Terminated\n"),
            None | Some((_, Signal::INT | Signal::PIPE)) => {}
            Some((pid, signal)) => {
                let command = self.cx.run.last.started.as_deref().map(printer::heading).unwrap_or_default();
                self.cx.io.complain(format_args!("{pid:5} {:24}{}", describe_signal(signal), show(&command)));
            }
        }
    }

    /// Ends the shell from inside a function, whose locals, arguments and redirections the `EXIT` trap still sees.
    pub fn exit_in_place(&mut self, mut status: u8) -> Boxed<'_> {
        Box::pin(async move {
            if self.cx.run.traps.status_before(Trap::Exit).is_none() {
                status = self.finish(Ok(status)).await;
                self.cx.run.traps.set(Trap::Exit, None);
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
        if self.cx.run.traps.get(Trap::Exit).is_none() {
            return status;
        }
        (self.cx.run.last.status, self.cx.run.enclosing.tests_status) = (status, false);
        self.cx.run.traps.end_all();
        match (self.run_trap(Trap::Exit).await, outcome) {
            (_, Err(Unwind::Signalled(signal))) => {
                self.cx.process.set_disposition(signal, Disposition::Default);
                self.cx.process.signal(signal);
                self.cx.process.tick(0).await;
                status
            }
            (Err(Unwind::Exit(status)), _) => status,
            _ => status,
        }
    }
}
