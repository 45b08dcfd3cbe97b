//! Lists and sets references.

use crate::commands::{ref_format, when};
use crate::prelude::*;

pub const FOR_EACH_REF: Command =
    Command::new("for-each-ref", Needs::Repository, for_each_ref, &["count= exclude=", ref_format::DECLARATION]);
pub const SHOW_REF: Command = Command::new(
    "show-ref",
    Needs::Repository,
    show_ref,
    &["heads|branches tags head verify exists q|quiet s|hash? d|dereference abbrev?"],
);
pub const SYMBOLIC_REF: Command = Command::new("symbolic-ref", Needs::Repository, symbolic_ref, &["short q|quiet m="]);
pub const UPDATE_REF: Command = Command::new("update-ref", Needs::Repository, update_ref, &["d m="]);

fn for_each_ref(repo: &Repo, args: &Args) -> Result {
    let fits = |patterns: Vec<&str>, name: &str| {
        patterns.iter().any(|it| path::below(name, it).is_some() || glob::matches_path(it, name))
    };
    let mut all = repo.refs.list("refs/")?;
    all.retain(|name, _| {
        (args.operand(0).is_none() || fits(args.all_operands(), name)) && !fits(args.values("exclude"), name)
    });
    let mut chosen = ref_format::select(repo, args, all)?;
    chosen.truncate(args.number("count")?.filter(|count| *count > 0).unwrap_or(usize::MAX));
    ref_format::print(repo, args, &chosen, args.value("format").unwrap_or("%(objectname) %(objecttype)\t%(refname)"))
}

fn show_ref(repo: &Repo, args: &Args) -> Result {
    let (names, mut found) = (args.all_operands(), Vec::new());
    if args.has_any(&["verify", "exists"]) {
        for name in names {
            match repo.refs.get(name)? {
                Some(id) => found.push((name.to_owned(), id)),
                None if args.has("exists") => fail!(2, "error: reference does not exist"),
                None if args.has("quiet") => return Err(Error::silent(1)),
                None => fatal!("'{name}' - not a valid ref"),
            }
        }
    } else {
        let is_of_kind = |name: &str| {
            !args.has_any(&["branches", "tags"])
                || [("branches", "refs/heads/"), ("tags", "refs/tags/")]
                    .iter()
                    .any(|it| args.has(it.0) && name.starts_with(it.1))
        };
        let is_named =
            |name: &str| names.is_empty() || names.iter().any(|end| name == *end || name.ends_with(&format!("/{end}")));
        found.extend(repo.head()?.filter(|_| args.has("head")).map(|id| ("HEAD".into(), id)));
        found.extend(repo.refs.list("refs/")?.into_iter().filter(|(name, _)| is_of_kind(name) && is_named(name)));
    }
    let digits = args.number("hash")?.or(args.number("abbrev")?).unwrap_or(if args.has("abbrev") {
        repo.abbreviation()
    } else {
        40
    });
    for (name, id) in found.iter().filter(|_| !args.has_any(&["quiet", "exists"])) {
        outln!("{}{}", repo.store.abbreviate(*id, digits), when(!args.has("hash"), &format!(" {name}")));
        if let (peeled, _) = repo.store.peel(*id)?
            && peeled != *id
            && args.has("dereference")
        {
            outln!("{} {name}^{{}}", repo.store.abbreviate(peeled, digits));
        }
    }
    succeed_if(!found.is_empty())
}

fn symbolic_ref(repo: &Repo, args: &Args) -> Result {
    let name = args.required(0, "<name> [<ref>]")?;
    match (args.operand(1), repo.refs.target(name)) {
        (Some(target), _) if !target.starts_with("refs/") => fatal!("Refusing to point {name} outside of refs/"),
        (Some(target), _) if name == "HEAD" => {
            return reflog::attach_head(repo, target, args.value("m").unwrap_or_default());
        }
        (Some(target), _) => return repo.refs.write_symbolic(name, target),
        (None, Some(target)) => outln!("{}", if args.has("short") { repo.refs.shorten(&target) } else { target }),
        (None, None) if args.has("quiet") => return Err(Error::silent(1)),
        (None, None) => fatal!("ref {name} is not a symbolic ref"),
    }
    Ok(())
}

fn update_ref(repo: &Repo, args: &Args) -> Result {
    let usage = "(<ref> <new> | -d <ref>) [<old>]";
    let (name, now) = repo.refs.follow(args.required(0, usage)?)?;
    let expected = args.operand(if args.has("d") { 1 } else { 2 }).map(|old| revision::find(repo, old)).transpose()?;
    if let Some(expected) =
        expected.map(Option::unwrap_or_default).filter(|expected| *expected != now.unwrap_or_default())
    {
        fatal!("cannot lock ref '{name}': is at {} but expected {expected}", now.unwrap_or_default());
    } else if args.has("d") {
        return repo.refs.delete(&name);
    }
    let new = revision::object(repo, args.required(1, usage)?)?;
    if repo.store.read(new)?.kind != Kind::Commit && (name.starts_with("refs/heads/") || name == "HEAD") {
        fatal!("trying to write non-commit object {new} to branch '{name}'");
    }
    reflog::update_from(repo, &name, now, new, args.value("m").unwrap_or_default())
}
