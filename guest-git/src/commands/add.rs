//! `add`.

use crate::index::Entry;
use crate::prelude::*;
use crate::work::ignore::Ignores;
use crate::work::{Inspector, untracked};

pub const ADD: Command = Command::new(
    "add",
    Needs::WorkTree,
    run,
    &["A|all u|update f|force n|dry-run v|verbose \
    N|intent-to-add renormalize chmod= ignore-removal pathspec-from-file= pathspec-file-nul p|patch"],
);

fn run(repo: &Repo, args: &Args) -> Result {
    let pathspec = Pathspec::of_operands(repo, args)?;
    if args.has("patch") {
        let mut index = Index::read(repo)?;
        return super::hunks::stage(repo, &mut index, &pathspec).and_then(|()| index.write(repo));
    } else if pathspec.is_empty() && !args.has_any(&["all", "update", "renormalize"]) {
        errln!("Nothing specified, nothing added.");
        repo.advise("addEmptyPathspec", "Maybe you wanted to say 'git add .'?");
        return Ok(());
    }
    let (mut index, mut has_explained) = (Index::read(repo)?, false);
    let mut ignores = if args.has("force") { Ignores::default() } else { Ignores::standard(repo) };
    let mut paths: Vec<_> = index.paths().filter(|path| pathspec.matches(path)).cloned().collect();
    if !args.has_any(&["update", "renormalize"]) {
        let found = untracked::find(&index, &pathspec, &mut ignores, untracked::Wanted::default()).untracked;
        paths.extend(found.iter().map(|path| path.trim_end_matches('/').to_owned()));
    }
    let mut refused = BTreeSet::new();
    for pattern in pathspec.unmatched(&paths).into_iter().filter(|pattern| !pattern.text.is_empty()) {
        let path = pattern.text.trim_end_matches('/');
        if !disk::exists(path) || args.has("update") {
            fatal!("pathspec '{}' did not match any files", pattern.original);
        }
        refused.extend(path::ancestors(path).chain([path]).find(|it| ignores.ignores(it, disk::is_directory(it))));
    }
    let (mut inspector, keeps_removed) =
        (Inspector::new(repo), args.has("ignore-removal") || args.switch("all") == Some(false));
    for path in &paths {
        let before = index.item(path);
        if let Some(entry) =
            index.entries.get_mut(path).filter(|_| args.has("renormalize") && !repo.hidden.contains(path))
        {
            // With no earlier content to go by, line ends are converted afresh.
            entry.is_intended = disk::read(path).is_ok() && !entry.skips_work_tree && !entry.is_assumed_unchanged;
        }
        if args.has("dry-run") {
            let now = inspector.look(path, index.entries.get(path))?;
            index.set(path, now);
        } else if args.has("intent-to-add") && inspector.stat(path)?.is_some() {
            if let Some(Item { mode, .. }) = inspector.look(path, None)?.filter(|_| !index.has(path)) {
                index.add(
                    path,
                    Entry { is_intended: true, ..Item { mode, id: repo.store.write(Kind::Blob, b"")? }.into() },
                );
            }
        } else if !keeps_removed || inspector.stat(path)?.is_some() {
            inspector.stage(&mut index, path)?;
        }
        match index.item(path) {
            Some(item) if item.mode == tree::SUBMODULE && before.is_none() => {
                errln!("warning: adding embedded git repository: {path}");
                if !std::mem::replace(&mut has_explained, true) {
                    repo.advise("addEmbeddedRepo", &advice::embedded_repository(path));
                }
            }
            None if before.is_none() && disk::exists(&format!("{path}/.git")) => {
                fail!(128, "error: '{path}/' does not have a commit checked out\nfatal: adding files failed")
            }
            now if now != before && args.has_any(&["verbose", "dry-run"]) => {
                outln!("{} '{path}'", if now.is_some() { "add" } else { "remove" })
            }
            _ => {}
        }
        args.value("chmod").into_iter().try_for_each(|change| change_mode(&mut index, path, change))?;
    }
    if !args.has("dry-run") {
        index.write(repo)?;
    }
    if !refused.is_empty() {
        errln!(
            "The following paths are ignored by one of your .gitignore files:\n{}",
            Vec::from_iter(refused.clone()).join("\n")
        );
        repo.advise("addIgnoredFile", "Use -f if you really want to add them.");
    }
    succeed_if(refused.is_empty())
}

pub fn change_mode(index: &mut Index, path: &str, change: &str) -> Result {
    let mode = match change {
        "+x" => tree::EXECUTABLE,
        "-x" => tree::FILE,
        _ => fatal!("--chmod param '{change}' must be either -x or +x"),
    };
    if let Some(item) = index.item(path).filter(|item| item.is_regular()) {
        index.set(path, Some(Item { mode, ..item }));
    }
    Ok(())
}
