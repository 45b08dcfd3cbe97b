//! `blame` and `annotate`.

use super::when;
use crate::diff::lines::Comparison;
use crate::diff::rename;
use crate::history::ancestry::Queue;
use crate::identity::Mailmap;
use crate::prelude::*;
use crate::store::Outline;

pub const BLAME: Command = Command::new("blame", Needs::Repository, run, OPTIONS);
pub const ANNOTATE: Command = Command::new("annotate", Needs::Repository, run, OPTIONS);

const OPTIONS: &[&str] = &["since= L= b c l t s e|show-email n|show-number f|show-name \
    w|ignore-all-space p|porcelain line-porcelain root date= abbrev= first-parent ignore-rev= ignore-revs-file= \
    M? C? color?"];

/// How many letters and digits a run of lines needs to count as moved within a file, or copied from another.
const MOVE_SCORE: usize = 20;
const COPY_SCORE: usize = 40;

/// A version of the file.
struct Origin {
    commit: Rc<Commit>,
    path: String,
    is_boundary: bool,
    previous: Option<(Id, String)>,
}

/// A version that may have brought these lines: each by its number there, and its number in the final file.
struct Suspect {
    path: String,
    item: Item,
    lines: Vec<(usize, usize)>,
}

/// What `parent` has for the file that `commit` has at `path`, under an older name.
pub fn find_renamed(store: &Store, tree: Id, parent: Id, path: &str) -> Result<Option<(String, Item)>> {
    let mut changes = changes::between_trees(store, store.outline(parent)?.tree, tree, &Pathspec::default())?;
    changes.retain(|change| change.status == 'D' || change.path == path);
    let renamed = rename::detect(store, changes, rename::Detection::default())?.into_iter().find(|it| it.status == 'R');
    Ok(renamed.and_then(|change| Some((change.old_path, change.old?))))
}

/// Removes from `lines` the runs that `old` has too, and gives them with their numbers there.
fn take_shared(
    old: &[&[u8]],
    new: &[&[u8]],
    lines: &mut Vec<(usize, usize)>,
    comparison: Comparison,
    least: usize,
) -> Vec<(usize, usize)> {
    let (all, mut taken) = (std::mem::take(lines), Vec::new());
    let mut runs: Vec<_> = all.chunk_by(|a, b| a.0 + 1 == b.0).collect();
    while let Some(run) = runs.pop() {
        let text: Vec<_> = run.iter().map(|(line, _)| new[*line]).collect();
        let edits = comparison.edits(old, &text);
        let starts = std::iter::once((0, 0)).chain(edits.iter().map(|edit| (edit.old.end, edit.new.end)));
        let ends = edits.iter().map(|edit| edit.new.start).chain([run.len()]);
        let score =
            |from: usize, to: usize| text[from..to].concat().iter().filter(|it| it.is_ascii_alphanumeric()).count();
        let shared = starts.zip(ends).map(|((there, from), to)| (score(from, to), there, from, to));
        match shared.filter(|(score, _, from, to)| *score >= least && from < to).max() {
            Some((_, there, from, to)) => {
                taken.extend((there..).zip(run[from..to].iter().map(|(_, last)| *last)));
                runs.extend([&run[..from], &run[to..]].into_iter().filter(|rest| !rest.is_empty()));
            }
            None => lines.extend(run),
        }
    }
    lines.sort_unstable();
    taken
}

struct Search<'a> {
    store: &'a Store,
    args: &'a Args,
    /// It may stand for the work tree, and be in no store.
    start: Rc<Commit>,
    /// The commits that may be blamed, if not all may.
    range: Option<HashSet<Id>>,
    ignored: HashSet<Id>,
    queue: Queue,
    suspects: HashMap<Id, Vec<Suspect>>,
    /// By line of the final file: its origin, and its number there.
    found: BTreeMap<usize, (Rc<Origin>, usize)>,
}

