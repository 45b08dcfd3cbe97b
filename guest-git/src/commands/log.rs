//! `log`, `show` and `diff-tree`.

use super::when;
use crate::diff::combined::Combined;
use crate::diff::{Change, Options, Parts, rename};
use crate::history::graph::{Below, Graph, Rows};
use crate::history::pretty::{self, Entry, Format, Logged, Pretty};
use crate::history::selection::{self, Selection};
use crate::history::walk::Node;
use crate::prelude::*;

const OPTIONS: &[&str] = &[
    "follow g|walk-reflogs L= m c cc diff-merges= full-diff root r q|quiet source",
    selection::DECLARATION,
    pretty::DECLARATION,
    diff::options::DECLARATION,
];

pub const LOG: Command = Command::new("log", Needs::Repository, log, OPTIONS);
pub const SHOW: Command = Command::new("show", Needs::Repository, show, OPTIONS);
pub const DIFF_TREE: Command = Command::new(
    "diff-tree",
    Needs::Repository,
    diff_tree,
    &["r root m no-commit-id", pretty::DECLARATION, diff::options::DECLARATION],
);

/// What is shown of a merge's changes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Merges {
    Nothing,
    FirstParent,
    Separate,
    Combined { is_dense: bool },
}

struct Printer<'a> {
    repo: &'a Repo,
    pretty: Pretty<'a>,
    options: Options,
    merges: Merges,
    /// What ends or separates entries.
    end: char,
    rows: Option<Rows>,
    has_printed: bool,
    /// Whether the last entry's text lacks a line end.
    is_mid_line: bool,
}

impl<'a> Printer<'a> {
    fn new(repo: &'a Repo, args: &'a Args) -> Result<Self> {
        let merges = match args.value("diff-merges").or(args.choice(&["m", "c", "cc"])) {
            _ if args.switch("diff-merges") == Some(false) => Merges::Nothing,
            Some("off" | "none") => Merges::Nothing,
            Some("c" | "combined") => Merges::Combined { is_dense: false },
            Some("cc" | "dense-combined") => Merges::Combined { is_dense: true },
            _ if args.has("first-parent") => Merges::FirstParent,
            Some("1" | "first-parent") => Merges::FirstParent,
            Some("m" | "on" | "separate") => Merges::Separate,
            Some(other) => fatal!("invalid value for '--diff-merges': '{other}'"),
            None if args.command == "show" => Merges::Combined { is_dense: true },
            None => Merges::Nothing,
        };
        let patch = (args.command == "show" && !args.has("quiet")) || args.has_any(&["c", "cc", "diff-merges", "L"]);
        let options = Options::new(repo, args, Parts { patch, raw: args.command == "diff-tree", ..Parts::default() })?;
        let (pretty, end) = (Pretty::new(repo, args)?, args.terminator());
        Ok(Self { repo, pretty, options, merges, end, rows: None, has_printed: false, is_mid_line: false })
    }

    /// The graph's part of the next line.
    fn margin(&mut self) -> String {
        self.rows.as_mut().map(|rows| rows.after.pop_front().unwrap_or(rows.rest.clone())).unwrap_or_default()
    }

    fn write_lines(&mut self, lines: &[u8]) {
        if self.rows.is_none() {
            return output::write(lines);
        }
        for line in text::lines(lines) {
            out!("{}", self.margin());
            output::write(line);
        }
    }

    fn write_message(&mut self, entry: &Entry) -> Result {
        if std::mem::replace(&mut self.has_printed, true) && !self.pretty.is_terminated() {
            out!("{}{}", self.rows.as_ref().filter(|_| !self.is_mid_line).map_or("", |rows| &rows.gap), self.end);
        }
        let message = self.pretty.render(entry)?;
        if let Some(rows) = &self.rows {
            rows.before.iter().for_each(|row| outln!("{row}"));
            out!("{}", rows.commit);
        }
        let (first, rest) = message.split_at(message.find('\n').map_or(message.len(), |end| end + 1));
        out!("{first}");
        self.write_lines(&text::encode(rest));
        self.is_mid_line = !message.ends_with('\n');
        for row in self.rows.as_mut().map(|rows| std::mem::take(&mut rows.after)).unwrap_or_default() {
            if self.is_mid_line { out!("\n{row}") } else { outln!("{row}") }
        }
        if self.pretty.is_terminated() && !self.pretty.is_empty() {
            out!("{}{}", if self.is_mid_line { String::new() } else { self.margin() }, self.end);
        }
        Ok(())
    }

