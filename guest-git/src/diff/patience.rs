//! The patience diff: lines that occur once on each side are matched first, and then what lies between them.

use gix_imara_diff::{Algorithm, Diff, Token};

use crate::prelude::*;

/// A line of the old text, and the same line in the new.
type Pair = (usize, usize);

fn myers(old: &[Token], new: &[Token], tokens: u32) -> Diff {
    let mut diff = Diff::default();
    diff.compute_with(Algorithm::Myers, old, new, tokens);
    diff
}

/// The longest series of lines that are unique on both sides, and in the same order on both.
fn anchors(old: &[Token], new: &[Token]) -> Vec<Pair> {
    let mut places = HashMap::<u32, [(usize, usize); 2]>::new();
    for (side, lines) in [old, new].into_iter().enumerate() {
        for (at, token) in lines.iter().enumerate() {
            let (count, last) = &mut places.entry(token.0).or_default()[side];
            (*count, *last) = (*count + 1, at);
        }
    }
    let unique = old.iter().filter_map(|token| match places[&token.0] {
        [(1, from), (1, to)] => Some((from, to)),
        _ => None,
    });
    // Each link is a pair, and the link before it. `tops` has the best last link for each length of series.
    let (mut links, mut tops) = (Vec::<(Pair, Option<usize>)>::new(), Vec::<usize>::new());
    for pair in unique {
        let length = tops.partition_point(|top| links[*top].0.1 < pair.1);
        links.push((pair, length.checked_sub(1).map(|shorter| tops[shorter])));
        match tops.get_mut(length) {
            Some(top) => *top = links.len() - 1,
            None => tops.push(links.len() - 1),
        }
    }
    let series = std::iter::successors(tops.last().copied(), |link| links[*link].1);
    let mut found: Vec<_> = series.map(|link| links[link].0).collect();
    found.reverse();
    found
}

/// The lines that Myers's algorithm keeps. They are numbered afresh, so that a small range costs little.
fn common(old: &[Token], new: &[Token]) -> Vec<Pair> {
    let mut numbers = HashMap::<u32, u32>::new();
    let mut renumber = |token: &Token| {
        let next = numbers.len() as u32;
        Token(*numbers.entry(token.0).or_insert(next))
    };
    let [old, new] = [old, new].map(|lines| Vec::from_iter(lines.iter().map(&mut renumber)));
    let diff = myers(&old, &new, numbers.len() as u32);
    let kept = (0..old.len()).filter(|at| !diff.is_removed(*at as u32));
    kept.zip((0..new.len()).filter(|at| !diff.is_added(*at as u32))).collect()
}

fn pairs(old: &[Token], new: &[Token]) -> Vec<Pair> {
    let (mut found, mut pending) = (Vec::new(), vec![(0..old.len(), 0..new.len())]);
    while let Some((from, to)) = pending.pop() {
        if from.is_empty() || to.is_empty() {
            continue;
        }
        let placed = |(left, right): Pair| (from.start + left, to.start + right);
        let anchors: Vec<_> = anchors(&old[from.clone()], &new[to.clone()]).into_iter().map(placed).collect();
        if anchors.is_empty() {
            found.extend(common(&old[from.clone()], &new[to.clone()]).into_iter().map(placed));
            continue;
        }
        let mut next = (from.start, to.start);
        for anchor in anchors.iter().copied().map(Some).chain([None]) {
            let (mut start, mut end) = (next, anchor.unwrap_or((from.end, to.end)));
            next = (end.0 + 1, end.1 + 1);
            while anchor.is_some() && start.0 < end.0 && start.1 < end.1 && old[end.0 - 1] == new[end.1 - 1] {
                end = (end.0 - 1, end.1 - 1);
                found.push(end);
            }
            while start.0 < end.0 && start.1 < end.1 && old[start.0] == new[start.1] {
                found.push(start);
                start = (start.0 + 1, start.1 + 1);
            }
            pending.push((start.0..end.0, start.1..end.1));
        }
        found.extend(anchors);
    }
    found
}

/// A `Diff` can only be computed, so each line gets a token that it shares with its partner alone.
pub fn diff(old: &[Token], new: &[Token]) -> Diff {
    let tokens = (old.len() + new.len()) as u32;
    let mut all: Vec<_> = (0..tokens).map(Token).collect();
    for (from, to) in pairs(old, new) {
        all[old.len() + to] = all[from];
    }
    myers(&all[..old.len()], &all[old.len()..], tokens)
}
