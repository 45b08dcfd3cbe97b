//! `rev`.

use guest_toolkit::prelude::*;

use crate::common::lines;

/// Print each line of the FILEs backwards.
#[derive(Args)]
pub struct Rev {
    /// Lines end with NUL.
    #[flag(short = '0', long)]
    zero: bool,
    #[operands(value = "FILE", default = "-")]
    files: Vec<BString>,
}

impl Command for Rev {
    async fn run(self, cx: &Context) -> Result {
        let terminator = lines::terminator(self.zero);
        for name in &self.files {
            let Some(mut input) = cx.or_report(cx.reader(name).context(format_args!("cannot open {name}"))) else {
                continue;
            };
            while let Some(line) = input.next_line(terminator).await? {
                let text = lines::chomp(line, terminator);
                if text.is_ascii() {
                    cx.stdout.buffer().extend(text.iter().rev());
                } else {
                    text.char_indices().rev().for_each(|(start, end, _)| cx.stdout.push(&text[start..end]));
                }
                cx.stdout.write_all(&line[text.len()..]).await?;
            }
        }
        Ok(())
    }
}
