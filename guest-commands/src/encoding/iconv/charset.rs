//! The encodings that `iconv` knows.

use encoding_rs::{DecoderResult, EncoderResult, Encoding};

#[derive(Clone, Copy)]
pub enum Charset {
    Utf8,
    Ascii,
    /// Latin-1, except that these characters take the bytes from `first` on.
    Latin {
        first: u8,
        changed: &'static str,
    },
    /// As the web and node's `TextDecoder` have it. None of these keeps a state between characters.
    Web(&'static Encoding),
    /// UTF-16 or UTF-32. With no order yet, a byte order mark is read or written.
    Wide {
        unit: usize,
        is_big_endian: Option<bool>,
    },
}

pub enum Decoded {
    Character(char, usize),
    Mark(usize),
    Invalid(usize),
    Incomplete,
}

const LATIN1: Charset = Charset::Latin { first: 0, changed: "" };
const DOS: Charset = Charset::Latin {
    first: 0x80,
    changed: "ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜ¢£¥₧ƒáíóúñÑªº¿⌐¬½¼¡«»░▒▓│┤╡╢╖╕╣║╗╝╜╛┐\
    └┴┬├─┼╞╟╚╔╩╦╠═╬╧╨╤╥╙╘╒╓╫╪┘┌█▄▌▐▀αßΓπΣσµτΦΘΩδ∞φε∩≡±≥≤⌠⌡÷≈°∙·√ⁿ²■\u{A0}",
};
pub const ALL: &[(&str, Charset)] = &[
    ("ASCII", Charset::Ascii),
    ("US-ASCII", Charset::Ascii),
    ("ISO-8859-1", LATIN1),
    ("LATIN1", LATIN1),
    ("ISO-8859-15", Charset::Web(encoding_rs::ISO_8859_15)),
    ("LATIN-9", Charset::Web(encoding_rs::ISO_8859_15)),
    ("WINDOWS-1252", Charset::Web(encoding_rs::WINDOWS_1252)),
    ("CP1252", Charset::Web(encoding_rs::WINDOWS_1252)),
    ("ISO-8859-2", Charset::Web(encoding_rs::ISO_8859_2)),
    ("LATIN2", Charset::Web(encoding_rs::ISO_8859_2)),
    ("WINDOWS-1250", Charset::Web(encoding_rs::WINDOWS_1250)),
    ("CP1250", Charset::Web(encoding_rs::WINDOWS_1250)),
    ("WINDOWS-1251", Charset::Web(encoding_rs::WINDOWS_1251)),
    ("CP1251", Charset::Web(encoding_rs::WINDOWS_1251)),
    ("KOI8-R", Charset::Web(encoding_rs::KOI8_R)),
    ("ISO-8859-3", Charset::Web(encoding_rs::ISO_8859_3)),
    ("ISO-8859-4", Charset::Web(encoding_rs::ISO_8859_4)),
    ("ISO-8859-5", Charset::Web(encoding_rs::ISO_8859_5)),
    ("ISO-8859-6", Charset::Web(encoding_rs::ISO_8859_6)),
    ("ISO-8859-7", Charset::Web(encoding_rs::ISO_8859_7)),
    ("ISO-8859-8", Charset::Web(encoding_rs::ISO_8859_8)),
    ("ISO-8859-10", Charset::Web(encoding_rs::ISO_8859_10)),
    ("ISO-8859-13", Charset::Web(encoding_rs::ISO_8859_13)),
    ("ISO-8859-14", Charset::Web(encoding_rs::ISO_8859_14)),
    ("ISO-8859-16", Charset::Web(encoding_rs::ISO_8859_16)),
    ("WINDOWS-1253", Charset::Web(encoding_rs::WINDOWS_1253)),
    ("CP1253", Charset::Web(encoding_rs::WINDOWS_1253)),
    ("WINDOWS-1254", Charset::Web(encoding_rs::WINDOWS_1254)),
    ("CP1254", Charset::Web(encoding_rs::WINDOWS_1254)),
    ("WINDOWS-1256", Charset::Web(encoding_rs::WINDOWS_1256)),
    ("CP1256", Charset::Web(encoding_rs::WINDOWS_1256)),
    ("WINDOWS-1257", Charset::Web(encoding_rs::WINDOWS_1257)),
    ("CP1257", Charset::Web(encoding_rs::WINDOWS_1257)),
    ("CP866", Charset::Web(encoding_rs::IBM866)),
    ("MACINTOSH", Charset::Web(encoding_rs::MACINTOSH)),
    ("SHIFT_JIS", Charset::Web(encoding_rs::SHIFT_JIS)),
    ("SJIS", Charset::Web(encoding_rs::SHIFT_JIS)),
    ("CP932", Charset::Web(encoding_rs::SHIFT_JIS)),
    ("EUC-JP", Charset::Web(encoding_rs::EUC_JP)),
    ("EUC-KR", Charset::Web(encoding_rs::EUC_KR)),
    ("CP949", Charset::Web(encoding_rs::EUC_KR)),
    ("GB2312", Charset::Web(encoding_rs::GBK)),
    ("GBK", Charset::Web(encoding_rs::GBK)),
    ("GB18030", Charset::Web(encoding_rs::GB18030)),
    ("BIG5", Charset::Web(encoding_rs::BIG5)),
    ("CP437", DOS),
    ("IBM437", DOS),
    ("UTF-8", Charset::Utf8),
    ("UTF-16", Charset::Wide { unit: 2, is_big_endian: None }),
    ("UTF-16BE", Charset::Wide { unit: 2, is_big_endian: Some(true) }),
    ("UTF-16LE", Charset::Wide { unit: 2, is_big_endian: Some(false) }),
    ("UTF-32", Charset::Wide { unit: 4, is_big_endian: None }),
    ("UTF-32BE", Charset::Wide { unit: 4, is_big_endian: Some(true) }),
    ("UTF-32LE", Charset::Wide { unit: 4, is_big_endian: Some(false) }),
];

impl Charset {
    pub fn named(name: &str) -> Option<Charset> {
        let simplify = |name: &str| name.split('/').next().unwrap_or_default().to_uppercase().replace(['-', '_'], "");
        ALL.iter().find(|(known, _)| simplify(known) == simplify(name)).map(|&(_, charset)| charset)
    }

