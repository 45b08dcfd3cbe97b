//! Prints what `grep` finds: prefixes, separators and colours.

use guest_toolkit::prelude::*;

use super::Grep;
use super::search::{Binary, Settings};
use crate::common::scan::{Line, Sink, regex_error};

const MATCH: &str = "01;31";
const NAME: &str = "35";
const NUMBER: &str = "32";
const SEPARATOR: &str = "36";

pub struct Printer<'a> {
    out: &'a Writer,
    options: &'a Grep,
    settings: &'a Settings,
    name: Vec<u8>,
    shows_name: bool,
    number_width: usize,
    has_printed: bool,
    /// The offset of the line that would follow the last one printed.
    next_offset: Option<u64>,
    pub has_hidden_binary: bool,
}

impl<'a> Printer<'a> {
    pub fn new(out: &'a Writer, options: &'a Grep, settings: &'a Settings) -> Self {
        let name = Vec::new();
        Printer {
            out,
            options,
            settings,
            name,
            shows_name: false,
            number_width: 0,
            has_printed: false,
            next_offset: None,
            has_hidden_binary: false,
        }
    }

    pub fn begin_file(&mut self, name: &[u8], metadata: &Metadata, is_one_of_many: bool) {
        name.clone_into(&mut self.name);
        self.shows_name = Mark::last([(self.options.with_filename, true), (self.options.no_filename, false)])
            .unwrap_or(is_one_of_many);
        if self.options.initial_tab {
            self.number_width = if metadata.is_file() { (metadata.size + 1).to_string().len() } else { 19 };
        }
        (self.next_offset, self.has_hidden_binary) = (None, false);
    }

    #[inline]
    fn paint(&self, color: &str, text: &[u8]) {
        if self.settings.color {
            self.out.push([b"\x1B[", color.as_bytes(), b"m\x1B[K", text, b"\x1B[m\x1B[K"].concat());
        } else {
            self.out.push(text);
        }
    }

    fn name_prefix(&self, separator: &[u8]) {
        if self.shows_name {
            self.paint(NAME, &self.name);
            if self.options.null { self.out.push_byte(0) } else { self.paint(SEPARATOR, separator) }
        }
    }

    pub fn name_alone(&self) {
        self.paint(NAME, &self.name);
        self.out.push_byte(if self.options.null { 0 } else { b'\n' });
    }

    pub fn count(&self, count: u64) {
        self.name_prefix(b":");
        writeln!(self.out, "{count}");
    }

    /// Prints what goes before `text`, which is `skipped` bytes into the line. False if it is not fit to print.
    #[inline]
    fn prefix(&mut self, line: &Line, text: &[u8], skipped: usize) -> bool {
        if self.settings.binary != Binary::Print && self.settings.checks_encoding && !text.is_ascii() && !text.is_utf8()
        {
            self.has_hidden_binary = true;
            return false;
        }
        let separator = if line.is_selected { b":" } else { b"-" };
        self.name_prefix(separator);
        for (is_wanted, number) in
            [(self.options.line_number, line.number), (self.options.byte_offset, line.offset + skipped as u64)]
        {
            if is_wanted {
                let mut buffer = itoa::Buffer::new();
                let digits = buffer.format(number);
                self.out.buffer().extend((digits.len()..self.number_width).map(|_| b' '));
                self.paint(NUMBER, digits.as_bytes());
                self.paint(SEPARATOR, separator);
            }
        }
        if self.options.initial_tab
            && !text.is_empty()
            && (self.shows_name || self.options.line_number || self.options.byte_offset)
        {
            self.out.push_byte(b'\t');
        }
        true
    }
}

impl Sink for Printer<'_> {
    fn line(&mut self, line: &Line) -> Result {
        let (options, settings) = (self.options, self.settings);
        let follows = self.next_offset.replace(line.offset + line.text.len() as u64 + 1) == Some(line.offset);
        if std::mem::replace(&mut self.has_printed, true) && settings.separates_groups && !follows {
            self.paint(SEPARATOR, &options.group_separator);
            self.out.push_byte(b'\n');
        }
        if !options.only_matching && !self.prefix(line, line.text, 0) {
            return Ok(());
        }
        let mut printed = 0;
        if (options.only_matching || settings.color) && line.is_selected != options.invert_match {
            for found in settings.criteria.regex.find_iter(line.text) {
                let found = found.map_err(regex_error)?;
                let text = &line.text[found.clone()];
                if !options.only_matching && !text.is_empty() {
                    self.out.push(&line.text[std::mem::replace(&mut printed, found.end)..found.start]);
                    self.paint(MATCH, text);
                } else if !text.is_empty() && self.prefix(line, text, found.start) {
                    self.paint(MATCH, text);
                    self.out.push_byte(settings.criteria.terminator);
                }
            }
        }
        if !options.only_matching {
            self.out.push(&line.text[printed..]);
            self.out.push_byte(settings.criteria.terminator);
        }
        Ok(())
    }
}
