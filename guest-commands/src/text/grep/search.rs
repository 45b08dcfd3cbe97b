//! Searches one file, a buffer of lines at a time.

use guest_toolkit::prelude::*;

use super::Grep;
use super::print::{Line, Printer};
use crate::common::lines;
use guest_regex::Regex;
use std::collections::VecDeque;
use std::ops::Range;
use std::rc::Rc;

#[derive(Clone, Copy, PartialEq)]
pub enum Report {
    Lines,
    Count,
    Name { if_selected: bool },
    Nothing,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Binary {
    Mention,
    Print,
    Skip,
}

pub struct Settings {
    pub regex: Rc<Regex>,
    pub terminator: u8,
    pub report: Report,
    pub binary: Binary,
    /// Text that is not UTF-8 counts as binary.
    pub checks_encoding: bool,
    pub limit: u64,
    pub before: Option<usize>,
    pub after: Option<usize>,
    pub color: bool,
    /// `-r` was given no file, so names lose their `./`.
    pub is_in_current_directory: bool,
}

pub struct Search<'a> {
    cx: &'a Context,
    options: &'a Grep,
    pub settings: &'a Settings,
    printer: Printer<'a>,
    pub has_selected: bool,
    progress: Progress,
}

/// How far the search of one file has come.
#[derive(Default)]
struct Progress {
    selected: u64,
    limit: u64,
    prints: bool,
    /// The number and the offset of the last line passed, and of the byte after it.
    line_number: u64,
    offset: u64,
    after_left: usize,
    /// The latest lines that were not printed, which may yet be wanted as context.
    recent: VecDeque<u8>,
    recent_count: usize,
}

impl<'a> Search<'a> {
    pub fn new(cx: &'a Context, options: &'a Grep, settings: &'a Settings) -> Self {
        let printer = Printer::new(&cx.stdout, options, settings);
        Search { cx, options, settings, printer, has_selected: false, progress: Progress::default() }
    }

    fn complain(&self, name: &[u8], problem: impl std::fmt::Display) {
        self.cx.set_status(2);
        if !self.options.no_messages {
            self.cx.warn(format_args!("{}: {problem}", name.as_bstr()));
        }
    }

    pub async fn file(&mut self, name: &[u8], input: Result<Reader, Errno>, is_one_of_many: bool) -> Result {
        let Ok(mut input) = input.inspect_err(|errno| self.complain(name, errno)) else { return Ok(()) };
        let (report, metadata) = (self.settings.report, input.file().metadata());
        let limit = if matches!(report, Report::Lines | Report::Count) {
            self.settings.limit
        } else {
            self.settings.limit.min(1)
        };
        self.progress = Progress { limit, prints: report == Report::Lines, ..Progress::default() };
        self.printer.begin_file(name, &metadata, is_one_of_many);
        let is_output = || self.cx.stdout.file().is_ok_and(|out| out.metadata().inode == metadata.inode);
        if metadata.is_dir() {
            self.complain(name, Errno::IsADirectory);
        } else if metadata.is_file() && self.progress.prints && limit > 1 && is_output() {
            self.complain(name, "input file is also the output");
        } else {
            self.read(&mut input).await?;
        }
        if self.printer.has_hidden_binary && self.settings.binary == Binary::Mention {
            self.cx.warn(format_args!("{}: binary file matches", name.as_bstr()));
        }
        self.has_selected |= self.progress.selected > 0;
        match report {
            Report::Nothing if self.has_selected => return Err(Error::exit(0)),
            Report::Count => self.printer.count(self.progress.selected),
            Report::Name { if_selected } if if_selected == (self.progress.selected > 0) => self.printer.name_alone(),
            _ => {}
        }
        self.cx.stdout.drain().await
    }

    fn is_done(&self) -> bool {
        self.progress.selected >= self.progress.limit && self.progress.after_left == 0
    }

    async fn read(&mut self, input: &mut Reader) -> Result {
        let (settings, mut selected_as_text) = (self.settings, None);
        while !self.is_done()
            && let Some(block) = input.next_lines(settings.terminator).await?
        {
            if settings.binary == Binary::Print || settings.terminator == 0 || memchr::memchr(0, block).is_none() {
                let used = self.block(block)?;
                let unused = block[used..].to_vec();
                if !unused.is_empty() && input.file().metadata().is_file() {
                    // The next reader of the file starts after the last line that was wanted.
                    input.give_back();
                    input.file().unread(&unused);
                }
            } else if settings.binary == Binary::Skip {
                self.progress.selected = 0;
                break;
            } else {
                if std::mem::take(&mut self.progress.prints) {
                    selected_as_text = Some(self.progress.selected);
                    (self.progress.limit, self.progress.after_left) =
                        (self.progress.limit.min(self.progress.selected + 1), 0);
                }
                self.block(&block.replace(b"\0", b"\n"))?;
            }
            self.cx.stdout.drain().await?;
        }
        self.printer.has_hidden_binary |= selected_as_text.is_some_and(|earlier| self.progress.selected > earlier);
        Ok(())
    }

