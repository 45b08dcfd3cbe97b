//! `tee`.

use guest_toolkit::prelude::*;

use guest_kernel::{Disposition, Signal};
use guest_toolkit::args::choose;

/// Copy standard input to standard output and to each FILE.
#[derive(Args)]
pub struct Tee {
    /// Add to the FILEs instead of replacing them.
    #[flag(short = 'a', long)]
    append: bool,
    /// Ignore SIGINT.
    #[flag(short = 'i', long)]
    ignore_interrupts: bool,
    /// Go on when the reader of a pipe has gone.
    #[flag(short = 'p')]
    survives_pipes: bool,
    /// After a failed write, `warn` or `exit`; `warn-nopipe` and `exit-nopipe` leave out pipes, as -p does.
    #[flag(long, value = "MODE", implicit = "warn-nopipe")]
    output_error: Option<BString>,
    #[operands(value = "FILE")]
    files: Vec<BString>,
}

impl Command for Tee {
    async fn run(self, cx: &Context) -> Result {
        let modes = ["warn", "warn-nopipe", "exit", "exit-nopipe"].map(|mode| (mode, mode));
        let mode = self.output_error.as_ref().map(|mode| choose("--output-error", mode, &modes)).transpose()?;
        let mode = mode.or(self.survives_pipes.then_some("warn-nopipe"));
        let (exits, excuses_pipes) =
            mode.map_or((false, false), |mode| (mode.starts_with("exit"), mode.ends_with("nopipe")));
        for (is_ignored, signal) in [(self.ignore_interrupts, Signal::INT), (mode.is_some(), Signal::PIPE)] {
            if is_ignored {
                cx.set_disposition(signal, Disposition::Ignore);
            }
        }
        let flags = if self.append { OpenFlags::EXTEND } else { OpenFlags::REPLACE };
        let named = self.files.iter().map(|name| (name.as_slice(), cx.open_with(name, flags, 0o666)));
        let opened = [(&b"standard output"[..], cx.file(1))].into_iter().chain(named);
        let mut outputs: Vec<_> =
            opened.map(|(name, file)| (name, cx.or_report(file.context(quote_if_needed(name))))).collect();
        if exits && cx.status() != 0 {
            return Ok(());
        }
        let mut input = cx.stdin()?;
        while outputs.iter().any(|(_, file)| file.is_some())
            && let Some(chunk) = input.next_chunk().await?
        {
            for (name, output) in &mut outputs {
                if let Some(file) = output
                    && let Err(errno) = file.write_all(chunk).await
                {
                    if !(excuses_pipes && errno == Errno::BrokenPipe) {
                        cx.report(format_args!("{}: {errno}", quote_if_needed(name)));
                        if exits {
                            return Ok(());
                        }
                    }
                    *output = None;
                }
            }
        }
        Ok(())
    }
}
