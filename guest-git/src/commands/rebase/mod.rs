//! `rebase`. All that it knows between steps is in the files that git keeps for the purpose.

mod steps;
mod todo;

use super::{stash, when};
use crate::history::{selection, walk};
use crate::prelude::*;
use crate::work::checkout;

pub const REBASE: Command = Command::new(
    "rebase",
    Needs::WorkTree,
    run,
    &["onto= keep-base root i|interactive autosquash autostash \
    x|exec= q|quiet f|force-rebase no-ff m|merge X|strategy-option= signoff committer-date-is-author-date update-refs \
    reapply-cherry-picks keep-empty empty= no-verify n|no-stat v|verbose s|strategy= fork-point continue \
    abort skip quit edit-todo \
    show-current-patch r|rebase-merges? S|gpg-sign? no-rerere-autoupdate"],
);

const TODO: &str = "git-rebase-todo";
/// The options that bear on each step.
const LASTING: [&str; 8] = [
    "quiet",
    "verbose",
    "strategy-option",
    "signoff",
    "committer-date-is-author-date",
    "force-rebase",
    "no-ff",
    "empty",
];

struct Rebase<'a> {
    repo: &'a Repo,
    directory: String,
    options: Args,
}

impl<'a> Rebase<'a> {
    fn open(repo: &'a Repo, directory: String) -> Result<Self> {
        let words: Vec<_> =
            disk::read_text(&format!("{directory}/options")).unwrap_or_default().lines().map(String::from).collect();
        Ok(Self { repo, directory, options: Args::parse("rebase", REBASE.options, &words)? })
    }

    fn path(&self, name: &str) -> String {
        format!("{}/{name}", self.directory)
    }

    fn read(&self, name: &str) -> Option<String> {
        disk::read_line(&self.path(name))
    }

    fn id(&self, name: &str) -> Option<Id> {
        Id::parse(&self.read(name)?)
    }

    fn write(&self, name: &str, value: impl std::fmt::Display) -> Result {
        disk::write_text(&self.path(name), &format!("{value}\n"))
    }

    fn forget(&self, names: &[&str]) {
        names.iter().for_each(|name| _ = sys::remove_file(&self.path(name)));
    }

    /// The full name, unless the head was detached.
    fn branch(&self) -> Option<String> {
        self.read("head-name").filter(|name| name.starts_with("refs/"))
    }

    fn action(&self, step: &str) -> String {
        format!("{} ({step})", reflog::action("rebase"))
    }

    fn close(&self) -> Result {
        stash::bring_back(self.repo, &self.path("autostash"))?;
        self.repo.remove_files(&["REBASE_HEAD"]);
        disk::remove_all(&self.directory).context("could not remove", &self.directory)
    }

    fn finish(&self) -> Result {
        let (repo, head) = (self.repo, revision::commit(self.repo, "HEAD")?);
        if let Some(branch) = self.branch() {
            let message = format!("{}: {branch} onto {}", self.action("finish"), self.read("onto").unwrap_or_default());
            reflog::update_from(repo, &branch, self.id("orig-head"), head, &message)?;
            reflog::attach_head(repo, &branch, &format!("{}: returning to {branch}", self.action("finish")))?;
        }
        let moves = self.read("moved-refs").unwrap_or_default();
        for (id, name) in moves.lines().filter_map(|line| line.split_once(' ')) {
            reflog::update(repo, name, revision::commit(repo, id)?, "rewritten during rebase")?;
        }
        if let Some(original) = self.id("orig-head").filter(|_| self.options.has("verbose")) {
            call(repo, "diff-tree", &["--stat", &original.to_string(), &head.to_string(), "--"])?;
        }
        let name = self.branch().unwrap_or("detached HEAD".into());
        self.close()?;
        if !self.options.has("quiet") {
            errln!("Successfully rebased and updated {name}.");
        }
        Ok(())
    }

    fn abort(&self) -> Result {
        let Some(original) = self.id("orig-head") else { fatal!("could not read '{}'", self.path("orig-head")) };
        checkout::reset_hard(self.repo, Some(original))?;
        let message =
            format!("{}: returning to {}", self.action("abort"), self.branch().unwrap_or(original.to_string()));
        match self.branch() {
            Some(branch) => reflog::attach_head(self.repo, &branch, &message)?,
            None => reflog::detach_head(self.repo, original, &message)?,
        }
        operation::clear(self.repo);
        self.close()
    }
}