impl Search<'_> {
    fn accuse(&mut self, commit: Id, suspect: Suspect) -> Result {
        if !suspect.lines.is_empty() {
            self.queue.push(self.store.outline(commit)?.date, commit);
            let known = self.suspects.entry(commit).or_default();
            match known.iter_mut().find(|known| known.path == suspect.path) {
                Some(known) => known.lines.extend(suspect.lines),
                None => known.push(suspect),
            }
        }
        Ok(())
    }

    /// For `-M` and `-C`: passes on runs of lines that `parent` has elsewhere in the file, or in another.
    fn follow_moves(&mut self, tree: Id, parent: Id, comparison: Comparison, suspect: &mut Suspect) -> Result {
        if suspect.lines.is_empty() {
            return Ok(());
        }
        let (store, effort) = (self.store, self.args.count("C"));
        let earlier = store.outline(parent)?.tree;
        let own = tree::find(store, earlier, &suspect.path)?;
        let mut others: Vec<_> = match effort {
            0 => Vec::new(),
            _ if effort > 2 || (effort == 2 && own.is_none()) => tree::flatten(store, earlier)?.into_iter().collect(),
            _ => {
                let changes = changes::between_trees(store, earlier, tree, &Pathspec::default())?;
                changes.into_iter().filter_map(|change| Some((change.old_path, change.old?))).collect()
            }
        };
        others.retain(|(path, _)| *path != suspect.path);
        let (moved, copied) =
            (self.args.number("M")?.unwrap_or(MOVE_SCORE), self.args.number("C")?.unwrap_or(COPY_SCORE));
        let own = own.map(|item| (suspect.path.clone(), item, moved));
        let content = store.blob(suspect.item.id)?;
        let new = text::lines(&content);
        suspect.lines.sort_unstable();
        for (path, item, least) in own.into_iter().chain(others.into_iter().map(|(path, item)| (path, item, copied))) {
            if item.kind() == Kind::Blob && !suspect.lines.is_empty() {
                let lines =
                    take_shared(&text::lines(&store.blob(item.id)?), &new, &mut suspect.lines, comparison, least);
                self.accuse(parent, Suspect { path, item, lines })?;
            }
        }
        Ok(())
    }

    /// Passes each line on to a parent that has it too. The rest are this commit's.
    fn examine(&mut self, id: Id, commit: &Outline, mut suspect: Suspect) -> Result {
        let (store, is_outside) =
            (self.store, id != Id::ZERO && self.range.as_ref().is_some_and(|it| !it.contains(&id)));
        let parents = commit
            .parents
            .iter()
            .take(if self.args.has("first-parent") { 1 } else { usize::MAX })
            .filter(|_| !is_outside);
        let mut origins: Vec<_> = parents.map(|parent| (*parent, None)).collect();
        // Renames are costly to find, so they are sought only if no parent has this very file.
        for seeks_rename in [false, true] {
            for (parent, origin) in origins.iter_mut().filter(|(_, origin)| origin.is_none()) {
                *origin = match seeks_rename {
                    true => find_renamed(store, commit.tree, *parent, &suspect.path)?,
                    false => {
                        let item = tree::find(store, store.outline(*parent)?.tree, &suspect.path)?;
                        item.filter(|item| item.kind() == Kind::Blob).map(|item| (suspect.path.clone(), item))
                    }
                };
                if let Some((path, _)) = origin.take_if(|(_, item)| item.id == suspect.item.id) {
                    return self.accuse(*parent, Suspect { path, ..suspect });
                }
            }
        }
        let comparison =
            Comparison { whitespace: diff::options::whitespace(|name| self.args.has(name)), ..Comparison::default() };
        let (new, mut previous) = (store.blob(suspect.item.id)?, None);
        for (parent, (path, item)) in origins.into_iter().filter_map(|(parent, origin)| Some((parent, origin?))) {
            previous.get_or_insert((parent, path.clone()));
            let (edits, mut lines) =
                (comparison.edits(&text::lines(&store.blob(item.id)?), &text::lines(&new)), Vec::new());
            suspect.lines.retain(|&(line, last)| {
                let earlier = match edits[..edits.partition_point(|edit| edit.new.start <= line)].last() {
                    None => Some(line),
                    Some(edit) if line >= edit.new.end => Some(line - edit.new.end + edit.old.end),
                    Some(edit) => Some(line - edit.new.start + edit.old.start)
                        .filter(|it| *it < edit.old.end && self.ignored.contains(&id)),
                };
                lines.extend(earlier.map(|line| (line, last)));
                earlier.is_none()
            });
            self.accuse(parent, Suspect { path, item, lines })?;
        }
        if self.args.has_any(&["M", "C"]) && !is_outside {
            for parent in commit.parents.iter().take(if self.args.has("first-parent") { 1 } else { usize::MAX }) {
                self.follow_moves(commit.tree, *parent, comparison, &mut suspect)?;
            }
        }
        let is_boundary = is_outside || (commit.parents.is_empty() && !self.args.has("root"));
        if suspect.lines.is_empty() {
            return Ok(());
        }
        let commit = if id == self.start.id { self.start.clone() } else { store.commit(id)? };
        let origin = Rc::new(Origin { commit, path: suspect.path, is_boundary, previous });
        self.found.extend(suspect.lines.into_iter().map(|(line, last)| (last, (origin.clone(), line))));
        Ok(())
    }
}

