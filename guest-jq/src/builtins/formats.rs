//! `@csv`, `@base64` and the other formats.
use std::fmt::Write;

use base64::Engine;
use base64::engine::{GeneralPurpose, general_purpose};

use super::Table;
use crate::error::{Result, Stop};
use crate::value::Value;

pub const TABLE: Table = &[("format", 1, |_, input, [name, ..]| format(&input, name))];

const HTML: &[(char, &str)] = &[('<', "&lt;"), ('>', "&gt;"), ('&', "&amp;"), ('\'', "&apos;"), ('"', "&quot;")];
const TSV: &[(char, &str)] = &[('\t', "\\t"), ('\r', "\\r"), ('\n', "\\n"), ('\\', "\\\\")];

/// How to write an array's elements side by side.
struct Row {
    separator: char,
    quote: &'static str,
    escapes: &'static [(char, &'static str)],
    null: &'static str,
    complaint: &'static str,
}

const CSV_ROW: Row =
    Row { separator: ',', quote: "\"", escapes: &[('"', "\"\"")], null: "", complaint: "is not valid in a csv row" };
const TSV_ROW: Row = Row { separator: '\t', quote: "", escapes: TSV, ..CSV_ROW };
const SHELL_WORDS: Row = Row {
    separator: ' ',
    quote: "'",
    escapes: &[('\'', "'\\''")],
    null: "null",
    complaint: "can not be escaped for shell",
};

fn format(value: &Value, name: &Value) -> Result<Value> {
    let name = name.as_str().ok_or_else(|| Stop::about(name, "is not a valid format"))?;
    let cells =
        || value.as_array().ok_or_else(|| Stop::about(value, &format!("cannot be {name}-formatted, only array")));
    let mut out = String::new();
    match name {
        "text" => return Ok(value.to_text().into()),
        "json" => out = value.to_json(),
        "html" => escape(&value.to_text(), HTML, &mut out),
        "csv" => CSV_ROW.write(cells()?, &mut out)?,
        "tsv" => TSV_ROW.write(cells()?, &mut out)?,
        "sh" => SHELL_WORDS.write(value.as_array().unwrap_or(std::slice::from_ref(value)), &mut out)?,
        "uri" => value.to_text().bytes().for_each(|byte| match byte {
            _ if byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte) => out.push(byte.into()),
            _ => _ = write!(out, "%{byte:02X}"),
        }),
        "urid" => {
            let text = value.to_text();
            out = decode_uri(&text).ok_or_else(|| Stop::about(&text.into(), "is not a valid uri encoding"))?;
        }
        "base64" => out = general_purpose::STANDARD.encode(value.to_text().as_bytes()),
        "base64d" => return decode_base64(&value.to_text()),
        _ => return Err(Stop::message(format!("{name} is not a valid format"))),
    }
    Ok(out.into())
}

fn escape(text: &str, escapes: &[(char, &str)], out: &mut String) {
    for character in text.chars() {
        match escapes.iter().find(|(special, _)| *special == character) {
            Some((_, replacement)) => out.push_str(replacement),
            None if character == '\0' => out.push_str("\\0"),
            None => out.push(character),
        }
    }
}

impl Row {
    fn write(&self, cells: &[Value], out: &mut String) -> Result<()> {
        for (position, cell) in cells.iter().enumerate() {
            out.extend((position > 0).then_some(self.separator));
            match cell {
                Value::Array(_) | Value::Object(_) => return Err(Stop::about(cell, self.complaint)),
                Value::String(text) => {
                    out.push_str(self.quote);
                    escape(text, self.escapes, out);
                    out.push_str(self.quote);
                }
                Value::Null => out.push_str(self.null),
                Value::Number(number) if number.is_nan() => out.push_str(self.null),
                _ => out.push_str(&cell.to_json()),
            }
        }
        Ok(())
    }
}

fn decode_uri(text: &str) -> Option<String> {
    let (mut decoded, mut bytes) = (Vec::new(), text.bytes());
    while let Some(byte) = bytes.next() {
        let mut digit = || char::from(bytes.next()?).to_digit(16);
        decoded.push(if byte == b'%' { (digit()? * 16 + digit()?) as u8 } else { byte });
    }
    String::from_utf8(decoded).ok()
}

fn decode_base64(text: &str) -> Result<Value> {
    const LENIENT: GeneralPurpose =
        GeneralPurpose::new(&base64::alphabet::STANDARD, general_purpose::NO_PAD.with_decode_allow_trailing_bits(true));
    match LENIENT.decode(text.split('=').next().unwrap_or_default()) {
        Ok(bytes) => Ok(Value::from_bytes(&bytes)),
        Err(base64::DecodeError::InvalidLength(_)) => Err(Stop::about(&text.into(), "trailing base64 byte found")),
        Err(_) => Err(Stop::about(&text.into(), "is not valid base64 data")),
    }
}
