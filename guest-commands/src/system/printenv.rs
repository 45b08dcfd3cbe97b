//! `printenv`.

use guest_toolkit::prelude::*;

use crate::common::lines;

/// Print the value of each VARIABLE, or the whole environment.
#[derive(Args)]
#[command(usage = 2)]
pub struct Printenv {
    /// End each with NUL.
    #[flag(short = '0', long)]
    null: bool,
    #[operands(value = "VARIABLE")]
    names: Vec<BString>,
}

impl Command for Printenv {
    async fn run(self, cx: &Context) -> Result {
        let (env, ending) = (cx.env(), [lines::terminator(self.null)]);
        if self.names.is_empty() {
            env.iter().for_each(|(name, value)| cx.stdout.push([name, b"=", value, &ending].concat()));
        }
        for name in &self.names {
            env.get(name).map_or_else(|| cx.set_status(1), |value| cx.stdout.push([value, &ending].concat()));
        }
        Ok(())
    }
}
