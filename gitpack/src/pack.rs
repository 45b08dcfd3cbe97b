//! Reads a pack through its index, of version 2. Anything malformed gives `None`.

use flate2::{Decompress, FlushDecompress, Status};
use rustc_hash::FxHashMap;

use crate::{Blocks, Id, Kind, Limits, Object, Source};

const FANOUT: u64 = 8;
const IDS: u64 = FANOUT + 256 * 4;
const OFFSET_DELTA: u8 = 6;
const ID_DELTA: u8 = 7;
/// Git makes none longer than 4095. This also ends a chain that is a loop.
const MAX_CHAIN: usize = 10_000;

pub struct Pack {
    index: Blocks,
    data: Blocks,
    pub count: u32,
    inflater: Decompress,
    /// By offset. When the first is full it takes the place of the second, so what is in use stays.
    recent: [FxHashMap<u64, Object>; 2],
    recent_bytes: usize,
    limits: Limits,
}

/// What comes before an entry's compressed data.
struct Header {
    form: Form,
    size: usize,
    end: u64,
}

enum Form {
    Whole(Kind),
    Delta { base: u64 },
}

enum Stored {
    Whole(Object),
    Delta { base: u64, instructions: Vec<u8> },
}

impl Pack {
    pub fn new(index: impl Source + 'static, data: impl Source + 'static, limits: Limits) -> Option<Self> {
        let mut index = Blocks::new(index, limits.clone());
        let count = index.number(IDS - 4).filter(|_| index.array(0) == Some(*b"\xfftOc\0\0\0\x02"))?;
        let (data, inflater) = (Blocks::new(data, limits.clone()), Decompress::new(true));
        Some(Self { index, data, count, inflater, recent: Default::default(), recent_bytes: 0, limits })
    }

    pub fn id_at(&mut self, position: u32) -> Option<Id> {
        self.index.array(IDS + u64::from(position) * 20).filter(|_| position < self.count).map(Id)
    }

    /// The position of the first id that is not less.
    pub fn search(&mut self, id: Id) -> Option<u32> {
        self.index.search(FANOUT, IDS, id)
    }

    pub fn offset_of(&mut self, id: Id) -> Option<u64> {
        let position = self.search(id).filter(|position| self.id_at(*position) == Some(id))?;
        self.offset_at(position)
    }

    fn offset_at(&mut self, position: u32) -> Option<u64> {
        const IS_LARGE: u32 = 1 << 31;
        let (offsets, count) = (IDS + u64::from(self.count) * 24, u64::from(self.count));
        match self.index.number(offsets + u64::from(position) * 4)? {
            small @ ..IS_LARGE => Some(small.into()),
            large => self.index.array(offsets + count * 4 + u64::from(large - IS_LARGE) * 8).map(u64::from_be_bytes),
        }
    }

    /// Where each object starts, in the order of the pack.
    pub fn entries(&mut self) -> Option<Vec<(u64, Id)>> {
        let entries = (0..self.count).map(|position| Some((self.offset_at(position)?, self.id_at(position)?)));
        let mut entries = entries.collect::<Option<Vec<_>>>()?;
        entries.sort_unstable_by_key(|(offset, _)| *offset);
        Some(entries)
    }

    /// The kind of each of [`Pack::entries`], found without inflating any.
    pub fn kinds(&mut self, entries: &[(u64, Id)]) -> Option<Vec<Kind>> {
        let (mut kinds, mut chain) = (vec![None; entries.len()], Vec::new());
        for mut at in 0..entries.len() {
            let kind = loop {
                if let Some(kind) = kinds[at] {
                    break kind;
                }
                chain.push(at);
                match self.header(entries[at].0).filter(|_| chain.len() <= MAX_CHAIN)?.form {
                    Form::Whole(kind) => break kind,
                    Form::Delta { base } => at = entries.binary_search_by_key(&base, |(offset, _)| *offset).ok()?,
                }
            };
            chain.drain(..).for_each(|at| kinds[at] = Some(kind));
        }
        kinds.into_iter().collect()
    }

    pub fn read(&mut self, mut offset: u64) -> Option<Object> {
        let (mut deltas, mut room) = (Vec::new(), self.limits.object);
        let mut object = loop {
            let cached = self.recent.iter().find_map(|objects| objects.get(&offset)).cloned();
            match cached.map(Stored::Whole).or_else(|| self.stored(offset))? {
                Stored::Whole(object) => break object,
                Stored::Delta { .. } if deltas.len() == MAX_CHAIN => return None,
                Stored::Delta { base, instructions } => {
                    room = room.checked_sub(instructions.len())?;
                    deltas.push((std::mem::replace(&mut offset, base), instructions))
                }
            }
        };
        if object.kind != Kind::Commit || !deltas.is_empty() {
            self.remember(offset, &object);
        }
        for (offset, instructions) in deltas.into_iter().rev() {
            object.data = apply_delta(&object.data, &instructions, self.limits.object)?.into();
            self.limits.spend(object.data.len())?;
            self.remember(offset, &object);
        }
        Some(object)
    }

