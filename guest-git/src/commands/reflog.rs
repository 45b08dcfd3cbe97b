use crate::prelude::*;

pub const REFLOG: Command = Command::new("reflog", Needs::Repository, run, super::log::LOG.options);

fn run(repo: &Repo, args: &Args) -> Result {
    let words = super::borrowed(&args.words);
    match words[..] {
        ["exists", name] => succeed_if(disk::exists(&reflog::file(repo, name))),
        [action @ ("expire" | "delete" | "drop"), ..] => fatal!("this git has no `git reflog {action}`"),
        _ => call(repo, "log", &[&["-g", "--oneline"], words.strip_prefix(&["show"]).unwrap_or(&words)].concat()),
    }
}
