use super::{borrowed, fetch, forward, merge};
use crate::prelude::*;

pub const PULL: Command = Command::new("pull", Needs::WorkTree, run, &["r|rebase?", fetch::OPTIONS, merge::OPTIONS]);

pub fn no_upstream(repo: &Repo, purpose: &str) -> Error {
    let fact = if repo.branch().is_some() {
        "There is no tracking information for the current branch."
    } else {
        "You are not currently on a branch."
    };
    Error { message: format!("{fact}\nPlease specify which branch you want to {purpose}."), status: 1 }
}

fn run(repo: &Repo, args: &Args) -> Result {
    env::set("GIT_REFLOG_ACTION", format!("pull {}", args.words.join(" ")).trim());
    Index::read(repo)?.require_merged("Pulling")?;
    let branch = repo.branch().unwrap_or_default();
    let setting = || repo.config.get(&format!("branch.{branch}.rebase")).or_else(|| repo.config.get("pull.rebase"));
    let rebases = args
        .switch("rebase")
        .map(|is_on| is_on && args.value("rebase") != Some("false"))
        .or_else(|| setting().map(|it| it != "false"));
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
    let Some(new) = sources.first().map(|source| source.id) else { return Err(no_upstream(repo, "merge with")) };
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
        let ends = ["--onto".into(), new.to_string(), earlier.filter(is_fork).unwrap_or(new).to_string()];
        return call(
            repo,
            "rebase",
            &borrowed(&[&forward(&args, &["quiet", "autostash", "strategy-option"]), &ends[..]].concat()),
        );
    } else if ahead > 0 && behind > 0 && rebases.is_none() && args.last_of(&["ff", "ff-only"]).is_none() {
        errln!("hint: You have divergent branches. Pass --rebase, --no-rebase or --ff-only, or set pull.rebase.");
        fatal!("Need to specify how to reconcile divergent branches.");
    }
    merge::merge(repo, &args, sources)
}
