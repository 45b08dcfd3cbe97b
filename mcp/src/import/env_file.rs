//! The `envFile` of a server's entry.

use std::io;
use std::path::Path;

/// The `NAME=VALUE` lines of a file, which may have `export` before them and quotes around the value.
pub(super) fn read(directory: &Path, path: &str) -> io::Result<Vec<(String, String)>> {
    let text = std::fs::read_to_string(directory.join(path.replace("${workspaceFolder}", ".")))?;
    let (mut rest, mut pairs) = (text.trim_start_matches('\u{feff}'), Vec::new());
    while !rest.is_empty() {
        let (line, next) = rest.split_once('\n').unwrap_or((rest, ""));
        let Some((name, value)) = line.split_once('=').filter(|(name, _)| is_name(bare(name))) else {
            rest = next;
            continue;
        };
        // A value in quotes may go on for several lines.
        let onward = rest[name.len() + 1..].trim_start_matches([' ', '\t']);
        let quoted = ['"', '\''].into_iter().find_map(|quote| onward.strip_prefix(quote)?.split_once(quote));
        let (value, after) = quoted.unwrap_or((value.split(" #").next().unwrap_or_default().trim(), next));
        pairs.push((bare(name).into(), value.into()));
        rest = after;
    }
    Ok(pairs)
}

fn bare(name: &str) -> &str {
    name.trim().trim_start_matches("export ").trim_start()
}

fn is_name(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
