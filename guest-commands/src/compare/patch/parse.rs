//! Reads unified, context and normal diffs, with git's extra headers.
use guest_text::escape::{Dialect, unescape};
use guest_toolkit::prelude::*;

/// A line with its mark: a space, `-` or `+`.
type Line<'p> = (u8, &'p [u8]);

#[derive(Clone, Default)]
pub struct Hunk<'p> {
    /// In the old and the new file, how many lines come before the hunk.
    pub starts: [usize; 2],
    pub lines: Vec<Line<'p>>,
    /// What follows the second `@@`.
    pub heading: &'p [u8],
}

#[derive(Default)]
pub struct FilePatch<'p> {
    /// The old and the new name, unless missing or `/dev/null`.
    pub names: [Option<Vec<u8>>; 2],
    /// What follows each name.
    pub dates: [Vec<u8>; 2],
    /// `unified`, `normal` or `new-style context`.
    pub format: &'static str,
    pub has_trailing_text: bool,
    /// Whether the file is said not to exist before, and after.
    pub is_absent: [bool; 2],
    pub modes: [Option<u32>; 2],
    pub is_git: bool,
    pub is_rename: bool,
    pub is_copy: bool,
    pub is_binary: bool,
    pub hunks: Vec<Hunk<'p>>,
    /// The text that leads up to the first hunk, and that hunk's line number.
    pub preamble: Vec<&'p [u8]>,
    pub line_number: usize,
    /// Why the diff cannot be read beyond this point.
    pub problem: Option<Error>,
}

impl Hunk<'_> {
    pub fn reverse(&mut self) {
        self.starts.reverse();
        for (mark, _) in self.lines.iter_mut().filter(|(mark, _)| *mark != b' ') {
            *mark = if *mark == b'+' { b'-' } else { b'+' };
        }
        self.lines.split_mut(|(mark, _)| *mark == b' ').for_each(|run| run.sort_by_key(|(mark, _)| *mark == b'+'));
    }

    /// The lines of the old (0) or the new (1) file.
    pub fn side(&self, side: usize) -> impl Iterator<Item = &[u8]> {
        self.lines.iter().filter(move |(mark, _)| *mark != b"+-"[side]).map(|(_, line)| *line)
    }
}

impl FilePatch<'_> {
    pub fn reverse(&mut self) {
        self.names.reverse();
        self.dates.reverse();
        self.is_absent.reverse();
        self.modes.reverse();
        self.hunks.iter_mut().for_each(Hunk::reverse);
    }

    fn set_name(&mut self, side: usize, header: &[u8]) {
        let (name, date) = take_name(header);
        self.is_absent[side] |= name == b"/dev/null" || date.trim_ascii_start().starts_with(b"1970-01-01 00:00:00");
        self.dates[side] = date.trim_ascii().into();
        self.names[side] = Some(name).filter(|name| name != b"/dev/null");
    }

    fn note_header(&mut self, line: &[u8]) {
        let mode = || u32::from_str_radix(&line.fields_with(char::is_whitespace).last()?.to_str_lossy(), 8).ok();
        let starts = |prefix: &str| self.is_git && line.starts_with_str(prefix);
        match () {
            () if starts("new file mode ") => (self.is_absent[0], self.modes[1]) = (true, mode()),
            () if starts("deleted file mode ") => (self.is_absent[1], self.modes[0]) = (true, mode()),
            () if starts("old mode ") => self.modes[0] = mode(),
            () if starts("new mode ") => self.modes[1] = mode(),
            () if starts("rename from ") => self.is_rename = true,
            () if starts("copy from ") => self.is_copy = true,
            () if starts("GIT binary patch") || starts("Binary files ") => self.is_binary = true,
            () => {}
        }
    }
}

/// Splits a header into a name and the rest. A name with spaces is quoted, or ends at a tab.
fn take_name(header: &[u8]) -> (Vec<u8>, &[u8]) {
    let header = header.trim_ascii();
    if let Some((quoted, rest)) = header.strip_prefix(b"\"").and_then(|rest| rest.split_once_str("\"")) {
        let mut name = Vec::new();
        unescape(quoted, Dialect::PrintfFormat, &mut name);
        return (name, rest);
    }
    let (name, rest) = header.split_once_str("\t").or(header.split_once_str(" ")).unwrap_or((header, b""));
    (name.into(), rest)
}

