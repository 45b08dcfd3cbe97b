//! Pairs added files with the files that they came from.

use std::hash::BuildHasher;

use super::Change;
use crate::prelude::*;

/// Beyond this many pairs, only files with the same content or name are matched.
const MAX_PAIRS: usize = 1000 * 1000;
const MAX_PIECE: usize = 64;

#[derive(Clone, Copy)]
pub struct Detection {
    /// The least similarity, from 0 to 1.
    pub threshold: f64,
    pub finds_copies: bool,
}

impl Default for Detection {
    fn default() -> Self {
        Self { threshold: 0.5, finds_copies: false }
    }
}

/// How many bytes a file has of each distinct line.
struct Fingerprint {
    size: usize,
    pieces: HashMap<u64, usize>,
}

struct Matcher<'a> {
    store: &'a Store,
    hasher: hashbrown::DefaultHashBuilder,
    fingerprints: HashMap<Id, Fingerprint>,
}

impl Matcher<'_> {
    fn learn(&mut self, id: Id) -> Result {
        if !self.fingerprints.contains_key(&id) {
            let blob = if self.store.withholds(id) { Rc::default() } else { self.store.blob(id)? };
            let data =
                if text::is_binary(&blob) { blob.to_vec() } else { bstr::ByteSlice::replace(&blob[..], "\r\n", "\n") };
            let mut pieces = HashMap::new();
            for piece in text::lines(&data).into_iter().flat_map(|line| line.chunks(MAX_PIECE)) {
                *pieces.entry(self.hasher.hash_one(piece)).or_default() += piece.len();
            }
            self.fingerprints.insert(id, Fingerprint { size: blob.len(), pieces });
        }
        Ok(())
    }

    fn similarity(&mut self, old: Option<Item>, new: Option<Item>, threshold: f64) -> Result<Option<f64>> {
        let Some((old, new)) = old.zip(new).filter(|(old, new)| old.is_regular() && new.is_regular()) else {
            return Ok(None);
        };
        self.learn(old.id).and_then(|()| self.learn(new.id))?;
        let (old, new) = (&self.fingerprints[&old.id], &self.fingerprints[&new.id]);
        let larger = old.size.max(new.size).max(1) as f64;
        if (old.size.min(new.size) as f64) < larger * threshold {
            return Ok(None);
        }
        let shared: usize =
            old.pieces.iter().filter_map(|(piece, bytes)| Some(bytes.min(new.pieces.get(piece)?))).sum();
        Ok(Some(shared as f64 / larger).filter(|similarity| *similarity >= threshold))
    }
}

/// By position among the changes.
#[derive(Default)]
struct Pairs {
    source_of: HashMap<usize, (usize, f64)>,
    uses: HashMap<usize, usize>,
}

impl Pairs {
    fn add(&mut self, source: usize, target: usize, similarity: f64) {
        self.source_of.insert(target, (source, similarity));
        *self.uses.entry(source).or_default() += 1;
    }
}

pub fn detect(store: &Store, changes: Vec<Change>, detection: Detection) -> Result<Vec<Change>> {
    let Detection { threshold, finds_copies } = detection;
    let with_status =
        |wanted: &str| (0..changes.len()).filter(|at| wanted.contains(changes[*at].status)).collect::<Vec<_>>();
    let (mut sources, mut targets) = (with_status(if finds_copies { "DM=" } else { "D" }), with_status("A"));
    if sources.is_empty() || targets.is_empty() {
        return Ok(changes);
    }
    let name = |at: usize| path::name(&changes[at].path);
    let mut pairs = Pairs::default();
    let prune = |pairs: &Pairs, sources: &mut Vec<usize>, targets: &mut Vec<usize>| {
        sources.retain(|source| finds_copies || !pairs.uses.contains_key(source));
        targets.retain(|target| !pairs.source_of.contains_key(target));
    };

    let content = |item: Option<Item>| item.map(|item| (item.id, item.mode >> 12));
    let mut by_content = HashMap::<_, Vec<usize>>::new();
    sources.iter().for_each(|source| by_content.entry(content(changes[*source].old)).or_default().push(*source));
    for &target in &targets {
        let same = by_content.get(&content(changes[target].new)).into_iter().flatten().copied();
        let free = same.filter(|source| finds_copies || !pairs.uses.contains_key(source)).take(100);
        let rank = |source: &usize| u8::from(pairs.uses.contains_key(source)) + u8::from(name(*source) != name(target));
        if let Some(source) = free.min_by_key(rank) {
            pairs.add(source, target, 1.0);
        }
    }
    prune(&pairs, &mut sources, &mut targets);

    let mut matcher = Matcher { store, hasher: Default::default(), fingerprints: HashMap::new() };
    let mut by_name = BTreeMap::<&str, [Vec<usize>; 2]>::new();
    for (side, list) in [&sources, &targets].into_iter().enumerate().filter(|_| !finds_copies) {
        list.iter().for_each(|at| by_name.entry(name(*at)).or_default()[side].push(*at));
    }
    for [old, new] in by_name.values() {
        if let (&[source], &[target]) = (&old[..], &new[..])
            && let Some(similarity) =
                matcher.similarity(changes[source].old, changes[target].new, threshold.midpoint(1.0))?
        {
            pairs.add(source, target, similarity);
        }
    }
    prune(&pairs, &mut sources, &mut targets);

    let mut candidates = Vec::new();
    for &target in
        targets.iter().filter(|_| threshold < 1.0 && sources.len().saturating_mul(targets.len()) <= MAX_PAIRS)
    {
        for &source in &sources {
            let similarity = matcher.similarity(changes[source].old, changes[target].new, threshold)?;
            candidates.extend(similarity.map(|similarity| (similarity, name(source) == name(target), source, target)));
        }
    }
    candidates.sort_by(|a, b| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1)));
    for may_reuse in [false, finds_copies] {
        for &(similarity, _, source, target) in &candidates {
            if !pairs.source_of.contains_key(&target) && (may_reuse || !pairs.uses.contains_key(&source)) {
                pairs.add(source, target, similarity);
            }
        }
    }
    Ok(rewrite(&changes, pairs))
}

/// The last use of a removed file is its rename, and the others are copies.
fn rewrite(changes: &[Change], mut pairs: Pairs) -> Vec<Change> {
    let mut result = Vec::new();
    for (at, change) in changes.iter().enumerate() {
        if let Some(&(position, similarity)) = pairs.source_of.get(&at) {
            let (source, left) = (&changes[position], pairs.uses.entry(position).or_insert(1));
            *left -= 1;
            let status = if *left == 0 && source.status == 'D' { 'R' } else { 'C' };
            let similarity = (similarity * 100.0 + 1e-9) as u32;
            result.push(Change {
                old_path: source.path.clone(),
                old: source.old,
                status,
                similarity,
                ..change.clone()
            });
        } else if change.status != 'D' || !pairs.uses.contains_key(&at) {
            result.push(change.clone());
        }
    }
    result
}
