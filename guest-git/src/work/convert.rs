//! What happens to content between the work tree and the store: line ends, and filters.

use bstr::ByteSlice;

use super::attributes::{self, Values};
use crate::prelude::*;

struct LineEnds {
    /// Whether binary files, and those that were stored with CRLF, are left alone.
    is_automatic: bool,
    checks_out_crlf: bool,
}

fn line_ends(repo: &Repo, values: &Values) -> Option<LineEnds> {
    let (eol, setting) = (attributes::find(values, "eol"), repo.config.get("core.autocrlf"));
    let (is_input, is_on) = (setting.as_deref() == Some("input"), repo.config.is_on("core.autocrlf", false));
    let is_automatic = match attributes::find(values, "text") {
        Some("unset") => return None,
        Some(text) => text == "auto",
        None if eol.is_some() => false,
        None if is_input || is_on => true,
        None => return None,
    };
    let by_default = is_on || (!is_input && repo.config.get("core.eol").as_deref() == Some("crlf"));
    Some(LineEnds { is_automatic, checks_out_crlf: eol.map_or(by_default, |eol| eol == "crlf") })
}

pub fn is_text(data: &[u8]) -> bool {
    !data.contains(&0) && memchr::memchr_iter(b'\r', data).all(|at| data.get(at + 1) == Some(&b'\n'))
}

pub fn has_bare_line_feed(data: &[u8]) -> bool {
    memchr::memchr_iter(b'\n', data).any(|at| at == 0 || data[at - 1] != b'\r')
}

fn filter(repo: &Repo, values: &Values, direction: &str, path: &str, data: Vec<u8>) -> Result<Vec<u8>> {
    if attributes::find(values, "working-tree-encoding").is_some() {
        fatal!("{path}: this git does not support the attribute working-tree-encoding");
    }
    let Some(name) = attributes::find(values, "filter") else { return Ok(data) };
    let command = repo.config.get(&format!("filter.{name}.{direction}"));
    let filtered = command.map(|it| process::filter(&it.replace("%f", &text::shell_quote(path)), &data)).transpose()?;
    match filtered.flatten() {
        None if repo.config.is_on(&format!("filter.{name}.required"), false) => {
            fatal!("{path}: {direction} filter '{name}' failed")
        }
        filtered => Ok(filtered.unwrap_or(data)),
    }
}

/// `staged` is what the index has at this path.
pub fn to_store(repo: &Repo, path: &str, data: Vec<u8>, staged: Option<Item>, warns: bool) -> Result<Vec<u8>> {
    let values = attributes::all(repo, path);
    let data = filter(repo, &values, "clean", path, data)?;
    let Some(ends) = line_ends(repo, &values).filter(|ends| !ends.is_automatic || is_text(&data)) else {
        return Ok(data);
    };
    let has_crlf = data.contains_str("\r\n");
    let was_stored_so = || staged.is_some_and(|item| repo.store.blob(item.id).is_ok_and(|it| it.contains_str("\r\n")));
    if has_crlf && ends.is_automatic && was_stored_so() {
        return Ok(data);
    }
    let (will_change, from, to) =
        if ends.checks_out_crlf { (has_bare_line_feed(&data), "LF", "CRLF") } else { (has_crlf, "CRLF", "LF") };
    match repo.config.switch("core.safecrlf").filter(|_| will_change && warns) {
        Some(true) => fatal!("{from} would be replaced by {to} in {path}"),
        None if will_change && warns => {
            errln!(
                "warning: in the working copy of '{path}', {from} will be replaced by {to} the next time Git touches it"
            );
        }
        _ => {}
    }
    Ok(if has_crlf { data.replace("\r\n", "\n") } else { data })
}

pub fn to_work_tree(repo: &Repo, path: &str, data: &[u8]) -> Result<Vec<u8>> {
    let values = attributes::all(repo, path);
    let applies =
        |ends: &LineEnds| ends.checks_out_crlf && !(ends.is_automatic && data.find_byteset(b"\0\r").is_some());
    let data = match line_ends(repo, &values).filter(applies) {
        Some(_) => data.replace("\r\n", "\n").replace("\n", "\r\n"),
        None => data.into(),
    };
    filter(repo, &values, "smudge", path, data)
}
