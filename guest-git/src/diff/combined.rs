//! A merge's diff against all its parents at once.

use std::ops::Range;

use super::changes::content;
use super::{Options, patch};
use crate::prelude::*;

/// A line of the diff. Bit `n` of `parents` says that it differs from parent `n`.
#[derive(Clone, Copy)]
struct Row<'a> {
    text: &'a [u8],
    parents: u64,
}

/// A line of the result, or its end, with the lines that parents had before it.
#[derive(Clone, Default)]
struct Place<'a> {
    lost: Vec<Row<'a>>,
    added: u64,
}

impl<'a> Place<'a> {
    /// Lines that an earlier parent lost too are shown once.
    fn lose(&mut self, lines: &[&'a [u8]], parent: u64, options: &Options) {
        let (earlier, mut at) = (std::mem::take(&mut self.lost), 0);
        let texts: Vec<_> = earlier.iter().map(|row| row.text).collect();
        let shared = |row: &Row<'a>| Row { parents: row.parents | parent, ..*row };
        for edit in options.comparison.edits(&texts, lines) {
            self.lost.extend(earlier[at..edit.old.start].iter().map(shared));
            at = edit.old.end;
            self.lost.extend(&earlier[edit.old]);
            self.lost.extend(lines[edit.new].iter().map(|text| Row { text, parents: parent }));
        }
        self.lost.extend(earlier[at..].iter().map(shared));
    }

    fn differences(&self) -> impl Iterator<Item = u64> {
        self.lost.iter().map(|row| row.parents).chain(Some(self.added).filter(|added| *added != 0))
    }
}

/// The places to show. A dense diff leaves out those where the result is simply one of two versions.
fn hunks(places: &[Place], all: u64, context: usize, is_dense: bool) -> Vec<Range<usize>> {
    let changed: Vec<_> = (0..places.len()).filter(|at| places[*at].differences().next().is_some()).collect();
    // A place that only lost lines already has a line of context.
    let end = |at: usize| at + usize::from(places[at].added != 0 || context == 0);
    let mut hunks = Vec::<Range<usize>>::new();
    for group in changed.chunk_by(|a, b| *b < end(*a) + context) {
        let kinds: BTreeSet<_> = group.iter().flat_map(|at| places[*at].differences()).collect();
        if !is_dense || kinds.len() > 1 || kinds.contains(&all) {
            let range = group[0].saturating_sub(context)..(end(group[group.len() - 1]) + context).min(places.len());
            match hunks.last_mut() {
                Some(last) if last.end >= range.start => last.end = range.end,
                _ => hunks.push(range),
            }
        }
    }
    hunks
}

pub struct Combined {
    pub path: String,
    pub parents: Vec<Option<Item>>,
    pub result: Option<Item>,
    pub is_in_work_tree: bool,
}

impl Combined {
    /// The files that differ from every parent.
    pub fn of_commit(repo: &Repo, commit: &Commit, pathspec: &Pathspec, options: &Options) -> Result<Vec<Self>> {
        let (mut all, count) = (BTreeMap::new(), commit.parents.len().min(u64::BITS as usize));
        for parent in &commit.parents[..count] {
            let changes = changes::between_trees(&repo.store, repo.store.commit(*parent)?.tree, commit.tree, pathspec)?;
            for super::Change { path, old, new, .. } in super::select(repo, changes, options)? {
                let file = Self { path: path.clone(), parents: Vec::new(), result: new, is_in_work_tree: false };
                all.entry(path).or_insert(file).parents.push(old);
            }
        }
        Ok(all.into_values().filter(|file| file.parents.len() == count).collect())
    }

    pub fn letters(&self) -> String {
        self.parents.iter().map(|parent| super::Change::new("", *parent, self.result).status).collect()
    }

