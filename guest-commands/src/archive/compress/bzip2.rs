//! The bzip2 format: run lengths, a block sort, move-to-front, and Huffman codes.
use std::cmp::Reverse;
use std::collections::BinaryHeap;

use guest_kernel::CHUNK;
use guest_toolkit::prelude::*;

use super::{Format, corrupt, emit, peek};
use crate::archive::deflate::cost;

const BLOCK_MARK: [u32; 2] = [0x31_4159, 0x26_5359];
const END_MARK: [u32; 2] = [0x17_7245, 0x38_5090];
/// The size of a block, for each level.
const BLOCK_UNIT: usize = 100_000;
const MAX_CODE_LENGTH: usize = 20;
/// A block of the largest size and the longest codes, with its tables.
const MAX_PACKED_BLOCK: usize = 9 * BLOCK_UNIT * MAX_CODE_LENGTH / 8 + BLOCK_UNIT;
/// The symbols in a row that use one table.
const GROUP: usize = 50;

static CRC: crc::Crc<u32> = crc::Crc::<u32>::new(&crc::CRC_32_BZIP2);

fn move_to_front<T: Copy>(list: &mut [T], position: usize) -> Option<T> {
    let item = *list.get(position)?;
    list.copy_within(..position, 1);
    list[0] = item;
    Some(item)
}

/// The symbols in the order of their codes.
fn canonical_order(lengths: &[usize]) -> Vec<usize> {
    let mut symbols: Vec<_> = (0..lengths.len()).collect();
    symbols.sort_by_key(|symbol| lengths[*symbol]);
    symbols
}

struct BitReader<'d> {
    data: &'d [u8],
    position: usize,
}

impl BitReader<'_> {
    #[inline]
    fn bit(&mut self) -> Option<usize> {
        let bit = self.data.get(self.position / 8)? >> (7 - self.position % 8) & 1;
        self.position += 1;
        Some(bit.into())
    }

    fn bits(&mut self, count: usize) -> Option<u32> {
        (0..count).try_fold(0, |value, _| Some(value << 1 | self.bit()? as u32))
    }
}

struct Table {
    /// How many codes have each length.
    counts: [usize; MAX_CODE_LENGTH + 1],
    symbols: Vec<usize>,
}

impl Table {
    fn read(bits: &mut BitReader, size: usize) -> Option<Table> {
        let (mut length, mut lengths, mut counts) = (bits.bits(5)? as usize, Vec::new(), [0; MAX_CODE_LENGTH + 1]);
        for _ in 0..size {
            while bits.bit()? == 1 {
                length = (length + 1).checked_sub(2 * bits.bit()?)?;
            }
            *counts.get_mut(length).filter(|_| length > 0)? += 1;
            lengths.push(length);
        }
        Some(Table { counts, symbols: canonical_order(&lengths) })
    }

    fn decode(&self, bits: &mut BitReader) -> Option<usize> {
        let (mut rank, mut skipped) = (0, 0);
        for count in &self.counts[1..] {
            rank = rank * 2 + bits.bit()?;
            if rank < *count {
                return self.symbols.get(skipped + rank).copied();
            }
            (rank, skipped) = (rank - count, skipped + count);
        }
        None
    }
}

