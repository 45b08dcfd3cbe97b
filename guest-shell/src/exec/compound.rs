//! Compound commands. Each kind has a future of its own, so that entering one allocates no more than it needs.

use std::ops::ControlFlow;
use std::rc::Rc;

use guest_text::utf8;

use super::Interpreter;
use crate::expand::Mode;
use crate::flow::{Boxed, Flow, Unwind};
use crate::state::{Attributes, Function, Input, Options, Trap, Value};
use crate::syntax::ast::{Arithmetic, ArmEnding, CaseArm, Command, CommandKind, List, Word, WordLoop};
use crate::syntax::tokens::is_name;
use crate::text::{parse_integer, show};
use crate::{conditional, expand, redirect, trace, variables};

/// What a loop does after its body or its condition: go on, or end with a status.
fn after_iteration(outcome: Flow) -> Flow<ControlFlow<u8, u8>> {
    match outcome {
        Err(Unwind::Break(1)) => Ok(ControlFlow::Break(0)),
        Err(Unwind::Continue(1)) => Ok(ControlFlow::Continue(0)),
        Err(Unwind::Break(levels)) => Err(Unwind::Break(levels - 1)),
        Err(Unwind::Continue(levels)) => Err(Unwind::Continue(levels - 1)),
        Err(Unwind::BadBreak(1)) => Ok(ControlFlow::Break(1)),
        Err(Unwind::BadBreak(levels)) => Err(Unwind::BadBreak(levels - 1)),
        outcome => outcome.map(ControlFlow::Continue),
    }
}

/// A clause of `for ((` as the `DEBUG` trap sees it. It is only for printing.
#[cold]
fn clause_command(clause: &Arithmetic, line: u32) -> Rc<Command> {
    let source = if clause.word.source.is_empty() { b"1"[..].into() } else { clause.word.source.clone() };
    let kind = CommandKind::Arithmetic(Arithmetic { word: Word { source, ..Word::default() }, compiled: None });
    Rc::new(Command { kind, redirections: Vec::new(), line })
}

/// The choices of `select`, down and then across. Those that would fit on one line get a line each.
fn menu(items: &[Vec<u8>], line_width: usize) -> Vec<u8> {
    let digits = |number: usize| number.to_string().len();
    let cell = items.iter().map(|item| utf8::count(item)).max().unwrap_or(0) + digits(items.len()) + 4;
    let rows = Some(items.len().div_ceil((line_width / cell).max(1))).filter(|&rows| rows > 1).unwrap_or(items.len());
    let mut out = Vec::new();
    for row in 0..rows {
        let mut position = 0;
        for (column, (index, item)) in items.iter().enumerate().skip(row).step_by(rows).enumerate() {
            while position < column * cell {
                let tab = column * cell / 8 > position / 8;
                out.push(if tab { b'\t' } else { b' ' });
                position += if tab { 8 - position % 8 } else { 1 };
            }
            let width = digits(if column == 0 { rows } else { items.len() });
            out.extend(format!("{:width$}) ", index + 1).bytes().chain(item.iter().copied()));
            position += width + 2 + utf8::count(item);
        }
        out.push(b'\n');
    }
    out
}

impl Interpreter {
    pub(super) async fn run_compound(&mut self, command: &Rc<Command>, last: bool) -> Flow {
        self.enter_nested()?;
        let loops = self.cx.run.enclosing.loops;
        let outcome = match command.redirections.is_empty() {
            true => self.run_kind(command, last).await,
            false => self.run_redirected(command, last).await,
        };
        self.cx.run.enclosing.loops = loops;
        self.leave_nested();
        outcome
    }

    fn run_redirected<'a>(&'a mut self, command: &'a Rc<Command>, last: bool) -> Boxed<'a> {
        Box::pin(async move {
            let Some(saved) = redirect::apply(&mut self.cx, &command.redirections).await? else {
                self.redirection_failed = true;
                return Ok(1);
            };
            let was_redirected = self.cx.run.enclosing.feeds_input;
            self.cx.run.enclosing.feeds_input |= saved.iter().any(|(descriptor, _)| *descriptor == 0);
            let outcome = self.run_kind(command, last).await;
            self.cx.run.enclosing.feeds_input = was_redirected;
            redirect::restore(&self.cx, saved);
            outcome
        })
    }

