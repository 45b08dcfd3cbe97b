//! `pr`.

use guest_toolkit::prelude::*;

use crate::common::{lines, operands};

const WIDEST: usize = 1 << 16;
const PAGE_LINES: usize = 66;

/// Print the lines of each FILE in columns. There are no page headers, so -t is required.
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
    #[operands(value = "FILE", default = "-")]
    files: Vec<BString>,
}

impl Command for Pr {
    async fn run(self, cx: &Context) -> Result {
        let count = if self.merge { self.files.len() } else { self.columns };
        if !self.omit_header {
            return Err(Error::usage("page headers are not supported; add -t"));
        }
        if count == 0 || self.width > WIDEST || count > self.width.div_ceil(2) {
            fail!("page width too narrow");
        }
        let mut texts = Vec::new();
        for name in &self.files {
            texts.push(operands::open(cx, name)?.read_to_end().await?);
        }
        let files: Vec<Vec<_>> = texts.iter().map(|text| lines::split(text, b'\n').collect()).collect();
        if self.merge {
            return self.print(cx, &files).await;
        }
        for page in files.iter().flat_map(|lines| lines.chunks(PAGE_LINES * count)) {
            let start = |column: usize| page.len() / count * column + column.min(page.len() % count);
            let column = |index| {
                if self.across {
                    page.iter().copied().skip(index).step_by(count).collect()
                } else {
                    page[start(index)..start(index + 1)].to_vec()
                }
            };
            self.print(cx, &(0..count).map(column).collect::<Vec<_>>()).await?;
        }
        Ok(())
    }
}

impl Pr {
    async fn print(&self, cx: &Context, columns: &[Vec<&[u8]>]) -> Result {
        let stride = (self.width + 1) / columns.len();
        for row in 0..columns.iter().map(Vec::len).max().unwrap_or(0) {
            let cells: Vec<_> =
                columns.iter().filter_map(|column| column.get(row).copied().or(self.merge.then_some(b""))).collect();
            let line = match &self.separator {
                Some(separator) => bstr::join(separator, cells),
                None if columns.len() == 1 => cells.concat(),
                None => lined_up(&cells, stride),
            };
            cx.stdout.write_all(&[&line[..], b"\n"].concat()).await?;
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
