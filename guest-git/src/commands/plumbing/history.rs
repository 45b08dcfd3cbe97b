//! `rev-list`, `merge-base`, `cherry` and `merge-tree`.

use crate::commands::when;
use crate::history::pretty::{self, Entry, Format, Pretty};
use crate::history::selection::{self, Selection};
use crate::history::walk;
use crate::prelude::*;

pub const REV_LIST: Command = Command::new(
    "rev-list",
    Needs::Repository,
    rev_list,
    &["count objects quiet no-commit-header", selection::DECLARATION, pretty::DECLARATION],
);
pub const MERGE_BASE: Command =
    Command::new("merge-base", Needs::Repository, merge_base, &["a|all is-ancestor independent fork-point"]);
pub const CHERRY: Command = Command::new("cherry", Needs::Repository, cherry, &["v|verbose"]);
pub const MERGE_TREE: Command =
    Command::new("merge-tree", Needs::Repository, merge_tree, &["write-tree name-only messages"]);

fn rev_list(repo: &Repo, args: &Args) -> Result {
    if args.has("graph")
        || !(args.operand(0).is_some() || args.has_any(&["all", "branches", "tags", "remotes", "glob", "stdin"]))
    {
        return Err(args.usage("[<options>] <commit>... [--] [<path>...]"));
    }
    let (mut selection, pretty) = (Selection::new(repo, args)?, Pretty::new(repo, args)?);
    let nodes = selection.list(repo, &mut |_| Ok(!args.has("quiet")))?;
    let objects = if args.has("objects") { objects_of(repo, &selection.walk.hidden, &nodes)? } else { Vec::new() };
    if args.has("count") {
        let left = nodes.iter().filter(|node| selection.is_left(node.commit.id)).count();
        if args.has("left-right") {
            outln!("{left}\t{}", nodes.len() - left)
        } else {
            outln!("{}", nodes.len() + objects.len())
        }
        return Ok(());
    }
    for node in &nodes {
        let (id, is_custom) = (node.commit.id, matches!(pretty.format, Format::Custom { .. }));
        out!("{}", String::from_iter(selection.mark(id)));
        if args.has_any(&["pretty", "format", "oneline"]) {
            let text = pretty.render(&Entry::of(&node.commit))?;
            outln!(
                "{}{text}",
                when(is_custom && !args.has("no-commit-header"), &format!("commit {}\n", pretty.name(id)))
            );
        } else {
            outln!(
                "{}{}",
                pretty.name(id),
                node.parents.iter().filter(|_| args.has("parents")).map(|id| format!(" {id}")).collect::<String>()
            );
        }
    }
    objects.iter().for_each(|(id, path)| outln!("{id} {path}"));
    Ok(())
}

/// For `--objects`: the trees and blobs that `nodes` have and the `hidden` commits lack, with their paths.
fn objects_of(repo: &Repo, hidden: &[Id], nodes: &[walk::Node]) -> Result<Vec<(Id, String)>> {
    let (mut seen, mut found) = (HashSet::new(), Vec::new());
    for (commit, is_shown) in hidden.iter().map(|id| (*id, false)).chain(nodes.iter().map(|it| (it.commit.id, true))) {
        let mut pending = vec![(String::new(), Item { mode: tree::DIRECTORY, id: repo.store.commit(commit)?.tree })];
        while let Some((path, item)) = pending.pop() {
            if item.mode != tree::SUBMODULE && seen.insert(item.id) {
                let inner = if item.is_tree() { tree::entries(&repo.store, item.id)? } else { Vec::new() };
                pending.extend(inner.into_iter().rev().map(|(name, item)| (path::join(&path, &name), item)));
                found.extend(is_shown.then_some((item.id, path)));
            }
        }
    }
    Ok(found)
}

fn commits(repo: &Repo, args: &Args) -> Result<Vec<Id>> {
    args.all_operands().into_iter().map(|name| Ok(repo.store.peel(revision::object(repo, name)?)?.0)).collect()
}

fn merge_base(repo: &Repo, args: &Args) -> Result {
    let found = match &commits(repo, args)?[..] {
        [_, rest @ ..] if args.has("fork-point") && rest.len() < 2 => {
            let head = revision::commit(repo, args.operand(1).unwrap_or("HEAD"))?;
            Vec::from_iter(crate::commands::rebase::fork_point(repo, args.operand(0).unwrap_or_default(), head)?)
        }
        all if args.has("independent") => ancestry::independent(&repo.store, all)?,
        [one, other] if args.has("is-ancestor") => {
            return succeed_if(ancestry::is_ancestor(&repo.store, *one, *other)?);
        }
        [one, others @ ..] if !others.is_empty() => ancestry::merge_bases(&repo.store, *one, others)?,
        _ => return Err(args.usage("[-a | --is-ancestor] <commit> <commit>...")),
    };
    found.iter().take(if args.has_any(&["all", "independent"]) { usize::MAX } else { 1 }).for_each(|id| outln!("{id}"));
    succeed_if(!found.is_empty())
}

fn cherry(repo: &Repo, args: &Args) -> Result {
    let (upstream, head) = (
        revision::commit(repo, args.operand(0).unwrap_or("@{u}"))?,
        revision::commit(repo, args.operand(1).unwrap_or("HEAD"))?,
    );
    let own =
        walk::oldest_first(repo, head, &[&[upstream], commits(repo, args)?.get(2..).unwrap_or_default()].concat())?;
    let theirs = Vec::from_iter(ancestry::only(&repo.store, &[upstream], &[head])?);
    let applied = selection::equivalents(repo, &Vec::from_iter(own.iter().map(|commit| commit.id)), &theirs)?;
    for commit in own.iter().filter(|commit| commit.parents.len() < 2) {
        outln!(
            "{} {}{}",
            if applied.contains(&commit.id) { '-' } else { '+' },
            commit.id,
            when(args.has("verbose"), &format!(" {}", commit.subject()))
        );
    }
    Ok(())
}

fn merge_tree(repo: &Repo, args: &Args) -> Result {
    let (store, [ours, theirs]) =
        (&repo.store, commits(repo, args)?.try_into().map_err(|_| args.usage("--write-tree <branch1> <branch2>"))?);
    let merger = crate::merge::Merger::new(repo, ["base", args.all_operands()[0], args.all_operands()[1]], &[""; 0])?;
    let base = merger.base_files(&ancestry::merge_bases(store, ours, &[theirs])?)?;
    let outcome = merger.merge([&base, &store.files_of(Some(ours))?, &store.files_of(Some(theirs))?])?;
    outln!("{}", tree::write(store, &outcome.files)?);
    for (path, stages) in &outcome.conflicts {
        let rows = stages
            .iter()
            .zip(1..)
            .filter_map(|(item, stage)| item.map(|it| format!("{:06o} {} {stage}\t{path}\n", it.mode, it.id)));
        out!("{}", if args.has("name-only") { format!("{path}\n") } else { rows.collect() });
    }
    if args.switch("messages").unwrap_or(!outcome.is_clean()) {
        outln!("");
        outcome.print_messages();
    }
    succeed_if(outcome.is_clean())
}
