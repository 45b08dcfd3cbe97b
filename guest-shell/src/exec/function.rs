//! Calls of functions and of sourced files.

use std::cell::Cell;
use std::rc::Rc;

use crate::interpreter::{Boxed, Flow, Interpreter, Unwind, parse_integer, show};
use crate::shell::clean_script;
use crate::state::{Attributes, Frame, Function, Options, Positional, Shopts, Trap};

/// The traps that a call took out of force.
type Suspended = Vec<(Trap, Rc<[u8]>)>;

impl Interpreter {
    /// The first argument is the function's name.
    pub fn call_function(&mut self, function: Function, args: Vec<Vec<u8>>) -> Boxed<'_> {
        Box::pin(async move {
            self.check_function_nesting(&function.name)?;
            let mut arguments = Positional::new(args);
            arguments.shift(1);
            let arguments = std::mem::replace(&mut self.context.positional, arguments);
            let loops = std::mem::take(&mut self.context.loop_depth);
            let mark = self.state.variables.enter(true);
            let traced = function.attributes.contains(Attributes::TRACED);
            let suspended =
                self.suspend_traps(if traced { &[Trap::Error] } else { &[Trap::Debug, Trap::Error, Trap::Return] });
            let source = self.push_frame(function.name, function.source, None);

            let mut outcome = self.announce_entry(&function.body).await;
            if outcome.is_ok() {
                outcome = self.run_compound(&function.body, false).await;
            }
            if outcome.is_ok() {
                self.context.line = function.body.line;
            } else if let Err(Unwind::Exit(status)) = outcome
                && (self.context.subshell_depth > 0 || self.option(Options::ERREXIT))
            {
                outcome = self.exit_in_place(status).await;
            } else if let Err(Unwind::Signalled(_)) = outcome {
                outcome = Err(Unwind::Exit(self.finish(outcome).await));
            }
            let outcome = self.returned(outcome).await;

            self.pop_frame(source, suspended);
            self.state.variables.leave(mark);
            self.context.loop_depth = loops;
            std::mem::replace(&mut self.context.positional, arguments)
                .into_values()
                .into_iter()
                .for_each(|args| self.recycle_list(args));
            outcome
        })
    }

    fn check_function_nesting(&mut self, name: &[u8]) -> Flow<()> {
        let Some(limit @ 1..) = self.state.variables.text(b"FUNCNEST").and_then(parse_integer) else { return Ok(()) };
        if (self.frames().count() as i64) < limit {
            return Ok(());
        }
        self.fail(format_args!("{}: maximum function nesting level exceeded ({limit})", show(name)))
    }

    /// Runs the text of a file in this shell.
    pub async fn source(&mut self, path: &[u8], text: &[u8], args: &[Vec<u8>]) -> Flow {
        let own = Positional::new(args.to_vec());
        let arguments = (!args.is_empty()).then(|| std::mem::replace(&mut self.context.positional, own.clone()));
        let suspended = self.suspend_traps(&[Trap::Debug]);
        // Without arguments, bash records the file's name as one, even with no `extdebug`.
        let recorded = args.is_empty().then(|| Positional::new(vec![path.to_vec()]));
        let source = self.push_frame(b"source"[..].into(), path.into(), recorded);
        self.trace_depth += 1;
        let outcome = self.run_text(&clean_script(text), 1, super::Origin::File).await;
        self.trace_depth -= 1;
        self.pop_frame(source, suspended);
        // A `set --` in the file lasts, except inside a function.
        if let Some(arguments) = arguments
            .filter(|_| self.context.positional.shares_values(&own) || self.state.variables.function_depth() > 0)
        {
            self.context.positional = arguments;
        }
        self.returned(outcome).await
    }

    /// Turns `return` into a status, and runs the `RETURN` trap.
    async fn returned(&mut self, outcome: Flow) -> Flow {
        let (Ok(status) | Err(Unwind::Return(status))) = outcome else { return outcome };
        if !self.context.traps.is_empty() {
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
            let inherited = self.option(if trap == Trap::Error { Options::ERRTRACE } else { Options::FUNCTRACE });
            if !inherited && self.context.traps.get(trap).is_some() {
                suspended.extend(self.context.traps.set(trap, None).map(|action| (trap, action)));
            }
        }
        suspended
    }

    /// Returns the name of the caller's file.
    fn push_frame(&mut self, name: Rc<[u8]>, source: Rc<[u8]>, arguments: Option<Positional>) -> Rc<[u8]> {
        let context = &mut self.context;
        let frame = Frame {
            name,
            source: source.clone(),
            call_line: context.line,
            saved_options: Cell::new(None),
            saved_option_offset: Cell::new(None),
            arguments: arguments
                .or_else(|| self.state.shopts.contains(Shopts::EXTDEBUG).then(|| context.positional.clone())),
            caller: context.frame.take(),
        };
        context.frame = Some(Rc::new(frame));
        std::mem::replace(&mut context.source_name, source)
    }

    fn pop_frame(&mut self, source: Rc<[u8]>, suspended: Suspended) {
        let context = &mut self.context;
        if let Some(frame) = context.frame.take() {
            context.options = frame.saved_options.get().unwrap_or(context.options);
            context.option_offset = frame.saved_option_offset.get().unwrap_or(context.option_offset);
            (context.frame, context.line) = (frame.caller.clone(), frame.call_line);
        }
        context.source_name = source;
        for (trap, action) in suspended {
            if context.traps.get(trap).is_none() {
                context.traps.set(trap, Some(action));
            }
        }
    }
}
