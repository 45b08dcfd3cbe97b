//! Prints a comparison in each of diff's formats.
use std::ops::Range;

use guest_regex::Regex;
use guest_text::cformat::Spec;
use guest_toolkit::prelude::*;

use super::edits::Change;
use super::{Diff, Format, expand_tabs};

const BOLD: &str = "1";
const CYAN: &str = "36";
const RED: &str = "31";
const GREEN: &str = "32";

pub struct Comparison<'t> {
    pub options: &'t Diff,
    pub old: Vec<&'t [u8]>,
    pub new: Vec<&'t [u8]>,
    pub changes: Vec<Change>,
    /// For each change, false if the options say to disregard it.
    pub matters: Vec<bool>,
    /// Finds the line to show in a hunk's header.
    pub heading: Option<Regex>,
}

/// Changes that are printed together, and the lines that they span with their context.
struct Hunk<'c> {
    changes: &'c [Change],
    old: Range<usize>,
    new: Range<usize>,
}

/// `3,5`, or just the last number if there are fewer than two lines.
fn first_and_last(lines: &Range<usize>) -> String {
    if lines.len() > 1 { format!("{},{}", lines.start + 1, lines.end) } else { lines.end.to_string() }
}

fn first_and_count(lines: &Range<usize>) -> String {
    if lines.len() == 1 {
        lines.end.to_string()
    } else {
        format!("{},{}", lines.start + lines.len().min(1), lines.len())
    }
}

fn letter(change: &Change) -> char {
    match (change.old.is_empty(), change.new.is_empty()) {
        (true, _) => 'a',
        (_, true) => 'd',
        _ => 'c',
    }
}

