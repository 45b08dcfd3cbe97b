//! `bisect`.

use super::when;
use crate::history::walk::Walk;
use crate::prelude::*;

pub const BISECT: Command = Command::new("bisect", Needs::WorkTree, run, &["...", START_OPTIONS]);

const START_OPTIONS: &str = "first-parent term-old|term-good= term-new|term-bad=";

const STATE: [&str; 5] = ["BISECT_START", "BISECT_LOG", "BISECT_TERMS", "BISECT_NAMES", "BISECT_FIRST_PARENT"];

struct Bisection<'a> {
    repo: &'a Repo,
    bad: String,
    good: String,
}

fn run(repo: &Repo, args: &Args) -> Result {
    let terms = disk::read_line(&repo.file("BISECT_TERMS")).unwrap_or("bad\ngood".into());
    let (bad, good) = terms.split_once('\n').unwrap_or_default();
    let (bisection, started) =
        (Bisection { repo, bad: bad.into(), good: good.into() }, disk::read_line(&repo.file("BISECT_START")));
    let (action, rest) = (args.required(0, "(start | bad | good | skip | run | log | reset)")?, &args.words[1..]);
    match (action, started) {
        ("start", started) => start(repo, &Args::parse("bisect", &[START_OPTIONS], rest)?, started),
        ("reset", None) => {
            outln!("We are not bisecting.");
            Ok(())
        }
        (_, None) => fail!(1, "You need to start by \"git bisect start\""),
        ("reset", Some(started)) => {
            call(repo, "checkout", &[rest.first().unwrap_or(&started), "--"]).and_then(|()| clear(repo))
        }
        ("log", _) => {
            disk::read(&repo.file("BISECT_LOG")).map(|log| output::write(&log)).context("could not read", "BISECT_LOG")
        }
        ("run", _) => bisection.automate(rest),
        (term, _) => {
            let renames = matches!(term, "old" | "new") && repo.refs.list("refs/bisect/")?.is_empty();
            let bisection = if renames { Bisection::with_terms(repo, "new", "old")? } else { bisection };
            let names = if rest.is_empty() { vec!["HEAD"] } else { super::borrowed(rest) };
            names.into_iter().try_for_each(|name| bisection.mark(term, revision::commit(repo, name)?, true))?;
            bisection.next().map(drop)
        }
    }
}

fn clear(repo: &Repo) -> Result {
    repo.remove_files(&STATE);
    repo.refs.list("refs/bisect/")?.keys().try_for_each(|name| repo.refs.delete(name))
}

fn start(repo: &Repo, args: &Args, started: Option<String>) -> Result {
    let commits = args.operands.iter().map(|name| revision::commit(repo, name)).collect::<Result<Vec<_>>>()?;
    clear(repo)?;
    let here = started.or(repo.branch()).unwrap_or(revision::commit(repo, "HEAD")?.to_string());
    disk::write_text(&repo.file("BISECT_START"), &format!("{here}\n"))?;
    disk::write_text(
        &repo.file("BISECT_NAMES"),
        &args.paths.iter().flatten().map(|it| format!(" {}", text::shell_quote(it))).collect::<String>(),
    )?;
    if args.has("first-parent") {
        disk::write_text(&repo.file("BISECT_FIRST_PARENT"), "\n")?;
    }
    let bisection = Bisection::with_terms(
        repo,
        args.value("term-bad").unwrap_or("bad"),
        args.value("term-good").unwrap_or("good"),
    )?;
    for (position, id) in commits.into_iter().enumerate() {
        bisection.mark(if position == 0 { &bisection.bad } else { &bisection.good }, id, false)?;
    }
    bisection.log(
        &args
            .words
            .iter()
            .fold("git bisect start".to_owned(), |line, word| format!("{line} {}", text::shell_quote(word))),
    )?;
    bisection.next().map(drop)
}

impl<'a> Bisection<'a> {
    fn with_terms(repo: &'a Repo, bad: &str, good: &str) -> Result<Self> {
        disk::write_text(&repo.file("BISECT_TERMS"), &format!("{bad}\n{good}\n")).map(|()| Self {
            repo,
            bad: bad.into(),
            good: good.into(),
        })
    }

    fn log(&self, line: &str) -> Result {
        disk::append(&self.repo.file("BISECT_LOG"), &format!("{line}\n"))
    }

    fn label(&self, id: Id) -> Result<String> {
        Ok(format!("[{id}] {}", self.repo.store.commit(id)?.subject()))
    }

    fn mark(&self, term: &str, id: Id, is_command: bool) -> Result {
        if term != self.bad && term != self.good && term != "skip" {
            fail!(129, "fatal: unknown command: '{term}'");
        }
        self.repo.refs.note(&format!("refs/bisect/{term}{}", when(term != self.bad, &format!("-{id}"))), id)?;
        self.log(&format!("# {term}: {}{}", self.label(id)?, when(is_command, &format!("\ngit bisect {term} {id}"))))
    }

