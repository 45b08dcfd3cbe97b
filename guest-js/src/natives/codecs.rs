//! Text encodings and digests.

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig, general_purpose};
use encoding_rs::Encoding;
use guest_kernel::Errno;
use rquickjs::convert::List;
use sha2::digest::DynDigest;

use super::call::{Binary, Call, Outcome, Text};
use super::{Group, with_state};
use crate::engine::{memory, raw};

pub const FUNCTIONS: Group = &[
    ("encode", encode),
    ("decode", decode),
    ("utf8Length", |call| call.give(call.bytes(0)?.len())),
    ("isUtf8", |call| call.give(str::from_utf8(&call.bytes(0)?).is_ok())),
    ("compare", |call| call.give((*call.bytes(0)?).cmp(&call.bytes(1)?) as i8)),
    ("find", |call| call.give(memchr::memmem::find(&call.bytes(0)?, &call.bytes(1)?))),
    ("findLast", |call| call.give(memchr::memmem::rfind(&call.bytes(0)?, &call.bytes(1)?))),
    ("digest", digest),
    ("aes", super::ciphers::aes),
    ("ghash", super::ciphers::ghash),
    ("scryptMix", scrypt_mix),
    ("openDecoder", open_decoder),
];

const LENIENT_BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// `(string, encoding)`: gives its bytes. Like Node, skips or stops at what does not fit the encoding.
fn encode<'js>(call: &Call<'_, 'js>) -> Outcome<'js> {
    let text = call.bytes(0)?;
    let units = || raw::string_to_utf16(&call.value(0));
    let digit = |byte: u8| char::from(byte).to_digit(16);
    let bytes: Vec<u8> = match &*call.bytes(1)? {
        b"utf8" => return call.give(Binary(&*text)),
        b"hex" => text.chunks_exact(2).map_while(|pair| Some((digit(pair[0])? << 4 | digit(pair[1])?) as u8)).collect(),
        b"base64" | b"base64url" => from_base64(&text),
        b"utf16le" => units()?.into_iter().flat_map(u16::to_le_bytes).collect(),
        _ => units()?.into_iter().map(|unit| unit as u8).collect(),
    };
    call.give(Binary(bytes))
}

fn to_hex(bytes: &[u8]) -> Vec<u8> {
    let digits = |byte: usize| [byte >> 4, byte & 15].map(|digit| b"0123456789abcdef"[digit]);
    // A table pays only where it has more bytes to convert than entries.
    if bytes.len() < 256 {
        return bytes.iter().flat_map(|&byte| digits(byte.into())).collect();
    }
    let table: [[u8; 2]; 256] = std::array::from_fn(digits);
    Vec::from_iter(bytes.iter().map(|&byte| table[usize::from(byte)])).into_flattened()
}

fn from_base64(text: &[u8]) -> Vec<u8> {
    if let Ok(bytes) = LENIENT_BASE64.decode(text) {
        return bytes;
    }
    let standard = |&byte: &u8| match byte {
        b'-' | b'+' => Some(b'+'),
        b'_' | b'/' => Some(b'/'),
        _ => byte.is_ascii_alphanumeric().then_some(byte),
    };
    let mut digits: Vec<u8> = text.iter().take_while(|&&byte| byte != b'=').filter_map(standard).collect();
    digits.truncate(digits.len() - usize::from(digits.len() % 4 == 1));
    LENIENT_BASE64.decode(digits).unwrap_or_default()
}

/// `(bytes, encoding)`: gives a string.
fn decode<'js>(call: &Call<'_, 'js>) -> Outcome<'js> {
    let bytes = call.bytes(0)?;
    match &*call.bytes(1)? {
        b"utf8" => call.give(Text(&*bytes)),
        b"hex" => call.give(Text(to_hex(&bytes))),
        b"base64" => call.give(general_purpose::STANDARD.encode(&*bytes)),
        b"base64url" => call.give(general_purpose::URL_SAFE_NO_PAD.encode(&*bytes)),
        b"ascii" => call.give(Text(bytes.iter().map(|byte| byte & 0x7f).collect::<Vec<_>>())),
        b"utf16le" => {
            let units: Vec<_> = bytes.chunks_exact(2).map(|pair| u16::from_le_bytes([pair[0], pair[1]])).collect();
            Ok(raw::string_from_utf16(call.ctx(), &units)?)
        }
        _ => call.give(bytes.iter().copied().map(char::from).collect::<String>()),
    }
}

