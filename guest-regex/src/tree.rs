//! The tree that every syntax is parsed into, and the facts that engines ask of it.
use crate::class::Class;
use std::rc::Rc;

/// A test of a position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Anchor {
    TextStart,
    TextEnd,
    /// Perl's `$`: the end, or just before a newline that ends the text.
    TextEndOrFinalNewline,
    LineStart,
    LineEnd,
    WordBoundary,
    NotWordBoundary,
    WordStart,
    WordEnd,
    NoWordBefore,
    NoWordAfter,
}

impl Anchor {
    pub fn is_about_words(self) -> bool {
        use Anchor::{NoWordAfter, NoWordBefore, NotWordBoundary, WordBoundary, WordEnd, WordStart};
        matches!(self, WordBoundary | NotWordBoundary | WordStart | WordEnd | NoWordBefore | NoWordAfter)
    }
}

/// A part of a pattern that is matched on its own, and never backtracked into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Isolation {
    Atomic,
    Ahead { negated: bool },
    Behind { negated: bool },
}

#[derive(Debug)]
pub enum Node {
    Literal(Vec<u8>),
    Class(Rc<Class>),
    Anchor(Anchor),
    Group(usize, Box<Node>),
    Sequence(Vec<Node>),
    Choice(Vec<Node>),
    Repeat {
        node: Box<Node>,
        min: u32,
        max: Option<u32>,
        greedy: bool,
    },
    BackReference {
        group: usize,
        ignore_case: bool,
    },
    Isolated(Isolation, Box<Node>),
    /// Perl's `\K`.
    ResetStart,
    /// Perl's `(?1)`: match what a group does. Group 0 is the whole pattern.
    Call(usize),
    /// Perl's `(*SKIP)`: if what follows fails, search on from here.
    Skip,
    /// Perl's `\G`: where the search began.
    SearchStart,
    /// The test of Perl's `(?(1)yes|no)`: whether a group has matched.
    HasMatched {
        group: usize,
        negated: bool,
    },
}

impl Node {
    pub const EMPTY: Node = Node::Literal(Vec::new());

    /// Joins neighbouring literals as it goes.
    pub fn sequence(nodes: Vec<Node>) -> Node {
        let mut joined: Vec<Node> = Vec::new();
        for node in nodes {
            match (joined.last_mut(), node) {
                (Some(Node::Literal(last)), Node::Literal(next)) => last.extend(next),
                (_, node) => joined.push(node),
            }
        }
        if joined.len() > 1 { Node::Sequence(joined) } else { joined.pop().unwrap_or(Node::EMPTY) }
    }

    pub fn choice(mut nodes: Vec<Node>) -> Node {
        if nodes.len() == 1 { nodes.remove(0) } else { Node::Choice(nodes) }
    }

    fn children(&self) -> &[Node] {
        match self {
            Node::Sequence(nodes) | Node::Choice(nodes) => nodes,
            Node::Group(_, node) | Node::Repeat { node, .. } | Node::Isolated(_, node) => std::slice::from_ref(node),
            _ => &[],
        }
    }

    pub fn any(&self, test: &impl Fn(&Node) -> bool) -> bool {
        test(self) || self.children().iter().any(|child| child.any(test))
    }

    pub fn group(&self, wanted: usize) -> Option<&Node> {
        match self {
            Node::Group(index, inner) if *index == wanted => Some(inner),
            _ => self.children().iter().find_map(|child| child.group(wanted)),
        }
    }

    pub fn depth(&self) -> usize {
        1 + self.children().iter().map(Node::depth).max().unwrap_or(0)
    }

    /// The fewest and the most bytes that a match can take.
    pub fn length_bounds(&self) -> (usize, usize) {
        let bounds = self.children().iter().map(Node::length_bounds);
        match self {
            Node::Literal(bytes) => (bytes.len(), bytes.len()),
            Node::Class(class) => (1, if class.has_wide { 4 } else { 1 }),
            Node::BackReference { .. } | Node::Call(_) => (0, usize::MAX),
            Node::Isolated(Isolation::Ahead { .. } | Isolation::Behind { .. }, _) => (0, 0),
            Node::Choice(_) => bounds.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or((0, 0)),
            Node::Repeat { node, min, max, .. } => {
                let (fewest, most) = node.length_bounds();
                (fewest.saturating_mul(*min as usize), most.saturating_mul(max.map_or(usize::MAX, |max| max as usize)))
            }
            _ => bounds.fold((0, 0), |a, b| (a.0.saturating_add(b.0), a.1.saturating_add(b.1))),
        }
    }

    /// Marks the bytes that a match can begin with. Returns whether it can also be empty.
    pub fn mark_first_bytes(&self, first: &mut [bool; 256]) -> bool {
        match self {
            Node::Literal(bytes) => bytes.first().map(|&byte| first[usize::from(byte)] = true).is_none(),
            Node::Class(class) => {
                first.iter_mut().zip(class.table).for_each(|(first, member)| *first |= member);
                first[0xC2..].iter_mut().for_each(|first| *first |= class.has_wide);
                false
            }
            Node::BackReference { .. } | Node::Call(_) | Node::Skip => {
                first.fill(true);
                true
            }
            Node::Isolated(Isolation::Ahead { .. } | Isolation::Behind { .. }, _) => true,
            Node::Choice(nodes) => nodes.iter().filter(|node| node.mark_first_bytes(first)).count() > 0,
            Node::Repeat { node, min, .. } => node.mark_first_bytes(first) || *min == 0,
            _ => self.children().iter().all(|node| node.mark_first_bytes(first)),
        }
    }

    /// Whether every match has `anchor` at the end that `pick` chooses.
    pub fn is_anchored(&self, anchor: Anchor, pick: fn(&[Node]) -> Option<&Node>) -> bool {
        match self {
            Node::Anchor(own) => *own == anchor,
            Node::Choice(nodes) => nodes.iter().all(|node| node.is_anchored(anchor, pick)),
            Node::Group(..) | Node::Sequence(_) => {
                pick(self.children()).is_some_and(|node| node.is_anchored(anchor, pick))
            }
            _ => false,
        }
    }

    /// Whether the first match that a backtracker finds is always the longest.
    ///
    /// That holds when only single characters repeat: were another path to overtake the greedy one, it would do so
    /// inside some repeat, where the greedy one could have followed it.
    pub fn greedy_is_longest(&self) -> bool {
        let offers_choice = |node: &Node| match node {
            Node::Choice(_) | Node::BackReference { .. } | Node::Call(_) | Node::Repeat { greedy: false, .. } => true,
            Node::Repeat { node, min, max, .. } => Some(*min) != *max && !node.is_one_character(),
            _ => false,
        };
        !self.any(&offers_choice) || self.is_anchored(Anchor::TextEnd, <[Node]>::last) || self.is_prefix_free_choice()
    }

    fn is_one_character(&self) -> bool {
        matches!(self, Node::Class(_)) || matches!(self, Node::Literal(bytes) if bytes.len() == 1)
    }

    fn is_prefix_free_choice(&self) -> bool {
        let Node::Choice(nodes) = self else { return false };
        let words = nodes.iter().map(|node| if let Node::Literal(word) = node { Some(word) } else { None });
        words.collect::<Option<Vec<_>>>().is_some_and(|mut words| {
            words.sort_unstable();
            words.windows(2).all(|pair| !pair[1].starts_with(pair[0]))
        })
    }
}
