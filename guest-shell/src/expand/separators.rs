//! `$IFS`.

use guest_text::utf8;

use crate::state::Variables;

const WHITE: [u64; 2] = [1 << b' ' | 1 << b'\t' | 1 << b'\n' | 1 << b'\r' | 1 << 0x0B | 1 << 0x0C, 0];

/// The characters that split fields.
pub struct Separators {
    ascii: [u64; 2],
    /// The whole of `$IFS`, if it is not all ASCII.
    wide: Vec<u8>,
}

#[inline]
fn has(set: &[u64; 2], byte: u8) -> bool {
    set.get(usize::from(byte / 64)).is_some_and(|bits| bits >> (byte % 64) & 1 == 1)
}

impl Separators {
    pub fn new(characters: &[u8]) -> Self {
        let mut ascii = [0; 2];
        characters
            .iter()
            .filter(|byte| byte.is_ascii())
            .for_each(|byte| ascii[usize::from(byte / 64)] |= 1 << (byte % 64));
        Self { ascii, wide: if characters.is_ascii() { Vec::new() } else { characters.to_vec() } }
    }

    #[inline]
    pub fn of(variables: &Variables) -> Self {
        Self::new(characters(variables))
    }

    /// What `$*` puts between its items.
    pub fn joiner(variables: &Variables) -> &[u8] {
        let text = characters(variables);
        &text[..utf8::first_length(text)]
    }

    /// Whether `byte` is a separator of the kind whose runs count as one.
    #[inline]
    pub fn is_white(&self, byte: u8) -> bool {
        has(&self.ascii, byte) && has(&WHITE, byte)
    }

    /// The offset and length of the first separator in `text`.
    #[inline]
    pub fn find(&self, text: &[u8]) -> Option<(usize, usize)> {
        if self.wide.is_empty() {
            return text.iter().position(|&byte| has(&self.ascii, byte)).map(|at| (at, 1));
        }
        let mut at = 0;
        utf8::characters(text).find_map(|character| {
            at += character.len();
            utf8::characters(&self.wide)
                .any(|other| other == character)
                .then(|| (at - character.len(), character.len()))
        })
    }
}

fn characters(variables: &Variables) -> &[u8] {
    variables.text(b"IFS").unwrap_or(b" \t\n")
}
