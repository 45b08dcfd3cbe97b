//! Brings the versions of a renamed file together under its new name.

use super::{Merger, Outcome, Versions};
use crate::diff::rename;
use crate::prelude::*;

type Work = BTreeMap<String, Versions>;
/// From the old path to the new.
type Renames = BTreeMap<String, String>;

fn find(store: &Store, base: &Files, side: &Files) -> Result<Renames> {
    let mut changes = changes::between(base, side, &Pathspec::default());
    // Empty files are all alike.
    changes.retain(|change| change.old.or(change.new).is_some_and(|item| item.id != Id::of(Kind::Blob, b"")));
    let found = rename::detect(store, changes, rename::Detection::default())?.into_iter().filter(|it| it.status == 'R');
    Ok(found.map(|change| (change.old_path, change.path)).collect())
}

pub(super) fn follow(merger: &Merger, sides: [&Files; 3], work: &mut Work, outcome: &mut Outcome) -> Result {
    let (store, labels) = (&merger.repo.store, &merger.settings.labels);
    let renames = [Renames::new(), find(store, sides[0], sides[1])?, find(store, sides[0], sides[2])?];
    for (side, other) in [(1, 2), (2, 1)] {
        for (old, new) in &renames[side] {
            let Some(source) = work.remove(old) else { continue };
            let (base, renamed) = (source.items[0], sides[side][new]);
            let mut target = work.remove(new).unwrap_or_default();
            let mut paths = [old.clone(), old.clone(), old.clone()];
            paths[side].clone_from(new);
            match (renames[other].get(old), source.items[other]) {
                (Some(same), _) if same == new => target.items[0] = base,
                (Some(elsewhere), _) => {
                    paths[other].clone_from(elsewhere);
                    let (merged, _) =
                        merger.merge_contents(old, base, [renamed, sides[other][elsewhere]], Some(&paths), outcome)?;
                    let what =
                        format!("{old} renamed to {new} in {} and to {elsewhere} in {}.", labels[side], labels[other]);
                    outcome.say(old, format!("CONFLICT (rename/rename): {what}"));
                    outcome.conflicts.insert(old.clone(), [base, None, None]);
                    (target.items[side], target.is_conflict) = (Some(merged), true);
                    let second = work.entry(elsewhere.clone()).or_default();
                    (second.items[other], second.is_conflict) = (Some(merged), true);
                }
                (None, None) => {
                    let what = format!("{old} renamed to {new} in {}, but deleted in {}.", labels[side], labels[other]);
                    outcome.say(new, format!("CONFLICT (rename/delete): {what}"));
                    (target.items[0], target.is_conflict) = (base.filter(|_| target.items[other].is_none()), true);
                }
                // The other side has a file of its own under the new name.
                (None, Some(kept)) if target.items[other].is_some() => {
                    let pair = if side == 1 { [renamed, kept] } else { [kept, renamed] };
                    target.items[side] = Some(merger.merge_contents(old, base, pair, Some(&paths), outcome)?.0);
                }
                (None, kept) => (target.items[0], target.items[other], target.paths) = (base, kept, Some(paths)),
            }
            work.insert(new.clone(), target);
        }
    }
    for (side, other) in [(1, 2), (2, 1)].into_iter().filter(|_| merger.settings.depth == 0) {
        follow_directories(merger, &moved_directories(&renames[side], sides[side]), [side, other], work, outcome);
    }
    Ok(())
}

/// A directory that is gone has moved to where most of its files went.
fn moved_directories(renames: &Renames, files: &Files) -> Renames {
    let mut votes = BTreeMap::<&str, BTreeMap<&str, usize>>::new();
    for (old, new) in renames {
        let (mut old, mut new) = (path::parent(old), path::parent(new));
        while !old.is_empty() && tree::inside(files, old).next().is_none() {
            *votes.entry(old).or_default().entry(new).or_default() += 1;
            if path::name(old) != path::name(new) {
                break;
            }
            (old, new) = (path::parent(old), path::parent(new));
        }
    }
    let winner = |counts: &BTreeMap<&str, usize>| {
        let (new, most) = counts.iter().max_by_key(|(_, count)| **count)?;
        (counts.values().filter(|count| *count == most).count() == 1).then(|| new.to_string())
    };
    votes.iter().filter_map(|(old, counts)| Some((old.to_string(), winner(counts)?))).collect()
}

/// Moves the files that `other` added to a directory that `side` renamed.
fn follow_directories(
    merger: &Merger,
    moved: &Renames,
    [side, other]: [usize; 2],
    work: &mut Work,
    outcome: &mut Outcome,
) {
    let (labels, setting) = (&merger.settings.labels, merger.repo.config.switch("merge.directoryrenames"));
    let added =
        work.iter().filter(|(_, it)| it.items[0].is_none() && it.items[side].is_none() && setting != Some(false));
    let destination = |path: &str| {
        path::ancestors(path).rev().find_map(|old| Some(path::join(moved.get(old)?, path::below(path, old)?)))
    };
    let moves: Vec<_> = added.filter_map(|(path, _)| Some((path.clone(), destination(path)?))).collect();
    for (old, new) in moves {
        if !work.contains_key(&new)
            && !outcome.files.contains_key(&new)
            && let Some(versions) = work.remove(&old)
        {
            let what =
                format!("{old} added in {} inside a directory that was renamed in {}", labels[other], labels[side]);
            outcome.say(
                &new,
                match setting {
                    None => {
                        format!("CONFLICT (file location): {what}, suggesting it should perhaps be moved to {new}.")
                    }
                    Some(_) => format!("Path updated: {what}; moving it to {new}."),
                },
            );
            work.insert(new, Versions { is_conflict: setting.is_none(), ..versions });
        }
    }
}
