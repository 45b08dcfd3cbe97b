//! `rev-parse`.

use crate::commands::when;
use crate::history::selection::matching_references;
use crate::prelude::*;

pub const REV_PARSE: Command = Command::new(
    "rev-parse",
    Needs::Repository,
    run,
    &["verify q|quiet short? abbrev-ref? symbolic symbolic-full-name \
    git-dir git-common-dir absolute-git-dir git-path= path-format= show-toplevel show-prefix show-cdup \
    is-inside-work-tree is-inside-git-dir \
    is-bare-repository is-shallow-repository show-object-format show-superproject-working-tree all branches? tags? \
    remotes? end-of-options"],
);

fn run(repo: &Repo, args: &Args) -> Result {
    let is_in_tree = repo.top.as_ref().is_some_and(|top| path::below(&repo.start, top).is_some());
    let is_absolute = args.value("path-format") == Some("absolute");
    let near = |path: &str| match path::below(path, repo.top.as_ref().unwrap_or(&repo.start)).filter(|_| !is_absolute) {
        Some("") => ".".to_owned(),
        Some(inner) => path::relative(inner, &repo.prefix),
        None => path.into(),
    };
    for given in &args.given {
        let value = given.value.as_deref();
        match given.name {
            "" => print_revision(repo, args, value.unwrap_or_default())?,
            "git-dir" if repo.prefix.is_empty() => outln!("{}", near(&repo.directory)),
            "git-dir" | "absolute-git-dir" => outln!("{}", repo.directory),
            "git-common-dir" => outln!("{}", near(&repo.shared)),
            "git-path" => match (value.unwrap_or_default(), repo.config.path("core.hookspath")) {
                ("hooks", Some(hooks)) => outln!("{hooks}"),
                (name, _)
                    if ["hooks", "objects", "refs", "config", "info"]
                        .iter()
                        .any(|it| path::below(name, it).is_some()) =>
                {
                    outln!("{}", near(&repo.shared_file(name)))
                }
                (name, _) => outln!("{}", near(&repo.file(name))),
            },
            "show-toplevel" => outln!(
                "{}",
                repo.top.as_ref().ok_or_else(|| Error::fatal("this operation must be run in a work tree"))?
            ),
            "show-prefix" => outln!("{}", path::join(&repo.prefix, "")),
            "show-cdup" => outln!("{}", when(!repo.prefix.is_empty(), &path::relative("", &repo.prefix))),
            "is-inside-work-tree" => outln!("{is_in_tree}"),
            "is-inside-git-dir" => outln!("{}", path::below(&repo.start, &repo.directory).is_some()),
            "is-bare-repository" => outln!("{}", repo.top.is_none() && repo.config.is_on("core.bare", false)),
            "is-shallow-repository" => outln!("{}", !repo.store.shallow.is_empty()),
            "show-object-format" => outln!("sha1"),
            "all" | "branches" | "tags" | "remotes" => {
                for (name, id) in
                    matching_references(repo, given.name, value, &[])?.into_iter().filter(|(name, _)| name != "HEAD")
                {
                    if args.has_any(&["symbolic", "abbrev-ref"]) {
                        outln!("{}", refs::plain(&name))
                    } else {
                        outln!("{id}")
                    }
                }
            }
            _ => {}
        }
    }
    Ok(())
}

fn print_revision(repo: &Repo, args: &Args, word: &str) -> Result {
    let needs_one = args.has_any(&["verify", "short"]);
    let objects = match revision::range(repo, word) {
        Ok(Some(objects)) if !needs_one || (objects.len() == 1 && args.operands.len() == 1) => objects,
        _ if needs_one && args.has("quiet") => return Err(Error::silent(1)),
        Err(error) => return Err(error),
        _ if needs_one => fatal!("Needed a single revision"),
        _ => {
            outln!("{word}");
            return if disk::exists(&repo.user_file(word)) { Ok(()) } else { Err(revision::unknown(word)) };
        }
    };
    for (id, is_hidden) in objects {
        let full = || {
            Ok::<_, Error>(
                revision::reference(repo, word)?.map(|name| repo.refs.follow(&name)).transpose()?.map(|(name, _)| name),
            )
        };
        let shown = match args.has("abbrev-ref").then_some("abbrev-ref").or(args.choice(&[
            "symbolic",
            "symbolic-full-name",
            "short",
        ])) {
            Some("abbrev-ref") => full()?.map(|name| repo.refs.shorten(&name)),
            Some("symbolic-full-name") => full()?,
            Some("symbolic") => Some(word.into()),
            Some(_) => Some(repo.store.abbreviate(id, args.number("short")?.unwrap_or(repo.abbreviation()))),
            None => Some(id.to_string()),
        };
        shown.into_iter().for_each(|shown| outln!("{}{shown}", when(is_hidden, "^")));
    }
    Ok(())
}
