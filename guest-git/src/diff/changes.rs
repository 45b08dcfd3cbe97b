//! Which files differ between trees, the index and the work tree.

use std::cmp::Ordering;

use crate::prelude::*;
use crate::work::Inspector;

#[derive(Clone)]
pub struct Change {
    pub path: String,
    /// Differs from `path` after a rename or a copy.
    pub old_path: String,
    pub old: Option<Item>,
    pub new: Option<Item>,
    /// One of `ACDMRTU`, or `=` for a file that is only a possible source of copies.
    pub status: char,
    /// For a rename or a copy, in percent.
    pub similarity: u32,
    /// Whether the new content is only in the work tree.
    pub is_unstored: bool,
}

impl Change {
    pub fn new(path: &str, old: Option<Item>, new: Option<Item>) -> Self {
        let status = match (old, new) {
            (None, None) => 'U',
            (None, _) => 'A',
            (_, None) => 'D',
            (Some(old), Some(new)) if old.has_type_of(new) => 'M',
            _ => 'T',
        };
        Self { path: path.into(), old_path: path.into(), old, new, status, similarity: 0, is_unstored: false }
    }

    pub fn reversed(self) -> Self {
        let status = if self.old_path == self.path { Self::new("", self.new, self.old).status } else { self.status };
        Self { path: self.old_path, old_path: self.path, old: self.new, new: self.old, status, ..self }
    }

    /// Whether a mount withholds either side. If so, the user is told.
    pub fn is_passed_over(&self, store: &Store) -> bool {
        self.old.iter().chain(&self.new).any(|item| store.passes_over(item.id, &self.path))
    }

    /// Before and after.
    pub fn contents(&self, store: &Store) -> Result<[Rc<Vec<u8>>; 2]> {
        Ok([content(store, self.old)?, content(store, self.new)?])
    }
}

pub fn content(store: &Store, item: Option<Item>) -> Result<Rc<Vec<u8>>> {
    match item {
        Some(Item { mode: tree::SUBMODULE, id }) => Ok(format!("Subproject commit {id}\n").into_bytes().into()),
        Some(item) if !item.is_tree() => store.blob(item.id),
        _ => Ok(Rc::default()),
    }
}

pub fn between_trees(store: &Store, old: Id, new: Id, pathspec: &Pathspec) -> Result<Vec<Change>> {
    let mut changes = Vec::new();
    compare_trees(store, "", [old, new], pathspec, true, &mut changes)?;
    Ok(changes)
}

/// Against its first parent.
pub fn of_commit(store: &Store, commit: &Commit, pathspec: &Pathspec) -> Result<Vec<Change>> {
    between_trees(store, store.tree_of(commit.parents.first().copied())?, commit.tree, pathspec)
}

pub fn compare_trees(
    store: &Store,
    directory: &str,
    trees: [Id; 2],
    pathspec: &Pathspec,
    recurses: bool,
    changes: &mut Vec<Change>,
) -> Result {
    if trees[0] == trees[1] {
        return Ok(());
    }
    let read = |id| if id == Id::EMPTY_TREE { Ok(Rc::default()) } else { store.read_as(id, Kind::Tree) };
    let (old_data, new_data) = (read(trees[0])?, read(trees[1])?);
    let (mut old_rest, mut new_rest) = (old_data.as_slice(), new_data.as_slice());
    let (mut next_old, mut next_new) = (tree::take_entry(&mut old_rest)?, tree::take_entry(&mut new_rest)?);
    loop {
        let (order, name) = match (next_old, next_new) {
            (None, None) => return Ok(()),
            (Some(old), Some(new)) if old == new => (Ordering::Equal, old.0),
            (Some(old), Some(new)) => {
                (tree::order(old, new), if tree::order(old, new).is_le() { old.0 } else { new.0 })
            }
            (Some(old), None) => (Ordering::Less, old.0),
            (None, Some(new)) => (Ordering::Greater, new.0),
        };
        let (mut old, mut new) = (None, None);
        if order.is_le() {
            old = std::mem::replace(&mut next_old, tree::take_entry(&mut old_rest)?).map(|(_, item)| item);
        }
        if order.is_ge() {
            new = std::mem::replace(&mut next_new, tree::take_entry(&mut new_rest)?).map(|(_, item)| item);
        }
        if old == new {
            continue;
        }
        let (path, is_tree) = (path::join(directory, &text::decode(name)), old.or(new).is_some_and(Item::is_tree));
        let is_wanted = if is_tree { pathspec.may_match_inside(&path) } else { pathspec.matches(&path) };
        if is_wanted && is_tree && recurses {
            let inner = [old, new].map(|item| item.map_or(Id::EMPTY_TREE, |item| item.id));
            compare_trees(store, &path, inner, pathspec, true, changes)?;
        } else if is_wanted {
            changes.push(Change::new(&path, old, new));
        }
    }
}

pub fn between(old: &Files, new: &Files, pathspec: &Pathspec) -> Vec<Change> {
    let differing = work::checkout::differences(old, new).into_iter().filter(|(path, _)| pathspec.matches(path));
    differing.map(|(path, new)| Change::new(&path, old.get(&path).copied(), new)).collect()
}

fn with_conflicts(mut changes: Vec<Change>, index: &Index, pathspec: &Pathspec) -> Vec<Change> {
    changes.retain(|change| !index.conflicts.contains_key(&change.path));
    changes.extend(index.conflicts.keys().filter(|it| pathspec.matches(it)).map(|it| Change::new(it, None, None)));
    changes.sort_by(|a, b| a.path.cmp(&b.path));
    changes
}

/// From the tree `base` to the index. Hashing the index's trees costs less than reading those that are the same.
pub fn staged(store: &Store, base: Id, index: &Index, pathspec: &Pathspec) -> Result<Vec<Change>> {
    let entries = index.entries.iter().filter(|(_, entry)| !entry.is_intended);
    let tree = tree::hold(store, &Vec::from_iter(entries.map(|(path, entry)| (path.as_str(), entry.item))))?;
    Ok(with_conflicts(between_trees(store, base, tree, pathspec)?, index, pathspec))
}

/// From the index to the work tree.
pub fn unstaged(repo: &Repo, index: &Index, pathspec: &Pathspec) -> Result<Vec<Change>> {
    let (mut inspector, mut changes) = (Inspector::new(repo), Vec::new());
    for (path, entry) in index.entries.iter().filter(|(path, _)| pathspec.matches(path)) {
        let now = inspector.look(path, Some(entry))?;
        let old = Some(entry.item).filter(|_| !entry.is_intended || now.is_none());
        if old != now {
            changes.push(Change { is_unstored: true, ..Change::new(path, old, now) });
        }
    }
    Ok(with_conflicts(changes, index, pathspec))
}

/// From `base` to the work tree.
pub fn uncommitted(repo: &Repo, base: &Files, index: &Index, pathspec: &Pathspec) -> Result<Vec<Change>> {
    let mut changes = between(base, &work::files(repo, index, pathspec)?, pathspec);
    changes.iter_mut().for_each(|change| change.is_unstored = change.new != index.item(&change.path));
    Ok(changes)
}
