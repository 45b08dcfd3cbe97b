//! Arranges the entries of `ls` on lines.

use guest_toolkit::prelude::*;

use super::settings::{Layout, Settings};

const GAP: usize = 2;
const MOST_COLUMNS: usize = 1000;

pub struct Cell {
    pub text: Vec<u8>,
    pub width: usize,
}

pub fn print(out: &Writer, cells: &[Cell], settings: &Settings) {
    match settings.layout {
        _ if cells.is_empty() => {}
        Layout::Long | Layout::Lines => {
            cells.iter().for_each(|cell| out.push([&cell.text[..], &[settings.line_end as u8]].concat()))
        }
        Layout::Commas => print_run(out, cells, ",", settings.width),
        _ if settings.width == 0 => print_run(out, cells, " ", 0),
        layout => print_grid(out, cells, layout == Layout::Columns, settings.width),
    }
}

fn print_run(out: &Writer, cells: &[Cell], separator: &str, line_width: usize) {
    let mut column = 0;
    for (index, cell) in cells.iter().enumerate() {
        if index > 0 {
            let fits = line_width == 0 || column + GAP + cell.width < line_width;
            write!(out, "{separator}{}", if fits { ' ' } else { '\n' });
            column = if fits { column + GAP } else { 0 };
        }
        out.push(&cell.text);
        column += cell.width;
    }
    out.push("\n");
}

fn print_grid(out: &Writer, cells: &[Cell], goes_down: bool, line_width: usize) {
    let column_of =
        |index: usize, count: usize| if goes_down { index / cells.len().div_ceil(count) } else { index % count };
    let widths_for = |count: usize| {
        let mut widths = vec![1 + GAP; count];
        for (index, cell) in cells.iter().enumerate() {
            let column = column_of(index, count);
            widths[column] = widths[column].max(cell.width + if column + 1 == count { 0 } else { GAP });
        }
        widths
    };
    let most = cells.len().min(line_width.div_ceil(1 + GAP)).min(MOST_COLUMNS);
    let widths =
        (2..=most).rev().map(widths_for).find(|widths| widths.iter().sum::<usize>() < line_width).unwrap_or(vec![0]);
    let row_count = cells.len().div_ceil(widths.len());
    for row in 0..row_count {
        let (first, stride) = if goes_down { (row, row_count) } else { (row * widths.len(), 1) };
        let (mut column, mut start) = (0, 0);
        for (cell, width) in cells[first..].iter().step_by(stride).zip(&widths) {
            pad(out, column, start);
            out.push(&cell.text);
            (column, start) = (start + cell.width, start + width);
        }
        out.push("\n");
    }
}

/// Uses tabs where they save a character.
fn pad(out: &Writer, mut column: usize, wanted: usize) {
    while column < wanted {
        let uses_tab = wanted / 8 > (column + 1) / 8;
        out.push(if uses_tab { "\t" } else { " " });
        column += if uses_tab { 8 - column % 8 } else { 1 };
    }
}
