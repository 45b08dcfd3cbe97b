//! `basename`.

use guest_toolkit::prelude::*;

use crate::common::{lines, operands};

/// Print the last component of NAME, without SUFFIX.
#[derive(Args)]
#[command(synopsis = "[OPTION]... NAME [SUFFIX]", options_first)]
pub struct Basename {
    /// Every operand is a NAME.
    #[flag(short = 'a', long)]
    multiple: bool,
    /// Remove SUFFIX; implies -a.
    #[flag(short = 's', long, value = "SUFFIX")]
    suffix: Option<BString>,
    /// End each result with NUL.
    #[flag(short = 'z', long)]
    zero: bool,
    #[operands(value = "NAME", required)]
    names: Vec<BString>,
}

impl Command for Basename {
    async fn run(mut self, cx: &Context) -> Result {
        if !self.multiple && self.suffix.is_none() {
            operands::at_most(&self.names, 2)?;
            self.suffix = self.names.split_off(1).pop();
        }
        let suffix = self.suffix.unwrap_or_default();
        for name in &self.names {
            let base = path::basename(name);
            cx.stdout.push(base.strip_suffix(&suffix[..]).filter(|stem| !stem.is_empty()).unwrap_or(base));
            cx.stdout.push_byte(lines::terminator(self.zero));
        }
        Ok(())
    }
}
