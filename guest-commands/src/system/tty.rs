//! `tty`.

use guest_toolkit::prelude::*;

/// Say that standard input is not a terminal, which it never is here.
#[derive(Args)]
#[command(usage = 2)]
pub struct Tty {
    /// Print nothing.
    #[flag(short = 's', long, long = "quiet")]
    silent: bool,
}

impl Command for Tty {
    async fn run(self, cx: &Context) -> Result {
        cx.stdout.push(if self.silent { "" } else { "not a tty\n" });
        Err(Error::exit(1))
    }
}
