//! Merges, rebases and the like that are under way, as their files in the git directory tell.

use crate::prelude::*;

/// A mount lets no script write `rebase-merge`, since the host's git would run the commands in it.
pub const REBASE_DIRECTORIES: [&str; 2] = ["rebase-merge", "rebase-in-sandbox"];
pub const MAIL_DIRECTORY: &str = "rebase-apply";

pub fn rebase_directory(repo: &Repo) -> Option<String> {
    REBASE_DIRECTORIES.iter().map(|name| repo.file(name)).find(|directory| disk::exists(directory))
}

/// The name of the command.
pub fn current(repo: &Repo) -> Option<&'static str> {
    let signs = [
        ("MERGE_HEAD", "merge"),
        (MAIL_DIRECTORY, "am"),
        ("CHERRY_PICK_HEAD", "cherry-pick"),
        ("REVERT_HEAD", "revert"),
    ];
    let mut signs = REBASE_DIRECTORIES.iter().map(|name| (*name, "rebase")).chain(signs);
    signs.find(|(file, _)| repo.has_file(file)).map(|(_, name)| name)
}

pub fn merge_heads(repo: &Repo) -> Vec<Id> {
    disk::read_text(&repo.file("MERGE_HEAD")).unwrap_or_default().lines().filter_map(Id::parse).collect()
}

/// Forgets a merge, or the picking of one commit.
pub fn clear(repo: &Repo) {
    let was_picking = repo.has_file("CHERRY_PICK_HEAD") || repo.has_file("REVERT_HEAD");
    if was_picking && disk::read_text(&repo.file("sequencer/todo")).is_some_and(|todo| todo.lines().count() <= 1) {
        repo.remove_files(&["sequencer"]);
    }
    repo.remove_files(&[
        "MERGE_HEAD",
        "MERGE_MSG",
        "MERGE_MODE",
        "SQUASH_MSG",
        "AUTO_MERGE",
        "CHERRY_PICK_HEAD",
        "REVERT_HEAD",
    ]);
}

/// `action` is such as `rebase`.
pub fn require_clean(repo: &Repo, action: &str) -> Result {
    let (index, all) = (Index::read(repo)?, Pathspec::default());
    index.conflicts.keys().for_each(|path| outln!("{path}: needs merge"));
    let has_unstaged = !changes::unstaged(repo, &index, &all)?.is_empty();
    let has_staged = !changes::staged(&repo.store, repo.store.tree_of(repo.head()?)?, &index, &all)?.is_empty();
    let complaint = match (has_unstaged, has_staged) {
        (false, false) => return Ok(()),
        (true, false) => "You have unstaged changes.",
        (false, true) => "Your index contains uncommitted changes.",
        (true, true) => "You have unstaged changes.\nerror: additionally, your index contains uncommitted changes.",
    };
    fail!(1, "error: cannot {action}: {complaint}\nerror: Please commit or stash them.")
}
