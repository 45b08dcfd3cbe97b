//! `pull`.

use super::{borrowed, fetch, forward, merge};
use crate::prelude::*;

pub const PULL: Command = Command::new("pull", Needs::WorkTree, run, &["r|rebase?", fetch::OPTIONS, merge::OPTIONS]);

fn nothing_to_merge(repo: &Repo, args: &Args, rebases: bool) -> Error {
    let followed = repo.branch().map(|branch| remote::followed(repo, &branch).map(|(remote, _)| remote));
    match (args.operand(0), followed) {
        (Some(remote), Some(followed)) if followed.as_deref() != Some(remote) => {
            Error { message: advice::pull_without_branch(remote), status: 1 }
        }
        _ => advice::no_upstream(repo, "pull", if rebases { "rebase against" } else { "merge with" }),
    }
}

fn run(repo: &Repo, args: &Args) -> Result {
    env::set("GIT_REFLOG_ACTION", format!("pull {}", args.words.join(" ")).trim());
    Index::read(repo)?.require_merged("Pulling")?;
    let branch = repo.branch().unwrap_or_default();
    let setting = || repo.config.get(&format!("branch.{branch}.rebase")).or_else(|| repo.config.get("pull.rebase"));
    let rebases = args
        .switch("rebase")
        .map(|is_on| is_on && args.value("rebase") != Some("false"))
        .or_else(|| setting().map(|it| crate::config::parse_bool(Some(&it)) != Some(false)));
    if rebases == Some(true)
        && repo.head()?.is_some()
        && !args.switch("autostash").unwrap_or(repo.config.is_on("rebase.autostash", false))
    {
        operation::require_clean(repo, "pull with rebase").map_err(|error| error.with_status(128))?;
    }
    let earlier =
        repo.refs.get(&remote::upstream(repo, &branch).filter(|_| args.operands.len() < 2).unwrap_or_default())?;
    repo.remove_files(&["FETCH_HEAD"]);
    fetch::run(repo, args).map_err(|error| error.with_status(1))?;
    let (sources, mut args) = (merge::fetched(repo), args.clone());
    let Some(new) = sources.first().map(|source| source.id) else {
        return Err(nothing_to_merge(repo, &args, rebases == Some(true)));
    };
    let Some(head) = repo.head()? else { return merge::merge(repo, &args, sources) };
    if let Some(policy) = repo.config.get("pull.ff").filter(|_| args.last_of(&["ff", "ff-only", "rebase"]).is_none()) {
        args.given.push(crate::options::Given {
            name: if policy == "only" { "ff-only" } else { "ff" },
            value: None,
            is_negated: policy == "false",
        });
    }
    let (ahead, behind) = ancestry::ahead_and_behind(&repo.store, head, new)?;
    if rebases == Some(true) && ahead > 0 && !args.has("ff-only") {
        // What the upstream had before is not ours to replay, even if it has been rewritten since.
        let is_fork = |old: &Id| {
            ancestry::is_ancestor(&repo.store, *old, head).unwrap_or(false)
                && !ancestry::is_ancestor(&repo.store, *old, new).unwrap_or(true)
        };
        let style = match args.value("rebase").map(String::from).or_else(setting).as_deref() {
            Some("merges" | "m") => "--rebase-merges",
            Some("interactive" | "i") => "--interactive",
            _ => "",
        };
        let ends = [style.into(), "--onto".into(), new.to_string(), earlier.filter(is_fork).unwrap_or(new).to_string()];
        return call(
            repo,
            "rebase",
            &borrowed(&[&forward(&args, &["quiet", "autostash", "strategy-option"]), &ends[..]].concat()),
        );
    } else if ahead > 0 && behind > 0 && rebases.is_none() && args.last_of(&["ff", "ff-only"]).is_none() {
        errln!("{}", output::hint(advice::DIVERGENT));
        fatal!("Need to specify how to reconcile divergent branches.");
    }
    merge::merge(repo, &args, sources)
}
