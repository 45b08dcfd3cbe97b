//! `dirname`.

use guest_toolkit::prelude::*;

use crate::common::lines;

/// Print each NAME without its last component.
#[derive(Args)]
pub struct Dirname {
    /// End each result with NUL.
    #[flag(short = 'z', long)]
    zero: bool,
    #[operands(value = "NAME", required)]
    names: Vec<BString>,
}

impl Command for Dirname {
    async fn run(self, cx: &Context) -> Result {
        for name in &self.names {
            cx.stdout.push(path::dirname(name));
            cx.stdout.push_byte(lines::terminator(self.zero));
        }
        Ok(())
    }
}
