//! `pr`.

use guest_toolkit::prelude::*;

use crate::common::{date, lines, operands};
use guest_kernel::Nanoseconds;

const WIDEST: usize = 1 << 16;
/// The lines above the text of a page, and below it.
const MARGIN: usize = 5;

/// Print the lines of each FILE on pages, or in columns.
#[derive(Args)]
#[command(number = "columns")]
pub struct Pr {
    /// Print no headers.
    #[flag(short = 't', short = 'T', long, long = "omit-pagination")]
    omit_header: bool,
    /// Make N columns; `-N` does the same.
    #[flag(long, value = "N", default = 1)]
    columns: usize,
    /// Fill rows before columns.
    #[flag(short = 'a', long)]
    across: bool,
    /// Give each FILE a column.
    #[flag(short = 'm', long)]
    merge: bool,
    /// Join columns with TEXT, or a tab, instead of lining them up.
    #[flag(short = 's', long, value = "TEXT", implicit = "\t")]
    separator: Option<BString>,
    /// Fit lines into WIDTH instead of 72, cutting what is too long.
    #[flag(short = 'w', long, value = "WIDTH", default = 72)]
    width: usize,
    /// Put TEXT in the header, not the file's name.
    #[flag(short = 'h', long, value = "TEXT")]
    header: Option<BString>,
    /// Write its date in this format of `date`.
    #[flag(short = 'D', long, value = "FORMAT", default = "%F %R".into())]
    date_format: BString,
    /// Make pages of N lines instead of 66.
    #[flag(short = 'l', long, value = "N", default = 66)]
    length: usize,
    /// End pages with a form feed, not blank lines.
    #[flag(short = 'F', short = 'f', long)]
    form_feed: bool,
    /// Put a blank line after each.
    #[flag(short = 'd', long)]
    double_space: bool,
    /// Number the lines; STYLE is a separator, a width, or both.
    #[flag(short = 'n', long, value = "STYLE", implicit = "")]
    number_lines: Option<BString>,
    /// Indent by N spaces.
    #[flag(short = 'o', long, value = "N")]
    indent: usize,
    #[operands(value = "FILE", default = "-")]
    files: Vec<BString>,
}

impl Command for Pr {
    async fn run(mut self, cx: &Context) -> Result {
        let count = if self.merge { self.files.len() } else { self.columns };
        if count == 0 || self.width.max(self.indent).max(self.length) > WIDEST || count > self.width.div_ceil(2) {
            fail!("page width too narrow");
        }
        let is_numbered = self.number_lines.is_some();
        if count > 1 && (self.indent > 0 || (is_numbered && (self.merge || self.separator.is_some()))) {
            return Err(Error::usage("with several columns, -o is not supported, nor is -n with -m or -s"));
        }
        self.omit_header |= self.length <= 2 * MARGIN;
        let rows = (self.body_length() >> usize::from(self.double_space)).max(1);
        let (mut texts, mut titles) = (Vec::new(), Vec::new());
        for name in &self.files {
            let mut input = operands::open(cx, name)?;
            let is_named = name != "-" && !self.merge;
            titles.push(if is_named {
                (name.clone(), input.file().metadata().modified)
            } else {
                ("".into(), cx.now())
            });
            texts.push(input.read_to_end().await?);
        }
        let files: Vec<Vec<_>> = texts.iter().map(|text| lines::split(text, b'\n').collect()).collect();
        if self.merge {
            for page in 0..files.iter().map(Vec::len).max().unwrap_or(0).div_ceil(rows) {
                let columns: Vec<_> =
                    files.iter().map(|lines| lines.chunks(rows).nth(page).unwrap_or_default().to_vec()).collect();
                self.print(cx, &columns, &titles[0], (page, rows)).await?;
            }
            return Ok(());
        }
        for (lines, title) in files.iter().zip(&titles) {
            for (number, page) in lines.chunks(rows.saturating_mul(count)).enumerate() {
                let start = |column: usize| page.len() / count * column + column.min(page.len() % count);
                let column = |index| {
                    if self.across {
                        page.iter().copied().skip(index).step_by(count).collect()
                    } else {
                        page[start(index)..start(index + 1)].to_vec()
                    }
                };
                self.print(cx, &(0..count).map(column).collect::<Vec<_>>(), title, (number, rows)).await?;
            }
        }
        Ok(())
    }
}

