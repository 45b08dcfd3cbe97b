//! A file's bytes, in blocks, so that growing a large file never copies it.

use wardian_protocol::blob::BLOCK;

use crate::stored::Blocks;

/// Whatever lies within `size` and is in no block reads as zero.
#[derive(Default)]
pub(crate) struct Content {
    pub blocks: Vec<Vec<u8>>,
    pub size: u64,
    /// The blocks that the host has.
    pub stored: Option<Box<Blocks>>,
}

fn locate(offset: u64) -> (usize, usize) {
    ((offset / BLOCK as u64) as usize, (offset % BLOCK as u64) as usize)
}

impl Content {
    pub fn size(&self) -> u64 {
        self.size
    }

    /// Appends at most `max` bytes from `offset` to `buffer`, and returns how many.
    pub fn read(&mut self, mut offset: u64, max: usize, buffer: &mut Vec<u8>) -> usize {
        let total = self.size.saturating_sub(offset).min(max as u64) as usize;
        buffer.reserve(total);
        let mut left = total;
        while left > 0 {
            let (index, start) = locate(offset);
            let wanted = left.min(BLOCK - start);
            if let Some(stored) = &mut self.stored {
                stored.load(index, &mut self.blocks);
            }
            let stored = self.blocks.get(index).and_then(|block| block.get(start..)).unwrap_or_default();
            let end = buffer.len() + wanted;
            buffer.extend_from_slice(&stored[..wanted.min(stored.len())]);
            buffer.resize(end, 0);
            offset += wanted as u64;
            left -= wanted;
        }
        total
    }

    pub fn write(&mut self, mut offset: u64, mut data: &[u8]) {
        while !data.is_empty() {
            let (index, start) = locate(offset);
            let (piece, rest) = data.split_at(data.len().min(BLOCK - start));
            if let Some(stored) = &mut self.stored {
                if piece.len() < BLOCK {
                    stored.load(index, &mut self.blocks);
                }
                stored.forget(index..index + 1);
            }
            if self.blocks.len() <= index {
                self.blocks.resize_with(index + 1, Vec::new);
            }
            write_block(&mut self.blocks[index], start, piece);
            offset += piece.len() as u64;
            self.size = self.size.max(offset);
            data = rest;
        }
    }

    pub fn resize(&mut self, size: u64) {
        let (index, end) = locate(size);
        self.stored.take_if(|_| size == 0);
        if let Some(stored) = self.stored.as_mut().filter(|_| size < self.size) {
            if end > 0 {
                stored.load(index, &mut self.blocks);
            }
            stored.forget(index..usize::MAX);
        }
        self.blocks.truncate(index + usize::from(end > 0));
        if let Some(block) = self.blocks.get_mut(index) {
            block.truncate(end);
        }
        self.size = size;
    }
}

fn write_block(block: &mut Vec<u8>, start: usize, piece: &[u8]) {
    let end = start + piece.len();
    if end > block.capacity() {
        block.reserve_exact(end.max(block.capacity() * 2).min(BLOCK) - block.len());
    }
    if block.len() < start {
        block.resize(start, 0);
    }
    let (over, beyond) = piece.split_at(piece.len().min(block.len() - start));
    block[start..start + over.len()].copy_from_slice(over);
    block.extend_from_slice(beyond);
}
