use crate::history::pretty::{Entry, Pretty};
use crate::history::selection::{self, Selection};
use crate::prelude::*;

pub const SHORTLOG: Command = Command::new(
    "shortlog",
    Needs::Repository,
    run,
    &["s|summary n|numbered e|email c|by-committer format= pretty? date=", selection::DECLARATION],
);

/// With no revision git would read a log from standard input. Agents never mean that, so this takes `HEAD`.
fn run(repo: &Repo, args: &Args) -> Result {
    let (pretty, mut groups) = (Pretty::new(repo, args)?, BTreeMap::<String, Vec<String>>::new());
    for node in Selection::new(repo, args)?.list(repo, &mut |_| Ok(true))?.iter().rev() {
        let commit = &node.commit;
        let who = pretty.mailmap.apply(if args.has("by-committer") { &commit.committer } else { &commit.author });
        let line =
            if args.has_any(&["format", "pretty"]) { pretty.render(&Entry::of(commit))? } else { commit.subject() };
        groups.entry(if args.has("email") { who.person() } else { who.name }).or_default().push(line);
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
