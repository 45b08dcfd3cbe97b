//! Which paths of a mount its repository ignores.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::Repository;
use super::config::{Configuration, expand, read_text, user_directory};
use crate::mount::private::PrivateFiles;

pub(crate) struct Ignores<'a> {
    /// The rules from outside the mount, weakest first, each with the mount's path as they see it.
    outer: Vec<(PathBuf, Gitignore)>,
    /// Those of each of the mount's directories.
    inner: HashMap<PathBuf, Gitignore>,
    read: &'a dyn Fn(&Path) -> Vec<u8>,
}

impl<'a> Ignores<'a> {
    /// `read` gives the content of a file of the mount, or nothing.
    pub(in crate::mount) fn new(host: Option<(&Path, &PrivateFiles)>, read: &'a dyn Fn(&Path) -> Vec<u8>) -> Self {
        let outer = host.and_then(|(root, private)| outer_rules(root, private)).unwrap_or_default();
        Self { outer, inner: HashMap::new(), read }
    }

    /// Whether `path` is ignored, or a directory above it in the mount.
    pub fn covers(&mut self, path: &Path, is_directory: bool) -> bool {
        for directory in path.ancestors().skip(1) {
            if !self.inner.contains_key(directory) {
                let text = (self.read)(&directory.join(".gitignore"));
                self.inner.insert(directory.into(), compile(&String::from_utf8_lossy(&text)));
            }
        }
        let mut steps = path.ancestors().take_while(|step| !step.as_os_str().is_empty());
        steps.any(|step| {
            let inner = step.ancestors().skip(1).filter_map(|directory| {
                Some((step.strip_prefix(directory).ok()?.to_owned(), self.inner.get(directory)?))
            });
            let outer = self.outer.iter().rev().map(|(prefix, rules)| (prefix.join(step), rules));
            is_ignored(inner.chain(outer), is_directory || step != path)
        })
    }
}

/// The first of `rules` that says anything decides.
fn is_ignored<'a>(rules: impl Iterator<Item = (PathBuf, &'a Gitignore)>, is_directory: bool) -> bool {
    let mut verdicts = rules.map(|(path, rules)| rules.matched(path, is_directory));
    verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
}

/// `None` if `root` is in no repository, or is itself ignored: it was mounted for its files all the same.
fn outer_rules(root: &Path, private: &PrivateFiles) -> Option<Vec<(PathBuf, Gitignore)>> {
    let repository = Repository::around(root, private)?;
    let (top, inside) = (&repository.top, root.strip_prefix(&repository.top).ok()?);
    let configuration = repository.configuration(&Configuration::global(private), private);
    let named = configuration.values("core", "excludesfile").last().map(|value| expand(value, top));
    let users = named.or_else(|| Some(user_directory()?.join("ignore")));
    let load = |file: &Path| compile(&read_text(file, private).unwrap_or_default());

    let excludes = users.into_iter().chain([repository.common_directory.join("info/exclude")]);
    let mut rules: Vec<_> = excludes.map(|file| (PathBuf::new(), load(&file))).collect();
    let mut directory = top.clone();
    for name in inside {
        rules.push((PathBuf::new(), load(&directory.join(".gitignore"))));
        directory.push(name);
        rules.iter_mut().for_each(|(prefix, _)| prefix.push(name));
        if is_ignored(rules.iter().rev().map(|(prefix, rules)| (prefix.clone(), rules)), true) {
            return None;
        }
    }
    Some(rules)
}

fn compile(text: &str) -> Gitignore {
    let mut builder = GitignoreBuilder::new(".");
    // Git passes over a bad pattern too.
    text.trim_start_matches('\u{feff}').lines().for_each(|line| _ = builder.add_line(None, line));
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}
