//! Skips text in which no match can start, sixteen bytes at a time.
//!
//! This serves patterns that start with one of a few strings, such as `ERROR|WARN` or any word without regard to case.
//! regex-automata's own search for those has vector code only for other CPUs.
use regex_syntax::hir::Hir;
use regex_syntax::hir::literal::Extractor;

const MOST_STRINGS: usize = 64;
const LANES: usize = 16;
/// The bytes of each string that the tables hold.
const WIDTH: usize = 3;

/// For each value of half a byte, the groups of strings that allow it, as bits.
type Table = [u8; 16];

#[derive(Debug)]
pub struct Starts {
    /// For each of the first bytes: the tables of its low half and its high half.
    tables: [[Table; 2]; WIDTH],
    /// Up to four bytes of each string, and which bits of them count.
    strings: Vec<(u32, u32)>,
}

impl Starts {
    /// Gives `None` unless there are several strings, and each is long enough to be rare.
    pub fn new(hir: &Hir) -> Option<Starts> {
        let extracted = Extractor::new().limit_literal_len(4).extract(hir);
        let mut strings: Vec<_> = extracted.literals()?.iter().map(|literal| literal.as_bytes()).collect();
        strings.sort_by_cached_key(|string| (string.to_ascii_lowercase(), *string));
        strings.dedup();
        if !(2..=MOST_STRINGS).contains(&strings.len()) || strings.iter().any(|string| string.len() < 2) {
            return None;
        }
        let mut tables = [[[0; 16]; 2]; WIDTH];
        for (group, index) in strings.chunk_by(|one, other| one.eq_ignore_ascii_case(other)).zip(0..) {
            let bit = 1 << (index % 8);
            for (place, [low, high]) in tables.iter_mut().enumerate() {
                for string in group {
                    match string.get(place).copied().map(usize::from) {
                        Some(byte) => (low[byte % 16], high[byte / 16]) = (low[byte % 16] | bit, high[byte / 16] | bit),
                        None => low.iter_mut().chain(high.iter_mut()).for_each(|groups| *groups |= bit),
                    }
                }
            }
        }
        let word = |bytes: &[u8]| bytes.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte));
        Some(Starts { tables, strings: strings.iter().map(|it| (word(it), word(&[0xFF; 4][..it.len()]))).collect() })
    }

    /// A position, at or after `from`, before which none of the strings starts.
    #[inline]
    pub fn skip(&self, text: &[u8], mut from: usize) -> usize {
        while let Some(window) = text[from..].first_chunk::<{ LANES + 4 }>() {
            let mut lanes = self.candidates(window);
            while lanes != 0 {
                let lane = lanes.trailing_zeros() as usize;
                let word = window[lane..].first_chunk().copied().map_or(0, u32::from_le_bytes);
                if self.strings.iter().any(|&(string, mask)| word & mask == string) {
                    return from + lane;
                }
                lanes &= lanes - 1;
            }
            from += LANES;
        }
        from
    }

    /// A bit for each position that the tables allow.
    #[cfg(target_feature = "simd128")]
    #[inline]
    fn candidates(&self, window: &[u8; LANES + 4]) -> u16 {
        use std::arch::wasm32::*;
        let half = |bytes: &[u8]| bytes.first_chunk().copied().map_or(0, u64::from_le_bytes);
        let load = |bytes: &[u8]| u64x2(half(bytes), half(&bytes[8..]));
        let groups = self.tables.iter().zip(0..).fold(u8x16_splat(0xFF), |groups, ([low, high], place)| {
            let bytes = load(&window[place..]);
            let by_low = u8x16_swizzle(load(low), v128_and(bytes, u8x16_splat(15)));
            v128_and(groups, v128_and(by_low, u8x16_swizzle(load(high), u8x16_shr(bytes, 4))))
        });
        !u8x16_bitmask(u8x16_eq(groups, u8x16_splat(0)))
    }

    #[cfg(not(target_feature = "simd128"))]
    fn candidates(&self, window: &[u8; LANES + 4]) -> u16 {
        let groups = |lane: usize| {
            let bytes = window[lane..].iter().copied().map(usize::from);
            self.tables.iter().zip(bytes).fold(0xFF, |all, ([low, high], byte)| all & low[byte % 16] & high[byte / 16])
        };
        (0..LANES).map(|lane| u16::from(groups(lane) != 0) << lane).sum()
    }
}
