//! Converts a block of faultless text at once. Whatever this declines is converted a character at a time.

use encoding_rs::{DecoderResult, EncoderResult};

use super::charset::{Charset, is_hole};

pub const BLOCK: usize = 4096;

/// Gives the length of the start of `bytes` that it converted, which may be none.
pub fn convert(bytes: &[u8], from: Charset, to: Charset, out: &mut Vec<u8>) -> usize {
    let Some((text, length)) = decode(bytes, from) else { return 0 };
    let before = out.len();
    if encode(&text, to, out) {
        return length;
    }
    out.truncate(before);
    0
}

/// The text before the first fault or unfinished character, and the bytes that it took.
fn decode(bytes: &[u8], from: Charset) -> Option<(String, usize)> {
    let encoding = match from {
        Charset::Utf8 => encoding_rs::UTF_8,
        Charset::Wide { unit: 2, is_big_endian: Some(true) } => encoding_rs::UTF_16BE,
        Charset::Wide { unit: 2, is_big_endian: Some(false) } => encoding_rs::UTF_16LE,
        // Some of Big5's codes are valid only on the web.
        Charset::Web(encoding) if encoding != encoding_rs::BIG5 => encoding,
        _ => return None,
    };
    let mut decoder = encoding.new_decoder_without_bom_handling();
    let mut text = String::with_capacity(decoder.max_utf8_buffer_length_without_replacement(bytes.len())?);
    let length = match decoder.decode_to_string_without_replacement(bytes, &mut text, true) {
        (DecoderResult::Malformed(faulty, after), read) => read.checked_sub(usize::from(faulty + after))?,
        (_, read) => read,
    };
    (!has_hole(from, &text)).then_some((text, length))
}

fn encode(text: &str, to: Charset, out: &mut Vec<u8>) -> bool {
    match to {
        Charset::Utf8 => out.extend_from_slice(text.as_bytes()),
        Charset::Wide { unit: 2, is_big_endian: Some(is_big_endian) } => {
            let mut units = vec![0; text.len()];
            let count = encoding_rs::mem::convert_str_to_utf16(text, &mut units);
            let ordered = |unit: &u16| if is_big_endian { unit.to_be_bytes() } else { unit.to_le_bytes() };
            out.extend(units[..count].iter().flat_map(ordered));
        }
        Charset::Web(encoding) if !has_hole(to, text) => {
            // No character's code is more than twice as long as its UTF-8.
            out.reserve(2 * text.len() + 4);
            let (result, _) = encoding.new_encoder().encode_from_utf8_to_vec_without_replacement(text, out, true);
            return result == EncoderResult::InputEmpty;
        }
        _ => return false,
    }
    true
}

fn has_hole(charset: Charset, text: &str) -> bool {
    let Charset::Web(encoding) = charset else { return false };
    // The control characters beyond ASCII all start with this byte.
    let starts = memchr::memchr_iter(0xC2, text.as_bytes());
    starts.filter_map(|start| text[start..].chars().next()).any(|character| is_hole(encoding, character))
}