/// The last byte of each rotation of a block, in the rotations' order.
fn read_last_column(bits: &mut BitReader, limit: usize) -> Option<Vec<u8>> {
    let (mut bytes, rows) = (Vec::new(), bits.bits(16)?);
    for row in (0..16u8).filter(|row| rows << row & 0x8000 != 0) {
        let used = bits.bits(16)?;
        bytes.extend((0..16).filter(|column| used << column & 0x8000 != 0).map(|column| row * 16 + column));
    }
    let (mut recent, mut selectors) = (Vec::from_iter(0..bits.bits(3)? as usize), Vec::new());
    for _ in 0..bits.bits(15)? {
        let position = std::iter::from_fn(|| bits.bit()).take_while(|bit| *bit == 1).count();
        selectors.push(move_to_front(&mut recent, position)?);
    }
    let tables = recent.iter().map(|_| Table::read(bits, bytes.len() + 2)).collect::<Option<Vec<_>>>()?;
    let (mut column, mut weight) = (Vec::new(), 1);
    for table in selectors.iter().flat_map(|selector| std::iter::repeat_n(&tables[*selector], GROUP)) {
        match table.decode(bits)? {
            // The digits of a run's length, which are 1 and 2.
            digit @ (0 | 1) => {
                column.resize(column.len() + (weight << digit), *bytes.first()?);
                weight *= 2;
            }
            end if end == bytes.len() + 1 => return Some(column),
            symbol => {
                column.push(move_to_front(&mut bytes, symbol - 1)?);
                weight = 1;
            }
        }
        if column.len() > limit {
            break;
        }
    }
    None
}

/// Writes a block's data, and returns its checksum.
async fn unsort(cx: &Context, column: &[u8], mut row: usize, output: Option<&Writer>) -> Result<u32> {
    let mut starts = [0; 257];
    column.iter().for_each(|byte| starts[usize::from(*byte) + 1] += 1);
    (1..starts.len()).for_each(|byte| starts[byte] += starts[byte - 1]);
    // For each row, the row of the next rotation, and the byte between them.
    let mut links = vec![0; column.len()];
    for (position, byte) in column.iter().enumerate() {
        links[starts[usize::from(*byte)]] = (position as u32) << 8 | u32::from(*byte);
        starts[usize::from(*byte)] += 1;
    }
    let (mut digest, mut piece, mut previous, mut run) = (CRC.digest(), Vec::new(), 0, 0);
    for left in (0..column.len()).rev() {
        let link = *links.get(row).ok_or_else(corrupt)?;
        let byte = link as u8;
        row = (link >> 8) as usize;
        if run == 4 {
            piece.resize(piece.len() + usize::from(byte), previous);
            run = 0;
        } else {
            piece.push(byte);
            (run, previous) = (if byte == previous { run + 1 } else { 1 }, byte);
        }
        if piece.len() >= CHUNK || left == 0 {
            digest.update(&piece);
            cx.tick(cost(piece.len())).await;
            emit(output, &piece).await?;
            piece.clear();
        }
    }
    Ok(digest.finalize())
}

pub async fn unpack(cx: &Context, input: &mut Reader, output: Option<&Writer>) -> Result {
    while Format::of(peek(input, 4).await?) == Some(Format::Bzip2) {
        let limit = usize::from(input.consume(4)[3] - b'0') * BLOCK_UNIT;
        let (mut position, mut combined) = (0, 0u32);
        loop {
            cx.tick(100).await;
            let mut bits = BitReader { data: peek(input, MAX_PACKED_BLOCK).await?, position };
            let mut take = |count| bits.bits(count).ok_or_else(corrupt);
            let (mark, checksum) = ([take(24)?, take(24)?], take(32)?);
            if mark == END_MARK && checksum == combined {
                let length = bits.position.div_ceil(8);
                input.consume(length);
                break;
            }
            // The first bit asks for a scrambling that only the earliest versions did. It makes the row too large.
            let row = take(25)? as usize;
            let column = read_last_column(&mut bits, limit).ok_or_else(corrupt)?;
            if mark != BLOCK_MARK || unsort(cx, &column, row, output).await? != checksum {
                return Err(corrupt());
            }
            (position, combined) = (bits.position, combined.rotate_left(1) ^ checksum);
            input.consume(position / 8);
            position %= 8;
        }
    }
    Ok(())
}

#[derive(Default)]
struct BitWriter {
    bytes: Vec<u8>,
    pending: u64,
    count: usize,
}

impl BitWriter {
    fn put(&mut self, count: usize, value: u32) {
        (self.pending, self.count) = (self.pending << count | u64::from(value), self.count + count);
        while self.count >= 8 {
            self.count -= 8;
            self.bytes.push((self.pending >> self.count) as u8);
        }
    }
}

