//! The work trees that share a repository.

use crate::prelude::*;
use crate::refs::Refs;

pub struct WorkTree {
    pub path: String,
    pub git_directory: String,
    /// A full name.
    pub branch: Option<String>,
    pub head: Option<Id>,
    pub is_bare: bool,
}

/// The main one comes first.
pub fn all(repo: &Repo) -> Vec<WorkTree> {
    let describe = |path: &str, git_directory: String, is_bare: bool| {
        let refs = Refs::new(&git_directory, &repo.shared);
        let (branch, head) =
            if is_bare { (None, None) } else { (refs.target("HEAD"), refs.get("HEAD").ok().flatten()) };
        WorkTree { path: path.strip_suffix("/.git").unwrap_or(path).into(), git_directory, branch, head, is_bare }
    };
    let mut all = vec![describe(&repo.shared, repo.shared.clone(), repo.config.is_on("core.bare", false))];
    for name in disk::names(&repo.shared_file("worktrees")) {
        let directory = repo.shared_file(&format!("worktrees/{name}"));
        let path =
            disk::read_line(&format!("{directory}/gitdir")).map(|it| path::normalize(&path::join(&directory, &it)));
        all.extend(path.map(|path| describe(&path, directory, false)));
    }
    all[1..].sort_by(|a, b| a.path.cmp(&b.path));
    all
}

/// The work tree that has this branch checked out.
pub fn holder(repo: &Repo, branch: &str) -> Option<WorkTree> {
    all(repo).into_iter().find(|tree| tree.branch.as_deref() == Some(branch))
}
