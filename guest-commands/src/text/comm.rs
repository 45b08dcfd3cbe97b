//! `comm`.

use guest_toolkit::prelude::*;

use crate::common::{lines, operands};
use std::cmp::Ordering;

/// Compare two sorted files: print lines only in FILE1, lines only in FILE2, and lines in both, in three columns.
#[derive(Args)]
#[command(synopsis = "[OPTION]... FILE1 FILE2")]
pub struct Comm {
    /// Leave out the lines only in FILE1.
    #[flag(short = '1')]
    hide_first: bool,
    /// Leave out the lines only in FILE2.
    #[flag(short = '2')]
    hide_second: bool,
    /// Leave out the lines in both.
    #[flag(short = '3')]
    hide_both: bool,
    /// Stop at the first line that is out of order.
    #[flag(long)]
    check_order: bool,
    /// Do not mind lines that are out of order.
    #[flag(long)]
    nocheck_order: bool,
    /// Separate columns with STRING instead of a tab.
    #[flag(long, value = "STRING", default = "\t".into())]
    output_delimiter: BString,
    /// End with the three counts.
    #[flag(long)]
    total: bool,
    /// Lines end with NUL.
    #[flag(short = 'z', long)]
    zero_terminated: bool,
    #[operands(value = "FILE")]
    files: Vec<BString>,
}

struct Side {
    input: Reader,
    line: Option<Vec<u8>>,
    /// The last line that was read sorts before the one before it.
    went_back: bool,
    has_warned: bool,
}

impl Side {
    async fn advance(&mut self, terminator: u8) -> Result {
        let Some(next) = self.input.next_line(terminator).await? else {
            self.line = None;
            return Ok(());
        };
        let (next, line) = (lines::chomp(next, terminator), self.line.get_or_insert_default());
        self.went_back = next < line.as_slice();
        next.clone_into(line);
        Ok(())
    }
}

impl Command for Comm {
    async fn run(self, cx: &Context) -> Result {
        let (terminator, mut sides) = (lines::terminator(self.zero_terminated), Vec::new());
        for name in operands::exactly_two(&self.files)? {
            let mut side = Side { input: operands::open(cx, name)?, line: None, went_back: false, has_warned: false };
            side.advance(terminator).await?;
            sides.push(side);
        }
        let hidden = [self.hide_first, self.hide_second, self.hide_both];
        let mut counts = [0u64; 3];
        while let Some((column, line)) = next_column(&sides[0].line, &sides[1].line) {
            counts[column] += 1;
            if !hidden[column] {
                hidden[..column]
                    .iter()
                    .filter(|&&is_hidden| !is_hidden)
                    .for_each(|_| cx.stdout.push(&self.output_delimiter));
                cx.stdout.write_all(line).await?;
                cx.stdout.push_byte(terminator);
            }
            let checks = self.check_order || (!self.nocheck_order && counts[0] + counts[1] > 0);
            for (index, side) in sides.iter_mut().enumerate().filter(|(index, _)| column == *index || column == 2) {
                side.advance(terminator).await?;
                if checks && side.went_back && !std::mem::replace(&mut side.has_warned, true) {
                    cx.report(format_args!("file {} is not in sorted order", index + 1));
                    if self.check_order {
                        return Ok(());
                    }
                }
            }
        }
        if self.total {
            counts.iter().for_each(|count| write!(cx.stdout, "{count}{}", self.output_delimiter));
            write!(cx.stdout, "total{}", char::from(terminator));
        }
        if cx.status() == 0 { Ok(()) } else { fail!("input is not in sorted order") }
    }
}

fn next_column<'l>(first: &'l Option<Vec<u8>>, second: &'l Option<Vec<u8>>) -> Option<(usize, &'l [u8])> {
    Some(match (first, second) {
        (Some(first), Some(second)) => match first.cmp(second) {
            Ordering::Less => (0, first),
            Ordering::Greater => (1, second),
            Ordering::Equal => (2, first),
        },
        (Some(first), None) => (0, first),
        (None, second) => (1, second.as_ref()?),
    })
}