    /// The size of an ASCII character, and which of its bytes is not zero. Unknown until the byte order is.
    fn ascii_layout(self) -> Option<(usize, usize)> {
        match self {
            Charset::Wide { unit, is_big_endian } => {
                is_big_endian.map(|is_big| (unit, if is_big { unit - 1 } else { 0 }))
            }
            _ => Some((1, 0)),
        }
    }

    /// Converts the ASCII that `bytes` starts with, as most text mostly is, and gives its length.
    #[inline]
    pub fn convert_ascii(self, bytes: &[u8], to: Charset, out: &mut Vec<u8>) -> usize {
        let (Some((unit, place)), Some((new_unit, new_place))) = (self.ascii_layout(), to.ascii_layout()) else {
            return 0;
        };
        let others = !(0x7F_u32 << (8 * place));
        let count = match unit {
            1 => bytes.iter().take_while(|byte| byte.is_ascii()).count(),
            2 => bytes.as_chunks().0.iter().take_while(|it| u32::from(u16::from_le_bytes(**it)) & others == 0).count(),
            _ => bytes.as_chunks().0.iter().take_while(|it| u32::from_le_bytes(**it) & others == 0).count(),
        };
        let characters = (0..count).map(|index| u32::from(bytes[index * unit + place]) << (8 * new_place));
        match new_unit {
            1 => out.extend(characters.map(|code| code as u8)),
            2 => out.extend(characters.flat_map(|code| (code as u16).to_le_bytes())),
            _ => out.extend(characters.flat_map(u32::to_le_bytes)),
        }
        count * unit
    }

    pub fn decode(&mut self, bytes: &[u8]) -> Decoded {
        let Some(&byte) = bytes.first() else { return Decoded::Incomplete };
        let (character, length) = match *self {
            Charset::Utf8 if byte.is_ascii() => (Some(char::from(byte)), 1),
            Charset::Utf8 => match bstr::decode_utf8(bytes) {
                (None, length) if length == bytes.len() && (0xC2..=0xF4).contains(&byte) => return Decoded::Incomplete,
                decoded => decoded,
            },
            Charset::Ascii => (byte.is_ascii().then_some(char::from(byte)), 1),
            Charset::Latin { first, changed } => (Some(latin(byte, first, changed)), 1),
            Charset::Web(_) if byte.is_ascii() => (Some(char::from(byte)), 1),
            Charset::Web(encoding) => return decode_web(encoding, bytes),
            Charset::Wide { unit, is_big_endian } => {
                return self.decode_wide(bytes, unit, is_big_endian).unwrap_or(Decoded::Incomplete);
            }
        };
        character.map_or(Decoded::Invalid(length), |character| Decoded::Character(character, length))
    }

