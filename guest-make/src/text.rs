//! Words, `%` patterns, and finding syntax outside `$(...)`.

use guest_kernel::Process;
use guest_text::glob::{self, Pattern};

pub fn words(text: &str) -> std::str::SplitAsciiWhitespace<'_> {
    text.split_ascii_whitespace()
}

/// The names in a rule, in which a backslash keeps a blank.
pub fn names(text: &str) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    for word in words(text) {
        match names.last_mut().filter(|last| last.ends_with('\\')) {
            Some(last) => last.replace_range(last.len() - 1.., &format!(" {word}")),
            None => {
                names.push(word.strip_prefix("./").filter(|rest| !rest.is_empty()).unwrap_or(word).replace("\\:", ":"))
            }
        }
    }
    names
}

pub fn join<T: AsRef<str>>(words: impl IntoIterator<Item = T>) -> String {
    let mut text = String::new();
    for (position, word) in words.into_iter().enumerate() {
        text.extend((position > 0).then_some(' '));
        text.push_str(word.as_ref());
    }
    text
}

/// The directory with its slash, and the name.
pub fn split_directory(path: &str) -> (&str, &str) {
    path.split_at(path.rfind('/').map_or(0, |slash| slash + 1))
}

/// What `%` stands for if `word` matches. A pattern without one matches only itself.
pub fn stem<'w>(pattern: &str, word: &'w str) -> Option<&'w str> {
    match pattern.split_once('%') {
        Some((prefix, suffix)) => word.strip_prefix(prefix)?.strip_suffix(suffix),
        None => (pattern == word).then_some(""),
    }
}

pub fn substitute(pattern: &str, replacement: &str, text: &str) -> String {
    let changed = words(text).map(|word| match stem(pattern, word) {
        Some(stem) if pattern.contains('%') => replacement.replacen('%', stem, 1),
        Some(_) => replacement.into(),
        None => word.into(),
    });
    join(changed.filter(|word| !word.is_empty()))
}

/// The position of the bracket that closes the one which `text` starts with.
pub fn closing_bracket(text: &str) -> Option<usize> {
    let (open, close) = if text.starts_with('{') { (b'{', b'}') } else { (b'(', b')') };
    let mut depth = 0;
    text.bytes().position(|byte| {
        depth += i32::from(byte == open) - i32::from(byte == close);
        depth == 0
    })
}

/// The first of the ASCII characters `wanted` that is outside any reference and follows no backslash.
pub fn find_bare(text: &str, wanted: &[u8]) -> Option<usize> {
    let mut at = 0;
    loop {
        at += match text.as_bytes().get(at..)? {
            [b'$', b'(' | b'{', ..] => closing_bracket(&text[at + 1..])? + 2,
            [b'$', b'$', ..] | [b'\\', b'\\' | b'#' | b':' | b';', ..] => 2,
            [byte, ..] if wanted.contains(byte) => return Some(at),
            _ => 1,
        };
    }
}

/// Splits at the commas outside brackets, into at most `most` pieces.
pub fn split_arguments(text: &str, most: usize) -> Vec<&str> {
    let mut depth = 0_u32;
    let is_separator = |character| {
        match character {
            '(' | '{' => depth += 1,
            ')' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        character == ',' && depth == 0
    };
    text.splitn(most, is_separator).collect()
}

pub fn has_wildcards(name: &str) -> bool {
    glob::has_wildcards(name.as_bytes(), false)
}

/// The files that match, in order.
pub async fn wildcard(process: &Process, pattern: &str) -> Vec<String> {
    let pattern = pattern.strip_prefix("~/").map_or(pattern.into(), |rest| {
        format!("{}/{rest}", String::from_utf8_lossy(process.env().get("HOME").unwrap_or_default()))
    });
    let mut paths = vec![String::new()];
    for component in pattern.split_inclusive('/') {
        let name = component.trim_end_matches('/');
        if !has_wildcards(name) {
            paths.iter_mut().for_each(|path| path.push_str(&component.replace('\\', "")));
            continue;
        }
        let (matcher, slash) = (Pattern::new(name.as_bytes(), glob::Options::default()), &component[name.len()..]);
        for directory in std::mem::take(&mut paths) {
            process.tick(1).await;
            let entries = process.read_dir(format!("{directory}.").as_bytes()).unwrap_or_default();
            let visible = entries.iter().filter(|entry| !entry.name.starts_with(b".") || matcher.names_leading_dot());
            let matching = visible.filter(|entry| matcher.matches(&entry.name));
            paths.extend(matching.map(|entry| format!("{directory}{}{slash}", String::from_utf8_lossy(&entry.name))));
        }
    }
    paths.retain(|path| process.lstat(path.as_bytes()).is_ok());
    paths
}
