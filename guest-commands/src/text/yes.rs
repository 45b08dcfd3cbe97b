//! `yes`.

use guest_kernel::CHUNK;
use guest_toolkit::prelude::*;

/// Print a line of the STRINGs, or `y`, until stopped.
#[derive(Args)]
pub struct Yes {
    #[operands(value = "STRING", default = "y")]
    words: Vec<BString>,
}

impl Command for Yes {
    async fn run(self, cx: &Context) -> Result {
        let mut line = bstr::join(" ", &self.words);
        line.push(b'\n');
        let lines = line.repeat((CHUNK / 4).div_ceil(line.len()));
        loop {
            cx.stdout.write_all(&lines).await?;
        }
    }
}
