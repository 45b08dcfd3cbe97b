//! Calls of functions and of sourced files.

use std::rc::Rc;

use super::{Interpreter, Origin};
use crate::flow::{Boxed, Flow, Unwind};
use crate::io::Location;
use crate::shell::clean_script;
use crate::state::{Attributes, Function, Options, Positional, Shopts, Trap};
use crate::text::{parse_integer, show};

/// The traps that a call took out of force.
type Suspended = Vec<(Trap, Rc<[u8]>)>;

impl Interpreter {
    /// The first argument is the function's name.
    pub fn call_function(&mut self, function: Function, args: Vec<Vec<u8>>) -> Boxed<'_> {
        Box::pin(async move {
            self.check_function_nesting(&function.name)?;
            let mut arguments = Positional::new(args);
            arguments.shift(1);
            let arguments = std::mem::replace(&mut self.cx.run.positional, arguments);
            let loops = std::mem::take(&mut self.cx.run.enclosing.loops);
            let mark = self.cx.state.variables.enter(true);
            let traced = function.attributes.contains(Attributes::TRACED);
            let suspended =
                self.suspend_traps(if traced { &[Trap::Error] } else { &[Trap::Debug, Trap::Error, Trap::Return] });
            let source = self.push_frame(function.name, function.source, None);

            let mut outcome = self.announce_entry(&function.body).await;
            if outcome.is_ok() {
                outcome = self.run_compound(&function.body, false).await;
            }
            if outcome.is_ok() {
                self.cx.io.location.line = function.body.line;
            } else if let Err(Unwind::Exit(status)) = outcome
                && (!self.cx.run.level.is_main() || self.cx.option(Options::ERREXIT))
            {
                outcome = self.exit_in_place(status).await;
            } else if let Err(Unwind::Signalled(_)) = outcome {
                outcome = Err(Unwind::Exit(self.finish(outcome).await));
            }
            let outcome = self.returned(outcome).await;

            self.pop_frame(source, suspended);
            self.cx.state.variables.leave(mark);
            self.cx.run.enclosing.loops = loops;
            std::mem::replace(&mut self.cx.run.positional, arguments)
                .into_values()
                .into_iter()
                .for_each(|args| self.cx.buffers.recycle_list(args));
            outcome
        })
    }

    fn check_function_nesting(&mut self, name: &[u8]) -> Flow<()> {
        let Some(limit @ 1..) = self.cx.state.variables.text(b"FUNCNEST").and_then(parse_integer) else {
            return Ok(());
        };
        if (self.cx.run.calls.frames().count() as i64) < limit {
            return Ok(());
        }
        self.cx.io.fail(format_args!("{}: maximum function nesting level exceeded ({limit})", show(name)))
    }

    /// Runs the text of a file in this shell.
    pub async fn source(&mut self, path: &[u8], text: &[u8], args: &[Vec<u8>]) -> Flow {
        let own = Positional::new(args.to_vec());
        let arguments = (!args.is_empty()).then(|| std::mem::replace(&mut self.cx.run.positional, own.clone()));
        let suspended = self.suspend_traps(&[Trap::Debug]);
        // Without arguments, bash records the file's name as one, even with no `extdebug`.
        let recorded = args.is_empty().then(|| Positional::new(vec![path.to_vec()]));
        let source = self.push_frame(b"source"[..].into(), path.into(), recorded);
        self.cx.run.enclosing.trace_depth += 1;
        let outcome = self.run_text(&clean_script(text), 1, Origin::File).await;
        self.cx.run.enclosing.trace_depth -= 1;
        self.pop_frame(source, suspended);
        // A `set --` in the file lasts, except inside a function.
        if let Some(arguments) = arguments
            .filter(|_| self.cx.run.positional.shares_values(&own) || self.cx.state.variables.function_depth() > 0)
        {
            self.cx.run.positional = arguments;
        }
        self.returned(outcome).await
    }

    /// Turns `return` into a status, and runs the `RETURN` trap.
    async fn returned(&mut self, outcome: Flow) -> Flow {
        let (Ok(status) | Err(Unwind::Return(status))) = outcome else { return outcome };
        if !self.cx.run.traps.is_empty() {
            match self.run_trap(Trap::Return).await {
                Err(Unwind::Return(status)) => return Ok(status),
                outcome => outcome?,
            };
        }
        Ok(status)
    }

    fn suspend_traps(&mut self, traps: &[Trap]) -> Suspended {
        let mut suspended = Vec::new();
        for &trap in traps {
            let inherited = self.cx.option(if trap == Trap::Error { Options::ERRTRACE } else { Options::FUNCTRACE });
            if !inherited && self.cx.run.traps.get(trap).is_some() {
                suspended.extend(self.cx.run.traps.set(trap, None).map(|action| (trap, action)));
            }
        }
        suspended
    }

    /// Returns the name of the caller's file.
    fn push_frame(&mut self, name: Rc<[u8]>, source: Rc<[u8]>, arguments: Option<Positional>) -> Rc<[u8]> {
        let arguments = arguments.or_else(|| self.cx.shopt(Shopts::EXTDEBUG).then(|| self.cx.run.positional.clone()));
        self.cx.run.calls.push(name, source.clone(), self.cx.io.location.line, arguments);
        std::mem::replace(&mut self.cx.io.location.source, source)
    }

    fn pop_frame(&mut self, source: Rc<[u8]>, suspended: Suspended) {
        let run = &mut self.cx.run;
        let line = run.calls.pop(&mut run.options, &mut run.option_offset).unwrap_or(self.cx.io.location.line);
        self.cx.io.location = Location { source, line };
        for (trap, action) in suspended {
            if run.traps.get(trap).is_none() {
                run.traps.set(trap, Some(action));
            }
        }
    }
}
