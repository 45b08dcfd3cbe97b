//! Text on its way in from a file, or out to a person.

use std::fmt::{Display, Write};

/// The text of a file in UTF-8, or in the UTF-16 with a byte order mark that Windows PowerShell writes.
/// The mark is left out. Gives `None` if any of it is malformed.
///
/// ```
/// use wardian::text::decode;
///
/// assert_eq!(decode(b"\xef\xbb\xbfhi").unwrap(), "hi");
/// assert_eq!(decode(b"\xff\xfeh\0i\0").unwrap(), "hi");
/// assert_eq!(decode(b"\xfe\xff\0h\0i").unwrap(), "hi");
/// assert_eq!(decode(b"\xff\xfeh\0i"), None);
/// assert_eq!(decode(b"caf\xe9"), None);
/// ```
pub fn decode(bytes: &[u8]) -> Option<String> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    (!is_malformed).then(|| text.into())
}

/// Escapes all but printable ASCII, as JSON does. Untrusted text then cannot move a terminal's cursor,
/// start a line, or pass for other text.
///
/// ```
/// assert_eq!(wardian::text::escape("\x1b[2Jé\n😀"), r"\u001b[2J\u00e9\u000a\ud83d\ude00");
/// ```
pub fn escape(text: impl Display) -> String {
    escape_unless(&text.to_string(), |_| false)
}

/// As [`escape`], but keeps the letters and digits that can neither hide nor reorder the text around them.
///
/// ```
/// assert_eq!(wardian::text::escape_keeping_letters("é\u{202e}\u{3164}\u{5d0}"), r"é\u202e\u3164\u05d0");
/// ```
pub fn escape_keeping_letters(text: &str) -> String {
    let is_blank = |c| matches!(c, '\u{115f}' | '\u{1160}' | '\u{3164}' | '\u{ffa0}');
    let is_right_to_left = |c| matches!(c, '\u{590}'..='\u{8ff}' | '\u{fb1d}'..='\u{fefc}' | '\u{10800}'..);
    escape_unless(text, |c| c.is_alphanumeric() && !is_blank(c) && !is_right_to_left(c))
}

fn escape_unless(text: &str, is_kept: impl Fn(char) -> bool) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if matches!(c, ' '..='~') || is_kept(c) {
            escaped.push(c);
        } else {
            c.encode_utf16(&mut [0; 2]).iter().for_each(|unit| _ = write!(escaped, "\\u{unit:04x}"));
        }
    }
    escaped
}
