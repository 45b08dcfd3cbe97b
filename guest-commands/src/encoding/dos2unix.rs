//! `dos2unix` and `unix2dos`.

use guest_toolkit::prelude::*;

const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

/// Convert line endings in place: `dos2unix` to LF, `unix2dos` to CRLF. With no FILE, filter standard input.
#[derive(Args)]
pub struct Dos2unix {
    /// The operands are pairs of an input and an output.
    #[flag(short = 'n', long)]
    newfile: bool,
    /// Write to standard output.
    #[flag(short = 'O', long)]
    to_stdout: bool,
    /// Keep the time of modification.
    #[flag(short = 'k', long)]
    keepdate: bool,
    /// Keep a byte order mark, which `dos2unix` otherwise removes.
    #[flag(short = 'b', long)]
    keep_bom: bool,
    /// Convert binary files too.
    #[flag(short = 'f', long)]
    force: bool,
    /// Print no notes.
    #[flag(short = 'q', long)]
    quiet: bool,
    #[operands(value = "FILE", default = "-")]
    files: Vec<BString>,
}

impl Command for Dos2unix {
    async fn run(self, cx: &Context) -> Result {
        if self.newfile && !self.files.len().is_multiple_of(2) {
            return Err(Error::usage("-n needs an output for every input"));
        }
        for names in self.files.chunks(1 + usize::from(self.newfile)) {
            let (source, target) = (&names[0], &names[names.len() - 1]);
            let Some(mut input) = cx.open_or_report(source) else { continue };
            let (metadata, text) = (input.file().metadata(), input.read_to_end().await?);
            if text.contains(&0) && !self.force {
                self.note(cx, format!("Skipping binary file {source}"));
            } else if source == "-" || self.to_stdout {
                cx.stdout.write_all(&self.convert(cx, &text)).await?;
            } else if cx.or_report(cx.write_file(target, &self.convert(cx, &text)).context(target)).is_some() {
                let (into, format) = (
                    if self.newfile { format!(" to file {target} in") } else { " to".into() },
                    if cx.name() == "unix2dos" { "DOS" } else { "Unix" },
                );
                self.note(cx, format!("converting file {source}{into} {format} format..."));
                cx.set_times(target, true, None, self.keepdate.then_some(metadata.modified))?;
            }
        }
        Ok(())
    }
}

impl Dos2unix {
    fn note(&self, cx: &Context, note: String) {
        if !self.quiet {
            cx.warn(note);
        }
    }

    fn convert(&self, cx: &Context, text: &[u8]) -> Vec<u8> {
        if cx.name() == "unix2dos" {
            return text.replace("\r\n", "\n").replace("\n", "\r\n");
        }
        text.strip_prefix(BYTE_ORDER_MARK).filter(|_| !self.keep_bom).unwrap_or(text).replace("\r\n", "\n")
    }
}
