//! `stash`.

use super::hunks::{self, Choice};
use super::{borrowed, when};
use crate::merge::Merger;
use crate::prelude::*;
use crate::work::ignore::Ignores;
use crate::work::{Inspector, checkout, untracked};

pub const STASH: Command = Command::new(
    "stash",
    Needs::WorkTree,
    run,
    &[
        "m|message= q|quiet u|include-untracked only-untracked a|all \
    k|keep-index S|staged index # n|max-count= pathspec-from-file= pathspec-file-nul",
        diff::options::DECLARATION,
        crate::history::pretty::DECLARATION,
    ],
);

const REFERENCE: &str = "refs/stash";

fn run(repo: &Repo, args: &Args) -> Result {
    let (operands, is_quiet) = (borrowed(&args.operands), args.has("quiet"));
    let (action, rest) = operands.split_first().map_or(("push", &[][..]), |(action, rest)| (*action, rest));
    match action {
        "push" if args.has("pathspec-from-file") => {
            push(repo, args, &Pathspec::of_operands(repo, args)?, args.value("message"))
        }
        "push" => {
            let named = [rest, &borrowed(args.paths.as_deref().unwrap_or_default())].concat();
            push(repo, args, &Pathspec::new(repo, &named)?, args.value("message"))
        }
        "save" => push(
            repo,
            args,
            &Pathspec::default(),
            Some(&*rest.join(" ")).filter(|it| !it.is_empty()).or(args.value("message")),
        ),
        "list" if !repo.refs.has(REFERENCE) => Ok(()),
        "list" => call(
            repo,
            "log",
            &[&["--format=%gd: %gs", "-g", "--first-parent"], &borrowed(&args.words[1..])[..], &[REFERENCE, "--"]]
                .concat(),
        ),
        "show" => show(repo, args, &find(repo, rest.first().copied())?.commit),
        "apply" | "pop" => {
            let stash = find(repo, rest.first().copied())?;
            let applied = apply(repo, &stash.commit, args.has("index"), is_quiet);
            if !is_quiet {
                call(repo, "status", &["--long"])?;
            }
            match applied {
                Ok(()) if action == "pop" => drop_entry(repo, &stash, is_quiet),
                Err(_) if action == "pop" => {
                    applied.inspect_err(|_| outln!("The stash entry is kept in case you need it again."))
                }
                other => other,
            }
        }
        "drop" => drop_entry(repo, &find(repo, rest.first().copied())?, is_quiet),
        "clear" => repo.refs.delete(REFERENCE),
        "branch" => {
            let stash = find(repo, rest.get(1).copied())?;
            call(
                repo,
                "checkout",
                &["-b", args.required(1, "branch <name> [<stash>]")?, &stash.commit.parents[0].to_string()],
            )?;
            call(repo, "stash", &["pop", "--index", &stash.name])
        }
        "create" => create(repo, &Args::default(), &Pathspec::default(), rest.first().copied(), &[])
            .map(|made| made.into_iter().for_each(|it| outln!("{}", it.id))),
        "store" => {
            let id = revision::commit(repo, args.required(1, "store <commit>")?)?;
            reflog::update(repo, REFERENCE, id, args.value("message").unwrap_or("Created via \"git stash store\"."))
        }
        other => fatal!("subcommand wasn't specified; 'push' can't be assumed due to unexpected token '{other}'"),
    }
}

struct Stash {
    name: String,
    /// Its parents are the head, the index, and perhaps the untracked files.
    commit: Rc<Commit>,
}

fn find(repo: &Repo, given: Option<&str>) -> Result<Stash> {
    let name = match given {
        None if !repo.refs.has(REFERENCE) => fail!(128, "No stash entries found."),
        Some(name) if name.parse::<u32>().is_err() => name.into(),
        number => format!("{REFERENCE}@{{{}}}", number.unwrap_or("0")),
    };
    let Some(id) = revision::find_commit(repo, &name)? else { fail!(128, "error: {name} is not a valid reference") };
    match repo.store.commit(id)? {
        commit if commit.parents.len() < 2 => fatal!("'{name}' is not a stash-like commit"),
        commit => Ok(Stash { name, commit }),
    }
}

