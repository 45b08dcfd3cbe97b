//! `shred`.

use guest_toolkit::prelude::*;

use guest_kernel::CHUNK;

/// Overwrite each FILE with random bytes. Snapshots and journals made earlier still hold the old ones.
#[derive(Args)]
pub struct Shred {
    /// Then remove it.
    #[flag(short = 'u', long)]
    remove: bool,
    /// Leave zeros instead.
    #[flag(short = 'z', long)]
    zero: bool,
    /// First make it writable.
    #[flag(short = 'f', long)]
    force: bool,
    /// Accepted: only the last of N passes can be told.
    #[flag(short = 'n', long, value = "N")]
    _iterations: u64,
    #[operands(value = "FILE", required)]
    files: Vec<BString>,
}

impl Command for Shred {
    async fn run(self, cx: &Context) -> Result {
        for name in &self.files {
            cx.or_report(self.shred(cx, name).await.context(quote_if_needed(name)));
        }
        Ok(())
    }
}

impl Shred {
    async fn shred(&self, cx: &Context, name: &[u8]) -> Result {
        if self.force {
            cx.chmod(name, 0o200)?;
        }
        let file = cx.open_with(name, OpenFlags::WRITE, 0).context("failed to open for writing")?;
        let mut left = file.metadata().size;
        while left > 0 {
            let mut chunk = vec![0; left.min(CHUNK as u64) as usize];
            if !self.zero {
                cx.fill_random(&mut chunk);
            }
            file.write_all(&chunk).await?;
            left -= chunk.len() as u64;
        }
        if self.remove { cx.unlink(name).context("failed to remove") } else { Ok(()) }
    }
}
