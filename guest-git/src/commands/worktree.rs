use super::{branch, when};
use crate::prelude::*;
use crate::work::linked::{self, WorkTree};

pub const WORKTREE: Command = Command::new(
    "worktree",
    Needs::Repository,
    run,
    &["b= B= d|detach f|force q|quiet checkout porcelain v|verbose t|track?"],
);

fn run(repo: &Repo, args: &Args) -> Result {
    let usage = "(add | list | remove | move | prune) [<path>]";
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
        "prune" => linked::all(repo).iter().skip(1).filter(|tree| !disk::exists(&tree.path)).try_for_each(|tree| {
            remove(&format!("{}/commondir", tree.git_directory)).and_then(|()| remove(&tree.git_directory))
        }),
        _ => Err(args.usage(usage)),
    }
}

fn list(repo: &Repo, args: &Args, trees: &[WorkTree]) {
    let widest = trees.iter().map(|tree| text::width(&tree.path)).max().unwrap_or(0);
    for WorkTree { path, branch, head, is_bare, .. } in trees {
        let (head, padded) = (head.unwrap_or_default(), text::pad(path, widest));
        let name = branch.as_ref().map_or("(detached HEAD)".into(), |branch| format!("[{}]", refs::plain(branch)));
        match (args.has("porcelain"), is_bare) {
            (true, true) => outln!("worktree {path}\nbare\n"),
            (true, false) => outln!(
                "worktree {path}\nHEAD {head}\n{}\n",
                branch.as_ref().map_or("detached".into(), |it| format!("branch {it}"))
            ),
            (false, true) => outln!("{padded} (bare)"),
            (false, false) => outln!("{padded} {} {name}{}", repo.short(head), when(!disk::exists(path), " prunable")),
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
    if !args.has("quiet") {
        let what = branch.map_or(format!("detached HEAD {}", repo.short(id)), |it| {
            format!("{} '{it}'", if created.is_some() { "new branch" } else { "checking out" })
        });
        errln!("Preparing worktree ({what})");
    }
    if !disk::names(place).is_empty() {
        fatal!("'{}' already exists", args.operand(1).unwrap_or_default());
    } else if let Some(tree) =
        branch.and_then(|it| linked::holder(repo, &format!("refs/heads/{it}"))).filter(|_| !args.has("force"))
    {
        fatal!("'{}' is already used by worktree at '{}'", branch.unwrap_or_default(), tree.path);
    }
    created.into_iter().try_for_each(|name| branch::check_new(repo, name, args.has("B")).map(drop))?;
    let numbered = (0..).map(|number| {
        repo.shared_file(&format!("worktrees/{}{}", path::name(place), when(number > 0, &number.to_string())))
    });
    let directory = numbered.into_iter().find(|directory| !disk::exists(directory)).unwrap_or_default();
    disk::write_text(&format!("{directory}/commondir"), "../..\n")
        .inspect_err(|_| _ = sys::remove_directory(&directory))?;
    created.into_iter().try_for_each(|name| branch::create(repo, args, name, &start))?;
    disk::write_text(&format!("{directory}/gitdir"), &format!("{place}/.git\n"))?;
    disk::write_text(
        &format!("{directory}/HEAD"),
        &branch.map_or(format!("{id}\n"), |name| format!("ref: refs/heads/{name}\n")),
    )?;
    disk::write_text(&format!("{place}/.git"), &format!("gitdir: {directory}\n"))?;
    let inner = Repo::open(directory, Some(place.into()))?;
    inner.enter()?;
    if args.switch("checkout") == Some(false) {
        Ok(())
    } else {
        call(&inner, "reset", &["--hard", when(args.has("quiet"), "--quiet")])
    }
}