fn drop_entry(repo: &Repo, stash: &Stash, is_quiet: bool) -> Result {
    let mut entries = reflog::read(repo, REFERENCE);
    let number = stash
        .name
        .trim_start_matches("refs/")
        .strip_prefix("stash@{")
        .and_then(|it| it.strip_suffix('}')?.parse::<usize>().ok());
    let Some(number) = number.filter(|number| *number < entries.len()) else {
        fail!(128, "error: '{}' is not a stash reference", stash.name)
    };
    let dropped = entries.remove(number);
    entries[..number].last_mut().into_iter().for_each(|newer| newer.old = dropped.old);
    match entries.first() {
        Some(top) => reflog::rewrite(repo, REFERENCE, &entries).and_then(|()| repo.refs.note(REFERENCE, top.new))?,
        None => repo.refs.delete(REFERENCE)?,
    }
    if !is_quiet {
        outln!("Dropped {} ({})", stash.name, stash.commit.id);
    }
    Ok(())
}

fn read_merged_index(repo: &Repo) -> Result<Index> {
    let index = Index::read(repo)?;
    index.conflicts.keys().for_each(|path| outln!("{path}: needs merge"));
    if index.conflicts.is_empty() { Ok(index) } else { fail!(1, "error: could not write index") }
}

/// `None` if there is nothing to save. If there are `choices`, only they are saved of the work tree.
fn create(
    repo: &Repo,
    args: &Args,
    pathspec: &Pathspec,
    message: Option<&str>,
    choices: &[Choice],
) -> Result<Option<Rc<Commit>>> {
    let Some(head) = repo.head()? else { fail!(1, "You do not have the initial commit yet") };
    let (store, index) = (&repo.store, read_merged_index(repo)?);
    let (base, mut work, mut others, mut inspector) =
        (store.files_of(Some(head))?, index.clone(), Index::default(), Inspector::new(repo));
    if args.has_any(&["include-untracked", "all"]) {
        let mut ignores = if args.has("all") { Ignores::default() } else { Ignores::standard(repo) };
        let found = untracked::find(&index, pathspec, &mut ignores, Default::default()).untracked;
        found.iter().filter(|path| !path.ends_with('/')).try_for_each(|path| inspector.stage(&mut others, path))?;
    } else {
        pathspec.require_known(index.paths()).map_err(|error| error.then(128, "Did you forget to 'git add'?"))?;
    }
    for path in index
        .paths()
        .chain(base.keys().filter(|it| !index.has(it)))
        .filter(|it| pathspec.matches(it) && !args.has("staged"))
    {
        inspector.stage(&mut work, path)?;
    }
    if !choices.is_empty() {
        work.set_all(&base);
        choices.iter().for_each(|choice| work.set(&choice.path, choice.chosen));
    }
    if others.entries.is_empty()
        && [&index, &work].iter().all(|it| changes::between(&base, &it.files(), pathspec).is_empty())
    {
        return Ok(None);
    }
    let (branch, line) = (repo.branch().unwrap_or("(no branch)".into()), repo.oneline(head)?);
    let record = |files: &Index, parents: Vec<Id>, message: String| {
        let (author, committer) = (identity::or_default(repo, "author"), identity::or_default(repo, "committer"));
        store.write_commit(&Commit {
            tree: files.write_tree(repo)?,
            parents,
            author,
            committer,
            message,
            ..Commit::default()
        })
    };
    let mut parents = vec![head, record(&index, vec![head], format!("index on {branch}: {line}\n"))?];
    if args.has_any(&["include-untracked", "all"]) {
        parents.push(record(&others, Vec::new(), format!("untracked files on {branch}: {line}\n"))?);
    }
    let message = message.map_or(format!("WIP on {branch}: {line}"), |message| format!("On {branch}: {message}"));
    store.commit(record(&work, parents, message)?).map(Some)
}