/// Where each rotation starts, in their order. Those that tie on a prefix are sorted on one twice as long.
async fn sort_rotations(cx: &Context, block: &[u8]) -> Vec<u32> {
    let size = block.len();
    let mut order: Vec<u32> = (0..size as u32).collect();
    let prefix = |start: usize| u32::from_be_bytes([0, 1, 2, 3].map(|offset| block[(start + offset) % size]));
    let mut ranks: Vec<u32> = (0..size).map(prefix).collect();
    let (mut ties, mut keyed, mut sorted_length) = (Vec::from_iter(Some(0..size)), Vec::new(), 0);
    while !ties.is_empty() && sorted_length < size {
        for tie in std::mem::take(&mut ties) {
            cx.tick(cost(tie.len())).await;
            keyed.clear();
            let key =
                |start: &u32| u64::from(ranks[(*start as usize + sorted_length) % size]) << 32 | u64::from(*start);
            keyed.extend(order[tie.clone()].iter().map(key));
            keyed.sort_unstable();
            let mut first = tie.start;
            for equals in keyed.chunk_by(|left, right| left >> 32 == right >> 32) {
                for (slot, entry) in order[first..].iter_mut().zip(equals) {
                    *slot = *entry as u32;
                    ranks[*slot as usize] = first as u32;
                }
                ties.extend((equals.len() > 1).then_some(first..first + equals.len()));
                first += equals.len();
            }
        }
        sorted_length = (2 * sorted_length).max(4);
    }
    order
}

fn code_lengths(mut weights: Vec<usize>) -> Vec<usize> {
    loop {
        let mut heap: BinaryHeap<_> =
            weights.iter().zip(0..).map(|(weight, node)| Reverse((weight + 1, node))).collect();
        let mut parents = vec![None; weights.len()];
        while let (Some(Reverse(left)), Some(Reverse(right))) = (heap.pop(), heap.pop()) {
            let node = parents.len();
            (parents[left.1], parents[right.1]) = (Some(node), Some(node));
            parents.push(None);
            heap.push(Reverse((left.0 + right.0, node)));
        }
        let depth = |leaf: usize| std::iter::successors(parents[leaf], |node| parents[*node]).count();
        let lengths: Vec<_> = (0..weights.len()).map(depth).collect();
        if lengths.iter().all(|length| *length < MAX_CODE_LENGTH) {
            return lengths;
        }
        weights.iter_mut().for_each(|weight| *weight /= 2);
    }
}

/// The code lengths of each table, and the table for each group. Each choice is improved in turn given the other.
fn choose_tables(symbols: &[u16], size: usize) -> (Vec<Vec<usize>>, Vec<usize>) {
    let (groups, count) = (symbols.len().div_ceil(GROUP), (symbols.len() / 2000).clamp(2, 6));
    let (mut tables, mut selectors) = (Vec::new(), Vec::from_iter((0..groups).map(|group| group * count / groups)));
    for _ in 0..3 {
        let mut weights = vec![vec![0; size]; count];
        for (group, selector) in symbols.chunks(GROUP).zip(&selectors) {
            group.iter().for_each(|symbol| weights[*selector][usize::from(*symbol)] += 1);
        }
        tables = weights.into_iter().map(code_lengths).collect();
        for (group, selector) in symbols.chunks(GROUP).zip(&mut selectors) {
            let bits = |table: &usize| group.iter().map(|symbol| tables[*table][usize::from(*symbol)]).sum::<usize>();
            *selector = (0..count).min_by_key(bits).unwrap_or(0);
        }
    }
    (tables, selectors)
}