    pub fn write(&self, out: &mut Vec<u8>, repo: &Repo, options: &Options, is_dense: bool) -> Result {
        let items = self.parents.iter().chain([&self.result]);
        if items.clone().flatten().any(|item| repo.store.passes_over(item.id, &self.path)) {
            return Ok(());
        }
        let contents = items.map(|item| content(&repo.store, *item));
        let contents = contents.collect::<Result<Vec<_>>>()?;
        let (count, is_binary) = (self.parents.len(), patch::is_binary(repo, &self.path, &contents, options));
        let result = text::lines(&contents[count]);
        let mut places = vec![Place::default(); result.len() + 1];
        for (number, parent) in contents[..count].iter().map(|data| text::lines(data)).enumerate() {
            for edit in options.comparison.edits(&parent, &result) {
                places[edit.new.start].lose(&parent[edit.old], 1 << number, options);
                places[edit.new].iter_mut().for_each(|place| place.added |= 1 << number);
            }
        }
        let hunks = hunks(&places, u64::MAX >> (64 - count), options.context, is_dense);
        let mode = |item: &Option<Item>| format!("{:06o}", item.unwrap_or_default().mode);
        let has_other_mode = self.parents.iter().any(|parent| mode(parent) != mode(&self.result));
        if hunks.is_empty() && !has_other_mode && !self.is_in_work_tree {
            return Ok(());
        }
        let short = |item: &Option<Item>| repo.short(item.unwrap_or_default().id);
        let list = |show: &dyn Fn(&Option<Item>) -> String| self.parents.iter().map(show).collect::<Vec<_>>().join(",");
        put!(out, "diff --{} {}\n", if is_dense { "cc" } else { "combined" }, repo.quote(&self.path));
        put!(out, "index {}..{}\n", list(&short), short(&self.result.filter(|_| !self.is_in_work_tree)));
        let is_new = self.parents.iter().all(Option::is_none);
        match self.result {
            None => put!(out, "deleted file mode {}\n", list(&mode)),
            _ if is_new => put!(out, "new file mode {}\n", mode(&self.result)),
            _ if has_other_mode => put!(out, "mode {}..{}\n", list(&mode), mode(&self.result)),
            _ => {}
        }
        if is_binary {
            put!(out, "Binary files differ\n");
            return Ok(());
        }
        let name = |side: usize, exists| {
            if exists { repo.quote(&(options.prefixes[side].clone() + &self.path)) } else { "/dev/null".into() }
        };
        put!(out, "--- {}\n+++ {}\n", name(0, !is_new), name(1, self.result.is_some()));
        let (mut starts, mut shown) = (vec![1; count], 0);
        for hunk in hunks.into_iter().filter(|_| self.result.is_some()) {
            let lines_of = |parent: usize, range: Range<usize>| -> usize {
                let lost = |at: usize| places[at].lost.iter().filter(|row| row.parents >> parent & 1 == 1).count();
                range.map(|at| lost(at) + usize::from(at < result.len() && places[at].added >> parent & 1 == 0)).sum()
            };
            let fence = "@".repeat(count + 1);
            put!(out, "{fence}");
            for (parent, start) in starts.iter_mut().enumerate() {
                *start += lines_of(parent, shown..hunk.start);
                put!(out, " -{start},{}", lines_of(parent, hunk.clone()));
                *start += lines_of(parent, hunk.clone());
            }
            put!(out, " +{},{} {fence}", hunk.start + 1, hunk.end.min(result.len()) - hunk.start);
            let starts_function = |line: &&&[u8]| line[0].is_ascii_alphabetic() || b"_$".contains(&line[0]);
            // Git drops the heading's last character here.
            if let Some(line) = result[shown..hunk.start].iter().rfind(starts_function)
                && let [heading @ .., _] = line[..line.len().min(40)].trim_ascii_end()
                && !heading.is_empty()
            {
                out.extend([b" ", heading].concat());
            }
            out.push(b'\n');
            shown = hunk.end;
            for at in hunk {
                let own = result.get(at).map(|text| (Row { text, parents: places[at].added }, b'+'));
                for (row, sign) in places[at].lost.iter().map(|row| (*row, b'-')).chain(own) {
                    out.extend((0..count).map(|parent| if row.parents >> parent & 1 == 1 { sign } else { b' ' }));
                    out.extend(row.text.strip_suffix(b"\n").unwrap_or(row.text).iter().chain(b"\n"));
                }
            }
        }
        Ok(())
    }
}
