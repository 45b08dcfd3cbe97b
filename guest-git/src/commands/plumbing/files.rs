//! `ls-files` and `ls-tree`.

use crate::commands::when;
use crate::prelude::*;
use crate::work::ignore::Ignores;
use crate::work::untracked::{self, Ignored, Wanted};
use crate::work::{Inspector, attributes, convert};

pub const LS_FILES: Command = Command::new(
    "ls-files",
    Needs::Repository,
    ls_files,
    &["c|cached o|others m|modified d|deleted s|stage u|unmerged \
    i|ignored exclude-standard x|exclude= X|exclude-from= directory no-empty-directory z t v full-name \
    error-unmatch eol deduplicate abbrev?"],
);
pub const LS_TREE: Command = Command::new(
    "ls-tree",
    Needs::Repository,
    ls_tree,
    &["r d t l|long name-status|name-only object-only z abbrev? full-name full-tree"],
);

fn shown(repo: &Repo, args: &Args, path: &str) -> String {
    let path = if args.has_any(&["full-name", "full-tree"]) { path.into() } else { path::relative(path, &repo.prefix) };
    if args.has("z") { path + "\0" } else { repo.quote(&path) + "\n" }
}

fn line_ends(data: &[u8]) -> &'static str {
    let kinds = usize::from(convert::has_bare_line_feed(data)) + 2 * usize::from(data.contains(&b'\r'));
    if convert::is_text(data) { ["none", "lf", "crlf", "mixed"][kinds] } else { "-text" }
}

fn describe_line_ends(repo: &Repo, path: &str, item: Item) -> Result<String> {
    let (values, stored) = (attributes::all(repo, path), line_ends(&changes::content(&repo.store, Some(item))?));
    let text = match (attributes::find(&values, "text"), attributes::find(&values, "eol")) {
        (Some("unset"), _) => "-text".into(),
        (None, None) => String::new(),
        (text, eol) => format!(
            "text{}{}",
            when(text == Some("auto"), "=auto"),
            eol.map(|eol| format!(" eol={eol}")).unwrap_or_default()
        ),
    };
    Ok(format!("i/{stored:5} w/{:5} attr/{text:17}\t", disk::read(path).map_or("", |data| line_ends(&data))))
}

fn ls_files(repo: &Repo, args: &Args) -> Result {
    let (index, pathspec) = (Index::read(repo)?, Pathspec::of_operands(repo, args)?.or_here(repo));
    let mut ignores = if args.has("exclude-standard") { Ignores::standard(repo) } else { Ignores::default() };
    args.values("exclude").into_iter().for_each(|pattern| ignores.add(pattern));
    args.values("exclude-from").into_iter().for_each(|file| ignores.add_file(&repo.user_file(file)));
    let (tag, mut listed) =
        (|letter: &str| when(args.has_any(&["t", "v"]), &format!("{letter} ")).to_owned(), Vec::new());
    if args.has("others") {
        let (whole_directories, ignored) =
            (args.has("directory"), if args.has("ignored") { Ignored::List } else { Ignored::Skip });
        let wanted = Wanted {
            whole_directories,
            empty_directories: whole_directories && !args.has("no-empty-directory"),
            ignored,
        };
        let found = untracked::find(&index, &pathspec, &mut ignores, wanted);
        listed = if args.has("ignored") { found.ignored } else { found.untracked };
        listed.iter().for_each(|path| out!("{}{}", tag("?"), shown(repo, args, path)));
    }
    let (lists_all, mut inspector) = (
        args.has_any(&["cached", "stage", "unmerged"]) || !args.has_any(&["others", "modified", "deleted"]),
        Inspector::new(repo),
    );
    for (path, stage, entry) in index.rows() {
        if !pathspec.matches(path)
            || (args.has("unmerged") && stage == 0)
            || (args.has("ignored") && !ignores.ignores(path, false))
        {
            continue;
        }
        let own = if entry.skips_work_tree {
            "S"
        } else if stage > 0 {
            "M"
        } else if entry.is_assumed_unchanged && args.has("v") {
            "h"
        } else {
            "H"
        };
        let now =
            if args.has_any(&["modified", "deleted"]) { inspector.look(path, Some(&entry))? } else { Some(entry.item) };
        let reasons = [
            (own, lists_all),
            ("R", args.has("deleted") && now.is_none()),
            ("C", args.has("modified") && now != Some(entry.item)),
        ];
        for (letter, _) in reasons.into_iter().filter(|(_, holds)| *holds) {
            if !args.has("deduplicate") || listed.last().is_none_or(|last| last != path) {
                let digits = args.number("abbrev")?.or(args.has("abbrev").then(|| repo.abbreviation()));
                let id = || digits.map_or(entry.item.id.to_string(), |it| repo.store.abbreviate(entry.item.id, it));
                let details =
                    args.has_any(&["stage", "unmerged"]).then(|| format!("{:06o} {} {stage}\t", entry.item.mode, id()));
                let ends = args.has("eol").then(|| describe_line_ends(repo, path, entry.item)).transpose()?;
                out!(
                    "{}{}{}{}",
                    tag(letter),
                    details.unwrap_or_default(),
                    ends.unwrap_or_default(),
                    shown(repo, args, path)
                );
                listed.push(path.into());
            }
        }
    }
    if args.has("error-unmatch") {
        pathspec.require_known(&listed).map_err(|error| error.then(1, "Did you forget to 'git add'?"))
    } else {
        Ok(())
    }
}

