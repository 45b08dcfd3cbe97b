//! The details that `ls` prints before each name, lined up.

use guest_toolkit::prelude::*;

use super::settings::{Layout, Settings};
use super::{Item, Ls, grid, name};
use crate::common::{accounts, date, mode};

struct Detail {
    text: String,
    aligns_left: bool,
}

fn details(ls: &Ls, settings: &Settings, metadata: &Metadata) -> Vec<Detail> {
    let right = |text| Detail { text, aligns_left: false };
    let account = || match ls.numeric_uid_gid.is_set() {
        true => right(metadata.owner.to_string()),
        false => Detail { text: accounts::name_of(metadata.owner).into(), aligns_left: true },
    };
    let mut details = Vec::new();
    details.extend(ls.inode.then(|| right(metadata.inode.to_string())));
    details.extend(ls.size.then(|| right(settings.space_scale.show(metadata.blocks() * 512))));
    if settings.layout == Layout::Long {
        details.extend([right(mode::describe(metadata)), right(metadata.links.to_string())]);
        details.extend((!ls.long_without_owner.is_set()).then(account));
        details.extend((!ls.long_without_group.is_set() && !ls.no_group).then(account));
        details.push(right(settings.size_scale.show(metadata.size)));
    }
    details
}

/// Prints `items`, in columns that are also wide enough for `others`.
pub async fn print(cx: &Context, ls: &Ls, settings: &Settings, items: &[Item], others: &[Item]) -> Result {
    let rows: Vec<_> = items.iter().chain(others).map(|item| details(ls, settings, &item.metadata)).collect();
    let widest = |column: usize| {
        rows.iter().map(|row| row[column].text.len()).max().filter(|_| settings.layout != Layout::Commas).unwrap_or(0)
    };
    let widths: Vec<_> = (0..rows.first().map_or(0, Vec::len)).map(widest).collect();
    let clock = (settings.layout == Layout::Long).then(|| (cx.file_time(), guest_time::zone_of(cx)));
    let mut cells = Vec::new();
    for (item, row) in items.iter().zip(&rows) {
        let pad = |(Detail { text, aligns_left }, &width): (&Detail, &usize)| {
            if *aligns_left { format!("{text:width$} ") } else { format!("{text:>width$} ") }
        };
        let mut text = row.iter().zip(&widths).map(pad).collect::<String>().into_bytes();
        if let Some((now, zone)) = &clock {
            let time = (settings.time_of)(&item.metadata);
            text.extend(date::format(&settings.time_formats[usize::from(date::is_recent(time, *now))], time, zone));
            text.push(b' ');
        }
        let width = text.len() + name::append(item, settings, &mut text);
        cells.push(grid::Cell { text, width });
    }
    grid::print(&cx.stdout, &cells, settings);
    cx.stdout.drain().await
}
