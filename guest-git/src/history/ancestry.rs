//! Which commits lead to which.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::prelude::*;

/// Gives the newest first, and among equals the one that came first.
#[derive(Default)]
pub struct Queue {
    heap: BinaryHeap<(i64, Reverse<usize>, Id)>,
    pushed: usize,
}

impl Queue {
    pub fn push(&mut self, date: i64, id: Id) {
        self.pushed += 1;
        self.heap.push((date, Reverse(self.pushed), id));
    }

    pub fn pop(&mut self) -> Option<Id> {
        self.heap.pop().map(|(.., id)| id)
    }

    fn iter(&self) -> impl Iterator<Item = (i64, Id)> {
        self.heap.iter().map(|(date, _, id)| (*date, *id))
    }
}

const LEFT: u8 = 1;
const RIGHT: u8 = 2;
const BOTH: u8 = LEFT | RIGHT;
/// How many commits are looked at after the answer seems complete, in case clocks were wrong.
const SLACK: usize = 20;

/// Marks commits with the sides that reach them, until only common history is left. With `stops_at_right`, what only
/// the right reaches is of no interest either.
fn paint(store: &Store, left: &[Id], right: &[Id], stops_at_right: bool) -> Result<HashMap<Id, u8>> {
    let (mut marks, mut queue) = (HashMap::<Id, u8>::new(), Queue::default());
    let add = |marks: &mut HashMap<Id, u8>, queue: &mut Queue, id: Id, mark: u8| -> Result {
        let known = marks.entry(id).or_default();
        if *known & mark != mark {
            *known |= mark;
            queue.push(store.outline(id)?.date, id);
        }
        Ok(())
    };
    for (tips, mark) in [(left, LEFT), (right, RIGHT)] {
        tips.iter().try_for_each(|tip| add(&mut marks, &mut queue, *tip, mark))?;
    }
    let is_open = |mark: u8| mark == LEFT || (mark == RIGHT && !stops_at_right);
    let (mut oldest, mut slack) = (i64::MAX, SLACK);
    while slack > 0
        && let Some(id) = queue.pop()
    {
        let (commit, mark) = (store.outline(id)?, marks[&id]);
        oldest = if is_open(mark) { oldest.min(commit.date) } else { oldest };
        commit.parents.iter().try_for_each(|parent| add(&mut marks, &mut queue, *parent, mark))?;
        slack = if queue.iter().any(|(date, id)| date >= oldest || is_open(marks[&id])) { SLACK } else { slack - 1 };
    }
    Ok(marks)
}

/// The commits that `tips` reach and `hidden` do not.
pub fn only(store: &Store, tips: &[Id], hidden: &[Id]) -> Result<HashSet<Id>> {
    Ok(paint(store, tips, hidden, true)?.into_iter().filter(|(_, mark)| *mark == LEFT).map(|(id, _)| id).collect())
}

pub fn is_ancestor(store: &Store, ancestor: Id, descendant: Id) -> Result<bool> {
    Ok(ancestor == descendant || !only(store, &[ancestor], &[descendant])?.contains(&ancestor))
}

/// How many commits only the first has, and how many only the second.
pub fn ahead_and_behind(store: &Store, ours: Id, theirs: Id) -> Result<(usize, usize)> {
    let marks = paint(store, &[ours], &[theirs], false)?;
    let count = |wanted| marks.values().filter(|mark| **mark == wanted).count();
    Ok((count(LEFT), count(RIGHT)))
}

/// The best common ancestors of `one` and any of `others`, the newest first.
pub fn merge_bases(store: &Store, one: Id, others: &[Id]) -> Result<Vec<Id>> {
    let marks = paint(store, &[one], others, false)?;
    let common = marks.iter().filter(|(_, mark)| **mark == BOTH).map(|(id, _)| store.commit(*id));
    let mut common = common.collect::<Result<Vec<_>>>()?;
    let parents: HashSet<_> = common.iter().flat_map(|commit| commit.parents.clone()).collect();
    common.retain(|commit| !parents.contains(&commit.id));
    common.sort_by_key(|commit| (Reverse(commit.date()), commit.id));
    independent(store, &common.iter().map(|commit| commit.id).collect::<Vec<_>>())
}

/// Those that no other of them reaches.
pub fn independent(store: &Store, commits: &[Id]) -> Result<Vec<Id>> {
    let mut kept = Vec::new();
    for &id in commits {
        let others: Vec<_> = commits.iter().copied().filter(|other| *other != id).collect();
        if !kept.contains(&id) && (others.is_empty() || only(store, &[id], &others)?.contains(&id)) {
            kept.push(id);
        }
    }
    Ok(kept)
}
