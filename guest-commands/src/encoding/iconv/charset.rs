//! The encodings that `iconv` knows.

#[derive(Clone, Copy)]
pub enum Charset {
    Utf8,
    Ascii,
    /// Latin-1, except that these characters take the bytes from `first` on. A NUL is a hole.
    Latin {
        first: u8,
        changed: &'static str,
    },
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
const LATIN9: Charset =
    Charset::Latin { first: 0xA4, changed: "€¥Š§š©ª«¬\u{AD}®¯°±²³Žµ¶·ž¹º»ŒœŸ" };
const WINDOWS: Charset = Charset::Latin {
    first: 0x80, changed: "€\0‚ƒ„…†‡ˆ‰Š‹Œ\0Ž\0\0‘’“”•–—˜™š›œ\0žŸ"
};
const LATIN2: Charset = Charset::Latin {
    first: 0xA0,
    changed: "\u{A0}Ą˘Ł¤ĽŚ§¨ŠŞŤŹ\u{AD}ŽŻ°ą˛ł´ľśˇ¸šşťź˝žżŔÁÂĂÄĹĆÇČÉĘËĚÍÎĎ\
    ĐŃŇÓÔŐÖ×ŘŮÚŰÜÝŢßŕáâăäĺćçčéęëěíîďđńňóôőö÷řůúűüýţ˙",
};
const CENTRAL: Charset = Charset::Latin {
    first: 0x80,
    changed: "€\0‚\0„…†‡\0‰Š‹ŚŤŽŹ\0‘’“”•–—\0™š›śťžź\u{A0}ˇ˘Ł¤Ą¦§¨©Ş«¬\u{AD}®Ż°±˛ł´µ¶·¸ąş»Ľ˝ľż\
    ŔÁÂĂÄĹĆÇČÉĘËĚÍÎĎĐŃŇÓÔŐÖ×ŘŮÚŰÜÝŢßŕáâăäĺćçčéęëěíîďđńňóôőö÷řůúűüýţ˙",
};
const CYRILLIC: Charset = Charset::Latin {
    first: 0x80,
    changed: "ЂЃ‚ѓ„…†‡€‰Љ‹ЊЌЋЏђ‘’“”•–—\0™љ›њќћџ\u{A0}ЎўЈ¤Ґ¦§Ё©Є«¬\u{AD}®Ї°±Ііґµ¶·ё№є»јЅѕї\
    АБВГДЕЖЗИЙКЛМНОПРСТУФХЦЧШЩЪЫЬЭЮЯабвгдежзийклмнопрстуфхцчшщъыьэюя",
};
const KOI8: Charset = Charset::Latin {
    first: 0x80,
    changed: "─│┌┐└┘├┤┬┴┼▀▄█▌▐░▒▓⌠■∙√≈≤≥\u{A0}⌡°²·÷═║╒ё╓╔╕╖╗╘╙╚╛╜╝╞╟╠╡Ё╢╣╤╥╦╧╨╩╪╫╬©\
    юабцдефгхийклмнопярстужвьызшэщчъЮАБЦДЕФГХИЙКЛМНОПЯРСТУЖВЬЫЗШЭЩЧЪ",
};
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
    ("ISO-8859-15", LATIN9),
    ("LATIN-9", LATIN9),
    ("WINDOWS-1252", WINDOWS),
    ("CP1252", WINDOWS),
    ("ISO-8859-2", LATIN2),
    ("LATIN2", LATIN2),
    ("WINDOWS-1250", CENTRAL),
    ("CP1250", CENTRAL),
    ("WINDOWS-1251", CYRILLIC),
    ("CP1251", CYRILLIC),
    ("KOI8-R", KOI8),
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

    pub fn decode(&mut self, bytes: &[u8]) -> Decoded {
        let Some(&byte) = bytes.first() else { return Decoded::Incomplete };
        let (character, length) = match *self {
            Charset::Utf8 => match bstr::decode_utf8(bytes) {
                (None, length) if length == bytes.len() && (0xC2..=0xF4).contains(&byte) => return Decoded::Incomplete,
                decoded => decoded,
            },
            Charset::Ascii => (byte.is_ascii().then_some(char::from(byte)), 1),
            Charset::Latin { first, changed } => (latin(byte, first, changed), 1),
            Charset::Wide { unit, is_big_endian } => {
                return self.decode_wide(bytes, unit, is_big_endian).unwrap_or(Decoded::Incomplete);
            }
        };
        character.map_or(Decoded::Invalid(length), |character| Decoded::Character(character, length))
    }

    fn decode_wide(&mut self, bytes: &[u8], unit: usize, order: Option<bool>) -> Option<Decoded> {
        let read = |index: usize, is_big_endian: bool| {
            let value =
                bytes.chunks_exact(unit).nth(index)?.iter().fold(0u32, |value, &byte| value << 8 | u32::from(byte));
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
                let mut push = |code: u32| {
                    if is_big_endian {
                        out.extend(&code.to_be_bytes()[4 - unit..])
                    } else {
                        out.extend(&code.to_le_bytes()[..unit])
                    }
                };
                if unit == 4 {
                    push(character.into())
                } else {
                    character.encode_utf16(&mut [0; 2]).iter().for_each(|&half| push(half.into()))
                }
            }
            _ if character.is_ascii() => out.push(character as u8),
            Charset::Utf8 => out.extend(character.encode_utf8(&mut [0; 4]).bytes()),
            Charset::Ascii => return false,
            Charset::Latin { first, changed } => {
                let byte = changed
                    .chars()
                    .position(|own| own == character)
                    .map_or(character as u8, |index| first + index as u8);
                return (latin(byte, first, changed) == Some(character)).then(|| out.push(byte)).is_some();
            }
        }
        true
    }
}

fn latin(byte: u8, first: u8, changed: &str) -> Option<char> {
    match byte.checked_sub(first).and_then(|index| changed.chars().nth(index.into())) {
        Some('\0') => None,
        character => Some(character.unwrap_or(char::from(byte))),
    }
}
