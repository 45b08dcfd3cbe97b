//! The xz container, and the LZMA2 chunks in it.
use guest_toolkit::prelude::*;
use sha2::{Digest, Sha256};

use super::lzma::{Decoder, Encoder, MAX_LENGTH, Model, Symbol};
use super::{corrupt, emit, peek};
use crate::archive::deflate::cost;

pub const MAGIC: &[u8] = b"\xfd7zXZ\0";
const LZMA2: u8 = 0x21;
/// The stream's flags, for a CRC-64 after each block.
const FLAGS: [u8; 2] = [0, 4];
/// The usual contexts: three bits of the last byte, and two of the position.
const PROPERTIES: u8 = 93;
/// Input is packed this much at a time, with no matches between the parts. The code says the same size.
const SEGMENT: usize = 4 << 20;
const SEGMENT_CODE: u8 = 20;
/// Keeps a chunk short enough for the scheduler, and its packed form within 64 KiB.
const CHUNK_LIMITS: (usize, usize) = (1 << 18, 65_000);

static CRC64: crc::Crc<u64> = crc::Crc::<u64>::new(&crc::CRC_64_XZ);

fn crc32(data: &[u8]) -> [u8; 4] {
    let mut checksum = flate2::Crc::new();
    checksum.update(data);
    checksum.sum().to_le_bytes()
}

enum Check {
    None,
    Crc32(flate2::Crc),
    Crc64(crc::Digest<'static, u64>),
    Sha256(Sha256),
}

impl Check {
    fn new(kind: u8) -> Result<Check> {
        Ok(match kind {
            0 => Check::None,
            1 => Check::Crc32(flate2::Crc::new()),
            4 => Check::Crc64(CRC64.digest()),
            10 => Check::Sha256(Sha256::new()),
            _ => fail!("Unsupported type of integrity check"),
        })
    }

    fn update(&mut self, data: &[u8]) {
        match self {
            Check::None => {}
            Check::Crc32(state) => state.update(data),
            Check::Crc64(state) => state.update(data),
            Check::Sha256(state) => state.update(data),
        }
    }

    fn finish(self) -> Vec<u8> {
        match self {
            Check::None => Vec::new(),
            Check::Crc32(state) => state.sum().to_le_bytes().into(),
            Check::Crc64(state) => state.finalize().to_le_bytes().into(),
            Check::Sha256(state) => state.finalize().to_vec(),
        }
    }
}

fn padding(size: u64) -> Vec<u8> {
    vec![0; (size.wrapping_neg() % 4) as usize]
}

fn sealed(data: &[u8]) -> Vec<u8> {
    [data, &crc32(data)].concat()
}

/// The index and the footer, from each block's size as stored and as unpacked.
fn ending(blocks: &[[u64; 2]], flags: [u8; 2]) -> Vec<u8> {
    let mut index = vec![0];
    for mut number in [blocks.len() as u64].into_iter().chain(blocks.concat()) {
        while number >= 0x80 {
            index.push(number as u8 | 0x80);
            number >>= 7;
        }
        index.push(number as u8);
    }
    index.extend(padding(index.len() as u64));
    let footer = [&(index.len() as u32 / 4).to_le_bytes()[..], &flags].concat();
    [&sealed(&index)[..], &crc32(&footer), &footer, b"YZ"].concat()
}

struct Source<'i> {
    input: &'i mut Reader,
    taken: u64,
}