    fn remember(&mut self, offset: u64, object: &Object) {
        if object.data.len() > self.limits.cache {
            return;
        } else if self.recent_bytes > self.limits.cache {
            self.recent = [FxHashMap::default(), std::mem::take(&mut self.recent[0])];
            self.recent_bytes = 0;
        }
        if self.recent[0].insert(offset, object.clone()).is_none() {
            self.recent_bytes += object.data.len() + 64;
        }
    }

    fn header(&mut self, offset: u64) -> Option<Header> {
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
        let form = match kind {
            OFFSET_DELTA | ID_DELTA => Form::Delta { base },
            _ => Form::Whole(*Kind::ALL.get(usize::from(kind).checked_sub(1)?)?),
        };
        Some(Header { form, size, end: start })
    }

    fn stored(&mut self, offset: u64) -> Option<Stored> {
        let header = self.header(offset).filter(|header| header.size <= self.limits.object)?;
        let data = self.inflate(header.end, header.size)?;
        Some(match header.form {
            Form::Delta { base } => Stored::Delta { base, instructions: data },
            Form::Whole(kind) => Stored::Whole(Object { kind, data: data.into() }),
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
            let before = self.inflater.total_in() + self.inflater.total_out();
            let status = self.inflater.decompress_vec(input, &mut data, FlushDecompress::None).ok()?;
            self.limits.spend((self.inflater.total_in() + self.inflater.total_out() - before) as usize)?;
            match status {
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

/// The result has at most `limit` bytes.
pub fn apply_delta(base: &[u8], mut instructions: &[u8], limit: usize) -> Option<Vec<u8>> {
    take_size(&mut instructions).filter(|size| *size == base.len())?;
    let size = take_size(&mut instructions).filter(|size| *size <= limit)?;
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

#[cfg(test)]
mod tests {
    use std::io::{Cursor, Write};

    use super::*;

    /// Each entry is its header and its content. The ids are 0, 1, and so on.
    fn pack_of(entries: &[(&[u8], &[u8])], limits: Limits) -> Pack {
        let (mut data, mut offsets) = (vec![0; 12], Vec::new());
        for (header, content) in entries {
            offsets.extend((data.len() as u32).to_be_bytes());
            data.extend(*header);
            let mut encoder = flate2::write::ZlibEncoder::new(data, Default::default());
            encoder.write_all(content).unwrap();
            data = encoder.finish().unwrap();
        }
        data.extend([0; 20]);
        let mut index = b"\xfftOc\0\0\0\x02".to_vec();
        index.extend((1..=256).flat_map(|first| (entries.len() as u32).min(first).to_be_bytes()));
        index.extend((0..entries.len()).flat_map(|number| [number as u8; 20]));
        index.extend(vec![0; entries.len() * 4].into_iter().chain(offsets));
        Pack::new(Cursor::new(index), Cursor::new(data), limits).unwrap()
    }

    /// A delta of six bytes on the object `base`.
    fn delta_on(base: u8) -> Vec<u8> {
        [&[ID_DELTA << 4 | 6][..], &[base; 20]].concat()
    }

    const TWICE: &[u8] = &[5, 10, 0x90, 5, 0x90, 5];

    #[test]
    fn a_delta_is_read_only_within_the_limits() {
        let read = |limits| {
            let mut pack = pack_of(&[(&delta_on(1), TWICE), (&[0x35], b"hello")], limits);
            pack.read(12).map(|object| object.data.to_vec())
        };
        assert_eq!(read(Limits::default()).unwrap(), b"hellohello");
        assert_eq!(read(Limits::new(9, 1 << 20, u64::MAX)), None);
        assert_eq!(read(Limits::new(10, 1 << 20, (64 << 10) + 300)), None);
    }

    #[test]
    fn kinds_follow_deltas_but_not_round_a_loop() {
        let kinds = |base| {
            let mut pack = pack_of(&[(&delta_on(base), TWICE), (&[0x15], b"hello")], Limits::default());
            pack.entries().and_then(|entries| pack.kinds(&entries))
        };
        assert!(kinds(1) == Some(vec![Kind::Commit; 2]));
        assert!(kinds(0).is_none());
    }
}
