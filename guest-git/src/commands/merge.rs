//! `merge`.

use super::commit::{self, Draft};
use super::{stash, when};
use crate::history::pretty::{Entry, Pretty};
use crate::history::walk;
use crate::merge::{Merger, Outcome};
use crate::prelude::*;
use crate::work::checkout;

pub const OPTIONS: &str = "m|message= F|file= q|quiet v|verbose ff ff-only squash commit e|edit \
    n|no-summary|no-stat no-verify-signatures log? \
    signoff no-verify \
    s|strategy= X|strategy-option= allow-unrelated-histories autostash cleanup= progress S|gpg-sign? \
    no-rerere-autoupdate";
pub const MERGE: Command =
    Command::new("merge", Needs::WorkTree, run, &[OPTIONS, "abort continue quit into-name= compact-summary"]);

/// A commit to merge.
pub struct Source {
    pub id: Id,
    /// For conflict markers and the reflog.
    label: String,
    /// For the message, such as `branch 'topic'`.
    description: String,
}

/// What the last fetch marked for merging.
pub fn fetched(repo: &Repo) -> Vec<Source> {
    let parse = |line: &str| {
        let (id, description) = line.split_once("\t\t")?;
        Some(Source {
            id: repo.store.peel_to_commit(Id::parse(id)?)?,
            label: id.into(),
            description: description.trim_end_matches(" of .").into(),
        })
    };
    disk::read_text(&repo.file("FETCH_HEAD")).unwrap_or_default().lines().filter_map(parse).collect()
}

fn describe(repo: &Repo, name: &str) -> Result<Vec<Source>> {
    if name == "FETCH_HEAD" {
        return Ok(fetched(repo));
    }
    let name = revision::expand_previous(repo, name);
    let Some(id) = revision::find_commit(repo, &name)? else { fail!(1, "merge: {name} - not something we can merge") };
    let stem = name.split(['~', '^']).next().unwrap_or_default();
    let description = match revision::reference(repo, &name)?.unwrap_or_default() {
        full if full.starts_with("refs/heads/") => format!("branch '{name}'"),
        full if full.starts_with("refs/tags/") => format!("tag '{name}'"),
        full if full.starts_with("refs/remotes/") => {
            format!("remote-tracking branch '{}'", if name.contains('@') { refs::plain(&full) } else { &name })
        }
        _ if repo.refs.has(&format!("refs/heads/{stem}")) => format!("branch '{stem}' (early part)"),
        _ => format!("commit '{name}'"),
    };
    Ok(vec![Source { id, label: name, description }])
}

fn run(repo: &Repo, args: &Args) -> Result {
    let is_merging = repo.has_file("MERGE_HEAD");
    match args.choice(&["abort", "continue", "quit"]) {
        Some("abort") if !is_merging => fatal!("There is no merge to abort (MERGE_HEAD missing)."),
        Some("continue") if !is_merging => fatal!("There is no merge in progress (MERGE_HEAD missing)."),
        Some("abort") => {
            call(repo, "reset", &["--merge"]).and_then(|()| stash::bring_back(repo, &repo.file("MERGE_AUTOSTASH")))
        }
        Some("continue") => call(repo, "commit", &[]),
        Some(_) => {
            operation::clear(repo);
            Ok(())
        }
        None => {
            let mut names: Vec<_> = args.all_operands().into_iter().map(String::from).collect();
            if names.is_empty() {
                names.push(
                    repo.branch()
                        .and_then(|it| remote::upstream(repo, &it))
                        .ok_or_else(|| Error::fatal("No remote for the current branch."))?,
                );
            }
            let sources = names.iter().map(|name| describe(repo, name)).collect::<Result<Vec<_>>>()?;
            merge(repo, args, sources.into_iter().flatten().collect())
        }
    }
}

