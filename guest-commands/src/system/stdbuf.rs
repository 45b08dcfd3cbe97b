//! `stdbuf`.

use guest_toolkit::prelude::*;

use crate::common::launch;

/// Run COMMAND. No command here holds output back while it waits, so there is no buffering to change.
#[derive(Args)]
#[command(synopsis = "OPTION... COMMAND [ARG]...", options_first, failure = 125)]
pub struct Stdbuf {
    /// Ask for a way of buffering standard input, output or error.
    #[flag(short = 'i', short = 'o', short = 'e', long = "input", long = "output", long = "error", value = "MODE")]
    _mode: BString,
    #[operands(value = "ARG", required)]
    words: Vec<BString>,
}

impl Command for Stdbuf {
    async fn run(self, cx: &Context) -> Result {
        launch::replace(cx, launch::command_line(self.words), "failed to run command ").await
    }
}
