//! Diffs: find the [`changes`], [`select`] among them, and [`render`] what is left.

pub mod binary;
pub mod changes;
pub mod combined;
pub mod functions;
pub mod lines;
pub mod options;
pub mod paint;
pub mod patch;
mod patience;
pub mod rename;
pub mod stat;
mod words;

pub use changes::Change;
use options::Pickaxe;
pub use options::{Options, Parts};

use crate::prelude::*;

/// For `--find-copies-harder`: adds the `old` files that have not changed, which [`select`] drops again.
pub fn with_sources(
    mut changes: Vec<Change>,
    options: &Options,
    pathspec: &Pathspec,
    old: impl FnOnce() -> Result<Files>,
) -> Result<Vec<Change>> {
    if options.copies_unchanged && changes.iter().any(|it| it.status == if options.is_reversed { 'D' } else { 'A' }) {
        let mut files = old()?;
        changes.iter().for_each(|change| _ = files.remove(&change.path));
        for (path, item) in files.into_iter().filter(|(path, _)| pathspec.matches(path)) {
            changes.push(Change { status: '=', ..Change::new(&path, Some(item), Some(item)) });
        }
        changes.sort_by(|a, b| a.path.cmp(&b.path));
    }
    Ok(changes)
}

pub fn select(repo: &Repo, mut changes: Vec<Change>, options: &Options) -> Result<Vec<Change>> {
    changes.retain(|change| path::below(&change.path, &options.relative).is_some());
    if options.is_reversed {
        changes = changes.into_iter().map(|it| if it.status == '=' { it } else { it.reversed() }).collect();
    }
    if let Some(detection) = options.renames {
        changes = rename::detect(&repo.store, changes, detection)?;
    }
    changes.retain(|change| change.status != '=');
    if let Some(pickaxe) = &options.pickaxe {
        let found =
            changes.iter().map(|change| is_picked(repo, change, pickaxe, options)).collect::<Result<Vec<_>>>()?;
        let (keeps_all, mut found) = (options.pickaxe_keeps_all && found.contains(&true), found.into_iter());
        changes.retain(|_| found.next() == Some(true) || keeps_all);
    }
    let names_wanted = options.filter.contains(char::is_uppercase);
    changes.retain(|it| {
        (!names_wanted || options.filter.contains(it.status))
            && !options.filter.contains(it.status.to_ascii_lowercase())
    });
    for path in
        changes.iter_mut().flat_map(|it| [&mut it.path, &mut it.old_path]).filter(|_| !options.relative.is_empty())
    {
        *path = path::below(path, &options.relative).unwrap_or(path).into();
    }
    Ok(changes)
}

fn is_picked(repo: &Repo, change: &Change, pickaxe: &Pickaxe, options: &Options) -> Result<bool> {
    let is_read = !matches!(pickaxe, Pickaxe::Object(_));
    if is_read && change.is_passed_over(&repo.store) {
        return Ok(false);
    }
    let contents = if is_read { change.contents(&repo.store)? } else { Default::default() };
    match pickaxe {
        Pickaxe::Object(id) => Ok(change.old.iter().chain(&change.new).any(|item| item.id == *id)),
        Pickaxe::Count(regex) => Ok(regex.find_iter(&contents[0]).count() != regex.find_iter(&contents[1]).count()),
        Pickaxe::Lines(_) if patch::is_binary(repo, &change.path, &contents, options) => Ok(false),
        Pickaxe::Lines(regex) => {
            let (old, new) = (text::lines(&contents[0]), text::lines(&contents[1]));
            let edits = options.comparison.edits(&old, &new);
            let mut changed = edits.into_iter().flat_map(|edit| old[edit.old].iter().chain(&new[edit.new]));
            Ok(changed.any(|line| regex.is_match(line.strip_suffix(b"\n").unwrap_or(line)).unwrap_or(false)))
        }
    }
}

fn write_name(out: &mut Vec<u8>, repo: &Repo, change: &Change, options: &Options) {
    let (gap, end) = if options.ends_with_nul { ('\0', '\0') } else { ('\t', '\n') };
    let name = |path: &str| if options.ends_with_nul { path.into() } else { repo.quote(path) };
    if options.parts.raw {
        let (old, new) = (change.old.unwrap_or_default(), change.new.unwrap_or_default());
        let short = |id| repo.store.abbreviate(id, options.abbreviation.unwrap_or(repo.abbreviation()));
        let new_id = if change.is_unstored { Id::ZERO } else { new.id };
        put!(out, ":{:06o} {:06o} {} {} ", old.mode, new.mode, short(old.id), short(new_id));
    }
    match change.status {
        _ if options.parts.name_only => {}
        'R' | 'C' => put!(out, "{}{:03}{gap}{}{gap}", change.status, change.similarity, name(&change.old_path)),
        status => put!(out, "{status}{gap}"),
    }
    let is_plain = options.parts.name_only || matches!(change.status, 'R' | 'C');
    put!(out, "{}{end}", name(if is_plain { &change.path } else { &change.old_path }));
}

