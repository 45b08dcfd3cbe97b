//! `branch`.

use super::{ref_format, when};
use crate::prelude::*;
use crate::remote::Standing;
use crate::work::linked;

pub const BRANCH: Command = Command::new(
    "branch",
    Needs::Repository,
    run,
    &[
        "a|all r|remotes l|list v|verbose q|quiet f|force \
    d|delete D m|move M c|copy C show-current t|track? u|set-upstream-to= unset-upstream abbrev?",
        ref_format::DECLARATION,
    ],
);

fn run(repo: &Repo, args: &Args) -> Result {
    let operands: Vec<_> = args.all_operands().iter().map(|name| revision::expand_previous(repo, name)).collect();
    let current = || repo.branch().ok_or_else(|| Error::fatal("HEAD does not point to any branch"));
    let named_or_current = || operands.first().cloned().map_or_else(current, Ok);
    if args.has_any(&["delete", "D"]) {
        operands.first().ok_or_else(|| Error::fatal("branch name required"))?;
        let errors: Vec<_> =
            operands.iter().filter_map(|name| delete(repo, args, name).err()).map(|error| error.message).collect();
        if errors.is_empty() { Ok(()) } else { fail!(1, "{}", errors.join("\n").trim()) }
    } else if args.has_any(&["move", "M", "copy", "C"]) {
        match &operands[..] {
            [new] => rename(repo, args, &current()?, new),
            [old, new] => rename(repo, args, old, new),
            _ => fatal!("branch name required"),
        }
    } else if args.has("show-current") {
        repo.branch().into_iter().for_each(|branch| outln!("{branch}"));
        Ok(())
    } else if let Some(upstream) = args.value("set-upstream-to") {
        let Some(full) = revision::reference(repo, upstream)? else {
            let error = Error::fatal(format!("the requested upstream branch '{upstream}' does not exist"));
            return Err(error.then(128, &repo.hint("setUpstreamFailure", advice::MISSING_UPSTREAM)));
        };
        let (branch, (remote, name)) =
            (named_or_current()?, remote::origin_of(repo, &full).unwrap_or((".".into(), full)));
        if !repo.refs.has(&format!("refs/heads/{branch}")) {
            fatal!("branch '{branch}' does not exist");
        }
        remote::follow(repo, &branch, &remote, &name, args.has("quiet"))
    } else if args.has("unset-upstream") {
        let branch = named_or_current()?;
        if remote::followed(repo, &branch).is_none() {
            fatal!("branch '{branch}' has no upstream information");
        }
        ["remote", "merge"].iter().try_for_each(|name| repo.config.unset(&format!("branch.{branch}.{name}")))
    } else if operands.is_empty() || args.has("list") || args.has_any(&ref_format::FILTERS) {
        list(repo, args)
    } else {
        let full = check_new(repo, &operands[0], args.has("force"))?;
        if let Some(tree) = linked::holder(repo, &full).filter(|_| repo.refs.has(&full)) {
            fatal!("cannot force update the branch '{}' used by worktree at '{}'", operands[0], tree.path);
        }
        create(repo, args, &operands[0], operands.get(1).unwrap_or(&repo.branch().unwrap_or("HEAD".into())))
    }
}

/// Gives the full name.
pub fn check_new(repo: &Repo, name: &str, may_exist: bool) -> Result<String> {
    let full = format!("refs/heads/{name}");
    if !refs::is_valid_name(&full) || name == "HEAD" || name.starts_with('-') {
        let error = Error::fatal(format!("'{name}' is not a valid branch name"));
        return Err(error.then(128, &repo.hint("refSyntax", "See 'git help check-ref-format'")));
    } else if !may_exist && repo.refs.has(&full) {
        fatal!("a branch named '{name}' already exists");
    }
    Ok(full)
}

