//! Reads a call's arguments: once, so that the value checked is the value that the handler gets.

use serde_json::Value;
use wardian_capabilities::units::show_size;
use wardian_protocol::json::{Token, is_rounded_by_host, tokens};

use super::Registered;

const MAX_COMPLAINT: usize = 300;
/// A value takes about this much host memory once parsed, however short its text.
const BYTES_PER_VALUE: u64 = 16;
/// Audit records and snapshots put the arguments a few levels down, and must stay within what JSON readers take.
const MAX_DEPTH: i64 = 100;

pub(crate) fn parse(tool: &Registered, json: &[u8], limit: u64) -> Result<Value, String> {
    let too_large = || format!("the arguments are larger than the tool_arguments limit of {}", show_size(limit));
    if json.len() as u64 > limit {
        return Err(too_large());
    }
    let (mut values, mut depth, mut long_number) = (0, 0, None);
    for token in tokens(json) {
        match token {
            Token::Punctuation(b"[" | b"{") => (values, depth) = (values + 1, depth + 1),
            Token::Punctuation(b"]" | b"}") => depth -= 1,
            Token::Punctuation(b",") => values += 1,
            Token::Word(word) if is_rounded_by_host(word) => long_number = long_number.or(Some(word)),
            _ => {}
        }
        if depth > MAX_DEPTH {
            return Err(format!("the arguments are nested more than {MAX_DEPTH} deep"));
        }
    }
    if values * BYTES_PER_VALUE > limit.max(1 << 20) {
        return Err(too_large());
    }
    if let Some(number) = long_number {
        return with_long_numbers_as_text(tool, json).ok_or_else(|| {
            let number = String::from_utf8_lossy(&number[..number.len().min(40)]);
            format!("the number {number} does not fit 64 bits and would be rounded; pass it as a string, or round it")
        });
    }
    match serde_json::from_slice(json) {
        Ok(object @ Value::Object(_)) => Ok(object),
        Ok(_) => Err("the arguments must be one JSON object".into()),
        Err(error) => Err(format!("the arguments are not valid JSON: {error}")),
    }
}

/// The arguments with each number that would be rounded as a string of its digits, if the schema asks
/// for that, as one for a decimal does. A schema that would take anything in their place does not.
fn with_long_numbers_as_text(tool: &Registered, json: &[u8]) -> Option<Value> {
    let validator = tool.validator.as_ref()?;
    let wrapped_in = |open: &[u8], close: &[u8]| {
        let mut text = Vec::with_capacity(json.len());
        for token in tokens(json) {
            match token {
                Token::Word(word) if is_rounded_by_host(word) => text.extend([open, word, close].concat()),
                other => text.extend([other.text(), b" "].concat()),
            }
        }
        serde_json::from_slice(&text).ok().filter(|value: &Value| value.is_object() && validator.is_valid(value))
    };
    wrapped_in(b"\"", b"\"").filter(|_| wrapped_in(b"[\"", b"\"]").is_none())
}

/// How the arguments fail the tool's schema, if they do. Nothing is coerced, and no default is filled in.
pub(crate) fn schema_fault(tool: &Registered, arguments: &Value) -> Option<String> {
    let error = tool.validator.as_ref()?.validate(arguments).err()?;
    let path = error.instance_path().as_str().trim_start_matches('/').replace('/', ".");
    let subject = if path.is_empty() { "the argument object" } else { &path };
    Some(error.masked_with(subject).to_string().chars().take(MAX_COMPLAINT).collect())
}

/// Whether the tool's schema requires an argument that is not there, at any depth.
pub(crate) fn lacks_any(tool: &Registered, arguments: &Value) -> bool {
    let mut faults = tool.validator.iter().flat_map(|validator| validator.iter_errors(arguments));
    faults.any(|fault| matches!(fault.kind(), jsonschema::error::ValidationErrorKind::Required { .. }))
}
