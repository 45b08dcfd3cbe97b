//! Lines of text, and the characters in them.

use guest_toolkit::prelude::*;

use unicode_width::UnicodeWidthChar;

/// What ends a line, given whether `-z` was.
pub fn terminator(zero: bool) -> u8 {
    if zero { 0 } else { b'\n' }
}

#[inline]
pub fn chomp(line: &[u8], terminator: u8) -> &[u8] {
    line.strip_suffix(&[terminator]).unwrap_or(line)
}

/// The lines of `block`, without their terminators.
#[inline]
pub fn split(mut block: &[u8], terminator: u8) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let Some(end) = memchr::memchr(terminator, block) else {
            return Some(std::mem::take(&mut block)).filter(|last| !last.is_empty());
        };
        let line = &block[..end];
        block = &block[end + 1..];
        Some(line)
    })
}

/// Where the last `count` lines of `block` begin.
pub fn start_of_last(block: &[u8], count: usize, terminator: u8) -> usize {
    let Some(skipped) = count.checked_sub(1) else { return block.len() };
    memchr::memrchr_iter(terminator, chomp(block, terminator)).nth(skipped).map_or(0, |end| end + 1)
}

pub fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t')
}

/// The terminal columns that a character takes.
#[inline]
pub fn character_width(character: char) -> usize {
    if matches!(character, ' '..='~') { 1 } else { character.width().unwrap_or(0) }
}

pub fn width(text: &[u8]) -> usize {
    text.chars().map(character_width).sum()
}
