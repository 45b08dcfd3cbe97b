//! `$RANDOM`: the Park-Miller generator, folded to 15 bits as in bash, so that a seeded script gives the same numbers.
//!
//! It never gives one number twice in a row. Unless seeded, it asks for randomness only at its first use.

use guest_kernel::Process;

/// The generator's state and its last number.
#[derive(Clone, Copy, Default)]
pub struct Random(Option<(u32, u32)>);

impl Random {
    pub fn seeded(seed: u32) -> Self {
        Self(Some((seed, 0)))
    }

    pub fn draw(&mut self, process: &Process) -> u32 {
        let (mut seed, last) = self.0.unwrap_or_else(|| (process.random() as u32, 0));
        loop {
            seed = (u64::from(if seed == 0 { 123_459_876 } else { seed }) * 16_807 % 0x7FFF_FFFF) as u32;
            let value = ((seed >> 16) ^ (seed & 0xFFFF)) & 0x7FFF;
            if value != last {
                self.0 = Some((seed, value));
                return value;
            }
        }
    }
}
