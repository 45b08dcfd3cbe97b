//! `log -L`: the history of a range of lines.

use std::ops::Range;

use crate::diff::functions::Functions;
use crate::diff::lines::{Comparison, Edit};
use crate::diff::patch::{write_heading, write_lines};
use crate::history::walk::{Order, Walk};
use crate::prelude::*;

/// Where these lines were before the edits, and the edits that touch them.
fn trace(range: &Range<usize>, edits: &[Edit]) -> (Range<usize>, Vec<Edit>) {
    let touching: Vec<_> =
        edits.iter().filter(|it| it.new.start < range.end && it.new.end > range.start).cloned().collect();
    let shifted = |line: usize, limit: usize| {
        edits.iter().rfind(|it| it.new.end <= limit).map_or(line, |it| line + it.old.end - it.new.end)
    };
    let start = touching.first().filter(|it| it.new.start <= range.start).map(|it| it.old.start);
    let end = touching.last().filter(|it| it.new.end >= range.end).map(|it| it.old.end);
    (
        start.unwrap_or_else(|| shifted(range.start, range.start))
            ..end.unwrap_or_else(|| shifted(range.end, range.end - 1)),
        touching,
    )
}

/// The patch of each commit that changed the lines.
pub fn patches(repo: &Repo, specs: &[&str], walk: &Walk) -> Result<HashMap<Id, Vec<u8>>> {
    let store = &repo.store;
    let (Some((spec, name)), &[tip]) =
        (specs.first().filter(|_| specs.len() == 1).and_then(|it| it.rsplit_once(':')), &walk.tips[..])
    else {
        fatal!("this git follows one -L<start>,<end>:<file> from one commit")
    };
    let path = repo.tracked_path(name)?;
    let Some(item) = tree::find(store, store.commit(tip)?.tree, &path)? else {
        fatal!("There is no path {path} in the commit")
    };
    let range = super::line_range::parse(repo, spec, &path, &text::lines(&store.blob(item.id)?))?;
    let (mut pending, mut patches) = (HashMap::<_, _>::from([(tip, (path, item, range))]), HashMap::new());
    Walk { order: Order::Topological, ..walk.clone() }.run(repo, &mut |commit| {
        let Some((path, item, range)) = pending.remove(&commit.id) else { return Ok(false) };
        let (new, mut sources) = (store.blob(item.id)?, Vec::new());
        for parent in commit.parents.iter().copied().map(Some).chain(commit.parents.is_empty().then_some(None)) {
            let origin = match (tree::find(store, store.tree_of(parent)?, &path)?, parent) {
                (None, Some(parent)) => super::blame::find_renamed(store, commit.tree, parent, &path)?,
                (found, _) => found.map(|item| (path.clone(), item)),
            };
            let old = changes::content(store, origin.as_ref().map(|(_, item)| *item))?;
            let edits = if old == new {
                Vec::new()
            } else {
                Comparison::default().edits(&text::lines(&old), &text::lines(&new))
            };
            sources.push((parent, origin, old, trace(&range, &edits)));
        }
        let untouched = sources.iter().position(|(.., (_, touching))| touching.is_empty());
        let (parent, origin, old, (earlier, touching)) = sources.swap_remove(untouched.unwrap_or(0));
        if !touching.is_empty() {
            patches.insert(
                commit.id,
                write_patch(
                    header(repo, &path, item, origin.as_ref()),
                    [&old, &new],
                    [&earlier, &range],
                    &touching,
                    &Functions::of(repo, &path)?,
                ),
            );
        }
        if let Some((parent, (path, item))) = parent.zip(origin).filter(|_| !earlier.is_empty()) {
            pending.entry(parent).or_insert((path, item, earlier));
        }
        Ok(false)
    })?;
    Ok(patches)
}

fn header(repo: &Repo, path: &str, item: Item, origin: Option<&(String, Item)>) -> String {
    let (mode, new) = (item.mode, repo.short(item.id));
    let start = match origin {
        Some((old, it)) => format!("a/{old} b/{path}\nindex {}..{new} {mode:o}\n--- a/{old}", repo.short(it.id)),
        None => {
            format!("a/{path} b/{path}\nnew file mode {mode:o}\nindex {}..{new}\n--- /dev/null", repo.short(Id::ZERO))
        }
    };
    format!("diff --git {start}\n+++ b/{path}\n")
}

fn write_patch(
    header: String,
    contents: [&[u8]; 2],
    [from, to]: [&Range<usize>; 2],
    edits: &[Edit],
    functions: &Functions,
) -> Vec<u8> {
    let (mut out, [old, new], mut shown) = (Vec::new(), contents.map(text::lines), to.start);
    put!(
        out,
        "{header}@@ -{},{} +{},{} @@",
        from.start + usize::from(!from.is_empty()),
        from.len(),
        to.start + 1,
        to.len()
    );
    // As in git, the heading is that of a hunk whose context could hold all of the range.
    let start = edits.first().map_or(0, |edit| edit.old.start.saturating_sub(to.len().max(3)));
    write_heading(&mut out, old.iter().take(start).rev().find_map(|line| functions.heading(line)));
    for edit in edits {
        let added = edit.new.start.max(to.start)..edit.new.end.min(to.end);
        write_lines(&mut out, b' ', &new[shown..added.start]);
        write_lines(&mut out, b'-', &old[edit.old.clone()]);
        shown = added.end;
        write_lines(&mut out, b'+', &new[added]);
    }
    write_lines(&mut out, b' ', &new[shown..to.end]);
    out
}
