//! `sum`.

use guest_toolkit::prelude::*;

/// Print the 16-bit BSD checksum of each FILE, and its size in KiB.
#[derive(Args)]
pub struct Sum {
    /// Use the BSD sum, as is the default.
    #[flag(short = 'r')]
    bsd: Mark,
    /// Use the System V sum, and blocks of 512 bytes.
    #[flag(short = 's', long)]
    sysv: Mark,
    #[operands(value = "FILE", default = "-")]
    files: Vec<BString>,
}

impl Command for Sum {
    async fn run(self, cx: &Context) -> Result {
        cx.skim_files();
        for name in &self.files {
            let Some(mut input) = cx.open_or_report(name) else { continue };
            let (mut sum, mut total, mut size) = (0u16, 0u32, 0u64);
            while let Some(chunk) = input.next_chunk().await? {
                sum = chunk.iter().fold(sum, |sum, &byte| sum.rotate_right(1).wrapping_add(byte.into()));
                total = chunk.iter().fold(total, |total, &byte| total.wrapping_add(byte.into()));
                size += chunk.len() as u64;
            }
            if self.sysv > self.bsd {
                let fold = |total: u32| (total & 0xffff) + (total >> 16);
                write!(cx.stdout, "{} {}", fold(fold(total)), size.div_ceil(512));
            } else {
                write!(cx.stdout, "{sum:05} {:5}", size.div_ceil(1024));
            }
            cx.stdout.push(if cx.args().contains(name) { [b" ", &name[..], b"\n"].concat() } else { b"\n".to_vec() });
        }
        Ok(())
    }
}