pub fn merge(repo: &Repo, args: &Args, mut sources: Vec<Source>) -> Result {
    commit::refuse_signing(args)?;
    Index::read(repo)?.require_merged("Merging")?;
    if repo.has_file("MERGE_HEAD") {
        fatal!("You have not concluded your merge (MERGE_HEAD exists).\nPlease, commit your changes before you merge.");
    } else if repo.has_file("CHERRY_PICK_HEAD") {
        fatal!(
            "You have not concluded your cherry-pick (CHERRY_PICK_HEAD exists).\n\
             Please, commit your changes before you merge."
        );
    }
    let Some(head) = repo.head()? else {
        let [only] = &sources[..] else { fatal!("Can merge only exactly one commit into empty head") };
        return checkout::advance(repo, only.id, "merge")
            .and_then(|()| reflog::update(repo, "HEAD", only.id, "initial pull"));
    };
    let action = reflog::action(&sources.iter().fold("merge".to_owned(), |all, source| all + " " + &source.label));
    let tips = ancestry::independent(
        &repo.store,
        &[head].into_iter().chain(sources.iter().map(|it| it.id)).collect::<Vec<_>>(),
    )?;
    sources.retain(|source| source.id != head && tips.contains(&source.id));
    repo.refs.note("ORIG_HEAD", head)?;
    if sources.is_empty() {
        out!(
            "{}",
            when(
                !args.has("quiet"),
                &format!("Already up to date.{}\n", when(args.has("squash"), " (nothing to squash)"))
            )
        );
        return Ok(());
    }
    let policy = match args.last_of(&["ff", "ff-only"]) {
        Some(given) if given.name == "ff-only" => "only".into(),
        Some(given) => (!given.is_negated).to_string(),
        None => repo.config.get("merge.ff").unwrap_or_default(),
    };
    let is_behind = !tips.contains(&head) && policy != "false";
    if policy == "only" && !(is_behind && sources.len() == 1) {
        repo.advise(
            "diverging",
            "Diverging branches can't be fast-forwarded, you need to either:\n\n\tgit merge \
            --no-ff\n\nor:\n\n\tgit rebase\n",
        );
        fatal!("Not possible to fast-forward, aborting.");
    }
    let note = repo.file("MERGE_AUTOSTASH");
    if args.switch("autostash").unwrap_or(repo.config.is_on("merge.autostash", false)) {
        stash::set_aside(repo, &note)?;
    }
    let merging = Merging { repo, args, head, sources, action, is_behind };
    let result = if is_behind && merging.sources.len() == 1 { merging.fast_forward() } else { merging.join() };
    if repo.has_file("MERGE_HEAD") { result } else { stash::bring_back(repo, &note).and(result) }
}

struct Merging<'a> {
    repo: &'a Repo,
    args: &'a Args,
    head: Id,
    sources: Vec<Source>,
    action: String,
    /// Whether the sources contain the head, so that it need not be a parent.
    is_behind: bool,
}

