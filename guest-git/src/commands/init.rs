//! `init`.

use crate::prelude::*;

pub const INIT: Command =
    Command::new("init", Needs::NoRepository, run, &["q|quiet bare b|initial-branch= object-format="]);

fn run(outside: &Repo, args: &Args) -> Result {
    if let Some(other) = args.value("object-format").filter(|format| *format != "sha1") {
        fatal!("this git has only the object format sha1, not {other}");
    }
    let place = disk::absolute(args.operand(0).unwrap_or("."))?;
    let directory = match env::get("GIT_DIR").filter(|_| args.operand(0).is_none()) {
        Some(given) => disk::absolute(&given)?,
        None if args.has("bare") => place,
        None => path::join(&place, ".git"),
    };
    let exists = disk::exists(&format!("{directory}/HEAD"));
    let branch = args.value("initial-branch").map(String::from).or_else(|| outside.config.get("init.defaultbranch"));
    if !exists {
        if branch.is_none() && !args.has("quiet") {
            outside.advise("defaultBranchName", advice::DEFAULT_BRANCH);
        }
        create(&directory, branch.as_deref().unwrap_or("master"), args.has("bare"))?;
    }
    if !args.has("quiet") {
        outln!(
            "{} Git repository in {directory}/",
            if exists { "Reinitialized existing" } else { "Initialized empty" }
        );
    }
    Ok(())
}

pub fn create(directory: &str, branch: &str, is_bare: bool) -> Result {
    if !refs::is_valid_name(branch) {
        fatal!("invalid initial branch name: '{branch}'");
    }
    for name in ["hooks", "info", "objects/info", "objects/pack", "refs/heads", "refs/tags"] {
        disk::make_directories(&format!("{directory}/{name}")).context("cannot mkdir", directory).map_err(|error| {
            error
                .then(128, "hint: The host's git would obey a new repository here, so the mount allows none. Try /tmp.")
        })?;
    }
    let logs = super::when(!is_bare, "\tlogallrefupdates = true\n");
    let files = [
        ("config", format!("[core]\n\trepositoryformatversion = 0\n\tfilemode = true\n\tbare = {is_bare}\n{logs}")),
        ("description", "Unnamed repository; edit this file 'description' to name the repository.\n".into()),
        ("info/exclude", "# Patterns for files to ignore in this repository only, as in .gitignore.\n".into()),
        ("HEAD", format!("ref: refs/heads/{branch}\n")),
    ];
    files.iter().try_for_each(|(name, text)| disk::write_text(&format!("{directory}/{name}"), text))
}
