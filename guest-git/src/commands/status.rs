//! `status`.

use crate::prelude::*;
use crate::status::{self, Purpose, Status};

pub const STATUS: Command = Command::new(
    "status",
    Needs::WorkTree,
    run,
    &["s|short b|branch porcelain? long null|z \
    u|untracked-files? ignored? v|verbose show-stash renames M|find-renames? ignore-submodules? ahead-behind \
    no-column"],
);

fn run(repo: &Repo, args: &Args) -> Result {
    let status = Status::collect(repo, args, repo.head()?, &Index::read(repo)?, &Pathspec::of_operands(repo, args)?)?;
    print(repo, &status, args, Purpose::Status)
}

pub fn print(repo: &Repo, status: &Status, args: &Args, purpose: Purpose) -> Result {
    let is_short = args.has("z") || (purpose == Purpose::Status && repo.config.is_on("status.short", false));
    match (args.choice(&["short", "porcelain", "long"]), args.value("porcelain")) {
        (Some("porcelain"), Some("2" | "v2")) => return status::version_2(repo, status, args),
        (Some("porcelain"), Some(other)) if !matches!(other, "1" | "v1") => {
            fatal!("unsupported porcelain version '{other}'")
        }
        (Some("short" | "porcelain"), _) => return status::short(repo, status, args),
        (None, _) if is_short => return status::short(repo, status, args),
        _ => out!("{}", status::long(repo, status, purpose)?),
    }
    if args.has("verbose") && args.count("verbose") > 1 {
        if !status.staged.is_empty() {
            outln!("Changes to be committed:");
            call(repo, "diff", &["--cached", "--src-prefix=c/", "--dst-prefix=i/"])?;
        }
        if !status.unstaged.is_empty() {
            outln!("{}\nChanges not staged for commit:", "-".repeat(50));
            call(repo, "diff", &["--src-prefix=i/", "--dst-prefix=w/"])?;
        }
    } else if args.has("verbose") {
        // These are the changes of the index that would be committed, which may not be the one on disk.
        let options = diff::Options::new(repo, &Args::default(), diff::Parts { patch: true, ..Default::default() })?;
        diff::render(repo, &status.staged, &options, 0, &mut output::write)?;
    }
    if let count @ 1.. = reflog::read(repo, "refs/stash").len()
        && args.has("show-stash")
    {
        outln!("Your stash currently has {count} {}", if count == 1 { "entry" } else { "entries" });
    }
    Ok(())
}