fn ls_tree(repo: &Repo, args: &Args) -> Result {
    let (root, base) = (
        revision::tree(repo, args.required(0, "[<options>] <tree-ish> [<path>...]")?)?,
        when(!args.has("full-tree"), &repo.prefix),
    );
    let names = if args.operand(1).is_some() { args.all_operands().split_off(1) } else { vec!["."] };
    let spell = |name: &&str| path::normalize(&path::join(base, name)) + when(name.ends_with(['/', '.']), "/");
    let wanted: Vec<_> = names.iter().map(spell).map(|name| name.trim_start_matches('/').to_owned()).collect();
    let mut pending: Vec<_> = tree::entries(&repo.store, root)?.into_iter().rev().collect();
    while let Some((path, item)) = pending.pop() {
        let leads_on = item.is_tree() && wanted.iter().any(|name| name.starts_with(&format!("{path}/")));
        let is_named = wanted.iter().any(|name| path::below(&path, name).is_some());
        let descends = leads_on || (is_named && item.is_tree() && args.has("r"));
        if descends {
            pending.extend(
                tree::entries(&repo.store, item.id)?
                    .into_iter()
                    .rev()
                    .map(|(name, item)| (path::join(&path, &name), item)),
            );
        }
        let shows_trees = args.has("t") || (args.has("d") && args.has("r"));
        if !(if descends { shows_trees } else { is_named && (item.is_tree() || !args.has("d")) }) {
            continue;
        }
        let id = if args.has("abbrev") {
            repo.store.abbreviate(item.id, args.number("abbrev")?.unwrap_or(7))
        } else {
            item.id.to_string()
        };
        let size = (args.has("long") && item.kind() == Kind::Blob && !repo.store.withholds(item.id))
            .then(|| repo.store.blob(item.id))
            .transpose()?
            .map_or("-".into(), |it| it.len().to_string());
        match args.choice(&["name-only", "object-only"]) {
            Some("object-only") => out!("{id}{}", args.terminator()),
            Some(_) => out!("{}", shown(repo, args, &path)),
            None => out!(
                "{:06o} {} {id}{}\t{}",
                item.mode,
                item.kind().name(),
                when(args.has("long"), &format!(" {size:>7}")),
                shown(repo, args, &path)
            ),
        }
    }
    Ok(())
}
