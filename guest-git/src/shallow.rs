//! Histories that are cut off. The file `shallow` lists the edge: the commits whose parents are missing.

use crate::prelude::*;

/// The commits that are at most `depth` from a tip, counting the tip, and those among them that are the edge.
pub fn cut(source: &Store, tips: &[Id], depth: usize) -> Result<(Vec<Id>, HashSet<Id>)> {
    let (mut level, mut seen, mut kept) = (tips.to_vec(), HashSet::new(), Vec::new());
    for remaining in (0..depth).rev() {
        level.retain(|id| seen.insert(*id));
        kept.extend(&level);
        if remaining == 0 || level.is_empty() {
            break;
        }
        level = level.iter().map(|id| Ok(source.commit(*id)?.parents.clone())).collect::<Result<Vec<_>>>()?.concat();
    }
    let edge = level.into_iter().chain(source.shallow.iter().copied().filter(|id| seen.contains(id))).collect();
    Ok((kept, edge))
}

/// Makes our history below `tips` as deep as `depth`.
pub fn fetch(repo: &Repo, source: &Store, tips: &[Id], depth: usize) -> Result {
    let (mut kept, mut edge) = cut(source, tips, depth)?;
    // Each is named, since copying stops at a commit that we have, even one at the old edge.
    remote::copy_objects(source, &repo.store, &kept, &edge)?;
    kept.sort();
    edge.extend(repo.store.shallow.iter().filter(|id| kept.binary_search(id).is_err()));
    write(&repo.shared_file("shallow"), edge)
}

pub fn write(file: &str, edge: HashSet<Id>) -> Result {
    let lines: String = BTreeSet::from_iter(edge).iter().map(|id| format!("{id}\n")).collect();
    match lines.is_empty() {
        true if disk::exists(file) => sys::remove_file(file).context("could not remove", file),
        true => Ok(()),
        false => disk::replace(file, lines.as_bytes(), || Ok(())),
    }
}
