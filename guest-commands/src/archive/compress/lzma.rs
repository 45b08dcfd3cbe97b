//! LZMA's range coder and its model. One walk through the model both encodes and decodes.

pub const MAX_LENGTH: usize = 273;
const ONE: u16 = 1 << 11;
const EVEN: u16 = ONE / 2;
/// A range below this takes in another byte.
const TOP: u32 = 1 << 24;

/// An encoder writes the bit that it is given, and a decoder disregards it. Both return the bit that was coded.
pub trait Coder {
    fn bit(&mut self, chance_of_zero: &mut u16, bit: bool) -> bool;

    fn plain_bit(&mut self, bit: bool) -> bool;

    /// The low `count` bits of `value`, the highest first, each in the context of those before it.
    fn tree(&mut self, chances: &mut [u16], count: usize, value: usize) -> usize {
        let step =
            |node: usize, shift: usize| node << 1 | usize::from(self.bit(&mut chances[node], value >> shift & 1 != 0));
        (0..count).rev().fold(1, step) - (1 << count)
    }

    fn reverse_tree(&mut self, chances: &mut [u16], count: usize, value: usize) -> usize {
        let reverse = |value: usize| value.reverse_bits() >> (usize::BITS as usize - count);
        reverse(self.tree(chances, count, reverse(value)))
    }
}

#[inline]
fn adapt(chance: &mut u16, bit: bool) -> bool {
    *chance = if bit { *chance - (*chance >> 5) } else { *chance + ((ONE - *chance) >> 5) };
    bit
}

/// Reads zeros beyond the end of its data, which the checksum then shows.
pub struct Decoder<'d> {
    data: std::slice::Iter<'d, u8>,
    range: u32,
    code: u32,
}

impl<'d> Decoder<'d> {
    pub fn new(data: &'d [u8]) -> Self {
        let mut data = data.iter();
        let code = data.by_ref().take(5).fold(0, |code, byte| code << 8 | u32::from(*byte));
        Decoder { data, range: u32::MAX, code }
    }

    /// Keeps the part of the range, below or above `bound`, that holds the code.
    #[inline]
    fn split(&mut self, bound: u32, above: u32) -> bool {
        let bit = self.code >= bound;
        (self.code, self.range) = if bit { (self.code - bound, above) } else { (self.code, bound) };
        if self.range < TOP {
            (self.range, self.code) =
                (self.range << 8, self.code << 8 | self.data.next().map_or(0, |it| u32::from(*it)));
        }
        bit
    }
}

impl Coder for Decoder<'_> {
    #[inline]
    fn bit(&mut self, chance: &mut u16, _: bool) -> bool {
        let bound = (self.range >> 11) * u32::from(*chance);
        adapt(chance, self.split(bound, self.range - bound))
    }

    fn plain_bit(&mut self, _: bool) -> bool {
        self.split(self.range / 2, self.range / 2)
    }
}

pub struct Encoder {
    pub bytes: Vec<u8>,
    range: u32,
    low: u32,
}

impl Encoder {
    pub fn new() -> Self {
        Encoder { bytes: vec![0], range: u32::MAX, low: 0 }
    }

    fn narrow(&mut self, skipped: u32, range: u32) {
        let mut carries;
        ((self.low, carries), self.range) = (self.low.overflowing_add(skipped), range);
        let mut written = self.bytes.iter_mut().rev();
        while carries && let Some(byte) = written.next() {
            (*byte, carries) = byte.overflowing_add(1);
        }
        if self.range < TOP {
            self.bytes.push((self.low >> 24) as u8);
            (self.low, self.range) = (self.low << 8, self.range << 8);
        }
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.bytes.extend(self.low.to_be_bytes());
        self.bytes
    }
}

impl Coder for Encoder {
    fn bit(&mut self, chance: &mut u16, bit: bool) -> bool {
        let bound = (self.range >> 11) * u32::from(*chance);
        if bit {
            self.narrow(bound, self.range - bound)
        } else {
            self.narrow(0, bound)
        }
        adapt(chance, bit)
    }

    fn plain_bit(&mut self, bit: bool) -> bool {
        self.narrow(if bit { self.range / 2 } else { 0 }, self.range / 2);
        bit
    }
}

#[derive(Clone, Copy)]
pub enum Symbol {
    Literal(u8),
    /// Repeats earlier data; a distance of 0 starts at the last byte.
    Match {
        distance: usize,
        length: usize,
    },
}

#[derive(Clone, Copy)]
struct Lengths {
    choices: [u16; 2],
    short: [[[u16; 8]; 16]; 2],
    long: [u16; 256],
}

impl Lengths {
    fn code(&mut self, coder: &mut impl Coder, phase: usize, length: usize) -> usize {
        for (tier, least) in [(0, 2), (1, 10)] {
            if !coder.bit(&mut self.choices[tier], length >= least + 8) {
                return least + coder.tree(&mut self.short[tier][phase], 3, length.saturating_sub(least));
            }
        }
        18 + coder.tree(&mut self.long, 8, length.saturating_sub(18))
    }
}

