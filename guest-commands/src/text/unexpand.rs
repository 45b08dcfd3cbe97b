//! `unexpand`.

use guest_toolkit::prelude::*;

use crate::common::{lines, tab_stops::TabStops};

/// Replace the blanks that begin each line of the FILEs by tabs.
#[derive(Args)]
pub struct Unexpand {
    /// Replace later runs of blanks too.
    #[flag(short = 'a', long)]
    all: bool,
    /// Undo -a.
    #[flag(long)]
    first_only: bool,
    /// Put a stop every N columns instead of 8, or at the listed columns; implies -a.
    #[flag(short = 't', long, value = "N|LIST")]
    tabs: Vec<BString>,
    #[operands(value = "FILE", default = "-")]
    files: Vec<BString>,
}

impl Command for Unexpand {
    async fn run(self, cx: &Context) -> Result {
        let stops = TabStops::parse(&self.tabs)?;
        let is_everywhere = (self.all || !self.tabs.is_empty()) && !self.first_only;
        for name in &self.files {
            let Some(mut input) = cx.open_or_report(name) else { continue };
            while let Some(line) = input.next_line(b'\n').await? {
                let mut column = 0;
                for run in line.chunk_by(|&one, &other| lines::is_blank(one) == lines::is_blank(other)) {
                    if lines::is_blank(run[0]) && (column == 0 || is_everywhere) {
                        column = push_blanks(&cx.stdout, run, column, &stops);
                    } else {
                        cx.stdout.push(run);
                        column += lines::width(run);
                    }
                }
                cx.stdout.drain().await?;
            }
        }
        Ok(())
    }
}

/// Returns the column after the blanks.
fn push_blanks(out: &Writer, blanks: &[u8], start: usize, stops: &TabStops) -> usize {
    let end = blanks.iter().fold(start, |column, &blank| {
        stops.after(column).filter(|_| blank == b'\t').unwrap_or(column.saturating_add(1))
    });
    let mut column = start;
    while let Some(stop) =
        stops.after(column).filter(|&stop| stop <= end && stop > column && (blanks != b" " || start == 0))
    {
        out.push("\t");
        column = stop;
    }
    out.push(" ".repeat(end - column));
    end
}