/// `3,5` or `3`.
fn pair(text: &[u8]) -> Option<(usize, Option<usize>)> {
    let number =
        |digits: &[u8]| digits.to_str().ok()?.parse::<u32>().ok().filter(|it| *it < 1 << 30).map(|it| it as usize);
    match text.split_once_str(",") {
        Some((first, second)) => Some((number(first)?, Some(number(second)?))),
        None => Some((number(text)?, None)),
    }
}

/// The ranges and letter of a line such as `2,3c2`.
fn normal_command(line: &[u8]) -> Option<([(usize, usize); 2], u8)> {
    let at = line.find_byteset("acd")?;
    let range = |text| pair(text).map(|(first, last)| (first, last.unwrap_or(first)));
    Some(([range(&line[..at])?, range(line[at + 1..].trim_ascii_end())?], line[at]))
}

struct Parser<'p> {
    lines: Vec<&'p [u8]>,
    position: usize,
}

pub fn parse(text: &[u8]) -> Vec<FilePatch<'_>> {
    let mut parser = Parser { lines: text.lines_with_terminator().collect(), position: 0 };
    let (mut patches, mut current) = (Vec::new(), FilePatch::default());
    while let Some(&line) = parser.lines.get(parser.position) {
        let line_number = parser.position + 1;
        let hunk = match parser.hunk() {
            Ok(hunk) => hunk,
            Err(problem) => {
                patches.push(FilePatch { problem: Some(problem), line_number, ..current });
                return patches;
            }
        };
        if let Some(hunk) = hunk {
            current.line_number = if current.hunks.is_empty() { line_number } else { current.line_number };
            current.format = match line {
                [b'@', ..] => "unified",
                [b'*', ..] => "new-style context",
                _ => "normal",
            };
            current.has_trailing_text = parser.position < parser.lines.len();
            current.hunks.push(hunk);
            continue;
        }
        let git_names = line.strip_prefix(b"diff --git ");
        let is_header = line.starts_with(b"--- ") || line.starts_with(b"*** ") || line.starts_with(b"diff ");
        if (is_header && !current.hunks.is_empty()) || (git_names.is_some() && current.is_git) {
            patches.push(std::mem::take(&mut current));
        }
        let follows_stars = parser.lines[parser.position.saturating_sub(1)].starts_with(b"*** ");
        match line.split_at_checked(4) {
            _ if let Some(names) = git_names => {
                let (old, rest) = take_name(names);
                (current.is_git, current.names) = (true, [Some(old), Some(take_name(rest).0)]);
            }
            Some((b"*** ", header)) => current.set_name(0, header),
            Some((b"--- ", header)) => current.set_name(usize::from(follows_stars), header),
            Some((b"+++ ", header)) => current.set_name(1, header),
            _ => current.note_header(line),
        }
        if current.hunks.is_empty() {
            current.preamble.push(line);
        }
        parser.position += 1;
    }
    patches.extend((current.is_git || !current.hunks.is_empty()).then_some(current));
    patches
}

