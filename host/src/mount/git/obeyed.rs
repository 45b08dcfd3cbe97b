//! What the configuration of the repositories in and around a mount says that git will run or read.
//!
//! Repositories are found as paths are used: each directory on the way to a path is looked at once.
//! All paths that are kept here are absolute and folded.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::Repository;
use super::config::{Configuration, Setting, expand};
use crate::mount::private::PrivateFiles;
use crate::mount::route::Route;
use crate::mount::rules::{folded, folded_name, git_would_obey};

/// A repository may name files beside itself, so those near the top are found before any change.
const SEARCH_DEPTH: usize = 2;
const MAX_SEARCHED: usize = 1000;

/// Needed only where the hooks lie among other files, at the top of the work tree.
const HOOKS: &str = "applypatch-msg commit-msg fsmonitor-watchman post-applypatch post-checkout post-commit \
    post-index-change post-merge post-receive post-rewrite post-update pre-applypatch pre-auto-gc pre-commit \
    pre-merge-commit pre-push pre-rebase pre-receive prepare-commit-msg proc-receive push-to-checkout \
    reference-transaction sendemail-validate update";

/// The names of the settings, in any section, whose values are command lines.
const COMMANDS: &str = "alternaterefscommand askpass browser clean cmd command defaultkeycommand difffilter driver \
    editor external fsmonitor gitproxy helper packobjectshook pager process program receivepack smudge sshcommand \
    textconv uploadpack";

/// Likewise for those whose values are paths.
const PATHS: &str = "allowedsignersfile attributesfile excludesfile sslcainfo sslcapath template templatedir";

pub(in crate::mount) struct Obeyed {
    root: PathBuf,
    global: Option<Configuration>,
    visited: HashSet<PathBuf>,
    /// The visited directory of the last file that was read.
    approached: Option<OsString>,
    has_searched: bool,
    /// These, and all below them.
    obeyed: HashSet<PathBuf>,
    /// The names that lead to those.
    on_the_way: HashSet<PathBuf>,
    git_directories: HashSet<PathBuf>,
    configuration_files: HashSet<PathBuf>,
}

impl Obeyed {
    /// For the mount of the canonical `root`. The paths that are asked about are relative to it.
    pub fn new(root: &Path) -> Self {
        Self {
            root: root.into(),
            global: None,
            visited: HashSet::new(),
            approached: None,
            has_searched: false,
            obeyed: HashSet::new(),
            on_the_way: HashSet::new(),
            git_directories: HashSet::new(),
            configuration_files: HashSet::new(),
        }
    }

    /// Whether git would run or obey what is at `path`. To mount such a thing itself is to allow changes to it.
    pub fn covers(&mut self, path: &Path, private: &PrivateFiles) -> bool {
        self.search(private);
        let (whole, root) = (self.approach(path, private), folded(&self.root));
        let is_in_git_directory = |path: &Path| {
            let mut directories = path.ancestors().filter(|it| self.git_directories.contains(*it));
            directories.any(|directory| {
                let rest = path.strip_prefix(directory).unwrap_or(path).iter().map(|name| name.to_string_lossy());
                git_would_obey(&rest.fold(".git".to_owned(), |all, name| all + "/" + &name))
            })
        };
        let is_named = is_in_git_directory(&root) && !self.git_directories.contains(&root);
        whole.ancestors().take_while(|it| *it != root).any(|it| self.obeyed.contains(it))
            || (!is_named && is_in_git_directory(&whole))
    }

    /// Whether a link at `path` would send git to other files.
    pub fn passes_through(&mut self, path: &Path, private: &PrivateFiles) -> bool {
        self.search(private);
        let whole = self.approach(path, private);
        self.on_the_way.contains(&whole)
    }

    pub fn is_configuration(&mut self, path: &Path, private: &PrivateFiles) -> bool {
        // Every read asks, mostly about the neighbour of the last file.
        let parent = path.parent().map(Path::as_os_str);
        if parent.is_some() && parent == self.approached.as_deref() {
            let name = folded_name(path);
            if !self.configuration_files.iter().any(|file| file.file_name().is_some_and(|it| it == &*name)) {
                return false;
            }
        }
        let whole = self.approach(path, private);
        self.approached = parent.filter(|it| self.visited.contains(&self.root.join(it))).map(OsString::from);
        self.configuration_files.contains(&whole)
    }

    /// Whether `path` is in a git directory, of any name, that lies inside the mount.
    pub fn is_in_git_directory(&mut self, path: &Path, private: &PrivateFiles) -> bool {
        let whole = self.approach(path, private);
        whole.ancestors().take(path.iter().count()).any(|it| self.git_directories.contains(it))
    }

    /// Looks at each directory above `path`, and gives the form in which it would be kept.
    fn approach(&mut self, path: &Path, private: &PrivateFiles) -> PathBuf {
        let whole = self.root.join(path);
        // A directory is noted only after all above it, so the search can stop at the first that is known.
        let unknown: Vec<_> = whole.ancestors().skip(1).take_while(|it| !self.visited.contains(*it)).collect();
        for directory in unknown.into_iter().rev().take_while(|it| it.symlink_metadata().is_ok_and(|it| it.is_dir())) {
            self.visit(directory, private);
        }
        folded(&whole)
    }

