//! `submodule`, which scripts run as a matter of course. With no submodules there is nothing to do.

use crate::prelude::*;

pub const SUBMODULE: Command = Command::new("submodule", Needs::WorkTree, run, &["..."]);

const ON_EACH: [&str; 7] = ["status", "init", "update", "sync", "foreach", "summary", "absorbgitdirs"];

fn run(repo: &Repo, args: &Args) -> Result {
    let words: Vec<_> = args.words.iter().filter(|word| !word.starts_with('-')).collect();
    let action = words.first().map_or("status", |word| word.as_str());
    let has_any = Index::read(repo)?.rows().iter().any(|row| row.2.item.mode == tree::SUBMODULE);
    let names_one = action != "foreach" && words.iter().skip(1).any(|word| word.parse::<usize>().is_err());
    if has_any || names_one || !ON_EACH.contains(&action) {
        fatal!(
            "`git submodule {action}` is not supported in this sandbox. A submodule that is checked out is a \
             repository of its own: use `git -C PATH`."
        );
    }
    Ok(())
}
