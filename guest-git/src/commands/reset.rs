//! `reset`.

use crate::index::Entry;
use crate::prelude::*;
use crate::work::checkout;

pub const RESET: Command = Command::new(
    "reset",
    Needs::Repository,
    run,
    &["q|quiet soft mixed hard merge keep N|intent-to-add p|patch pathspec-from-file= pathspec-file-nul"],
);

fn run(repo: &Repo, args: &Args) -> Result {
    let (mode, mut words) =
        (args.choice(&["soft", "mixed", "hard", "merge", "keep"]).unwrap_or("mixed"), args.all_operands());
    if repo.top.is_none() && mode != "soft" {
        fatal!("{mode} reset is not allowed in a bare repository");
    }
    let (mut index, head) = (Index::read(repo)?, repo.head()?);
    let name = match args.operands.first() {
        Some(first) if args.paths.is_some() || matches!(revision::find(repo, first), Ok(Some(_))) => words.remove(0),
        Some(first) if first == "HEAD" && words.len() > 1 => words.remove(0),
        Some(first) if !disk::exists(&repo.user_file(first)) && !first.contains(['*', ':']) => {
            return Err(revision::unknown(first));
        }
        _ => "HEAD",
    };
    let pathspec =
        if args.has("pathspec-from-file") { Pathspec::of_operands(repo, args) } else { Pathspec::new(repo, &words) };
    let (pathspec, is_unborn) = (pathspec?, name == "HEAD" && head.is_none());
    if args.has("patch") {
        let base = if is_unborn { Id::EMPTY_TREE } else { revision::tree(repo, name)? };
        return super::hunks::unstage(repo, base, &pathspec);
    }
    let files = if is_unborn { Files::new() } else { tree::flatten(&repo.store, revision::tree(repo, name)?)? };
    let commit = (pathspec.is_empty() && !is_unborn).then(|| revision::commit(repo, name)).transpose()?;
    match mode {
        "mixed" => {
            let paths: Vec<_> =
                index.paths().chain(files.keys()).filter(|path| pathspec.matches(path)).cloned().collect();
            for path in &paths {
                match (files.get(path), index.item(path)) {
                    (None, Some(Item { mode, .. })) if args.has("intent-to-add") => {
                        let empty = Item { mode, id: repo.store.write(Kind::Blob, b"")? };
                        index.add(path, Entry { is_intended: true, ..empty.into() });
                    }
                    (item, _) => index.set(path, item.copied()),
                }
            }
        }
        _ if !pathspec.is_empty() => fatal!("Cannot do {mode} reset with paths."),
        "soft" | "keep" if repo.has_file("MERGE_HEAD") || !index.conflicts.is_empty() => {
            fatal!("Cannot do a {mode} reset in the middle of a merge.")
        }
        "hard" => checkout::force(repo, &mut index, &files)?,
        "merge" => checkout::undo_merge(repo, &mut index, &files)?,
        "keep" => {
            let kept = checkout::switch(repo, &mut index, &repo.store.files_of(head)?, &files, "reset");
            kept.map_err(|error| error.then(128, &format!("fatal: Could not reset index file to revision '{name}'.")))?;
            index.set_all(&files);
        }
        _ => {}
    }
    if mode != "soft" {
        index.write(repo)?;
    }
    if let Some(commit) = commit {
        head.into_iter().try_for_each(|head| repo.refs.note("ORIG_HEAD", head))?;
        reflog::update(repo, "HEAD", commit, &format!("reset: moving to {name}"))?;
    }
    if pathspec.is_empty() {
        operation::clear(repo);
    }
    match (mode, commit) {
        _ if args.has("quiet") => {}
        ("hard", Some(commit)) => outln!("HEAD is now at {}", repo.oneline(commit)?),
        ("mixed", _) => {
            for (number, change) in changes::unstaged(repo, &index, &Pathspec::default())?.iter().enumerate() {
                outln!(
                    "{}{}\t{}",
                    super::when(number == 0, "Unstaged changes after reset:\n"),
                    change.status,
                    change.path
                );
            }
        }
        _ => {}
    }
    Ok(())
}
