//! One file's part of a patch.

use std::ops::Range;

use super::functions::Functions;
use super::lines::Edit;
use super::{Change, Options, binary};
use crate::prelude::*;

const MAX_HEADING: usize = 80;

pub fn is_binary(repo: &Repo, path: &str, contents: &[Rc<Vec<u8>>], options: &Options) -> bool {
    !options.treats_as_text
        && match work::attributes::get(repo, path, "diff").as_deref() {
            Some("unset") => true,
            Some("set") => false,
            _ => contents.iter().any(|data| text::is_binary(data)),
        }
}

/// The edits, without those that are ignored and lie apart from any other.
pub fn edits(old: &[&[u8]], new: &[&[u8]], options: &Options) -> Vec<Edit> {
    let is_ignored = |line: &&[u8]| {
        (options.ignores_blank_lines && matches!(&*options.comparison.whitespace.strip(line), b"" | b"\n"))
            || options.ignored_lines.as_ref().is_some_and(|regex| regex.is_match(line).unwrap_or(false))
    };
    let matters = |edit: &Edit| !old[edit.old.clone()].iter().chain(&new[edit.new.clone()]).all(is_ignored);
    let edits = options.comparison.edits(old, new);
    let groups = edits.chunk_by(|a, b| b.old.start - a.old.end < options.context);
    groups.filter(|group| group.iter().any(matters)).flatten().cloned().collect()
}

fn position(range: &Range<usize>) -> String {
    match range.len() {
        0 => format!("{},0", range.start),
        1 => format!("{}", range.start + 1),
        length => format!("{},{length}", range.start + 1),
    }
}

pub fn write_lines(out: &mut Vec<u8>, sign: u8, lines: &[&[u8]]) {
    for line in lines {
        out.push(sign);
        out.extend_from_slice(line);
        if !line.ends_with(b"\n") {
            out.extend_from_slice(b"\n\\ No newline at end of file\n");
        }
    }
}

/// The end of a hunk's first line.
pub fn write_heading(out: &mut Vec<u8>, heading: Option<&[u8]>) {
    if let Some(heading) = heading {
        let cut = heading[..heading.len().min(MAX_HEADING)].trim_ascii_end();
        put!(out, " {}", cut.utf8_chunks().next().map_or("", |chunk| chunk.valid()));
    }
    out.push(b'\n');
}

pub fn write_hunks(out: &mut Vec<u8>, old: &[u8], new: &[u8], functions: &Functions, options: &Options) -> Result {
    let (old, new) = (text::lines(old), text::lines(new));
    let reach = |edit: &Edit| {
        let usual = edit.old.start.saturating_sub(options.context)..(edit.old.end + options.context).min(old.len());
        let whole = if options.shows_functions { functions.around(&old, edit.old.clone()) } else { usual.clone() };
        usual.start.min(whole.start)..usual.end.max(whole.end)
    };
    let (edits, mut heading, mut searched) = (edits(&old, &new, options), None, 0);
    for group in edits.chunk_by(|a, b| reach(b).start <= reach(a).end + options.gap) {
        let (first, last) = (&group[0], &group[group.len() - 1]);
        let before = (first.old.start - reach(first).start).min(first.new.start);
        let after = (reach(last).end - last.old.end).min(new.len() - last.new.end);
        let (from, to) =
            (first.old.start - before..last.old.end + after, first.new.start - before..last.new.end + after);
        heading =
            old[searched.min(from.start)..from.start].iter().rev().find_map(|it| functions.heading(it)).or(heading);
        searched = from.start;
        put!(out, "@@ -{} +{} @@", position(&from), position(&to));
        write_heading(out, heading);
        let mut shown = to.start;
        let write_context = |out: &mut Vec<u8>, lines: &[&[u8]]| match &options.words {
            Some(words) => words.write_context(out, lines),
            None => write_lines(out, b' ', lines),
        };
        for edit in group {
            let (removed, added) = (&old[edit.old.clone()], &new[edit.new.clone()]);
            write_context(out, &new[shown..edit.new.start]);
            if let Some(words) = &options.words {
                words.write_edit(out, removed, added)?;
            } else {
                write_lines(out, b'-', removed);
                write_lines(out, b'+', added);
            }
            shown = edit.new.end;
        }
        write_context(out, &new[shown..to.end]);
    }
    Ok(())
}