/// The work tree's file, as if it were committed on top of the head.
fn uncommitted(repo: &Repo, path: &str) -> Result<(Rc<Commit>, Item)> {
    let (index, head) = (Index::read(repo)?, revision::commit(repo, "HEAD")?);
    let tree = repo.store.commit(head)?.tree;
    if !index.has(path) && tree::find(&repo.store, tree, path)?.is_none() {
        fatal!("no such path '{path}' in HEAD");
    }
    let Some(item) = work::Inspector::new(repo).look(path, index.entries.get(path))? else {
        fatal!("Cannot lstat '{path}': No such file or directory")
    };
    let nobody = Signature { name: "Not Committed Yet".into(), email: "not.committed.yet".into(), time: Time::now() };
    let (parents, message) =
        ([head].into_iter().chain(operation::merge_heads(repo)).collect(), format!("Version of {path} from {path}\n"));
    Ok((Commit { id: Id::ZERO, tree, parents, author: nobody.clone(), committer: nobody, message }.into(), item))
}

fn run(repo: &Repo, args: &Args) -> Result {
    let (store, mut words) = (&repo.store, args.all_operands());
    if args.paths.is_none()
        && words.len() == 2
        && revision::find(repo, words[1])?.is_some()
        && !disk::exists(&repo.user_file(words[1]))
    {
        words.reverse();
    }
    let path = repo.tracked_path(words.pop().ok_or_else(|| args.usage("[<options>] [<rev>] [--] <file>"))?)?;
    let (mut tip, mut hidden) = (None, Vec::new());
    for word in words {
        for (id, is_hidden) in
            revision::range(repo, word)?.ok_or_else(|| Error::fatal(format!("bad revision '{word}'")))?
        {
            if is_hidden { hidden.push(store.peel(id)?.0) } else { tip = Some((store.peel(id)?.0, word)) }
        }
    }
    let (commit, item) = match tip {
        None if repo.top.is_some() => uncommitted(repo, &path)?,
        _ => {
            let (id, word) = tip.map_or_else(|| revision::commit(repo, "HEAD").map(|id| (id, "HEAD")), Ok)?;
            let Some(item) = tree::find(store, store.commit(id)?.tree, &path)? else {
                fatal!("no such path {path} in {word}")
            };
            (store.commit(id)?, item)
        }
    };
    let content = store.blob(item.id)?;
    let lines = text::lines(&content);
    let ranges = args
        .values("L")
        .into_iter()
        .map(|spec| super::line_range::parse(repo, spec, &path, &lines))
        .collect::<Result<Vec<_>>>()?;
    let wanted = (0..lines.len()).filter(|line| ranges.is_empty() || ranges.iter().any(|range| range.contains(line)));
    let lists =
        args.values("ignore-revs-file").into_iter().map(String::from).chain(repo.config.path("blame.ignorerevsfile"));
    let mut ignored: HashSet<_> =
        args.values("ignore-rev").into_iter().map(|name| revision::commit(repo, name)).collect::<Result<_>>()?;
    ignored.extend(
        lists.filter_map(|file| disk::read_text(&file)).collect::<String>().split_whitespace().filter_map(Id::parse),
    );
    let tips = if commit.id == Id::ZERO { commit.parents.clone() } else { vec![commit.id] };
    let since = args.value("since").map(date::parse).transpose()?.map(|time| time.seconds);
    let mut range =
        (!hidden.is_empty() || since.is_some()).then(|| ancestry::only(store, &tips, &hidden)).transpose()?;
    range.iter_mut().for_each(|range| range.retain(|id| store.outline(*id).is_ok_and(|it| since <= Some(it.date))));
    let mut search = Search {
        store,
        args,
        start: commit.clone(),
        range,
        ignored,
        queue: Queue::default(),
        suspects: HashMap::new(),
        found: BTreeMap::new(),
    };
    let outline = Outline { tree: commit.tree, parents: commit.parents.clone(), date: commit.date() };
    search.examine(
        commit.id,
        &outline,
        Suspect { path: path.clone(), item, lines: wanted.map(|line| (line, line)).collect() },
    )?;
    while let Some(id) = search.queue.pop() {
        for suspect in search.suspects.remove(&id).unwrap_or_default() {
            search.examine(id, &*store.outline(id)?, suspect)?;
        }
    }
    let rows: Vec<_> = search
        .found
        .iter()
        .map(|(last, (origin, line))| Row { origin, line: line + 1, last: last + 1, text: lines[*last] })
        .collect();
    if args.has_any(&["porcelain", "line-porcelain"]) {
        print_porcelain(repo, args, &rows)
    } else {
        print_table(repo, args, &path, &rows)?
    }
    Ok(())
}

