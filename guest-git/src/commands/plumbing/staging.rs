//! Works on the index directly.

use crate::prelude::*;

pub const UPDATE_INDEX: Command = Command::new(
    "update-index",
    Needs::Repository,
    update_index,
    &["add remove force-remove chmod= assume-unchanged \
    skip-worktree refresh really-refresh q cacheinfo= index-info stdin z"],
);
pub const CHECKOUT_INDEX: Command =
    Command::new("checkout-index", Needs::WorkTree, checkout_index, &["a|all f|force q|quiet prefix= stdin z"]);
pub const READ_TREE: Command = Command::new("read-tree", Needs::Repository, read_tree, &["empty reset u prefix="]);
pub const WRITE_TREE: Command = Command::new("write-tree", Needs::Repository, write_tree, &[]);

fn update_index(repo: &Repo, args: &Args) -> Result {
    let (mut index, mut names) = (Index::read(repo)?, super::operands_and_input(args, "stdin")?);
    let (before, mut entries) = (index.entries.clone(), Vec::new());
    for info in args.values("cacheinfo") {
        let rest = names.drain(..names.len().min(if info.contains(',') { 0 } else { 2 }));
        entries.push(
            rest.fold(info.to_owned(), |all, word| all + "," + &word).replacen(',', " ", 1).replacen(',', "\t", 1),
        );
    }
    if args.has("index-info") {
        entries.extend(text::decode(&output::read_input()?).lines().map(String::from));
    }
    for line in &entries {
        super::objects::parse_entry(line)
            .map(|(path, item)| index.set(path, Some(item).filter(|item| item.id != Id::ZERO)))?;
    }
    for name in names {
        let path = repo.tracked_path(&name)?;
        if args.last_of(&["assume-unchanged", "skip-worktree"]).is_some() {
            let Some(entry) = index.entries.get_mut(&path) else { fatal!("Unable to mark file {name}") };
            entry.is_assumed_unchanged = args.switch("assume-unchanged").unwrap_or(entry.is_assumed_unchanged);
            entry.skips_work_tree = args.switch("skip-worktree").unwrap_or(entry.skips_work_tree);
        } else if args.has("force-remove") {
            index.remove(&path);
        } else if if disk::exists(&path) { index.has(&path) || args.has("add") } else { args.has("remove") } {
            work::Inspector::new(repo).stage(&mut index, &path)?;
            args.value("chmod")
                .into_iter()
                .try_for_each(|change| crate::commands::add::change_mode(&mut index, &path, change))?;
        } else {
            fatal!("Unable to process path {name}: it needs --add or --remove");
        }
    }
    if index.entries != before {
        index.write(repo)?;
    }
    let refreshes = args.has_any(&["refresh", "really-refresh"]) && !args.has("q");
    let stale = if refreshes { changes::unstaged(repo, &index, &Pathspec::default())? } else { Vec::new() };
    stale.iter().for_each(|change| outln!("{}: needs update", change.path));
    succeed_if(stale.is_empty())
}

fn read_tree(repo: &Repo, args: &Args) -> Result {
    let (mut index, mut files) = (Index::read(repo)?, Files::new());
    for name in args.all_operands() {
        let inner = tree::flatten(&repo.store, revision::tree(repo, name)?)?;
        files.extend(
            inner.into_iter().map(|(path, item)| (path::join(args.value("prefix").unwrap_or_default(), &path), item)),
        );
    }
    match (args.has("prefix"), args.has("u")) {
        (true, true) => work::checkout::switch(repo, &mut index, &Files::new(), &files, "merge")?,
        (true, false) => files.iter().for_each(|(path, item)| index.set(path, Some(*item))),
        (false, true) if args.has("reset") => work::checkout::force(repo, &mut index, &files)?,
        (false, true) => fatal!("-u is meaningless without --reset or --prefix"),
        (false, false) => index.set_all(&files),
    }
    index.write(repo)
}

fn write_tree(repo: &Repo, _: &Args) -> Result {
    Index::read(repo)?.write_tree(repo).map(|id| outln!("{id}"))
}

fn checkout_index(repo: &Repo, args: &Args) -> Result {
    let (index, prefix) = (Index::read(repo)?, args.value("prefix").unwrap_or_default());
    let named = super::operands_and_input(args, "stdin")?;
    let mut paths = named.iter().map(|name| repo.tracked_path(name)).collect::<Result<Vec<_>>>()?;
    let here = index.entries.keys().filter(|path| args.has("all") && path::below(path, &repo.prefix).is_some());
    paths.extend(here.cloned());
    let (mut inspector, mut is_whole) = (work::Inspector::new(repo), true);
    for path in &paths {
        let target = format!("{prefix}{path}");
        let complaint = match index.entries.get(path) {
            None => format!("git checkout-index: {path} is not in the cache"),
            Some(entry) if prefix.is_empty() && inspector.is_unchanged(path, entry)? => continue,
            Some(_) if disk::exists(&target) && !args.has("force") => format!("{target} already exists, no checkout"),
            Some(entry) => {
                work::write_under(repo, prefix, path, entry.item)?;
                continue;
            }
        };
        is_whole = false;
        if !args.has("quiet") {
            errln!("{complaint}");
        }
    }
    succeed_if(is_whole)
}
