//! `expand`.

use guest_toolkit::prelude::*;

use crate::common::{lines, tab_stops::TabStops};

/// Replace the tabs in each FILE by spaces.
#[derive(Args)]
#[command(number = "tabs")]
pub struct Expand {
    /// Put a stop every N columns instead of 8, or at the listed columns.
    #[flag(short = 't', long, value = "N|LIST")]
    tabs: Vec<BString>,
    /// Leave the tabs after a line's first word.
    #[flag(short = 'i', long)]
    initial: bool,
    #[operands(value = "FILE", default = "-")]
    files: Vec<BString>,
}

impl Command for Expand {
    async fn run(self, cx: &Context) -> Result {
        let stops = TabStops::parse(&self.tabs)?;
        for name in &self.files {
            let Some(mut input) = cx.open_or_report(name) else { continue };
            while let Some(mut rest) = input.next_line(b'\n').await? {
                let mut column = 0;
                while let Some((text, after)) =
                    rest.split_once_str("\t").filter(|(text, _)| !self.initial || text.iter().all(|&byte| byte == b' '))
                {
                    let end = column + lines::width(text);
                    column = stops.after(end).unwrap_or(end + 1);
                    cx.stdout.push(text);
                    cx.stdout.write_all(&b" ".repeat(column - end)).await?;
                    rest = after;
                }
                cx.stdout.write_all(rest).await?;
            }
        }
        Ok(())
    }
}
