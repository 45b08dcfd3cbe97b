//! `sync`.

use guest_toolkit::prelude::*;

/// Check that each FILE exists. Writes are never held back here, so there is nothing to wait for.
#[derive(Args)]
pub struct Sync {
    /// Accepted: they narrow or widen what is waited for.
    #[flag(short = 'd', short = 'f', long = "data", long = "file-system")]
    _scope: bool,
    #[operands(value = "FILE")]
    files: Vec<BString>,
}

impl Command for Sync {
    async fn run(self, cx: &Context) -> Result {
        for name in &self.files {
            cx.or_report(cx.stat(name).context(format_args!("error opening {}", quote(name))));
        }
        Ok(())
    }
}
