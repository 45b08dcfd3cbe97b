//! Names and messages as `String`s, without loss.
//!
//! Git's paths and messages are bytes. [`decode`] turns each byte that is not UTF-8 into a private character from
//! U+10FF80 up, and [`encode`] turns it back. The contents of files stay bytes throughout.

use std::borrow::Cow;

use unicode_width::UnicodeWidthStr;

const ESCAPES: u32 = 0x10_ff00;
/// The first byte of every escape.
const LEAD: u8 = 0xf4;

fn escaped_byte(character: char) -> Option<u8> {
    u32::from(character).checked_sub(ESCAPES).filter(|byte| *byte >= 0x80).map(|byte| byte as u8)
}

pub fn decode(bytes: &[u8]) -> String {
    if let Ok(text) = str::from_utf8(bytes)
        && !bytes.contains(&LEAD)
    {
        return text.into();
    }
    let escape = |byte: &u8| char::from_u32(ESCAPES + u32::from(*byte));
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            match escaped_byte(character) {
                Some(_) => text.extend(character.to_string().as_bytes().iter().filter_map(escape)),
                None => text.push(character),
            }
        }
        text.extend(chunk.invalid().iter().filter_map(escape));
    }
    text
}

pub fn encode(text: &str) -> Cow<'_, [u8]> {
    if !text.as_bytes().contains(&LEAD) {
        return text.as_bytes().into();
    }
    let mut bytes = Vec::new();
    for character in text.chars() {
        match escaped_byte(character) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    bytes.into()
}

/// Each with its line end.
pub fn lines(data: &[u8]) -> Vec<&[u8]> {
    bstr::ByteSlice::lines_with_terminator(data).collect()
}

pub fn is_binary(data: &[u8]) -> bool {
    data[..data.len().min(8000)].contains(&0)
}

pub fn width(text: &str) -> usize {
    text.width()
}

pub fn pad(text: &str, columns: usize) -> String {
    format!("{text}{}", " ".repeat(columns.saturating_sub(width(text))))
}

/// `1 file`, `2 files`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

const C_ESCAPES: [(u8, u8); 9] =
    [(7, b'a'), (8, b'b'), (9, b't'), (10, b'n'), (11, b'v'), (12, b'f'), (13, b'r'), (b'"', b'"'), (b'\\', b'\\')];

/// As a C string, if it has anything unusual in it.
pub fn quote(path: &str, escapes_non_ascii: bool) -> String {
    let is_unusual = |byte: u8| byte < 32 || b"\"\\\x7f".contains(&byte) || (byte > 127 && escapes_non_ascii);
    if !path.bytes().any(is_unusual) {
        return path.into();
    }
    let mut quoted = vec![b'"'];
    for &byte in encode(path).iter() {
        match C_ESCAPES.iter().find(|(raw, _)| *raw == byte) {
            Some((_, letter)) => quoted.extend([b'\\', *letter]),
            None if is_unusual(byte) => quoted.extend(format!("\\{byte:03o}").bytes()),
            None => quoted.push(byte),
        }
    }
    decode(&quoted) + "\""
}

/// The C string at the start of `text`, and what follows it.
pub fn unquote(text: &str) -> Option<(String, String)> {
    let encoded = encode(text.strip_prefix('"')?);
    let (mut bytes, mut path) = (encoded.iter().copied(), Vec::new());
    loop {
        match bytes.next()? {
            b'"' => return Some((decode(&path), decode(&bytes.collect::<Vec<_>>()))),
            b'\\' => path.push(match bytes.next()? {
                first @ b'0'..=b'3' => (first & 3) << 6 | (bytes.next()? & 7) << 3 | bytes.next()? & 7,
                letter => C_ESCAPES.iter().find(|(_, known)| *known == letter)?.0,
            }),
            byte => path.push(byte),
        }
    }
}

pub fn shell_quote(word: &str) -> String {
    format!("'{}'", word.replace('\'', "'\\''").replace('!', "'\\!'"))
}

/// Splits as the shell would, but expands nothing.
pub fn shell_words(line: &str) -> Vec<String> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    let mut characters = line.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' if quote != Some('\'') => word.get_or_insert_default().extend(characters.next()),
            '"' | '\'' if quote.is_none() => (quote, word) = (Some(character), Some(word.unwrap_or_default())),
            _ if quote == Some(character) => quote = None,
            _ if quote.is_none() && character.is_ascii_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(character),
        }
    }
    words.into_iter().chain(word).collect()
}

/// Drops space at the ends of lines, blank lines at either end or in a row, and lines that start with `comment`.
pub fn tidy(message: &str, comment: Option<&str>) -> String {
    let (mut tidied, mut has_gap) = (String::new(), false);
    for line in message.lines().filter(|line| !comment.is_some_and(|comment| line.starts_with(comment))) {
        let line = line.trim_ascii_end();
        if !line.is_empty() {
            tidied.extend([if has_gap && !tidied.is_empty() { "\n" } else { "" }, line, "\n"]);
        }
        has_gap = line.is_empty();
    }
    tidied
}

pub fn commented(text: &str, comment: &str) -> String {
    let gap = |line: &str| if line.is_empty() || line.starts_with('\t') { "" } else { " " };
    text.lines().map(|line| format!("{comment}{}{line}\n", gap(line))).collect()
}

/// Fills lines up to `columns`, indenting the first and the others.
pub fn wrap(text: &str, columns: usize, first: usize, others: usize) -> String {
    let (mut wrapped, mut indent) = (Vec::new(), first);
    for source in text.split('\n') {
        let mut line = None::<String>;
        for word in source.split(' ').filter(|_| !source.is_empty()) {
            line = Some(match line {
                Some(line) if columns == 0 || width(&line) + 1 + width(word) <= columns => line + " " + word,
                full => {
                    wrapped.extend(full);
                    " ".repeat(std::mem::replace(&mut indent, others)) + word
                }
            });
        }
        wrapped.push(line.unwrap_or_default());
    }
    wrapped.join("\n")
}
