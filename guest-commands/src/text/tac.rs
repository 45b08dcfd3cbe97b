//! `tac`.

use guest_toolkit::prelude::*;

use crate::common::operands;
use guest_regex::{Flags, Regex, Syntax};

/// Print the lines of each FILE, last first.
#[derive(Args)]
pub struct Tac {
    /// Records end with STRING instead of a newline.
    #[flag(short = 's', long, value = "STRING", default = "\n".into())]
    separator: BString,
    /// Records begin with the separator instead.
    #[flag(short = 'b', long)]
    before: bool,
    /// The separator is a basic regular expression.
    #[flag(short = 'r', long)]
    regex: bool,
    #[operands(value = "FILE", default = "-")]
    files: Vec<BString>,
}

impl Command for Tac {
    async fn run(self, cx: &Context) -> Result {
        let separator: &[u8] = if self.separator.is_empty() { b"\0" } else { &self.separator };
        let syntax = if self.regex { Syntax::Basic } else { Syntax::Fixed };
        let regex = Regex::new(separator, syntax, Flags::default()).map_err(|error| error.to_string())?;
        for name in &self.files {
            let opened = cx.reader(name).context(format_args!("failed to open {} for reading", quote(name)));
            let Some(mut input) = cx.or_report(opened) else { continue };
            let text = input.read_to_end().await?;
            let cut = |found: std::ops::Range<usize>| if self.before { found.start } else { found.end };
            let cuts: Result<Vec<_>, _> = match *separator {
                [byte] if !self.regex => memchr::memchr_iter(byte, &text).map(|at| Ok(cut(at..at + 1))).collect(),
                _ => regex.find_iter(&text).map(|found| found.map(cut)).collect(),
            };
            let mut end = text.len();
            for start in cuts.context(operands::curly(separator))?.into_iter().rev().chain([0]) {
                cx.stdout.write_all(&text[start..std::mem::replace(&mut end, start)]).await?;
            }
        }
        Ok(())
    }
}
