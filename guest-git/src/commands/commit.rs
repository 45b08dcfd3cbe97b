//! `commit`.

use super::when;
use crate::history::trailers;
use crate::prelude::*;
use crate::status::{self, Purpose, Status};

pub const COMMIT: Command = Command::new(
    "commit",
    Needs::WorkTree,
    run,
    &["m|message= F|file= a|all q|quiet v|verbose \
    amend e|edit allow-empty allow-empty-message author= date= reset-author C|reuse-message= c|reedit-message= fixup= \
    squash= s|signoff trailer= n|no-verify cleanup= i|include o|only dry-run short porcelain long branch z t|template= \
    u|untracked-files? status S|gpg-sign? pathspec-from-file= pathspec-file-nul p|patch no-post-rewrite"],
);

const SCISSORS: &str = "------------------------ >8 ------------------------";

pub fn refuse_signing(args: &Args) -> Result {
    if args.has("gpg-sign") { fatal!("this git cannot sign, since the sandbox has no keys") } else { Ok(()) }
}

/// The index to commit, and the one to keep, which differ when paths are named.
fn prepare(repo: &Repo, args: &Args) -> Result<(Index, Index)> {
    let (mut index, pathspec) = (Index::read(repo)?, Pathspec::of_operands(repo, args)?);
    if args.has("patch") {
        super::hunks::stage(repo, &mut index, &pathspec)?;
        return Ok((index.clone(), index));
    }
    let is_partial = args.has("only") || !(pathspec.is_empty() || args.has("include"));
    if args.has("all") && !pathspec.is_empty() {
        fatal!("paths '{} ...' with -a does not make sense", args.operand(0).unwrap_or_default());
    } else if let Some(doing @ ("merge" | "cherry-pick")) = operation::current(repo).filter(|_| is_partial) {
        fatal!("cannot do a partial commit during a {doing}.");
    }
    let head = if is_partial { repo.store.files_of(repo.head()?)? } else { Files::new() };
    pathspec.require_known(index.paths().chain(head.keys()))?;
    if args.has("all") || !pathspec.is_empty() {
        work::stage_tracked(repo, &mut index, &pathspec)?;
    }
    let mut committed = index.clone();
    if is_partial {
        let is_named = |path: &String| !pathspec.is_empty() && pathspec.matches(path);
        let others = head.into_iter().filter(|(path, _)| !is_named(path));
        committed.set_all(&others.chain(index.files().into_iter().filter(|(path, _)| is_named(path))).collect());
    }
    Ok((committed, index))
}

/// The hook sees what is to be committed, in a file of its own unless that is the index on disk. It may change it.
fn run_pre_commit(repo: &Repo, committed: &mut Index, kept: &mut Index) -> Result {
    let (is_on_disk, is_whole) = (committed.files() == Index::read(repo)?.files(), committed.files() == kept.files());
    let (real, temporary) = (crate::index::file(repo), repo.file(&format!("next-index-{}", sys::process_id())));
    if !is_on_disk {
        disk::write(&temporary, &committed.to_bytes())?;
        env::set("GIT_INDEX_FILE", &temporary);
    }
    let after = process::hook(repo, "pre-commit", &[], "").and_then(succeed_if).and_then(|()| Index::read(repo));
    if !is_on_disk {
        _ = sys::remove_file(&temporary);
        env::set("GIT_INDEX_FILE", &real);
    }
    *committed = after?;
    match is_whole {
        true if is_on_disk => *kept = committed.clone(),
        true => kept.entries = committed.entries.clone(),
        false => {}
    }
    Ok(())
}

