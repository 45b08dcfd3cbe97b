//! The ways bash quotes a value so that it can be read back.

use guest_text::utf8;

/// `'text'`, as in `alias` and `trap`.
pub fn single(text: &[u8]) -> Vec<u8> {
    if text == b"'" {
        return b"\\'".to_vec();
    }
    let pieces: Vec<_> = text.split(|&byte| byte == b'\'').collect();
    [b"'", &pieces.join(&b"'\\''"[..])[..], b"'"].concat()
}

/// `${name@Q}`: always in quotes.
pub fn always(text: &[u8]) -> Vec<u8> {
    ansi_c(text).unwrap_or_else(|| single(text))
}

/// `set` and `set -x`: in quotes only if they are needed.
pub fn if_needed(text: &[u8]) -> Vec<u8> {
    if text.is_empty() || has_special(text) { single(text) } else { ansi_c(text).unwrap_or_else(|| text.to_vec()) }
}

/// `declare -p`: in double quotes.
pub fn double(text: &[u8]) -> Vec<u8> {
    ansi_c(text).unwrap_or_else(|| {
        let mut out = vec![b'"'];
        for &byte in text {
            out.extend(b"\"\\$`".contains(&byte).then_some(b'\\'));
            out.push(byte);
        }
        out.push(b'"');
        out
    })
}

/// The key of an associative array in `declare -p`.
pub fn key(text: &[u8]) -> Vec<u8> {
    if has_special(text) || text == b"@" { double(text) } else { ansi_c(text).unwrap_or_else(|| text.to_vec()) }
}

/// `printf %q`: with backslashes.
pub fn backslashes(text: &[u8]) -> Vec<u8> {
    if text.is_empty() {
        return b"''".to_vec();
    }
    ansi_c(text).unwrap_or_else(|| {
        let mut out = Vec::new();
        for (index, &byte) in text.iter().enumerate() {
            out.extend((byte == b',' || is_special(text, index)).then_some(b'\\'));
            out.push(byte);
        }
        out
    })
}

fn has_special(text: &[u8]) -> bool {
    (0..text.len()).any(|index| is_special(text, index))
}

fn is_special(text: &[u8], index: usize) -> bool {
    match text[index] {
        b'#' => index == 0,
        b'~' => matches!(text[..index].last(), None | Some(b'=' | b':')),
        byte => b" \t\n'\"\\|&;()<>!{}*[?]^$`".contains(&byte),
    }
}

fn is_printable(character: &[u8]) -> bool {
    utf8::decode(character)
        .and_then(|(code, _)| char::from_u32(code))
        .is_some_and(|character| !character.is_control() && !matches!(character, '\u{2028}' | '\u{2029}'))
}

/// `$'text'`, if it holds anything that cannot be printed.
pub fn ansi_c(text: &[u8]) -> Option<Vec<u8>> {
    (!utf8::characters(text).all(is_printable)).then(|| escaped(text, is_printable))
}

/// As `quote` does, except that a `bytewise` locale can print nothing beyond ASCII.
pub fn for_locale(text: &[u8], bytewise: bool, quote: fn(&[u8]) -> Vec<u8>) -> Vec<u8> {
    if bytewise && !text.is_ascii() {
        escaped(text, |character| character.is_ascii() && is_printable(character))
    } else {
        quote(text)
    }
}

fn escaped(text: &[u8], is_printable: fn(&[u8]) -> bool) -> Vec<u8> {
    let mut out = b"$'".to_vec();
    for character in utf8::characters(text) {
        match b"\x07\x08\t\n\x0b\x0c\r\x1b\\'".iter().position(|&byte| character == [byte]) {
            Some(index) => out.extend([b'\\', b"abtnvfrE\\'"[index]]),
            None if is_printable(character) => out.extend_from_slice(character),
            None => character.iter().for_each(|byte| out.extend(format!("\\{byte:03o}").bytes())),
        }
    }
    out.push(b'\'');
    out
}
