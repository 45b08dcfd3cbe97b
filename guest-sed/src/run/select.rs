//! Decides whether an instruction applies to the current line.

use guest_toolkit::prelude::*;

use super::Editor;
use crate::script::{Address, Pattern, RangeEnd, Selector};
use guest_regex::Regex;

#[derive(Clone, Copy, PartialEq)]
pub enum RangeState {
    Waiting,
    /// With the number of its last line, if that is how it ends.
    Open(Option<u64>),
    Closed,
}

impl RangeState {
    pub fn initial(selector: &Selector) -> RangeState {
        if matches!(selector, Selector::Range(Address::Line(0), _)) {
            RangeState::Open(None)
        } else {
            RangeState::Waiting
        }
    }
}

pub fn search_error(error: guest_regex::Error) -> Error {
    Error::Message(error.to_string())
}

impl<'a> Editor<'a> {
    #[inline]
    pub(super) fn regex(&mut self, pattern: &'a Pattern) -> Result<&'a Regex> {
        self.last_regex = pattern.as_deref().or(self.last_regex);
        self.last_regex
            .ok_or_else(|| Error::Status(1, "-e expression #1, char 0: no previous regular expression".into()))
    }

    fn is_at(&mut self, address: &'a Address) -> Result<bool> {
        Ok(match address {
            Address::Line(number) => self.line_number == *number,
            Address::Step { first, step } => {
                self.line_number.checked_sub(*first).is_some_and(|past| past.is_multiple_of(*step))
            }
            Address::Last => self.is_last_line,
            Address::Match(pattern) => self.regex(pattern)?.is_match(&self.pattern.text).map_err(search_error)?,
        })
    }

    #[inline]
    pub(super) fn selects(&mut self, selector: &'a Selector, index: usize) -> Result<bool> {
        match selector {
            Selector::Always => Ok(true),
            Selector::One(address) => self.is_at(address),
            Selector::Range(start, end) => self.is_in_range(start, end, index),
        }
    }

    fn is_in_range(&mut self, start: &'a Address, end: &'a RangeEnd, index: usize) -> Result<bool> {
        let (line, state) = (self.line_number, self.ranges[index]);
        let (last_line, is_first) = match (state, start) {
            (RangeState::Open(last_line), _) => (last_line, false),
            // A numbered start counts even if the script was not here on that very line.
            (RangeState::Waiting, Address::Line(first)) if line >= *first => (last_line_of(end, line), line == *first),
            _ if self.is_at(start)? => (last_line_of(end, line), true),
            _ => return Ok(false),
        };
        let ends_here = match (last_line, end) {
            (_, RangeEnd::At(Address::Match(_))) if !matches!(state, RangeState::Open(_)) => false,
            (None, RangeEnd::At(address)) => self.is_at(address)?,
            _ => last_line <= Some(line),
        };
        self.ranges[index] = if ends_here { RangeState::Closed } else { RangeState::Open(last_line) };
        Ok(is_first || !matches!(end, RangeEnd::At(Address::Line(last)) if line > *last))
    }
}

fn last_line_of(end: &RangeEnd, first_line: u64) -> Option<u64> {
    match *end {
        RangeEnd::At(Address::Line(last)) => Some(last),
        RangeEnd::At(_) => None,
        RangeEnd::After(count) => Some(first_line.saturating_add(count)),
        RangeEnd::Multiple(step) => Some(first_line.checked_next_multiple_of(step).unwrap_or(first_line)),
    }
}
