//! Exact arithmetic on JSON numbers.

use std::cmp::Ordering;

use serde_json::{Number, Value};

/// Totals are counted in billionths, so that decimal amounts add up without drift.
const SCALE_DIGITS: usize = 9;
const SCALE: u128 = 10_u128.pow(SCALE_DIGITS as u32);

/// Never rounds an integer to a float.
pub(crate) fn compare(left: &Number, right: &Number) -> Option<Ordering> {
    match (left.as_i128(), right.as_i128()) {
        (Some(left), Some(right)) => Some(left.cmp(&right)),
        (Some(left), None) => compare_to_float(left, right.as_f64()?),
        (None, Some(right)) => compare_to_float(right, left.as_f64()?).map(Ordering::reverse),
        (None, None) => left.as_f64()?.partial_cmp(&right.as_f64()?),
    }
}

fn compare_to_float(integer: i128, float: f64) -> Option<Ordering> {
    // The cast saturates, far beyond the 64 bits that `integer` has.
    Some(integer.cmp(&(float.trunc() as i128)).then(0.0.partial_cmp(&float.fract())?))
}

/// Equality in which `5` and `5.0` are the same, at any depth.
pub(crate) fn equal(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Number(left), Value::Number(right)) => compare(left, right) == Some(Ordering::Equal),
        (Value::Array(left), Value::Array(right)) => {
            left.len() == right.len() && left.iter().zip(right).all(|(left, right)| equal(left, right))
        }
        (Value::Object(left), Value::Object(right)) => {
            left.len() == right.len()
                && left.iter().all(|(key, left)| right.get(key).is_some_and(|right| equal(left, right)))
        }
        _ => left == right,
    }
}

/// Rounds up, and counts a negative amount as nothing.
pub(crate) fn to_billionths(number: &Number) -> u128 {
    let text = match (number.as_i128(), number.as_f64()) {
        (Some(integer), _) => return u128::try_from(integer).unwrap_or(0).saturating_mul(SCALE),
        (None, Some(float)) if float <= 0.0 => return 0,
        (None, float) => float.unwrap_or(f64::MAX).to_string(),
    };
    let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
    let digits = format!("{whole}{fraction:0<SCALE_DIGITS$.SCALE_DIGITS$}");
    digits.parse::<u128>().unwrap_or(u128::MAX).saturating_add(u128::from(fraction.len() > SCALE_DIGITS))
}

pub(crate) fn show_billionths(amount: u128) -> String {
    let text = format!("{}.{:0SCALE_DIGITS$}", amount / SCALE, amount % SCALE);
    text.trim_end_matches('0').trim_end_matches('.').into()
}
