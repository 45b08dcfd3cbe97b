//! `strings`.

use guest_toolkit::prelude::*;

use guest_toolkit::args::choose;

/// Print the runs of at least 4 printable characters in each FILE.
#[derive(Args)]
#[command(number = "bytes")]
pub struct Strings {
    /// Require at least N instead.
    #[flag(short = 'n', long, value = "N", default = 4)]
    bytes: usize,
    /// Print the offset of each run in RADIX: d, o or x.
    #[flag(short = 't', long, value = "RADIX")]
    radix: Option<BString>,
    /// Print the file's name before each run.
    #[flag(short = 'f', long)]
    print_file_name: bool,
    /// Search the whole file, which is the default.
    #[flag(short = 'a', long)]
    _all: bool,
    /// Characters have 7 bits (s), 8 (S), 16 (b or l, by byte order) or 32 (B or L).
    #[flag(short = 'e', long, value = "LETTER", default = "s".into())]
    encoding: BString,
    /// Count line ends as printable.
    #[flag(short = 'w', long)]
    include_all_whitespace: bool,
    /// End each run with TEXT instead of a newline.
    #[flag(short = 's', long, value = "TEXT", default = "\n".into())]
    output_separator: BString,
    #[operands(value = "FILE", default = "-")]
    files: Vec<BString>,
}

impl Command for Strings {
    async fn run(self, cx: &Context) -> Result {
        if self.bytes == 0 {
            fail!("invalid minimum string length 0");
        }
        let radix = self
            .radix
            .as_ref()
            .map(|letter| choose("--radix", letter, &[("d", 10), ("o", 8), ("x", 16)]))
            .transpose()?;
        // The width of a character, and which of its bytes is not zero.
        let layouts = [("s", (1, 0)), ("S", (1, 0)), ("l", (2, 0)), ("b", (2, 1)), ("L", (4, 0)), ("B", (4, 3))];
        let (width, place) = choose("--encoding", &self.encoding, &layouts)?;
        let allows_high_bit = self.encoding == "S";
        let is_printable = |byte: u8| match byte {
            b' '..=b'~' | b'\t' => true,
            b'\n'..=b'\r' => self.include_all_whitespace,
            _ => allows_high_bit && !byte.is_ascii(),
        };
        for name in &self.files {
            let Some(mut input) = cx.open_or_report(name) else { continue };
            let (mut run, mut start, mut pending) = (Vec::new(), 0u64, Vec::new());
            let finish = |run: &[u8], start| {
                if run.len() >= self.bytes {
                    self.print(&cx.stdout, name, radix, start, run);
                }
            };
            while let Some(chunk) = input.next_chunk().await? {
                pending.extend_from_slice(chunk);
                let mut used = 0;
                while let Some(unit) = pending.get(used..used + width) {
                    if is_printable(unit[place]) && unit.iter().filter(|&&byte| byte != 0).count() == 1 {
                        run.push(unit[place]);
                        used += width;
                    } else {
                        // Wide text may begin at any byte.
                        finish(&run, start);
                        start += (run.len() * width) as u64 + 1;
                        run.clear();
                        used += 1;
                    }
                }
                pending.drain(..used);
                cx.stdout.drain().await?;
            }
            finish(&run, start);
        }
        Ok(())
    }
}

impl Strings {
    fn print(&self, out: &Writer, name: &BString, radix: Option<u8>, offset: u64, run: &[u8]) {
        if self.print_file_name {
            write!(out, "{name}: ");
        }
        match radix {
            Some(8) => write!(out, "{offset:7o} "),
            Some(16) => write!(out, "{offset:7x} "),
            Some(_) => write!(out, "{offset:7} "),
            None => {}
        }
        out.push(run);
        out.push(&self.output_separator);
    }
}
