//! `worktree`.

use super::{branch, when};
use crate::prelude::*;
use crate::work::linked::{self, WorkTree};

pub const WORKTREE: Command = Command::new(
    "worktree",
    Needs::Repository,
    run,
    &["b= B= d|detach f|force q|quiet checkout porcelain v|verbose t|track? n|dry-run reason="],
);

fn run(repo: &Repo, args: &Args) -> Result {
    let usage = "(add | list | remove | move | prune | lock | unlock) [<path>]";
    let place = |position| args.required(position, usage).map(|path| path::normalize(&repo.user_file(path)));
    let find = || {
        let (name, place) = (args.required(1, usage)?, place(1)?);
        let found = linked::all(repo)
            .into_iter()
            .skip(1)
            .find(|tree| tree.path == place || tree.path.ends_with(&format!("/{name}")));
        found.ok_or_else(|| Error::fatal(format!("'{name}' is not a working tree")))
    };
    let remove = |path: &str| disk::remove_all(path).context("failed to delete", path);
    match args.required(0, usage)? {
        "add" => add(repo, args, &place(1)?),
        "list" => {
            list(repo, args, &linked::all(repo));
            Ok(())
        }
        "lock" if is_locked(&find()?) => fatal!("'{}' is already locked", args.required(1, usage)?),
        "lock" => disk::write_text(&lock_file(&find()?), args.value("reason").unwrap_or_default()),
        "unlock" if !is_locked(&find()?) => fatal!("'{}' is not locked", args.required(1, usage)?),
        "unlock" => remove(&lock_file(&find()?)),
        action @ ("remove" | "move") if is_locked(&find()?) && args.count("force") < 2 => {
            fatal!("cannot {action} a locked working tree;\nuse '{action} -f -f' to override or unlock first")
        }
        "remove" => {
            let tree = find()?;
            if let Some(inner) = Repo::at(&tree.path)?.filter(|_| !args.has("force")) {
                inner.enter()?;
                if operation::require_clean(&inner, "remove").is_err()
                    || !work::untracked::files(&inner, &Index::read(&inner)?, &Pathspec::default()).is_empty()
                {
                    fatal!(
                        "'{}' contains modified or untracked files, use --force to delete it",
                        args.required(1, usage)?
                    );
                }
            }
            remove(&tree.path).and_then(|()| remove(&tree.git_directory))
        }
        "move" => {
            let (tree, new) = (find()?, place(2)?);
            sys::rename(&tree.path, &new).context("failed to move", &tree.path)?;
            disk::write_text(&format!("{}/gitdir", tree.git_directory), &format!("{new}/.git\n"))
        }
        // A mounted repository's other work trees are on the host, out of sight, and its `commondir` files cannot be
        // removed.
        "prune" => linked::all(repo).iter().skip(1).filter(|tree| is_prunable(tree)).try_for_each(|tree| {
            if args.has_any(&["dry-run", "verbose"]) {
                errln!(
                    "Removing worktrees/{}: gitdir file points to non-existent location",
                    path::name(&tree.git_directory)
                );
            }
            if args.has("dry-run") {
                return Ok(());
            }
            remove(&format!("{}/commondir", tree.git_directory)).and_then(|()| remove(&tree.git_directory))
        }),
        _ => Err(args.usage(usage)),
    }
}

fn lock_file(tree: &WorkTree) -> String {
    format!("{}/locked", tree.git_directory)
}

fn is_locked(tree: &WorkTree) -> bool {
    disk::exists(&lock_file(tree))
}

fn is_prunable(tree: &WorkTree) -> bool {
    !disk::exists(&tree.path) && !is_locked(tree)
}

fn list(repo: &Repo, args: &Args, trees: &[WorkTree]) {
    let widest = trees.iter().map(|tree| text::width(&tree.path)).max().unwrap_or(0);
    for tree @ WorkTree { path, branch, head, is_bare, .. } in trees {
        let (state, detail) = match disk::read_line(&lock_file(tree)) {
            Some(reason) => (" locked", format!("locked {reason}").trim_end().to_owned() + "\n"),
            None if is_prunable(tree) => (" prunable", "prunable gitdir file points to non-existent location\n".into()),
            None => ("", String::new()),
        };
        let (head, padded) = (head.unwrap_or_default(), text::pad(path, widest));
        let name = branch.as_ref().map_or("(detached HEAD)".into(), |branch| format!("[{}]", refs::plain(branch)));
        match (args.has("porcelain"), is_bare) {
            (true, true) => outln!("worktree {path}\nbare\n"),
            (true, false) => outln!(
                "worktree {path}\nHEAD {head}\n{}\n{detail}",
                branch.as_ref().map_or("detached".into(), |it| format!("branch {it}"))
            ),
            (false, true) => outln!("{padded} (bare)"),
            (false, false) => outln!("{padded} {} {name}{state}", repo.short(head)),
        }
    }
}

