//! The names of objects.

use sha1::{Digest, Sha1};

use crate::Kind;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(pub [u8; 20]);

impl Id {
    pub const ZERO: Self = Self([0; 20]);
    pub const EMPTY_TREE: Self =
        Self(*b"\x4b\x82\x5d\xc6\x42\xcb\x6e\xb9\xa0\x60\xe5\x4b\xf8\xd6\x92\x88\xfb\xee\x49\x04");

    pub fn of(kind: Kind, data: &[u8]) -> Self {
        Self(Sha1::new().chain_update(kind.header(data.len())).chain_update(data).finalize().into())
    }

    pub fn checksum(data: &[u8]) -> Self {
        Self(Sha1::digest(data).into())
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        bytes.first_chunk().copied().map(Self)
    }

    pub fn parse(hex: &str) -> Option<Self> {
        Self::parse_prefix(hex).filter(|_| hex.len() == 40)
    }

    /// The least id that starts so.
    pub fn parse_prefix(hex: &str) -> Option<Self> {
        let mut id = Self::ZERO;
        for (position, digit) in hex.bytes().enumerate() {
            *id.0.get_mut(position / 2)? |= (char::from(digit).to_digit(16)? as u8) << (4 - position % 2 * 4);
        }
        Some(id)
    }

    /// How many hexadecimal digits the two have in common at their start.
    pub fn shared_digits(self, other: Self) -> usize {
        let differing = self.0.iter().zip(other.0).map(|(a, b)| a ^ b).enumerate().find(|(_, bits)| *bits != 0);
        differing.map_or(40, |(position, bits)| position * 2 + usize::from(bits < 16))
    }
}

impl std::fmt::Display for Id {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let digits = self.0.iter().flat_map(|byte| [byte >> 4, byte & 15]);
        formatter.pad(&digits.map(|digit| char::from(b"0123456789abcdef"[usize::from(digit)])).collect::<String>())
    }
}
