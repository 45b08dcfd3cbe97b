//! The options with which `log`, `rev-list` and their like choose commits.

use guest_regex::{Flags, Regex, Syntax};

use super::walk::{Filter, Node, Order, Walk};
use crate::identity::Mailmap;
use crate::prelude::*;

pub const DECLARATION: &str = "# n|max-count= skip= since|after= since-as-filter= until|before= author= \
    committer= grep= all-match \
    invert-grep i|regexp-ignore-case basic-regexp E|extended-regexp F|fixed-strings P|perl-regexp merges no-merges \
    min-parents= max-parents= first-parent not all branches? tags? remotes? glob= exclude= stdin reflog merge \
    cherry-mark \
    cherry-pick cherry left-only right-only left-right full-history simplify-by-decoration ancestry-path \
    date-order author-date-order topo-order reverse no-walk? do-walk parents graph boundary";

pub struct Selection<'a> {
    args: &'a Args,
    pub walk: Walk,
    /// What was named, before tags were followed, and by which word.
    pub named: Vec<(Id, String)>,
    pub walks: bool,
    /// For `A...B`, the commits that only `A` has.
    pub left: Option<HashSet<Id>>,
    /// Commits whose change the other side has too.
    pub equivalent: HashSet<Id>,
    /// Excluded parents, which `--boundary` lists at the end.
    pub boundary: HashSet<Id>,
}

pub fn syntax(args: &Args) -> Syntax {
    match args.choice(&["basic-regexp", "extended-regexp", "fixed-strings", "perl-regexp"]) {
        Some("extended-regexp") => Syntax::Extended,
        Some("fixed-strings") => Syntax::Fixed,
        Some("perl-regexp") => Syntax::Perl,
        _ => Syntax::Basic,
    }
}

impl<'a> Selection<'a> {
    pub fn new(repo: &Repo, args: &'a Args) -> Result<Self> {
        let (revisions, paths) = revision::split_operands(repo, args)?;
        let order = match args.choice(&["date-order", "author-date-order", "topo-order"]) {
            Some("date-order") => Order::Date,
            Some("author-date-order") => Order::AuthorDate,
            None if !args.has_any(&["graph", "simplify-by-decoration"]) => Order::Met,
            _ => Order::Topological,
        };
        let landmarks = args.has("simplify-by-decoration").then(|| repo.refs.list("refs/")).transpose()?;
        let mut pathspec = Pathspec::new(repo, &paths)?;
        if args.has("merge") {
            let conflicts = Index::read(repo)?.conflicts.into_keys().filter(|path| pathspec.matches(path));
            let words: Vec<_> = conflicts.map(|path| format!(":(top,literal){path}")).collect();
            pathspec = Pathspec::new(repo, &words)?;
        }
        let walk = Walk {
            pathspec,
            order,
            follows_first_parent: args.has("first-parent"),
            keeps_full_history: args.has("full-history"),
            rewrites_parents: args.has_any(&["graph", "parents"]),
            keeps_to_ancestry_path: args.has("ancestry-path"),
            landmarks: landmarks
                .map(|refs| refs.into_values().filter_map(|id| repo.store.peel_to_commit(id)).collect()),
            since: args.value("after").map(date::parse).transpose()?.map(|time| time.seconds),
            ..Walk::default()
        };
        let (named, left, equivalent, boundary) = Default::default();
        let mut selection = Self { args, walk, named, walks: true, left, equivalent, boundary };
        let (mut is_negated, mut excluded, mut is_default) = (false, Vec::new(), true);
        let mut words = revisions.into_iter();
        for given in &args.given {
            let value = given.value.as_deref();
            match given.name {
                "" => words.next().into_iter().try_for_each(|word| selection.add_word(repo, word, is_negated))?,
                "not" => is_negated = !is_negated,
                "exclude" => excluded.extend(value),
                "stdin" => text::decode(&output::read_input()?)
                    .lines()
                    .try_for_each(|it| selection.add_word(repo, it, false))?,
                "reflog" => {
                    reflog::read(repo, "HEAD").iter().for_each(|it| selection.add(repo, it.new, "HEAD", is_negated))
                }
                "merge" => selection.add_word(repo, "HEAD...MERGE_HEAD", false)?,
                "all" | "branches" | "tags" | "remotes" | "glob" => {
                    let references = matching_references(repo, given.name, value, &std::mem::take(&mut excluded))?;
                    references.into_iter().for_each(|(name, id)| selection.add(repo, id, &name, is_negated));
                }
                _ => {}
            }
            is_default &= !["all", "branches", "tags", "remotes", "glob", "stdin"].contains(&given.name);
        }
        if is_default && selection.named.is_empty() && selection.walk.hidden.is_empty() {
            let Some(head) = repo.head()? else {
                fatal!("your current branch '{}' does not have any commits yet", repo.branch().unwrap_or_default())
            };
            selection.add(repo, head, "HEAD", false);
        }
        // A store that cannot be read must not pass for an empty history.
        if selection.walk.tips.is_empty() {
            selection.named.iter().try_for_each(|(id, _)| repo.store.read(*id).map(drop))?;
        }
        let stays =
            (args.has("no-walk") || args.command == "show") && !args.has_any(&["do-walk", "max-count", "number"]);
        selection.walks = !stays || !selection.walk.hidden.is_empty();
        Ok(selection)
    }

