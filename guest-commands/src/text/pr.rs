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
        if count > 1 && (self.number_lines.is_some() || self.indent > 0) {
            return Err(Error::usage("-n and -o are supported only with one column"));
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

    fn print_number(&self, cx: &Context, number: usize) -> Result {
        let Some(style) = &self.number_lines else { return Ok(()) };
        let (separator, digits) = style.split_at(style.first().is_some_and(|first| !first.is_ascii_digit()).into());
        let width = if digits.is_empty() { 5 } else { usize::from_arg(digits)?.min(100) };
        let number = format!("{number:width$}");
        cx.stdout.push(&number[number.len() - width..]);
        cx.stdout.push(if separator.is_empty() { b"\t" } else { separator });
        Ok(())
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
            let cells: Vec<_> =
                columns.iter().filter_map(|column| column.get(row).copied().or(self.merge.then_some(b""))).collect();
            let line = match &self.separator {
                Some(separator) => bstr::join(separator, cells),
                None if columns.len() == 1 => cells.concat(),
                None => lined_up(&cells, stride),
            };
            cx.stdout.push(" ".repeat(self.indent));
            self.print_number(cx, page * full + row + 1)?;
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

fn lined_up(cells: &[&[u8]], stride: usize) -> Vec<u8> {
    let (mut line, mut column) = (Vec::new(), 0);
    for (index, cell) in cells.iter().enumerate() {
        let start = index * stride;
        while column < start {
            let uses_tab = column + 1 < start && column / 8 < start / 8;
            line.push(if uses_tab { b'\t' } else { b' ' });
            column += if uses_tab { 8 - column % 8 } else { 1 };
        }
        let cell = &cell[..guest_text::utf8::offset_of(cell, stride - 1)];
        line.extend(cell);
        column += lines::width(cell);
    }
    line
}