impl Comparison<'_> {
    pub fn print(&self, [old_header, new_header]: [String; 2]) -> Result<Vec<u8>> {
        let mut out = Vec::new();
        match self.options.format() {
            Format::Normal => self.significant().for_each(|change| self.normal(change, &mut out)),
            Format::Ed => self.significant().rev().for_each(|change| self.ed(change, &mut out)),
            Format::Rcs => self.significant().for_each(|change| self.rcs(change, &mut out)),
            Format::Unified(context) => {
                self.title(BOLD, &format!("--- {old_header}"), b"", &mut out);
                self.title(BOLD, &format!("+++ {new_header}"), b"", &mut out);
                self.each_hunk(context, |hunk, heading| self.unified(hunk, heading, &mut out));
            }
            Format::Context(context) => {
                self.title(BOLD, &format!("*** {old_header}"), b"", &mut out);
                self.title(BOLD, &format!("--- {new_header}"), b"", &mut out);
                self.each_hunk(context, |hunk, heading| self.context(hunk, heading, &mut out));
            }
            Format::SideBySide => self.side_by_side(&mut out),
            Format::Custom => self.custom(&mut out)?,
        }
        Ok(out)
    }

    fn significant(&self) -> impl DoubleEndedIterator<Item = &Change> {
        self.changes.iter().zip(&self.matters).filter_map(|(change, matters)| matters.then_some(change))
    }

    /// Both files from start to end: each run of lines, and whether it is a change.
    pub fn runs(&self) -> Vec<(Change, bool)> {
        let (mut runs, mut done) = (Vec::new(), (0, 0));
        for Change { old, new } in self.significant() {
            runs.push((Change { old: done.0..old.start, new: done.1..new.start }, false));
            runs.push((Change { old: old.clone(), new: new.clone() }, true));
            done = (old.end, new.end);
        }
        runs.push((Change { old: done.0..self.old.len(), new: done.1..self.new.len() }, false));
        runs
    }

    fn each_hunk(&self, context: usize, mut print: impl FnMut(&Hunk, &[u8])) {
        let (mut start, mut searched, mut heading) = (0, 0, Vec::new());
        for end in 1..=self.changes.len() {
            let last = &self.changes[end - 1];
            let reach = |next: usize| if self.matters[next] { 2 * context + 1 } else { context };
            if self.changes.get(end).is_some_and(|next| next.old.start - last.old.end < reach(end)) {
                continue;
            }
            let (first, members) = (&self.changes[start], std::mem::replace(&mut start, end)..end);
            let span = |from: usize, to: usize, all: usize| from.saturating_sub(context)..all.min(to + context);
            let (old, new) = (
                span(first.old.start, last.old.end, self.old.len()),
                span(first.new.start, last.new.end, self.new.len()),
            );
            let is_heading =
                |line: &&&[u8]| self.heading.as_ref().is_some_and(|regex| regex.is_match(line) == Ok(true));
            if let Some(line) =
                self.old[searched..old.start].iter().rfind(is_heading).map(|line| line.trim_ascii_start())
            {
                heading = [b" ", line[..line.len().min(40)].trim_ascii_end()].concat();
            }
            searched = old.start;
            if self.matters[members.clone()].contains(&true) {
                print(&Hunk { changes: &self.changes[members], old, new }, &heading);
            }
        }
    }

    fn paint(&self, colour: &str, out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
        let is_coloured = !colour.is_empty() && self.options.color.as_deref() == Some("always");
        out.extend(is_coloured.then(|| format!("\x1b[{colour}m")).into_iter().flat_map(String::into_bytes));
        write(out);
        out.push_str(if is_coloured { "\x1b[0m" } else { "" });
    }

    fn title(&self, colour: &str, text: &str, suffix: &[u8], out: &mut Vec<u8>) {
        self.paint(colour, out, |out| out.push_str(text));
        out.extend(suffix.iter().chain(b"\n"));
    }

    fn lines(&self, prefix: &str, colour: &str, lines: &[&[u8]], out: &mut Vec<u8>) {
        for line in lines {
            let text = line.strip_suffix(b"\n").unwrap_or(line);
            let is_bare = text.is_empty() && self.options.suppress_blank_empty;
            self.paint(colour, out, |out| {
                match (is_bare, self.options.initial_tab) {
                    (true, _) => out.push_str(prefix.trim_end()),
                    (_, true) => out.push_str(prefix.strip_suffix(' ').unwrap_or(prefix).to_owned() + "\t"),
                    _ => out.push_str(prefix),
                }
                if self.options.expand_tabs {
                    out.extend(expand_tabs(text, self.options.tabsize))
                } else {
                    out.push_str(text)
                }
            });
            out.push_str(if text.len() < line.len() { "\n" } else { "\n\\ No newline at end of file\n" });
        }
    }

    fn normal(&self, change: &Change, out: &mut Vec<u8>) {
        self.title(
            CYAN,
            &format!("{}{}{}", first_and_last(&change.old), letter(change), first_and_last(&change.new)),
            b"",
            out,
        );
        self.lines("< ", RED, &self.old[change.old.clone()], out);
        out.push_str(if letter(change) == 'c' { "---\n" } else { "" });
        self.lines("> ", GREEN, &self.new[change.new.clone()], out);
    }

    fn ed(&self, change: &Change, out: &mut Vec<u8>) {
        out.push_str(format!("{}{}\n", first_and_last(&change.old), letter(change)));
        for line in self.new[change.new.clone()].iter().map(|line| line.strip_suffix(b"\n").unwrap_or(line)) {
            out.extend(if line == b"." { &b"..\n.\ns/.//\na"[..] } else { line }.iter().chain(b"\n"));
        }
        out.push_str(if change.new.is_empty() { "" } else { ".\n" });
    }

    fn rcs(&self, Change { old, new }: &Change, out: &mut Vec<u8>) {
        if !old.is_empty() {
            out.push_str(format!("d{} {}\n", old.start + 1, old.len()));
        }
        if !new.is_empty() {
            out.push_str(format!("a{} {}\n", old.end, new.len()));
            out.extend(self.new[new.clone()].concat());
        }
    }

    fn unified(&self, hunk: &Hunk, heading: &[u8], out: &mut Vec<u8>) {
        self.title(
            CYAN,
            &format!("@@ -{} +{} @@", first_and_count(&hunk.old), first_and_count(&hunk.new)),
            heading,
            out,
        );
        let mut done = hunk.old.start;
        for Change { old, new } in hunk.changes {
            self.lines(" ", "", &self.old[done..old.start], out);
            self.lines("-", RED, &self.old[old.clone()], out);
            self.lines("+", GREEN, &self.new[new.clone()], out);
            done = old.end;
        }
        self.lines(" ", "", &self.old[done..hunk.old.end], out);
    }

    fn context(&self, hunk: &Hunk, heading: &[u8], out: &mut Vec<u8>) {
        self.title("", "***************", heading, out);
        for (is_old, lines, span, colour) in [(true, &self.old, &hunk.old, RED), (false, &self.new, &hunk.new, GREEN)] {
            let (marks, alone) = if is_old { ("****", "- ") } else { ("----", "+ ") };
            self.title(CYAN, &format!("{} {} {marks}", &marks[1..], first_and_last(span)), b"", out);
            let own = |change: &Change| if is_old { change.old.clone() } else { change.new.clone() };
            if hunk.changes.iter().all(|change| own(change).is_empty()) {
                continue;
            }
            let mut done = span.start;
            for change in hunk.changes {
                self.lines("  ", colour, &lines[done..own(change).start], out);
                self.lines(if letter(change) == 'c' { "! " } else { alone }, colour, &lines[own(change)], out);
                done = own(change).end;
            }
            self.lines("  ", colour, &lines[done..span.end], out);
        }
    }

    fn custom(&self, out: &mut Vec<u8>) -> Result {
        let options = self.options;
        let choose = |own: &Option<BString>, shared: &Option<BString>, default: &str| {
            own.clone().or(shared.clone()).unwrap_or(default.into())
        };
        let removal = choose(&options.old_group_format, &options.changed_group_format, "%<");
        let addition = choose(&options.new_group_format, &options.changed_group_format, "%>");
        let replacement =
            options.changed_group_format.clone().unwrap_or_else(|| [&removal[..], &addition].concat().into());
        let common = choose(&options.unchanged_group_format, &None, "%=");
        for (run, is_change) in self.runs().iter().filter(|(run, _)| !run.old.is_empty() || !run.new.is_empty()) {
            let format = match letter(run) {
                _ if !is_change => &common,
                'd' => &removal,
                'a' => &addition,
                _ => &replacement,
            };
            expand(format, out, &|name, out| {
                let (format, lines, span) = match name {
                    b'<' => (&options.old_line_format, &self.old, &run.old),
                    b'>' => (&options.new_line_format, &self.new, &run.new),
                    b'=' => (&options.unchanged_line_format, &self.old, &run.old),
                    _ => return group_number(name, run).map(Some),
                };
                let format = choose(format, &options.line_format, "%l\n");
                span.clone().try_for_each(|at| expand_line(&format, lines[at], at + 1, out)).map(|()| None)
            })?;
        }
        Ok(())
    }
}

