//! `column`.

use guest_toolkit::prelude::*;

use crate::common::{lines, number};

/// Arrange the lines of the FILEs in columns, or with -t line up their fields.
#[derive(Args)]
pub struct Column {
    /// Make a table.
    #[flag(short = 't', long)]
    table: bool,
    /// Fields end at any of CHARS instead of at runs of blanks.
    #[flag(short = 's', long, value = "CHARS")]
    separator: Option<BString>,
    /// Put STRING between columns instead of two spaces.
    #[flag(short = 'o', long, value = "STRING", default = "  ".into())]
    output_separator: BString,
    /// Head the columns with these comma-separated names.
    #[flag(short = 'N', long, value = "NAMES")]
    table_columns: Option<BString>,
    /// Do not print those names.
    #[flag(short = 'd', long)]
    table_noheadings: bool,
    /// Make at most N columns; the last takes the rest of the line.
    #[flag(short = 'l', long, value = "N", default = usize::MAX)]
    table_columns_limit: usize,
    /// Align these columns, by number or name, to the right.
    #[flag(short = 'R', long, value = "COLUMNS")]
    table_right: BString,
    /// Leave out these columns.
    #[flag(short = 'H', long, value = "COLUMNS")]
    table_hide: BString,
    /// Print the table as JSON; needs -N.
    #[flag(short = 'J', long)]
    json: bool,
    /// Keep empty lines.
    #[flag(short = 'L', long)]
    keep_empty_lines: bool,
    /// Fill lines of WIDTH columns.
    #[flag(short = 'c', long, value = "WIDTH")]
    output_width: Option<usize>,
    /// Fill rows before columns.
    #[flag(short = 'x', long)]
    fillrows: bool,
    /// Put these columns first.
    #[flag(short = 'O', long, value = "COLUMNS")]
    table_order: BString,
    /// Call the table NAME in JSON.
    #[flag(short = 'n', long, value = "NAME", default = "table".into())]
    table_name: String,
    #[operands(value = "FILE", default = "-")]
    files: Vec<BString>,
}

impl Command for Column {
    async fn run(self, cx: &Context) -> Result {
        let mut texts = Vec::new();
        for mut input in self.files.iter().filter_map(|name| cx.open_or_report(name)) {
            texts.push(input.read_to_end().await?);
        }
        let all = texts.iter().flat_map(|text| lines::split(text, b'\n'));
        let entries: Vec<_> = all.filter(|line| self.keep_empty_lines || !line.trim_ascii().is_empty()).collect();
        if self.json {
            return self.print_json(cx, &entries);
        }
        if self.table && !entries.is_empty() {
            self.print_table(cx, &entries).await
        } else {
            self.print_list(cx, &entries).await
        }
    }
}

