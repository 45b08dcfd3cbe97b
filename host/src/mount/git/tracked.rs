//! The tracked files that a mount hides.
//!
//! History holds their contents, under whatever names they have had. So the object store is hidden with them.
//! The git directory also gains a file that lists them, from which the sandbox's git knows that they are not deleted.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::index::{MAX_INDEX, names_in};
use crate::lock;
use crate::mount::Attached;
use crate::mount::rules::{folded, host_spelling, is_spelling_of};

/// It has the paths, each ended by NUL. The index shows them anyway.
pub(in crate::mount) const HIDDEN_LIST: &str = "hidden-by-mount";

/// The list for each git directory that has been asked about.
#[derive(Default)]
pub(in crate::mount) struct HiddenTracked(Mutex<HashMap<PathBuf, Arc<[u8]>>>);

impl HiddenTracked {
    /// The content of `path`, if it is such a list and is not empty.
    pub fn list_at(&self, mount: &Attached, path: &Path) -> Option<Arc<[u8]>> {
        let is_list = mount.rules.hides_anything() && path.ends_with(HIDDEN_LIST);
        self.list_of(mount, is_list.then(|| path.parent())??)
    }

    /// Whether `path` lies in an object store that is hidden.
    pub fn hides(&self, mount: &Attached, path: &Path) -> bool {
        let is_store = |it: &&Path| has_name(it, &["objects", "lfs"]) && !mount.rules.shows(it);
        let has_list = |store: &Path| store.parent().is_some_and(|it| self.list_of(mount, it).is_some());
        mount.rules.hides_anything() && path.ancestors().filter(is_store).any(has_list)
    }

    /// A script that could empty the index would uncover the store at its next run.
    pub fn forbids_change(&self, mount: &Attached, path: &Path) -> bool {
        let guards_store = has_name(path, &["index"]) && self.hides(mount, &path.with_file_name("objects"));
        guards_store
            || (has_name(path, &[HIDDEN_LIST]) && self.list_at(mount, &path.with_file_name(HIDDEN_LIST)).is_some())
    }

    fn list_of(&self, mount: &Attached, git_directory: &Path) -> Option<Arc<[u8]>> {
        let top = work_tree_of(git_directory).filter(|_| mount.rules.hides_anything())?;
        let known = lock(&self.0).get(git_directory).cloned();
        let list = known.or_else(|| {
            let index = mount.files.read(&git_directory.join("index"), 0, MAX_INDEX).ok()?;
            let is_hidden = |name: &Vec<u8>| host_spelling(name).is_none_or(|name| mount.rules.hides(&top.join(name)));
            let hidden = names_in(&index).map_or(vec![b"(any: the index cannot be read)".into()], |mut names| {
                names.retain(is_hidden);
                names
            });
            let list: Arc<[u8]> = hidden.into_iter().flat_map(|name| name.into_iter().chain([0])).collect();
            Some(lock(&self.0).entry(git_directory.into()).or_insert(list).clone())
        });
        list.filter(|list| !list.is_empty())
    }
}

pub(super) fn has_name(path: &Path, names: &[&str]) -> bool {
    path.file_name().is_some_and(|name| names.iter().any(|it| is_spelling_of(name, it)))
}

/// `a` for `a/.git`, and `a/b` for its submodule's `a/.git/modules/b`.
pub(super) fn work_tree_of(git_directory: &Path) -> Option<PathBuf> {
    let outer = git_directory.ancestors().find(|it| has_name(it, &[".git"]))?;
    let inner = folded(git_directory.strip_prefix(outer).ok()?);
    let is_own_or_module = inner.iter().next().is_none_or(|first| first == "modules");
    is_own_or_module.then(|| {
        outer.iter().take(outer.iter().count() - 1).chain(inner.iter().filter(|it| *it != "modules")).collect()
    })
}