    /// What stands between a message and its diff.
    fn write_divider(&mut self, has_dashes: bool) {
        if self.pretty.format != Format::Oneline && !self.pretty.is_empty() {
            outln!("{}{}", self.margin(), when(has_dashes, "---"));
        }
    }

    fn write_changes(&mut self, changes: &[Change]) -> Result {
        let (options, margin) =
            (std::mem::take(&mut self.options), self.rows.as_ref().map_or(0, |rows| color::width(&rows.rest)));
        let written = diff::render(self.repo, changes, &options, margin, &mut |piece| self.write_lines(piece));
        self.options = options;
        written
    }

    fn changes(&self, commit: &Commit, parent: Option<Id>, pathspec: &Pathspec) -> Result<Vec<Change>> {
        let store = &self.repo.store;
        let changes = changes::between_trees(store, store.tree_of(parent)?, commit.tree, pathspec)?;
        let changes = diff::with_sources(changes, &self.options, pathspec, || store.files_of(parent))?;
        diff::select(self.repo, changes, &self.options)
    }

    /// `known` is the changes, if they have been found already.
    fn write_commit(&mut self, entry: Entry, pathspec: &Pathspec, known: Option<&[Change]>) -> Result {
        let (commit, merges) =
            (entry.commit, if entry.commit.parents.len() > 1 { self.merges } else { Merges::FirstParent });
        let parents = match merges {
            _ if !self.options.parts.any() => Vec::new(),
            Merges::Nothing => Vec::new(),
            Merges::Combined { is_dense } => return self.write_combined(&entry, pathspec, is_dense),
            Merges::FirstParent => vec![commit.parents.first().copied()],
            Merges::Separate => commit.parents.iter().copied().map(Some).collect(),
        };
        let mut is_shown = false;
        for parent in parents {
            let changes = known.map_or_else(|| self.changes(commit, parent, pathspec), |known| Ok(known.to_vec()))?;
            if !changes.is_empty() {
                self.write_message(&Entry { from: parent.filter(|_| merges == Merges::Separate), ..entry })?;
                self.write_divider(self.options.parts.stat && self.options.parts.patch);
                self.write_changes(&changes)?;
                is_shown = true;
            }
        }
        if is_shown { Ok(()) } else { self.write_message(&entry) }
    }

    fn write_combined(&mut self, entry: &Entry, pathspec: &Pathspec, is_dense: bool) -> Result {
        let (repo, parts, commit) = (self.repo, self.options.parts, entry.commit);
        self.write_message(entry)?;
        self.write_divider(false);
        self.options.parts = Parts { patch: false, raw: false, name_only: false, name_status: false, ..parts };
        let has_summary = self.options.parts.any();
        self.write_changes(&self.changes(commit, commit.parents.first().copied(), pathspec)?)?;
        self.options.parts = parts;
        let (files, mut out) = (Combined::of_commit(repo, commit, pathspec, &self.options)?, Vec::new());
        put!(out, "{}", when(has_summary && parts.patch && !files.is_empty(), "\n"));
        for file in files {
            if parts.name_only {
                put!(out, "{}\n", repo.quote(&file.path));
            } else if parts.name_status || parts.raw {
                put!(out, "{}\t{}\n", file.letters(), repo.quote(&file.path));
            } else if parts.patch {
                let mut patch = Vec::new();
                file.write(&mut patch, repo, &self.options, is_dense)?;
                out.extend(self.options.painted(patch));
            }
        }
        self.write_lines(&out);
        Ok(())
    }
}

/// For `--follow`: the change to the file, which goes by its older name from then on if this renamed it.
fn follow(repo: &Repo, commit: &Commit, path: &mut String, options: &Options) -> Result<Vec<Change>> {
    let mut found = changes::of_commit(&repo.store, commit, &Pathspec::literal(path))?;
    if found.iter().any(|change| change.status == 'A' && change.path == *path) {
        let mut all = changes::of_commit(&repo.store, commit, &Pathspec::default())?;
        all.retain(|change| change.status != 'A' || change.path == *path);
        found = rename::detect(
            &repo.store,
            all,
            rename::Detection { finds_copies: true, ..options.renames.unwrap_or_default() },
        )?;
        found.retain(|change| change.path == *path);
        found.iter().for_each(|change| path.clone_from(&change.old_path));
    }
    diff::select(repo, found, options)
}

fn log(repo: &Repo, args: &Args) -> Result {
    let write = if args.has("walk-reflogs") {
        write_reflogs
    } else if args.has("L") {
        write_line_history
    } else {
        write_history
    };
    write(repo, args, &mut Selection::new(repo, args)?, &mut Printer::new(repo, args)?)
}

