//! `nice`.

use guest_toolkit::prelude::*;

use crate::common::launch;

/// Run COMMAND, or print the niceness. All processes here take equal turns, so that is always 0.
#[derive(Args)]
#[command(synopsis = "[OPTION]... [COMMAND [ARG]...]", options_first, failure = 125, number = "adjustment")]
pub struct Nice {
    /// Ask for a priority lower by N.
    #[flag(short = 'n', long, value = "N")]
    _adjustment: i32,
    #[operands(value = "ARG")]
    words: Vec<BString>,
}

impl Command for Nice {
    async fn run(self, cx: &Context) -> Result {
        if self.words.is_empty() {
            return cx.stdout.write_all(b"0\n").await;
        }
        launch::replace(cx, launch::command_line(self.words), "").await
    }
}
