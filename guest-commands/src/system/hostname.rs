//! `hostname`.

use guest_toolkit::prelude::*;

pub const HOST_NAME: &str = "wardian";

/// Print the name of the host.
#[derive(Args)]
pub struct Hostname {
    /// Print the short or the full name, which are the same.
    #[flag(short = 's', short = 'f', long = "short", long = "fqdn")]
    _form: bool,
}

impl Command for Hostname {
    async fn run(self, cx: &Context) -> Result {
        writeln!(cx.stdout, "{HOST_NAME}");
        Ok(())
    }
}
