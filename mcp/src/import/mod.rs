//! Makes a starter manifest from the JSON in which MCP clients list their servers.

mod entry;
mod env_file;
mod grants;
mod secrets;

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;
use std::sync::Arc;

use grants::{Listed, grant};
use secrets::Variables;
use serde_json::{Map, Value};
use wardian::{Error, Manifest, Result};

use crate::{Servers, visible};

const HEADER: &str = "\
# Nothing is allowed yet: uncomment the tools that scripts may call. A grant can also have
# `ask = true`, `max_calls` or `where`, and `*` in its name. `wardian explain` says what a manifest allows.
version = 1
";

/// What [`import`] gives.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Imported {
    /// The manifest's text, which grants nothing and holds the value of no variable or header.
    pub manifest: String,
    /// What the user has to know: variables to set, and servers that were left out or could not be listed.
    pub notes: Vec<String>,
}

/// Reads `mcpServers` (or `servers`) from a client's configuration. Each server is started once, in
/// `directory`, to list its tools.
pub fn import(config: &[u8], directory: &Path) -> Result<Imported> {
    let config = parse(config)?;
    let (mut variables, mut names, mut notes) = (Variables::default(), BTreeSet::new(), Vec::new());
    let mut tables = Vec::new();
    for (original, entry) in servers_in(&config)? {
        let name = free_name(original, &mut names);
        match entry::table(&name, entry, directory, &mut variables, &mut notes) {
            Ok(table) => tables.push((name, table)),
            Err(why) => notes.push(format!("`{}` is left out: {why}", visible(original))),
        }
    }
    let listings: Vec<_> = std::thread::scope(|scope| {
        let threads =
            Vec::from_iter(tables.iter().map(|(_, table)| scope.spawn(|| list(table, directory, &variables))));
        threads.into_iter().map(|thread| thread.join().unwrap_or_else(|_| Err("failed".into()))).collect()
    });
    let label = grants::label(&Vec::from_iter(listings.iter().flatten().flatten()));
    let mut body = String::new();
    for ((name, table), listing) in tables.iter().zip(listings) {
        body += &format!("\n{table}");
        match listing {
            Ok(tools) => tools.iter().for_each(|tool| body += &grant(tool, label.is_some())),
            Err(why) => {
                let summary = "All of its tools, which could not be listed".into();
                body += &grant(&Listed { name: format!("{name}/*"), summary, annotations: None }, false);
                notes.push(format!("the tools of `{name}` are not listed: {why}"));
            }
        }
    }
    let mut manifest = String::from(HEADER);
    for line in variables.to_set() {
        let _ = writeln!(manifest, "# Needs the variable {line}");
        notes.push(format!("set the variable {line}"));
    }
    Ok(Imported { manifest: manifest + &body + &label.unwrap_or_default(), notes })
}

/// Takes UTF-8 with or without a BOM, UTF-16 with one, and the comments that editors' settings may have.
fn parse(bytes: &[u8]) -> Result<Value> {
    let units = |unit: fn([u8; 2]) -> u16| Vec::from_iter(bytes.as_chunks().0.iter().copied().map(unit));
    let text = match bytes {
        [0xFF, 0xFE, ..] => String::from_utf16(&units(u16::from_le_bytes)).ok(),
        [0xFE, 0xFF, ..] => String::from_utf16(&units(u16::from_be_bytes)).ok(),
        _ => String::from_utf8(bytes.into()).ok(),
    };
    let text = text.ok_or_else(|| Error::Config("this is not UTF-8; save the file as UTF-8".into()))?;
    serde_json::from_slice(&strict(text.trim_start_matches('\u{feff}').as_bytes()))
        .map_err(|error| Error::Config(format!("this is not JSON: {error}")))
}

/// Blanks out comments and trailing commas, so that positions stay the same.
fn strict(json: &[u8]) -> Vec<u8> {
    let (mut result, mut at, mut comma) = (json.to_vec(), 0, None);
    while let Some(rest) = json.get(at..).filter(|rest| !rest.is_empty()) {
        let comment = match rest {
            [b'/', b'/', ..] => rest.iter().position(|&byte| byte == b'\n').or(Some(rest.len())),
            [b'/', b'*', inside @ ..] => {
                inside.windows(2).position(|pair| pair == b"*/").map(|end| end + 4).or(Some(rest.len()))
            }
            _ => None,
        };
        if let Some(length) = comment {
            result[at..at + length].iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
            at += length;
            continue;
        }
        match rest[0] {
            b',' => comma = Some(at),
            b']' | b'}' => comma.take().into_iter().for_each(|comma| result[comma] = b' '),
            b'"' => {
                (comma, at) = (None, at + 1);
                while let Some(&byte) = json.get(at).filter(|&&byte| byte != b'"') {
                    at += if byte == b'\\' { 2 } else { 1 };
                }
            }
            byte if byte.is_ascii_whitespace() => {}
            _ => comma = None,
        }
        at += 1;
    }
    result
}

fn servers_in(config: &Value) -> Result<&Map<String, Value>> {
    let found = ["/mcpServers", "/servers", "/mcp/servers"].iter().find_map(|path| config.pointer(path)?.as_object());
    found
        .filter(|servers| !servers.is_empty())
        .ok_or_else(|| Error::Config("it lists no servers under `mcpServers`".into()))
}

/// A name that scripts can spell, which hides nothing in JavaScript and is no other server's.
fn free_name(original: &str, taken: &mut BTreeSet<String>) -> String {
    let words = original.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut name: String = words.collect::<Vec<_>>().join("_").chars().take(64).collect();
    if !name.starts_with(|c: char| c.is_ascii_alphabetic()) {
        name.insert_str(0, "mcp");
    }
    if Manifest::parse(&format!("[mcp.{name}]\ncommand = [\"x\"]"), ".").is_err() {
        name += "_server";
    }
    let mut numbered = (1..).map(|number| if number == 1 { name.clone() } else { format!("{name}{number}") });
    numbered.find(|name| taken.insert(name.clone())).unwrap_or(name)
}

fn list(table: &str, directory: &Path, variables: &Variables) -> std::result::Result<Vec<Listed>, String> {
    let manifest =
        Manifest::parse_with_env(table, directory, |name| variables.value(name)).map_err(|error| match error {
            Error::Manifest { message, .. } => message,
            other => other.to_string(),
        })?;
    let (servers, faults) = Servers::start_each(&manifest, Arc::new(|_| ())).map_err(|error| error.to_string())?;
    let listed = |tool: &wardian::Tool| Listed {
        name: tool.name().into(),
        summary: tool.summary(),
        annotations: servers.annotations(tool.name()),
    };
    let tools = servers.tools().next().map(|(_, tools)| tools.iter().map(listed).collect());
    tools.ok_or_else(|| faults.into_iter().map(|(_, why)| format!("it {why}")).collect())
}

/// As a TOML string. JSON's escapes are all TOML's too.
fn quoted(text: &str) -> String {
    Value::from(text).to_string().replace('\u{7f}', "\\u007f")
}
