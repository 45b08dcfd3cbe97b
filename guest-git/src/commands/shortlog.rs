//! `shortlog`.

use crate::history::placeholders;
use crate::history::pretty::{Entry, Pretty};
use crate::history::selection::{self, Selection};
use crate::prelude::*;

pub const SHORTLOG: Command = Command::new(
    "shortlog",
    Needs::Repository,
    run,
    &["s|summary n|numbered e|email c|by-committer group= format= pretty? date=", selection::DECLARATION],
);

fn groups_of(pretty: &Pretty, args: &Args, commit: &Commit) -> Result<BTreeSet<String>> {
    let name = |who: &Signature| {
        let who = pretty.mailmap.apply(who);
        if args.has("email") { who.person() } else { who.name }
    };
    let mut kinds = args.values("group");
    kinds.extend(args.has("by-committer").then_some("committer"));
    kinds.extend(kinds.is_empty().then_some("author"));
    let (entry, mut groups) = (Entry::of(commit), BTreeSet::new());
    for kind in kinds {
        match kind.split_once(':').unwrap_or((kind, "")) {
            ("author", _) => groups.extend([name(&commit.author)]),
            ("committer", _) => groups.extend([name(&commit.committer)]),
            ("trailer", key) => {
                let values = placeholders::expand(pretty, &entry, &format!("%(trailers:key={key},valueonly,unfold)"))?;
                groups.extend(
                    values.lines().map(|it| if it.contains('<') { name(&Signature::parse(it)) } else { it.into() }),
                );
            }
            ("format", format) => groups.extend([placeholders::expand(pretty, &entry, format)?]),
            _ if kind.contains('%') => groups.extend([placeholders::expand(pretty, &entry, kind)?]),
            _ => fail!(129, "error: unknown group type: {kind}"),
        }
    }
    Ok(groups)
}

/// With no revision git would read a log from standard input. Agents never mean that, so this takes `HEAD`.
fn run(repo: &Repo, args: &Args) -> Result {
    let (pretty, mut groups) = (Pretty::new(repo, args)?, BTreeMap::<String, Vec<String>>::new());
    for node in Selection::new(repo, args)?.list(repo, &mut |_| Ok(true))?.iter().rev() {
        let commit = &node.commit;
        let line =
            if args.has_any(&["format", "pretty"]) { pretty.render(&Entry::of(commit))? } else { commit.subject() };
        for group in groups_of(&pretty, args, commit)? {
            groups.entry(group).or_default().push(line.clone());
        }
    }
    let mut groups = Vec::from_iter(groups);
    if args.has("numbered") {
        groups.sort_by_key(|(_, lines)| std::cmp::Reverse(lines.len()));
    }
    for (who, lines) in groups {
        if args.has("summary") {
            outln!("{:6}\t{who}", lines.len())
        } else {
            outln!("{who} ({}):\n      {}\n", lines.len(), lines.join("\n      "))
        }
    }
    Ok(())
}
