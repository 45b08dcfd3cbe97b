//! Prints what `rg` finds.

use guest_toolkit::prelude::*;

use super::{Report, Rg};
use crate::common::number;
use crate::common::scan::{Line, Sink, regex_error};
use guest_regex::{Captures, Cursor, Regex};
use serde_json::{Value, json};
use std::ops::Range;

pub struct Printer<'a> {
    out: &'a Writer,
    options: &'a Rg,
    regex: Option<&'a Regex>,
    shows_name: bool,
    name: Vec<u8>,
    has_printed: bool,
    /// The offset of the line that would follow the last one printed from this file.
    next_offset: Option<u64>,
    pub match_count: u64,
    color: bool,
    /// Of matches, selected lines, files with any, and files.
    totals: [u64; 4],
}

/// A match, and what is printed for it.
struct Found {
    range: Range<usize>,
    text: Vec<u8>,
}

impl<'a> Printer<'a> {
    pub fn new(out: &'a Writer, options: &'a Rg, regex: Option<&'a Regex>, is_one_file: bool, color: bool) -> Self {
        let shows_name = Mark::last([(options.with_filename, true), (options.no_filename, false)])
            .unwrap_or(!is_one_file || options.vimgrep);
        Printer {
            out,
            options,
            regex,
            shows_name,
            name: Vec::new(),
            has_printed: false,
            next_offset: None,
            match_count: 0,
            color,
            totals: [0; 4],
        }
    }

    pub fn begin_file(&mut self, name: &[u8]) {
        name.clone_into(&mut self.name);
        (self.next_offset, self.match_count) = (None, 0);
    }

    pub fn end_file(&self) {
        if self.options.json && self.next_offset.is_some() {
            self.event("end", json!({"path": text_object(&self.name), "binary_offset": null}));
        }
    }

    pub fn tally(&mut self, selected: u64) {
        self.totals
            .iter_mut()
            .zip([self.match_count, selected, selected.min(1), 1])
            .for_each(|(total, more)| *total += more);
    }

    pub fn stats(&self) {
        let [matches, lines, matching_files, files] = self.totals;
        writeln!(
            self.out,
            "\n{matches} matches\n{lines} matched lines\n{matching_files} files contained matches\n{files} files searched"
        );
    }

    fn painted(&self, style: &str, text: &[u8]) -> Vec<u8> {
        if self.color && !text.is_empty() {
            [b"\x1B[0m", style.as_bytes(), text, b"\x1B[0m"].concat()
        } else {
            text.to_vec()
        }
    }

    fn push_name(&self, ending: &[u8]) {
        self.out.push(if self.color {
            self.painted("\x1B[35m", &self.name).into()
        } else {
            std::borrow::Cow::from(&self.name)
        });
        self.out.push(if self.options.null { b"\0" } else { ending });
    }

    fn line_end(&self) -> &'static str {
        if self.options.crlf { "\r\n" } else { "\n" }
    }

    /// Returns true, as the file counts as found.
    pub fn name_alone(&self) -> bool {
        if !self.options.quiet {
            self.push_name(self.line_end().as_bytes());
        }
        true
    }

    pub fn count(&self, count: u64) {
        if (count > 0 || self.options.include_zero) && !self.options.quiet {
            self.shows_name.then(|| self.push_name(b":"));
            write!(self.out, "{count}{}", self.line_end());
        }
    }

    pub fn binary_note(&self, offset: usize) {
        self.shows_name.then(|| write!(self.out, "{}: ", self.name.as_bstr()));
        writeln!(self.out, "binary file matches (found \"\\0\" byte around offset {offset})");
    }

    fn has_headings(&self) -> bool {
        self.shows_name && self.options.heading > self.options.no_heading
    }

    fn separate(&mut self, previous_end: Option<u64>, line: &Line) {
        let options = self.options;
        let has_printed = std::mem::replace(&mut self.has_printed, true);
        let context =
            options.before_context.unwrap_or(options.context).max(options.after_context.unwrap_or(options.context));
        if previous_end.is_none() && self.has_headings() {
            self.out.push(if has_printed { self.line_end() } else { "" });
            self.push_name(self.line_end().as_bytes());
        } else if has_printed && context > 0 && previous_end != Some(line.offset) && !options.no_context_separator {
            write!(self.out, "{}{}", options.context_separator, self.line_end());
        }
    }

    fn matches(&self, text: &[u8]) -> Result<Vec<Found>> {
        let (mut cursor, mut captures, mut matches) = (Cursor::default(), Captures::default(), Vec::new());
        while let Some(regex) = self.regex
            && let Some(range) = cursor.captures(regex, text, &mut captures).map_err(regex_error)?
        {
            let template = self.options.replace.as_ref().map_or(&b"$0"[..], |template| template);
            let plain = expand(template, regex, &captures, text);
            matches
                .push(Found { range, text: if self.color { self.painted("\x1B[1m\x1B[31m", &plain) } else { plain } });
        }
        Ok(matches)
    }

    /// Prints `text`, which stands for what is `start` bytes into the line, with a prefix on each of its lines.
    fn print(&self, line: &Line, start: usize, column: Option<usize>, text: &[u8]) {
        let (options, separator) = (
            self.options,
            if line.is_selected { &self.options.field_match_separator } else { &self.options.field_context_separator },
        );
        let shows_column = options.column || options.vimgrep;
        let shows_number =
            Mark::last([(options.line_number, true), (options.no_line_number, false)]).unwrap_or(shows_column);
        let first_number = line.number
            + if options.multiline { memchr::memchr_iter(b'\n', &line.text[..start]).count() as u64 } else { 0 };
        for (piece, number) in text.split_str("\n").zip(first_number..) {
            (self.shows_name && !self.has_headings()).then(|| self.push_name(separator));
            let numbers = [
                shows_number.then_some(number),
                column.filter(|_| shows_column).map(|column| column as u64 + 1),
                options.byte_offset.then_some(line.offset + start as u64),
            ];
            for (number, style) in
                numbers.into_iter().zip(["\x1B[32m", "", ""]).filter_map(|(number, style)| Some((number?, style)))
            {
                self.out.push(self.painted(style, itoa::Buffer::new().format(number).as_bytes()));
                self.out.push(separator);
            }
            match if options.trim { piece.trim_ascii_start() } else { piece } {
                long if options.max_columns_preview && (1..=long.len()).contains(&options.max_columns) => {
                    self.out.push(&long[..guest_text::utf8::offset_of(long, options.max_columns)]);
                    self.out.push(" [... omitted end of long line]");
                }
                long if (1..=long.len()).contains(&options.max_columns) => {
                    write!(self.out, "[Omitted long {} line]", if line.is_selected { "matching" } else { "context" })
                }
                piece => self.out.push(piece),
            }
            self.out.push(if options.only_matching { self.line_end() } else { "\n" });
        }
    }

    fn event(&self, kind: &str, data: Value) {
        writeln!(self.out, "{}", json!({"type": kind, "data": data}));
    }

    fn print_json(&self, line: &Line, matches: &[Found], is_first: bool) {
        is_first.then(|| self.event("begin", json!({"path": text_object(&self.name)})));
        let submatches: Vec<_> = matches.iter().map(|Found { range, .. }| json!({"match": text_object(&line.text[range.clone()]), "start": range.start, "end": range.end})).collect();
        let data = json!({
            "path": text_object(&self.name),
            "lines": text_object(&[line.text, b"\n"].concat()),
            "line_number": line.number,
            "absolute_offset": line.offset,
            "submatches": submatches,
        });
        self.event(if line.is_selected { "match" } else { "context" }, data);
    }
}