    fn add(&mut self, repo: &Repo, id: Id, word: &str, is_hidden: bool) {
        if is_hidden { &mut self.walk.hidden } else { &mut self.walk.tips }.extend(repo.store.peel_to_commit(id));
        self.named.extend((!is_hidden).then(|| (id, word.into())));
    }

    fn add_word(&mut self, repo: &Repo, word: &str, is_negated: bool) -> Result {
        let Some(objects) = revision::range(repo, word)? else { fatal!("bad revision '{word}'") };
        for (id, is_hidden) in objects {
            repo.store.read(id)?;
            self.add(repo, id, word, is_hidden != is_negated);
        }
        if let Some((left, right, true)) = revision::split_range(word) {
            self.left =
                Some(ancestry::only(&repo.store, &[revision::commit(repo, left)?], &[revision::commit(repo, right)?])?);
        }
        Ok(())
    }

    /// For `--source`: the word by which the walk first came to each of `nodes`.
    pub fn sources(&self, repo: &Repo, nodes: &[Node]) -> Result<HashMap<Id, &str>> {
        let (mut sources, mut queue) = (HashMap::new(), ancestry::Queue::default());
        let mut wanted: HashSet<_> = nodes.iter().map(|node| node.commit.id).collect();
        let mut reached = Vec::new();
        for (id, word) in &self.named {
            let Some(id) = repo.store.peel_to_commit(*id) else { continue };
            let ends = revision::split_range(word).map_or((&**word, &**word), |(left, right, _)| (left, right));
            reached.push((id, if self.is_left(id) { ends.0 } else { ends.1 }));
        }
        loop {
            for (id, word) in reached.drain(..) {
                if sources.try_insert(id, word).is_ok() {
                    wanted.remove(&id);
                    queue.push(repo.store.outline(id)?.date, id);
                }
            }
            let Some(id) = queue.pop().filter(|_| !wanted.is_empty()) else { return Ok(sources) };
            reached.extend(repo.store.outline(id)?.parents.iter().map(|parent| (*parent, sources[&id])));
        }
    }

    pub fn is_left(&self, id: Id) -> bool {
        self.left.as_ref().is_some_and(|left| left.contains(&id))
    }

    /// The sign that `--left-right`, `--cherry-mark` or `--boundary` gives a commit.
    pub fn mark(&self, id: Id) -> Option<char> {
        let marks_cherries = self.args.has_any(&["cherry-mark", "cherry"]);
        match () {
            () if self.boundary.contains(&id) => Some('-'),
            () if marks_cherries && self.equivalent.contains(&id) => Some('='),
            () if self.args.has("left-right") => Some(if self.is_left(id) { '<' } else { '>' }),
            () => marks_cherries.then_some('+'),
        }
    }

    pub fn max_count(&self) -> Result<Option<usize>> {
        let given = self.args.last_of(&["number", "max-count"]).and_then(|given| given.value.as_deref());
        given.filter(|it| !it.starts_with('-')).map(crate::options::parse_number).transpose()
    }