pub fn create(repo: &Repo, args: &Args, name: &str, start: &str) -> Result {
    let Some(id) = revision::find_commit(repo, start)? else { fatal!("not a valid object name: '{start}'") };
    let (full, source) =
        (format!("refs/heads/{name}"), repo.refs.follow(&revision::reference(repo, start)?.unwrap_or_default())?.0);
    reflog::update(
        repo,
        &full,
        id,
        &format!("branch: {} {start}", if repo.refs.has(&full) { "Reset to" } else { "Created from" }),
    )?;
    let configured = repo.config.get("branch.autosetupmerge").filter(|_| args.switch("track").is_none());
    let mode = args.value("track").or(configured.as_deref());
    let local = (args.has("track") || mode == Some("always")) && source.starts_with("refs/heads/");
    let upstream = match mode {
        Some("inherit") => remote::followed(repo, refs::plain(&source)),
        Some("simple") => remote::origin_of(repo, &source).filter(|(_, theirs)| *theirs == full),
        _ => remote::origin_of(repo, &source).or(local.then(|| (".".into(), source.clone()))),
    };
    let tracks = args.switch("track").unwrap_or(repo.config.is_on("branch.autosetupmerge", true));
    match upstream.filter(|_| tracks).map(|it| remote::follow(repo, name, &it.0, &it.1, args.has("quiet"))) {
        // A mounted repository's configuration cannot be written, and the branch is of use without an upstream.
        Some(Err(error)) if !args.has("track") || disk::is_mounted(&repo.shared) => {
            errln!("warning: '{name}' has no upstream: {}", error.message.trim_start_matches("fatal: "))
        }
        other => other.unwrap_or(Ok(()))?,
    }
    Ok(())
}

/// Moves or drops a branch's settings. Where they cannot be written they stay, and do no harm.
fn move_settings(repo: &Repo, old: &str, new: Option<&str>) {
    let new = new.map(|new| format!("branch.{new}"));
    if repo.config.edit(|file| file.rename_section(&format!("branch.{old}"), new.as_deref())).is_err() {
        errln!("warning: update of config-file failed");
    }
}

fn delete(repo: &Repo, args: &Args, name: &str) -> Result {
    let (directory, kind) =
        if args.has("remotes") { ("remotes", "remote-tracking branch") } else { ("heads", "branch") };
    let full = format!("refs/{directory}/{name}");
    if let Some(tree) = linked::holder(repo, &full) {
        fail!(1, "error: cannot delete branch '{name}' used by worktree at '{}'", tree.path);
    }
    let Some(id) = repo.refs.get(&full)? else { fail!(1, "error: {kind} '{name}' not found") };
    let into = repo.refs.get(&remote::upstream(repo, name).unwrap_or_default())?.or(repo.head()?);
    if !args.has_any(&["D", "force", "remotes"])
        && !into.map_or(Ok(false), |into| ancestry::is_ancestor(&repo.store, id, into))?
    {
        errln!("error: the branch '{name}' is not fully merged");
        repo.advise("forceDeleteBranch", &format!("If you are sure you want to delete it, run 'git branch -D {name}'"));
        return Err(Error::silent(1));
    }
    repo.refs.delete(&full)?;
    move_settings(repo, name, None);
    if !args.has("quiet") {
        outln!("Deleted {kind} {name} (was {}).", repo.short(id));
    }
    Ok(())
}

fn rename(repo: &Repo, args: &Args, old: &str, new: &str) -> Result {
    let (from, is_copy) = (format!("refs/heads/{old}"), args.has_any(&["copy", "C"]));
    let (id, holder) = (repo.refs.get(&from)?, linked::holder(repo, &from));
    if id.is_none() && holder.is_none() {
        fatal!("no branch named '{old}'");
    }
    let to = check_new(repo, new, old == new || args.has_any(&["force", "M", "C"]))?;
    if let Some(tree) = linked::holder(repo, &to).filter(|_| old != new) {
        fatal!("cannot force update the branch '{new}' used by worktree at '{}'", tree.path);
    }
    let message = format!("Branch: {} {from} to {to}", if is_copy { "copied" } else { "renamed" });
    if let Some(id) = id {
        let log = reflog::read(repo, &from);
        // The old name goes last, unless it stands in the way.
        let is_in_the_way = !is_copy && (path::below(&to, &from).is_some() || path::below(&from, &to).is_some());
        if is_in_the_way {
            repo.refs.delete(&from)?;
        }
        repo.refs.note(&to, id).inspect_err(|_| _ = repo.refs.note(&from, id))?;
        if !log.is_empty() {
            reflog::rewrite(repo, &to, &log)?;
        }
        reflog::append(repo, &to, Some(id), id, &message)?;
        if !is_copy && !is_in_the_way {
            repo.refs.delete(&from)?;
        }
    }
    if is_copy {
        return remote::followed(repo, old)
            .map_or(Ok(()), |(remote, name)| remote::follow(repo, new, &remote, &name, true));
    }
    if let Some(tree) = holder {
        refs::Refs::new(&tree.git_directory, &repo.shared).write_symbolic("HEAD", &to)?;
        if let Some(id) = id.filter(|_| tree.git_directory == repo.directory) {
            reflog::append(repo, "HEAD", Some(id), Id::ZERO, &message)?;
            reflog::append(repo, "HEAD", None, id, &message)?;
        }
    }
    move_settings(repo, old, Some(new));
    Ok(())
}