impl Sink for Printer<'_> {
    fn line(&mut self, line: &Line) -> Result {
        let (options, only_counts) = (self.options, self.options.report() != Report::Lines);
        let needs_matches = only_counts
            || self.color
            || options.stats
            || options.json
            || options.only_matching
            || options.replace.is_some()
            || options.column
            || options.vimgrep;
        // A match that crosses lines may need the last one's newline.
        let terminated = if options.multiline { [line.text, b"\n"].concat() } else { Vec::new() };
        let mut matches = if needs_matches && line.is_selected {
            self.matches(if options.multiline { &terminated } else { line.text })?
        } else {
            Vec::new()
        };
        matches.iter_mut().for_each(|found| {
            found.range = found.range.start.min(line.text.len())..found.range.end.min(line.text.len())
        });
        self.match_count += matches.len().max(usize::from(line.is_selected)) as u64;
        if only_counts {
            return Ok(());
        }
        let previous_end = self.next_offset.replace(line.offset + line.text.len() as u64 + 1);
        if options.json {
            self.print_json(line, &matches, previous_end.is_none());
            return Ok(());
        }
        self.separate(previous_end, line);
        if matches.is_empty() {
            self.print(line, 0, None, line.text);
        } else if options.only_matching {
            matches.iter().for_each(|Found { range, text }| {
                self.print(line, range.start, Some(range.start), text.strip_suffix(b"\n").unwrap_or(text))
            });
        } else {
            let text = if options.replace.is_some() || self.color {
                replaced(line.text, &matches)
            } else {
                line.text.to_vec()
            };
            matches
                .iter()
                .take(if options.vimgrep { usize::MAX } else { 1 })
                .for_each(|found| self.print(line, 0, Some(found.range.start), &text));
        }
        Ok(())
    }
}

fn text_object(bytes: &[u8]) -> Value {
    bytes.to_str().map_or_else(|_| json!({"bytes": data_encoding::BASE64.encode(bytes)}), |text| json!({"text": text}))
}

fn replaced(text: &[u8], matches: &[Found]) -> Vec<u8> {
    let (mut result, mut copied) = (Vec::new(), 0);
    for found in matches {
        result.extend(&text[std::mem::replace(&mut copied, found.range.end)..found.range.start]);
        result.extend(&found.text);
    }
    result.extend(&text[copied..]);
    result
}

/// Fills in `$1`, `$name`, `${name}` and `$$`.
fn expand(mut template: &[u8], regex: &Regex, captures: &Captures, text: &[u8]) -> Vec<u8> {
    let mut result = Vec::with_capacity(template.len() + captures.text(text, 0).len());
    while let Some(dollar) = template.iter().position(|&byte| byte == b'$') {
        let (plain, rest) = (&template[..dollar], &template[dollar + 1..]);
        result.extend(plain);
        let bare =
            || rest.split_at(rest.iter().take_while(|&&byte| byte.is_ascii_alphanumeric() || byte == b'_').count());
        let (name, rest) = rest.strip_prefix(b"{").and_then(|inside| inside.split_once_str("}")).unwrap_or_else(bare);
        let by_name = || {
            (1..=regex.group_count()).find(|&group| regex.group_name(group).is_some_and(|own| own.as_bytes() == name))
        };
        let group = number::whole(name).map(number::clamp).or_else(by_name);
        result.extend(if name.is_empty() { b"$" } else { group.map_or(&[][..], |group| captures.text(text, group)) });
        template = rest.strip_prefix(b"$").filter(|_| name.is_empty()).unwrap_or(rest);
    }
    result.extend(template);
    result
}
