//! Searches one file for `grep`, and says what there is to say about it.

use guest_toolkit::prelude::*;

use super::Grep;
use super::print::{Palette, Printer};
use crate::common::scan::{Criteria, Scan};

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
    pub criteria: Criteria,
    pub report: Report,
    pub binary: Binary,
    /// Text that is not UTF-8 counts as binary.
    pub checks_encoding: bool,
    pub limit: u64,
    pub separates_groups: bool,
    pub color: bool,
    pub palette: Palette,
    /// `-r` was given no file, so names lose their `./`.
    pub is_in_current_directory: bool,
}

pub struct Search<'a> {
    cx: &'a Context,
    options: &'a Grep,
    pub settings: &'a Settings,
    printer: Printer<'a>,
    pub has_selected: bool,
}

impl<'a> Search<'a> {
    pub fn new(cx: &'a Context, options: &'a Grep, settings: &'a Settings) -> Self {
        Search { cx, options, settings, printer: Printer::new(&cx.stdout, options, settings), has_selected: false }
    }

    fn complain(&self, name: &[u8], problem: impl std::fmt::Display) {
        self.cx.set_status(2);
        if !self.options.no_messages {
            self.cx.warn(format_args!("{}: {problem}", name.as_bstr()));
        }
    }

    pub async fn file(&mut self, name: &[u8], input: Result<Reader, Errno>, is_one_of_many: bool) -> Result {
        let Ok(mut input) = input.inspect_err(|errno| self.complain(name, errno)) else { return Ok(()) };
        let (report, metadata, mut selected) = (self.settings.report, input.file().metadata(), 0);
        self.printer.begin_file(name, &metadata, is_one_of_many);
        if metadata.is_dir() {
            self.complain(name, Errno::IsADirectory);
        } else if report == Report::Lines && self.settings.limit > 1 && self.cx.stdout.writes_to(&metadata) {
            self.complain(name, "input file is also the output");
        } else {
            selected = self.read(&mut input).await?;
        }
        let is_discarded = || {
            self.cx
                .stat(b"/dev/null")
                .is_ok_and(|null| self.cx.file(1).is_ok_and(|out| out.metadata().kind == null.kind))
        };
        if self.printer.has_hidden_binary && self.settings.binary == Binary::Mention && !is_discarded() {
            self.cx.warn(format_args!("{}: binary file matches", name.as_bstr()));
        }
        self.has_selected |= selected > 0;
        match report {
            Report::Nothing if self.has_selected => return Err(Error::exit(0)),
            Report::Count => self.printer.count(selected),
            Report::Name { if_selected } if if_selected == (selected > 0) => self.printer.name_alone(),
            _ => {}
        }
        self.cx.stdout.drain().await
    }

    /// Returns how many lines were selected.
    async fn read(&mut self, input: &mut Reader) -> Result<u64> {
        let &Settings { ref criteria, report, binary, limit, .. } = self.settings;
        let limit = if matches!(report, Report::Lines | Report::Count) { limit } else { limit.min(1) };
        let mut scan = Scan::new(criteria, limit, (report == Report::Lines).then_some(&mut self.printer));
        let mut selected_as_text = None;
        while !scan.is_done()
            && let Some(block) = input.next_lines(criteria.terminator).await?
        {
            if binary == Binary::Print || criteria.terminator == 0 || memchr::memchr(0, block).is_none() {
                let unused = block[scan.block(block)?..].to_vec();
                if !unused.is_empty() && input.name() == b"-" && input.file().metadata().is_file() {
                    // The next reader of the file starts after the last line that was wanted.
                    input.give_back();
                    input.file().unread(&unused);
                }
            } else if binary == Binary::Skip {
                return Ok(0);
            } else {
                if scan.sink.take().is_some() {
                    (selected_as_text, scan.limit) = (Some(scan.selected), limit.min(scan.selected + 1));
                }
                scan.block(&block.replace(b"\0", b"\n"))?;
            }
            self.cx.tick(guest_regex::take_work()).await;
            self.cx.stdout.drain().await?;
        }
        let selected = scan.selected;
        self.printer.has_hidden_binary |= selected_as_text.is_some_and(|earlier| selected > earlier);
        Ok(selected)
    }
}
