//! Makes a starter manifest from the JSON in which MCP clients list their servers.

mod entry;
mod env_file;
mod grants;
mod secrets;

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;

use grants::{Listed, grant};
use secrets::Variables;
use serde_json::{Map, Value};
use wardian::text::decode;
use wardian::text::escape_keeping_letters;
use wardian::{Error, Manifest, Result};

use crate::Servers;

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
            Err(why) => notes.push(format!("`{}` is left out: {why}", escape_keeping_letters(original))),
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

/// An editor's settings may have comments and trailing commas.
fn parse(bytes: &[u8]) -> Result<Value> {
    let text = decode(bytes).ok_or_else(|| Error::Config("this is not UTF-8; save the file as UTF-8".into()))?;
    jsonc_parser::parse_to_serde_value(&text, &Default::default())
        .map_err(|error| Error::Config(format!("this is not JSON: {error}")))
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
    let servers = Servers::start(&manifest).map_err(|error| error.to_string())?;
    let listed = |tool: &wardian::Tool| Listed {
        name: tool.name().into(),
        summary: tool.summary(),
        annotations: servers.annotations(tool.name()),
    };
    let tools = servers.tools().next().map(|(_, tools)| tools.iter().map(listed).collect());
    tools.ok_or_else(|| servers.outages().map(|(_, why)| format!("it {why}")).collect())
}

/// As a TOML string. JSON's escapes are all TOML's too.
fn quoted(text: &str) -> String {
    Value::from(text).to_string().replace('\u{7f}', "\\u007f")
}
