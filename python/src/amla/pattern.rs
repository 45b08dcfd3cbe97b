//! Amla's patterns: only `/` separates segments, and only a whole segment is a wildcard.

use pyo3::prelude::*;

fn segments(text: &str) -> impl Iterator<Item = &str> {
    text.split('/').filter(move |_| !text.is_empty())
}

/// Whether `text` fits `pattern`, or if it is a pattern too, whether all that fits it does.
#[pyfunction]
pub fn pattern_covers(pattern: &str, text: &str, text_is_pattern: bool) -> bool {
    let text: Vec<&str> = segments(text).collect();
    // How many segments of the text the pattern so far can have taken, in rising order.
    let mut taken = vec![0];
    for part in segments(pattern) {
        let fits = |segment: &&str| (part == *segment || part == "*") && !(text_is_pattern && *segment == "**");
        taken = match taken.first() {
            Some(&fewest) if part == "**" => (fewest..=text.len()).collect(),
            _ => taken.into_iter().filter(|&count| text.get(count).is_some_and(fits)).map(|count| count + 1).collect(),
        };
    }
    taken.last() == Some(&text.len())
}

/// The `mcp:` prefix is optional on both sides.
pub(super) fn grants_method(pattern: &str, method: &str) -> bool {
    let [pattern, method] = [pattern, method].map(|text| text.strip_prefix("mcp:").unwrap_or(text));
    pattern_covers(pattern, method, false)
}
