//! `tag`.

use super::{commit, ref_format};
use crate::history::trailers;
use crate::prelude::*;

pub const TAG: Command = Command::new(
    "tag",
    Needs::Repository,
    run,
    &[
        "l|list n? d|delete a|annotate m|message= F|file= f|force \
    cleanup= trailer= s|sign|gpg-sign",
        ref_format::DECLARATION,
    ],
);

fn run(repo: &Repo, args: &Args) -> Result {
    commit::refuse_signing(args)?;
    match args.operand(0) {
        _ if args.has("delete") => delete(repo, &args.all_operands()),
        Some(name) if !args.has_any(&["list", "n"]) && !args.has_any(&ref_format::FILTERS) => create(repo, args, name),
        _ => {
            let named = repo
                .refs
                .list("refs/tags/")?
                .into_iter()
                .filter(|(name, _)| ref_format::is_named(args, refs::plain(name)));
            let usual = match args.value("n").unwrap_or("1") {
                lines if args.has("n") && lines != "0" => {
                    format!("%(align:15)%(refname:lstrip=2)%(end) %(contents:lines={lines})")
                }
                _ => "%(refname:lstrip=2)".into(),
            };
            ref_format::print(
                repo,
                args,
                &ref_format::select(repo, args, named)?,
                args.value("format").unwrap_or(&usual),
            )
        }
    }
}

fn delete(repo: &Repo, names: &[&str]) -> Result {
    let mut has_failed = false;
    for name in names {
        let full = format!("refs/tags/{name}");
        if let Some(id) = repo.refs.get(&full)? {
            repo.refs.delete(&full)?;
            outln!("Deleted tag '{name}' (was {})", repo.short(id));
        } else {
            errln!("error: tag '{name}' not found.");
            has_failed = true;
        }
    }
    succeed_if(!has_failed)
}

fn create(repo: &Repo, args: &Args, name: &str) -> Result {
    let (full, target) = (format!("refs/tags/{name}"), args.operand(1).unwrap_or("HEAD"));
    let Some(mut id) = revision::find(repo, target)? else { fatal!("Failed to resolve '{target}' as a valid ref.") };
    let (old, kind) = (repo.refs.get(&full)?, repo.store.read(id)?.kind);
    if !refs::is_valid_name(&full) || name == "HEAD" {
        fatal!("'{name}' is not a valid tag name.");
    } else if old.is_some() && !args.has("force") {
        fatal!("tag '{name}' already exists");
    }
    if let Some(message) = commit::given_message(repo, args)? {
        let message = match args.value("cleanup") {
            Some("verbatim") => message,
            Some("whitespace") => text::tidy(&message, None),
            _ => text::tidy(&message, Some(&repo.comment_prefix())),
        };
        let message = args.values("trailer").into_iter().fold(message, |message, it| trailers::add(&message, it));
        if kind == Kind::Tag {
            repo.advise("nestedTag", &advice::nested_tag(name, target));
        }
        let tag = format!(
            "object {id}\ntype {}\ntag {name}\ntagger {}\n\n{message}",
            kind.name(),
            identity::committer(repo)?
        );
        id = repo.store.write(Kind::Tag, &text::encode(&tag))?;
    } else if args.has_any(&["annotate", "trailer"]) {
        fatal!("no tag message? Give one with -m or -F.");
    }
    repo.refs.write(&full, id, old)?;
    old.filter(|old| *old != id).into_iter().for_each(|old| outln!("Updated tag '{name}' (was {})", repo.short(old)));
    Ok(())
}
