//! The `Key: value` lines at the end of a message.

use crate::prelude::*;

fn split(line: &str) -> Option<(&str, &str)> {
    let (key, value) = line.split_once(':')?;
    let key = key.trim_end();
    (!key.is_empty() && key.chars().all(|it| it.is_alphanumeric() || it == '-')).then_some((key, value.trim()))
}

/// The last paragraph, if it is made of trailers and is not the subject.
fn block(message: &str) -> Option<&str> {
    let (_, last) = message.trim().rsplit_once("\n\n")?;
    let is_ours = |line: &str| line.starts_with("Signed-off-by: ") || line.starts_with("(cherry picked from commit ");
    let lines: Vec<_> = last.lines().filter(|line| !line.starts_with([' ', '\t', '#'])).collect();
    let count = lines.iter().filter(|line| is_ours(line) || split(line).is_some()).count();
    (count > 0 && (count == lines.len() || (lines.iter().any(|it| is_ours(it)) && count * 4 >= lines.len())))
        .then_some(last)
}

pub fn parse(message: &str) -> Vec<(String, String)> {
    let unfolded = block(message)
        .unwrap_or_default()
        .replace("\n\t", "\n ")
        .split("\n ")
        .map(str::trim)
        .collect::<Vec<_>>()
        .join(" ");
    unfolded.lines().filter_map(split).map(|(key, value)| (key.into(), value.into())).collect()
}

/// Adds a line, unless it is the last already.
pub fn append(message: &str, line: &str) -> String {
    match block(message) {
        Some(block) if block.lines().last() == Some(line) => message.into(),
        Some(_) => format!("{}\n{line}\n", message.trim_end()),
        None => format!("{}\n\n{line}\n", message.trim_end()),
    }
}

/// `trailer` is `KEY=VALUE` or `KEY:VALUE`.
pub fn add(message: &str, trailer: &str) -> String {
    let (key, value) = trailer.split_once([':', '=']).unwrap_or((trailer, ""));
    append(message, &format!("{}: {}", key.trim(), value.trim()))
}

pub fn sign_off(repo: &Repo, message: &str) -> Result<String> {
    Ok(append(message, &format!("Signed-off-by: {}", identity::committer(repo)?.person())))
}

/// For `%(trailers:OPTIONS)`.
pub fn format(message: &str, options: &str) -> String {
    let values = |name: &'static str| options.split(',').filter_map(move |it| it.strip_prefix(name)?.strip_prefix('='));
    let is_on = |name: &'static str| options.split(',').any(|it| it == name) || values(name).any(|it| it == "true");
    let literal = |name| values(name).next_back().map(super::placeholders::literal);
    let is_wanted = |key: &str| {
        values("key").next().is_none() || values("key").any(|it| it.trim_end_matches(':').eq_ignore_ascii_case(key))
    };
    let show = |(key, value): (String, String)| match () {
        () if is_on("valueonly") => value,
        () if is_on("keyonly") => key,
        () => key + &literal("key_value_separator").unwrap_or(": ".into()) + &value,
    };
    let shown = parse(message).into_iter().filter(|(key, _)| is_wanted(key)).map(show);
    match literal("separator") {
        Some(separator) => shown.collect::<Vec<_>>().join(&separator),
        None => shown.map(|line| line + "\n").collect(),
    }
}