impl Source<'_> {
    async fn take(&mut self, count: usize) -> Result<&[u8]> {
        self.taken += count as u64;
        Some(self.input.next_bytes(count).await?).filter(|data| data.len() == count).ok_or_else(corrupt)
    }

    async fn number(&mut self, width: usize) -> Result<usize> {
        Ok(self.take(width).await?.iter().fold(0, |sum, byte| sum << 8 | usize::from(*byte)))
    }

    async fn expect(&mut self, wanted: &[u8]) -> Result {
        if self.take(wanted.len()).await? == wanted { Ok(()) } else { Err(corrupt()) }
    }

    /// Reads a block's header, and returns how far back its matches may reach.
    async fn block_header(&mut self, size: usize) -> Result<usize> {
        let header = self.take(size).await?.to_vec();
        self.expect(&crc32(&header)).await?;
        let mut rest = &header[2..];
        // The sizes that may come first are in the index too.
        for _ in 0..(header[1] >> 6).count_ones() {
            rest = &rest[rest.iter().position(|byte| *byte < 0x80).ok_or_else(corrupt)? + 1..];
        }
        match rest {
            [LZMA2, 1, code @ ..=40, ..] if header[1] & 0x3f == 0 => {
                Ok(usize::try_from((2 | u64::from(code & 1)) << (code / 2 + 11)).unwrap_or(usize::MAX))
            }
            _ => fail!("Only the LZMA2 filter is supported"),
        }
    }

    /// Writes a block's data, and returns its size.
    async fn chunks(&mut self, cx: &Context, reach: usize, check: &mut Check, output: Option<&Writer>) -> Result<u64> {
        let (mut window, mut model, mut properties, mut total) = (Vec::new(), None, u8::MAX, 0);
        loop {
            let control = self.number(1).await?;
            if control == 1 || control >= 0xe0 {
                window.clear();
            } else if window.len() / 2 > reach {
                window.drain(..(window.len() - reach) / 16 * 16);
            }
            let start = window.len();
            match control {
                0 => return Ok(total),
                1 | 2 => {
                    let size = self.number(2).await? + 1;
                    window.extend_from_slice(self.take(size).await?);
                }
                0x80.. => {
                    let end = start + ((control & 0x1f) << 16) + self.number(2).await? + 1;
                    let packed_size = self.number(2).await? + 1;
                    if control >= 0xc0 {
                        properties = self.number(1).await? as u8;
                    }
                    if control >= 0xa0 {
                        model = Model::new(properties);
                    }
                    let data = self.take(packed_size).await?;
                    model.as_mut().and_then(|model| decode(model, data, &mut window, end)).ok_or_else(corrupt)?;
                }
                _ => return Err(corrupt()),
            }
            check.update(&window[start..]);
            total += (window.len() - start) as u64;
            cx.tick(cost(window.len() - start)).await;
            emit(output, &window[start..]).await?;
        }
    }
}

fn decode(model: &mut Model, data: &[u8], window: &mut Vec<u8>, end: usize) -> Option<()> {
    let mut decoder = Decoder::new(data);
    while window.len() < end {
        match model.code(&mut decoder, window, Symbol::Literal(0)) {
            Symbol::Literal(byte) => window.push(byte),
            Symbol::Match { distance, length } => {
                let (start, goal) = (window.len().checked_sub(distance)?.checked_sub(1)?, window.len() + length);
                while window.len() < goal {
                    window.extend_from_within(start..window.len().min(start + goal - window.len()));
                }
            }
        }
    }
    (window.len() == end).then_some(())
}

pub async fn unpack(cx: &Context, input: &mut Reader, output: Option<&Writer>) -> Result {
    let mut source = Source { input, taken: 0 };
    while let Some(first) = peek(source.input, 1).await?.first() {
        cx.tick(10).await;
        if *first == 0 {
            source.expect(&[0; 4]).await?;
            continue;
        }
        source.expect(MAGIC).await?;
        let (flags, mut blocks) = ((source.number(2).await? as u16).to_be_bytes(), Vec::new());
        source.expect(&crc32(&flags)).await?;
        while let Some(words @ 1..) = peek(source.input, 1).await?.first().copied() {
            let (start, mut check) = (source.taken, Check::new(flags[1])?);
            let reach = source.block_header(4 * usize::from(words)).await?;
            let size = source.chunks(cx, reach, &mut check, output).await?;
            let (stored, check) = (source.taken - start, check.finish());
            blocks.push([stored + check.len() as u64, size]);
            source.expect(&[padding(stored), check].concat()).await?;
        }
        source.expect(&ending(&blocks, flags)).await?;
    }
    Ok(())
}

