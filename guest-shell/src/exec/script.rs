//! Reads text and runs it, one command at a time.

use crate::interpreter::{Boxed, Flow, Interpreter, Unwind};
use crate::limits::MAX_DEPTH;
use crate::state::{Options, Shopts};
use crate::syntax::{Parser, SyntaxError};

impl Interpreter {
    /// Runs a script, a sourced file, a trap or the argument of `eval`.
    pub fn run_text<'a>(&'a mut self, text: &'a [u8], first_line: u32) -> Boxed<'a> {
        Box::pin(async move {
            self.enter_nested()?;
            let outcome = self.read_and_run(Parser::new(text, first_line)).await;
            self.depth -= 1;
            outcome
        })
    }

    #[inline]
    pub fn enter_nested(&mut self) -> Flow<()> {
        if self.depth >= MAX_DEPTH || guest_kernel::stack::is_low() {
            let depth = self.depth;
            return Err(
                self.exceeded("nesting", format_args!("{depth} levels of functions, eval and compound commands"))
            );
        }
        self.depth += 1;
        Ok(())
    }

    async fn read_and_run(&mut self, mut parser: Parser<'_>) -> Flow {
        let mut status = 0;
        loop {
            parser.extglob = self.shopt(Shopts::EXTGLOB);
            let aliases_apply = self.shopt(Shopts::EXPAND_ALIASES) || self.option(Options::POSIX);
            parser.aliases = (aliases_apply && !self.state.aliases.is_empty()).then(|| self.state.aliases.clone());
            let (unread, echoed) = (parser.rest().len(), self.option(Options::VERBOSE).then(|| parser.position()));
            let parsed = parser.next_command();
            self.process.spend((unread.saturating_sub(parser.rest().len()) / 2) as u32);
            echoed.inspect(|&start| self.write_error(parser.text_since(start)));
            parser.warnings.drain(..).for_each(|warning| self.complain(warning));
            let list = match parsed {
                Ok(Some(list)) => list,
                Ok(None) => return Ok(status),
                Err(error) => return Ok(self.report_syntax_error(&error)),
            };
            status = match self.run_list(&list, false).await {
                Err(Unwind::Abort) if self.context.subshell_depth > 0 => return Err(Unwind::Exit(1)),
                Err(Unwind::Abort) => 1,
                outcome => outcome?,
            };
            self.context.status = status;
            if self.option(Options::ONECMD) && self.depth == 1 {
                return Ok(status);
            }
        }
    }

    fn report_syntax_error(&mut self, error: &SyntaxError) -> u8 {
        let line = std::mem::replace(&mut self.context.line, error.line);
        self.complain(&error.message);
        if !error.incomplete {
            let quoted: String = error.source_line.chars().take(500).collect();
            self.complain(format_args!("`{quoted}'"));
        }
        self.context.line = line;
        2
    }
}
