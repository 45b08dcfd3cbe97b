//! Reading and writing numbers.
use std::cell::Cell;
use std::io::Write;

use super::{Value, printf};

const POWERS_OF_TEN: [f64; 16] = [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];

fn is_space(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

/// How strings are read as numbers.
#[derive(Clone, Copy, PartialEq)]
pub enum Notation {
    Decimal,
    /// Hexadecimal and octal too, as in program text.
    Literal,
    /// Hexadecimal, `inf` and `nan` too, as by `strtod`.
    C,
}

thread_local! {
    /// That of the awk whose rules are running. Passing it to every conversion would slow them all.
    pub static NOTATION: Cell<Notation> = const { Cell::new(Notation::Decimal) };
}

/// The number at the start of `text`, and how many bytes it took: none if there is no number.
#[inline]
pub fn parse_prefix(text: &[u8]) -> (f64, usize) {
    match NOTATION.get() {
        Notation::Decimal => parse_decimal(text),
        notation => parse_in(notation, text),
    }
}

#[cold]
fn parse_in(notation: Notation, text: &[u8]) -> (f64, usize) {
    let blanks = text.iter().take_while(|byte| is_space(byte)).count();
    let start = blanks + usize::from(notation == Notation::C && matches!(text.get(blanks), Some(b'+' | b'-')));
    let starts = |word: &[u8]| text[start..].get(..word.len()).is_some_and(|it| it.eq_ignore_ascii_case(word));
    let (number, length) = match notation {
        Notation::Literal => parse_literal(&text[start..]),
        _ if starts(b"0x") => parse_literal(&text[start..]),
        _ if starts(b"infinity") => (f64::INFINITY, 8),
        _ if starts(b"inf") => (f64::INFINITY, 3),
        _ if starts(b"nan") => (f64::NAN, 3),
        _ => return parse_decimal(text),
    };
    (if text[..start].ends_with(b"-") { -number } else { number }, if length == 0 { 0 } else { start + length })
}

pub fn parse_decimal(text: &[u8]) -> (f64, usize) {
    let start = text.iter().take_while(|byte| is_space(byte)).count();
    let sign = if text.get(start) == Some(&b'-') { -1.0 } else { 1.0 };
    let has_sign = matches!(text.get(start), Some(b'+' | b'-'));
    let mut end = start + usize::from(has_sign);
    let (mut mantissa, mut digits, mut whole_digits) = (0u64, 0, None);
    while let Some(byte) = text.get(end) {
        match byte {
            b'0'..=b'9' => {
                (mantissa, digits) = (mantissa.wrapping_mul(10).wrapping_add((byte - b'0').into()), digits + 1)
            }
            b'.' if whole_digits.is_none() => whole_digits = Some(digits),
            _ => break,
        }
        end += 1;
    }
    if digits == 0 {
        return match text[end..].trim_ascii_end() {
            word if has_sign && word.eq_ignore_ascii_case(b"inf") => (sign * f64::INFINITY, end + 3),
            word if has_sign && word.eq_ignore_ascii_case(b"nan") => (f64::NAN.copysign(sign), end + 3),
            _ => (0.0, 0),
        };
    }
    if let [b'e' | b'E', b'0'..=b'9', ..] | [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] = text[end..] {
        end += 2 + text[end + 2..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    } else if digits < POWERS_OF_TEN.len() {
        // Both operands are exact, so the quotient is correctly rounded.
        return (sign * mantissa as f64 / POWERS_OF_TEN[digits - whole_digits.unwrap_or(digits)], end);
    }
    (std::str::from_utf8(&text[start..end]).ok().and_then(|digits| digits.parse().ok()).unwrap_or(0.0), end)
}

/// The number, if `text` holds nothing else but white space.
#[inline]
pub fn parse_whole(text: &[u8]) -> Option<f64> {
    let (number, length) = parse_prefix(text);
    (length > 0 && text[length..].iter().all(is_space)).then_some(number)
}

/// Like `parse_decimal`, but `0x` means hexadecimal and `0` octal, as in program text.
pub fn parse_literal(text: &[u8]) -> (f64, usize) {
    let in_radix = |prefix: usize, radix: u32| {
        let digits = text[prefix..].iter().map_while(|byte| char::from(*byte).to_digit(radix));
        digits.fold((0.0, prefix), |(sum, length), digit| (sum * f64::from(radix) + f64::from(digit), length + 1))
    };
    let decimal = parse_decimal(text);
    match text {
        [b'0', b'x' | b'X', digit, ..] if digit.is_ascii_hexdigit() => in_radix(2, 16),
        [b'0', ..] if in_radix(0, 8).1 == decimal.1 => in_radix(0, 8),
        _ => decimal,
    }
}

/// gawk's spelling of infinities and NaNs.
pub fn special_name(number: f64) -> Option<&'static str> {
    (!number.is_finite()).then(|| match (number.is_nan(), number.is_sign_negative()) {
        (true, true) => "-nan",
        (true, false) => "+nan",
        (false, true) => "-inf",
        (false, false) => "+inf",
    })
}

/// Writes an integer in full, and any other number by `format`.
pub fn write(number: f64, format: &[u8], out: &mut Vec<u8>) {
    if number as i64 as f64 == number && number.abs() < 9e18 {
        out.extend_from_slice(itoa::Buffer::new().format(number as i64).as_bytes());
    } else if let Some(name) = special_name(number) {
        out.extend_from_slice(name.as_bytes());
    } else if number.fract() == 0.0 {
        _ = write!(out, "{number:.0}");
    } else {
        // A format that wants more than one argument gives what it has written so far.
        _ = printf::format(format, &[Value::Number(number)], b"%.6g", false, out);
    }
}