fn run(repo: &Repo, args: &Args) -> Result {
    refuse_signing(args)?;
    let (store, head, merged) = (&repo.store, repo.head()?, operation::merge_heads(repo));
    let amended = match head.filter(|_| args.has("amend")) {
        None if args.has("amend") => fatal!("You have nothing to amend."),
        Some(_) if !merged.is_empty() => fatal!("You are in the middle of a merge -- cannot amend."),
        Some(_) if repo.has_file("CHERRY_PICK_HEAD") => {
            fatal!("You are in the middle of a cherry-pick -- cannot amend.")
        }
        amended => amended.map(|id| store.commit(id)).transpose()?,
    };
    let parents =
        amended.as_ref().map_or_else(|| head.into_iter().chain(merged.clone()).collect(), |it| it.parents.clone());
    let (mut committed, mut kept) = prepare(repo, args)?;
    let status = |index: &Index| Status::collect(repo, args, parents.first().copied(), index, &Pathspec::default());
    if args.has_any(&["dry-run", "short", "porcelain", "long"]) {
        let status = status(&committed)?;
        super::status::print(repo, &status, args, Purpose::Commit)?;
        return succeed_if(!status.staged.is_empty());
    }
    committed.conflicts.keys().for_each(|path| outln!("U\t{path}"));
    committed.require_merged("Committing")?;

    let picked = repo.refs.get("CHERRY_PICK_HEAD")?;
    let reused = args
        .value("reuse-message")
        .or(args.value("reedit-message"))
        .map(|name| revision::commit(repo, name))
        .transpose()?;
    let model = reused.or(picked).map(|id| store.commit(id)).transpose()?.or(amended.clone());
    let inherited = model.as_ref().filter(|_| !args.has("reset-author")).map(|commit| commit.author.clone());
    let (author, committer) = (choose_author(repo, args, inherited.clone())?, identity::committer(repo)?);
    if !args.has("no-verify") && process::find_hook(repo, "pre-commit").is_some() {
        run_pre_commit(repo, &mut committed, &mut kept)?;
    }
    let tree = committed.write_tree(repo)?;
    let may_be_empty =
        args.has("allow-empty") || parents.len() > 1 || args.value("fixup").is_some_and(|it| it.starts_with("reword:"));
    if !may_be_empty && tree == store.tree_of(parents.first().copied())? {
        if amended.is_some() {
            errln!(
                "You asked to amend the most recent commit, but doing so would make\n\
                 it empty. You can repeat your command with --allow-empty."
            );
        } else if picked.is_some() {
            errln!("{}", super::pick::EMPTY_ADVICE);
        }
        let purpose = if amended.is_some() { Purpose::Amend } else { Purpose::Commit };
        out!("{}", status::long(repo, &status(&committed)?, purpose)?);
        return Err(Error::silent(1));
    }

    let draft = Draft::new(repo, args, model.as_deref().filter(|_| picked.is_none() || reused.is_some()))?;
    let message = draft.finish(repo, args, &|| status::long(repo, &status(&committed)?, Purpose::Template))?;
    let commit = Commit { tree, parents: parents.clone(), author, committer, message, ..Commit::default() };
    let id = store.write_commit(&commit)?;
    let kinds = [
        (amended.is_some(), "amend"),
        (head.is_none(), "initial"),
        (!merged.is_empty(), "merge"),
        (picked.is_some(), "cherry-pick"),
    ];
    let action = kinds.iter().find(|(holds, _)| *holds).map_or("commit".into(), |(_, kind)| format!("commit ({kind})"));
    // If this is stopped in between, the changes are staged and not yet committed.
    kept.write(repo)?;
    reflog::update_from(repo, "HEAD", head, id, &log_message(&reflog::action(&action), &commit.message))?;
    operation::clear(repo);
    super::stash::bring_back(repo, &repo.file("MERGE_AUTOSTASH"))?;
    process::hook(repo, "post-commit", &[], "")?;
    if let Some(old) = amended.filter(|_| !args.has("no-post-rewrite")) {
        process::hook(repo, "post-rewrite", &["amend"], &format!("{} {id}\n", old.id))?;
    }
    if args.has("quiet") {
        Ok(())
    } else {
        print_summary(repo, id, inherited.is_some() || args.has("date"), head.is_none())
    }
}

pub fn log_message(action: &str, message: &str) -> String {
    format!("{action}: {}", message.lines().next().unwrap_or_default())
}

fn choose_author(repo: &Repo, args: &Args, inherited: Option<Signature>) -> Result<Signature> {
    let mut author = match (args.value("author"), inherited) {
        (Some(given), _) if !given.contains('>') || given.contains('\n') || given.starts_with('<') => {
            fatal!("--author '{given}' is not 'Name <email>'")
        }
        (Some(given), inherited) => {
            let time = inherited.unwrap_or_else(|| identity::or_default(repo, "author")).time;
            Signature { time, ..Signature::parse(given) }
        }
        (None, Some(inherited)) => inherited,
        (None, None) => identity::author(repo)?,
    };
    if let Some(given) = args.value("date") {
        author.time = date::parse(given)?;
    }
    Ok(author)
}

/// A message before hooks and the editor have seen it.
pub struct Draft {
    pub text: String,
    /// What `prepare-commit-msg` is told of where it came from.
    pub source: Vec<&'static str>,
    pub is_edited: bool,
}

/// From `-m` or `-F`.
pub fn given_message(repo: &Repo, args: &Args) -> Result<Option<String>> {
    let paragraphs: Vec<_> =
        args.values("message").iter().map(|it| format!("{}\n", it.strip_suffix('\n').unwrap_or(it))).collect();
    match args.value("file") {
        Some(_) if !paragraphs.is_empty() => fatal!("options '-m' and '-F' cannot be used together"),
        Some(file) => Ok(Some(text::decode(&repo.read_user_file(file)?))),
        None => Ok((!paragraphs.is_empty()).then(|| paragraphs.join("\n"))),
    }
}

