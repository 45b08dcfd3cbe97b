//! The ranges of `blame -L` and `log -L`.

use std::ops::Range;

use guest_regex::{Flags, Regex, Syntax};

use crate::diff::functions::Functions;
use crate::prelude::*;

/// `START,END`, where each is a number or `/regex/` and the end may be `+COUNT`; or `:FUNCTION`.
pub fn parse(repo: &Repo, spec: &str, path: &str, lines: &[&[u8]]) -> Result<Range<usize>> {
    let search = |pattern: &str, from: usize, fits: &dyn Fn(&[u8]) -> bool| {
        let regex = Regex::new(&text::encode(pattern), Syntax::Basic, Flags { multi_line: true, ..Flags::default() })?;
        let found = (from..lines.len())
            .find(|at| fits(lines[*at]) && regex.is_match(lines[*at].trim_ascii_end()).unwrap_or(false));
        found.ok_or_else(|| Error::fatal(format!("-L parameter '{pattern}' starting at line {}: no match", from + 1)))
    };
    if let Some(name) = spec.strip_prefix(':') {
        let functions = Functions::of(repo, path)?;
        let start = search(name, 0, &|line| functions.heading(line).is_some())?;
        return Ok(
            start..(start + 1..lines.len()).find(|at| functions.heading(lines[*at]).is_some()).unwrap_or(lines.len())
        );
    }
    let comma = if spec.starts_with('/') { spec.find("/,").map(|at| at + 1) } else { spec.find(',') };
    let (first, last) = comma.map_or((spec, ""), |at| (&spec[..at], &spec[at + 1..]));
    let line = |text: &str, from: usize| match text.strip_prefix('/').and_then(|it| it.strip_suffix('/')) {
        Some(pattern) => search(pattern, from, &|_| true).map(|at| at + 1),
        None => crate::options::parse_number(text).map(|number| number.max(1)),
    };
    let start = if first.is_empty() { 1 } else { line(first, 0)? };
    if start > lines.len() {
        fatal!("file {path} has only {}", text::count(lines.len(), "line"));
    }
    let end = match last.as_bytes() {
        [] => lines.len(),
        [b'+', ..] => start + line(&last[1..], 0)? - 1,
        [b'-', ..] => (start + 1).saturating_sub(line(&last[1..], 0)?).max(1),
        _ => line(last, start)?,
    };
    Ok(start.min(end) - 1..start.max(end).min(lines.len()))
}
