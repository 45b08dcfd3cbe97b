//! Several files read as one, in blocks of a fixed size, for the commands that dump bytes.

use guest_toolkit::prelude::*;

use super::number;
use guest_kernel::CHUNK;

pub struct Block<'b> {
    pub bytes: &'b [u8],
    /// How many blocks just before this one were the same.
    pub repeats: u64,
}

pub struct Concatenated<'a> {
    cx: &'a Context,
    names: &'a [BString],
    file: Option<File>,
    left: u64,
    block: Vec<u8>,
    previous: Vec<u8>,
    repeats: u64,
    pub has_opened_any: bool,
}

impl<'a> Concatenated<'a> {
    /// No more than `limit` bytes are read, after any that are skipped.
    pub fn new(cx: &'a Context, names: &'a [BString], limit: Option<u64>) -> Self {
        let left = limit.unwrap_or(u64::MAX);
        Concatenated {
            cx,
            names,
            file: None,
            left,
            block: Vec::new(),
            previous: Vec::new(),
            repeats: 0,
            has_opened_any: false,
        }
    }

    /// Reads `size` bytes into the block, or all that remain.
    async fn fill(&mut self, size: usize) -> Result {
        self.block.clear();
        while self.block.len() < size {
            let missing = size - self.block.len();
            if let Some(file) = &self.file
                && file.read(&mut self.block, missing).await? > 0
            {
                continue;
            }
            let Some(name) = self.names.split_off_first() else { break };
            self.file = self.cx.open_or_report(name).map(|input| input.file().clone());
            self.has_opened_any |= self.file.is_some();
        }
        Ok(())
    }

    /// Returns how many bytes there were to skip.
    pub async fn skip(&mut self, count: u64) -> Result<u64> {
        let mut skipped = 0;
        loop {
            self.fill(number::clamp(count - skipped).min(CHUNK)).await?;
            if self.block.is_empty() {
                return Ok(skipped);
            }
            skipped += self.block.len() as u64;
        }
    }

    pub async fn next_block(&mut self, size: usize) -> Result<Option<Block<'_>>> {
        std::mem::swap(&mut self.block, &mut self.previous);
        self.fill(number::clamp(self.left).min(size)).await?;
        self.left -= self.block.len() as u64;
        self.repeats = if self.block == self.previous { self.repeats + 1 } else { 0 };
        Ok((!self.block.is_empty()).then_some(Block { bytes: &self.block, repeats: self.repeats }))
    }
}
