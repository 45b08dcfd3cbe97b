//! `printf` and `sprintf`.
use guest_text::cformat::{Spec, SpecError};
use guest_text::utf8;

use super::{Value, number};

const TOO_WIDE: &str = "field width or precision is too large";

/// `number_format` converts numbers for `%s`. With `bytes`, widths count bytes and `%c` makes one.
pub fn format(
    layout: &[u8],
    arguments: &[Value],
    number_format: &[u8],
    bytes: bool,
    out: &mut Vec<u8>,
) -> Result<(), String> {
    let missing = || format!("not enough arguments to satisfy format string\n\t`{}'", String::from_utf8_lossy(layout));
    let (mut rest, mut unused) = (layout, arguments.iter());
    while let Some(at) = rest.iter().position(|byte| *byte == b'%') {
        out.extend_from_slice(&rest[..at]);
        rest = &rest[at + 1..];
        let position = take_position(&mut rest);
        let (mut spec, length) = match Spec::parse(rest) {
            Ok((spec, length)) if b"%cdiouxXeEfFgGaAs".contains(&spec.conversion) => (spec, length),
            Err(SpecError::TooWide) => return Err(TOO_WIDE.into()),
            _ => {
                out.push(b'%');
                continue;
            }
        };
        rest = &rest[length..];
        if spec.conversion == b'%' {
            out.push(b'%');
            continue;
        }
        if spec.width_from_argument {
            spec.set_width(unused.next().ok_or_else(missing)?.to_number() as i64).or(Err(TOO_WIDE))?;
        }
        if spec.precision_from_argument {
            spec.set_precision(unused.next().ok_or_else(missing)?.to_number() as i64).or(Err(TOO_WIDE))?;
        }
        let value = position.map_or_else(|| unused.next(), |position| arguments.get(position)).ok_or_else(missing)?;
        match spec.conversion {
            b's' if let Some(text) = value.as_text() => write_text(&spec, text, bytes, out),
            b's' => write_text(&spec, &value.clone().into_text(number_format), bytes, out),
            b'c' => write_text(&Spec { precision: None, ..spec }, &character(value, bytes), bytes, out),
            _ => write_number(&spec, value.to_number(), out),
        }
    }
    out.extend_from_slice(rest);
    Ok(())
}

/// Reads the `2$` of `%2$s`.
fn take_position(text: &mut &[u8]) -> Option<usize> {
    let (digits, rest) = text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count());
    let rest = rest.strip_prefix(b"$")?;
    let position = std::str::from_utf8(digits).ok()?.parse::<usize>().ok()?.checked_sub(1)?;
    *text = rest;
    Some(position)
}

fn write_text(spec: &Spec, text: &[u8], bytes: bool, out: &mut Vec<u8>) {
    if bytes { spec.write_bytes(text, out) } else { spec.write_characters(text, out) }
}

fn character(value: &Value, bytes: bool) -> Vec<u8> {
    match (value.numeric(), value.as_text()) {
        (Some(code), _) => match char::from_u32(code as u32).filter(|_| !bytes && code >= 0.0) {
            Some(character) => character.to_string().into_bytes(),
            None => vec![code as i64 as u8],
        },
        (None, Some(text)) if !text.is_empty() => text[..if bytes { 1 } else { utf8::first_length(text) }].to_vec(),
        _ => vec![0],
    }
}

fn write_number(spec: &Spec, number: f64, out: &mut Vec<u8>) {
    if let Some(name) = number::special_name(number) {
        let name = if spec.conversion.is_ascii_uppercase() { name.to_uppercase() } else { name.into() };
        return Spec { precision: None, zero: false, ..*spec }.write_bytes(name.as_bytes(), out);
    }
    match spec.conversion {
        b'd' | b'i' if number.abs() < 9e18 => spec.write_signed(number as i64, out),
        b'd' | b'i' => spec.write_decimal_digits(number < 0.0, format!("{:.0}", number.abs()).as_bytes(), out),
        b'o' | b'u' | b'x' | b'X' if (0.0..u64::MAX as f64).contains(&number) => {
            spec.write_unsigned(number as u64, out)
        }
        b'o' | b'u' | b'x' | b'X' if (i64::MIN as f64..0.0).contains(&number) => spec.write_signed(number as i64, out),
        b'o' | b'u' | b'x' | b'X' => Spec { conversion: b'g', ..*spec }.write_float(number, out),
        _ => spec.write_float(number, out),
    }
}