    /// The test of a commit's own fields.
    pub fn filter(&self, repo: &Repo) -> Result<impl Fn(&Commit) -> bool + use<'a>> {
        let args = self.args;
        let flags = Flags { ignore_case: args.has("regexp-ignore-case"), multi_line: true, ..Flags::default() };
        let compile = |name| {
            args.values(name)
                .into_iter()
                .map(|it| Ok(Regex::new(&text::encode(it), syntax(args), flags)?))
                .collect::<Result<Vec<_>>>()
        };
        let (authors, committers, patterns) = (compile("author")?, compile("committer")?, compile("grep")?);
        let until = args.value("before").map(date::parse).transpose()?.map_or(i64::MAX, |time| time.seconds);
        let since = args.value("since-as-filter").map(date::parse).transpose()?.map_or(i64::MIN, |time| time.seconds);
        let least = args.number("min-parents")?.unwrap_or(if args.has("merges") { 2 } else { 0 });
        let most =
            args.number("max-parents")?.unwrap_or(if args.has_any(&["no-merges", "cherry"]) { 1 } else { usize::MAX });
        let (needs_all, is_inverted, mailmap) = (args.has("all-match"), args.has("invert-grep"), Mailmap::load(repo));
        Ok(move |commit: &Commit| {
            let finds = |regex: &Regex, text: &str| regex.is_match(&text::encode(text)).unwrap_or(false);
            let is_among = |people: &[Regex], who| {
                people.is_empty() || people.iter().any(|it| finds(it, &mailmap.apply(who).person()))
            };
            let found = patterns.iter().filter(|regex| finds(regex, commit.message.trim_end())).count();
            (least..=most).contains(&commit.parents.len())
                && (since..=until).contains(&commit.date())
                && is_among(&authors, &commit.author)
                && is_among(&committers, &commit.committer)
                && (patterns.is_empty() || is_inverted != (found >= if needs_all { patterns.len() } else { 1 }))
        })
    }

    pub fn list(&mut self, repo: &Repo, extra: Filter) -> Result<Vec<Node>> {
        let (args, store) = (self.args, &repo.store);
        if let Some(left) = self.left.as_ref().filter(|_| args.has_any(&["cherry-mark", "cherry-pick", "cherry"])) {
            let right = ancestry::only(store, &self.walk.tips, &self.walk.hidden)?;
            let (left, right): (Vec<_>, Vec<_>) = right.into_iter().partition(|id| left.contains(id));
            self.equivalent = equivalents(repo, &left, &right)?;
        }
        let (skipped, own) = (args.number("skip")?.unwrap_or(0), self.filter(repo)?);
        self.walk.limit = self.max_count()?.map(|count| count + skipped);
        let unwanted_side =
            if args.has_any(&["right-only", "cherry"]) { Some(true) } else { args.has("left-only").then_some(false) };
        let drops_equivalents = args.has("cherry-pick");
        let mut filter = |commit: &Commit| {
            let is_dropped = unwanted_side == Some(self.is_left(commit.id))
                || (drops_equivalents && self.equivalent.contains(&commit.id));
            Ok(!is_dropped && own(commit) && extra(commit)?)
        };
        let mut nodes = if self.walks { self.walk.run(repo, &mut filter)? } else { Vec::new() };
        if !self.walks {
            for commit in self.walk.tips.iter().map(|id| store.commit(*id)) {
                let commit = commit?;
                if !nodes.iter().any(|node| node.commit.id == commit.id) && filter(&commit)? {
                    nodes.push(commit.into());
                }
            }
            if args.value("no-walk") != Some("unsorted") {
                nodes.sort_by_key(|node| std::cmp::Reverse(node.commit.date()));
            }
        }
        nodes.drain(..skipped.min(nodes.len()));
        if args.has("boundary") {
            let shown: HashSet<_> = nodes.iter().map(|node| node.commit.id).collect();
            let outside: Vec<_> =
                nodes.iter().flat_map(|node| node.parents.clone()).filter(|id| !shown.contains(id)).collect();
            for id in outside.into_iter().filter(|id| self.boundary.insert(*id)) {
                nodes.push(store.commit(id)?.into());
            }
        }
        if args.has("reverse") {
            nodes.reverse();
        }
        Ok(nodes)
    }
}

/// For `--all`, `--branches` and their like, as `option` says.
pub fn matching_references(
    repo: &Repo,
    option: &str,
    pattern: Option<&str>,
    excluded: &[&str],
) -> Result<Vec<(String, Id)>> {
    let (listed, start) = match option {
        "branches" => ("refs/heads/".into(), "refs/heads/".len()),
        "tags" | "remotes" => (format!("refs/{option}/"), option.len() + "refs//".len()),
        _ => ("refs/".into(), 0),
    };
    let pattern =
        pattern.map(|it| if option == "glob" && !it.starts_with("refs/") { format!("refs/{it}") } else { it.into() });
    let pattern = pattern.map_or("*".into(), |it| if it.contains(['*', '?', '[']) { it } else { path::join(&it, "*") });
    let is_wanted = |name: &str| glob::matches(&pattern, name) && !excluded.iter().any(|it| glob::matches(it, name));
    let head = repo.head()?.filter(|_| option == "all").map(|id| ("HEAD".into(), id));
    Ok(repo.refs.list(&listed)?.into_iter().filter(|(name, _)| is_wanted(&name[start..])).chain(head).collect())
}

/// The commits of either list that make the same change as one in the other.
pub fn equivalents(repo: &Repo, left: &[Id], right: &[Id]) -> Result<HashSet<Id>> {
    // Comparing the names of the changed files first saves most diffs.
    let mut by_paths = HashMap::<Vec<String>, [Vec<Rc<Commit>>; 2]>::new();
    for (side, id) in [left, right].into_iter().enumerate().flat_map(|(side, ids)| ids.iter().map(move |id| (side, id)))
    {
        let commit = repo.store.commit(*id)?;
        if commit.parents.len() < 2 && !left.is_empty() && !right.is_empty() {
            let paths = changes::of_commit(&repo.store, &commit, &Pathspec::default())?.into_iter().map(|it| it.path);
            by_paths.entry(paths.collect()).or_default()[side].push(commit);
        }
    }
    let mut found = HashSet::new();
    for [left, right] in by_paths.values().filter(|sides| sides.iter().all(|side| !side.is_empty())) {
        let prints = |side: &[Rc<Commit>]| {
            side.iter().map(|it| Ok((it.id, diff::fingerprint(repo, it)?))).collect::<Result<Vec<_>>>()
        };
        let (left, right) = (prints(left)?, prints(right)?);
        for (own, other) in [(&left, &right), (&right, &left)] {
            let other: HashSet<_> = other.iter().map(|(_, print)| print).collect();
            found.extend(own.iter().filter(|(_, print)| other.contains(print)).map(|(id, _)| *id));
        }
    }
    Ok(found)
}
