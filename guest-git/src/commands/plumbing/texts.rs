//! Subcommands that need no repository.

use crate::history::trailers;
use crate::merge::file::{self, Favour, Settings};
use crate::prelude::*;

pub const VERSION: Command = Command::new("version", Needs::NoRepository, version, &[]);
pub const STRIPSPACE: Command =
    Command::new("stripspace", Needs::Nothing, stripspace, &["s|strip-comments c|comment-lines"]);
pub const VAR: Command = Command::new("var", Needs::Nothing, var, &[]);
pub const INTERPRET_TRAILERS: Command =
    Command::new("interpret-trailers", Needs::Nothing, interpret_trailers, &["trailer= only-trailers|parse in-place"]);
pub const MERGE_FILE: Command =
    Command::new("merge-file", Needs::Nothing, merge_file, &["p|stdout L= ours theirs union diff3 zdiff3 q|quiet"]);

fn version(_: &Repo, _: &Args) -> Result {
    outln!("git version {} (compatible; Wardian)", crate::commands::VERSION);
    Ok(())
}

fn stripspace(repo: &Repo, args: &Args) -> Result {
    let (input, comment) = (text::decode(&output::read_input()?), repo.comment_prefix());
    match args.has("comment-lines") {
        true => out!("{}", text::commented(&input, &comment)),
        false => out!("{}", text::tidy(&input, args.has("strip-comments").then_some(&comment))),
    }
    Ok(())
}

fn var(repo: &Repo, args: &Args) -> Result {
    match args.operand(0) {
        Some("GIT_AUTHOR_IDENT") => outln!("{}", identity::author(repo)?),
        Some("GIT_COMMITTER_IDENT") => outln!("{}", identity::committer(repo)?),
        Some("GIT_EDITOR") => outln!("{}", process::editor(repo).ok_or(Error::silent(1))?),
        Some("GIT_DEFAULT_BRANCH") => outln!("{}", repo.config.get("init.defaultbranch").unwrap_or("master".into())),
        _ => return Err(args.usage("(GIT_AUTHOR_IDENT | GIT_COMMITTER_IDENT | GIT_EDITOR | GIT_DEFAULT_BRANCH)")),
    }
    Ok(())
}

fn interpret_trailers(repo: &Repo, args: &Args) -> Result {
    let name = args.operand(0).unwrap_or("-");
    let message = args
        .values("trailer")
        .into_iter()
        .fold(text::decode(&repo.read_user_file(name)?), |message, it| trailers::add(&message, it));
    let result = if args.has("parse") { trailers::format(&message, "") } else { message };
    if args.has("in-place") {
        disk::write_text(&repo.user_file(name), &result)?
    } else {
        out!("{result}")
    }
    Ok(())
}

fn merge_file(repo: &Repo, args: &Args) -> Result {
    let [ours, base, theirs] = args.all_operands()[..] else {
        return Err(args.usage("[<options>] <current> <base> <other>"));
    };
    let favour = match args.choice(&["ours", "theirs", "union"]) {
        Some("ours") => Favour::Ours,
        Some("theirs") => Favour::Theirs,
        Some(_) => Favour::Both,
        None => Favour::Neither,
    };
    let labels = [(1, base), (0, ours), (2, theirs)]
        .map(|(position, name)| args.values("L").get(position).unwrap_or(&name).to_string());
    let settings = Settings {
        labels,
        favour,
        style: args.choice(&["diff3", "zdiff3"]).unwrap_or_default().into(),
        ..Settings::default()
    };
    let (merged, conflicts) = file::merge(
        [&repo.read_user_file(base)?, &repo.read_user_file(ours)?, &repo.read_user_file(theirs)?],
        &settings,
    );
    if args.has("stdout") {
        output::write(&merged)
    } else {
        disk::write(&repo.user_file(ours), &merged)?
    }
    if conflicts == 0 { Ok(()) } else { Err(Error::silent(conflicts.min(127) as u8)) }
}
