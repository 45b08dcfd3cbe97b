//! Running a builtin, and turning its faults into a status.

use super::Interpreter;
use crate::builtins::{Args, Builtin, Code};
use crate::flow::{Flow, Unwind};
use crate::state::Options;
use crate::text::show;
use crate::{builtins, expand, restricted};

impl Interpreter {
    /// The first argument is the builtin's name.
    pub async fn run_builtin(&mut self, builtin: &'static Builtin, args: Args<'_>) -> Flow {
        let outer = self.cx.io.set_builtin(Some(builtin.name));
        let mut outcome = match builtin.code {
            _ if args.get(1).is_some_and(|first| first == b"--help")
                && builtins::answer_help(&mut self.cx.io, builtin) =>
            {
                Ok(2)
            }
            _ if self.cx.run.invocation.is_restricted
                && restricted::refuses_builtin(&mut self.cx, builtin.name, &args[1..]) =>
            {
                Ok(1)
            }
            Code::Expanding(code) => expand::step(&mut self.cx, |cx| code(cx, &args[1..])).await,
            Code::Now(code) => code(&mut self.cx, &args[1..]),
            Code::Later(code) => code(self, &args[1..]).await,
        };
        if !self.cx.io.output().is_empty() && !self.cx.io.flush().await {
            outcome = outcome.map(|_| 1);
        }
        self.cx.io.set_builtin(outer);
        match outcome {
            Err(fault @ (Unwind::Abort | Unwind::Usage))
                if self.cx.option(Options::POSIX)
                    && builtins::is_special(&args[0])
                    && outer.is_none()
                    && !self.cx.run.enclosing.tests_status =>
            {
                Err(Unwind::Exit(1 + u8::from(fault == Unwind::Usage)))
            }
            Err(Unwind::Abort) => Ok(1),
            Err(Unwind::Usage) => Ok(2),
            outcome => outcome,
        }
    }

    pub async fn run_named_builtin(&mut self, args: Args<'_>) -> Flow {
        let Some(name) = args.first() else { return Ok(0) };
        match builtins::find_enabled(&self.cx.state, name) {
            Some(builtin) => {
                self.enter_nested()?;
                let outcome = self.run_builtin(builtin, args).await;
                self.leave_nested();
                outcome
            }
            None => self.cx.io.fail(format_args!("{}: not a shell builtin", show(name))),
        }
    }
}
