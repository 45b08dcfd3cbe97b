//! `less` and `more`.

use guest_toolkit::prelude::*;

/// Copy each FILE to standard output, as pagers do when that is not a terminal.
#[derive(Args)]
pub struct Less {
    /// Accepted: they change only what a terminal shows.
    #[flag(short = 'F', short = 'N', short = 'R', short = 'r', short = 'S', short = 'X')]
    _display: bool,
    #[operands(value = "FILE", default = "-")]
    files: Vec<BString>,
}

impl Command for Less {
    async fn run(self, cx: &Context) -> Result {
        for mut input in self.files.iter().filter_map(|name| cx.open_or_report(name)) {
            if cx.name() == "more" && input.name() != b"-" {
                writeln!(cx.stdout, "::::::::::::::\n{}\n::::::::::::::", input.name().as_bstr());
            }
            while let Some(chunk) = input.next_chunk().await? {
                cx.stdout.write_all(chunk).await?;
            }
        }
        Ok(())
    }
}
