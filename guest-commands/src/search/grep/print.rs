//! Prints what `grep` finds: prefixes, separators and colours.

use guest_toolkit::prelude::*;

use super::Grep;
use super::search::{Binary, Settings};
use crate::common::scan::{Line, Sink, regex_error};

/// The SGR parameters for each part of the output. An empty one is left plain.
#[derive(Default)]
pub struct Palette {
    /// In a selected line, and in context.
    matches: [String; 2],
    name: String,
    line_number: String,
    offset: String,
    separator: String,
    ending: &'static str,
}

impl Palette {
    /// The usual colours, as `GREP_COLORS` changes them.
    pub fn of(cx: &Context) -> Result<Palette> {
        let given = cx.env().get("GREP_COLORS").unwrap_or_default().to_str_lossy().into_owned();
        let mut palette = Palette { ending: "\x1B[K", ..Palette::default() };
        for setting in "mt=01;31:fn=35:ln=32:bn=32:se=36".split(':').chain(given.split(':')) {
            match setting.split_once('=').unwrap_or((setting, "")) {
                ("mt", color) => palette.matches = [color.into(), color.into()],
                ("ms", color) => palette.matches[0] = color.into(),
                ("mc", color) => palette.matches[1] = color.into(),
                ("fn", color) => palette.name = color.into(),
                ("ln", color) => palette.line_number = color.into(),
                ("bn", color) => palette.offset = color.into(),
                ("se", color) => palette.separator = color.into(),
                ("ne", _) => palette.ending = "",
                ("sl" | "cx", color) if !color.is_empty() => fail!("sl and cx in GREP_COLORS are not supported"),
                _ => {}
            }
        }
        Ok(palette)
    }
}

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
        if !color.is_empty() {
            let ending = self.settings.palette.ending.as_bytes();
            self.out.push([b"\x1B[", color.as_bytes(), b"m", ending, text, b"\x1B[m", ending].concat());
        } else {
            self.out.push(text);
        }
    }

    fn name_prefix(&self, separator: &[u8]) {
        if self.shows_name {
            self.paint(&self.settings.palette.name, &self.name);
            if self.options.null {
                self.out.push_byte(0)
            } else {
                self.paint(&self.settings.palette.separator, separator)
            }
        }
    }

    pub fn name_alone(&self) {
        self.paint(&self.settings.palette.name, &self.name);
        self.out.push_byte(if self.options.null { 0 } else { b'\n' });
    }

    pub fn count(&self, count: u64) {
        self.name_prefix(b":");
        writeln!(self.out, "{count}");
    }

    /// Prints what goes before `text`, which is `skipped` bytes into the line. False if it is not fit to print.
    #[inline]
    fn prefix(&mut self, line: &Line, text: &[u8], skipped: usize) -> bool {
        if self.settings.binary != Binary::Print
            && self.settings.checks_encoding
            && !text.is_ascii()
            && guest_text::utf8::valid(text).is_none()
        {
            self.has_hidden_binary = true;
            return false;
        }
        let separator = if line.is_selected { b":" } else { b"-" };
        self.name_prefix(separator);
        for (is_wanted, number, color) in [
            (self.options.line_number, line.number, &self.settings.palette.line_number),
            (self.options.byte_offset, line.offset + skipped as u64, &self.settings.palette.offset),
        ] {
            if is_wanted {
                let mut buffer = itoa::Buffer::new();
                let digits = buffer.format(number);
                self.out.buffer().extend((digits.len()..self.number_width).map(|_| b' '));
                self.paint(color, digits.as_bytes());
                self.paint(&self.settings.palette.separator, separator);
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
            self.paint(&self.settings.palette.separator, &options.group_separator);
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
                    self.paint(&settings.palette.matches[usize::from(!line.is_selected)], text);
                } else if !text.is_empty() && self.prefix(line, text, found.start) {
                    self.paint(&settings.palette.matches[usize::from(!line.is_selected)], text);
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