    fn run_kind<'a>(&'a mut self, command: &'a Rc<Command>, last: bool) -> Boxed<'a> {
        match &command.kind {
            CommandKind::Simple(simple) => Box::pin(self.run_simple(command, simple, last)),
            CommandKind::Group(list) => Box::pin(self.run_list(list, false)),
            CommandKind::Subshell(list) if last && self.cx.run.traps.is_empty() => {
                self.cx.run.level.enter();
                self.cx.run.enclosing.loops = 0;
                Box::pin(self.run_list(list, true))
            }
            CommandKind::Subshell(list) => {
                self.cx.run.last.started = Some(command.clone());
                Box::pin(self.run_subshell(list))
            }
            CommandKind::If { branches, otherwise } => Box::pin(self.run_if(branches, otherwise.as_ref())),
            CommandKind::While { until, condition, body } => Box::pin(self.run_while(*until, condition, body)),
            CommandKind::For(word_loop) => Box::pin(self.run_for(command, word_loop)),
            CommandKind::Select(word_loop) => Box::pin(self.run_select(command, word_loop)),
            CommandKind::ArithmeticFor { clauses, body } => Box::pin(self.run_arithmetic_for(command, clauses, body)),
            CommandKind::Case { subject, arms } => Box::pin(self.run_case(command, subject, arms)),
            CommandKind::Arithmetic(expression) => Box::pin(async move {
                if !self.announce(command).await? {
                    return Ok(0);
                }
                Ok(u8::from(self.arithmetic_test(expression).await? != Some(true)))
            }),
            CommandKind::Conditional(condition) => Box::pin(async move {
                if !self.announce(command).await? {
                    return Ok(0);
                }
                conditional::test(&mut self.cx, condition, false).await
            }),
            CommandKind::Function { name, body } => Box::pin(std::future::ready(self.define_function(name, body))),
            CommandKind::Coprocess { name, body } => Box::pin(std::future::ready(self.start_coprocess(name, body))),
        }
    }

    async fn run_if(&mut self, branches: &[(List, List)], otherwise: Option<&List>) -> Flow {
        for (condition, body) in branches {
            if self.succeeds(condition).await? {
                return self.run_list(body, false).await;
            }
        }
        match otherwise {
            Some(body) => self.run_list(body, false).await,
            None => Ok(0),
        }
    }

    async fn run_while(&mut self, until: bool, condition: &List, body: &List) -> Flow {
        self.cx.run.enclosing.loops += 1;
        let mut status = 0;
        loop {
            self.cx.process.tick(1).await;
            let outcome = match self.succeeds(condition).await {
                Ok(succeeded) if succeeded == until || self.cx.option(Options::NOEXEC) => return Ok(status),
                Ok(_) => self.run_list(body, false).await,
                Err(unwind) => Err(unwind),
            };
            match after_iteration(outcome)? {
                ControlFlow::Continue(latest) => status = latest,
                ControlFlow::Break(status) => return Ok(status),
            }
        }
    }

    /// The words of a `for` or `select`, or `None` if its variable has no valid name.
    async fn loop_words(&mut self, word_loop: &WordLoop) -> Flow<Option<Vec<Vec<u8>>>> {
        if !is_name(&word_loop.variable) {
            self.cx.io.complain(format_args!("`{}': not a valid identifier", show(&word_loop.variable)));
            return Ok(None);
        }
        self.cx.run.enclosing.loops += 1;
        match &word_loop.words {
            Some(words) => expand::fields(&mut self.cx, words).await.map(Some),
            None => Ok(Some(self.cx.run.positional.to_vec())),
        }
    }

    async fn run_for(&mut self, command: &Rc<Command>, word_loop: &WordLoop) -> Flow {
        let Some(items) = self.loop_words(word_loop).await? else { return Ok(1) };
        let (name, mut status) = (&word_loop.variable, 0);
        for item in items {
            self.cx.process.tick(1).await;
            trace::heading(&mut self.cx, command).await;
            if !self.announce(command).await? {
                continue;
            }
            if self.cx.state.variables.get(name).is_some_and(|variable| variable.has(Attributes::REFERENCE)) {
                self.cx.state.variables.entry(name).value = Value::Scalar(item);
            } else if let Err(unwind) = expand::step(&mut self.cx, |cx| variables::set(cx, name, &item)).await {
                return if unwind == Unwind::Abort { Ok(1) } else { Err(unwind) };
            }
            match after_iteration(self.run_list(&word_loop.body, false).await)? {
                ControlFlow::Continue(latest) => status = latest,
                ControlFlow::Break(status) => return Ok(status),
            }
        }
        Ok(status)
    }

    async fn run_select(&mut self, command: &Rc<Command>, word_loop: &WordLoop) -> Flow {
        trace::heading(&mut self.cx, command).await;
        if !self.announce(command).await? {
            return Ok(0);
        }
        let Some(items) = self.loop_words(word_loop).await? else { return Ok(1) };
        let columns = self.cx.state.variables.text(b"COLUMNS").and_then(parse_integer);
        let menu = menu(
            &items,
            columns.and_then(|columns| usize::try_from(columns).ok()).filter(|&columns| columns > 0).unwrap_or(80),
        );
        let mut show_menu = true;
        while !items.is_empty() {
            let prompt = self.cx.state.variables.text(b"PS3").unwrap_or(b"#? ");
            self.cx.io.write_error([if show_menu { &menu[..] } else { b"" }, prompt].concat());
            if self.run_named_builtin(&[b"read".to_vec()]).await? != 0 {
                self.cx.io.print("\n");
                self.cx.io.flush().await;
                return Ok(1);
            }
            let reply = self.cx.state.variables.text(b"REPLY").unwrap_or_default();
            show_menu = reply.is_empty();
            if !show_menu {
                let chosen =
                    parse_integer(reply).and_then(|number| items.get(usize::try_from(number).ok()?.checked_sub(1)?));
                variables::set(&mut self.cx, &word_loop.variable, chosen.map_or(b"", Vec::as_slice))?;
                if let ControlFlow::Break(status) = after_iteration(self.run_list(&word_loop.body, false).await)? {
                    return Ok(status);
                }
            }
        }
        Ok(0)
    }