fn run(repo: &Repo, args: &Args) -> Result {
    let action = args.choice(&["continue", "abort", "skip", "quit", "edit-todo", "show-current-patch"]);
    let (action, rebase) = match (action, operation::rebase_directory(repo)) {
        (None, None) => return start(repo, args),
        (None, Some(directory)) => fatal!("{}", advice::rebase_in_progress(&repo.shown_file(&directory))),
        (Some(_), None) => fatal!("no rebase in progress"),
        (Some(action), Some(directory)) => (action, Rebase::open(repo, directory)?),
    };
    match action {
        "continue" => steps::commit_resolution(&rebase).and_then(|()| steps::run(&rebase)),
        "skip" => {
            checkout::reset_hard(repo, repo.head()?)?;
            operation::clear(repo);
            steps::run(&rebase)
        }
        "abort" => rebase.abort(),
        "quit" => rebase.close(),
        "edit-todo" => process::edit(todo::editor(repo), &rebase.path(TODO)),
        _ => call(repo, "show", &["REBASE_HEAD", "--"]),
    }
}

/// The last of the upstream's earlier values that the head contains, since what was dropped there is not ours.
pub fn fork_point(repo: &Repo, upstream: &str, head: Id) -> Result<Option<Id>> {
    let name = revision::reference(repo, upstream)?.unwrap_or_default();
    let logged = reflog::read(repo, &name).into_iter().flat_map(|it| [it.new, it.old]);
    let earlier: Vec<_> = logged.chain(repo.refs.get(&name)?).filter_map(|id| repo.store.peel_to_commit(id)).collect();
    Ok(ancestry::merge_bases(&repo.store, head, &earlier)?.into_iter().find(|base| earlier.contains(base)))
}

/// What is rebased, and where to.
struct Ends<'a> {
    branch: Option<&'a str>,
    head: Id,
    onto: Option<Id>,
    onto_name: Option<&'a str>,
}

fn start(repo: &Repo, args: &Args) -> Result {
    let (store, is_rootless) = (&repo.store, args.has("root"));
    let upstream_name = match args.operand(0).filter(|_| !is_rootless) {
        None if is_rootless => None,
        None => Some(
            repo.branch()
                .and_then(|it| remote::upstream(repo, &it))
                .ok_or_else(|| advice::no_upstream(repo, "rebase", "rebase against"))?,
        ),
        Some(name) => Some(revision::expand_previous(repo, name)),
    };
    let find = |name: &str| {
        revision::find_commit(repo, name)?.ok_or_else(|| Error::fatal(format!("invalid upstream '{name}'")))
    };
    let upstream = upstream_name.as_deref().map(find).transpose()?;
    let named = args.operand(usize::from(!is_rootless));
    let branch = named
        .map_or(repo.refs.target("HEAD"), |name| Some(format!("refs/heads/{name}")).filter(|it| repo.refs.has(it)));
    let head = revision::commit(repo, branch.as_deref().or(named).unwrap_or("HEAD"))?;
    let onto = match (args.value("onto"), upstream) {
        (Some(name), _) => Some(revision::commit(repo, name)?),
        (None, Some(upstream)) if args.has("keep-base") => {
            ancestry::merge_bases(store, head, &[upstream])?.first().copied()
        }
        (None, upstream) => upstream,
    };
    let uses_fork_point =
        args.switch("fork-point").unwrap_or(args.operand(0).is_none() && repo.config.is_on("rebase.forkpoint", true));
    let fork = upstream_name
        .as_ref()
        .filter(|_| uses_fork_point)
        .map(|name| fork_point(repo, name, head))
        .transpose()?
        .flatten();
    let hidden: Vec<_> = upstream.or(onto).into_iter().chain(fork).collect();
    let mut commits = walk::oldest_first(repo, head, &hidden)?;

    let has_merges = commits.iter().any(|commit| commit.parents.len() > 1);
    let keeps_merges = args.switch("rebase-merges").unwrap_or(repo.config.is_on("rebase.rebasemerges", false));
    if keeps_merges && has_merges {
        fatal!("this git cannot rebase merges\nhint: Use --no-rebase-merges to flatten them, or `git merge`.");
    }
    super::commit::refuse_signing(args)?;
    super::pick::require_usual_strategy(args)?;
    let stashes = args.switch("autostash").unwrap_or(repo.config.is_on("rebase.autostash", false));
    if !stashes {
        operation::require_clean(repo, "rebase")?;
    }
    let is_in_place = onto.is_some() && commits.first().map_or(Some(head), |it| it.parents.first().copied()) == onto;
    let rewrites = args.has_any(&[
        "interactive",
        "exec",
        "autosquash",
        "force-rebase",
        "no-ff",
        "signoff",
        "committer-date-is-author-date",
    ]);
    let is_up_to_date = is_in_place && commits.iter().all(|commit| commit.parents.len() == 1);
    let place = branch.as_ref().map_or("HEAD".into(), |branch| format!("Current branch {}", refs::plain(branch)));
    if is_up_to_date && !rewrites {
        named.into_iter().try_for_each(|name| call(repo, "checkout", &["--quiet", name, "--"]))?;
        out!("{}", when(!args.has("quiet"), &format!("{place} is up to date.\n")));
        return Ok(());
    } else if !args.has("no-verify") && !process::hook(repo, "pre-rebase", &args.all_operands(), "")? {
        fail!(1, "error: The pre-rebase hook refused to rebase.");
    }

    let shows_stat = args.has("verbose") || !args.switch("no-stat").unwrap_or(!repo.config.is_on("rebase.stat", false));
    if let Some(onto) = onto.filter(|_| shows_stat && !args.has("quiet")) {
        let base = ancestry::merge_bases(store, head, &[onto])?.first().copied();
        let from = base.map(|base| format!("from {base} ")).unwrap_or_default();
        out!("{}", when(args.has("verbose"), &format!("Changes {from}to {onto}:\n")));
        let ends = [store.tree_of(base)?, store.tree_of(Some(onto))?].map(|tree| tree.to_string());
        call(repo, "diff", &["--stat", "--summary", &ends[0], &ends[1], "--"])?;
    }
    commits.retain(|commit| commit.parents.len() < 2);
    if let Some(upstream) = upstream.filter(|_| !args.has_any(&["reapply-cherry-picks", "keep-base"])) {
        let own: Vec<_> = commits.iter().filter(|it| !steps::is_empty(repo, it)).map(|commit| commit.id).collect();
        let applied =
            selection::equivalents(repo, &own, &Vec::from_iter(ancestry::only(store, &[upstream], &[head])?))?;
        let skipped: Vec<_> = commits.extract_if(.., |commit| applied.contains(&commit.id)).collect();
        if !skipped.is_empty() && !args.has("quiet") {
            skipped.iter().for_each(|it| errln!("warning: skipped previously applied commit {}", repo.short(it.id)));
            repo.advise("skippedCherryPicks", "use --reapply-cherry-picks to include skipped commits");
        }
    }
    commits.retain(|commit| args.switch("keep-empty") != Some(false) || !steps::is_empty(repo, commit));

    let directories = operation::REBASE_DIRECTORIES.map(|name| repo.file(name));
    let Some(directory) = directories.into_iter().find(|it| sys::make_directory(it).is_ok()) else {
        fatal!("could not create '{}'", repo.file("rebase-merge"))
    };
    let mut options = super::forward(args, &LASTING);
    if args.has("interactive") && !args.has("empty") {
        options.push("--empty=stop".into());
    }
    disk::write_text(&format!("{directory}/options"), &options.join("\n"))?;
    let rebase = Rebase::open(repo, directory)?;
    let ends =
        Ends { branch: branch.as_deref(), head, onto, onto_name: args.value("onto").or(upstream_name.as_deref()) };
    let stashed = if stashes { stash::set_aside(repo, &rebase.path("autostash")) } else { Ok(()) };
    if stashed.is_ok() && is_up_to_date && !args.has_any(&["quiet", "interactive", "exec", "autosquash"]) {
        outln!("{place} is up to date, rebase forced.");
    }
    stashed.and_then(|()| begin(&rebase, args, &commits, ends)).or_else(|error| rebase.close().and(Err(error)))?;
    steps::run(&rebase)
}

