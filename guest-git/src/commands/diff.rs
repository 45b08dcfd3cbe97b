//! `diff`, `diff-index` and `diff-files`.

use crate::diff::combined::Combined;
use crate::diff::options::DECLARATION;
use crate::diff::{Change, Options, Parts};
use crate::prelude::*;

pub const DIFF: Command = Command::new(
    "diff",
    Needs::Nothing,
    run,
    &["staged|cached merge-base no-index 1|base 2|ours 3|theirs cc", DECLARATION],
);
pub const DIFF_INDEX: Command =
    Command::new("diff-index", Needs::WorkTree, run, &["cached merge-base r m", DECLARATION]);
pub const DIFF_FILES: Command = Command::new("diff-files", Needs::WorkTree, run, &["q r", DECLARATION]);

fn run(repo: &Repo, args: &Args) -> Result {
    let is_porcelain = args.command == "diff";
    let options = Options::new(repo, args, Parts { patch: is_porcelain, raw: !is_porcelain, ..Parts::default() })?;
    let operands = args.all_operands();
    if args.has("no-index")
        || !repo.exists()
        || (operands.len() == 2 && operands.iter().any(|it| repo.tracked_path(it).is_err()))
    {
        let [old, new] = operands[..] else {
            let warning = super::when(
                !repo.exists(),
                "warning: Not a git repository. Use --no-index to compare two paths outside a working tree\n",
            );
            fail!(129, "{warning}usage: git diff --no-index [<options>] <path> <path>")
        };
        let mut changes = Vec::new();
        compare_paths(repo, Some(old), Some(new), &mut changes)?;
        return report(repo, args, changes, &Options { is_outside_index: true, ..options }, true);
    }
    let (revisions, paths) = revision::split_operands(repo, args)?;
    let (store, pathspec) = (&repo.store, Pathspec::new(repo, &paths)?);
    let mut ends = Vec::new();
    for word in &revisions {
        let objects = revision::range(repo, word)?.unwrap_or_default();
        match revision::split_range(word) {
            Some((.., true)) if objects.len() < 3 => fatal!("{word}: no merge base"),
            Some((.., true)) => ends.extend([objects[2].0, objects[1].0]),
            _ => ends.extend(objects.iter().rev().map(|(id, _)| *id)),
        }
    }
    if args.has("merge-base")
        && let Some(first) = ends.first().and_then(|id| store.peel_to_commit(*id))
    {
        let other = ends.get(1).and_then(|id| store.peel_to_commit(*id)).or(repo.head()?);
        let Some(base) = ancestry::merge_bases(store, first, other.as_slice())?.first().copied() else {
            fatal!("no merge base found")
        };
        ends[0] = base;
    }
    let trees = ends.iter().map(|id| revision::to_tree(store, *id)).collect::<Result<Vec<_>>>()?;
    let blob = |at: usize| Some(Item { mode: tree::FILE, id: ends[at] });
    let name = |at: usize| {
        revisions
            .get(at)
            .map_or(String::new(), |it| revision::split_path(repo, it).map_or(it.to_string(), |(_, path)| path))
    };
    if trees.len() < 2 && repo.top.is_none() {
        fatal!("this operation must be run in a work tree");
    }
    let mut changes = match trees[..] {
        [] if args.has("cached") => {
            changes::staged(store, store.tree_of(repo.head()?)?, &Index::read(repo)?, &pathspec)?
        }
        [] => return compare_index(repo, args, &pathspec, &options),
        [Some(base)] if args.has("cached") => changes::staged(store, base, &Index::read(repo)?, &pathspec)?,
        [Some(base)] => changes::uncommitted(repo, &tree::flatten(store, base)?, &Index::read(repo)?, &pathspec)?,
        [Some(old), Some(new)] => changes::between_trees(store, old, new, &pathspec)?,
        [None, None] => vec![Change { old_path: name(0), ..Change::new(&name(1), blob(0), blob(1)) }],
        [None] if paths.len() == 1 => {
            let path = repo.tracked_path(paths[0])?;
            vec![Change {
                old_path: name(0),
                ..Change::new(&path, blob(0), work::Inspector::new(repo).look(&path, None)?)
            }]
        }
        _ => return Err(args.usage("[<options>] [<commit> [<commit>]] [--] [<path>...]")),
    };
    changes.retain(|change| change.old != change.new || change.status == 'U');
    // The plumbing trusts the index, so what is staged counts even if the file has been put back.
    if let ([Some(base)], "diff-index", false) = (&trees[..], args.command, args.has("cached") || options.parts.patch) {
        let listed: BTreeSet<_> = changes.iter().map(|change| change.path.clone()).collect();
        let staged = changes::staged(store, *base, &Index::read(repo)?, &pathspec)?.into_iter();
        let put_back = staged.filter(|change| change.status == 'M' && !listed.contains(&change.path));
        changes.extend(put_back.map(|change| Change { new: change.old, is_unstored: true, ..change }));
        changes.sort_by(|one, other| one.path.cmp(&other.path));
    }
    let old = || {
        trees
            .first()
            .map_or_else(|| store.files_of(repo.head()?), |it| tree::flatten(store, it.unwrap_or(Id::EMPTY_TREE)))
    };
    report(repo, args, diff::with_sources(changes, &options, &pathspec, old)?, &options, false)
}