fn converted(repo: &Repo, change: &Change, options: &Options) -> Result<[Rc<Vec<u8>>; 2]> {
    let mut contents = change.contents(&repo.store)?;
    let driver = work::attributes::get(repo, &change.path, "diff").filter(|_| options.converts_text);
    if let Some(command) = driver.and_then(|driver| repo.config.get(&format!("diff.{driver}.textconv"))) {
        for data in contents.iter_mut().filter(|data| !data.is_empty()) {
            let Some(text) = process::filter(&format!("{command} /dev/stdin"), data)? else {
                fatal!("unable to read files to diff")
            };
            *data = text.into();
        }
    }
    Ok(contents)
}

pub fn write(out: &mut Vec<u8>, repo: &Repo, change: &Change, options: &Options) -> Result {
    if change.status == 'U' {
        put!(out, "* Unmerged path {}\n", change.path);
        return Ok(());
    } else if change.status == 'T' {
        write(out, repo, &Change::new(&change.path, change.old, None), options)?;
        return write(out, repo, &Change::new(&change.path, None, change.new), options);
    }
    let name =
        |side: usize, path: &str| repo.quote(&format!("{}{}", options.prefixes[side], path.trim_start_matches('/')));
    let (old_name, new_name) = (name(0, &change.old_path), name(1, &change.path));
    let (old, new) = (change.old.unwrap_or_default(), change.new.unwrap_or_default());
    let mut notes = match change.status {
        'A' => format!("new file mode {:06o}\n", new.mode),
        'D' => format!("deleted file mode {:06o}\n", old.mode),
        _ if old.mode != new.mode => format!("old mode {:06o}\nnew mode {:06o}\n", old.mode, new.mode),
        _ => String::new(),
    };
    if let status @ ('R' | 'C') = change.status {
        let verb = if status == 'R' { "rename" } else { "copy" };
        let (from, to) = (repo.quote(&change.old_path), repo.quote(&change.path));
        notes += &format!("similarity index {}%\n{verb} from {from}\n{verb} to {to}\n", change.similarity);
    }
    let (mut body, mut index) = (Vec::new(), String::new());
    if old.id != new.id {
        let is_withheld = change.is_passed_over(&repo.store);
        let contents = if is_withheld { Default::default() } else { converted(repo, change, options)? };
        let is_binary = is_withheld || is_binary(repo, &change.path, &contents, options);
        let is_full = options.has_full_index || (is_binary && options.has_binary_patches);
        let length =
            if is_full { 40 } else { options.abbreviation.filter(|it| *it < 40).unwrap_or(repo.abbreviation()) };
        let mode = if old.mode == new.mode { format!(" {:06o}", old.mode) } else { String::new() };
        index = format!(
            "index {}..{}{mode}\n",
            repo.store.abbreviate(old.id, length),
            repo.store.abbreviate(new.id, length)
        );
        let (from, to) = (change.old.map_or("/dev/null", |_| &old_name), change.new.map_or("/dev/null", |_| &new_name));
        let mut hunks = Vec::new();
        match is_binary {
            _ if options.omits_deleted && change.status == 'D' => {}
            true if options.has_binary_patches && !is_withheld => binary::write(&mut body, &repo.store, &contents)?,
            true => put!(body, "Binary files {from} and {to} differ\n"),
            false => write_hunks(&mut hunks, &contents[0], &contents[1], &Functions::of(repo, &change.path)?, options)?,
        }
        if !hunks.is_empty() {
            let tab = |name: &str| if name.contains(' ') { "\t" } else { "" };
            put!(body, "--- {from}{}\n+++ {to}{}\n", tab(from), tab(to));
            body.append(&mut hunks);
        }
    }
    if !notes.is_empty() || !body.is_empty() {
        put!(out, "diff --git {old_name} {new_name}\n{notes}{index}");
        out.append(&mut body);
    }
    Ok(())
}
