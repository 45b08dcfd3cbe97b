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
    /// Only describe each file. FLAGS choose among d, u, m (counts of line ends), b (mark), t (text); c names the files that would change; h adds a header.
    #[flag(short = 'i', long, value = "FLAGS", implicit = "")]
    info: Option<String>,
    /// Remove a byte order mark.
    #[flag(short = 'r', long)]
    remove_bom: bool,
    /// Add one.
    #[flag(short = 'm', long)]
    add_bom: bool,
    /// Convert in place, as is the default.
    #[flag(short = 'o', long = "oldfile")]
    _in_place: bool,
    #[operands(value = "FILE", default = "-")]
    files: Vec<BString>,
}

impl Command for Dos2unix {
    async fn run(self, cx: &Context) -> Result {
        if self.newfile && !self.files.len().is_multiple_of(2) {
            return Err(Error::usage("-n needs an output for every input"));
        }
        if let Some(flags) = &self.info {
            return self.describe(cx, flags).await;
        }
        for names in self.files.chunks(1 + usize::from(self.newfile)) {
            let (source, target) = (&names[0], &names[names.len() - 1]);
            let Some(mut input) = cx.open_or_report(source) else { continue };
            let (metadata, text) = (input.file().metadata(), input.read_to_end().await?);
            if text.contains(&0) && !self.force {
                self.note(cx, format!("Skipping binary file {source}"));
            } else if source == "-" || self.to_stdout {
                cx.stdout.write_all(&self.convert(cx, &text)).await?;
            } else if cx.or_report(cx.replace_file(target, &self.convert(cx, &text)).await.context(target)).is_some() {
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
    async fn describe(&self, cx: &Context, flags: &str) -> Result {
        if flags.contains(|flag| !"dumbtch".contains(flag)) {
            return Err(Error::usage(format!("wrong flag in '{flags}' for option -i or --info")));
        }
        let shown = if flags.contains(|flag| flag != 'h') { flags } else { "dumbt" };
        let row = |[dos, unix, mac, mark, kind]: [&str; 5], name: &[u8]| {
            let cells = [
                format!("{dos:>8}"),
                format!("{unix:>8}"),
                format!("{mac:>8}"),
                format!("  {mark:8}"),
                format!("  {kind:6}"),
            ];
            let cells: String =
                cells.into_iter().zip("dumbt".chars()).filter(|it| shown.contains(it.1)).map(|it| it.0).collect();
            writeln!(cx.stdout, "{cells}{}{}", if cells.is_empty() { "" } else { "  " }, name.as_bstr());
        };
        if flags.contains('h') {
            row(["DOS", "UNIX", "MAC", "BOM", "TXTBIN"], b"FILE");
        }
        for name in &self.files {
            let Some(mut input) = cx.open_or_report(name) else { continue };
            let text = input.read_to_end().await?;
            let [dos, feeds, returns] = ["\r\n", "\n", "\r"].map(|end| text.find_iter(end).count());
            let is_binary = text.contains(&0);
            let would_change =
                (if cx.name() == "unix2dos" { feeds - dos } else { dos }) > 0 && (self.force || !is_binary);
            if would_change || !flags.contains('c') {
                let [dos, unix, mac] = [dos, feeds - dos, returns - dos].map(|count| count.to_string());
                let mark = if text.starts_with(BYTE_ORDER_MARK) { "UTF-8" } else { "no_bom" };
                row(
                    [&dos, &unix, &mac, mark, if is_binary { "binary" } else { "text" }],
                    if name == "-" { b"" } else { name },
                );
            }
        }
        Ok(())
    }

    fn note(&self, cx: &Context, note: String) {
        if !self.quiet {
            cx.warn(note);
        }
    }

    fn convert(&self, cx: &Context, text: &[u8]) -> Vec<u8> {
        let (is_for_dos, unmarked) = (cx.name() == "unix2dos", text.strip_prefix(BYTE_ORDER_MARK));
        let has_mark = self.add_bom || (unmarked.is_some() && !self.remove_bom && (self.keep_bom || is_for_dos));
        let text =
            [if has_mark { BYTE_ORDER_MARK } else { b"" }, &unmarked.unwrap_or(text).replace("\r\n", "\n")].concat();
        if is_for_dos { text.replace("\n", "\r\n") } else { text }
    }
}
