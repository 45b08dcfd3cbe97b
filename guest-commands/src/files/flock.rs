//! `flock`.

use guest_toolkit::prelude::*;

use crate::common::{duration, launch};
use std::time::Duration;

const RETRY: Duration = Duration::from_millis(5);

/// Run COMMAND while holding a lock on FILE, or lock the open descriptor FD until it is closed.
///
/// Locks are seen inside this sandbox only, also on a mount.
#[derive(Args)]
#[command(
    synopsis = "[OPTION]... FILE COMMAND [ARG]... | FILE -c SCRIPT | FD",
    options_first,
    failure = 66,
    usage = 64
)]
pub struct Flock {
    /// Take a lock that others may share.
    #[flag(short = 's', long)]
    shared: Mark,
    /// Take the only lock, which is the default.
    #[flag(short = 'x', short = 'e', long)]
    exclusive: Mark,
    /// Give up the lock.
    #[flag(short = 'u', long)]
    unlock: bool,
    /// Fail instead of waiting.
    #[flag(short = 'n', long, long = "nb")]
    nonblock: bool,
    /// Fail after waiting SECONDS.
    #[flag(short = 'w', long, long = "wait", value = "SECONDS", default = "inf".into())]
    timeout: BString,
    /// Fail with STATUS instead of 1.
    #[flag(short = 'E', long, value = "STATUS", default = 1)]
    conflict_exit_code: u32,
    #[operands(value = "ARG", required)]
    words: Vec<BString>,
}

impl Command for Flock {
    async fn run(mut self, cx: &Context) -> Result {
        let name = self.words.remove(0);
        let file = match self.words.is_empty().then(|| u32::from_arg(&name)) {
            Some(descriptor) => cx.file(descriptor.map_err(Error::Usage)?).context(&name)?,
            None => cx
                .open(&name)
                .or_else(|_| cx.open_with(&name, OpenFlags::EXTEND, 0o666))
                .context(format_args!("cannot open lock file {name}"))?,
        };
        let deadline = cx.monotonic() + if self.nonblock { Duration::ZERO } else { duration::parse(&self.timeout)? };
        file.unlock();
        while !self.unlock && !file.try_lock(self.shared <= self.exclusive) {
            if cx.monotonic() >= deadline {
                return Err(Error::exit(self.conflict_exit_code as u8));
            }
            cx.sleep(RETRY).await;
        }
        match self.words.first() {
            None => return Ok(()),
            Some(first) if first == "-c" || first == "--command" => {
                drop(self.words.splice(..1, ["/bin/sh".into(), "-c".into()]))
            }
            Some(_) => {}
        }
        launch::run(cx, cx.fork()?, launch::command_line(self.words), "failed to execute ").await
    }
}
