//! Lists commits in git's order, and simplifies history to what bears on some paths.

use super::ancestry::Queue;
use crate::prelude::*;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Order {
    /// By date, as they are met.
    #[default]
    Met,
    /// In all the others, no commit comes before its children.
    Topological,
    Date,
    AuthorDate,
}

#[derive(Clone, Default)]
pub struct Walk {
    pub tips: Vec<Id>,
    pub hidden: Vec<Id>,
    pub pathspec: Pathspec,
    pub order: Order,
    pub follows_first_parent: bool,
    /// Whether to follow all parents of a merge that took the paths from one of them.
    pub keeps_full_history: bool,
    /// Whether the parents of nodes skip over the commits that simplification drops.
    pub rewrites_parents: bool,
    pub keeps_to_ancestry_path: bool,
    /// If set, all other commits are simplified away.
    pub landmarks: Option<HashSet<Id>>,
    pub since: Option<i64>,
    pub limit: Option<usize>,
}

#[derive(Clone)]
pub struct Node {
    pub commit: Rc<Commit>,
    pub parents: Vec<Id>,
    is_dropped: bool,
}

impl From<Rc<Commit>> for Node {
    fn from(commit: Rc<Commit>) -> Self {
        Self { parents: commit.parents.clone(), commit, is_dropped: false }
    }
}

pub type Filter<'a> = &'a mut dyn FnMut(&Commit) -> Result<bool>;

/// The commits that `tip` has and `hidden` lack, parents first.
pub fn oldest_first(repo: &Repo, tip: Id, hidden: &[Id]) -> Result<Vec<Rc<Commit>>> {
    let walk = Walk { tips: vec![tip], hidden: hidden.into(), order: Order::Topological, ..Walk::default() };
    Ok(walk.run(repo, &mut |_| Ok(true))?.into_iter().rev().map(|node| node.commit).collect())
}

impl Walk {
    pub fn run(&self, repo: &Repo, filter: Filter) -> Result<Vec<Node>> {
        let (store, limit) = (&repo.store, self.limit.unwrap_or(usize::MAX));
        let range = (!self.hidden.is_empty()).then(|| ancestry::only(store, &self.tips, &self.hidden)).transpose()?;
        let is_in_range = |id: &Id| range.as_ref().is_none_or(|range| range.contains(id));
        let needs_all = self.order != Order::Met
            || self.keeps_to_ancestry_path
            || (self.rewrites_parents && !self.pathspec.is_empty());
        let (mut queue, mut seen, mut nodes) = (Queue::default(), HashSet::new(), Vec::new());
        let mut next = self.tips.clone();
        while needs_all || nodes.len() < limit {
            for id in next.into_iter().filter(|id| is_in_range(id) && seen.insert(*id)) {
                queue.push(store.commit(id)?.date(), id);
            }
            let Some(commit) = queue.pop().map(|id| store.commit(id)).transpose()? else { break };
            if self.since.is_some_and(|since| commit.date() < since) {
                next = Vec::new();
                continue;
            }
            let node = self.simplify(store, commit, &|id| is_in_range(id) || self.hidden.contains(id))?;
            next = node.parents.iter().copied().take(if self.follows_first_parent { 1 } else { usize::MAX }).collect();
            if needs_all || (!node.is_dropped && filter(&node.commit)?) {
                nodes.push(node);
            }
        }
        if !needs_all {
            return Ok(nodes);
        }
        if self.keeps_to_ancestry_path {
            let mut reached: HashSet<_> = self.hidden.iter().copied().collect();
            for node in sort(nodes.clone(), Order::Date).iter().rev() {
                reached.extend(node.parents.iter().any(|it| reached.contains(it)).then_some(node.commit.id));
            }
            nodes.retain(|node| reached.contains(&node.commit.id));
        }
        if self.order != Order::Met {
            nodes = sort(nodes, self.order);
        }
        self.landmarks.iter().try_for_each(|landmarks| keep_landmarks(store, &mut nodes, landmarks))?;
        let dropped: HashMap<_, _> =
            nodes.iter().filter(|it| it.is_dropped).map(|it| (it.commit.id, it.parents.first().copied())).collect();
        let mut kept = Vec::new();
        for mut node in nodes {
            if kept.len() < limit && !node.is_dropped && filter(&node.commit)? {
                let skip = |id: &Id| {
                    std::iter::successors(Some(*id), |id| *dropped.get(id)?).find(|id| !dropped.contains_key(id))
                };
                let mut distinct = HashSet::new();
                node.parents = node.parents.iter().filter_map(skip).filter(|id| distinct.insert(*id)).collect();
                kept.push(node);
            }
        }
        Ok(kept)
    }

