//! Text: its encoding, its line endings, and the few languages that show on its face.

use guest_toolkit::marked_text::{self, UTF_16BE, UTF_16LE};
use guest_toolkit::prelude::*;

use super::Description;

const LONG_LINE: usize = 300;

pub fn describe(data: &[u8], is_whole: bool) -> Option<Description> {
    let (text, encoding, charset) = decode(data, is_whole)?;
    let (words, mime_type) = match (data_format(&text), language(&text)) {
        (Some((words, mime_type)), _) => (words.into(), mime_type),
        (_, Some((name, mime_type))) => {
            let executable = if text.starts_with(b"#!") || name.starts_with("Python") { " executable" } else { "" };
            (format!("{name}, {encoding} text{executable}{}", remarks(&text)), mime_type)
        }
        _ => (format!("{encoding} text{}", remarks(&text)), "text/plain"),
    };
    Some(Description { words, mime_type, charset })
}

/// The text, with the name and the character set of its encoding.
fn decode(data: &[u8], is_whole: bool) -> Option<(Vec<u8>, &'static str, &'static str)> {
    let is_utf8 = str::from_utf8(data).map_or_else(|error| !is_whole && error.error_len().is_none(), |_| true);
    let marked = marked_text::decode(data).map(|marked| (marked.text.into_owned().into_bytes(), marked.encoding));
    let decoded = match marked {
        Some((text, encoding)) if encoding == UTF_16LE => (text, "Unicode text, UTF-16, little-endian", "utf-16le"),
        Some((text, encoding)) if encoding == UTF_16BE => (text, "Unicode text, UTF-16, big-endian", "utf-16be"),
        Some((text, _)) if is_utf8 => (text, "Unicode text, UTF-8 (with BOM)", "utf-8"),
        _ if data.is_ascii() => (data.to_vec(), "ASCII", "us-ascii"),
        _ if is_utf8 => (data.to_vec(), "Unicode text, UTF-8", "utf-8"),
        _ if data.iter().any(|byte| (0x80..0xA0).contains(byte)) => {
            (data.to_vec(), "Non-ISO extended-ASCII", "unknown-8bit")
        }
        _ => (data.to_vec(), "ISO-8859", "iso-8859-1"),
    };
    decoded.0.iter().all(|byte| !byte.is_ascii_control() || matches!(byte, 7..=13 | 0x1A | 0x1B)).then_some(decoded)
}

fn data_format(text: &[u8]) -> Option<(&'static str, &'static str)> {
    if matches!(text.trim_ascii_start(), [b'{' | b'[', ..]) {
        match serde_json::Deserializer::from_slice(text)
            .into_iter::<serde_json::Value>()
            .take(2)
            .collect::<Result<Vec<_>, _>>()
            .map(|values| values.len())
        {
            Ok(1) => return Some(("JSON text data", "application/json")),
            Ok(_) => return Some(("New Line Delimited JSON text data", "application/x-ndjson")),
            Err(_) => {}
        }
    }
    let commas = |line: &[u8]| line.split_str("\"").step_by(2).flatten().filter(|&&byte| byte == b',').count();
    let counts: Vec<_> = text.lines().take(10).map(commas).collect();
    (counts.len() > 2 && counts[0] > 0 && counts.iter().all(|&count| count == counts[0]))
        .then_some(("CSV text", "text/csv"))
}

fn language(text: &[u8]) -> Option<(&'static str, &'static str)> {
    const PYTHON: (&str, &str) = ("Python script", "text/x-script.python");
    let start = text[..text.len().min(4096)].to_ascii_lowercase();
    if let Some(command) = start.strip_prefix(b"#!").and_then(|rest| rest.lines().next()) {
        return match command.fields_with(char::is_whitespace).map(path::basename).find(|word| *word != b"env")? {
            b"bash" => Some(("Bourne-Again shell script", "text/x-shellscript")),
            b"sh" => Some(("POSIX shell script", "text/x-shellscript")),
            b"node" => Some(("Node.js script", "application/javascript")),
            b"perl" => Some(("Perl script", "text/x-perl")),
            name => name.starts_with(b"python").then_some(PYTHON),
        };
    }
    let has_line = |test: fn(&[u8]) -> bool| start.lines().any(test);
    [
        (start.contains_str("<svg"), ("SVG Scalable Vector Graphics image", "image/svg+xml")),
        (start.starts_with(b"<?xml"), ("XML 1.0 document", "text/xml")),
        (start.contains_str("<!doctype html") || start.contains_str("<html"), ("HTML document", "text/html")),
        (start.starts_with(b"--- ") && start.contains_str("\n@@ "), ("unified diff output", "text/x-diff")),
        (has_line(|line| line.starts_with(b"#include")), ("C source", "text/x-c")),
        (
            has_line(|line| {
                (line.starts_with(b"def ") && line.ends_with(b"):"))
                    || (line.starts_with(b"from ") && line.contains_str(" import "))
            }),
            PYTHON,
        ),
    ]
    .into_iter()
    .find_map(|(is_it, language)| is_it.then_some(language))
}

fn remarks(text: &[u8]) -> String {
    let mut remarks = String::new();
    if let Some(longest) = text
        .split(|byte| b"\r\n".contains(byte))
        .map(|line| line.chars().count())
        .max()
        .filter(|&longest| longest > LONG_LINE)
    {
        remarks += &format!(", with very long lines ({longest})");
    }
    let count = |ending: &str| text.find_iter(ending).count();
    let pairs = count("\r\n");
    let endings = [(pairs, "CRLF"), (count("\r") - pairs, "CR"), (count("\n") - pairs, "LF")];
    match endings.into_iter().filter(|(count, _)| *count > 0).map(|(_, name)| name).collect::<Vec<_>>()[..] {
        ["LF"] => {}
        [] => remarks += ", with no line terminators",
        ref names => remarks += &format!(", with {} line terminators", names.join(", ")),
    }
    remarks + if text.contains(&0x1B) { ", with escape sequences" } else { "" }
}
