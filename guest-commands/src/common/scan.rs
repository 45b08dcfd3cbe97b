//! Finds the lines to select and their context, a buffer at a time, for `grep` and `rg`.

use guest_toolkit::prelude::*;

use super::lines;
use guest_regex::Regex;
use std::collections::VecDeque;
use std::ops::Range;
use std::rc::Rc;

pub struct Criteria {
    /// Compiled with `per_line`, unless lines end with NUL or `spans_lines` is set.
    pub regex: Rc<Regex>,
    pub terminator: u8,
    pub invert: bool,
    /// A match may cross lines. All the lines that it touches then come as one [`Line`].
    pub spans_lines: bool,
    pub counts_lines: bool,
    pub before: usize,
    pub after: usize,
}

pub struct Line<'t> {
    pub text: &'t [u8],
    /// Right only if `counts_lines` is set.
    pub number: u64,
    pub offset: u64,
    pub is_selected: bool,
}

pub trait Sink {
    fn line(&mut self, line: &Line) -> Result;
}

pub fn regex_error(error: guest_regex::Error) -> Error {
    Error::Message(error.to_string())
}

/// The search of one file.
pub struct Scan<'a> {
    criteria: &'a Criteria,
    pub selected: u64,
    pub limit: u64,
    /// Without one, selected lines are only counted.
    pub sink: Option<&'a mut dyn Sink>,
    /// The lines and the bytes passed so far.
    line_number: u64,
    offset: u64,
    /// How many more lines are due as context.
    pub after_left: usize,
    /// The latest lines that were not passed on, which may yet be wanted as context.
    recent: VecDeque<u8>,
    recent_count: usize,
}

impl<'a> Scan<'a> {
    pub fn new(criteria: &'a Criteria, limit: u64, sink: Option<&'a mut dyn Sink>) -> Self {
        Scan {
            criteria,
            selected: 0,
            limit,
            sink,
            line_number: 0,
            offset: 0,
            after_left: 0,
            recent: VecDeque::new(),
            recent_count: 0,
        }
    }

    pub fn is_done(&self) -> bool {
        self.selected >= self.limit && (self.after_left == 0 || self.sink.is_none())
    }

    /// Takes whole lines, and returns how many bytes of them it needed: fewer than all at the limit.
    pub fn block(&mut self, block: &[u8]) -> Result<usize> {
        let mut position = 0;
        while position < block.len() && self.selected < self.limit {
            let found = self.matching_line(block, position).map_err(regex_error)?.unwrap_or(block.len()..block.len());
            if self.criteria.invert {
                position += self.select(&block[position..found.start])?;
                if self.selected < self.limit {
                    position += self.pass(&block[found])?;
                }
            } else {
                position += self.pass(&block[position..found.start])?;
                if !found.is_empty() {
                    self.select_one(lines::chomp(&block[found.clone()], self.criteria.terminator))?;
                    position = found.end;
                }
            }
        }
        if self.after_left > 0 {
            position += self.pass(&block[position..])?;
        }
        Ok(position)
    }

    /// The first line from `start` on that matches, with its terminator.
    #[inline]
    fn matching_line(&self, block: &[u8], mut start: usize) -> Result<Option<Range<usize>>, guest_regex::Error> {
        let Criteria { regex, terminator, spans_lines, .. } = self.criteria;
        if *terminator == 0 {
            for line in block[start..].split_inclusive(|&byte| byte == 0) {
                if regex.is_match(lines::chomp(line, 0))? {
                    return Ok(Some(start..start + line.len()));
                }
                start += line.len();
            }
            return Ok(None);
        }
        let line_start =
            |at: usize| memchr::memrchr(b'\n', &block[start..at]).map_or(start, |newline| start + newline + 1);
        let line_end = |at: usize| memchr::memchr(b'\n', &block[at..]).map_or(block.len(), |length| at + length + 1);
        if !spans_lines {
            return Ok(regex.earliest_end(lines::chomp(block, b'\n'), start)?.map(|at| line_start(at)..line_end(at)));
        }
        let (mut region, mut from) = (None::<Range<usize>>, start);
        while let Some(found) =
            regex.find_at(block, from)?.filter(|found| region.as_ref().is_none_or(|region| found.start < region.end))
        {
            let region = region.get_or_insert_with(|| line_start(found.start)..found.start);
            if found.end >= region.end {
                region.end = line_end(found.end - usize::from(!found.is_empty()));
            }
            from = found.end.max(regex.next_character(block, found.start));
        }
        Ok(region)
    }

    /// Selects lines up to the limit, and returns their length.
    fn select(&mut self, region: &[u8]) -> Result<usize> {
        let mut length = 0;
        for text in lines::split(region, self.criteria.terminator) {
            if self.selected >= self.limit {
                break;
            }
            self.select_one(text)?;
            length += text.len() + 1;
        }
        Ok(length.min(region.len()))
    }

    #[inline]
    fn select_one(&mut self, text: &[u8]) -> Result {
        self.selected += 1;
        if self.sink.is_some() {
            self.emit_recent()?;
            self.emit(text, true)?;
            self.after_left = self.criteria.after;
        }
        Ok(())
    }

    fn emit(&mut self, text: &[u8], is_selected: bool) -> Result {
        let line = Line { text, number: self.line_number + 1, offset: self.offset, is_selected };
        self.line_number +=
            1 + if self.criteria.spans_lines { memchr::memchr_iter(b'\n', text).count() as u64 } else { 0 };
        self.offset += text.len() as u64 + 1;
        self.sink.as_mut().map_or(Ok(()), |sink| sink.line(&line))
    }

    fn emit_recent(&mut self) -> Result {
        if self.recent.is_empty() {
            return Ok(());
        }
        let mut recent = std::mem::take(&mut self.recent);
        self.line_number -= std::mem::take(&mut self.recent_count) as u64;
        self.offset -= recent.len() as u64;
        lines::split(recent.make_contiguous(), self.criteria.terminator).try_for_each(|text| self.emit(text, false))?;
        recent.clear();
        self.recent = recent;
        Ok(())
    }

    /// Takes in lines that are not selected, and returns their length.
    #[inline]
    fn pass(&mut self, region: &[u8]) -> Result<usize> {
        if self.sink.is_none() || region.is_empty() {
            return Ok(region.len());
        }
        let (&Criteria { terminator, before, counts_lines, .. }, mut rest) = (self.criteria, region);
        for text in lines::split(region, terminator).take(self.after_left) {
            self.after_left -= 1;
            self.emit(text, false)?;
            rest = rest.get(text.len() + 1..).unwrap_or_default();
        }
        self.offset += rest.len() as u64;
        if counts_lines || before > 0 {
            self.line_number += memchr::memchr_iter(terminator, rest).count() as u64;
        }
        if before > 0 {
            self.remember(&rest[lines::start_of_last(rest, before, terminator)..]);
        }
        Ok(region.len())
    }

    fn remember(&mut self, lines: &[u8]) {
        let terminator = self.criteria.terminator;
        self.recent.extend(lines);
        self.recent_count += memchr::memchr_iter(terminator, lines).count();
        while self.recent_count > self.criteria.before
            && let Some(end) = self.recent.iter().position(|&byte| byte == terminator)
        {
            self.recent.drain(..=end);
            self.recent_count -= 1;
        }
    }
}
