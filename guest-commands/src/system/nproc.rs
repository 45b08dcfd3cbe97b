//! `nproc`.

use guest_toolkit::prelude::*;

/// Print the number of processors. Processes here take turns on one.
#[derive(Args)]
pub struct Nproc {
    /// Count those that are installed, which is the same.
    #[flag(long)]
    _all: bool,
    /// Leave out N, but keep at least one.
    #[flag(long, value = "N")]
    _ignore: u64,
}

impl Command for Nproc {
    async fn run(self, cx: &Context) -> Result {
        cx.stdout.write_all(b"1\n").await
    }
}
