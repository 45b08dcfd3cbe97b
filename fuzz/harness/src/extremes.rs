//! Puts values from the edges of their types into an input. Changing a byte at a time would hardly ever make one.

use std::hash::{DefaultHasher, Hash, Hasher};

const NUMBERS: &str = "0 -1 -0 0.5 255 65536 2147483647 -2147483648 4294967295 4294967296 9007199254740993 \
    9223372036854775807 -9223372036854775807 -9223372036854775808 18446744073709551615 99999999999999999999 \
    77777777777 1e18 1e308 -1e308 1e-320 1e999999999 nan inf";
const TEXTS: [&[u8]; 10] = [
    b"",
    "é".as_bytes(),
    // Its lower case is shorter.
    "\u{212a}".as_bytes(),
    "\u{1f600}".as_bytes(),
    "\u{feff}".as_bytes(),
    b"\xed\xa0\x80",
    b"\r\n",
    b"../",
    // The largest numbers that a message can hold.
    b"\xff\xff\xff\xff\x0f",
    b"\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01",
];

/// Changes the input in the first `size` bytes of `buffer`, and gives its new size. For most seeds it leaves that to
/// libFuzzer.
pub fn insert_extreme(buffer: &mut [u8], size: usize, seed: u32) -> Option<usize> {
    let mut hasher = DefaultHasher::new();
    let mut below = |bound: usize| {
        seed.hash(&mut hasher);
        (hasher.finish() as usize).checked_rem(bound)
    };
    let input = buffer.get(..size)?;
    let (start, length, value) = match below(8)? {
        0 | 1 => {
            let is_digit = |index: usize| input.get(index).is_some_and(u8::is_ascii_digit);
            let starts = Vec::from_iter((0..size).filter(|&index| is_digit(index) && !is_digit(index.wrapping_sub(1))));
            let (start, numbers) = (starts[below(starts.len())?], Vec::from_iter(NUMBERS.split(' ')));
            (start, (start..).take_while(|&index| is_digit(index)).count(), numbers[below(numbers.len())?].as_bytes())
        }
        2 => (below(size)?, below(2)?, TEXTS[below(TEXTS.len())?]),
        _ => return None,
    };
    let changed = [&input[..start], value, &input[start + length..]].concat();
    buffer.get_mut(..changed.len())?.copy_from_slice(&changed);
    Some(changed.len())
}