    fn search(&mut self, private: &PrivateFiles) {
        if std::mem::replace(&mut self.has_searched, true) {
            return;
        }
        self.approach(".git".as_ref(), private);
        let mut level = vec![self.root.clone()];
        for _ in 0..SEARCH_DEPTH {
            let children = level.iter().flat_map(|directory| directory.read_dir()).flatten().flatten();
            let directories = children.filter(|it| it.file_type().is_ok_and(|kind| kind.is_dir()));
            level = directories.filter(|it| it.file_name() != ".git").map(|it| it.path()).take(MAX_SEARCHED).collect();
            level.iter().for_each(|directory| self.visit(directory, private));
        }
    }

    fn visit(&mut self, directory: &Path, private: &PrivateFiles) {
        if !self.visited.insert(directory.into()) {
            return;
        }
        let global = self.global.take().unwrap_or_else(|| {
            let global = Configuration::global(private);
            self.add_configuration(&global, &std::env::home_dir().unwrap_or_default());
            global
        });
        if let Some(repository) = Repository::at(directory, private) {
            self.add_repository(&repository, &repository.configuration(&global, private));
        }
        self.global = Some(global);
    }

    fn add_repository(&mut self, repository: &Repository, configuration: &Configuration) {
        for directory in [&repository.git_directory, &repository.common_directory] {
            let end = self.add_route(directory);
            self.git_directories.insert(end);
        }
        self.add_hooks(&repository.common_directory.join("hooks"), &repository.top);
        let work_trees = configuration.values("core", "worktree").map(|it| repository.git_directory.join(it));
        for top in work_trees.chain([repository.top.clone()]) {
            self.add_configuration(configuration, &top);
        }
    }

    fn add_configuration(&mut self, configuration: &Configuration, top: &Path) {
        for file in &configuration.files {
            let end = self.add(file);
            self.configuration_files.insert(end);
        }
        let is_among = |names: &str, name: &str| names.split_whitespace().any(|listed| listed == name);
        for Setting { section, name, value } in configuration.settings.iter().filter(|it| !it.value.is_empty()) {
            match (section.as_str(), name.as_str()) {
                ("core", "hookspath") => self.add_hooks(&expand(value, top), top),
                ("alias", _) | ("submodule", "update") => self.add_alias(value, top),
                ("pager", _) | ("difftool" | "mergetool" | "browser" | "man", "path") => self.add_command(value, top),
                _ if is_among(COMMANDS, name) => self.add_command(value, top),
                _ if is_among(PATHS, name) => _ = self.add(&expand(value, top)),
                _ => {}
            }
        }
    }

    fn add_hooks(&mut self, directory: &Path, top: &Path) {
        if Route::of(top).end.starts_with(Route::of(directory).end) {
            return HOOKS.split_whitespace().for_each(|hook| _ = self.add(&directory.join(hook)));
        }
        self.add(directory);
        // Husky's hooks are in `.husky/_`, and each runs the file of its name in `.husky`.
        if let Some(parent) = directory.parent().filter(|parent| directory.ends_with("_") && *parent != top) {
            self.add(parent);
        }
        let hooks = directory.read_dir().into_iter().flatten().flatten();
        for link in hooks.filter(|hook| hook.file_type().is_ok_and(|kind| kind.is_symlink())) {
            self.add(&link.path());
        }
    }

    /// An alias often names the files that it works on, so only its programs and their scripts count.
    fn add_alias(&mut self, value: &str, top: &Path) {
        for command in value.strip_prefix('!').unwrap_or_default().split([';', '&', '|', '{', '(', '\n']) {
            let words = command.split_whitespace().filter(|word| !word.starts_with('-') && !word.contains('='));
            words.take(2).for_each(|word| self.add_command(word, top));
        }
    }

    /// Any word may be the script: `./check`, `python clean.py`, `sed -f "my rules"`.
    fn add_command(&mut self, line: &str, top: &Path) {
        let words = line.split(|c: char| c.is_whitespace() || "!\"';&|()<>=`".contains(c));
        for word in words.chain(line.split(['"', '\''])).filter(|word| !word.is_empty()) {
            // The rest of `$(git rev-parse --show-toplevel)/check` and of `$ROOT/check` most likely starts at the top.
            let after_variable = word.split_once('/').filter(|(first, _)| first.is_empty() || first.starts_with('$'));
            for path in after_variable.map(|(_, rest)| top.join(rest)).into_iter().chain([expand(word, top)]) {
                if path.is_file() || (word.contains('/') && !path.exists()) {
                    self.add(&path);
                }
            }
        }
    }

    fn add(&mut self, path: &Path) -> PathBuf {
        let end = self.add_route(path);
        self.obeyed.insert(end.clone());
        end
    }

    fn add_route(&mut self, path: &Path) -> PathBuf {
        let route = Route::of(path);
        self.obeyed.extend(route.links.iter().map(|link| folded(link)));
        self.on_the_way.extend(route.names.iter().map(|name| folded(name)));
        folded(&route.end)
    }
}