    fn simplify(&self, store: &Store, commit: Rc<Commit>, is_relevant: &dyn Fn(&Id) -> bool) -> Result<Node> {
        let mut node = Node::from(commit);
        if self.pathspec.is_empty() {
            return Ok(node);
        }
        let is_same = |parent: Option<Id>| -> Result<bool> {
            Ok(changes::between_trees(store, store.tree_of(parent)?, node.commit.tree, &self.pathspec)?.is_empty())
        };
        let (mut same, mut compared) = (Vec::new(), 0);
        for &parent in node.commit.parents.iter().take(if self.follows_first_parent { 1 } else { usize::MAX }) {
            compared += 1;
            if is_same(Some(parent))? {
                if !self.keeps_full_history && is_relevant(&parent) {
                    return Ok(Node { parents: vec![parent], is_dropped: true, ..node });
                }
                same.push(parent);
            }
        }
        let joins_lines = compared > 1 && self.rewrites_parents;
        node.is_dropped = if compared == 0 { is_same(None)? } else { same.len() == compared && !joins_lines };
        Ok(node)
    }
}

fn sort(nodes: Vec<Node>, order: Order) -> Vec<Node> {
    let mut children = HashMap::<Id, usize>::new();
    nodes.iter().flat_map(|node| &node.parents).for_each(|parent| *children.entry(*parent).or_default() += 1);
    let mut ready: Vec<_> = nodes.iter().map(|node| node.commit.id).filter(|id| !children.contains_key(id)).collect();
    if order == Order::Topological {
        ready.reverse();
    }
    let mut waiting: HashMap<_, _> = nodes.into_iter().map(|node| (node.commit.id, node)).collect();
    let (mut queue, mut sorted, mut clock) = (Queue::default(), Vec::new(), 0);
    loop {
        for commit in ready.drain(..).filter_map(|id| waiting.get(&id)).map(|node| &node.commit) {
            // A clock that only rises makes the queue a stack, which keeps each line of history together.
            clock += 1;
            let key = match order {
                Order::Topological => clock,
                Order::AuthorDate => commit.author.time.seconds,
                _ => commit.date(),
            };
            queue.push(key, commit.id);
        }
        let Some(node) = queue.pop().and_then(|id| waiting.remove(&id)) else { return sorted };
        for parent in &node.parents {
            let left = children.entry(*parent).or_insert(1);
            *left -= 1;
            ready.extend((*left == 0).then_some(*parent));
        }
        sorted.push(node);
    }
}

/// Drops each commit that is no landmark and joins no lines of them. Children come first in `nodes`.
fn keep_landmarks(store: &Store, nodes: &mut [Node], landmarks: &HashSet<Id>) -> Result {
    let mut stand_ins = HashMap::new();
    for node in nodes.iter_mut().rev() {
        let parents: Vec<_> = node.parents.iter().map(|id| *stand_ins.get(id).unwrap_or(id)).collect();
        node.parents = ancestry::independent(store, &parents)?;
        if let [only] = node.parents[..]
            && !landmarks.contains(&node.commit.id)
        {
            node.is_dropped = true;
            stand_ins.insert(node.commit.id, only);
        }
    }
    Ok(())
}
