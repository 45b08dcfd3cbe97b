//! Reading and writing numbers. A literal keeps its digits until arithmetic touches it.
use std::cmp::Ordering;
use std::io::Write;
use std::rc::Rc;

use super::Value;

/// A double holds this many decimal digits without loss.
const EXACT_DIGITS: usize = 15;
const MAX_EXPONENT: i64 = 999_999_999;

/// `digits` times ten to the `exponent`.
#[derive(Clone, Debug)]
pub struct Decimal {
    nearest: f64,
    /// Without leading zeros, so empty for zero.
    digits: String,
    exponent: i64,
}

impl Decimal {
    pub fn nearest(&self) -> f64 {
        self.nearest
    }

    pub(crate) fn with_sign(&self, negative: bool) -> Value {
        let sign = if negative && !self.digits.is_empty() { -1.0 } else { 1.0 };
        Value::Decimal(Rc::new(Decimal { nearest: self.nearest.copysign(sign), ..self.clone() }))
    }

    pub(super) fn compare(&self, other: &Decimal) -> Ordering {
        fn magnitude(decimal: &Decimal) -> Option<(i64, &str)> {
            let Decimal { digits, exponent, .. } = decimal;
            (!digits.is_empty()).then(|| (exponent + digits.len() as i64, digits.trim_end_matches('0')))
        }
        self.nearest.partial_cmp(&other.nearest).unwrap_or(Ordering::Equal).then_with(|| {
            let ordering = magnitude(self).cmp(&magnitude(other));
            if self.nearest.is_sign_negative() { ordering.reverse() } else { ordering }
        })
    }

    /// Writes the canonical form of the General Decimal Arithmetic specification.
    pub(crate) fn write(&self, out: &mut Vec<u8>) {
        if self.nearest.is_sign_negative() {
            out.push(b'-');
        }
        let digits = if self.digits.is_empty() { b"0" } else { self.digits.as_bytes() };
        let point = self.exponent + digits.len() as i64;
        if self.exponent <= 0 && point > -6 {
            write_positional(digits, point, out);
        } else {
            write_positional(digits, 1, out);
            _ = write!(out, "E{:+}", point - 1);
        }
    }
}

/// Writes `digits` with the decimal point after `point` of them, padding with zeros on either side.
fn write_positional(digits: &[u8], point: i64, out: &mut Vec<u8>) {
    if point <= 0 {
        out.extend_from_slice(b"0.");
        out.resize(out.len() + point.unsigned_abs() as usize, b'0');
        out.extend_from_slice(digits);
    } else if let Some((whole, fraction @ [_, ..])) = digits.split_at_checked(point as usize) {
        out.extend_from_slice(whole);
        out.push(b'.');
        out.extend_from_slice(fraction);
    } else {
        out.extend_from_slice(digits);
        out.resize(out.len() + point as usize - digits.len(), b'0');
    }
}

/// Writes the shortest text that reads back as `number`.
pub(crate) fn write_double(number: f64, out: &mut Vec<u8>) {
    if number.is_nan() {
        return out.extend_from_slice(b"null");
    }
    if number.is_sign_negative() {
        out.push(b'-');
    }
    let number = number.abs().min(f64::MAX);
    if number < 1e15 && number as u64 as f64 == number {
        return out.extend_from_slice(itoa::Buffer::new().format(number as u64).as_bytes());
    }
    let scientific = format!("{number:e}");
    let (mantissa, exponent) = scientific.split_once('e').unwrap_or((&scientific, "0"));
    let digits: Vec<u8> = mantissa.bytes().filter(u8::is_ascii_digit).collect();
    let point = exponent.parse::<i64>().unwrap_or(0) + 1;
    if point <= -4 || point > digits.len() as i64 + 15 {
        _ = write!(out, "{mantissa}e{:+03}", point - 1);
    } else {
        write_positional(&digits, point, out);
    }
}

/// Reads a whole token as a number, as leniently as jq: `+1`, `.5`, `1.`, `nan` and `infinity` all count.
pub(crate) fn parse(token: &[u8]) -> Option<Value> {
    if (1..=EXACT_DIGITS).contains(&token.len()) && token.iter().all(u8::is_ascii_digit) {
        return Some(Value::Number(token.iter().fold(0, |sum, digit| sum * 10 + u64::from(digit - b'0')) as f64));
    }
    let token = std::str::from_utf8(token).ok()?;
    let nearest: f64 = token.parse().ok()?;
    let unsigned = token.trim_start_matches(['+', '-']);
    if unsigned.starts_with(char::is_alphabetic) {
        return Some(Value::Number(nearest));
    }
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, ""));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let prints_the_same = exponent.is_empty() && !fraction.ends_with('0') && nearest.abs() >= 1e-4;
    if prints_the_same && whole.len() + fraction.len() <= EXACT_DIGITS {
        return Some(Value::Number(nearest));
    }
    let exponent = if exponent.is_empty() { Ok(0) } else { exponent.parse::<i64>() };
    let Some(exponent) = exponent.ok().filter(|exponent| (-MAX_EXPONENT..=MAX_EXPONENT).contains(exponent)) else {
        return Some(Value::Number(nearest));
    };
    let digits = whole.chars().chain(fraction.chars()).skip_while(|digit| *digit == '0').collect();
    Some(Value::Decimal(Rc::new(Decimal { nearest, digits, exponent: exponent - fraction.len() as i64 })))
}
