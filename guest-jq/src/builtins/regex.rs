//! Regular expression builtins. The prelude turns the arrays returned here into streams.
use std::ops::Range;
use std::rc::Rc;

use guest_regex::{Captures, Flags, Regex, Syntax};

use super::Table;
use crate::error::{Result, Stop};
use crate::value::{Value, operators};

pub const TABLE: Table = &[
    ("test", 2, |_, input, arguments| Search::new(&input, arguments)?.test()),
    ("_matches", 2, |_, input, arguments| Search::new(&input, arguments)?.matches()),
    ("_named_groups", 2, |_, input, arguments| Search::new(&input, arguments)?.named_groups()),
    ("_scan", 2, |_, input, arguments| Search::new(&input, arguments)?.scan()),
    ("_split", 2, |_, input, arguments| Search::new(&input, arguments)?.split()),
    ("_splice", 1, |_, input, [edits, ..]| splice(&input, edits)),
    ("_pattern_and_flags", 0, |_, input, _| match &input {
        Value::String(_) => Ok(vec![input].into()),
        Value::Array(parts) if !parts.is_empty() => Ok(input),
        other => Err(Stop::message(format!("{} not a string or array", other.type_name()))),
    }),
];

struct Search<'t> {
    text: &'t str,
    regex: Rc<Regex>,
    is_global: bool,
    skips_empty: bool,
}

fn failure(error: guest_regex::Error) -> Stop {
    Stop::message(format!("Regex failure: {error}"))
}

impl<'t> Search<'t> {
    fn new(input: &'t Value, [pattern, letters, _]: &[Value; 3]) -> Result<Self> {
        let text = input.as_str().ok_or_else(|| Stop::about(input, "cannot be matched, as it is not a string"))?;
        let pattern = pattern.as_str().ok_or_else(|| Stop::about(pattern, "is not a string"))?;
        let letters = if letters.is_null() {
            ""
        } else {
            letters.as_str().ok_or_else(|| Stop::about(letters, "is not a string"))?
        };
        if !letters.chars().all(|letter| "gixnsplm".contains(letter)) {
            return Err(Stop::message(format!("{letters} is not a valid modifier string")));
        }
        let has = |letter| letters.contains(letter);
        let (ignore_case, free_spacing, dot_all, longest) = (has('i'), has('x'), has('p') || has('m'), has('l'));
        let flags = Flags { ignore_case, free_spacing, dot_all, longest, ..Flags::default() };
        let regex = Regex::cached(pattern.as_bytes(), Syntax::Perl, flags).map_err(failure)?;
        Ok(Search { text, regex, is_global: has('g'), skips_empty: has('n') })
    }

    /// Converts the first match, or all of them.
    fn collect(&self, mut convert: impl FnMut(Range<usize>, &Captures) -> Value) -> Result<Vec<Value>> {
        let (mut results, mut captures, mut from) = (Vec::new(), Captures::default(), 0);
        while (self.is_global || results.is_empty())
            && self.regex.captures_at(self.text.as_bytes(), from, &mut captures).map_err(failure)?
            && let Some(whole) = captures.get(0)
        {
            from =
                if whole.is_empty() { self.regex.next_character(self.text.as_bytes(), whole.end) } else { whole.end };
            if !(whole.is_empty() && self.skips_empty) {
                results.push(convert(whole, &captures));
            }
        }
        Ok(results)
    }

    fn slice(&self, range: Range<usize>) -> &'t str {
        self.text.get(range).unwrap_or_default()
    }

    fn group(&self, captures: &Captures, group: usize) -> Value {
        captures.get(group).map_or(Value::Null, |range| self.slice(range).into())
    }

    fn test(&self) -> Result<Value> {
        match self.skips_empty {
            true => Ok((!self.collect(|_, _| Value::Null)?.is_empty()).into()),
            false => self.regex.is_match(self.text.as_bytes()).map(Value::from).map_err(failure),
        }
    }

    fn matches(&self) -> Result<Value> {
        // Offsets count characters, starting from the last position converted.
        let (mut bytes, mut characters) = (0, 0);
        let mut locate = |range: Range<usize>| {
            characters += self.slice(bytes..range.start).chars().count();
            characters -= self.slice(range.start..bytes).chars().count();
            bytes = range.start;
            let text = self.slice(range);
            [("offset", characters.into()), ("length", text.chars().count().into()), ("string", text.into())]
        };
        let matches = self.collect(|whole, captures| {
            let whole = locate(whole);
            let groups = (1..=self.regex.group_count()).map(|group| {
                let unmatched = [("offset", (-1.0).into()), ("string", Value::Null), ("length", 0.into())];
                let mut fields = captures.get(group).map_or(unmatched, &mut locate);
                if captures.get(group).is_some_and(|range| range.is_empty()) {
                    fields.swap(1, 2);
                }
                Value::object(
                    fields.into_iter().chain([("name", self.regex.group_name(group).map_or(Value::Null, Value::from))]),
                )
            });
            Value::object(whole.into_iter().chain([("captures", groups.collect())]))
        });
        matches.map(Value::from)
    }

    /// `[start, end, {name: text}]` for each match, with offsets in bytes.
    fn named_groups(&self) -> Result<Value> {
        let matches = self.collect(|whole, captures| {
            let named = |group| Some((self.regex.group_name(group)?, self.group(captures, group)));
            vec![whole.start.into(), whole.end.into(), Value::object((1..=self.regex.group_count()).filter_map(named))]
                .into()
        });
        matches.map(Value::from)
    }

    fn scan(&self) -> Result<Value> {
        let matches = self.collect(|whole, captures| match self.regex.group_count() {
            0 => self.slice(whole).into(),
            count => (1..=count).map(|group| self.group(captures, group)).collect(),
        });
        matches.map(Value::from)
    }

    fn split(&self) -> Result<Value> {
        let mut start = 0;
        let mut pieces =
            self.collect(|whole, _| self.slice(std::mem::replace(&mut start, whole.end)..whole.start).into())?;
        pieces.push(self.slice(start..self.text.len()).into());
        Ok(pieces.into())
    }
}

/// Applies `[start, end, replacements]` edits. The n-th result uses each edit's n-th replacement.
fn splice(input: &Value, edits: &Value) -> Result<Value> {
    let text = input.as_str().unwrap_or_default();
    let offset = |number: &Value| number.as_number().unwrap_or_default() as usize;
    let (mut results, mut done) = (Vec::<Value>::new(), 0);
    for edit in edits.children()? {
        let Some([start, end, replacements]) = edit.as_array() else { continue };
        let gap = Value::from(text.get(done..offset(start)).unwrap_or_default());
        for (position, replacement) in replacements.children()?.enumerate() {
            results.resize(results.len().max(position + 1), Value::Null);
            let piece = operators::add(gap.clone(), replacement.clone())?;
            results[position] = operators::add(std::mem::take(&mut results[position]), piece)?;
        }
        done = offset(end);
    }
    if results.is_empty() {
        return Ok(vec![input.clone()].into());
    }
    let tail = Value::from(text.get(done..).unwrap_or_default());
    results.into_iter().map(|result| operators::add(result, tail.clone())).collect()
}
