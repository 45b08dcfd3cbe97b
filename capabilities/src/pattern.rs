//! Patterns over tool names.

use std::fmt;

use crate::{InvalidRule, ToolName, name};

/// `*` is one segment or a part of one, and `**` is any number of segments, none included.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pattern {
    segments: Vec<String>,
}

impl Pattern {
    pub fn new(pattern: &str) -> Result<Self, InvalidRule> {
        let segments: Vec<String> = name::canonical(pattern)?.split('/').map(String::from).collect();
        if segments.iter().any(|segment| segment != "**" && segment.contains("**")) {
            return Err(InvalidRule::new(format!("in pattern {pattern:?}, `**` must be a whole segment")));
        }
        Ok(Self { segments })
    }

    pub fn matches(&self, tool: &ToolName) -> bool {
        self.matches_segments(tool.segments())
            || tool.as_served().is_some_and(|it| self.matches_segments(it.into_iter()))
    }

    /// Whether it could fit a tool whose first segment is `first`.
    pub fn may_begin_with(&self, first: &str) -> bool {
        Self { segments: self.segments.iter().take(1).cloned().collect() }.matches_segments([first].into_iter())
    }

    /// Whether it fits all that `other` does. A wildcard of `other` is taken only by a wildcard that is as wide.
    pub(crate) fn contains(&self, other: &Self) -> bool {
        self.matches_segments(other.segments.iter().map(String::as_str))
    }

    fn matches_segments<'a>(&self, segments: impl Iterator<Item = &'a str> + Clone) -> bool {
        let fits = |part: &String, segment: &str| {
            segment != "**"
                && wildcard_match(part.bytes(), segment.bytes(), |&byte| byte == b'*', |want, got| want == got)
        };
        wildcard_match(self.segments.iter(), segments, |part| *part == "**", fits)
    }

    /// The segments before the first wildcard.
    pub(crate) fn literal_prefix(&self) -> String {
        let literal = self.segments.iter().take_while(|segment| !segment.contains('*'));
        literal.map(String::as_str).collect::<Vec<_>>().join("/")
    }
}

/// Only the last wildcard ever needs to take more, so this takes quadratic time at worst.
fn wildcard_match<P: Iterator + Clone, T: Iterator + Clone>(
    mut pattern: P,
    mut text: T,
    is_wildcard: impl Fn(&P::Item) -> bool,
    fits: impl Fn(P::Item, T::Item) -> bool,
) -> bool {
    let mut after_wildcard: Option<(P, T)> = None;
    loop {
        let advanced = match pattern.next() {
            Some(part) if is_wildcard(&part) => {
                after_wildcard = Some((pattern.clone(), text.clone()));
                true
            }
            Some(part) => text.next().is_some_and(|item| fits(part, item)),
            None if text.next().is_none() => return true,
            None => false,
        };
        if !advanced {
            let Some((rest, taken_from)) = &mut after_wildcard else { return false };
            if taken_from.next().is_none() {
                return false;
            }
            (pattern, text) = (rest.clone(), taken_from.clone());
        }
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.segments.join("/"))
    }
}