fn unknown_conversion(name: u8) -> Error {
    Error::Message(format!("the conversion %{} is not supported in this format; see diff --help", char::from(name)))
}

fn group_number(name: u8, run: &Change) -> Result<usize> {
    let lines = if name.is_ascii_uppercase() { &run.new } else { &run.old };
    let numbers = [lines.start, lines.start + 1, lines.end, lines.end + 1, lines.len()];
    b"eflmn".find_byte(name.to_ascii_lowercase()).map(|at| numbers[at]).ok_or_else(|| unknown_conversion(name))
}

fn expand_line(format: &[u8], line: &[u8], number: usize, out: &mut Vec<u8>) -> Result {
    expand(format, out, &|name, out| {
        match name {
            b'L' => out.push_str(line),
            b'l' => out.push_str(line.strip_suffix(b"\n").unwrap_or(line)),
            b'n' => return Ok(Some(number)),
            _ => return Err(unknown_conversion(name)),
        }
        Ok(None)
    })
}

/// Either writes what a letter stands for, or returns the number that it stands for.
type Convert<'c> = &'c dyn Fn(u8, &mut Vec<u8>) -> Result<Option<usize>>;

fn expand(mut format: &[u8], out: &mut Vec<u8>, convert: Convert) -> Result {
    loop {
        format = match format {
            [] => return Ok(()),
            [b'%', b'c', b'\'', b'\\', rest @ ..] if let Some((digits, rest)) = rest.split_once_str("'") => {
                out.push(u8::from_str_radix(&digits.to_str_lossy(), 8).or(Err(unknown_conversion(b'c')))?);
                rest
            }
            [b'%', name @ (b'<' | b'>' | b'=' | b'l' | b'L'), rest @ ..] => convert(*name, out).map(|_| rest)?,
            [b'%', b'c', b'\'', byte, b'\'', rest @ ..]
            | [b'%', byte @ b'%', rest @ ..]
            | [byte @ (..=b'$' | b'&'..), rest @ ..] => {
                out.push(*byte);
                rest
            }
            [_, rest @ ..] => {
                let (spec, length) = Spec::parse(rest).context("format")?;
                let name = rest
                    .get(length)
                    .filter(|_| b"doxX".contains(&spec.conversion))
                    .ok_or(unknown_conversion(spec.conversion))?;
                convert(*name, out)?.into_iter().for_each(|number| spec.write_signed(number as i64, out));
                &rest[length + 1..]
            }
        };
    }
}