/// Finds matches through chains of the positions whose next four bytes hash alike.
struct Matcher<'d> {
    data: &'d [u8],
    /// These hold positions plus one, so that 0 ends a chain.
    latest: Vec<u32>,
    earlier: Vec<u32>,
    effort: usize,
}

impl Matcher<'_> {
    /// Indexes the positions up to and including this one, and chooses what to write there.
    fn choose(&mut self, position: usize, recent: [usize; 4]) -> Symbol {
        while self.earlier.len() <= position {
            let key = self.data[self.earlier.len()..].first_chunk().map_or(0, |bytes| u32::from_le_bytes(*bytes));
            let bucket = (key.wrapping_mul(0x9e37_79b1) >> (32 - self.latest.len().ilog2())) as usize;
            self.earlier.push(std::mem::replace(&mut self.latest[bucket], self.earlier.len() as u32 + 1));
        }
        let ahead = &self.data[position..self.data.len().min(position + MAX_LENGTH)];
        let older = |link: &usize| Some(self.earlier[link - 1] as usize).filter(|link| *link > 0);
        let chain = std::iter::successors(older(&(position + 1)), older).take(self.effort).map(|link| position - link);
        let (mut best, mut best_saving) = (Symbol::Literal(ahead[0]), 0);
        for distance in recent.into_iter().filter(|distance| *distance < position).chain(chain) {
            let length =
                ahead.iter().zip(&self.data[position - distance - 1..]).take_while(|(one, other)| one == other).count();
            // Rough prices in bits.
            let price = if recent.contains(&distance) { 8 } else { 12 + (distance + 1).ilog2() as usize };
            let saving = (5 * length).saturating_sub(price);
            if saving > best_saving {
                (best, best_saving) = (Symbol::Match { distance, length }, saving);
            }
            if length == ahead.len() {
                break;
            }
        }
        best
    }
}

/// Returns the size of the chunks.
async fn write_chunks(cx: &Context, data: &[u8], output: Option<&Writer>, level: u8) -> Result<u64> {
    let latest = vec![0; data.len().next_power_of_two().clamp(2, 1 << 18)];
    let mut matcher = Matcher { data, latest, earlier: Vec::new(), effort: 4 + 3 * usize::from(level) };
    let (mut model, mut position, mut total) = (Model::new(PROPERTIES).ok_or_else(corrupt)?, 0, 0);
    while position < data.len() {
        let (start, mut encoder) = (position, Encoder::new());
        while position < data.len().min(start + CHUNK_LIMITS.0) && encoder.bytes.len() < CHUNK_LIMITS.1 {
            let symbol = matcher.choose(position, model.recent);
            model.code(&mut encoder, &data[..position], symbol);
            position += if let Symbol::Match { length, .. } = symbol { length } else { 1 };
        }
        let (packed, [_, high, size @ ..]) = (encoder.finish(), ((position - start - 1) as u32).to_be_bytes());
        let (control, properties): (u8, &[u8]) = if start == 0 { (0xe0, &[PROPERTIES]) } else { (0x80, &[]) };
        let chunk =
            [&[control | high][..], &size, &((packed.len() - 1) as u16).to_be_bytes(), properties, &packed].concat();
        total += chunk.len() as u64;
        cx.tick(cost(position - start)).await;
        emit(output, &chunk).await?;
    }
    Ok(total)
}

pub async fn pack(cx: &Context, input: &mut Reader, output: Option<&Writer>, level: u8) -> Result {
    emit(output, &[MAGIC, &sealed(&FLAGS)].concat()).await?;
    let (header, mut blocks) = (sealed(&[2, 0, LZMA2, 1, SEGMENT_CODE, 0, 0, 0]), Vec::new());
    while let data @ [_, ..] = input.next_bytes(SEGMENT).await? {
        emit(output, &header).await?;
        let stored = header.len() as u64 + write_chunks(cx, data, output, level).await? + 1;
        let check = CRC64.checksum(data).to_le_bytes();
        emit(output, &[&[0][..], &padding(stored), &check].concat()).await?;
        blocks.push([stored + check.len() as u64, data.len() as u64]);
    }
    emit(output, &ending(&blocks, FLAGS)).await
}
