//! The subcommands. Each declares its options beside the code that reads them.

mod add;
mod am;
mod apply;
mod archive;
mod bisect;
mod blame;
mod branch;
mod bundle;
mod checkout;
mod clean;
mod clone;
mod commit;
mod config;
mod describe;
mod diff;
mod fetch;
mod format_patch;
mod gc;
mod grep;
mod hunks;
mod init;
mod line_log;
mod line_range;
mod log;
mod merge;
mod mv;
mod name_rev;
pub mod notes;
mod pick;
mod plumbing;
mod pull;
mod push;
mod range_diff;
mod rebase;
mod ref_format;
mod reflog;
mod remote;
mod reset;
mod restore;
mod rm;
mod shortlog;
mod show_branch;
mod stash;
mod status;
mod submodule;
mod tag;
mod worktree;

use plumbing::{checks, files, history, maintenance, objects, patch_id, references, rev_parse, staging, texts};

use crate::prelude::*;

/// The release of git whose output this follows.
pub const VERSION: &str = "2.56.0";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Needs {
    WorkTree,
    Repository,
    /// It uses a repository if it is in one.
    Nothing,
    /// It makes one.
    NoRepository,
}

pub struct Command {
    pub name: &'static str,
    pub needs: Needs,
    pub options: &'static [&'static str],
    pub run: fn(&Repo, &Args) -> Result,
}

impl Command {
    const fn new(
        name: &'static str,
        needs: Needs,
        run: fn(&Repo, &Args) -> Result,
        options: &'static [&'static str],
    ) -> Self {
        Self { name, needs, options, run }
    }
}

pub const ALL: &[Command] = &[
    add::ADD,
    am::AM,
    blame::ANNOTATE,
    apply::APPLY,
    archive::ARCHIVE,
    bisect::BISECT,
    blame::BLAME,
    branch::BRANCH,
    bundle::BUNDLE,
    objects::CAT_FILE,
    checks::CHECK_ATTR,
    checks::CHECK_IGNORE,
    checks::CHECK_REF_FORMAT,
    checkout::CHECKOUT,
    staging::CHECKOUT_INDEX,
    history::CHERRY,
    pick::CHERRY_PICK,
    clean::CLEAN,
    clone::CLONE,
    commit::COMMIT,
    objects::COMMIT_TREE,
    config::CONFIG,
    maintenance::COUNT_OBJECTS,
    describe::DESCRIBE,
    diff::DIFF,
    diff::DIFF_FILES,
    diff::DIFF_INDEX,
    log::DIFF_TREE,
    fetch::FETCH,
    references::FOR_EACH_REF,
    format_patch::FORMAT_PATCH,
    maintenance::FSCK,
    gc::GC,
    grep::GREP,
    objects::HASH_OBJECT,
    init::INIT,
    texts::INTERPRET_TRAILERS,
    log::LOG,
    files::LS_FILES,
    remote::LS_REMOTE,
    files::LS_TREE,
    merge::MERGE,
    history::MERGE_BASE,
    texts::MERGE_FILE,
    history::MERGE_TREE,
    objects::MKTREE,
    mv::MV,
    name_rev::NAME_REV,
    notes::NOTES,
    maintenance::PACK_REFS,
    patch_id::PATCH_ID,
    pull::PULL,
    push::PUSH,
    range_diff::RANGE_DIFF,
    staging::READ_TREE,
    rebase::REBASE,
    reflog::REFLOG,
    remote::REMOTE,
    reset::RESET,
    restore::RESTORE,
    history::REV_LIST,
    rev_parse::REV_PARSE,
    pick::REVERT,
    rm::RM,
    shortlog::SHORTLOG,
    log::SHOW,
    show_branch::SHOW_BRANCH,
    references::SHOW_REF,
    stash::STASH,
    status::STATUS,
    texts::STRIPSPACE,
    submodule::SUBMODULE,
    checkout::SWITCH,
    references::SYMBOLIC_REF,
    tag::TAG,
    staging::UPDATE_INDEX,
    references::UPDATE_REF,
    texts::VAR,
    texts::VERSION,
    worktree::WORKTREE,
    staging::WRITE_TREE,
];

pub fn find(name: &str) -> Option<&'static Command> {
    ALL.iter().find(|command| command.name == name)
}

/// Runs another subcommand in this process. Empty words are left out.
pub fn call(repo: &Repo, name: &str, words: &[&str]) -> Result {
    let Some(command) = find(name) else { fatal!("no such command: {name}") };
    let words: Vec<_> = words.iter().filter(|word| !word.is_empty()).map(|word| word.to_string()).collect();
    (command.run)(repo, &Args::parse(command.name, command.options, &words)?)
}

/// `word` if the condition holds, and otherwise nothing.
fn when(condition: bool, word: &str) -> &str {
    if condition { word } else { "" }
}

/// These options as they were given, for [`call`].
fn forward(args: &Args, names: &[&str]) -> Vec<String> {
    let spell = |given: &crate::options::Given| match &given.value {
        Some(value) => format!("--{}={value}", given.name),
        None if given.name.len() == 1 => format!("-{}", given.name),
        None => format!("--{}{}", when(given.is_negated, "no-"), given.name),
    };
    args.given.iter().filter(|given| names.contains(&given.name)).map(spell).collect()
}

fn borrowed(words: &[String]) -> Vec<&str> {
    words.iter().map(String::as_str).collect()
}
