//! `describe`.

use crate::history::walk::Walk;
use crate::prelude::*;

pub const DESCRIBE: Command = Command::new(
    "describe",
    Needs::Repository,
    run,
    &["contains tags all always long abbrev? dirty? exact-match match= exclude= first-parent candidates="],
);

const MAX_CANDIDATES: usize = 10;

fn run(repo: &Repo, args: &Args) -> Result {
    if args.has("contains") {
        let options = ["--name-only", "--no-undefined", super::when(!args.has("all"), "--tags")];
        return call(repo, "name-rev", &[&options[..], &[args.operand(0).unwrap_or("HEAD")]].concat());
    }
    // By commit: whether the tag is annotated, its date, and its name.
    let (mut names, mut has_lightweight) = (HashMap::<Id, (bool, i64, String)>::new(), false);
    for (name, id) in repo.refs.list(if args.has("all") { "refs/" } else { "refs/tags/" })?.into_iter().rev() {
        let fits = |option| args.values(option).iter().any(|pattern| glob::matches(pattern, refs::plain(&name)));
        let Some(commit) =
            repo.store.peel_to_commit(id).filter(|_| (!args.has("match") || fits("match")) && !fits("exclude"))
        else {
            continue;
        };
        let date = Tag::parse(&repo.store.read(id)?.data)
            .tagger
            .map_or(i64::from(name.starts_with("refs/tags/")), |who| who.time.seconds);
        let shown = if args.has("all") { &name["refs/".len()..] } else { refs::plain(&name) };
        has_lightweight |= commit == id;
        if (commit != id || args.has_any(&["tags", "all"]))
            && names.get(&commit).is_none_or(|known| (known.0, known.1) <= (commit != id, date))
        {
            names.insert(commit, (commit != id, date, shown.into()));
        }
    }
    let is_dirty = args.has("dirty") && operation::require_clean(repo, "describe").is_err();
    let (suffix, digits) = (
        super::when(is_dirty, args.value("dirty").unwrap_or("-dirty")),
        args.number("abbrev")?.unwrap_or(repo.abbreviation()),
    );
    for word in if args.operands.is_empty() { vec!["HEAD"] } else { args.all_operands() } {
        let Some(id) = revision::find_commit(repo, word)? else { fatal!("Not a valid object name {word}") };
        if args.has("exact-match") && !names.contains_key(&id) {
            fatal!("no tag exactly matches '{id}'");
        }
        let walk = Walk { tips: vec![id], follows_first_parent: args.has("first-parent"), ..Walk::default() };
        let limit = if names.contains_key(&id) {
            1
        } else {
            args.number("candidates")?.unwrap_or(MAX_CANDIDATES).min(names.len())
        };
        let mut candidates = Vec::new();
        for node in
            (Walk { limit: Some(limit), ..walk.clone() }).run(repo, &mut |commit| Ok(names.contains_key(&commit.id)))?
        {
            let distance = Walk { hidden: vec![node.commit.id], ..walk.clone() }.run(repo, &mut |_| Ok(true))?.len();
            candidates.push((distance, &names[&node.commit.id].2));
        }
        let short = repo.store.abbreviate(id, digits);
        match candidates.into_iter().min_by_key(|(distance, _)| *distance) {
            Some((distance, name)) if digits == 0 || (distance == 0 && !args.has("long")) => outln!("{name}{suffix}"),
            Some((distance, name)) => outln!("{name}-{distance}-g{short}{suffix}"),
            None if args.has("always") => outln!("{short}{suffix}"),
            None if has_lightweight && !args.has("tags") => {
                fatal!("No annotated tags can describe '{id}'.\nHowever, there were unannotated tags: try --tags.")
            }
            None if names.is_empty() => fatal!("No names found, cannot describe anything."),
            None => fatal!("No tags can describe '{id}'.\nTry --always, or create some tags."),
        }
    }
    Ok(())
}