    fn decode_wide(&mut self, bytes: &[u8], unit: usize, order: Option<bool>) -> Option<Decoded> {
        let read = |index: usize, is_big_endian: bool| {
            let value = match *bytes.get(index * unit..(index + 1) * unit)? {
                [a, b] => u32::from_be_bytes([0, 0, a, b]),
                ref own => u32::from_be_bytes(own.try_into().ok()?),
            };
            Some(if is_big_endian { value } else { value.swap_bytes() >> (32 - 8 * unit) })
        };
        let is_big_endian = order.unwrap_or(read(0, true)? == 0xFEFF);
        *self = Charset::Wide { unit, is_big_endian: Some(is_big_endian) };
        let (character, length) = match read(0, is_big_endian)? {
            0xFEFF if order.is_none() => return Some(Decoded::Mark(unit)),
            high @ 0xD800..0xDC00 if unit == 2 => {
                (char::decode_utf16([high as u16, read(1, is_big_endian)? as u16]).next()?.ok(), 4)
            }
            code => (char::from_u32(code), unit),
        };
        Some(character.map_or(Decoded::Invalid(unit), |character| Decoded::Character(character, length)))
    }

    /// False if this encoding lacks the character.
    pub fn encode(&mut self, character: char, out: &mut Vec<u8>) -> bool {
        match *self {
            Charset::Wide { unit, is_big_endian: None } => {
                *self = Charset::Wide { unit, is_big_endian: Some(false) };
                return self.encode('\u{FEFF}', out) && self.encode(character, out);
            }
            Charset::Wide { unit, is_big_endian: Some(is_big_endian) } => {
                if unit == 4 {
                    let code = u32::from(character);
                    out.extend(if is_big_endian { code.to_be_bytes() } else { code.to_le_bytes() });
                } else {
                    for half in character.encode_utf16(&mut [0; 2]) {
                        out.extend(if is_big_endian { half.to_be_bytes() } else { half.to_le_bytes() });
                    }
                }
            }
            _ if character.is_ascii() => out.push(character as u8),
            Charset::Utf8 => out.extend(character.encode_utf8(&mut [0; 4]).bytes()),
            Charset::Ascii => return false,
            Charset::Web(encoding) => {
                let (mut text, mut bytes) = ([0; 4], [0; 16]);
                let text = character.encode_utf8(&mut text);
                let (result, _, length) =
                    encoding.new_encoder().encode_from_utf8_without_replacement(text, &mut bytes, true);
                if result != EncoderResult::InputEmpty || is_hole(encoding, character) {
                    return false;
                }
                out.extend(&bytes[..length]);
            }
            Charset::Latin { first, changed } => {
                let byte = changed
                    .chars()
                    .position(|own| own == character)
                    .map_or(character as u8, |index| first + index as u8);
                return (latin(byte, first, changed) == character).then(|| out.push(byte)).is_some();
            }
        }
        true
    }
}

/// The web reads a byte that a Windows code page leaves out as a control character, and glibc refuses it.
pub fn is_hole(encoding: &'static Encoding, character: char) -> bool {
    character.is_control() && encoding.name().starts_with("windows")
}

fn decode_web(encoding: &'static Encoding, bytes: &[u8]) -> Decoded {
    let (mut decoder, mut units) = (encoding.new_decoder_without_bom_handling(), [0; 4]);
    for (byte, length) in bytes.chunks(1).zip(1..) {
        match decoder.decode_to_utf16_without_replacement(byte, &mut units, false) {
            (DecoderResult::InputEmpty, _, 0) => {}
            (DecoderResult::InputEmpty, _, count) => {
                // Four of Big5's codes are two characters each, and count as invalid.
                return match Vec::from_iter(char::decode_utf16(units[..count].iter().copied()))[..] {
                    [Ok(character)] if !is_hole(encoding, character) => Decoded::Character(character, length),
                    _ => Decoded::Invalid(length),
                };
            }
            _ => return Decoded::Invalid(1),
        }
    }
    Decoded::Incomplete
}

fn latin(byte: u8, first: u8, changed: &str) -> char {
    byte.checked_sub(first).and_then(|index| changed.chars().nth(index.into())).unwrap_or(char::from(byte))
}
