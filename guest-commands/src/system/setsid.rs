//! `setsid`.

use guest_toolkit::prelude::*;

use crate::common::launch;

/// Run COMMAND in a new process group.
#[derive(Args)]
#[command(synopsis = "[OPTION]... COMMAND [ARG]...", options_first)]
pub struct Setsid {
    /// Start it as a child, and do not wait.
    #[flag(short = 'f', long)]
    fork: bool,
    /// Wait for it even so.
    #[flag(short = 'w', long)]
    wait: bool,
    #[operands(value = "ARG", required)]
    words: Vec<BString>,
}

impl Command for Setsid {
    async fn run(self, cx: &Context) -> Result {
        const FAILURE: &str = "failed to execute ";
        let words = launch::command_line(self.words);
        if self.wait || !self.fork {
            cx.lead_group();
            return launch::replace(cx, words, FAILURE).await;
        }
        let child = cx.fork()?;
        child.lead_group();
        let start = launch::start_of(&words);
        child.start_program(words).map_err(|errno| launch::cannot_run(cx, FAILURE, &start, errno))
    }
}
