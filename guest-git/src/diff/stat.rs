//! `--stat` and the other summaries.

use super::options::StatLayout;
use super::{Change, Options, patch};
use crate::prelude::*;

pub struct Count<'a> {
    pub change: &'a Change,
    pub name: String,
    /// In bytes for a binary file, and otherwise in lines.
    pub added: usize,
    pub removed: usize,
    pub is_binary: bool,
}

/// `dir/{old => new}/file`.
fn display_name(repo: &Repo, change: &Change) -> String {
    let (old, new) = (&change.old_path, &change.path);
    if old == new {
        return repo.quote(new);
    } else if repo.quote(old) != *old || repo.quote(new) != *new {
        return format!("{} => {}", repo.quote(old), repo.quote(new));
    }
    let pairs = old.bytes().zip(new.bytes()).take_while(|(a, b)| a == b);
    let start = pairs.enumerate().filter(|(_, (byte, _))| *byte == b'/').last().map_or(0, |(at, _)| at + 1);
    // The slash that ends the common start may also begin the common end.
    let backwards = |path: &'_ str| path[start.saturating_sub(1)..].bytes().rev().collect::<Vec<_>>();
    let pairs = backwards(old).into_iter().zip(backwards(new)).take_while(|(a, b)| a == b);
    let end = pairs.enumerate().filter(|(_, (byte, _))| *byte == b'/').last().map_or(0, |(at, _)| at + 1);
    let middle = |path: &str| path.get(start..path.len() - end).unwrap_or_default().to_owned();
    match start + end {
        0 => format!("{old} => {new}"),
        _ => format!("{}{{{} => {}}}{}", &old[..start], middle(old), middle(new), &old[old.len() - end..]),
    }
}

pub fn count<'a>(repo: &Repo, changes: &'a [Change], options: &Options) -> Result<Vec<Count<'a>>> {
    let mut counts = Vec::new();
    for change in changes {
        let (old, new) = (change.old.unwrap_or_default(), change.new.unwrap_or_default());
        let is_withheld = change.is_passed_over(&repo.store);
        let contents = if is_withheld { Default::default() } else { change.contents(&repo.store)? };
        let is_binary = is_withheld || patch::is_binary(repo, &change.path, &contents, options);
        let (removed, added) = match is_binary {
            _ if old.id == new.id => (0, 0),
            true => (contents[0].len(), contents[1].len()),
            false => {
                let edits = patch::edits(&text::lines(&contents[0]), &text::lines(&contents[1]), options);
                (edits.iter().map(|edit| edit.old.len()).sum(), edits.iter().map(|edit| edit.new.len()).sum())
            }
        };
        if added + removed > 0 || is_withheld || change.status != 'M' || old.mode != new.mode {
            let name = match change.status {
                _ if !options.is_outside_index => display_name(repo, change),
                'A' => display_name(repo, &Change { old_path: "/dev/null".into(), ..change.clone() }),
                'D' => display_name(repo, &Change { path: "/dev/null".into(), ..change.clone() }),
                _ => display_name(repo, change),
            };
            counts.push(Count { change, name, added, removed, is_binary });
        }
    }
    Ok(counts)
}

pub fn write_numbers(out: &mut Vec<u8>, counts: &[Count], options: &Options) {
    for Count { change, name, added, removed, is_binary } in counts {
        if *is_binary {
            put!(out, "-\t-\t")
        } else {
            put!(out, "{added}\t{removed}\t")
        }
        match options.ends_with_nul {
            true if change.old_path != change.path => put!(out, "\0{}\0{}\0", change.old_path, change.path),
            true => put!(out, "{}\0", change.path),
            false => put!(out, "{name}\n"),
        }
    }
}

pub fn write_total(out: &mut Vec<u8>, counts: &[Count]) {
    let texts = || counts.iter().filter(|count| !count.is_binary);
    let (added, removed) = (texts().map(|it| it.added).sum(), texts().map(|it| it.removed).sum());
    let files = counts.iter().filter(|count| count.change.status != 'U').count();
    put!(out, " {} changed", text::count(files, "file"));
    if files > 0 && (added > 0 || removed == 0) {
        put!(out, ", {}(+)", text::count(added, "insertion"));
    }
    if files > 0 && (removed > 0 || added == 0) {
        put!(out, ", {}(-)", text::count(removed, "deletion"));
    }
    out.push(b'\n');
}

fn compact_note(change: &Change) -> &'static str {
    match (change.old.map(|item| item.mode), change.new.map(|item| item.mode)) {
        (None, Some(tree::EXECUTABLE)) => " (new +x)",
        (None, Some(tree::LINK)) => " (new +l)",
        (None, Some(_)) => " (new)",
        (Some(_), None) => " (gone)",
        (Some(tree::FILE), Some(tree::EXECUTABLE)) => " (mode +x)",
        (Some(tree::EXECUTABLE), Some(tree::FILE)) => " (mode -x)",
        _ => "",
    }
}

fn fit(name: &str, columns: usize) -> String {
    if text::width(name) <= columns {
        return text::pad(name, columns);
    }
    let mut tails = name.char_indices().map(|(at, _)| &name[at..]);
    let tail = tails.find(|tail| text::width(tail) + 3 <= columns).unwrap_or_default();
    text::pad(&format!("...{}", &tail[tail.find('/').unwrap_or(0)..]), columns)
}

