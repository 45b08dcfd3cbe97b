//! `check-ignore`, `check-attr` and `check-ref-format`.

use crate::prelude::*;
use crate::work::attributes;
use crate::work::ignore::Ignores;

pub const CHECK_IGNORE: Command =
    Command::new("check-ignore", Needs::WorkTree, check_ignore, &["v|verbose q|quiet n|non-matching no-index stdin z"]);
pub const CHECK_ATTR: Command = Command::new("check-attr", Needs::WorkTree, check_attr, &["a|all"]);
pub const CHECK_REF_FORMAT: Command =
    Command::new("check-ref-format", Needs::Nothing, check_ref_format, &["branch allow-onelevel"]);

fn check_ignore(repo: &Repo, args: &Args) -> Result {
    let (index, mut ignores, mut has_any) = (Index::read(repo)?, Ignores::standard(repo), false);
    for name in super::operands_and_input(args, "stdin")? {
        let (path, end) = (repo.tracked_path(&name)?, args.terminator());
        let rule = ignores
            .rule(&path, name.ends_with('/') || disk::is_directory(&path))
            .filter(|_| args.has("no-index") || !index.has(&path));
        let rule = rule.filter(|rule| !rule.is_negated || args.has("verbose"));
        has_any |= rule.is_some();
        match rule.map(|rule| &*rule.origin).or(args.has("non-matching").then_some("::")).filter(|_| !args.has("quiet"))
        {
            Some(origin) if args.has("verbose") => out!("{origin}\t{}{end}", repo.quote(&name)),
            Some(_) => out!("{}{end}", repo.quote(&name)),
            None => {}
        }
    }
    succeed_if(has_any)
}

fn check_attr(repo: &Repo, args: &Args) -> Result {
    let words = args.all_operands();
    let count = if args.has("all") {
        0
    } else if args.paths.is_some() {
        args.operands.len()
    } else {
        words.len().min(1)
    };
    for name in &words[count..] {
        let values = attributes::all(repo, &repo.tracked_path(name)?);
        for attribute in
            words[..count].iter().copied().chain(values.iter().filter(|_| count == 0).map(|(name, _)| name.as_str()))
        {
            outln!(
                "{}: {attribute}: {}",
                repo.quote(name),
                attributes::find(&values, attribute).unwrap_or("unspecified")
            );
        }
    }
    Ok(())
}

fn check_ref_format(repo: &Repo, args: &Args) -> Result {
    let name = args.required(0, "[--branch] <name>")?;
    if args.has("branch") {
        return crate::commands::branch::check_new(repo, name, true).map(|_| outln!("{name}"));
    }
    succeed_if(refs::is_valid_name(name) && (name.contains('/') || args.has("allow-onelevel")))
}
