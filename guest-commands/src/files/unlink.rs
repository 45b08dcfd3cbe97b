//! `unlink`.

use guest_toolkit::prelude::*;

use crate::common::operands;

/// Remove one FILE.
#[derive(Args)]
#[command(synopsis = "FILE")]
pub struct Unlink {
    #[operands(value = "FILE", required)]
    files: Vec<BString>,
}

impl Command for Unlink {
    async fn run(self, cx: &Context) -> Result {
        operands::at_most(&self.files, 1)?;
        cx.unlink(&self.files[0]).context(format_args!("cannot unlink {}", quote(&self.files[0])))
    }
}
