//! Reads text and runs it, one command at a time.

use guest_kernel::File;

use super::Interpreter;
use crate::flow::{Boxed, Flow, Unwind};
use crate::limits::MAX_TEXT;
use crate::state::{Input, Options, Shopts};
use crate::syntax::{Parser, SyntaxError};
use crate::text::show;

/// Where a text came from, which a syntax error names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Script,
    File,
    Eval,
    Trap,
}

impl Interpreter {
    /// Runs a script, a sourced file, a trap or the argument of `eval`.
    pub fn run_text<'a>(&'a mut self, text: &'a [u8], first_line: u32, origin: Origin) -> Boxed<'a> {
        Box::pin(async move {
            self.enter_nested()?;
            let outcome = self.read_and_run(Parser::new(text, first_line), origin).await;
            self.leave_nested();
            outcome
        })
    }

    #[inline]
    pub(super) fn enter_nested(&mut self) -> Flow<()> {
        let is_too_deep = self.depth >= guest_kernel::stack::max_nesting();
        if is_too_deep || guest_kernel::stack::is_low() {
            let (limit, depth) = (if is_too_deep { "nesting" } else { "stack" }, self.depth);
            return Err(self
                .cx
                .exceeded(limit, format_args!("{depth} levels of functions, eval and compound commands")));
        }
        self.depth += 1;
        Ok(())
    }

    #[inline]
    pub(super) fn leave_nested(&mut self) {
        self.depth -= 1;
    }

    fn configure(&self, parser: &mut Parser) {
        parser.extglob = self.cx.shopt(Shopts::EXTGLOB);
        let aliases_apply = self.cx.shopt(Shopts::EXPAND_ALIASES) || self.cx.option(Options::POSIX);
        parser.aliases = (aliases_apply && !self.cx.state.aliases.is_empty()).then(|| self.cx.state.aliases.clone());
    }

    async fn read_and_run(&mut self, mut parser: Parser<'_>, origin: Origin) -> Flow {
        let mut status = 0;
        loop {
            self.configure(&mut parser);
            let start = parser.position();
            let parsed = parser.next_command();
            self.cx.process.spend((parser.text_since(start).len() / 2) as u32);
            if self.cx.option(Options::VERBOSE) {
                let text = parser.text_since(start);
                self.cx
                    .io
                    .write_error([text, if text.is_empty() || text.ends_with(b"\n") { b"" } else { b"\n" }].concat());
            }
            parser.warnings.drain(..).for_each(|warning| self.cx.io.complain(warning));
            let outcome = match parsed {
                Ok(Some(list)) => self.run_list(&list, false).await,
                Ok(None) => return Ok(status),
                Err(error) => {
                    self.report_syntax_error(&error, origin);
                    match (error.skipped, origin == Origin::Script || self.cx.option(Options::POSIX)) {
                        (true, _) => Err(Unwind::Abort),
                        (_, true) => return Err(Unwind::Exit(2)),
                        _ => return Ok(2),
                    }
                }
            };
            status = match outcome {
                Err(Unwind::Abort | Unwind::Discard)
                    if self.cx.run.invocation.pid != self.cx.process.pid() || self.cx.option(Options::POSIX) =>
                {
                    return Err(Unwind::Exit(1));
                }
                Err(Unwind::Discard) if self.cx.run.invocation.input == Input::CommandString => {
                    return Err(Unwind::Exit(1));
                }
                Err(Unwind::Abort | Unwind::Discard) => 1,
                outcome => outcome?,
            };
            self.cx.run.last.status = status;
            if self.cx.option(Options::ONECMD) && origin == Origin::Script {
                return Err(Unwind::Exit(status));
            }
        }
    }

    /// Runs a script from standard input. What follows each command stays there for that command to read.
    pub async fn run_input(&mut self) -> Flow {
        let (mut status, mut line) = (0, 1);
        while let Ok(input) = self.cx.process.file(0)
            && let Some(text) = self.read_command(&input).await?
        {
            if !text.trim_ascii().is_empty() {
                status = self.run_text(&crate::shell::clean_script(&text), line, Origin::Script).await?;
            }
            line = line.saturating_add(memchr::memchr_iter(b'\n', &text).count() as u32);
        }
        Ok(status)
    }

    /// Reads twice as far at each try, so that a long command is not parsed once for every line.
    async fn read_command(&mut self, input: &File) -> Flow<Option<Vec<u8>>> {
        let mut text = Vec::new();
        loop {
            let (before, mut ended) = (text.len(), false);
            while !ended && (text.len() == before || text.len() < 2 * before && input.is_readable()) {
                ended =
                    input.read_until(b'\n', &mut text, MAX_TEXT).await.or_else(|errno| self.cx.io.fail(errno))? == 0;
                self.cx.check_size(text.len())?;
            }
            let mut parser = Parser::new(&text, 1);
            self.configure(&mut parser);
            let complete = match parser.next_command() {
                Ok(command) => {
                    command.is_some()
                        && parser.warnings.is_empty()
                        && !(parser.rest().is_empty() && text.ends_with(b"\\\n"))
                }
                Err(error) => !error.incomplete,
            };
            if complete {
                let mut end = text.len().saturating_sub(parser.rest().len()).max(1);
                end += memchr::memchr(b'\n', &text[end - 1..]).unwrap_or(text.len() - end);
                let rest = text.split_off(end);
                input.unread(&rest);
            }
            if complete || ended {
                return Ok(Some(text).filter(|text| !text.is_empty()));
            }
        }
    }

    fn report_syntax_error(&mut self, error: &SyntaxError, origin: Origin) {
        let label = match origin {
            Origin::Script if self.cx.run.invocation.input == Input::CommandString => "-c: ",
            Origin::Script | Origin::File => "",
            Origin::Eval => "eval: ",
            Origin::Trap => "trap: ",
        };
        let place = format!("{}: {label}line {}", show(&self.cx.io.location.source), error.line);
        self.cx.io.write_error(format!("{place}: {}\n", error.message));
        if !error.incomplete {
            self.cx.io.write_error(format!("{place}: `{:.500}'\n", error.source_line));
        }
        // bash gives no column. Only the run's own script does, so that what a script captures is as in bash.
        if matches!(origin, Origin::Script) && self.cx.process.is_root() {
            self.cx.io.write_error(format!("{place}, column {}: the error is here\n", error.column));
        }
    }
}