    /// Returns how many bytes were dealt with: fewer than all when the limit is reached.
    fn block(&mut self, block: &[u8]) -> Result<usize> {
        let mut position = 0;
        while position < block.len() && self.progress.selected < self.progress.limit {
            let found = self.matching_line(block, position).map_err(|error| error.to_string())?;
            let found = found.unwrap_or(block.len()..block.len());
            if self.options.invert_match {
                position += self.select(&block[position..found.start])?;
                if self.progress.selected < self.progress.limit {
                    position += self.pass(&block[found])?;
                }
            } else {
                position += self.pass(&block[position..found.start])?;
                position += self.select(&block[found])?;
            }
        }
        if self.progress.after_left > 0 {
            position += self.pass(&block[position..])?;
        }
        Ok(position)
    }

    /// The first line from `start` on that matches, with its terminator.
    #[inline]
    fn matching_line(&self, block: &[u8], mut start: usize) -> Result<Option<Range<usize>>, guest_regex::Error> {
        let Settings { regex, terminator, .. } = self.settings;
        if *terminator == 0 {
            for line in block[start..].split_inclusive(|&byte| byte == 0) {
                if regex.is_match(lines::chomp(line, 0))? {
                    return Ok(Some(start..start + line.len()));
                }
                start += line.len();
            }
            return Ok(None);
        }
        Ok(regex.earliest_end(lines::chomp(block, b'\n'), start)?.map(|at| {
            let end = memchr::memchr(b'\n', &block[at..]).map_or(block.len(), |length| at + length + 1);
            memchr::memrchr(b'\n', &block[start..at]).map_or(start, |newline| start + newline + 1)..end
        }))
    }

    /// Takes in selected lines, up to the limit, and returns their length.
    #[inline]
    fn select(&mut self, region: &[u8]) -> Result<usize> {
        let mut length = 0;
        for text in lines::split(region, self.settings.terminator) {
            if self.progress.selected >= self.progress.limit {
                break;
            }
            self.progress.selected += 1;
            length += text.len() + 1;
            if self.progress.prints {
                self.print_recent()?;
                self.print(text, true)?;
                self.progress.after_left = self.settings.after.unwrap_or(0);
            }
        }
        Ok(length.min(region.len()))
    }

    fn print(&mut self, text: &[u8], is_selected: bool) -> Result {
        self.progress.line_number += 1;
        let line = Line { text, number: self.progress.line_number, offset: self.progress.offset, is_selected };
        self.progress.offset += text.len() as u64 + 1;
        self.printer.line(&line)
    }

    fn print_recent(&mut self) -> Result {
        if self.progress.recent.is_empty() {
            return Ok(());
        }
        let mut recent = std::mem::take(&mut self.progress.recent);
        self.progress.line_number -= std::mem::take(&mut self.progress.recent_count) as u64;
        self.progress.offset -= recent.len() as u64;
        lines::split(recent.make_contiguous(), self.settings.terminator)
            .try_for_each(|text| self.print(text, false))?;
        recent.clear();
        self.progress.recent = recent;
        Ok(())
    }

    /// Takes in lines that are not selected, and returns their length.
    #[inline]
    fn pass(&mut self, region: &[u8]) -> Result<usize> {
        if !self.progress.prints || region.is_empty() {
            return Ok(region.len());
        }
        let (terminator, mut rest) = (self.settings.terminator, region);
        for text in lines::split(region, terminator).take(self.progress.after_left) {
            self.progress.after_left -= 1;
            self.print(text, false)?;
            rest = rest.get(text.len() + 1..).unwrap_or_default();
        }
        self.progress.offset += rest.len() as u64;
        if self.options.line_number || self.settings.before.is_some() {
            self.progress.line_number += memchr::memchr_iter(terminator, rest).count() as u64;
        }
        if let Some(wanted @ 1..) = self.settings.before {
            self.progress.remember(&rest[lines::start_of_last(rest, wanted, terminator)..], wanted, terminator);
        }
        Ok(region.len())
    }
}

impl Progress {
    fn remember(&mut self, lines: &[u8], most: usize, terminator: u8) {
        self.recent.extend(lines);
        self.recent_count += memchr::memchr_iter(terminator, lines).count();
        while self.recent_count > most
            && let Some(end) = self.recent.iter().position(|&byte| byte == terminator)
        {
            self.recent.drain(..=end);
            self.recent_count -= 1;
        }
    }
}