fn write_history(repo: &Repo, args: &Args, selection: &mut Selection, printer: &mut Printer) -> Result {
    let pathspec = if args.has("full-diff") { Pathspec::default() } else { selection.walk.pathspec.clone() };
    let mut followed = match &pathspec.included[..] {
        [only]
            if args.command == "log" && args.switch("follow").is_none() && repo.config.is_on("log.follow", false) =>
        {
            Some(only.text.clone())
        }
        _ if !args.has("follow") => None,
        [only] => Some(only.text.clone()),
        _ => fatal!("--follow requires exactly one pathspec"),
    };
    if followed.is_some() {
        selection.walk.pathspec = Pathspec::default();
    }
    let (options, mut known) = (&printer.options, HashMap::new());
    let needs_change = followed.is_some()
        || options.pickaxe.is_some()
        || !options.filter.is_empty()
        || (!selection.walks && !pathspec.is_empty());
    let nodes = selection.list(repo, &mut |commit| {
        if !needs_change || (commit.parents.len() > 1 && printer.merges != Merges::FirstParent) {
            return Ok(!needs_change || printer.merges != Merges::Nothing);
        }
        let changes = match &mut followed {
            Some(path) => follow(repo, commit, path, options)?,
            None => printer.changes(commit, commit.parents.first().copied(), &pathspec)?,
        };
        Ok(!changes.is_empty() && known.insert(commit.id, changes).is_none())
    })?;
    let mut graph = args.has("graph").then(|| Graph::new(printer.pretty.painter));
    if graph.is_some() && args.has("reverse") {
        fatal!("options '--reverse' and '--graph' cannot be used together");
    }
    // A line is drawn to each parent that would be shown if there were no limit to the count.
    let (is_shown, walk) = (selection.filter(repo)?, &selection.walk);
    let range = (graph.is_some() && !walk.hidden.is_empty())
        .then(|| ancestry::only(&repo.store, &walk.tips, &walk.hidden))
        .transpose()?;
    let is_drawn = |id: &Id| {
        let is_in_range = range.as_ref().is_none_or(|range| range.contains(id));
        selection.boundary.contains(id)
            || (is_in_range && repo.store.commit(*id).is_ok_and(|it| is_shown(&it) && walk.since <= Some(it.date())))
    };
    let drawn_parents = |node: &Node| -> Vec<Id> {
        let count = if args.has("first-parent") { 1 } else { usize::MAX };
        node.parents.iter().take(count).copied().filter(is_drawn).collect()
    };
    let wants_sources =
        args.has("source") || matches!(&printer.pretty.format, Format::Custom { text, .. } if text.contains("%S"));
    let sources = if wants_sources { selection.sources(repo, &nodes)? } else { HashMap::new() };
    for (position, node @ Node { commit, parents, .. }) in nodes.iter().enumerate() {
        let mut mark = selection.mark(commit.id);
        if let Some(graph) = &mut graph {
            let below = match nodes.get(position + 1) {
                None => Below::Nothing,
                Some(next) if position + 2 < nodes.len() && drawn_parents(next).is_empty() => Below::Root,
                Some(_) => Below::Commit,
            };
            let sign = mark.take().filter(|mark| *mark != '+').map_or('*', |mark| if mark == '-' { 'o' } else { mark });
            printer.rows = Some(graph.next(commit.id, &drawn_parents(node), sign, below));
        }
        printer.write_commit(
            Entry { parents, mark, source: sources.get(&commit.id).copied(), ..Entry::of(commit) },
            &pathspec,
            known.get(&commit.id).map(Vec::as_slice),
        )?;
    }
    Ok(())
}

fn write_line_history(repo: &Repo, args: &Args, selection: &mut Selection, printer: &mut Printer) -> Result {
    let patches = super::line_log::patches(repo, &args.values("L"), &selection.walk)?;
    for node in selection.list(repo, &mut |commit| Ok(patches.contains_key(&commit.id)))? {
        printer.write_message(&Entry::of(&node.commit))?;
        if printer.options.parts.patch {
            printer.write_divider(false);
            let patch = printer.options.painted(patches[&node.commit.id].clone());
            printer.write_lines(&patch);
        }
    }
    Ok(())
}

