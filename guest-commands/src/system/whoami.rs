//! `whoami`, `logname` and `groups`, which all give the same word.

use guest_toolkit::prelude::*;

use crate::common::accounts;

/// Print the name of the user, which is also that of the user's only group.
#[derive(Args)]
pub struct Whoami {}

impl Command for Whoami {
    async fn run(self, cx: &Context) -> Result {
        writeln!(cx.stdout, "{}", accounts::name_of(guest_kernel::USER_ID));
        Ok(())
    }
}