/// `margin` is what a graph takes of each line.
pub fn write_table(out: &mut Vec<u8>, all: &[Count], layout: StatLayout, margin: usize) {
    const PUNCTUATION: usize = 6;
    let counts = &all[..layout.count.unwrap_or(usize::MAX).min(all.len())];
    let name =
        |count: &Count| [count.name.as_str(), if layout.is_compact { compact_note(count.change) } else { "" }].concat();
    let sizes = |count: &Count| format!("{} -> {} bytes", count.removed, count.added);
    let most = counts.iter().filter(|it| !it.is_binary).map(|it| it.added + it.removed).max().unwrap_or(0);
    let widest_sizes = counts.iter().filter(|it| it.is_binary).map(|it| sizes(it).len()).max();
    let digits = most.to_string().len().max(widest_sizes.map_or(0, |_| "Bin".len()));
    let total = layout.width.unwrap_or(80_usize.saturating_sub(margin)).max(16 + PUNCTUATION + digits);
    let room = total - digits - PUNCTUATION;
    let mut names =
        counts.iter().map(|it| text::width(&name(it))).max().unwrap_or(0).min(layout.name_width.unwrap_or(usize::MAX));
    let mut bars = most.max(widest_sizes.unwrap_or(0)).min(layout.graph_width.unwrap_or(usize::MAX));
    if names + bars > room {
        let share = (total * 3 / 8).saturating_sub(digits + PUNCTUATION);
        bars = if bars > share { share.max(6) } else { bars };
        names = names.min(room - bars);
        bars = room - names;
    }
    let scale = |lines: usize| {
        if lines == 0 { 0 } else { 1 + (lines as u64 * bars.saturating_sub(1) as u64 / most as u64) as usize }
    };
    for count in counts {
        put!(out, " {} | ", fit(&name(count), names));
        let (mut added, mut removed) = (count.added, count.removed);
        let changed = added + removed;
        if count.change.status == 'U' {
            put!(out, "Unmerged\n");
        } else if count.is_binary {
            let (old, new) = (layout.painter.paint(color::RED, removed), layout.painter.paint(color::GREEN, added));
            let sizes = if changed > 0 { format!(" {old} -> {new} bytes") } else { String::new() };
            put!(out, "{:>digits$}{sizes}\n", "Bin");
        } else {
            if bars <= most {
                let length = scale(changed).max(usize::from(added > 0) + usize::from(removed > 0));
                added = if added < removed { scale(added) } else { length - scale(removed) };
                removed = length - added;
            }
            put!(
                out,
                "{changed:>digits$}{}{}{}\n",
                if changed > 0 { " " } else { "" },
                layout.painter.paint_any(color::GREEN, &"+".repeat(added)),
                layout.painter.paint_any(color::RED, &"-".repeat(removed))
            );
        }
    }
    if counts.len() < all.len() {
        put!(out, " ...\n");
    }
    write_total(out, all);
}

pub fn write_summary(out: &mut Vec<u8>, repo: &Repo, changes: &[Change]) {
    for change in changes {
        let (old, new) = (change.old.unwrap_or_default().mode, change.new.unwrap_or_default().mode);
        let name = display_name(repo, change);
        match change.status {
            'A' => put!(out, " create mode {new:06o} {name}\n"),
            'D' => put!(out, " delete mode {old:06o} {name}\n"),
            'R' | 'C' => {
                put!(
                    out,
                    " {} {name} ({}%)\n",
                    if change.status == 'R' { "rename" } else { "copy" },
                    change.similarity
                );
                if old != new {
                    put!(out, " mode change {old:06o} => {new:06o}\n");
                }
            }
            _ if old != new => put!(out, " mode change {old:06o} => {new:06o} {name}\n"),
            _ => {}
        }
    }
}

/// Each directory's share of the change. `parameters` are those of `--dirstat`.
pub fn write_directories(out: &mut Vec<u8>, repo: &Repo, counts: &[Count], parameters: &str) -> Result {
    let has = |name| parameters.split(',').any(|it| it == name);
    let least = parameters.split(',').find_map(|it| it.parse::<f64>().ok()).unwrap_or(3.0);
    let mut weights = BTreeMap::new();
    for count in counts {
        let weight = match () {
            () if has("files") || count.change.is_passed_over(&repo.store) => 1,
            () if has("lines") => (count.added + count.removed).div_ceil(if count.is_binary { 64 } else { 1 }),
            () => {
                let contents = count.change.contents(&repo.store)?;
                let mut balance = HashMap::<&[u8], i64>::new();
                for (data, sign) in contents.iter().zip([-1, 1]) {
                    text::lines(data)
                        .into_iter()
                        .for_each(|line| *balance.entry(line).or_default() += sign * line.len() as i64);
                }
                balance.values().map(|bytes| bytes.unsigned_abs() as usize).sum()
            }
        };
        weights.insert(count.change.path.clone(), weight as u64);
    }
    let total = weights.values().sum::<u64>().max(1);
    let directories: BTreeSet<_> = counts.iter().flat_map(|it| path::ancestors(&it.change.path)).collect();
    let mut directories = Vec::from_iter(directories);
    // Each comes after those that are in it.
    directories.sort_by_key(|directory| format!("{directory}/\u{10ffff}"));
    for directory in directories {
        let inside: Vec<_> = tree::inside(&weights, directory).map(|(path, weight)| (path.clone(), *weight)).collect();
        let child = |path: &'_ str| path[directory.len() + 1..].split_once('/').map(|(name, _)| name.to_owned());
        let is_one_subdirectory =
            inside.iter().all(|(path, _)| child(path).is_some() && child(path) == child(&inside[0].0));
        let thousandths = inside.iter().map(|(_, weight)| weight).sum::<u64>() * 1000 / total;
        if thousandths > 0 && !is_one_subdirectory && thousandths as f64 >= least * 10.0 {
            put!(out, "{:4}.{}% {directory}/\n", thousandths / 10, thousandths % 10);
            inside.into_iter().filter(|_| !has("cumulative")).for_each(|(path, _)| _ = weights.insert(path, 0));
        }
    }
    Ok(())
}
