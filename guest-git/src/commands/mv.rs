//! `mv`.

use crate::prelude::*;

pub const MV: Command = Command::new("mv", Needs::WorkTree, run, &["f|force k n|dry-run v|verbose"]);

fn run(repo: &Repo, args: &Args) -> Result {
    let operands = args.all_operands();
    let Some((last, sources @ [_, ..])) = operands.split_last() else {
        return Err(args.usage("[<options>] <source>... <destination>"));
    };
    let (mut index, target) = (Index::read(repo)?, repo.tracked_path(last)?);
    let is_into = target.is_empty() || disk::is_directory(&target);
    if sources.len() > 1 && !is_into {
        fatal!("destination '{target}' is not a directory");
    }
    let mut moves = Vec::<(String, String)>::new();
    for source in sources {
        let old = repo.tracked_path(source)?;
        let new = if is_into { path::join(&target, path::name(&old)) } else { target.clone() };
        let is_directory = sys::stat(&old, false).is_ok_and(|stat| stat.is_directory()) && !index.has(&old);
        let faults = [
            (!disk::exists(&old) || !path::is_trackable(&new), "bad source"),
            (path::below(&new, &old).is_some(), "can not move directory into itself"),
            (is_directory && disk::exists(&new), "destination already exists"),
            (is_directory && !index.has_inside(&old), "source directory is empty"),
            (!is_directory && !index.has(&old), "not under version control"),
            (index.conflicts.keys().any(|path| path::below(path, &old).is_some()), "conflicted"),
            (repo.hidden.iter().any(|path| path::below(path, &old).is_some()), "the mount hides a file in it"),
            (disk::exists(&new) && !args.has("force"), "destination exists"),
            (moves.iter().any(|(_, taken)| *taken == new), "multiple sources for the same target"),
            (last.ends_with('/') && !is_into && !is_directory, "destination directory does not exist"),
        ];
        if args.has("dry-run") {
            outln!("Checking rename of '{old}' to '{new}'");
        }
        match faults.iter().find(|(holds, _)| *holds) {
            None => moves.push((old, new)),
            Some(_) if args.has("k") => {}
            Some((_, fault)) => fatal!("{fault}, source={old}, destination={new}"),
        }
    }
    for (old, new) in moves {
        let inner: Vec<_> = tree::inside(&index.entries, &old).map(|(path, _)| path[old.len()..].to_owned()).collect();
        if !args.has("dry-run") {
            sys::rename(&old, &new)
                .map_err(|error| Error::fatal(format!("renaming '{old}' failed: {}", reason(&error))))?;
        }
        for rest in [String::new()].iter().chain(&inner) {
            if args.has_any(&["verbose", "dry-run"]) {
                outln!("Renaming {old}{rest} to {new}{rest}");
            }
            if let Some(entry) = index.entries.remove(&format!("{old}{rest}")) {
                index.add(&format!("{new}{rest}"), entry);
            }
        }
    }
    if args.has("dry-run") { Ok(()) } else { index.write(repo) }
}
