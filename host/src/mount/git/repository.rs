//! Finds repositories on the host.

use std::path::{Path, PathBuf};

use super::config::{Configuration, read_text};
use crate::mount::private::PrivateFiles;

pub(in crate::mount) struct Repository {
    /// Where git runs its hooks: the work tree, or the git directory of a bare repository.
    pub top: PathBuf,
    pub(super) git_directory: PathBuf,
    /// Differs from the git directory in a linked work tree.
    pub(super) common_directory: PathBuf,
}

impl Repository {
    /// The repository of the nearest work tree that holds the canonical `path`.
    pub fn around(path: &Path, private: &PrivateFiles) -> Option<Self> {
        let mut found = path.ancestors().filter_map(|directory| Self::of_work_tree(directory, private));
        found.find(|repository| repository.git_directory.join("HEAD").exists())
    }

    /// The repository whose work tree or git directory is `directory`.
    pub(super) fn at(directory: &Path, private: &PrivateFiles) -> Option<Self> {
        let has = |name| directory.join(name).exists();
        let is_git_directory = || has("HEAD") && (has("objects") || has("commondir"));
        Self::of_work_tree(directory, private)
            .or_else(|| is_git_directory().then(|| Self::new(directory, directory.into(), private)))
    }

    fn of_work_tree(directory: &Path, private: &PrivateFiles) -> Option<Self> {
        let entry = directory.join(".git");
        let git_directory = match entry.metadata().ok()?.is_dir() {
            true => entry,
            false => directory.join(read_text(&entry, private)?.strip_prefix("gitdir:")?.trim()),
        };
        Some(Self::new(directory, git_directory, private))
    }

    fn new(top: &Path, git_directory: PathBuf, private: &PrivateFiles) -> Self {
        let common = read_text(&git_directory.join("commondir"), private).unwrap_or_default();
        Self { top: top.into(), common_directory: git_directory.join(common.trim()), git_directory }
    }

    pub(super) fn configuration(&self, global: &Configuration, private: &PrivateFiles) -> Configuration {
        let mut configuration = global.clone();
        configuration.add(self.common_directory.join("config"), private);
        configuration.add(self.git_directory.join("config.worktree"), private);
        configuration
    }
}
