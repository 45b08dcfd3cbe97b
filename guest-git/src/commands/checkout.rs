//! `checkout` and `switch`.

use super::{branch, restore, when};
use crate::prelude::*;
use crate::remote::Standing;
use crate::work::{checkout, linked};

const SHARED: &str =
    "q|quiet f|force d|detach t|track? orphan= m|merge conflict= ignore-other-worktrees progress guess";

pub const CHECKOUT: Command = Command::new(
    "checkout",
    Needs::WorkTree,
    run_checkout,
    &[
        SHARED,
        "b|create= B|force-create= \
    2|ours 3|theirs overlay p|patch",
    ],
);
pub const SWITCH: Command =
    Command::new("switch", Needs::WorkTree, run_switch, &[SHARED, "c|create= C|force-create= discard-changes"]);

/// The one remote branch of this name.
pub fn guess_remote(repo: &Repo, name: &str) -> Option<String> {
    let copies = repo
        .config
        .subsections("remote")
        .into_iter()
        .filter_map(|it| remote::tracking_name(repo, &it, &format!("refs/heads/{name}")));
    let found: Vec<_> = copies.filter(|copy| repo.refs.has(copy)).collect();
    let preferred = repo.config.get("checkout.defaultremote").map(|remote| format!("refs/remotes/{remote}/{name}"));
    found.first().filter(|_| found.len() == 1).cloned().or(preferred.filter(|it| found.contains(it)))
}

fn guess(repo: &Repo, args: &Args, name: &str) -> Option<String> {
    guess_remote(repo, name).filter(|_| args.switch("guess").unwrap_or(repo.config.is_on("checkout.guess", true)))
}

fn run_checkout(repo: &Repo, args: &Args) -> Result {
    let (words, first) = (args.all_operands(), args.operands.first().map(|name| revision::expand_previous(repo, name)));
    let is_revision = first.as_ref().is_some_and(|name| matches!(revision::find(repo, name), Ok(Some(_))));
    let created = args.value("create").or(args.value("force-create")).or(args.value("orphan"));
    match (&first, created) {
        (Some(name), _) if !is_revision && words.len() == 1 && guess(repo, args, name).is_some() => {
            switch(repo, args, Some(name))
        }
        (Some(name), Some(new)) if !is_revision => {
            fatal!("'{name}' is not a commit and a branch '{new}' cannot be created from it")
        }
        (Some(name), _) if !is_revision && args.paths.is_some() => fatal!("invalid reference: {name}"),
        _ if words.len() == usize::from(is_revision) && !args.has("patch") => switch(repo, args, first.as_deref()),
        (_, Some(new)) => fatal!("Cannot update paths and switch to branch '{new}' at the same time."),
        _ => {
            let source = first.filter(|_| is_revision).map(|name| revision::tree(repo, &name)).transpose()?;
            let places = restore::Places {
                index: source.is_some(),
                work_tree: true,
                removes: args.switch("overlay") == Some(false),
            };
            let count = restore::restore(
                repo,
                args,
                source,
                &Pathspec::new(repo, &words[usize::from(is_revision)..])?,
                places,
            )?;
            if args.paths.is_none() && !args.has_any(&["quiet", "patch"]) {
                errln!(
                    "Updated {} from {}",
                    text::count(count, "path"),
                    source.map_or("the index".into(), |tree| repo.short(tree))
                );
            }
            Ok(())
        }
    }
}

fn run_switch(repo: &Repo, args: &Args) -> Result {
    if let Some(command) = operation::current(repo) {
        let doing = if command == "am" {
            "in the middle of an am session".into()
        } else {
            format!("while {}ing", command.trim_end_matches('e'))
        };
        fatal!("cannot switch branch {doing}\nConsider \"git {command} --quit\" or \"git worktree add\".");
    }
    let name = args.operand(0).map(|name| revision::expand_previous(repo, name));
    let says_what = args.has_any(&["create", "force-create", "orphan", "detach", "track"]);
    match &name {
        None if !says_what => fatal!("missing branch or commit argument"),
        Some(name) if revision::find(repo, name)?.is_none() && guess(repo, args, name).is_none() => {
            fatal!("invalid reference: {name}")
        }
        Some(name)
            if !says_what && !repo.refs.has(&format!("refs/heads/{name}")) && revision::find(repo, name)?.is_some() =>
        {
            let kind = match repo.refs.expand(name).unwrap_or_default() {
                full if full.starts_with("refs/tags/") => "tag",
                full if full.starts_with("refs/remotes/") => "remote branch",
                _ => "commit",
            };
            fatal!(
                "a branch is expected, got {kind} '{name}'\n\
                 hint: If you want to detach HEAD at the commit, try again with the --detach option."
            )
        }
        _ => switch(repo, args, name.as_deref()),
    }
}