fn describe_detached(repo: &Repo) -> Result<String> {
    let rebased = operation::rebase_directory(repo).and_then(|it| disk::read_line(&format!("{it}/head-name")));
    Ok(match (rebased, disk::read_line(&repo.file("BISECT_START"))) {
        (Some(branch), _) => format!("(no branch, rebasing {})", refs::plain(&branch)),
        (_, Some(start)) => format!("(no branch, bisect started on {start})"),
        _ => format!("({})", crate::status::detachment(repo)?.unwrap_or("no branch".into())),
    })
}

fn list(repo: &Repo, args: &Args) -> Result {
    let has_local = args.has("all") || !args.has("remotes");
    let mut all = if has_local { repo.refs.list("refs/heads/")? } else { BTreeMap::new() };
    if args.has_any(&["all", "remotes"]) {
        all.extend(repo.refs.list("refs/remotes/")?);
    }
    let mut chosen = ref_format::select(
        repo,
        args,
        all.into_iter().filter(|(name, _)| ref_format::is_named(args, refs::plain(name))),
    )?;
    if let Some(id) = repo.head()?.filter(|_| has_local && repo.branch().is_none() && args.operand(0).is_none())
        && ref_format::passes_filters(repo, args, id)?
    {
        chosen.insert(0, (describe_detached(repo)?, id));
    }
    if let Some(format) = args.value("format") {
        return ref_format::print(repo, args, &chosen, format);
    }
    let label =
        |name: &str| [when(has_local && name.starts_with("refs/remotes/"), "remotes/"), refs::plain(name)].concat();
    let (widest, trees) =
        (chosen.iter().map(|(name, _)| text::width(&label(name))).max().unwrap_or(0), linked::all(repo));
    let digits =
        if args.switch("abbrev") == Some(false) { 40 } else { args.number("abbrev")?.unwrap_or(repo.abbreviation()) };
    for (name, id) in &chosen {
        let is_current = repo.refs.target("HEAD").map_or(name.starts_with('('), |current| current == *name);
        let elsewhere = trees.iter().find(|tree| !is_current && tree.branch.as_ref() == Some(name));
        let sign = if is_current {
            '*'
        } else if elsewhere.is_some() {
            '+'
        } else {
            ' '
        };
        let color = match sign {
            '*' => color::GREEN,
            '+' => color::CYAN,
            _ if name.starts_with("refs/remotes/") => color::RED,
            _ => color::PLAIN,
        };
        let painter = Painter::of(repo, args, "branch");
        out!("{sign} {}", painter.paint(color, text::pad(&label(name), if args.has("verbose") { widest } else { 0 })));
        if let Some(target) = repo.refs.target(name) {
            out!(" -> {}", repo.refs.shorten(&target));
        } else if args.has("verbose") {
            let is_full = args.count("verbose") > 1;
            let standing = Standing::of(repo, name.strip_prefix("refs/heads/").unwrap_or_default())?;
            let mut notes = standing
                .map(|it| vec![painter.paint_any(color::BLUE, when(is_full, &it.upstream)), it.brief()])
                .unwrap_or_default();
            notes.retain(|note| !note.is_empty());
            out!(" {} ", repo.store.abbreviate(*id, digits));
            elsewhere.filter(|_| is_full).into_iter().for_each(|tree| out!("({}) ", tree.path));
            out!(
                "{}{}",
                when(!notes.is_empty(), &format!("[{}] ", notes.join(": "))),
                repo.store.commit(*id)?.subject()
            );
        }
        outln!("");
    }
    Ok(())
}
