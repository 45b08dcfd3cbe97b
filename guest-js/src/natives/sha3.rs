//! SHA-3, as FIPS 202 defines it.

pub struct Sha3 {
    lanes: [u64; 25],
    /// Of the digest, in bytes.
    size: usize,
    filled: usize,
}

impl Sha3 {
    pub fn named(name: &[u8]) -> Option<Self> {
        let size = match name {
            b"sha3224" => 28,
            b"sha3256" => 32,
            b"sha3384" => 48,
            b"sha3512" => 64,
            _ => return None,
        };
        Some(Self { lanes: [0; 25], size, filled: 0 })
    }

    fn rate(&self) -> usize {
        200 - 2 * self.size
    }

    fn mix_in(&mut self, at: usize, byte: u8) {
        self.lanes[at / 8] ^= u64::from(byte) << (at % 8 * 8);
    }

    pub fn update(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            self.mix_in(self.filled, byte);
            self.filled += 1;
            if self.filled == self.rate() {
                self.filled = 0;
                permute(&mut self.lanes);
            }
        }
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.mix_in(self.filled, 0x06);
        self.mix_in(self.rate() - 1, 0x80);
        permute(&mut self.lanes);
        self.lanes.iter().flat_map(|lane| lane.to_le_bytes()).take(self.size).collect()
    }
}

fn permute(lanes: &mut [u64; 25]) {
    // The round constants are the output of this shift register.
    let mut register = 1_u8;
    for _ in 0..24 {
        let parities: [u64; 5] = std::array::from_fn(|x| (0..5).fold(0, |sum, y| sum ^ lanes[x + 5 * y]));
        for (index, lane) in lanes.iter_mut().enumerate() {
            *lane ^= parities[(index + 4) % 5] ^ parities[(index + 1) % 5].rotate_left(1);
        }
        let (mut x, mut y, mut carried) = (1, 0, lanes[1]);
        for step in 1..=24 {
            (x, y) = (y, (2 * x + 3 * y) % 5);
            carried = std::mem::replace(&mut lanes[x + 5 * y], carried.rotate_left(step * (step + 1) / 2));
        }
        for row in lanes.as_chunks_mut::<5>().0 {
            *row = std::array::from_fn(|x| row[x] ^ (!row[(x + 1) % 5] & row[(x + 2) % 5]));
        }
        for bit in 0..7 {
            lanes[0] ^= u64::from(register & 1) << ((1 << bit) - 1);
            register = (register << 1) ^ ((register >> 7) * 0x71);
        }
    }
}
