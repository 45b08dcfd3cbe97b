//! diff's two-column format.
use guest_toolkit::prelude::*;
use unicode_width::UnicodeWidthChar;

use super::formats::Comparison;

struct Columns {
    /// The width of each half, and where the right one starts.
    half: usize,
    offset: usize,
    tab_size: usize,
    uses_tabs: bool,
}

impl Comparison<'_> {
    pub fn side_by_side(&self, out: &mut Vec<u8>) {
        let options = self.options;
        let stop = if options.expand_tabs { 1 } else { options.tabsize };
        let offset = (options.width + stop + 3) / (2 * stop) * stop;
        let half = offset.saturating_sub(3).min(options.width.saturating_sub(offset));
        let offset = if half == 0 { options.width } else { offset };
        let columns = Columns { half, offset, tab_size: options.tabsize, uses_tabs: !options.expand_tabs };
        for (run, is_change) in
            self.runs().into_iter().filter(|(_, is_change)| *is_change || !options.suppress_common_lines)
        {
            let (old, new) = (&self.old[run.old], &self.new[run.new]);
            for row in 0..old.len().max(new.len()) {
                let (left, right) = (old.get(row).copied(), new.get(row).copied());
                let mark = match (left.map(|line| line.ends_with(b"\n")), right.map(|line| line.ends_with(b"\n"))) {
                    (Some(_), Some(_)) if !is_change && !options.left_column => b' ',
                    (Some(_), _) if !is_change => b'(',
                    (None, _) if !is_change => b')',
                    (None, _) => b'>',
                    (_, None) => b'<',
                    (Some(true), Some(false)) => b'/',
                    (Some(false), Some(true)) => b'\\',
                    _ => b'|',
                };
                columns.row(left.unwrap_or_default(), mark, right.filter(|_| mark != b'(').unwrap_or_default(), out);
            }
        }
    }
}

impl Columns {
    fn row(&self, left: &[u8], mark: u8, right: &[u8], out: &mut Vec<u8>) {
        let mut column = self.cell(left, out);
        if mark != b' ' {
            column = self.pad(column, (self.half + self.offset - 1) / 2, out) + 1;
            out.push(mark);
        }
        if !matches!(right, b"" | b"\n") {
            self.pad(column, self.offset, out);
            self.cell(right, out);
        }
        out.extend((left.ends_with(b"\n") || right.ends_with(b"\n")).then_some(b'\n'));
    }

    fn pad(&self, mut from: usize, to: usize, out: &mut Vec<u8>) -> usize {
        while self.uses_tabs && (from + 1).next_multiple_of(self.tab_size) <= to {
            from = (from + 1).next_multiple_of(self.tab_size);
            out.push(b'\t');
        }
        out.resize(out.len() + to.saturating_sub(from), b' ');
        to
    }

    /// Writes as much of a line as fits, and returns its width.
    fn cell(&self, line: &[u8], out: &mut Vec<u8>) -> usize {
        let mut column = 0;
        for (start, end, character) in line.char_indices().take_while(|(_, _, character)| *character != '\n') {
            let next = if character == '\t' {
                (column + 1usize).next_multiple_of(self.tab_size)
            } else {
                column + character.width().unwrap_or(0)
            };
            match character {
                '\t' if !self.uses_tabs => _ = self.pad(column, next.min(self.half), out),
                _ if next + usize::from(character == '\t') > self.half => break,
                _ => out.extend_from_slice(&line[start..end]),
            }
            column = next.min(self.half);
        }
        column
    }
}