impl Merging<'_> {
    fn say(&self, line: &str) {
        if !self.args.has("quiet") {
            outln!("{line}");
        }
    }

    fn conclude(&self, new: Id) -> Result {
        let (repo, store) = (self.repo, &self.repo.store);
        if !self.args.has("quiet") && !self.args.switch("no-stat").unwrap_or(!repo.config.is_on("merge.stat", true)) {
            let changes = changes::between_trees(
                store,
                store.commit(self.head)?.tree,
                store.commit(new)?.tree,
                &Pathspec::default(),
            )?;
            let mut options = diff::Options::summary(repo)?;
            options.stat.is_compact = self.args.has("compact-summary");
            options.parts.summary = !options.stat.is_compact;
            diff::print(repo, changes, &options)?;
        }
        process::hook(repo, "post-merge", &[if self.args.has("squash") { "1" } else { "0" }], "").map(drop)
    }

    fn fast_forward(&self) -> Result {
        let (repo, new) = (self.repo, self.sources[0].id);
        self.say(&format!("Updating {}..{}", repo.short(self.head), repo.short(new)));
        checkout::advance(repo, new, "merge")?;
        let outcome =
            format!("Fast-forward{}", when(self.args.has("message"), " (no commit created; -m option ignored)"));
        self.say(&outcome);
        if self.args.has("squash") {
            self.note_squash()?
        } else {
            reflog::update(repo, "HEAD", new, &format!("{}: {outcome}", self.action))?
        }
        self.conclude(new)
    }

    fn note_squash(&self) -> Result {
        outln!("Squash commit -- not updating HEAD");
        let (args, mut message) = (Args::default(), "Squashed commit of the following:\n".to_owned());
        let pretty = Pretty::new(self.repo, &args)?;
        let walk = walk::Walk {
            tips: self.sources.iter().map(|it| it.id).collect(),
            hidden: vec![self.head],
            ..Default::default()
        };
        for node in walk.run(self.repo, &mut |_| Ok(true))? {
            message += &format!("\n{}", pretty.render(&Entry::of(&node.commit))?);
        }
        disk::write_text(&self.repo.file("SQUASH_MSG"), &message)
    }

    fn message(&self) -> Result<String> {
        let repo = self.repo;
        let names: Vec<_> = self.sources.iter().filter_map(|it| it.description.strip_prefix("branch ")).collect();
        let what = match names.split_last() {
            Some((last, others @ [_, ..])) if names.len() == self.sources.len() => {
                format!("branches {} and {last}", others.join(", "))
            }
            _ => self.sources.iter().map(|it| &*it.description).collect::<Vec<_>>().join(", "),
        };
        let branch = self.args.value("into-name").map(String::from).or(repo.branch()).unwrap_or("HEAD".into());
        let mut usual =
            format!("Merge {what}{}\n", when(branch != "master" && branch != "main", &format!(" into {branch}")));
        for id in self.sources.iter().filter_map(|source| revision::find(repo, &source.label).ok()?) {
            if let Object { kind: Kind::Tag, data } = repo.store.read(id)? {
                usual += &format!("\n{}", Tag::parse(&data).message);
            }
        }
        let mut message = commit::given_message(repo, self.args)?.unwrap_or(usual);
        for source in self.sources.iter().filter(|_| self.args.has("log")) {
            message += &format!("\n* {}:\n", source.label);
            let commits =
                walk::oldest_first(repo, source.id, &[self.head])?.into_iter().rev().filter(|it| it.parents.len() < 2);
            message
                .extend(commits.take(self.args.number("log")?.unwrap_or(20)).map(|it| format!("  {}\n", it.subject())));
        }
        Ok(message)
    }

    fn merge_files(&self, ours: &Files, strategy: &str) -> Result<Outcome> {
        let (repo, mut merged, mut outcome) = (self.repo, vec![self.head], Outcome::unchanged(ours));
        for source in &self.sources {
            let bases = ancestry::merge_bases(&repo.store, source.id, &merged)?;
            let base = match bases[..] {
                [] if !self.args.has("allow-unrelated-histories") => fatal!("refusing to merge unrelated histories"),
                _ if strategy == "ours" => continue,
                _ if !outcome.is_clean() => {
                    fail!(2, "Should not be doing an octopus.\nMerge with strategy octopus failed.")
                }
                [] => "empty tree".into(),
                [only] => repo.short(only),
                _ => "merged common ancestors".into(),
            };
            if strategy == "octopus" {
                outln!(
                    "{} {}",
                    if bases == merged { "Fast-forwarding to:" } else { "Trying simple merge with" },
                    source.label
                );
            }
            let merger = Merger::new(repo, [&base, "HEAD", &source.label], &self.args.values("strategy-option"))?;
            outcome =
                merger.merge([&merger.base_files(&bases)?, &outcome.files, &repo.store.files_of(Some(source.id))?])?;
            merged.push(source.id);
        }
        Ok(outcome)
    }

    fn join(&self) -> Result {
        let Self { repo, args, head, .. } = *self;
        let strategy = args.value("strategy").unwrap_or(if self.sources.len() > 1 { "octopus" } else { "ort" });
        if !["ort", "recursive", "octopus", "ours"].contains(&strategy) {
            fail!(
                1,
                "Could not find merge strategy '{strategy}'.\nAvailable strategies are: octopus ort ours recursive."
            );
        }
        let (mut index, ours) = (Index::read(repo)?, repo.store.files_of(Some(head))?);
        let (outcome, failure) =
            (self.merge_files(&ours, strategy)?, format!("Merge with strategy {strategy} failed."));
        let staged: Vec<_> = checkout::differences(&ours, &index.files()).into_keys().collect();
        if !staged.is_empty() {
            fail!(
                2,
                "error: Your local changes to the following files would be overwritten by merge:\n  {}\n{failure}",
                staged.join(" ")
            );
        }
        let commits = !args.has("squash") && args.switch("commit") != Some(false);
        let people = commits
            .then(|| identity::committer(repo).and_then(|committer| Ok((identity::author(repo)?, committer))))
            .transpose()?;
        outcome.check_out(repo, &mut index, &ours).map_err(|error| error.then(2, &failure))?;
        outcome.print_messages();
        let message = self.message()?;
        if args.has("squash") {
            self.note_squash()?;
        } else {
            disk::write_text(
                &repo.file("MERGE_HEAD"),
                &self.sources.iter().map(|it| format!("{}\n", it.id)).collect::<String>(),
            )?;
        }
        if !args.has("squash") || !outcome.is_clean() {
            disk::write_text(
                &repo.file("MERGE_MSG"),
                &[when(!args.has("squash"), &message), &outcome.conflict_note(repo)].concat(),
            )?;
        }
        if !outcome.is_clean() {
            outln!("Automatic merge failed; fix conflicts and then commit the result.");
            return Err(Error::silent(1));
        }
        let Some((author, committer)) = people else {
            errln!("Automatic merge went well; stopped before committing as requested");
            return Ok(());
        };
        let stopped = |error: Error| error.then(1, "Not committing merge; use 'git commit' to complete the merge.");
        succeed_if(args.has("no-verify") || process::hook(repo, "pre-merge-commit", &[], "")?).map_err(stopped)?;
        let draft = Draft { text: message, source: vec!["merge"], is_edited: args.has("edit") };
        let message = draft.finish(repo, args, &|| Ok(String::new())).map_err(stopped)?;
        let parents =
            (!self.is_behind).then_some(head).into_iter().chain(self.sources.iter().map(|it| it.id)).collect();
        let id = repo.store.write_commit(&Commit {
            tree: index.write_tree(repo)?,
            parents,
            author,
            committer,
            message,
            ..Commit::default()
        })?;
        let made = format!("Merge made by the '{strategy}' strategy.");
        reflog::update_from(repo, "HEAD", Some(head), id, &format!("{}: {made}", self.action))?;
        operation::clear(repo);
        self.say(&made);
        self.conclude(id)
    }
}