/// Each byte as its place among the recent ones, with runs of the most recent counted.
fn to_symbols(column: impl Iterator<Item = u8>, mut recent: Vec<u8>) -> Vec<u16> {
    let (mut symbols, mut run) = (Vec::new(), 0usize);
    for byte in column.map(Some).chain([None]) {
        let position = recent.iter().position(|known| Some(*known) == byte).unwrap_or(recent.len());
        if position == 0 {
            run += 1;
            continue;
        }
        while run > 0 {
            symbols.push(((run - 1) % 2) as u16);
            run = (run - 1) / 2;
        }
        move_to_front(&mut recent, position);
        symbols.push(position as u16 + 1);
    }
    symbols
}

async fn write_block(cx: &Context, block: &[u8], out: &mut BitWriter) {
    let order = sort_rotations(cx, block).await;
    out.put(25, order.iter().position(|start| *start == 0).unwrap_or(0) as u32);
    let mut rows = [0; 16];
    block.iter().for_each(|byte| rows[usize::from(byte / 16)] |= 0x8000 >> (byte % 16));
    rows.iter().for_each(|row| out.put(1, (*row != 0).into()));
    rows.iter().filter(|row| **row != 0).for_each(|row| out.put(16, *row));
    let used = Vec::from_iter((0..=255).filter(|byte| rows[usize::from(byte / 16)] << (byte % 16) & 0x8000 != 0));
    let size = used.len() + 2;
    let symbols = to_symbols(order.iter().map(|start| block[(*start as usize + block.len() - 1) % block.len()]), used);
    cx.tick(cost(block.len())).await;
    let (tables, selectors) = choose_tables(&symbols, size);
    out.put(3, tables.len() as u32);
    out.put(15, selectors.len() as u32);
    let mut recent = Vec::from_iter(0..tables.len());
    for selector in &selectors {
        let position = recent.iter().position(|table| table == selector).unwrap_or(0);
        move_to_front(&mut recent, position);
        out.put(position + 1, (2 << position) - 2);
    }
    let codes: Vec<_> = tables.iter().map(|lengths| write_table(lengths, out)).collect();
    for (group, table) in symbols.chunks(GROUP).zip(selectors) {
        group.iter().map(|symbol| usize::from(*symbol)).for_each(|it| out.put(tables[table][it], codes[table][it]));
    }
}

/// Returns each symbol's code.
fn write_table(lengths: &[usize], out: &mut BitWriter) -> Vec<u32> {
    let mut current = lengths[0];
    out.put(5, current as u32);
    for length in lengths {
        (0..current.abs_diff(*length)).for_each(|_| out.put(2, if current < *length { 2 } else { 3 }));
        out.put(1, 0);
        current = *length;
    }
    let (mut codes, mut next) = (vec![0; lengths.len()], 0);
    for symbol in canonical_order(lengths) {
        let unused_bits = MAX_CODE_LENGTH - lengths[symbol];
        (codes[symbol], next) = (next >> unused_bits, next + (1 << unused_bits));
    }
    codes
}

pub async fn pack(cx: &Context, input: &mut Reader, output: Option<&Writer>, level: u8) -> Result {
    let (mut out, mut combined) =
        (BitWriter { bytes: vec![b'B', b'Z', b'h', b'0' + level], ..BitWriter::default() }, 0u32);
    // Counting runs can turn four bytes into five.
    while let data @ [_, ..] = input.next_bytes(usize::from(level) * BLOCK_UNIT / 5 * 4 - 20).await? {
        let (mut block, checksum) = (Vec::new(), CRC.checksum(data));
        for run in data.chunk_by(u8::eq).flat_map(|run| run.chunks(255)) {
            block.extend(run.iter().take(4).copied().chain(run.len().checked_sub(4).map(|more| more as u8)));
        }
        BLOCK_MARK.iter().for_each(|half| out.put(24, *half));
        out.put(32, checksum);
        combined = combined.rotate_left(1) ^ checksum;
        write_block(cx, &block, &mut out).await;
        emit(output, &std::mem::take(&mut out.bytes)).await?;
    }
    END_MARK.iter().for_each(|half| out.put(24, *half));
    out.put(32, combined);
    out.put(7, 0);
    emit(output, &out.bytes).await
}