/// For `--patch`. It is empty if nothing has changed.
fn choose_hunks(repo: &Repo, args: &Args, pathspec: &Pathspec) -> Result<Vec<Choice>> {
    if args.has_any(&["include-untracked", "all"]) {
        fail!(1, "Can't use --patch and --include-untracked or --all at the same time");
    }
    let changes = changes::uncommitted(repo, &repo.store.files_of(repo.head()?)?, &read_merged_index(repo)?, pathspec)?;
    let has_changes = !changes.is_empty();
    let choices = hunks::choose(repo, changes, "Stash this hunk")?;
    if has_changes && choices.is_empty() { fail!(1, "No changes selected") } else { Ok(choices) }
}

fn push(repo: &Repo, args: &Args, pathspec: &Pathspec, message: Option<&str>) -> Result {
    let choices = if args.has("patch") { choose_hunks(repo, args, pathspec)? } else { Vec::new() };
    let Some(stash) = create(repo, args, pathspec, message, &choices)? else {
        out!("{}", when(!args.has("quiet"), "No local changes to save\n"));
        return Ok(());
    };
    reflog::update(repo, REFERENCE, stash.id, &stash.message)?;
    if !args.has("quiet") {
        outln!("Saved working directory and index state {}", stash.message);
    }
    if args.has("patch") {
        return hunks::remove_from_work_tree(repo, &choices);
    }
    let (store, mut index) = (&repo.store, Index::read(repo)?);
    let (base, staged) = (store.files_of(Some(stash.parents[0]))?, index.files());
    store.files_of(stash.parents.get(2).copied())?.keys().try_for_each(|path| work::remove(repo, path))?;
    if stash.parents.len() > 2 && pathspec.is_empty() {
        let wanted = untracked::Wanted { empty_directories: true, ..Default::default() };
        let found = untracked::find(&index, pathspec, &mut Ignores::standard(repo), wanted).untracked;
        found
            .iter()
            .filter_map(|path| path.strip_suffix('/'))
            .filter(|it| *it != repo.prefix)
            .try_for_each(|empty| work::remove(repo, empty))?;
    }
    if args.has("staged") {
        work::stage_tracked(repo, &mut index, &Pathspec::default())?;
        let (local, outcome) =
            (index.files(), Merger::new(repo, [""; 3], &["no-renames"])?.merge([&staged, &index.files(), &base])?);
        if !outcome.is_clean() {
            fail!(1, "Cannot remove worktree changes");
        }
        checkout::switch(repo, &mut index, &local, &outcome.files, "merge")?;
        index.set_all(&base);
        return index.write(repo);
    } else if pathspec.is_empty() {
        call(repo, "reset", &["--hard", "--quiet"])?;
        index = Index::read(repo)?;
    }
    let target = if args.has("keep-index") { &staged } else { &base };
    let mut plan = checkout::differences(&index.files(), target);
    plan.extend(
        changes::unstaged(repo, &index, pathspec)?
            .into_iter()
            .map(|it| (it.path.clone(), target.get(&it.path).copied())),
    );
    plan.retain(|path, _| pathspec.matches(path));
    checkout::carry_out(repo, &mut index, &plan)?;
    index.write(repo)
}

