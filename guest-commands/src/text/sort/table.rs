//! The lines to sort, each with its keys worked out once.

use guest_toolkit::prelude::*;

use super::key::Key;
use super::order::{self, Entry};
use crate::common::lines;
use std::cmp::Ordering;

pub struct Rules {
    pub keys: Vec<Key>,
    pub separator: Option<u8>,
    /// Lines with equal keys are ordered by all their bytes, backwards with `reverse`.
    pub compares_lines: bool,
    pub reverse: bool,
    pub terminator: u8,
    pub salt: u64,
}

/// Byte strings, stored end to end.
struct Strings {
    bytes: Vec<u8>,
    bounds: Vec<usize>,
}

impl Strings {
    fn new() -> Strings {
        Strings { bytes: Vec::new(), bounds: vec![0] }
    }

    fn end_string(&mut self) {
        self.bounds.push(self.bytes.len());
    }

    #[inline]
    fn get(&self, index: u32) -> &[u8] {
        &self.bytes[self.bounds[index as usize]..self.bounds[index as usize + 1]]
    }
}

pub struct Table<'r> {
    rules: &'r Rules,
    lines: Strings,
    keys: Strings,
    /// The line numbers that each file gave.
    files: Vec<std::ops::Range<u32>>,
}

impl<'r> Table<'r> {
    pub fn new(rules: &'r Rules) -> Self {
        Table { rules, lines: Strings::new(), keys: Strings::new(), files: Vec::new() }
    }

    fn count(&self) -> u32 {
        self.lines.bounds.len() as u32 - 1
    }

    pub async fn read(&mut self, cx: &Context, mut input: Reader) -> Result {
        let (rules, first, mut scratch) = (self.rules, self.count(), Vec::new());
        while let Some(block) = input.next_lines(rules.terminator).await? {
            self.lines.bytes.try_reserve(block.len() + 1).map_err(|_| Errno::OutOfMemory)?;
            for line in lines::split(block, rules.terminator) {
                self.lines.bytes.extend_from_slice(line);
                self.lines.bytes.push(rules.terminator);
                self.lines.end_string();
                if !rules.keys.is_empty() {
                    rules.keys.iter().for_each(|key| {
                        key.encode(line, rules.separator, rules.salt, &mut scratch, &mut self.keys.bytes)
                    });
                    self.keys.end_string();
                }
            }
            cx.tick((block.len() / 32) as u32).await;
        }
        self.files.push(first..self.count());
        Ok(())
    }

    #[inline]
    pub fn terminated_line(&self, index: u32) -> &[u8] {
        self.lines.get(index)
    }

    #[inline]
    pub fn line(&self, index: u32) -> &[u8] {
        self.lines.get(index).split_last().map_or(&[], |(_, line)| line)
    }

    #[inline]
    fn key(&self, index: u32) -> &[u8] {
        if self.rules.keys.is_empty() { &[] } else { self.keys.get(index) }
    }

    pub fn compare(&self, one: u32, other: u32) -> Ordering {
        self.key(one).cmp(self.key(other)).then_with(|| match (self.rules.compares_lines, self.rules.reverse) {
            (false, _) => Ordering::Equal,
            (true, false) => self.line(one).cmp(self.line(other)),
            (true, true) => self.line(other).cmp(self.line(one)),
        })
    }

    /// With `strictly`, equal neighbours are out of order too.
    pub fn first_disorder(&self, strictly: bool) -> Option<u32> {
        let allowed = if strictly { Ordering::Less } else { Ordering::Equal };
        (1..self.count()).find(|&index| self.compare(index - 1, index) > allowed)
    }

    pub async fn sorted(&self, cx: &Context) -> Vec<Entry> {
        let mut entries: Vec<_> = (0..self.count()).map(Entry::new).collect();
        if !self.rules.keys.is_empty() {
            order::sort(cx, &mut entries, false, |index| self.key(index)).await;
        }
        if self.rules.compares_lines {
            for tied in entries
                .chunk_by_mut(|one, other| self.rules.keys.is_empty() || self.key(one.index) == self.key(other.index))
            {
                if tied.len() > 1 {
                    order::sort(cx, tied, self.rules.reverse, |index| self.line(index)).await;
                }
            }
        }
        entries
    }

    pub async fn merged(&self, cx: &Context) -> Vec<Entry> {
        let (mut files, mut entries) = (self.files.clone(), Vec::new());
        while let Some(least) = files
            .iter_mut()
            .filter(|file| file.start < file.end)
            .min_by(|one, other| self.compare(one.start, other.start))
        {
            entries.extend(least.next().map(Entry::new));
            cx.tick(files.len() as u32).await;
        }
        entries
    }
}
