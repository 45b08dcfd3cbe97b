//! Turns a declared command into a program.

use std::pin::Pin;

use guest_kernel::{Process, Program, Task};

use crate::args::{self, Args, Parsed, Spec};
use crate::{Context, Error, Result};

pub trait Command: Args + 'static {
    fn run(self, cx: &Context) -> impl Future<Output = Result>;

    /// Rewrites an old form of the arguments that `getopt` cannot read, such as `head -3c`.
    fn modernize(_args: &[Vec<u8>]) -> Result<Option<Vec<Vec<u8>>>> {
        Ok(None)
    }
}

/// A command under one of its names.
#[derive(Clone, Copy)]
pub struct Declaration {
    pub name: &'static str,
    pub spec: &'static Spec,
    main: fn(Process) -> Task,
}

impl Declaration {
    pub const fn of<C: Command>(name: &'static str) -> Self {
        Self { name, spec: C::SPEC, main: |process| Box::pin(drive(process, C::SPEC, start::<C>)) }
    }

    pub fn program(&self) -> Program {
        Program { name: self.name, summary: self.spec.summary(), main: self.main }
    }
}

type Running<'a> = Pin<Box<dyn Future<Output = Result> + 'a>>;

/// The only part that is compiled once for each command. Gives `None` after printing help.
fn start<C: Command>(cx: &Context) -> Result<Option<Running<'_>>> {
    let mut command = C::initial();
    let args = cx.args();
    let args = args.get(1..).unwrap_or_default();
    let modern = C::modernize(args)?;
    let mut set = |flag, position, value: &[u8]| command.set(flag, position, value);
    match args::parse(C::SPEC, modern.as_deref().unwrap_or(args), &mut set)? {
        Parsed::Run => return Ok(Some(Box::pin(command.run(cx)))),
        Parsed::Help => cx.stdout.push(C::SPEC.help(cx.name())),
        Parsed::Version => cx.stdout.push(C::SPEC.version_line(cx.name())),
    }
    Ok(None)
}

async fn drive(process: Process, spec: &Spec, start: fn(&Context) -> Result<Option<Running<'_>>>) -> u8 {
    let cx = Context::new(process, spec.failure);
    let result = match start(&cx) {
        Ok(Some(mut running)) => {
            // Output never sits in the buffer while the command waits, so pipelines stay live.
            std::future::poll_fn(|waker| {
                let poll = running.as_mut().poll(waker);
                if poll.is_pending() {
                    cx.stdout.flush_now(false);
                }
                poll
            })
            .await
        }
        other => other.map(drop),
    };
    let flushed = cx.stdout.flush().await;
    match result.and(flushed) {
        Ok(()) => {}
        Err(Error::Message(message)) => cx.report(message),
        Err(Error::Usage(message)) => {
            cx.warn(format_args!("{message}\nTry '{} --help' for more information.", cx.name()));
            cx.set_status(spec.usage_status());
        }
        Err(Error::Status(status, message)) => {
            if !message.is_empty() {
                cx.warn(message);
            }
            cx.set_status(status);
        }
    }
    cx.status()
}
