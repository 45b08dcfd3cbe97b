//! Backslash escapes, in the dialects of `echo -e`, `printf` and `$'...'`.

use crate::utf8;

/// The dialects differ in octal escapes, quotes and `\c`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// `echo -e`: octal is `\0nnn`; `\c` ends all output.
    Echo,
    /// The argument of `%b`: like `Echo`, and `\nnn` works too.
    PrintfArgument,
    /// A `printf` format: octal is `\nnn`; `\"`, `\'` and `\?` lose their backslash.
    PrintfFormat,
    /// `$'...'`: like `PrintfFormat`, and `\cX` is a control character.
    AnsiC,
    /// coreutils' `echo -e`: like `PrintfArgument`, without `\E` and `\u`.
    EchoProgram,
    /// The argument of coreutils' `%b`: like `PrintfArgument`, without `\E`, and `\"` loses its backslash.
    ProgramArgument,
    /// A format of coreutils' `printf`: like `ProgramArgument`, but octal is only `\nnn`.
    ProgramFormat,
}

/// Appends `text` with its escapes decoded. Returns false if a `\c` asked to end all output.
pub fn unescape(mut text: &[u8], dialect: Dialect, out: &mut Vec<u8>) -> bool {
    while let Some(backslash) = memchr::memchr(b'\\', text) {
        out.extend_from_slice(&text[..backslash]);
        let Some(used) = unescape_one(&text[backslash + 1..], dialect, out) else { return false };
        text = &text[backslash + 1 + used..];
    }
    out.extend_from_slice(text);
    true
}

/// Decodes the escape whose backslash came just before `text`, and returns how many bytes of `text` it used, or
/// `None` for a `\c` that ends all output. An unknown escape appends the backslash and uses nothing.
pub fn unescape_one(text: &[u8], dialect: Dialect, out: &mut Vec<u8>) -> Option<usize> {
    let like_c = matches!(dialect, Dialect::PrintfFormat | Dialect::AnsiC);
    let is_printf_program = matches!(dialect, Dialect::ProgramArgument | Dialect::ProgramFormat);
    let is_program = is_printf_program || dialect == Dialect::EchoProgram;
    let (byte, used) = match text {
        [b'E', ..] if is_program => (b'\\', 0),
        [b'u' | b'U', ..] if dialect == Dialect::EchoProgram => (b'\\', 0),
        [b'"', ..] if is_printf_program => (b'"', 1),
        [b'a', ..] => (7, 1),
        [b'b', ..] => (8, 1),
        [b'e' | b'E', ..] => (27, 1),
        [b'f', ..] => (12, 1),
        [b'n', ..] => (b'\n', 1),
        [b'r', ..] => (b'\r', 1),
        [b't', ..] => (b'\t', 1),
        [b'v', ..] => (11, 1),
        [b'\\', ..] => (b'\\', 1),
        [quote @ (b'"' | b'\'' | b'?'), ..] if like_c => (*quote, 1),
        [b'c', ..] if !like_c => return None,
        [b'c', b'?', ..] if dialect == Dialect::AnsiC => (127, 2),
        [b'c', b'\\', b'\\', ..] if dialect == Dialect::AnsiC => (28, 3),
        [b'c', letter, ..] if dialect == Dialect::AnsiC => (letter & 0x1F, 2),
        [b'0', rest @ ..] if !like_c && dialect != Dialect::ProgramFormat => {
            let (value, length) = digits(rest, 8, 3);
            (value as u8, length + 1)
        }
        [b'0'..=b'7', ..] if dialect != Dialect::Echo => {
            let (value, length) = digits(text, 8, 3);
            (value as u8, length)
        }
        [b'x', digit, ..] if digit.is_ascii_hexdigit() => {
            let (value, length) = digits(&text[1..], 16, 2);
            (value as u8, length + 1)
        }
        [kind @ (b'u' | b'U'), digit, ..] if digit.is_ascii_hexdigit() => {
            let (value, length) = digits(&text[1..], 16, if *kind == b'u' { 4 } else { 8 });
            utf8::encode(value, out);
            return Some(length + 1);
        }
        _ => (b'\\', 0),
    };
    out.push(byte);
    Some(used)
}

/// The value and length of up to `most` leading digits.
fn digits(text: &[u8], radix: u32, most: usize) -> (u32, usize) {
    let values = text.iter().take(most).map_while(|&byte| char::from(byte).to_digit(radix));
    values.fold((0, 0), |(value, length), digit| (value * radix + digit, length + 1))
}