impl Pr {
    fn body_length(&self) -> usize {
        if self.omit_header { self.length } else { self.length - 2 * MARGIN }
    }

    fn print_header(&self, cx: &Context, (name, time): &(BString, Nanoseconds), page: usize) {
        let date = date::format(&self.date_format, *time, &guest_time::zone_of(cx));
        let (title, page) = (self.header.as_ref().unwrap_or(name), format!("Page {}", page + 1));
        let room = self.width.saturating_sub(lines::width(&date) + lines::width(title) + page.len());
        let [indent, left, right] =
            [self.indent, (room / 2).max(1), (room - room / 2).max(1)].map(|count| " ".repeat(count));
        write!(cx.stdout, "{indent}\n\n{indent}{}{left}{title}{right}{page}\n\n\n", date.as_bstr());
    }

    fn number(&self, number: usize) -> Result<Vec<u8>> {
        let Some(style) = &self.number_lines else { return Ok(Vec::new()) };
        let (separator, digits) = style.split_at(style.first().is_some_and(|first| !first.is_ascii_digit()).into());
        let width = if digits.is_empty() { 5 } else { usize::from_arg(digits)?.min(100) };
        let number = format!("{number:width$}");
        Ok([&number.as_bytes()[number.len() - width..], if separator.is_empty() { b"\t" } else { separator }].concat())
    }

    /// Prints one page, given its number and how many rows a full one has.
    async fn print(
        &self,
        cx: &Context,
        columns: &[Vec<&[u8]>],
        title: &(BString, Nanoseconds),
        (page, full): (usize, usize),
    ) -> Result {
        if !self.omit_header {
            self.print_header(cx, title, page);
        }
        let (stride, rows) = ((self.width + 1) / columns.len(), columns.iter().map(Vec::len).max().unwrap_or(0));
        for row in 0..rows {
            let (mut cells, mut above) = (Vec::new(), 0);
            for (index, column) in columns.iter().enumerate() {
                let place = if self.across { row * columns.len() + index } else { above + row };
                if let Some(text) = column.get(row).copied().or(self.merge.then_some(b"")) {
                    cells.push([&self.number(page * full * columns.len() + place + 1)?, text].concat());
                }
                above += column.len();
            }
            let line = match &self.separator {
                Some(separator) => bstr::join(separator, cells),
                None if columns.len() == 1 => cells.concat(),
                None => lined_up(&cells, stride),
            };
            cx.stdout.push(" ".repeat(self.indent));
            cx.stdout.write_all(&[&line[..], if self.double_space { b"\n\n" } else { b"\n" }].concat()).await?;
        }
        let unused = self.body_length().saturating_sub(rows << usize::from(self.double_space));
        match (self.omit_header, self.form_feed) {
            (true, _) => {}
            (_, true) => cx.stdout.push("\x0c"),
            _ => cx.stdout.push("\n".repeat(unused + MARGIN)),
        }
        Ok(())
    }
}

/// Cuts each cell to its column. All white space, also that inside cells, is written with as many tabs as fit.
fn lined_up(cells: &[Vec<u8>], stride: usize) -> Vec<u8> {
    let (mut line, mut column) = (Vec::new(), 0);
    let advance = |line: &mut Vec<u8>, mut from: usize, to: usize| {
        while from < to {
            let uses_tab = from + 1 < to && from / 8 < to / 8;
            line.push(if uses_tab { b'\t' } else { b' ' });
            from += if uses_tab { 8 - from % 8 } else { 1 };
        }
    };
    for (index, cell) in cells.iter().enumerate() {
        let (start, mut used) = (index * stride, 0);
        advance(&mut line, column, start);
        column = start;
        for (from, to, character) in cell.char_indices() {
            let width = if character == '\t' { 8 - used % 8 } else { lines::character_width(character) };
            if used + width >= stride {
                break;
            }
            if !matches!(character, ' ' | '\t') {
                advance(&mut line, column, start + used);
                line.extend(&cell[from..to]);
                column = start + used + width;
            }
            used += width;
        }
    }
    line
}