fn begin(rebase: &Rebase, args: &Args, commits: &[Rc<Commit>], ends: Ends) -> Result {
    let repo = rebase.repo;
    // With nothing to build on, an empty commit stands in, and whatever follows it gets no parent.
    let placeholder = || {
        let (who, tree) = (identity::committer(repo)?, tree::write(&repo.store, &Files::new())?);
        let id = repo.store.write_commit(&Commit { tree, author: who.clone(), committer: who, ..Commit::default() })?;
        rebase.write("squash-onto", id).map(|()| id)
    };
    let onto = ends.onto.map_or_else(placeholder, Ok)?;
    rebase.write("head-name", ends.branch.unwrap_or("detached HEAD"))?;
    rebase
        .write("onto", onto)
        .and_then(|()| rebase.write("orig-head", ends.head))
        .and_then(|()| rebase.write("interactive", ""))?;
    let mut todo = todo::plan(repo, args, commits, ends.branch)?;
    if args.has("interactive") {
        todo = todo::edit(repo, &rebase.path(TODO), &todo)?;
    }
    // Commits that stay as they are need not be checked out one by one.
    let mut start = onto;
    while let Some(step) = todo.first().filter(|step| step.verb == "pick" && !steps::always_rewrites(rebase))
        && let Some(id) = step.commit.filter(|id| repo.store.commit(*id).is_ok_and(|commit| commit.parents == [start]))
    {
        disk::append(&rebase.path("done"), &todo.remove(0).line(repo, false)?)?;
        start = id;
    }
    todo::save(repo, &rebase.path(TODO), &todo)?;
    checkout::advance(repo, start, "checkout")?;
    repo.refs.note("ORIG_HEAD", ends.head)?;
    reflog::detach_head(
        repo,
        start,
        &format!("{}: checkout {}", rebase.action("start"), ends.onto_name.unwrap_or(&onto.to_string())),
    )
}
