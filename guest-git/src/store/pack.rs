//! Reads a pack through its index, of version 2. Anything malformed gives `None`.

use flate2::{Decompress, FlushDecompress, Status};

use super::blocks::{Blocks, Source};
use crate::prelude::*;

const FANOUT: u64 = 8;
const IDS: u64 = FANOUT + 256 * 4;
const OFFSET_DELTA: u8 = 6;
const ID_DELTA: u8 = 7;
/// Git makes none longer than 4095. This also ends a chain that is a loop.
const MAX_CHAIN: usize = 10_000;
const MAX_CACHED_BYTES: usize = 24 << 20;

pub struct Pack {
    index: Blocks,
    data: Blocks,
    pub count: u32,
    inflater: Decompress,
    /// By offset. When the first is full it takes the place of the second, so what is in use stays.
    recent: [HashMap<u64, Object>; 2],
    recent_bytes: usize,
}

enum Stored {
    Whole(Object),
    Delta { base: u64, instructions: Vec<u8> },
}

impl Pack {
    pub fn new(index: impl Source + 'static, data: impl Source + 'static) -> Option<Self> {
        let mut index = Blocks::new(index);
        let count = index.number(IDS - 4).filter(|_| index.array(0) == Some(*b"\xfftOc\0\0\0\x02"))?;
        let (data, inflater) = (Blocks::new(data), Decompress::new(true));
        Some(Self { index, data, count, inflater, recent: Default::default(), recent_bytes: 0 })
    }

    pub fn id_at(&mut self, position: u32) -> Option<Id> {
        self.index.array(IDS + u64::from(position) * 20).filter(|_| position < self.count).map(Id)
    }

    /// The position of the first id that is not less.
    pub fn search(&mut self, id: Id) -> Option<u32> {
        self.index.search(FANOUT, IDS, id)
    }

    pub fn offset_of(&mut self, id: Id) -> Option<u64> {
        const IS_LARGE: u32 = 1 << 31;
        let position = self.search(id).filter(|position| self.id_at(*position) == Some(id))?;
        let (offsets, count) = (IDS + u64::from(self.count) * 24, u64::from(self.count));
        match self.index.number(offsets + u64::from(position) * 4)? {
            small @ ..IS_LARGE => Some(small.into()),
            large => self.index.array(offsets + count * 4 + u64::from(large - IS_LARGE) * 8).map(u64::from_be_bytes),
        }
    }

    pub fn read(&mut self, mut offset: u64) -> Option<Object> {
        let mut deltas = Vec::new();
        let mut object = loop {
            let cached = self.recent.iter().find_map(|objects| objects.get(&offset)).cloned();
            match cached.map(Stored::Whole).or_else(|| self.stored(offset))? {
                Stored::Whole(object) => break object,
                Stored::Delta { .. } if deltas.len() == MAX_CHAIN => return None,
                Stored::Delta { base, instructions } => {
                    deltas.push((std::mem::replace(&mut offset, base), instructions))
                }
            }
        };
        if object.kind != Kind::Commit || !deltas.is_empty() {
            self.remember(offset, &object);
        }
        for (offset, instructions) in deltas.into_iter().rev() {
            object.data = apply_delta(&object.data, &instructions)?.into();
            self.remember(offset, &object);
        }
        Some(object)
    }

    fn remember(&mut self, offset: u64, object: &Object) {
        if self.recent_bytes > MAX_CACHED_BYTES {
            self.recent = [HashMap::new(), std::mem::take(&mut self.recent[0])];
            self.recent_bytes = 0;
        }
        if self.recent[0].insert(offset, object.clone()).is_none() {
            self.recent_bytes += object.data.len() + 64;
        }
    }

    fn stored(&mut self, offset: u64) -> Option<Stored> {
        // A pack ends with a checksum of 20 bytes, so these are there even for its last object.
        let header: [u8; 24] = self.data.array(offset)?;
        let (kind, mut rest) = (header[0] >> 4 & 7, &header[1..]);
        let high = if header[0] & 0x80 == 0 { 0 } else { take_size(&mut rest)? };
        let size = high.checked_mul(16)? | usize::from(header[0] & 15);
        let mut base = 0;
        if kind == OFFSET_DELTA {
            base = offset.checked_sub(take_offset(&mut rest)?)?;
        }
        let mut start = offset + (header.len() - rest.len()) as u64;
        if kind == ID_DELTA {
            let id = Id(self.data.array(start)?);
            (base, start) = (self.offset_of(id)?, start + 20);
        }
        let data = self.inflate(start, size)?;
        Some(match kind {
            OFFSET_DELTA | ID_DELTA => Stored::Delta { base, instructions: data },
            _ => Stored::Whole(Object { kind: *Kind::ALL.get(usize::from(kind).checked_sub(1)?)?, data: data.into() }),
        })
    }

    /// Memory is taken as the data comes, since `size` may be a lie.
    fn inflate(&mut self, start: u64, size: usize) -> Option<Vec<u8>> {
        // The inflater's fast loop needs this much room ahead of it.
        const SLACK: usize = 264;
        self.inflater.reset(true);
        let mut data = Vec::new();
        while data.len() <= size {
            if data.len() == data.capacity() {
                data.try_reserve_exact((size - data.len()).min(data.len().max(1 << 20)) + SLACK).ok()?;
            }
            let input = self.data.at(start + self.inflater.total_in())?;
            match self.inflater.decompress_vec(input, &mut data, FlushDecompress::None).ok()? {
                Status::StreamEnd => return (data.len() == size).then_some(data),
                Status::BufError => return None,
                Status::Ok => {}
            }
        }
        None
    }
}

/// Seven bits to a byte, the lowest first.
fn take_size(data: &mut &[u8]) -> Option<usize> {
    let mut size = 0_u64;
    for shift in (0..56).step_by(7) {
        let byte = *data.split_off_first()?;
        size |= u64::from(byte & 0x7f) << shift;
        if byte & 0x80 == 0 {
            return size.try_into().ok();
        }
    }
    None
}

/// Seven bits to a byte, the highest first, with one added for each byte that follows.
pub fn take_offset(data: &mut &[u8]) -> Option<u64> {
    let mut offset = 0_u64;
    loop {
        let byte = *data.split_off_first()?;
        offset |= u64::from(byte & 0x7f);
        if byte & 0x80 == 0 {
            return Some(offset);
        }
        offset = offset.checked_add(1)?.checked_mul(128)?;
    }
}

pub fn apply_delta(base: &[u8], mut instructions: &[u8]) -> Option<Vec<u8>> {
    take_size(&mut instructions).filter(|size| *size == base.len())?;
    let size = take_size(&mut instructions)?;
    let mut result = Vec::with_capacity(size.min(base.len() + instructions.len()));
    while let Some(&code) = instructions.split_off_first() {
        let piece = if code & 0x80 == 0 {
            instructions.split_off(..usize::from(code)).filter(|_| code != 0)?
        } else {
            let mut fields = [0; 8];
            for bit in (0..7).filter(|bit| code >> bit & 1 == 1) {
                fields[bit] = *instructions.split_off_first()?;
            }
            let fields = u64::from_le_bytes(fields);
            let length = if fields >> 32 == 0 { 0x10000 } else { (fields >> 32) as usize };
            base.get(fields as u32 as usize..)?.get(..length)?
        };
        result.try_reserve(piece.len()).ok().filter(|()| result.len() + piece.len() <= size)?;
        result.extend_from_slice(piece);
    }
    (result.len() == size).then_some(result)
}