fn apply(repo: &Repo, stash: &Commit, restores_index: bool, is_quiet: bool) -> Result {
    let (store, mut index) = (&repo.store, read_merged_index(repo).map_err(|error| error.with_status(128))?);
    let (base, ours, theirs) =
        (store.files_of(Some(stash.parents[0]))?, index.files(), store.files_of(Some(stash.id))?);
    let merger = Merger::new(repo, ["Stash base", "Updated upstream", "Stashed changes"], &[""; 0])?;
    let staged = store.files_of(Some(stash.parents[1]))?;
    let wanted = (restores_index && staged != base).then(|| merger.merge([&base, &ours, &staged])).transpose()?;
    if wanted.as_ref().is_some_and(|outcome| !outcome.is_clean()) {
        fail!(1, "error: conflicts in index. Try without --index.");
    }
    let outcome = merger.merge([&base, &ours, &theirs])?;
    let mut result = outcome.check_out(repo, &mut index, &ours).map_err(|error| error.with_status(128));
    if result.is_ok() && !is_quiet {
        out!("{}", when(base == theirs, "Already up to date.\n"));
        outcome.print_messages();
    }
    if result.is_ok() && outcome.is_clean() {
        // Only new files stay staged.
        let added = outcome
            .files
            .iter()
            .filter(|(path, _)| !ours.contains_key(*path))
            .map(|(path, item)| (path.clone(), *item));
        index.set_all(&wanted.map_or_else(|| ours.clone().into_iter().chain(added).collect(), |outcome| outcome.files));
        index.write(repo)?;
    }
    let untracked = store.files_of(stash.parents.get(2).copied())?;
    for (path, item) in &untracked {
        if store.withholds(item.id) {
            continue;
        } else if disk::exists(path) {
            errln!("{path} already exists, no checkout");
            result = Err(Error::fatal("could not restore untracked files from stash"));
        } else {
            work::write(repo, path, *item)?;
        }
    }
    let mut left = withheld_changes(repo, stash.id, &base, &theirs);
    left.extend(stash.parents.get(2).iter().flat_map(|id| withheld_changes(repo, **id, &Files::new(), &untracked)));
    if !left.is_empty() {
        errln!(
            "error: the stash is not fully restored, since the mount withholds some of its files\n\
             hint: Do not drop it. For those files the user must run, on the host:\n{}",
            left.join("\n")
        );
    }
    result.and(succeed_if(outcome.is_clean() && left.is_empty()))
}

/// For each change of the commit `source` that cannot be made here, a hint with the command that makes it.
fn withheld_changes(repo: &Repo, source: Id, old: &Files, new: &Files) -> Vec<String> {
    let is_left = |change: &diff::Change| match change.new {
        Some(item) => repo.store.withholds(item.id),
        None => work::is_withheld(&change.path),
    };
    let command = |change: diff::Change| {
        format!("hint:   git restore --source={} -- {}", repo.short(source), text::shell_quote(&change.path))
    };
    changes::between(old, new, &Pathspec::default()).into_iter().filter(is_left).map(command).collect()
}

fn show(repo: &Repo, args: &Args, stash: &Commit) -> Result {
    let (store, mut changes, all) = (&repo.store, Vec::new(), Pathspec::default());
    if !args.has("only-untracked") {
        changes = changes::of_commit(store, stash, &all)?;
    }
    let configured = repo.config.is_on("stash.showincludeuntracked", false);
    if args.has("only-untracked") || args.switch("include-untracked").unwrap_or(configured) {
        changes.extend(changes::between_trees(
            store,
            Id::EMPTY_TREE,
            store.tree_of(stash.parents.get(2).copied())?,
            &all,
        )?);
        changes.sort_by(|a, b| a.path.cmp(&b.path));
    }
    let (stat, patch) = (repo.config.is_on("stash.showstat", true), repo.config.is_on("stash.showpatch", false));
    diff::print(repo, changes, &diff::Options::new(repo, args, diff::Parts { stat, patch, ..Default::default() })?)
}

/// For `--autostash`: saves local changes, notes where in the file `note`, and removes them.
pub fn set_aside(repo: &Repo, note: &str) -> Result {
    let Some(stash) = create(repo, &Args::default(), &Pathspec::default(), Some("autostash"), &[])? else {
        return Ok(());
    };
    disk::write_text(note, &format!("{}\n", stash.id))?;
    outln!("Created autostash: {}", repo.short(stash.id));
    checkout::reset_hard(repo, repo.head()?)
}

pub fn bring_back(repo: &Repo, note: &str) -> Result {
    let Some(id) = disk::read_line(note).and_then(|line| Id::parse(&line)) else { return Ok(()) };
    if apply(repo, &*repo.store.commit(id)?, false, true).is_ok() {
        errln!("Applied autostash.");
    } else {
        reflog::update(repo, REFERENCE, id, "autostash")?;
        errln!("Applying autostash resulted in conflicts.\nYour changes are safe in the stash.");
    }
    sys::remove_file(note).context("could not remove", note)
}
