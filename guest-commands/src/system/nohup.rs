//! `nohup`.

use guest_toolkit::prelude::*;

use crate::common::launch;
use guest_kernel::{Disposition, Signal};

/// Run COMMAND with SIGHUP ignored.
#[derive(Args)]
#[command(synopsis = "COMMAND [ARG]...", options_first, failure = 125)]
pub struct Nohup {
    #[operands(value = "ARG", required)]
    words: Vec<BString>,
}

impl Command for Nohup {
    async fn run(self, cx: &Context) -> Result {
        cx.set_disposition(Signal::HUP, Disposition::Ignore);
        launch::replace(cx, launch::command_line(self.words), "failed to run command ").await
    }
}