    /// Whether an expression is not zero, or `None` after an error in it.
    async fn arithmetic_test(&mut self, expression: &Arithmetic) -> Flow<Option<bool>> {
        let value = if self.cx.option(Options::XTRACE) {
            let text = expand::parts_awaiting(&mut self.cx, &expression.word.parts, Mode::String).await?;
            trace::line(&mut self.cx, &[b"(( ", &text[..], b" ))"].concat()).await;
            expand::step(&mut self.cx, |cx| expand::evaluate(cx, &text)).await
        } else {
            expand::number(&mut self.cx, expression).await
        };
        match value {
            Err(Unwind::Abort) => Ok(None),
            value => Ok(Some(value? != 0)),
        }
    }

    /// An empty clause is true.
    async fn run_clause(&mut self, command: &Rc<Command>, clause: &Arithmetic) -> Flow<Option<bool>> {
        let shown = (!self.cx.run.traps.is_empty() && self.cx.run.traps.get(Trap::Debug).is_some())
            .then(|| clause_command(clause, command.line));
        self.announce(shown.as_ref().unwrap_or(command)).await?;
        if clause.word.source.is_empty() { Ok(Some(true)) } else { self.arithmetic_test(clause).await }
    }

    async fn run_arithmetic_for(
        &mut self,
        command: &Rc<Command>,
        [start, condition, step]: &[Arithmetic; 3],
        body: &List,
    ) -> Flow {
        self.cx.run.enclosing.loops += 1;
        let (mut status, mut advance) = (0, start);
        loop {
            self.cx.process.tick(4).await;
            if self.run_clause(command, advance).await?.is_none() {
                return Ok(1);
            }
            match self.run_clause(command, condition).await? {
                None => return Ok(1),
                Some(false) => return Ok(status),
                Some(true) => advance = step,
            }
            match after_iteration(self.run_list(body, false).await)? {
                ControlFlow::Continue(latest) => status = latest,
                ControlFlow::Break(status) => return Ok(status),
            }
        }
    }

    async fn run_case(&mut self, command: &Rc<Command>, subject: &Word, arms: &[CaseArm]) -> Flow {
        trace::heading(&mut self.cx, command).await;
        if !self.announce(command).await? {
            return Ok(0);
        }
        let subject = expand::string(&mut self.cx, subject).await?;
        let (mut status, mut falling) = (0, false);
        for arm in arms {
            let mut patterns = arm.patterns.iter();
            while !falling && let Some(pattern) = patterns.next() {
                let options = expand::match_options(&self.cx);
                falling = expand::word_matches(&mut self.cx, pattern, options, &subject).await?;
            }
            if falling {
                status = self.run_list(&arm.body, false).await?;
                match arm.ending {
                    ArmEnding::Stop => break,
                    ending => falling = ending == ArmEnding::FallThrough,
                }
            }
        }
        self.cx.buffers.recycle(subject);
        Ok(status)
    }

    fn define_function(&mut self, name: &Word, body: &Rc<Command>) -> Flow {
        let attributes = self.cx.state.functions().get(&*name.source).map(|old| old.attributes).unwrap_or_default();
        if name.source.iter().any(|byte| b"$`'\"\\".contains(byte)) {
            self.cx.io.complain(format_args!("`{}': not a valid identifier", show(&name.source)));
            return Ok(1);
        }
        if self.cx.option(Options::POSIX) && crate::builtins::is_special(&name.source) {
            self.cx.io.complain(format_args!("`{}': is a special builtin", show(&name.source)));
            return Err(Unwind::Exit(2));
        }
        if attributes.contains(Attributes::READONLY) {
            self.cx.io.complain(format_args!("{}: readonly function", show(&name.source)));
            return Ok(1);
        }
        let exported = if self.cx.option(Options::ALLEXPORT) { Attributes::EXPORTED } else { Attributes::empty() };
        // These are bash's names for code that came from no file.
        let source = match self.cx.run.invocation.input {
            Input::CommandString if self.cx.run.calls.is_empty() => b"environment"[..].into(),
            Input::Stdin if self.cx.run.calls.is_empty() => b"main"[..].into(),
            _ => self.cx.io.location.source.clone(),
        };
        let name = Rc::<[u8]>::from(&*name.source);
        self.cx
            .state
            .functions_mut()
            .insert(name.clone(), Function { name, body: body.clone(), source, attributes: attributes | exported });
        Ok(0)
    }
}
