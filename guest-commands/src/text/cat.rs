//! `cat`.

use guest_toolkit::prelude::*;

/// Copy each FILE to standard output.
#[derive(Args)]
pub struct Cat {
    /// Number all lines.
    #[flag(short = 'n', long)]
    number: bool,
    /// Number the lines that are not empty.
    #[flag(short = 'b', long)]
    number_nonblank: bool,
    /// Reduce each run of empty lines to one.
    #[flag(short = 's', long)]
    squeeze_blank: bool,
    /// Mark the end of each line with `$`.
    #[flag(short = 'E', long)]
    show_ends: bool,
    /// Show tabs as `^I`.
    #[flag(short = 'T', long)]
    show_tabs: bool,
    /// Show other control and non-ASCII bytes as `^X` and `M-x`.
    #[flag(short = 'v', long)]
    show_nonprinting: bool,
    /// The same as -vET.
    #[flag(short = 'A', long)]
    show_all: bool,
    /// The same as -vE.
    #[flag(short = 'e')]
    ends_and_nonprinting: bool,
    /// The same as -vT.
    #[flag(short = 't')]
    tabs_and_nonprinting: bool,
    /// Do not delay output, which is the default.
    #[flag(short = 'u')]
    _unbuffered: bool,
    #[operands(value = "FILE", default = "-")]
    files: Vec<BString>,
}

/// Where the output stands, which carries over from file to file.
#[derive(Default)]
struct Progress {
    line_number: u64,
    in_line: bool,
    after_empty_line: bool,
}

impl Command for Cat {
    async fn run(mut self, cx: &Context) -> Result {
        self.show_ends |= self.show_all || self.ends_and_nonprinting;
        self.show_tabs |= self.show_all || self.tabs_and_nonprinting;
        self.show_nonprinting |= self.show_all || self.ends_and_nonprinting || self.tabs_and_nonprinting;
        let marks = self.show_ends || self.show_tabs || self.show_nonprinting;
        let is_plain = !(marks || self.number || self.number_nonblank || self.squeeze_blank);
        let mut progress = Progress::default();
        for name in &self.files {
            let Some(mut input) = cx.open_or_report(name) else { continue };
            let source = input.file().metadata();
            if source.size > 0 && cx.stdout.writes_to(&source) {
                cx.report(format_args!("{}: input file is output file", quote_if_needed(name)));
                continue;
            }
            while let Some(chunk) = input.next_chunk().await? {
                if is_plain {
                    cx.stdout.write_all(chunk).await?;
                } else {
                    chunk.lines_with_terminator().for_each(|piece| self.decorate(piece, &mut progress, &cx.stdout));
                    cx.stdout.drain().await?;
                }
            }
        }
        Ok(())
    }
}

impl Cat {
    fn decorate(&self, piece: &[u8], progress: &mut Progress, out: &Writer) {
        if !progress.in_line {
            let is_empty = piece == b"\n";
            if std::mem::replace(&mut progress.after_empty_line, is_empty) && is_empty && self.squeeze_blank {
                return;
            }
            if if self.number_nonblank { !is_empty } else { self.number } {
                progress.line_number += 1;
                out.push_count(progress.line_number, 6);
                out.push_byte(b'\t');
            }
        }
        progress.in_line = !piece.ends_with(b"\n");
        if !(self.show_ends || self.show_tabs || self.show_nonprinting) {
            return out.push(piece);
        }
        let out = &mut *out.buffer();
        for (index, &byte) in piece.iter().enumerate() {
            match byte {
                b'\n' if self.show_ends => out.extend(b"$\n"),
                b'\r' if self.show_ends && piece[index + 1..] == *b"\n" => out.extend(b"^M"),
                b'\t' if self.show_tabs => out.extend(b"^I"),
                b'\n' | b'\t' => out.push(byte),
                _ if self.show_nonprinting => push_visible(byte, out),
                _ => out.push(byte),
            }
        }
    }
}

fn push_visible(byte: u8, out: &mut Vec<u8>) {
    if byte >= 0x80 {
        out.extend(b"M-");
    }
    match byte & 0x7F {
        control @ (..0x20 | 0x7F) => out.extend([b'^', control ^ 0x40]),
        printable => out.push(printable),
    }
}
