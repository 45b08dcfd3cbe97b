//! Reads a call's arguments: once, so that the value checked is the value that the handler gets.

use serde_json::Value;
use wardian_capabilities::spelling::show_size;

use super::Registered;

const MAX_COMPLAINT: usize = 300;
/// A value takes about this much host memory once parsed, however short its text.
const BYTES_PER_VALUE: u64 = 16;
/// Audit records and snapshots put the arguments a few levels down, and must stay within what JSON readers take.
const MAX_DEPTH: i64 = 100;

pub(crate) fn parse(json: &[u8], limit: u64) -> Result<Value, String> {
    let too_large = || format!("the arguments are larger than the tool_arguments limit of {}", show_size(limit));
    if json.len() as u64 > limit {
        return Err(too_large());
    }
    let (mut values, mut depth) = (0, 0);
    for text in outside_strings(json) {
        for byte in text {
            values += u64::from(matches!(byte, b',' | b'[' | b'{'));
            depth += i64::from(matches!(byte, b'[' | b'{')) - i64::from(matches!(byte, b']' | b'}'));
            if depth > MAX_DEPTH {
                return Err(format!("the arguments are nested more than {MAX_DEPTH} deep"));
            }
        }
        if let Some(integer) = text.split(|byte| b",:[]{} \t\r\n".contains(byte)).find(|word| would_be_rounded(word)) {
            let integer = String::from_utf8_lossy(&integer[..integer.len().min(40)]);
            return Err(format!(
                "the integer {integer} does not fit 64 bits and would be rounded; pass it as a string"
            ));
        }
    }
    if values * BYTES_PER_VALUE > limit.max(1 << 20) {
        return Err(too_large());
    }
    match serde_json::from_slice(json) {
        Ok(object @ Value::Object(_)) => Ok(object),
        Ok(_) => Err("the arguments must be one JSON object".into()),
        Err(error) => Err(format!("the arguments are not valid JSON: {error}")),
    }
}

/// The stretches of `json` between its strings.
fn outside_strings(mut json: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let (outside, mut rest) = json.split_at(memchr::memchr(b'"', json).unwrap_or(json.len()));
        if json.is_empty() {
            return None;
        }
        rest = rest.get(1..).unwrap_or_default();
        while let Some(index) = memchr::memchr2(b'"', b'\\', rest).filter(|&index| rest[index] == b'\\') {
            rest = rest.get(index + 2..).unwrap_or_default();
        }
        json = memchr::memchr(b'"', rest).map_or(&[], |end| &rest[end + 1..]);
        Some(outside)
    })
}

fn would_be_rounded(word: &[u8]) -> bool {
    let digits = word.strip_prefix(b"-").unwrap_or(word);
    let Some(text) = str::from_utf8(word).ok().filter(|_| digits.len() > 18 && digits.iter().all(u8::is_ascii_digit))
    else {
        return false;
    };
    text.parse::<i64>().is_err()
        && text.parse::<u64>().is_err()
        && !text.parse::<f64>().is_ok_and(|float| float.to_string() == text)
}

/// How the arguments fail the tool's schema, if they do. Nothing is coerced, and no default is filled in.
pub(crate) fn schema_fault(tool: &Registered, arguments: &Value) -> Option<String> {
    let error = tool.validator.as_ref()?.validate(arguments).err()?;
    let path = error.instance_path().as_str().trim_start_matches('/').replace('/', ".");
    let subject = if path.is_empty() { "the argument object" } else { &path };
    Some(error.masked_with(subject).to_string().chars().take(MAX_COMPLAINT).collect())
}