fn write_reflogs(repo: &Repo, args: &Args, selection: &mut Selection, printer: &mut Printer) -> Result {
    let (is_shown, mut left) = (selection.filter(repo)?, selection.max_count()?.unwrap_or(usize::MAX));
    for (_, word) in &selection.named {
        let (name, start) = word.strip_suffix('}').and_then(|it| it.split_once("@{")).unwrap_or((word, "0"));
        let entries = reflog::read(repo, &revision::reference(repo, name)?.unwrap_or_default());
        for (number, entry) in entries.into_iter().enumerate().skip(start.parse().unwrap_or(0)) {
            let Some(commit) = repo.store.commit(entry.new).ok().filter(|commit| left > 0 && is_shown(commit)) else {
                continue;
            };
            let when = args.value("date").map_or(Ok(number.to_string()), |style| entry.who.time.format(style))?;
            let logged = Logged { selector: format!("{name}@{{{when}}}"), entry };
            printer.write_commit(
                Entry { logged: Some(&logged), ..Entry::of(&commit) },
                &selection.walk.pathspec,
                None,
            )?;
            left -= 1;
        }
    }
    Ok(())
}

fn show(repo: &Repo, args: &Args) -> Result {
    let (mut printer, mut selection) = (Printer::new(repo, args)?, Selection::new(repo, args)?);
    if selection.walks {
        return write_history(repo, args, &mut selection, &mut printer);
    }
    for (mut id, word) in selection.named.clone() {
        let mut object = repo.store.read(id)?;
        while object.kind == Kind::Tag {
            let tag = Tag::parse(&object.data);
            let title = printer.pretty.painter.paint(color::YELLOW, format!("tag {}", tag.name));
            outln!("{}{title}", when(std::mem::replace(&mut printer.has_printed, true), "\n"));
            if let Some(tagger) = tag.tagger.filter(|_| printer.pretty.format != Format::Oneline) {
                let date = tagger.time.format(printer.pretty.date.as_deref().unwrap_or_default())?;
                match printer.pretty.format {
                    Format::Medium => outln!("Tagger: {}\nDate:   {date}", tagger.person()),
                    Format::Fuller => outln!("Tagger:     {}\nTaggerDate: {date}", tagger.person()),
                    _ => outln!("Tagger: {}", tagger.person()),
                }
            }
            out!("\n{}", tag.message);
            (id, object) = (tag.target, repo.store.read(tag.target)?);
        }
        match object.kind {
            Kind::Tree => {
                outln!("{}tree {word}\n", when(std::mem::replace(&mut printer.has_printed, true), "\n"));
                tree::entries(&repo.store, id)?
                    .iter()
                    .for_each(|(name, item)| outln!("{name}{}", when(item.is_tree(), "/")));
            }
            Kind::Commit => {
                selection.walk.tips = vec![id];
                write_history(repo, args, &mut selection, &mut printer)?;
            }
            _ => output::write(&object.data),
        }
    }
    Ok(())
}

fn diff_tree(repo: &Repo, args: &Args) -> Result {
    let (revisions, paths) = revision::split_operands(repo, args)?;
    let (store, pathspec, mut printer) = (&repo.store, Pathspec::new(repo, &paths)?, Printer::new(repo, args)?);
    let parts = Parts { raw: false, name_only: false, name_status: false, ..printer.options.parts };
    let options = &printer.options;
    let compare = |trees: [Id; 2]| {
        let mut changes = Vec::new();
        changes::compare_trees(store, "", trees, &pathspec, args.has("r") || parts.any(), &mut changes)?;
        diff::with_sources(changes, options, &pathspec, || tree::flatten(store, trees[0]))
    };
    let ends = match revisions[..] {
        [word] => revision::split_range(word).map_or(vec![word], |(old, new, _)| vec![old, new]),
        _ => revisions,
    };
    let commit = match ends[..] {
        [old, new] => {
            return super::diff::report(
                repo,
                args,
                compare([revision::tree(repo, old)?, revision::tree(repo, new)?])?,
                &printer.options,
                false,
            );
        }
        [only] => store.commit(revision::commit(repo, only)?)?,
        _ => return Err(args.usage("[<options>] <tree-ish> [<tree-ish>] [<path>...]")),
    };
    if args.last_of(&["pretty", "format", "oneline"]).is_some() {
        return printer.write_commit(Entry::of(&commit), &pathspec, None);
    }
    let parents = match commit.parents[..] {
        [] if args.has("root") => vec![None],
        [_, _, ..] if printer.merges == Merges::Nothing => Vec::new(),
        _ => commit.parents.iter().copied().map(Some).collect(),
    };
    for parent in parents {
        let changes = compare([store.tree_of(parent)?, commit.tree])?;
        if !changes.is_empty() && !args.has_any(&["no-commit-id", "quiet"]) {
            out!("{}{}", commit.id, args.terminator());
        }
        super::diff::report(repo, args, changes, &printer.options, false)?;
    }
    Ok(())
}
