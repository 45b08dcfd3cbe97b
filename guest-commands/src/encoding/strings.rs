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
        for name in &self.files {
            let Some(mut input) = cx.open_or_report(name) else { continue };
            let (mut run, mut offset) = (Vec::new(), 0u64);
            let mut take = |byte: u8| {
                if matches!(byte, b' '..=b'~' | b'\t') {
                    return run.push(byte);
                }
                if run.len() >= self.bytes {
                    self.print(&cx.stdout, name, radix, offset, &run);
                }
                offset += run.len() as u64 + 1;
                run.clear();
            };
            while let Some(chunk) = input.next_chunk().await? {
                chunk.iter().copied().for_each(&mut take);
                cx.stdout.drain().await?;
            }
            take(0);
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
        out.push("\n");
    }
}