fn add(repo: &Repo, args: &Args, place: &str) -> Result {
    let is_branch = |name: &str| repo.refs.has(&format!("refs/heads/{name}"));
    let (mut created, mut start) = (args.value("b").or(args.value("B")), args.operand(2).unwrap_or("HEAD").to_owned());
    match args.operand(2).unwrap_or(path::name(place)) {
        _ if created.is_some() || args.has("detach") => {}
        name if is_branch(name) => start = name.into(),
        name if args.operand(2).is_none() => created = Some(name),
        name => {
            super::checkout::guess_remote(repo, name).into_iter().for_each(|copy| (created, start) = (Some(name), copy))
        }
    }
    let Some(id) = revision::find_commit(repo, &start)? else { fatal!("invalid reference: {start}") };
    let branch = created.or(Some(&*start).filter(|name| is_branch(name) && !args.has("detach")));
    let announce = || {
        let what = branch.map_or(format!("detached HEAD {}", repo.short(id)), |it| {
            format!("{} '{it}'", if created.is_some() { "new branch" } else { "checking out" })
        });
        if !args.has("quiet") {
            errln!("Preparing worktree ({what})");
        }
    };
    require_free(repo, args, place, branch, created).inspect_err(|_| announce())?;
    let directory = link(repo, place)?;
    announce();
    created.into_iter().try_for_each(|name| branch::create(repo, args, name, &start))?;
    disk::write_text(&format!("{directory}/gitdir"), &format!("{place}/.git\n"))?;
    disk::write_text(
        &format!("{directory}/HEAD"),
        &branch.map_or(format!("{id}\n"), |name| format!("ref: refs/heads/{name}\n")),
    )?;
    let inner = Repo::open(directory, Some(place.into()))?;
    inner.enter()?;
    if args.switch("checkout") == Some(false) {
        Ok(())
    } else {
        call(&inner, "reset", &["--hard", when(args.has("quiet"), "--quiet")])
    }
}

fn require_free(repo: &Repo, args: &Args, place: &str, branch: Option<&str>, created: Option<&str>) -> Result {
    if !disk::names(place).is_empty() {
        fatal!("'{}' already exists", args.operand(1).unwrap_or_default());
    } else if let Some(tree) =
        branch.and_then(|it| linked::holder(repo, &format!("refs/heads/{it}"))).filter(|_| !args.has("force"))
    {
        fatal!("'{}' is already used by worktree at '{}'", branch.unwrap_or_default(), tree.path);
    }
    created.into_iter().try_for_each(|name| branch::check_new(repo, name, args.has("B")).map(drop))
}

/// Writes the two files that a mount may refuse, and gives the new git directory. It leaves nothing if it fails.
fn link(repo: &Repo, place: &str) -> Result<String> {
    let numbered = (0..).map(|number| {
        repo.shared_file(&format!("worktrees/{}{}", path::name(place), when(number > 0, &number.to_string())))
    });
    let directory = numbered.into_iter().find(|directory| !disk::exists(directory)).unwrap_or_default();
    let existed = disk::exists(place);
    let written = disk::write_text(&format!("{directory}/commondir"), "../..\n")
        .and_then(|()| disk::write_text(&format!("{place}/.git"), &format!("gitdir: {directory}\n")));
    let Err(error) = written else { return Ok(directory) };
    _ = disk::remove_all(&directory).and_then(|()| sys::remove_directory(path::parent(&directory)));
    if !existed {
        _ = sys::remove_directory(place);
    }
    if !disk::is_mounted(&repo.shared) && !disk::is_mounted(place) {
        return Err(error);
    }
    let (top, copy) = (repo.top.as_ref().unwrap_or(&repo.shared), format!("/tmp/{}", path::name(place)));
    fatal!(
        "a mount does not allow a linked work tree, which the host's git would obey; nothing was changed\n\
         hint: Work in a copy: `git clone {} {}`. `git fetch` from the copy brings its commits back.",
        text::shell_quote(top),
        text::shell_quote(&copy)
    )
}