    fn marked(&self, term: &str) -> Result<Vec<Id>> {
        let all = self.repo.refs.list("refs/bisect/")?.into_iter();
        Ok(all.filter(|(name, _)| path::name(name).starts_with(&format!("{term}-"))).map(|(_, id)| id).collect())
    }

    /// Checks out the next commit to try, and says whether the search is over.
    fn next(&self) -> Result<bool> {
        let Self { repo, bad, good } = self;
        let (tip, hidden, skipped) =
            (repo.refs.get(&format!("refs/bisect/{bad}"))?, self.marked(good)?, self.marked("skip")?);
        let Some(tip) = tip.filter(|_| !hidden.is_empty()) else {
            let status = match (tip, hidden.len()) {
                (None, 0) => format!("status: waiting for both '{good}' and '{bad}' commits"),
                (None, count) => format!(
                    "status: waiting for '{bad}' commit, {} known",
                    text::count(count, &format!("'{good}' commit"))
                ),
                _ => format!("status: waiting for '{good}' commit(s), '{bad}' commit known"),
            };
            outln!("{status}");
            return self.log(&format!("# {status}")).map(|()| false);
        };
        let pathspec =
            Pathspec::new(repo, &text::shell_words(&disk::read_text(&repo.file("BISECT_NAMES")).unwrap_or_default()))?;
        let walk = Walk {
            tips: vec![tip],
            hidden,
            pathspec,
            follows_first_parent: repo.has_file("BISECT_FIRST_PARENT"),
            rewrites_parents: true,
            ..Walk::default()
        };
        let nodes = walk.run(repo, &mut |_| Ok(true))?;
        let parents: HashMap<_, _> = nodes.iter().map(|node| (node.commit.id, &node.parents)).collect();
        let (all, mut weights, mut tried) = (nodes.len(), HashMap::new(), Vec::new());
        // A commit's weight is how many of the suspects it contains.
        for node in nodes.iter().rev() {
            let inner: Vec<_> = node.parents.iter().filter(|id| parents.contains_key(*id)).collect();
            let weight = match inner[..] {
                [] => 1,
                [only] if weights.contains_key(only) => weights[only] + 1,
                _ => ancestry::only(&repo.store, &[node.commit.id], &walk.hidden)?
                    .iter()
                    .filter(|id| parents.contains_key(*id))
                    .count(),
            };
            weights.insert(node.commit.id, weight);
            tried.extend((weight < all && !skipped.contains(&node.commit.id)).then_some((
                node.commit.id,
                weight,
                inner.is_empty(),
            )));
        }
        let best = tried.iter().min_by_key(|(_, weight, is_root)| ((2 * weight).abs_diff(all), *is_root));
        match (best, &nodes[..]) {
            (_, []) => fail!(1, "{tip} was both '{good}' and '{bad}'"),
            (None, [only]) => {
                outln!("{} is the first '{bad}' commit", only.commit.id);
                self.log(&format!("# first '{bad}' commit: {}", self.label(only.commit.id)?))?;
                call(repo, "show", &["--stat", "--summary", "--first-parent", &only.commit.id.to_string()])
                    .map(|()| true)
            }
            (None, _) => {
                outln!("There are only 'skip'ped commits left to test.\nThe first '{bad}' commit could be any of:");
                nodes.iter().rev().for_each(|node| outln!("{}", node.commit.id));
                outln!("We cannot bisect more!");
                Err(Error::silent(2))
            }
            (Some(&(id, weight, _)), _) => {
                let steps = if all < 3 {
                    0
                } else {
                    all.ilog2() as usize - usize::from(3 * (all - (1 << all.ilog2())) <= 1 << all.ilog2())
                };
                outln!(
                    "Bisecting: {} left to test after this (roughly {})",
                    text::count(all - weight - 1, "revision"),
                    text::count(steps, "step")
                );
                call(repo, "checkout", &["--quiet", &id.to_string(), "--"])?;
                outln!("{}", self.label(id)?);
                Ok(false)
            }
        }
    }

    fn automate(&self, words: &[String]) -> Result {
        let line = words.iter().map(|word| text::shell_quote(word)).collect::<Vec<_>>().join(" ");
        if words.is_empty()
            || self.marked(&self.good)?.is_empty()
            || !self.repo.refs.has(&format!("refs/bisect/{}", self.bad))
        {
            fail!(1, "error: bisect run needs a command, a '{}' commit and a '{}' one", self.good, self.bad);
        }
        loop {
            outln!("running {line}");
            let term = match process::shell(&line, &[])? {
                0 => &self.good,
                125 => "skip",
                status @ 126.. => fail!(1, "error: bisect run failed: exit code {status} from {line}"),
                _ => &self.bad,
            };
            self.mark(term, revision::commit(self.repo, "HEAD")?, true)?;
            if self.next()? {
                outln!("bisect found first '{}' commit", self.bad);
                return Ok(());
            }
        }
    }
}