impl Draft {
    fn new(repo: &Repo, args: &Args, model: Option<&Commit>) -> Result<Self> {
        let target = |name: &str| repo.store.commit(revision::commit(repo, name)?);
        let left = |name| disk::read_text(&repo.file(name));
        let (mut text, source, is_edited) = match (args.value("fixup"), given_message(repo, args)?, model) {
            (Some(name), given, _) => match name.strip_prefix("amend:").or(name.strip_prefix("reword:")) {
                Some(name) => (
                    target(name).map(|it| format!("amend! {}\n\n{}", it.subject(), it.message))?,
                    vec!["message"],
                    true,
                ),
                None => (
                    format!("fixup! {}\n\n{}", target(name)?.subject(), given.unwrap_or_default()),
                    vec!["message"],
                    false,
                ),
            },
            (_, Some(given), _) => (given, vec!["message"], false),
            (.., Some(model)) => (model.message.clone(), vec!["commit", "HEAD"], !args.has("reuse-message")),
            _ => match (left("SQUASH_MSG"), left("MERGE_MSG")) {
                (Some(squash), merge) => (squash + &merge.unwrap_or_default(), vec!["squash"], true),
                (None, Some(merge)) => (merge, vec!["merge"], true),
                (None, None) => {
                    let template = args
                        .value("template")
                        .map(|it| repo.user_file(it))
                        .or_else(|| repo.config.path("commit.template"));
                    (template.and_then(|file| disk::read_text(&file)).unwrap_or_default(), Vec::new(), true)
                }
            },
        };
        if let Some(name) = args.value("squash") {
            text = format!("squash! {}\n\n{text}", target(name)?.subject());
        }
        Ok(Self { text, source, is_edited: args.switch("edit").unwrap_or(is_edited) })
    }

    /// `comments` gives what an editor shows below the message.
    pub fn finish(self, repo: &Repo, args: &Args, comments: &dyn Fn() -> Result<String>) -> Result<String> {
        let (file, comment) = (repo.file("COMMIT_EDITMSG"), repo.comment_prefix());
        let cleanup = args
            .value("cleanup")
            .map(String::from)
            .or_else(|| repo.config.get("commit.cleanup"))
            .unwrap_or("default".into());
        let mut message = if cleanup == "verbatim" { self.text } else { text::tidy(&self.text, None) };
        if args.has("signoff") {
            message = trailers::sign_off(repo, &message)?;
        }
        message = args.values("trailer").into_iter().fold(message, |message, trailer| trailers::add(&message, trailer));
        let editor = process::editor(repo).filter(|_| self.is_edited);
        if editor.is_some() && args.switch("status") != Some(false) && matches!(&*cleanup, "default" | "strip") {
            let intro = format!(
                "Please enter the commit message for your changes. Lines starting\n\
                 with '{comment}' will be ignored, and an empty message aborts the commit.\n\n"
            );
            message += &format!("\n{}", text::commented(&(intro + &comments()?), &comment));
        }
        disk::write_text(&file, &message)?;
        let shown = repo.shown_file(&file);
        succeed_if(process::hook(repo, "prepare-commit-msg", &[&[shown.as_str()], &self.source[..]].concat(), "")?)?;
        process::edit(editor, &file)?;
        succeed_if(args.has("no-verify") || process::hook(repo, "commit-msg", &[&shown], "")?)?;
        let edited = disk::read_text(&file).unwrap_or_default();
        let above = edited.split(&format!("{comment} {SCISSORS}")).next().unwrap_or_default();
        let message = match &*cleanup {
            "verbatim" => edited.clone(),
            "strip" => text::tidy(above, Some(&comment)),
            "default" if self.is_edited => text::tidy(above, Some(&comment)),
            "scissors" if self.is_edited => text::tidy(above, None),
            "default" | "whitespace" | "scissors" => text::tidy(&edited, None),
            other => fatal!("Invalid cleanup mode {other}"),
        };
        if message.trim().is_empty() && !args.has("allow-empty-message") {
            fail!(1, "Aborting commit due to empty commit message.");
        }
        Ok(message)
    }
}

pub fn print_summary(repo: &Repo, id: Id, shows_date: bool, is_first: bool) -> Result {
    let (commit, branch) = (repo.store.commit(id)?, repo.branch().unwrap_or("detached HEAD".into()));
    outln!("[{branch}{} {}] {}", when(is_first, " (root-commit)"), repo.short(id), commit.subject());
    if commit.author.person() != commit.committer.person() {
        outln!(" Author: {}", commit.author.person());
    }
    if shows_date {
        outln!(" Date: {}", commit.author.time.format("")?);
    }
    if commit.parents.len() < 2 {
        let options = diff::Options::new(
            repo,
            &Args::default(),
            diff::Parts { shortstat: true, summary: true, ..Default::default() },
        )?;
        diff::print(repo, changes::of_commit(&repo.store, &commit, &Pathspec::default())?, &options)?;
    }
    output::flush();
    Ok(())
}