fn move_files(repo: &Repo, args: &Args, old: Option<Id>, new: Option<Id>, label: &str) -> Result {
    let (mut index, from, to) = (Index::read(repo)?, repo.store.files_of(old)?, repo.store.files_of(new)?);
    if args.has_any(&["force", "discard-changes"]) {
        return checkout::force(repo, &mut index, &to).and_then(|()| index.write(repo));
    } else if !index.conflicts.is_empty() {
        index.conflicts.keys().for_each(|path| outln!("{path}: needs merge"));
        fail!(1, "error: you need to resolve your current index first");
    }
    match checkout::switch(repo, &mut index, &from, &to, "checkout") {
        Err(_) if args.has("merge") => {
            work::stage_tracked(repo, &mut index, &Pathspec::default())?;
            let merger =
                crate::merge::Merger::new(repo, [&repo.branch().unwrap_or_default(), label, "local"], &[""; 0])?;
            let (local, outcome) = (index.files(), merger.merge([&from, &to, &index.files()])?);
            outcome.check_out(repo, &mut index, &local)?;
            to.iter()
                .filter(|(path, _)| !outcome.conflicts.contains_key(*path))
                .for_each(|(path, item)| index.set(path, Some(*item)));
        }
        other => other?,
    }
    index.write(repo)?;
    if !args.has("quiet") {
        changes::uncommitted(repo, &to, &index, &Pathspec::default())?
            .iter()
            .for_each(|it| outln!("{}\t{}", it.status, repo.quote(&it.path)));
        output::flush();
    }
    Ok(())
}

fn switch(repo: &Repo, args: &Args, name: Option<&str>) -> Result {
    let mut created = args.value("create").or(args.value("force-create")).or(args.value("orphan"));
    let mut start = name.unwrap_or("HEAD").to_owned();
    if created.is_none() && args.has("track") {
        created = refs::plain(name.unwrap_or_default())
            .trim_start_matches("remotes/")
            .split_once('/')
            .map(|(_, branch)| branch);
    } else if created.is_none() && name.is_some() && revision::find(repo, &start)?.is_none() {
        (created, start) = (name, guess_remote(repo, &start).unwrap_or_default());
    }
    let (old, old_branch) = (repo.head()?, repo.branch());
    let existing = Some(format!("refs/heads/{start}"))
        .filter(|full| created.is_none() && !args.has("detach") && repo.refs.has(full));
    let branch =
        created.map(|name| branch::check_new(repo, name, args.has("force-create"))).transpose()?.or(existing.clone());
    let holder =
        branch.as_ref().and_then(|branch| linked::holder(repo, branch)).filter(|it| it.git_directory != repo.directory);
    if let Some(tree) = holder.filter(|_| !args.has("ignore-other-worktrees")) {
        fatal!("'{}' is already used by worktree at '{}'", created.unwrap_or(&start), tree.path);
    }
    let new = match name {
        _ if args.has("orphan") && args.command == "switch" => None,
        None => old,
        Some(_) => Some(revision::commit(repo, existing.as_ref().unwrap_or(&start))?),
    };
    if name.is_some()
        || created.is_none()
        || new != old
        || args.has("force")
        || (args.command == "checkout" && args.has("force-create"))
    {
        move_files(repo, args, old, new, &start)?;
    }
    let say = |message: String| {
        if !args.has("quiet") {
            errln!("{message}")
        }
    };
    if let Some(old) = old.filter(|_| old_branch.is_none() && old != new && !args.has("quiet")) {
        leave_detached(repo, old, new)?;
    }
    let from = old_branch.clone().or(old.map(|id| id.to_string())).unwrap_or_default();
    let message = reflog::action(&format!("checkout: moving from {from} to {}", created.unwrap_or(&start)));
    match (branch, new) {
        (Some(full), _) => {
            let (short, existed) = (refs::plain(&full), repo.refs.has(&full));
            if created.is_some() && new.is_some() && !args.has("orphan") {
                branch::create(repo, args, short, &start)?;
            }
            reflog::attach_head(repo, &full, &message)?;
            say(match (old_branch.as_deref() == Some(short), created.is_some() && existed) {
                (true, true) => format!("Reset branch '{short}'"),
                (true, false) if created.is_none() => format!("Already on '{short}'"),
                (false, true) => format!("Switched to and reset branch '{short}'"),
                _ => format!("Switched to {}branch '{short}'", when(created.is_some(), "a new ")),
            });
            if let Some(standing) = Standing::of(repo, short)?.filter(|_| existed && !args.has("quiet")) {
                out!("{}", standing.sentence(repo.wants_advice("statusHints")));
            }
        }
        (None, Some(new)) if start != "HEAD" || args.has("detach") => {
            reflog::detach_head(repo, new, &message)?;
            if old_branch.is_some() && !args.has("detach") && repo.wants_advice("detachedHead") {
                say(advice::detached_head(&start));
            }
            say(format!("HEAD is now at {}", repo.oneline(new)?));
        }
        (None, _) => {}
    }
    operation::clear(repo);
    let [old, new] = [old, new].map(|id| id.unwrap_or_default().to_string());
    succeed_if(process::hook(repo, "post-checkout", &[&old, &new, "1"], "")?)
}

fn leave_detached(repo: &Repo, old: Id, new: Option<Id>) -> Result {
    let kept: Vec<_> =
        repo.refs.list("refs/")?.into_values().filter_map(|id| repo.store.peel_to_commit(id)).chain(new).collect();
    let lost = crate::history::walk::oldest_first(repo, old, &kept)?;
    if lost.is_empty() {
        errln!("Previous HEAD position was {}", repo.oneline(old)?);
        return Ok(());
    }
    errln!(
        "Warning: you are leaving {} behind, not connected to\nany of your branches:\n",
        text::count(lost.len(), "commit")
    );
    let shown = if lost.len() > 5 { 4 } else { lost.len() };
    lost.iter().rev().take(shown).try_for_each(|commit| repo.oneline(commit.id).map(|line| errln!("  {line}")))?;
    if shown < lost.len() {
        errln!(" ... and {} more.", lost.len() - shown);
    }
    errln!("");
    if repo.wants_advice("detachedHead") {
        errln!("`git branch NAME {}` keeps that work.\n", repo.short(old));
    }
    Ok(())
}
