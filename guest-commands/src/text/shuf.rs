//! `shuf`.

use guest_toolkit::prelude::*;

use crate::common::{lines, number, operands};
use std::collections::BTreeMap;

/// Print the lines of FILE in random order.
#[derive(Args)]
#[command(synopsis = "[OPTION]... [FILE]")]
pub struct Shuf {
    /// The operands are the lines.
    #[flag(short = 'e', long)]
    echo: bool,
    /// The numbers from LOW to HIGH are the lines.
    #[flag(short = 'i', long, value = "LOW-HIGH")]
    input_range: Option<BString>,
    /// Print at most COUNT lines.
    #[flag(short = 'n', long, value = "COUNT", default = u64::MAX)]
    head_count: u64,
    /// Choose each line afresh, without end unless -n is given.
    #[flag(short = 'r', long)]
    repeat: bool,
    /// Seed the order from FILE. It is repeatable, but not the order that GNU shuf gives.
    #[flag(long, value = "FILE")]
    random_source: Option<BString>,
    /// Write to FILE.
    #[flag(short = 'o', long, value = "FILE")]
    output: Option<BString>,
    /// Lines end with NUL.
    #[flag(short = 'z', long)]
    zero_terminated: bool,
    #[operands(value = "FILE")]
    operands: Vec<BString>,
}

/// SplitMix64.
struct Generator(u64);

impl Generator {
    fn below(&mut self, bound: u64) -> u64 {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        ((u128::from(mixed ^ mixed >> 31) * u128::from(bound)) >> 64) as u64
    }
}

/// Past this many draws from a range, remembering them would take long to undo, and in the end all memory.
const MAX_REMEMBERED_DRAWS: u64 = 1 << 17;

/// A random order of the numbers below `total` that takes no memory: a Feistel network, which maps the numbers of
/// `2 * half_bits` bits one to one, applied until the result is in range.
struct Permutation {
    total: u64,
    half_bits: u32,
    keys: [u64; 8],
}

impl Permutation {
    fn new(total: u64, generator: &mut Generator) -> Self {
        let half_bits = (u64::BITS - total.leading_zeros()).div_ceil(2);
        Self { total, half_bits, keys: std::array::from_fn(|_| generator.below(u64::MAX)) }
    }

    /// The number in place `index`, which is below `total`.
    fn at(&self, mut index: u64) -> u64 {
        let bound = 1 << self.half_bits;
        loop {
            let round = |(left, right): (u64, u64), key: &u64| (right, left ^ Generator(key ^ right).below(bound));
            let (left, right) = self.keys.iter().fold((index >> self.half_bits, index & (bound - 1)), round);
            index = left << self.half_bits | right;
            if index < self.total {
                return index;
            }
        }
    }
}

impl Command for Shuf {
    async fn run(self, cx: &Context) -> Result {
        let (terminator, range) = (lines::terminator(self.zero_terminated), self.range()?);
        let mut text = Vec::new();
        if !self.echo {
            operands::at_most(&self.operands, usize::from(range.is_none()))?;
            if range.is_none() {
                text = operands::open(cx, self.operands.first().map_or(b"-", |name| name))?.read_to_end().await?;
            }
        }
        let mut items: Vec<_> = self
            .operands
            .iter()
            .filter(|_| self.echo)
            .map(|word| &word[..])
            .chain(lines::split(&text, terminator))
            .collect();
        let total = range.map_or(items.len() as u64, |(_, count)| count);
        if self.repeat && total == 0 && self.head_count > 0 {
            fail!("no lines to repeat");
        }
        let (mut generator, out) = (self.generator(cx).await?, operands::output(cx, self.output.as_ref())?);
        // The shuffle of a range stores only the places it has disturbed, so that a few draws from a huge one are cheap.
        let mut moved = BTreeMap::new();
        let draws = if self.repeat { self.head_count } else { self.head_count.min(total) };
        let is_long_range = range.is_some() && !self.repeat && draws > MAX_REMEMBERED_DRAWS;
        let permutation = is_long_range.then(|| Permutation::new(total, &mut generator));
        for drawn in 0..draws {
            cx.tick(2).await;
            let index = if self.repeat {
                generator.below(total)
            } else if let Some(permutation) = &permutation {
                permutation.at(drawn)
            } else if range.is_none() {
                items.swap(drawn as usize, (drawn + generator.below(total - drawn)) as usize);
                drawn
            } else {
                let (place, displaced) =
                    (drawn + generator.below(total - drawn), moved.remove(&drawn).unwrap_or(drawn));
                if place == drawn { displaced } else { moved.insert(place, displaced).unwrap_or(place) }
            };
            match range {
                Some((low, _)) => write!(out, "{}", low + index),
                None => out.push(items[index as usize]),
            }
            out.write_all(&[terminator]).await?;
        }
        out.finish().await
    }
}

impl Shuf {
    /// The lowest number, and how many there are.
    fn range(&self) -> Result<Option<(u64, u64)>> {
        let Some(text) = &self.input_range else { return Ok(None) };
        let bounds = text.split_once_str("-").and_then(|(low, high)| number::whole(low).zip(number::whole(high)));
        let range = bounds.and_then(|(low, high)| Some((low, high.checked_add(1)?.checked_sub(low)?)));
        Ok(Some(range.ok_or_else(|| format!("invalid input range: {}", operands::curly(text)))?))
    }

    async fn generator(&self, cx: &Context) -> Result<Generator> {
        let Some(name) = &self.random_source else { return Ok(Generator(cx.random())) };
        let mut source = operands::open(cx, name)?;
        Ok(Generator(
            source
                .next_bytes(256)
                .await?
                .iter()
                .fold(0, |seed, &byte| Generator(seed ^ u64::from(byte)).below(u64::MAX)),
        ))
    }
}
