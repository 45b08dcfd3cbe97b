//! `-p` of `add`, `commit`, `stash`, `reset`, `restore` and `checkout`, for scripts that pipe in their answers.

use std::collections::VecDeque;

use super::when;
use crate::diff::functions::Functions;
use crate::diff::lines::Edit;
use crate::diff::{Change, Options, Parts, patch};
use crate::prelude::*;

/// A file of which some hunks were chosen.
pub struct Choice {
    pub path: String,
    /// The old version with the chosen hunks.
    pub chosen: Option<Item>,
    /// The old version with the other hunks.
    pub others: Option<Item>,
}

fn edited<'a>(old: &[&[u8]], new: &[&[u8]], edits: impl Iterator<Item = &'a Edit>) -> Vec<u8> {
    let (mut text, mut copied) = (Vec::new(), 0);
    for edit in edits {
        text.extend([old[copied..edit.old.start].concat(), new[edit.new.clone()].concat()].concat());
        copied = edit.old.end;
    }
    [text, old[copied..].concat()].concat()
}

/// The end of the input is `q`.
fn ask(question: &str, keys: &str) -> char {
    out!("{question} [y,n,q,a,d{keys},p,P,?]? ");
    output::flush();
    let line = std::io::stdin().lines().next().and_then(std::io::Result::ok);
    line.map_or('q', |line| line.chars().next().unwrap_or(' '))
}

/// The keys that git offers for this hunk, after `answered` others and with `left` to come.
fn keys(hunk: &[Edit], answered: usize, left: usize, is_deletion: bool) -> String {
    let (has_others, is_last) = (answered + left > 0, left == 0);
    let offered = [
        (!is_last, ",k"),
        (has_others, ",K"),
        (!is_last, ",j"),
        (has_others, ",J,g,/"),
        (hunk.len() > 1, ",s"),
        (!is_deletion, ",e"),
    ];
    offered.into_iter().map(|(is_offered, keys)| when(is_offered, keys)).collect()
}

/// A hunk that was compared alone, with its place in the whole new file.
fn placed(shown: &[u8], first: Option<&Edit>) -> Option<String> {
    let (shown, first) = (text::decode(shown), first?);
    let (before, rest) = shown.split_once(" +")?;
    let (start, after) = rest.split_at(rest.find([',', ' '])?);
    let start = (start.parse::<usize>().ok()? + first.new.start).checked_sub(first.old.start)?;
    Some(format!("{before} +{start}{after}"))
}

/// Asks about each hunk. `question` is such as `Stage this hunk`.
pub fn choose(repo: &Repo, changes: Vec<Change>, question: &str) -> Result<Vec<Choice>> {
    let options = Options::new(repo, &Args::default(), Parts { patch: true, ..Parts::default() })?;
    // The answer that stands for the rest of a file, or with `q` for all that is left.
    let (mut standing, mut choices) = (None, Vec::new());
    for change in changes.into_iter().filter(|change| change.status != 'U') {
        let contents = change.contents(&repo.store)?;
        if patch::is_binary(repo, &change.path, &contents, &options) {
            continue;
        }
        let (old, new) = (text::lines(&contents[0]), text::lines(&contents[1]));
        let edits = patch::edits(&old, &new, &options);
        let mut hunks: VecDeque<_> = edits.chunk_by(|a, b| b.old.start - a.old.end <= 2 * options.context).collect();
        let (whole, path) = (diff::to_bytes(repo, vec![change.clone()], &options)?, change.path);
        let (mut chosen, mut others, mut number) = (Vec::new(), Vec::new(), 0);
        standing = standing.filter(|answer| *answer == 'q');
        if standing.is_none() {
            text::lines(&whole).into_iter().take_while(|line| !line.starts_with(b"@@ ")).for_each(output::write);
        }
        while let Some(hunk) = hunks.pop_front() {
            let answer = match standing {
                Some(answer) => answer,
                None => {
                    let (mut shown, after) = (Vec::new(), edited(&old, &new, hunk.iter()));
                    patch::write_hunks(&mut shown, &contents[0], &after, &Functions::of(repo, &path)?, &options)?;
                    out!("{}", placed(&shown, hunk.first()).unwrap_or_else(|| text::decode(&shown)));
                    let question = match change.status {
                        'A' => question.replace("this hunk", "addition"),
                        'D' => question.replace("this hunk", "deletion"),
                        _ => question.into(),
                    };
                    let keys = keys(hunk, number, hunks.len(), change.status == 'D');
                    ask(&format!("({}/{}) {question}", number + 1, number + 1 + hunks.len()), &keys)
                }
            };
            match answer {
                's' => {
                    out!("{}", when(hunk.len() > 1, &format!("Split into {} hunks.\n", hunk.len())));
                    hunk.chunks(1).rev().for_each(|piece| hunks.push_front(piece));
                }
                'y' | 'a' => chosen.extend(hunk),
                'n' | 'd' | 'q' => others.extend(hunk),
                other => fatal!("this git takes the answers y, n, q, a, d and s, not '{other}'; nothing was changed"),
            }
            number += usize::from(answer != 's');
            standing = Some(answer).filter(|answer| "adq".contains(*answer));
        }
        outln!("");
        let version = |own: &[&Edit], rest: &[&Edit]| -> Result<Option<Item>> {
            if own.is_empty() {
                return Ok(change.old);
            } else if rest.is_empty() && change.new.is_none_or(|item| item.mode == tree::SUBMODULE) {
                return Ok(change.new);
            }
            let id = repo.store.write(Kind::Blob, &edited(&old, &new, own.iter().copied()))?;
            Ok(change.new.map(|item| Item { id, ..item }))
        };
        if !chosen.is_empty() {
            choices.push(Choice { chosen: version(&chosen, &others)?, others: version(&others, &chosen)?, path });
        }
    }
    Ok(choices)
}

/// Takes the chosen hunks out of the work tree.
pub fn remove_from_work_tree(repo: &Repo, choices: &[Choice]) -> Result {
    choices.iter().try_for_each(|choice| match choice.others {
        Some(item) => work::write(repo, &choice.path, item).map(drop),
        None => work::remove(repo, &choice.path),
    })
}

pub fn stage(repo: &Repo, index: &mut Index, pathspec: &Pathspec) -> Result {
    let choices = choose(repo, changes::unstaged(repo, index, pathspec)?, "Stage this hunk")?;
    choices.iter().for_each(|choice| index.set(&choice.path, choice.chosen));
    Ok(())
}

/// Takes hunks of the index back to how the tree `base` has them.
pub fn unstage(repo: &Repo, base: Id, pathspec: &Pathspec) -> Result {
    let mut index = Index::read(repo)?;
    let choices = choose(repo, changes::staged(&repo.store, base, &index, pathspec)?, "Unstage this hunk")?;
    choices.iter().for_each(|choice| index.set(&choice.path, choice.others));
    index.write(repo)
}

/// Takes hunks of the work tree back to how the tree `base` has them, or else the index.
pub fn discard(repo: &Repo, base: Option<Id>, pathspec: &Pathspec) -> Result {
    let index = Index::read(repo)?;
    let changes = match base {
        Some(base) => changes::uncommitted(repo, &tree::flatten(&repo.store, base)?, &index, pathspec)?,
        None => changes::unstaged(repo, &index, pathspec)?,
    };
    remove_from_work_tree(repo, &choose(repo, changes, "Discard this hunk from worktree")?)
}
