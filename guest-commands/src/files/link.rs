//! `link`.

use guest_toolkit::prelude::*;

use crate::common::operands;

/// Make LINK another name for FILE.
#[derive(Args)]
#[command(synopsis = "FILE LINK")]
pub struct Link {
    #[operands(value = "FILE")]
    names: Vec<BString>,
}

impl Command for Link {
    async fn run(self, cx: &Context) -> Result {
        let [file, link] = operands::exactly_two(&self.names)?;
        cx.hard_link(file, link).context(format_args!("cannot create link {} to {}", quote(link), quote(file)))
    }
}