impl<'p> Parser<'p> {
    fn peek(&self, distance: usize) -> &'p [u8] {
        self.lines.get(self.position + distance).copied().unwrap_or_default()
    }

    fn malformed(&self) -> Error {
        match self.lines.get(self.position) {
            Some(line) => format!("**** malformed patch at line {}: {}", self.position + 1, line.as_bstr()).into(),
            None => "**** unexpected end of file in patch; the counts in a hunk's header must match its lines"
                .to_owned()
                .into(),
        }
    }

    /// Takes a line of text after a mark of `width` bytes, along with any `\ No newline` note.
    fn take_text(&mut self, width: usize) -> &'p [u8] {
        let line = self.peek(0);
        let text = line.get(width..).filter(|text| !text.is_empty()).unwrap_or(b"\n");
        let has_note = self.peek(1).starts_with(b"\\");
        self.position += 1 + usize::from(has_note);
        text.strip_suffix(b"\n").filter(|_| has_note).unwrap_or(text)
    }

    fn hunk(&mut self) -> Result<Option<Hunk<'p>>> {
        let line = self.peek(0);
        match normal_command(line) {
            _ if line.starts_with(b"@@ -") => self.unified().map(Some),
            _ if line.starts_with(b"********") && self.peek(1).starts_with(b"*** ") => self.context().map(Some),
            Some((ranges, letter)) if matches!(self.peek(1), [b'<' | b'>', ..]) => {
                self.normal(ranges, letter).map(Some)
            }
            _ => Ok(None),
        }
    }

    fn unified(&mut self) -> Result<Hunk<'p>> {
        let mut ranges = self.peek(0).fields_with(char::is_whitespace).skip(1).map(|range| pair(&range[1..]));
        let (old, new) = ranges.next().flatten().zip(ranges.next().flatten()).ok_or_else(|| self.malformed())?;
        let heading = self.peek(0)[2..].split_once_str("@@").map_or(&[][..], |(_, rest)| rest.trim_ascii_end());
        let mut left = [old, new].map(|(_, count)| count.unwrap_or(1));
        let starts = [old, new].map(|(first, count)| if count == Some(0) { first } else { first.saturating_sub(1) });
        let mut hunk = Hunk { starts, lines: Vec::new(), heading };
        self.position += 1;
        while left != [0, 0] {
            let (mark, width) = match self.peek(0) {
                [mark @ (b' ' | b'-' | b'+'), ..] => (*mark, 1),
                // Editors drop the space before a blank line or a tab, and blank lines at the very end.
                [b'\n' | b'\t', ..] | b"\r\n" => (b' ', 0),
                [] if left[1] < 4 => (b' ', 0),
                _ => return Err(self.malformed()),
            };
            for side in (0..2).filter(|side| mark != b"+-"[*side]) {
                left[side] = left[side].checked_sub(1).ok_or_else(|| self.malformed())?;
            }
            hunk.lines.push((mark, self.take_text(width)));
        }
        Ok(hunk)
    }

    fn normal(&mut self, ranges: [(usize, usize); 2], letter: u8) -> Result<Hunk<'p>> {
        let mut hunk = Hunk { starts: ranges.map(|(first, _)| first), ..Hunk::default() };
        self.position += 1;
        for side in (0..2).filter(|side| letter != b"ad"[*side]) {
            hunk.starts[side] = hunk.starts[side].saturating_sub(1);
            self.position += usize::from(self.peek(0).starts_with(b"---"));
            for _ in ranges[side].0..=ranges[side].1 {
                if self.peek(0).first() != Some(&b"<>"[side]) {
                    return Err(self.malformed());
                }
                hunk.lines.push((b"-+"[side], self.take_text(2)));
            }
        }
        Ok(hunk)
    }

    /// One half of a context hunk: its first line's number, and its lines if they are given.
    fn context_half(&mut self) -> Result<(usize, Vec<Line<'p>>)> {
        let (first, last) =
            self.peek(0).fields_with(char::is_whitespace).nth(1).and_then(pair).ok_or_else(|| self.malformed())?;
        self.position += 1;
        let mut lines = Vec::new();
        while let [mark @ (b' ' | b'-' | b'+' | b'!'), b' ' | b'\t' | b'\n', ..] = self.peek(0)
            && first + lines.len() <= last.unwrap_or(first)
        {
            lines.push((*mark, self.take_text(2)));
        }
        Ok((first, lines))
    }

    fn context(&mut self) -> Result<Hunk<'p>> {
        self.position += 1;
        let ((old_first, old), (new_first, new)) = (self.context_half()?, self.context_half()?);
        let (mut old, mut new, mut hunk) = (old.into_iter().peekable(), new.into_iter().peekable(), Hunk::default());
        loop {
            hunk.lines
                .extend(std::iter::from_fn(|| old.next_if(|(mark, _)| *mark != b' ')).map(|(_, line)| (b'-', line)));
            hunk.lines
                .extend(std::iter::from_fn(|| new.next_if(|(mark, _)| *mark != b' ')).map(|(_, line)| (b'+', line)));
            let Some(common) = old.next().or(new.next()) else { break };
            hunk.lines.push(common);
        }
        let start = |first: usize, side| first.saturating_sub(usize::from(hunk.side(side).next().is_some()));
        hunk.starts = [start(old_first, 0), start(new_first, 1)];
        Ok(hunk)
    }
}
