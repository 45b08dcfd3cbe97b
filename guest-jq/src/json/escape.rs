//! Backslash escapes in JSON strings.
use std::io::Write;

const BAD_PAIR: &str = "Invalid \\uXXXX\\uXXXX surrogate pair escape";

/// Decodes the text between a string's quotes, appending it to `out`.
pub(crate) fn unescape(mut raw: &[u8], out: &mut Vec<u8>) -> Result<(), &'static str> {
    while let Some(at) = memchr::memchr(b'\\', raw) {
        out.extend_from_slice(&raw[..at]);
        let letter = *raw.get(at + 1).ok_or("Expected escape character at end of string")?;
        raw = &raw[at + 2..];
        match letter {
            b'"' | b'\\' | b'/' => out.push(letter),
            b'b' => out.push(8),
            b'f' => out.push(12),
            b'n' => out.push(b'\n'),
            b'r' => out.push(b'\r'),
            b't' => out.push(b'\t'),
            b'u' => out.extend_from_slice(take_character(&mut raw)?.encode_utf8(&mut [0; 4]).as_bytes()),
            _ => return Err("Invalid escape"),
        }
    }
    out.extend_from_slice(raw);
    Ok(())
}

fn take_character(raw: &mut &[u8]) -> Result<char, &'static str> {
    let mut code = take_code_unit(raw)?;
    if (0xD800..0xDC00).contains(&code) {
        *raw = raw.strip_prefix(b"\\u").ok_or(BAD_PAIR)?;
        let low = take_code_unit(raw).ok().filter(|low| (0xDC00..0xE000).contains(low)).ok_or(BAD_PAIR)?;
        code = 0x10000 + ((code - 0xD800) << 10) + (low - 0xDC00);
    }
    Ok(char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER))
}

fn take_code_unit(raw: &mut &[u8]) -> Result<u32, &'static str> {
    let (digits, rest) = raw.split_at_checked(4).ok_or("Invalid \\uXXXX escape")?;
    *raw = rest;
    let unit = digits.iter().try_fold(0, |unit, digit| Some(unit * 16 + char::from(*digit).to_digit(16)?));
    unit.ok_or("Invalid characters in \\uXXXX escape")
}

pub(super) fn write_quoted(mut text: &str, ascii_only: bool, out: &mut Vec<u8>) {
    let last_plain = if ascii_only { 0x7e } else { 0xff };
    let needs_escape = |byte: u8| matches!(byte, ..0x20 | b'"' | b'\\' | 0x7f) || byte > last_plain;
    out.push(b'"');
    while let Some(at) = text.bytes().position(needs_escape) {
        out.extend_from_slice(&text.as_bytes()[..at]);
        let mut rest = text[at..].chars();
        match rest.next().unwrap_or_default() {
            '"' => out.extend_from_slice(b"\\\""),
            '\\' => out.extend_from_slice(b"\\\\"),
            '\x08' => out.extend_from_slice(b"\\b"),
            '\x0c' => out.extend_from_slice(b"\\f"),
            '\n' => out.extend_from_slice(b"\\n"),
            '\r' => out.extend_from_slice(b"\\r"),
            '\t' => out.extend_from_slice(b"\\t"),
            other => other.encode_utf16(&mut [0; 2]).iter().for_each(|unit| _ = write!(out, "\\u{unit:04x}")),
        }
        text = rest.as_str();
    }
    out.extend_from_slice(text.as_bytes());
    out.push(b'"');
}
