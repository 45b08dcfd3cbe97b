//! `column`.

use guest_toolkit::prelude::*;

use crate::common::{lines, number};
use std::borrow::Cow;
use std::collections::BTreeMap;

type Row<'l> = Vec<Cow<'l, [u8]>>;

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
    /// Cut these columns if the table is too wide.
    #[flag(short = 'T', long, value = "COLUMNS")]
    table_truncate: BString,
    /// Break them over several lines instead.
    #[flag(short = 'W', long, value = "COLUMNS")]
    table_wrap: BString,
    /// Draw a tree in this column; needs -i and -p.
    #[flag(short = 'r', long, value = "COLUMN")]
    tree: Option<BString>,
    /// The column that names each row.
    #[flag(short = 'i', long, value = "COLUMN")]
    tree_id: BString,
    /// The column that names its parent.
    #[flag(short = 'p', long, value = "COLUMN")]
    tree_parent: BString,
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
        if self.tree.is_some() && (self.json || self.tree_id.is_empty() || self.tree_parent.is_empty()) {
            fail!("--tree needs --tree-id and --tree-parent, and is not supported with --json");
        }
        if self.json {
            return self.print_json(cx, &entries);
        }
        if (self.table || self.tree.is_some()) && !entries.is_empty() {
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
        let mut rows: Vec<Row> =
            entries.iter().map(|line| self.fields(line).into_iter().map(Cow::from).collect()).collect();
        let count = rows.iter().map(Vec::len).chain(heading.as_ref().map(Vec::len)).max().unwrap_or(0);
        if let Some(tree) = &self.tree {
            let find = |name| Ok::<_, Error>(chosen(name, &names, count)?.iter().position(|it| *it).unwrap_or(0));
            rows = as_tree(cx, rows, [find(tree)?, find(&self.tree_id)?, find(&self.tree_parent)?]).await;
        }
        rows.splice(..0, heading.map(|names| names.into_iter().map(Cow::from).collect()));
        let mut widths = vec![0; count];
        for row in &rows {
            cx.tick((row.iter().map(|cell| 1 + cell.len() / 16).sum::<usize>()) as u32).await;
            widths.iter_mut().zip(row).for_each(|(width, cell)| *width = lines::width(cell).max(*width));
        }
        let (right, hidden) =
            (chosen(&self.table_right, &names, widths.len())?, chosen(&self.table_hide, &names, widths.len())?);
        let mut shown: Vec<_> = (0..widths.len()).filter(|&column| !hidden[column]).collect();
        for item in self.table_order.rsplit_str(",").filter(|item| !item.is_empty()) {
            let is_named = chosen(item, &names, widths.len())?;
            shown.sort_by_key(|&column| !is_named[column]);
        }
        let (cut, wrapped) = (chosen(&self.table_truncate, &names, count)?, chosen(&self.table_wrap, &names, count)?);
        let gaps = lines::width(&self.output_separator) * shown.len().saturating_sub(1);
        let total = shown.iter().map(|&column| widths[column]).sum::<usize>() + gaps;
        let mut excess = total.saturating_sub(self.line_width(cx));
        let least = |column: usize| names.get(column).map_or(0, |name| lines::width(name)).max(1);
        let mut yielding: Vec<_> = shown.iter().copied().filter(|&column| cut[column] || wrapped[column]).collect();
        while excess > 0 && !yielding.is_empty() {
            yielding.retain(|&column| widths[column] > least(column));
            for &column in yielding.iter().take(excess) {
                widths[column] -= 1;
                excess -= 1;
            }
            cx.tick(1).await;
        }
        for row in &rows {
            let mut rest: Vec<&[u8]> =
                shown.iter().map(|&column| row.get(column).map_or(&[][..], |cell| cell)).collect();
            loop {
                for (&column, rest) in shown.iter().zip(&mut rest) {
                    let length =
                        if cut[column] || wrapped[column] { fitting(rest, widths[column]) } else { rest.len() };
                    let (cell, more) = rest.split_at(length);
                    *rest = if wrapped[column] { more } else { &[] };
                    let is_last = shown.last() == Some(&column);
                    let is_padded = !is_last || (right[column] && !cell.is_empty());
                    let padding =
                        b" ".repeat(if is_padded { widths[column].saturating_sub(lines::width(cell)) } else { 0 });
                    cx.stdout.push(if right[column] { [&padding, cell] } else { [cell, &padding] }.concat());
                    cx.stdout.write_all(if is_last { b"\n" } else { &self.output_separator }).await?;
                }
                if rest.iter().all(|rest| rest.is_empty()) {
                    break;
                }
            }
        }
        Ok(())
    }

    fn line_width(&self, cx: &Context) -> usize {
        self.output_width.or_else(|| cx.env().get("COLUMNS").and_then(number::whole).map(number::clamp)).unwrap_or(80)
    }

    async fn print_list(&self, cx: &Context, entries: &[&[u8]]) -> Result {
        let tabs = entries.iter().map(|entry| lines::width(entry) / 8 + 1).max().unwrap_or(1);
        let columns = (self.line_width(cx) / 8 / tabs).max(1);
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

/// How many bytes of `text` fit in `width`. At least one character does, so that wrapping ends.
fn fitting(text: &[u8], width: usize) -> usize {
    let mut used = 0;
    let too_far = text.char_indices().find(|&(start, _, character)| {
        used += lines::character_width(character);
        used > width && start > 0
    });
    too_far.map_or(text.len(), |(start, ..)| start)
}

/// Puts each row under its parent. Of rows that form a loop, the first counts as a root.
async fn as_tree<'l>(cx: &Context, mut rows: Vec<Row<'l>>, [drawn, id, parent]: [usize; 3]) -> Vec<Row<'l>> {
    let by_id: BTreeMap<_, _> = rows.iter().enumerate().filter_map(|(at, row)| Some((row.get(id)?, at))).collect();
    let (mut children, mut roots) = (vec![Vec::new(); rows.len()], Vec::new());
    for (at, row) in rows.iter().enumerate() {
        row.get(parent).and_then(|name| by_id.get(name)).map_or(&mut roots, |&above| &mut children[above]).push(at);
    }
    let (mut is_placed, mut ordered) = (vec![false; rows.len()], Vec::new());
    for root in roots.into_iter().chain(0..rows.len()) {
        let mut pending = vec![(root, String::new(), String::new())];
        while let Some((at, own, inherited)) = pending.pop() {
            if std::mem::replace(&mut is_placed[at], true) {
                continue;
            }
            let below = children[at].iter().rev().filter(|&&child| !is_placed[child]);
            for (from_last, &child) in below.enumerate() {
                let (branch, through) = if from_last == 0 { ("└─", "  ") } else { ("├─", "│ ") };
                pending.push((child, inherited.clone() + branch, inherited.clone() + through));
            }
            let mut row = std::mem::take(&mut rows[at]);
            row.resize(row.len().max(drawn + 1), Cow::default());
            row[drawn] = [own.as_bytes(), &row[drawn]].concat().into();
            ordered.push(row);
            cx.tick(1 + (own.len() / 16) as u32).await;
        }
    }
    ordered
}
