//! Builtins on strings, and conversions to and from them.
use super::Table;
use crate::error::{Result, Stop};
use crate::json;
use crate::value::{Value, number, operators};

const STARTS_WITH: &str = "startswith() requires string inputs";
const ENDS_WITH: &str = "endswith() requires string inputs";
const EXPLODE: &str = "explode input must be a string";
const TRIM: &str = "trim input must be a string";
const SPLIT: &str = "split input and separator must be strings";

pub const TABLE: Table = &[
    ("tostring", 0, |_, input, _| Ok(input.to_text().into())),
    ("tojson", 0, |_, input, _| Ok(input.to_json().into())),
    ("fromjson", 0, |_, input, _| {
        let text = input.as_str().ok_or_else(|| Stop::about(&input, "only strings can be parsed"))?;
        json::parse_one(text.as_bytes()).map_err(Stop::message)
    }),
    ("tonumber", 0, |_, input, _| match &input {
        Value::Number(_) | Value::Decimal(_) => Ok(input),
        Value::String(text) if let Some(number) = number::parse(text.as_bytes()) => Ok(number),
        _ => Err(Stop::about(&input, "cannot be parsed as a number")),
    }),
    ("toboolean", 0, |_, input, _| match &input {
        Value::Bool(_) => Ok(input),
        Value::String(text) if let Ok(truth) = text.parse() => Ok(Value::Bool(truth)),
        _ => Err(Stop::about(&input, "cannot be parsed as a boolean")),
    }),
    ("utf8bytelength", 0, |_, input, _| {
        input
            .as_str()
            .map(|text| text.len().into())
            .ok_or_else(|| Stop::about(&input, "only strings have UTF-8 byte length"))
    }),
    ("startswith", 1, |_, input, [prefix, ..]| {
        Ok(text(&input, STARTS_WITH)?.starts_with(text(prefix, STARTS_WITH)?).into())
    }),
    ("endswith", 1, |_, input, [suffix, ..]| Ok(text(&input, ENDS_WITH)?.ends_with(text(suffix, ENDS_WITH)?).into())),
    ("ltrimstr", 1, |_, input, [prefix, ..]| {
        Ok(text(&input, STARTS_WITH)?.strip_prefix(text(prefix, STARTS_WITH)?).map(Value::from).unwrap_or(input))
    }),
    ("rtrimstr", 1, |_, input, [suffix, ..]| {
        Ok(text(&input, ENDS_WITH)?.strip_suffix(text(suffix, ENDS_WITH)?).map(Value::from).unwrap_or(input))
    }),
    ("trim", 0, |_, input, _| Ok(text(&input, TRIM)?.trim().into())),
    ("ltrim", 0, |_, input, _| Ok(text(&input, TRIM)?.trim_start().into())),
    ("rtrim", 0, |_, input, _| Ok(text(&input, TRIM)?.trim_end().into())),
    ("ascii_downcase", 0, |_, input, _| Ok(text(&input, EXPLODE)?.to_ascii_lowercase().into())),
    ("ascii_upcase", 0, |_, input, _| Ok(text(&input, EXPLODE)?.to_ascii_uppercase().into())),
    ("explode", 0, |_, input, _| Ok(text(&input, EXPLODE)?.chars().map(|it| (it as usize).into()).collect())),
    ("implode", 0, |_, input, _| implode(&input)),
    ("split", 1, |_, input, [separator, ..]| Ok(operators::split(text(&input, SPLIT)?, text(separator, SPLIT)?))),
    ("join", 1, |_, input, [separator, ..]| join(&input, separator)),
    ("_strindices", 1, |_, input, [sought, ..]| indices(&input, sought)),
];

pub fn text<'v>(value: &'v Value, complaint: &str) -> Result<&'v str> {
    value.as_str().ok_or_else(|| Stop::message(complaint))
}

fn implode(codes: &Value) -> Result<Value> {
    let codes = codes.as_array().ok_or_else(|| Stop::message("implode input must be an array"))?;
    let character = |code: &Value| match code.as_number().filter(|code| !code.is_nan()) {
        Some(code) => {
            Ok(u32::try_from(code as i64).ok().and_then(char::from_u32).unwrap_or(char::REPLACEMENT_CHARACTER))
        }
        None => Err(Stop::about(code, "can't be imploded, unicode codepoint needs to be numeric")),
    };
    codes.iter().map(character).collect::<Result<String>>().map(Value::from)
}

fn join(items: &Value, separator: &Value) -> Result<Value> {
    let mut joined = Value::from(String::new());
    for (position, item) in items.children()?.enumerate() {
        if position > 0 {
            joined = operators::add(joined, separator.clone())?;
        }
        let is_spelled_out = matches!(item, Value::Bool(_) | Value::Number(_) | Value::Decimal(_));
        joined = operators::add(joined, if is_spelled_out { item.to_json().into() } else { item.clone() })?;
    }
    Ok(joined)
}

/// The character offsets of all occurrences, overlapping ones too.
pub fn indices(haystack: &Value, sought: &Value) -> Result<Value> {
    let haystack =
        haystack.as_str().ok_or_else(|| Stop::about(haystack, "cannot be searched, as it is not a string"))?;
    let sought = sought.as_str().ok_or_else(|| Stop::about(sought, "is not a string"))?;
    let (mut found, mut rest, mut characters) = (Vec::new(), haystack, 0);
    while let Some(at) = rest.find(sought).filter(|_| !sought.is_empty()) {
        characters += rest[..at].chars().count() + 1;
        found.push((characters - 1).into());
        rest = &rest[rest.ceil_char_boundary(at + 1)..];
    }
    Ok(found.into())
}
