//! Reads a large file at any offset, through a bounded cache. WASI cannot map files.

use std::io::{Read, Seek, SeekFrom};

use rustc_hash::FxHashMap;

use crate::{Id, Limits};

const BLOCK: u64 = 1 << 15;

pub trait Source: Read + Seek {}
impl<T: Read + Seek> Source for T {}

pub struct Blocks {
    source: Box<dyn Source>,
    cached: FxHashMap<u64, Vec<u8>>,
    limits: Limits,
}

impl Blocks {
    pub fn new(source: impl Source + 'static, limits: Limits) -> Self {
        Self { source: Box::new(source), cached: FxHashMap::default(), limits }
    }

    /// At least one byte from `offset` on.
    pub fn at(&mut self, offset: u64) -> Option<&[u8]> {
        let number = offset / BLOCK;
        if !self.cached.contains_key(&number) {
            self.limits.spend(BLOCK as usize)?;
            if self.cached.len() > self.limits.cache / BLOCK as usize {
                self.cached.clear();
            }
            let mut block = vec![0; BLOCK as usize];
            self.source.seek(SeekFrom::Start(number * BLOCK)).ok()?;
            let mut filled = 0;
            while filled < block.len()
                && let length @ 1.. = self.source.read(&mut block[filled..]).ok()?
            {
                filled += length;
            }
            block.truncate(filled);
            self.cached.insert(number, block);
        }
        self.cached.get(&number)?.get((offset % BLOCK) as usize..).filter(|rest| !rest.is_empty())
    }

    pub fn array<const N: usize>(&mut self, offset: u64) -> Option<[u8; N]> {
        if let Some(whole) = self.at(offset)?.first_chunk() {
            return Some(*whole);
        }
        let (mut array, mut filled) = ([0; N], 0);
        while filled < N {
            let piece = self.at(offset.checked_add(filled as u64)?)?;
            let length = piece.len().min(N - filled);
            array[filled..filled + length].copy_from_slice(&piece[..length]);
            filled += length;
        }
        Some(array)
    }

    /// In sorted `ids` with a `fanout` of counts by first byte, the position of the first that is not less than `id`.
    pub fn search(&mut self, fanout: u64, ids: u64, id: Id) -> Option<u32> {
        let bucket = fanout + u64::from(id.0[0]) * 4;
        let mut low = if id.0[0] == 0 { 0 } else { self.number(bucket - 4)? };
        let mut high = self.number(bucket)?;
        while low < high {
            let middle = low.midpoint(high);
            if Id(self.array(ids + u64::from(middle) * 20)?) < id { low = middle + 1 } else { high = middle }
        }
        Some(low)
    }

    pub fn number(&mut self, offset: u64) -> Option<u32> {
        self.array(offset).map(u32::from_be_bytes)
    }
}
