//! Binary patches: deflated data in base 85, with a letter for the length of each line.

use std::io::Read;

use crate::prelude::*;

const DIGITS: &[u8; 85] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
/// The letters, which stand for lengths from 1 to 52.
const LENGTHS: std::ops::Range<usize> = 10..62;

pub fn write(out: &mut Vec<u8>, store: &Store, [old, new]: &[Rc<Vec<u8>>; 2]) -> Result {
    put!(out, "GIT binary patch\n");
    for data in [new, old] {
        put!(out, "literal {}\n", data.len());
        for line in store.deflate(data)?.chunks(LENGTHS.len()) {
            out.push(DIGITS[LENGTHS][line.len() - 1]);
            for group in line.chunks(4) {
                let number = (0..4).fold(0, |number, at| number << 8 | u32::from(*group.get(at).unwrap_or(&0)));
                out.extend((0..5).rev().map(|place| DIGITS[(number / 85_u32.pow(place) % 85) as usize]));
            }
            out.push(b'\n');
        }
        out.push(b'\n');
    }
    Ok(())
}

pub fn read(lines: &[&[u8]]) -> Option<Vec<u8>> {
    let (mut deflated, mut data) = (Vec::new(), Vec::new());
    for line in lines {
        let (letter, digits) = line.trim_ascii_end().split_first()?;
        let end = deflated.len() + DIGITS[LENGTHS].iter().position(|known| known == letter)? + 1;
        for group in digits.chunks(5) {
            let add = |number: u64, digit| Some(number * 85 + DIGITS.iter().position(|known| known == digit)? as u64);
            deflated.extend((group.iter().try_fold(0, add)? as u32).to_be_bytes());
        }
        deflated.truncate(end);
    }
    flate2::bufread::ZlibDecoder::new(&deflated[..]).read_to_end(&mut data).ok()?;
    Some(data)
}
