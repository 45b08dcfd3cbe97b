//! Runs code to its end, and does for it whatever must be awaited.
use std::pin::Pin;

use super::{Interpreter, Result, fatal};
use crate::compile::{Code, Temporary};
use crate::io::exit_code;
use crate::syntax::Dialect::Posix;
use crate::syntax::tree::{BUILTINS, Builtin, Expression, Place, Redirection, Special};
use crate::value::{Text, Value};

/// Why [`Interpreter::execute`] cannot go on by itself.
pub(super) enum Pause<'p> {
    /// Other processes are due a turn.
    Turn,
    /// Standard output's buffer is full.
    Flush,
    /// Write what is in `scratch` from this position on, to a stream that must be opened or flushed.
    Print(Redirection, Text, usize),
    Keys(&'p Place),
    Await(&'p Expression, Temporary),
}

impl<'p> Interpreter<'p> {
    /// Runs rules, which may be inside others: `getline` can reach `BEGINFILE`.
    pub(super) async fn run_rules(&mut self, rules: &'p Code) -> Result<()> {
        self.enter(rules, self.stack.len(), None);
        self.finish_nested().await
    }

    /// Runs the code that has just been entered. It is boxed because it can lead back here.
    pub(super) fn finish_nested(&mut self) -> Pin<Box<dyn Future<Output = Result<()>> + '_>> {
        Box::pin(async move {
            let depth = self.callers.len() - 1;
            let outcome = match guest_kernel::stack::is_low() {
                true => Err(fatal("function calls are nested too deeply for the stack limit; use a loop")),
                false => self.resume(None).await,
            };
            self.unwind(depth);
            outcome
        })
    }

    /// Forgets the calls that code was in when it stopped early.
    #[inline]
    pub(super) fn unwind(&mut self, depth: usize) {
        while self.callers.len() > depth {
            self.leave();
        }
    }

    /// Serves `pause`, if there is one, and each later one until the code returns.
    pub(super) async fn resume(&mut self, pause: Option<Pause<'p>>) -> Result<()> {
        let mut next = if pause.is_some() { pause } else { self.execute()? };
        while let Some(pause) = next {
            self.serve(pause).await?;
            next = self.execute()?;
        }
        Ok(())
    }

    async fn serve(&mut self, pause: Pause<'p>) -> Result<()> {
        match pause {
            Pause::Turn => self.cx.yield_now().await,
            Pause::Flush => self.streams.stdout().flush().await?,
            Pause::Print(kind, name, start) => self.print_to(kind, &name, start).await?,
            Pause::Keys(array) => {
                let array = self.array(array)?;
                let order = self.special_element(Special::PROCINFO, "sorted_in".into()).unwrap_or_default();
                let keys = self.ordered_keys(&array, &order).await?;
                self.keys.push(keys.into_iter());
            }
            Pause::Await(expression, result) => {
                let value = match expression {
                    Expression::Getline { source, target } => {
                        self.getline(source.as_ref(), target.as_ref()).await?.into()
                    }
                    Expression::Builtin(builtin, arguments) => self.waiting_builtin(*builtin, arguments).await?,
                    Expression::IndirectCall(place, arguments) => {
                        let name = self.read(place).map(|name| self.to_text(name))?;
                        match BUILTINS.iter().find(|builtin| *builtin.1.as_bytes() == *name) {
                            Some((builtin, _, least, most)) if (*least..=*most).contains(&arguments.len()) => {
                                self.waiting_builtin(*builtin, arguments).await?
                            }
                            _ => {
                                self.cx.tick(2).await;
                                return self.call(self.function_named(&name)?, arguments, result);
                            }
                        }
                    }
                    other => self.value(other)?,
                };
                self.stack[self.frame + result] = value;
            }
        }
        Ok(())
    }

    async fn print_to(&mut self, kind: Redirection, name: &[u8], start: usize) -> Result<()> {
        if name.is_empty() {
            return Err(fatal("expression for redirection has null string value"));
        }
        self.check_unconfined("redirection")?;
        let opened = self.streams.writer(kind, name).await;
        let writer = opened
            .map_err(|error| fatal(format!("cannot redirect to `{}': {error}", String::from_utf8_lossy(name))))?;
        writer.push(self.scratch.drain(start..));
        if writer.is_full() || name == b"/dev/stderr" {
            writer.flush().await?;
        }
        Ok(())
    }

    async fn waiting_builtin(&mut self, builtin: Builtin, arguments: &'p [Expression]) -> Result<Value> {
        let number = match (builtin, arguments) {
            (Builtin::Asort | Builtin::Asorti, _) => {
                self.sort_array(builtin == Builtin::Asorti, arguments).await? as f64
            }
            (Builtin::System, [command]) => {
                self.check_unconfined("`system' function")?;
                let command = self.text(command)?;
                match exit_code(self.streams.spawn(&command, None, None).await?.wait().await) {
                    // The status as `wait` gives it: a signal, or else the code in the second byte.
                    code @ 256.0.. if self.settings.dialect == Posix => code - 256.0,
                    code if self.settings.dialect == Posix => code * 256.0,
                    code => code,
                }
            }
            (Builtin::Close, [name, end @ ..]) => {
                let name = self.text(name)?;
                match end.first().map(|end| self.text(end)).transpose()?.as_deref() {
                    Some(b"to") => self.streams.close_writer(&name).await?,
                    _ if self.settings.dialect == Posix => self.streams.close(&name).await?.min(0.0),
                    _ => self.streams.close(&name).await?,
                }
            }
            (Builtin::Fflush, _) => {
                match &*arguments.first().map(|it| self.text(it)).transpose()?.unwrap_or_default() {
                    [] => self.streams.flush_all().await.map(|()| 0.0)?,
                    name => f64::from(u8::from(self.streams.flush(name).await?)) - 1.0,
                }
            }
            _ => return self.builtin(builtin, arguments),
        };
        Ok(number.into())
    }
}