/// A path in conflict has a combined diff, or else is compared with one of its stages.
fn compare_index(repo: &Repo, args: &Args, pathspec: &Pathspec, options: &Options) -> Result {
    let (index, mut changes) = (Index::read(repo)?, Vec::new());
    let stage = ["base", "ours", "theirs"].iter().position(|name| args.has(name));
    let combines = options.parts.patch && stage.is_none() && !args.has("quiet") && args.command == "diff";
    work::list_ahead(repo, &index, pathspec);
    for change in changes::unstaged(repo, &index, pathspec)? {
        let Some(stages) = index.conflicts.get(&change.path) else {
            changes.push(change);
            continue;
        };
        let (path, now) = (change.path.clone(), work::Inspector::new(repo).look(&change.path, None)?);
        if combines && stages[1].is_some() && stages[2].is_some() {
            let mut out = Vec::new();
            Combined { path, parents: stages[1..].into(), result: now, is_in_work_tree: true }
                .write(&mut out, repo, options, true)?;
            output::write(&options.painted(out));
            continue;
        }
        changes.push(change);
        if let old @ Some(_) = stages[stage.unwrap_or(1)]
            && old != now
            && !combines
        {
            changes.push(Change { is_unstored: true, ..Change::new(&path, old, now) });
        }
    }
    report(repo, args, diff::with_sources(changes, options, pathspec, || Ok(index.files()))?, options, false)
}

pub fn report(repo: &Repo, args: &Args, changes: Vec<Change>, options: &Options, always_tells: bool) -> Result {
    let (mut changes, mut has_output) = (diff::select(repo, changes, options)?, false);
    if options.ignores_anything() {
        changes.retain(|change| {
            let mut patch = Vec::new();
            diff::patch::write(&mut patch, repo, change, options).is_err() || !patch.is_empty()
        });
    }
    if !args.has("quiet") {
        diff::render(repo, &changes, options, 0, &mut |piece| {
            has_output |= !piece.is_empty();
            output::write(piece);
        })?;
    }
    let differs = !changes.is_empty() && (always_tells || args.has_any(&["quiet", "exit-code"]));
    match u8::from(differs) | u8::from(options.parts.check && has_output) << 1 {
        0 => Ok(()),
        status => Err(Error::silent(status)),
    }
}

/// For `--no-index`.
fn compare_paths(repo: &Repo, old: Option<&str>, new: Option<&str>, changes: &mut Vec<Change>) -> Result {
    let is_directory = |path: Option<&str>| {
        path.is_some_and(|it| sys::stat(&repo.user_file(it), false).is_ok_and(|stat| stat.is_directory()))
    };
    let (old, new) = (old.filter(|path| *path != "/dev/null"), new.filter(|path| *path != "/dev/null"));
    if let Some((old, new)) = old.zip(new).filter(|_| is_directory(old) != is_directory(new)) {
        fail!(1, "error: cannot compare a directory with a file: '{old}' and '{new}'");
    } else if is_directory(old) || is_directory(new) {
        let names: BTreeSet<_> = old.iter().chain(&new).flat_map(|it| disk::names(&repo.user_file(it))).collect();
        return names.iter().try_for_each(|name| {
            let inner =
                |side: Option<&str>| side.map(|it| path::join(it, name)).filter(|it| disk::exists(&repo.user_file(it)));
            compare_paths(repo, inner(old).as_deref(), inner(new).as_deref(), changes)
        });
    }
    let read = |path: &str| {
        let Ok(data) = repo.read_user_file(path) else { fail!(1, "error: Could not access '{path}'") };
        let mode = sys::stat(&repo.user_file(path), true)
            .ok()
            .filter(sys::Stat::is_file)
            .map_or(tree::FILE, |it| tree::canonical_mode(it.mode));
        Ok(Item { mode, id: repo.store.hold(data) })
    };
    let change = Change::new(new.or(old).unwrap_or_default(), old.map(read).transpose()?, new.map(read).transpose()?);
    changes.extend(
        (change.old != change.new).then(|| Change { old_path: old.or(new).unwrap_or_default().into(), ..change }),
    );
    Ok(())
}
