//! `reflog`.

use crate::prelude::*;

pub const REFLOG: Command = Command::new("reflog", Needs::Repository, run, &["..."]);

fn run(repo: &Repo, args: &Args) -> Result {
    let words = super::borrowed(&args.words);
    match words[..] {
        ["exists", name] => succeed_if(disk::exists(&reflog::file(repo, name))),
        ["expire", ..] => expire(repo, &Args::parse("reflog", &["expire= all"], &args.words[1..])?),
        [action @ ("delete" | "drop"), ..] => fatal!("this git has no `git reflog {action}`"),
        _ => call(repo, "log", &[&["-g", "--oneline"], words.strip_prefix(&["show"]).unwrap_or(&words)].concat()),
    }
}

fn expire(repo: &Repo, args: &Args) -> Result {
    let limit = match args.value("expire").unwrap_or("90 days ago") {
        "now" | "all" => i64::MAX,
        time => date::parse(time)?.seconds,
    };
    let mut names: Vec<_> = args.operands.iter().filter_map(|name| repo.refs.expand(name)).collect();
    if args.has("all") {
        names.extend(repo.refs.list("refs/")?.into_keys().chain(["HEAD".into()]));
    }
    for name in names.iter().filter(|name| disk::exists(&reflog::file(repo, name))) {
        let mut entries = reflog::read(repo, name);
        entries.retain(|entry| entry.who.time.seconds >= limit);
        reflog::rewrite(repo, name, &entries)?;
    }
    Ok(())
}
