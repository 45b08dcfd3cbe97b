//! Simple commands: the order of their expansions, assignments and redirections, and what their name runs.

use std::rc::Rc;

use super::{Interpreter, arguments, assignments};
use crate::flow::{Flow, Unwind};
use crate::redirect::Saved;
use crate::state::Options;
use crate::syntax::Parser;
use crate::syntax::ast::{Argument, Command, CommandKind, SimpleCommand};
use crate::syntax::tokens::is_assignable;
use crate::{builtins, redirect, trace, variables};

impl Interpreter {
    pub(super) async fn run_simple(&mut self, command: &Rc<Command>, simple: &SimpleCommand, last: bool) -> Flow {
        if !self.announce(command).await? {
            return Ok(0);
        }
        let regrouped = if self.cx.option(Options::KEYWORD) { self.with_keywords_first(simple) } else { None };
        let simple = match regrouped.as_ref().map(|command| &command.kind) {
            Some(CommandKind::Simple(regrouped)) => regrouped,
            _ => simple,
        };
        self.cx.command.substitution_status = None;
        let args = if simple.arguments.is_empty() {
            Vec::new()
        } else {
            arguments::expand_all(&mut self.cx, &simple.arguments).await?
        };
        if args.is_empty() {
            return assignments::run_alone(&mut self.cx, command, simple).await;
        }
        self.cx.command.has_own_assignments = !simple.assignments.is_empty();
        if simple.assignments.is_empty() && command.redirections.is_empty() {
            trace::words(&mut self.cx, &args).await;
            return self.run_words(args, last).await;
        }
        let mark = self.cx.state.variables.enter(false);
        let outcome = Box::pin(self.run_in_setting(command, simple, args, last)).await;
        self.cx.state.variables.leave(mark);
        outcome
    }

    /// Under `set -k` an assignment counts wherever it stands. Gives `None` if none stands among the arguments.
    #[cold]
    fn with_keywords_first(&self, simple: &SimpleCommand) -> Option<Rc<Command>> {
        let (late, words): (Vec<_>, Vec<_>) = simple
            .arguments
            .iter()
            .map(Argument::source)
            .partition(|word| memchr::memchr(b'=', word).is_some_and(|at| is_assignable(&word[..at])));
        if late.is_empty() {
            return None;
        }
        let early = simple.assignments.iter().map(|assignment| &*assignment.source);
        let text = early.chain(late).chain(words).collect::<Vec<_>>().join(&b' ');
        let mut parser = Parser::new(&text, self.cx.io.location.line);
        parser.extglob = true;
        parser.next_command().ok()??.0.first()?.first.commands.first().cloned()
    }

    /// Runs a command with its temporary assignments and its redirections.
    async fn run_in_setting(
        &mut self,
        command: &Command,
        simple: &SimpleCommand,
        args: Vec<Vec<u8>>,
        last: bool,
    ) -> Flow {
        let special = self.cx.option(Options::POSIX) && builtins::is_special(&args[0]);
        for assignment in &simple.assignments {
            assignments::bind_temporarily(&mut self.cx, assignment).await?;
        }
        trace::words(&mut self.cx, &args).await;
        let redirected = if command.redirections.is_empty() {
            Ok(Saved::new())
        } else {
            self.redirect_simple(command, simple, &args[0]).await?
        };
        let saved = match redirected {
            Ok(saved) => saved,
            Err(status) => return if special { Err(Unwind::Exit(status)) } else { Ok(status) },
        };
        let keeps_redirections =
            args.iter().map(Vec::as_slice).filter(|arg| !matches!(*arg, b"command" | b"--")).eq([b"exec"]);
        let outcome = self.run_words(args, last).await;
        if !keeps_redirections {
            redirect::restore(&self.cx, saved);
        }
        for name in simple.assignments.iter().map(|assignment| &assignment.name) {
            if special {
                self.cx.state.variables.make_permanent(name);
            }
            if **name == *b"PATH" {
                variables::note_change(&mut self.cx, name);
            }
        }
        outcome
    }

    /// The words of a redirection do not see the command's assignments. For a program bash expands them in the
    /// child, so neither their side effects nor their errors reach the shell. A failure gives the command's status.
    async fn redirect_simple(
        &mut self,
        command: &Command,
        simple: &SimpleCommand,
        name: &[u8],
    ) -> Flow<Result<Saved, u8>> {
        let in_child =
            builtins::find_enabled(&self.cx.state, name).is_none() && !self.cx.state.functions().contains_key(name);
        let variables = &mut self.cx.state.variables;
        let names = simple.assignments.iter().map(|assignment| &assignment.name);
        let hidden: Vec<_> = names.map(|name| (name, variables.set_aside(name, variables.depth() - 1))).collect();
        let before = in_child.then(|| variables.clone());
        let redirected = redirect::apply(&mut self.cx, &command.redirections).await;
        before.into_iter().for_each(|before| self.cx.state.variables.go_back_to(before));
        hidden.into_iter().for_each(|(name, variables)| self.cx.state.variables.put_back(name, variables));
        match redirected {
            Err(Unwind::Exit(status)) if in_child => Ok(Err(status)),
            Err(_) if in_child => Ok(Err(1)),
            redirected => Ok(redirected?.ok_or(1)),
        }
    }

    /// Runs a function, a builtin or a program. There is at least one argument.
    async fn run_words(&mut self, mut args: Vec<Vec<u8>>, last: bool) -> Flow {
        let shadowed = self.cx.option(Options::POSIX) && builtins::is_special(&args[0]);
        let function = self.cx.state.functions().get(&args[0][..]).filter(|_| !shadowed).cloned();
        if function.is_none()
            && let Some(builtin) = builtins::find_enabled(&self.cx.state, &args[0])
        {
            let outcome = self.run_builtin(builtin, &args).await;
            args.last_mut().into_iter().for_each(|last| std::mem::swap(last, &mut self.cx.run.last.argument));
            self.cx.buffers.recycle_list(args);
            return outcome;
        }
        let mut last_argument = self.cx.buffers.text();
        last_argument.extend_from_slice(args.last().map_or(b"", Vec::as_slice));
        let outcome = match function {
            Some(function) => self.call_function(function, args).await,
            None => self.run_program(args, None, last).await,
        };
        std::mem::swap(&mut self.cx.run.last.argument, &mut last_argument);
        self.cx.buffers.recycle(last_argument);
        outcome
    }
}