struct Row<'a> {
    origin: &'a Origin,
    line: usize,
    last: usize,
    text: &'a [u8],
}

impl Row<'_> {
    fn print_text(&self) {
        output::write(self.text);
        out!("{}", when(!self.text.ends_with(b"\n"), "\n"));
    }
}

fn print_porcelain(repo: &Repo, args: &Args, rows: &[Row]) {
    let (mailmap, mut described) = (Mailmap::load(repo), HashSet::new());
    for group in
        rows.chunk_by(|a, b| a.origin.commit.id == b.origin.commit.id && (a.line + 1, a.last + 1) == (b.line, b.last))
    {
        for (position, row) in group.iter().enumerate() {
            let Origin { commit, path, is_boundary, previous } = row.origin;
            outln!("{} {} {}{}", commit.id, row.line, row.last, when(position == 0, &format!(" {}", group.len())));
            if described.insert(commit.id) || args.has("line-porcelain") {
                for (role, who) in [("author", &commit.author), ("committer", &commit.committer)] {
                    let Signature { name, email, time } = mailmap.apply(who);
                    outln!(
                        "{role} {name}\n{role}-mail <{email}>\n{role}-time {}\n{role}-tz {}",
                        time.seconds,
                        time.zone()
                    );
                }
                outln!(
                    "summary {}{}",
                    commit.message.lines().next().unwrap_or_default(),
                    when(*is_boundary, "\nboundary")
                );
                previous.iter().for_each(|(id, path)| outln!("previous {id} {}", repo.quote(path)));
                outln!("filename {}", repo.quote(path));
            }
            out!("\t");
            row.print_text();
        }
    }
}

fn print_table(repo: &Repo, args: &Args, path: &str, rows: &[Row]) -> Result {
    let mailmap = Mailmap::load(repo);
    let name = |row: &Row| match mailmap.apply(&row.origin.commit.author) {
        author if args.has("show-email") => format!("<{}>", author.email),
        author => author.name,
    };
    let widest = |measure: &dyn Fn(&Row) -> usize| rows.iter().map(measure).max().unwrap_or(0);
    let (names, paths) = (widest(&|row| text::width(&name(row))), widest(&|row| row.origin.path.len()));
    let (lines, lasts) = (widest(&|row| row.line).to_string().len(), widest(&|row| row.last).to_string().len());
    let commits: HashSet<_> = rows.iter().map(|row| row.origin.commit.id).collect();
    let needed = commits.into_iter().map(|id| repo.short(id).len()).max().unwrap_or(0);
    let is_tabbed = args.has("c") || args.command == "annotate";
    let mark = usize::from(!is_tabbed && !args.has("b") && rows.iter().any(|row| row.origin.is_boundary));
    let digits = if args.has("l") { 40 } else { (args.number("abbrev")?.unwrap_or(needed) + mark).clamp(4, 40) };
    let shows_path = args.has("show-name") || rows.iter().any(|row| row.origin.path != path);
    let style = if args.has("t") { "raw" } else { args.value("date").unwrap_or("iso") };
    let dates = if style == "relative" {
        22
    } else if style == "default" {
        30
    } else {
        0
    };
    for row in rows {
        let Origin { commit, path, is_boundary, .. } = row.origin;
        let id = format!("{}{}", when(*is_boundary && !is_tabbed, "^"), commit.id);
        out!("{:digits$}", when(!(*is_boundary && args.has("b")), &id[..digits]));
        if is_tabbed {
            out!("\t({:>10}\t{:>10}\t{})", name(row), commit.author.time.format(style)?, row.last);
            row.print_text();
            continue;
        }
        out!(
            "{}{}",
            when(shows_path, &format!(" {path:paths$}")),
            when(args.has("show-number"), &format!(" {:lines$}", row.line))
        );
        if !args.has("s") {
            out!(" ({} {:dates$}", text::pad(&name(row), names), commit.author.time.format(style)?);
        }
        out!(" {:lasts$}) ", row.last);
        row.print_text();
    }
    Ok(())
}