impl Column {
    fn fields<'l>(&self, mut rest: &'l [u8]) -> Vec<&'l [u8]> {
        let is_separator = |character: char| {
            self.separator
                .as_ref()
                .map_or(matches!(character, ' ' | '\t'), |set| set.chars().any(|own| own == character))
        };
        let mut fields = Vec::new();
        loop {
            if self.separator.is_none() {
                rest = rest.trim_start_with(is_separator);
            }
            let found = rest.char_indices().find(|&(.., character)| is_separator(character));
            let Some((start, end, _)) = found.filter(|_| fields.len() + 1 < self.table_columns_limit) else {
                fields.extend((self.separator.is_some() || !rest.is_empty()).then_some(rest));
                return fields;
            };
            fields.push(&rest[..start]);
            rest = &rest[end..];
        }
    }

    fn print_json(&self, cx: &Context, entries: &[&[u8]]) -> Result {
        let Some(names) = &self.table_columns else { fail!("option --table-columns required for --json") };
        let object = |line: &&[u8]| {
            let values = self
                .fields(line)
                .into_iter()
                .map(|field| (!field.is_empty()).then(|| field.to_str_lossy()))
                .chain(std::iter::repeat(None));
            names.to_str_lossy().split(',').map(str::to_lowercase).zip(values).collect::<serde_json::Value>()
        };
        let table = serde_json::json!({self.table_name.to_lowercase(): entries.iter().map(object).collect::<Vec<_>>()});
        // util-linux indents by three, and puts each object after the brace that closes the one before.
        let indent = |line: &str| " ".repeat((line.len() - line.trim_start().len()) / 2) + line + "\n";
        cx.stdout.push(format!("{table:#}").lines().map(indent).collect::<String>().replace("},\n      {", "},{"));
        Ok(())
    }

    async fn print_table(&self, cx: &Context, entries: &[&[u8]]) -> Result {
        let names: Vec<_> = self.table_columns.iter().flat_map(|names| names.split_str(",")).collect();
        let heading = (!names.is_empty() && !self.table_noheadings).then(|| names.clone());
        let rows: Vec<_> = heading.into_iter().chain(entries.iter().map(|line| self.fields(line))).collect();
        let mut widths = vec![0; rows.iter().map(Vec::len).max().unwrap_or(0)];
        for row in &rows {
            widths.iter_mut().zip(row).for_each(|(width, cell)| *width = lines::width(cell).max(*width));
        }
        let (right, hidden) =
            (chosen(&self.table_right, &names, widths.len())?, chosen(&self.table_hide, &names, widths.len())?);
        let mut shown: Vec<_> = (0..widths.len()).filter(|&column| !hidden[column]).collect();
        for item in self.table_order.rsplit_str(",").filter(|item| !item.is_empty()) {
            let is_named = chosen(item, &names, widths.len())?;
            shown.sort_by_key(|&column| !is_named[column]);
        }
        for row in &rows {
            for &column in &shown {
                let (cell, is_last) = (row.get(column).copied().unwrap_or_default(), shown.last() == Some(&column));
                let padding = b" ".repeat(if is_last && (!right[column] || cell.is_empty()) {
                    0
                } else {
                    widths[column] - lines::width(cell)
                });
                cx.stdout.push(if right[column] { [&padding, cell] } else { [cell, &padding] }.concat());
                cx.stdout.write_all(if is_last { b"\n" } else { &self.output_separator }).await?;
            }
        }
        Ok(())
    }

    async fn print_list(&self, cx: &Context, entries: &[&[u8]]) -> Result {
        let line_width = self
            .output_width
            .or_else(|| cx.env().get("COLUMNS").and_then(number::whole).map(number::clamp))
            .unwrap_or(80);
        let tabs = entries.iter().map(|entry| lines::width(entry) / 8 + 1).max().unwrap_or(1);
        let columns = (line_width / 8 / tabs).max(1);
        let rows = entries.len().div_ceil(columns);
        for row in 0..rows {
            let (first, stride) = if self.fillrows { (row * columns, 1) } else { (row, rows) };
            let mut gap = 0;
            for entry in entries[first..].iter().step_by(stride).take(columns) {
                cx.stdout.push([&b"\t".repeat(gap), *entry].concat());
                gap = tabs - lines::width(entry) / 8;
            }
            cx.stdout.write_all(b"\n").await?;
        }
        Ok(())
    }
}

/// For each column, whether `list` names it.
fn chosen(list: &[u8], names: &[&[u8]], count: usize) -> Result<Vec<bool>> {
    let mut chosen = vec![list == b"0"; count];
    for item in list.split_str(",").filter(|item| !item.is_empty() && *item != b"0") {
        let by_number = || number::clamp(number::whole(item)?).checked_sub(1);
        let column =
            names.iter().position(|name| *name == item).or_else(by_number).and_then(|index| chosen.get_mut(index));
        *column.ok_or_else(|| format!("undefined column name '{}'", item.as_bstr()))? = true;
    }
    Ok(chosen)
}
