//! Runs the commands of one recipe.

use guest_kernel::{Env, Exit};
use guest_toolkit::{Context, Result};

use crate::Place;

pub struct Command {
    pub text: String,
    pub place: Place,
    pub is_shown: bool,
    pub is_run: bool,
    pub may_fail: bool,
}

pub struct Job<'c> {
    pub cx: &'c Context,
    /// What messages start with.
    pub name: &'c str,
    pub target: String,
    pub commands: Vec<Command>,
    pub shell: Vec<Vec<u8>>,
    pub env: Env,
    /// A failure removes the target, if it has changed.
    pub is_fragile: bool,
}

impl Job<'_> {
    /// Says whether it succeeded.
    pub async fn run(self) -> Result<bool> {
        let (cx, name, target) = (self.cx, self.name, &self.target);
        let modified = || cx.stat(target.as_bytes()).ok().map(|found| found.modified);
        let before = self.is_fragile.then(modified);
        for command in &self.commands {
            if command.is_shown {
                writeln!(cx.stdout, "{}", command.text);
            }
            cx.stdout.flush().await?;
            let problem = match if command.is_run { self.execute(&command.text).await? } else { Exit::Code(0) } {
                Exit::Code(0) => continue,
                Exit::Code(status) => format!("Error {status}"),
                Exit::Signal(signal) => format!("Killed by SIG{}", signal.name()),
            };
            let place = &command.place;
            if command.may_fail {
                cx.write_stderr(format!("{name}: [{place}: {target}] {problem} (ignored)\n"));
                continue;
            }
            cx.write_stderr(format!("{name}: *** [{place}: {target}] {problem}\n"));
            if before.is_some_and(|before| before != modified()) && cx.unlink(target.as_bytes()).is_ok() {
                cx.write_stderr(format!("{name}: *** Deleting file '{target}'\n"));
            }
            return Ok(false);
        }
        Ok(true)
    }

    async fn execute(&self, command: &str) -> Result<Exit> {
        let (child, words) = (self.cx.fork()?, [&self.shell[..], &[command.into()]].concat());
        child.set_env(self.env.clone());
        let shell = String::from_utf8_lossy(&words[0]).into_owned();
        if let Err(errno) = child.start_program(words) {
            self.cx.write_stderr(format!("{}: {shell}: {errno}\n", self.name));
            return Ok(Exit::Code(127));
        }
        Ok(child.wait().await)
    }
}