pub struct Model {
    /// How many bits of the last byte, and of the position, choose a literal's context; and of the position, a match's.
    context_bits: [usize; 3],
    /// Sums up the kinds of the last few symbols. Below 7, the last was a literal.
    state: usize,
    pub recent: [usize; 4],
    is_match: [[u16; 16]; 12],
    is_recent: [u16; 12],
    is_older: [[u16; 3]; 12],
    is_long: [[u16; 16]; 12],
    literals: Vec<[u16; 0x300]>,
    /// For new distances, and for recent ones.
    lengths: [Lengths; 2],
    slots: [[u16; 64]; 4],
    near_bits: [[u16; 32]; 14],
    lowest_bits: [u16; 16],
}

impl Model {
    pub fn new(properties: u8) -> Option<Model> {
        let context_bits = [properties % 9, properties / 9 % 5, properties / 45].map(usize::from);
        (context_bits[0] + context_bits[1] <= 4 && context_bits[2] <= 4).then(|| Model {
            context_bits,
            state: 0,
            recent: [0; 4],
            is_match: [[EVEN; 16]; 12],
            is_recent: [EVEN; 12],
            is_older: [[EVEN; 3]; 12],
            is_long: [[EVEN; 16]; 12],
            literals: vec![[EVEN; 0x300]; 1 << (context_bits[0] + context_bits[1])],
            lengths: [Lengths { choices: [EVEN; 2], short: [[[EVEN; 8]; 16]; 2], long: [EVEN; 256] }; 2],
            slots: [[EVEN; 64]; 4],
            near_bits: [[EVEN; 32]; 14],
            lowest_bits: [EVEN; 16],
        })
    }

    /// `history` is the data so far, less any multiple of 16 bytes from its start.
    #[inline]
    pub fn code(&mut self, coder: &mut impl Coder, history: &[u8], symbol: Symbol) -> Symbol {
        let (state, phase) = (self.state, history.len() % (1 << self.context_bits[2]));
        let (byte, distance, length) = match symbol {
            Symbol::Literal(byte) => (byte, 0, 0),
            Symbol::Match { distance, length } => (0, distance, length),
        };
        if !coder.bit(&mut self.is_match[state][phase], length > 0) {
            return Symbol::Literal(self.literal(coder, history, byte));
        }
        let known = self.recent.iter().position(|recent| *recent == distance);
        if !coder.bit(&mut self.is_recent[state], known.is_some()) {
            self.state = if state < 7 { 7 } else { 10 };
            let length = self.lengths[0].code(coder, phase, length);
            self.recent.rotate_right(1);
            self.recent[0] = self.distance(coder, length, distance);
            return Symbol::Match { distance: self.recent[0], length };
        }
        let age = (0..3).find(|age| !coder.bit(&mut self.is_older[state][*age], known > Some(*age))).unwrap_or(3);
        self.recent[..=age].rotate_right(1);
        let is_long = age > 0 || coder.bit(&mut self.is_long[state][phase], length > 1);
        self.state = if state >= 7 { 11 } else { 9 - usize::from(is_long) };
        Symbol::Match {
            distance: self.recent[0],
            length: if is_long { self.lengths[1].code(coder, phase, length) } else { 1 },
        }
    }

    fn literal(&mut self, coder: &mut impl Coder, history: &[u8], byte: u8) -> u8 {
        let [byte_bits, position_bits, _] = self.context_bits;
        let last = history.last().map_or(0, |last| usize::from(*last));
        let chances = &mut self.literals[(history.len() % (1 << position_bits)) << byte_bits | last >> (8 - byte_bits)];
        // After a match, the byte that would have continued it is a context for as long as it agrees.
        let mut expected = history.iter().nth_back(self.recent[0]).filter(|_| self.state >= 7);
        let mut node = 1;
        for shift in (0..8).rev() {
            let hint = expected.map(|expected| usize::from(expected >> shift & 1));
            let chance = &mut chances[node + hint.map_or(0, |hint| (hint + 1) << 8)];
            let bit = usize::from(coder.bit(chance, byte >> shift & 1 != 0));
            (node, expected) = (node << 1 | bit, expected.filter(|_| hint == Some(bit)));
        }
        self.state = if self.state < 10 { self.state.saturating_sub(3) } else { self.state - 6 };
        node as u8
    }

    /// A slot gives the number of bits and the highest two; the rest follow.
    fn distance(&mut self, coder: &mut impl Coder, length: usize, distance: usize) -> usize {
        let highest = distance.max(2).ilog2() as usize;
        let slot = if distance < 4 { distance } else { 2 * highest + (distance >> (highest - 1) & 1) };
        let slot = coder.tree(&mut self.slots[(length - 2).min(3)], 6, slot);
        if slot < 4 {
            return slot;
        }
        let count = slot / 2 - 1;
        let rest = match self.near_bits.get_mut(slot) {
            Some(chances) => coder.reverse_tree(chances, count, distance),
            None => {
                let plain =
                    |high: usize, shift: usize| high << 1 | usize::from(coder.plain_bit(distance >> shift & 1 != 0));
                (4..count).rev().fold(0, plain) << 4 | coder.reverse_tree(&mut self.lowest_bits, 4, distance)
            }
        };
        (2 | slot & 1) << count | rest
    }
}