/// `(algorithm, pieces)`.
fn digest<'js>(call: &Call<'_, 'js>) -> Outcome<'js> {
    let mut hasher: Box<dyn DynDigest> = match &*call.bytes(0)? {
        b"md5" => Box::new(md5::Md5::default()),
        b"sha1" => Box::new(sha1::Sha1::default()),
        b"sha224" => Box::new(sha2::Sha224::default()),
        b"sha256" => Box::new(sha2::Sha256::default()),
        b"sha384" => Box::new(sha2::Sha384::default()),
        b"sha512" => Box::new(sha2::Sha512::default()),
        b"sha3224" => Box::new(sha3::Sha3_224::default()),
        b"sha3256" => Box::new(sha3::Sha3_256::default()),
        b"sha3384" => Box::new(sha3::Sha3_384::default()),
        b"sha3512" => Box::new(sha3::Sha3_512::default()),
        _ => return Err(Errno::Invalid.into()),
    };
    for piece in call.get::<Vec<super::call::Bytes>>(1)? {
        hasher.update(&piece);
    }
    call.give(Binary(hasher.finalize()))
}

type SalsaBlock = [u32; 16];

/// `(bytes, cost)`: scrypt's ROMix.
fn scrypt_mix<'js>(call: &Call<'_, 'js>) -> Outcome<'js> {
    let (cost, bytes) = (call.get::<u32>(1)? as usize, call.bytes(0)?);
    if cost == 0 || bytes.is_empty() || !bytes.len().is_multiple_of(128) {
        return Err(Errno::Invalid.into());
    }
    let size = bytes.len().saturating_mul(cost);
    let (mut table, width) = (Vec::new(), bytes.len() / 64);
    if size > memory::limit() / 2 || table.try_reserve_exact(size / 64).is_err() {
        return Err(Errno::OutOfMemory.into());
    }
    let to_block = |chunk: &[u8]| std::array::from_fn(|index| u32::from_le_bytes(chunk.as_chunks().0[index]));
    let mut blocks: Vec<SalsaBlock> = bytes.chunks_exact(64).map(to_block).collect();
    for step in 0..2 * cost {
        if step < cost {
            table.extend_from_slice(&blocks);
        } else {
            let row = &table[blocks[width - 1][0] as usize % cost * width..];
            blocks.as_flattened_mut().iter_mut().zip(row.as_flattened()).for_each(|(word, other)| *word ^= other);
        }
        blocks = mix_blocks(&blocks);
    }
    call.give(Binary(blocks.as_flattened().iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>()))
}

fn mix_blocks(blocks: &[SalsaBlock]) -> Vec<SalsaBlock> {
    let (mut mixed, mut state) = (blocks.to_vec(), blocks.last().copied().unwrap_or_default());
    for (index, block) in blocks.iter().enumerate() {
        state = salsa(std::array::from_fn(|word| state[word] ^ block[word]));
        mixed[index / 2 + index % 2 * (blocks.len() / 2)] = state;
    }
    mixed
}

/// Salsa20/8.
fn salsa(input: SalsaBlock) -> SalsaBlock {
    const COLUMNS: [[usize; 4]; 4] = [[0, 4, 8, 12], [5, 9, 13, 1], [10, 14, 2, 6], [15, 3, 7, 11]];
    const ROWS: [[usize; 4]; 4] = [[0, 1, 2, 3], [5, 6, 7, 4], [10, 11, 8, 9], [15, 12, 13, 14]];
    let mut words = input;
    for _ in 0..4 {
        for [a, b, c, d] in COLUMNS.into_iter().chain(ROWS) {
            words[b] ^= words[a].wrapping_add(words[d]).rotate_left(7);
            words[c] ^= words[b].wrapping_add(words[a]).rotate_left(9);
            words[d] ^= words[c].wrapping_add(words[b]).rotate_left(13);
            words[a] ^= words[d].wrapping_add(words[c]).rotate_left(18);
        }
    }
    std::array::from_fn(|index| words[index].wrapping_add(input[index]))
}

/// `(label, isFatal, keepsMark)`: gives the encoding's name, and a function of `(bytes, isLast)` that gives their text,
/// or nothing if they are malformed and that is fatal.
fn open_decoder<'js>(call: &Call<'_, 'js>) -> Outcome<'js> {
    let Some(encoding) = Encoding::for_label_no_replacement(&call.bytes(0)?) else { return call.give(()) };
    let (is_fatal, keeps_mark): (bool, bool) = (call.get(1)?, call.get(2)?);
    let fresh = move || match keeps_mark {
        true => encoding.new_decoder_without_bom_handling(),
        false => encoding.new_decoder_with_bom_removal(),
    };
    let decode = with_state(call, fresh(), move |decoder, call| {
        let (is_last, bytes, mut text) = (call.get(1)?, call.bytes(0)?, String::new());
        let room = decoder.max_utf8_buffer_length(bytes.len()).ok_or(Errno::OutOfMemory)?;
        memory::fallibly(|| text.try_reserve_exact(room)).or(Err(Errno::OutOfMemory))?;
        let (_, _, is_malformed) = decoder.decode_to_string(&bytes, &mut text, is_last);
        if is_last {
            *decoder = fresh();
        }
        call.give((!is_fatal || !is_malformed).then_some(text))
    });
    call.give(List((encoding.name().to_ascii_lowercase(), decode?)))
}
