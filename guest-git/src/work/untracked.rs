//! Finds the files that the index does not know.

use super::ignore::Ignores;
use crate::prelude::*;

/// A directory that stands for all that is in it ends with a slash.
#[derive(Default)]
pub struct Found {
    pub untracked: Vec<String>,
    pub ignored: Vec<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Ignored {
    #[default]
    Skip,
    List,
    /// Lists just the paths that a rule matches, whether files or directories.
    Matching,
}

#[derive(Clone, Copy, Default)]
pub struct Wanted {
    /// Whether a directory with nothing tracked in it is given as one path.
    pub whole_directories: bool,
    pub empty_directories: bool,
    pub ignored: Ignored,
}

struct Search<'a> {
    index: &'a Index,
    pathspec: &'a Pathspec,
    ignores: &'a mut Ignores,
    wanted: Wanted,
    found: Found,
}

pub fn find(index: &Index, pathspec: &Pathspec, ignores: &mut Ignores, wanted: Wanted) -> Found {
    let mut search = Search { index, pathspec, ignores, wanted, found: Found::default() };
    search.visit("", false);
    search.found.untracked.sort();
    search.found.ignored.sort();
    search.found
}

/// Each file that is not ignored.
pub fn files(repo: &Repo, index: &Index, pathspec: &Pathspec) -> Vec<String> {
    find(index, pathspec, &mut Ignores::standard(repo), Wanted::default()).untracked
}

impl Search<'_> {
    fn note(&mut self, path: String, is_ignored: bool) {
        if !is_ignored {
            self.found.untracked.push(path);
        } else if self.wanted.ignored != Ignored::Skip {
            self.found.ignored.push(path);
        }
    }

    fn visit(&mut self, directory: &str, is_ignored: bool) {
        for entry in sys::list(if directory.is_empty() { "." } else { directory }).unwrap_or_default() {
            let path = path::join(directory, &entry.name);
            if entry.name == ".git" {
                continue;
            } else if entry.is_directory {
                if self.pathspec.may_match_inside(&path)
                    && self.index.item(&path).is_none_or(|it| it.mode != tree::SUBMODULE)
                {
                    let is_ignored = is_ignored || self.ignores.ignores_itself(&path, true);
                    self.enter(&path, is_ignored);
                }
            } else if !self.index.has(&path) && self.pathspec.matches(&path) {
                let is_ignored = is_ignored || self.ignores.ignores_itself(&path, false);
                self.note(path, is_ignored);
            }
        }
    }

    fn enter(&mut self, path: &str, is_ignored: bool) {
        if is_ignored && self.wanted.ignored == Ignored::Skip {
            return;
        } else if self.index.has_inside(path) {
            return self.visit(path, is_ignored);
        }
        let whole = format!("{path}/");
        let is_named = self.pathspec.matches(&whole);
        if disk::exists(&format!("{path}/.git")) || (is_ignored && is_named && self.wanted.ignored == Ignored::Matching)
        {
            return if is_named {
                self.note(whole, is_ignored)
            };
        }
        let (untracked, ignored) = (self.found.untracked.len(), self.found.ignored.len());
        self.visit(path, is_ignored);
        let is_empty = (untracked, ignored) == (self.found.untracked.len(), self.found.ignored.len());
        if is_empty && is_named && self.wanted.empty_directories {
            return self.note(whole, is_ignored);
        } else if !self.wanted.whole_directories || !is_named {
            return;
        }
        if self.found.untracked.len() > untracked {
            self.found.untracked.truncate(untracked);
            if !self.index.has(path) {
                self.note(whole, false);
            }
        } else if self.found.ignored.len() > ignored && self.wanted.ignored == Ignored::List {
            self.found.ignored.truncate(ignored);
            self.note(whole, true);
        }
    }
}
