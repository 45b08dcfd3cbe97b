//! `timeout`.

use guest_toolkit::prelude::*;

use crate::common::{duration, launch, operands::curly};
use futures_lite::FutureExt;
use guest_kernel::{Disposition, Exit, Signal};
use std::time::Duration;

const FORWARDED: [Signal; 4] = [Signal::HUP, Signal::INT, Signal::QUIT, Signal::TERM];

/// Run COMMAND, and stop it and its children after TIME. The status is then 124.
#[derive(Args)]
#[command(synopsis = "[OPTION]... TIME COMMAND [ARG]...", options_first, failure = 125)]
pub struct Timeout {
    /// Send SIGNAL instead of TERM.
    #[flag(short = 's', long, value = "SIGNAL", default = "TERM".into())]
    signal: BString,
    /// Send KILL if it still runs TIME later.
    #[flag(short = 'k', long, value = "TIME", default = "0".into())]
    kill_after: BString,
    /// End with the status of COMMAND even when time ran out.
    #[flag(short = 'p', long)]
    preserve_status: bool,
    /// Do not stop the children of COMMAND.
    #[flag(short = 'f', long)]
    foreground: bool,
    /// Say which signals are sent.
    #[flag(short = 'v', long)]
    verbose: bool,
    #[operands(value = "ARG")]
    words: Vec<BString>,
}

enum Event {
    Exited(Exit),
    Signalled,
    TimeUp,
}

impl Command for Timeout {
    async fn run(self, cx: &Context) -> Result {
        let [limit, _, ..] = &self.words[..] else { return Err(Error::usage("missing operand")) };
        let deadline_after = |time: Duration| (!time.is_zero()).then(|| cx.monotonic() + time);
        let (limit, grace) = (duration::parse(limit)?, duration::parse(&self.kill_after)?);
        let mut next_signal = Signal::parse(&self.signal)
            .ok_or_else(|| Error::Usage(format!("{}: invalid signal", curly(&self.signal))))?;
        let child = cx.fork()?;
        child.lead_group();
        child.start_program(launch::command_line(self.words[1..].to_vec())).map_err(|errno| {
            launch::cannot_run(cx, "failed to run command ", &launch::command_line(self.words[1..].to_vec()), errno)
        })?;
        FORWARDED.into_iter().for_each(|signal| cx.set_disposition(signal, Disposition::Catch));
        let (mut deadline, mut has_expired) = (deadline_after(limit), false);
        loop {
            match next_event(cx, &child, deadline).await {
                Event::Exited(exit) if has_expired && !self.preserve_status && exit.status() != 137 => {
                    return Err(Error::exit(124));
                }
                Event::Exited(exit) => return Err(Error::exit(exit.status())),
                Event::Signalled => cx.take_signal().into_iter().for_each(|signal| self.send(cx, &child, signal)),
                Event::TimeUp => {
                    self.send(cx, &child, std::mem::replace(&mut next_signal, Signal::KILL));
                    (deadline, has_expired) = (deadline_after(grace), true);
                }
            }
        }
    }
}

impl Timeout {
    fn send(&self, cx: &Context, child: &Process, signal: Signal) {
        if self.verbose {
            cx.warn(format_args!("sending signal {} to command {}", signal.name(), curly(&self.words[1])));
        }
        if self.foreground { child.signal(signal) } else { child.signal_group(signal) }
    }
}

async fn next_event(cx: &Context, child: &Process, deadline: Option<Duration>) -> Event {
    let signalled = async {
        cx.signal_arrives().await;
        Event::Signalled
    };
    let time_up = async {
        match deadline {
            Some(deadline) => cx.sleep_until(deadline).await,
            None => std::future::pending().await,
        }
        Event::TimeUp
    };
    async { Event::Exited(child.wait().await) }.or(signalled).or(time_up).await
}
