//! The `envFile` of a server's entry.

use std::io;
use std::path::Path;

/// The `NAME=VALUE` lines of a file, which may have `export` before them and quotes around the value.
pub(super) fn read(directory: &Path, path: &str) -> io::Result<Vec<(String, String)>> {
    let bytes = std::fs::read(directory.join(path.replace("${workspaceFolder}", ".")))?;
    let text = wardian::text::decode(&bytes).ok_or_else(|| io::Error::other("it is not UTF-8"))?;
    let (mut rest, mut pairs) = (text.as_str(), Vec::new());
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