/// What is wrong with the white space of a line that is added.
pub fn whitespace_fault(line: &[u8]) -> Option<&'static str> {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    let indent = &line[..line.len() - line.trim_ascii_start().len()];
    match (line.last().is_some_and(u8::is_ascii_whitespace), indent.windows(2).any(|pair| pair == b" \t")) {
        (true, true) => Some("trailing whitespace, space before tab in indent"),
        (true, false) => Some("trailing whitespace"),
        (false, true) => Some("space before tab in indent"),
        (false, false) => None,
    }
}

fn write_faults(out: &mut Vec<u8>, repo: &Repo, change: &Change, options: &Options) -> Result {
    let (contents, path) = (change.contents(&repo.store)?, &change.path);
    if patch::is_binary(repo, path, &contents, options) {
        return Ok(());
    }
    let (old, new) = (text::lines(&contents[0]), text::lines(&contents[1]));
    for at in options.comparison.edits(&old, &new).into_iter().flat_map(|edit| edit.new) {
        let is_marker =
            |sign: &u8| new[at].starts_with(&[*sign; 7]) && new[at].get(7).is_some_and(u8::is_ascii_whitespace);
        if b"<=>|".iter().any(is_marker) {
            put!(out, "{path}:{}: leftover conflict marker\n", at + 1);
        }
        if let Some(fault) = whitespace_fault(new[at]) {
            put!(out, "{path}:{}: {fault}.\n+{}\n", at + 1, text::decode(new[at]).trim_end_matches('\n'));
        }
    }
    let blank_at_end = |lines: &[&[u8]]| lines.iter().rev().take_while(|line| line.trim_ascii().is_empty()).count();
    if blank_at_end(&new) > blank_at_end(&old) {
        put!(out, "{path}:{}: new blank line at EOF.\n", new.len() - blank_at_end(&new) + 1);
    }
    Ok(())
}

/// Hands `sink` the output in pieces of whole lines. `margin` is what a graph takes of each line.
pub fn render(
    repo: &Repo,
    changes: &[Change],
    options: &Options,
    margin: usize,
    sink: &mut dyn FnMut(&[u8]),
) -> Result {
    let (parts, mut out) = (options.parts, Vec::new());
    for change in changes {
        if parts.raw || parts.name_only || parts.name_status {
            write_name(&mut out, repo, change, options);
        } else if parts.check && !change.is_passed_over(&repo.store) {
            write_faults(&mut out, repo, change, options)?;
        }
    }
    if parts.stat || parts.numstat || parts.shortstat || parts.dirstat {
        let counts = stat::count(repo, changes, options)?;
        if parts.numstat {
            stat::write_numbers(&mut out, &counts, options);
        }
        if parts.stat && !counts.is_empty() {
            stat::write_table(&mut out, &counts, options.stat, margin);
        }
        if parts.shortstat && !counts.is_empty() {
            stat::write_total(&mut out, &counts);
        }
        if parts.dirstat {
            stat::write_directories(&mut out, repo, &counts, &options.dirstat)?;
        }
    }
    if parts.summary {
        stat::write_summary(&mut out, repo, changes);
    }
    if parts.patch && !out.is_empty() {
        out.push(if options.ends_with_nul { 0 } else { b'\n' });
    }
    for change in changes.iter().filter(|_| parts.patch) {
        let mut patch = Vec::new();
        patch::write(&mut patch, repo, change, options)?;
        out.extend(options.painted(patch));
        sink(&std::mem::take(&mut out));
    }
    sink(&out);
    Ok(())
}

pub fn print(repo: &Repo, changes: Vec<Change>, options: &Options) -> Result {
    render(repo, &select(repo, changes, options)?, options, 0, &mut output::write)
}

pub fn to_bytes(repo: &Repo, changes: Vec<Change>, options: &Options) -> Result<Vec<u8>> {
    let mut all = Vec::new();
    render(repo, &select(repo, changes, options)?, options, 0, &mut |piece| all.extend_from_slice(piece))?;
    Ok(all)
}

/// The same for two commits that make the same change in different places.
pub fn fingerprint(repo: &Repo, commit: &Commit) -> Result<Id> {
    let parts = Parts { patch: true, ..Parts::default() };
    let options = Options { parts, context: 3, has_binary_patches: true, ..Options::default() };
    let patch = to_bytes(repo, changes::of_commit(&repo.store, commit, &Pathspec::default())?, &options)?;
    let (lines, mut kept) = (text::lines(&patch), Vec::new());
    for (at, line) in lines.iter().enumerate() {
        // Only their ids tell one change to a withheld file from another.
        let is_withheld = lines.get(at + 1).is_some_and(|next| next.starts_with(b"Binary files "));
        if is_withheld || !(line.starts_with(b"@@") || line.starts_with(b"index ")) {
            kept.extend(line.iter().filter(|byte| !byte.is_ascii_whitespace()));
        }
    }
    Ok(Id::checksum(&kept))
}
