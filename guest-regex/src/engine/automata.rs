//! Linear-time matching with regex-automata.
use super::starts::Starts;
use crate::class::Class;
use crate::matches::UNSET;
use crate::tree::{Anchor, Node};
use regex_automata::{Anchored, Input, MatchKind, meta};
use regex_syntax::hir::{self, Hir, Look};
use std::ops::Range;

pub const MAX_AUTOMATON_BYTES: usize = 16 << 20;

#[derive(Debug)]
struct Automaton {
    regex: meta::Regex,
    cache: meta::Cache,
}

impl Automaton {
    fn new(hir: &Hir, kind: MatchKind) -> Option<Automaton> {
        let config = meta::Config::new()
            .match_kind(kind)
            .utf8_empty(false)
            .auto_prefilter(kind == MatchKind::LeftmostFirst)
            .onepass(false)
            .dfa(false)
            .nfa_size_limit(Some(MAX_AUTOMATON_BYTES));
        let regex = meta::Builder::new().configure(config).build_from_hir(hir).ok()?;
        Some(Automaton { cache: regex.create_cache(), regex })
    }
}

#[derive(Debug)]
pub struct Automata {
    first: Automaton,
    /// Run from where `first` says that the match starts, this one does not stop before the longest end.
    longest: Option<Automaton>,
    starts: Option<Starts>,
}

impl Automata {
    /// Gives `None` for a tree that automata cannot express, or that would make them too large.
    pub fn new(tree: &Node, longest: bool, bytes: bool) -> Option<Automata> {
        let hir = translate(tree, bytes)?;
        let longest = if longest { Some(Automaton::new(&hir, MatchKind::All)?) } else { None };
        Some(Automata { first: Automaton::new(&hir, MatchKind::LeftmostFirst)?, longest, starts: Starts::new(&hir) })
    }

    #[inline]
    fn input<'t>(&self, text: &'t [u8], from: usize) -> Input<'t> {
        Input::new(text).range(self.starts.as_ref().map_or(from, |starts| starts.skip(text, from))..)
    }

    #[inline]
    pub fn earliest_end(&mut self, text: &[u8], from: usize) -> Option<usize> {
        let input = self.input(text, from).earliest(true);
        self.first.regex.search_half_with(&mut self.first.cache, &input).map(|end| end.offset())
    }

    #[inline]
    pub fn find(&mut self, text: &[u8], from: usize) -> Option<Range<usize>> {
        let input = self.input(text, from);
        let found = self.first.regex.search_with(&mut self.first.cache, &input)?.range();
        let Some(longest) = self.longest.as_mut().filter(|_| found.end < text.len()) else { return Some(found) };
        let input = Input::new(text).range(found.start..).anchored(Anchored::Yes);
        let end = longest.regex.search_half_with(&mut longest.cache, &input).map_or(found.end, |end| end.offset());
        Some(found.start..end)
    }

    /// Fills in the groups of a match that is already known.
    pub fn groups(&mut self, text: &[u8], found: Range<usize>, slots: &mut [usize]) {
        let automaton = self.longest.as_mut().unwrap_or(&mut self.first);
        let mut positions = vec![None; slots.len()];
        let input = Input::new(text).range(found).anchored(Anchored::Yes);
        automaton.regex.search_slots_with(&mut automaton.cache, &input, &mut positions);
        for (slot, position) in slots.iter_mut().zip(positions) {
            *slot = position.map_or(UNSET, |position| position.get());
        }
    }
}

pub fn translate(node: &Node, bytes: bool) -> Option<Hir> {
    let all = |nodes: &[Node]| nodes.iter().map(|node| translate(node, bytes)).collect::<Option<Vec<_>>>();
    Some(match node {
        Node::Literal(literal) => Hir::literal(&literal[..]),
        Node::Class(class) => Hir::class(translate_class(class)),
        Node::Anchor(anchor) => Hir::look(translate_anchor(*anchor, bytes)),
        Node::Sequence(nodes) => Hir::concat(all(nodes)?),
        Node::Choice(nodes) => Hir::alternation(all(nodes)?),
        Node::Group(index, inner) => {
            Hir::capture(hir::Capture { index: *index as u32, name: None, sub: Box::new(translate(inner, bytes)?) })
        }
        &Node::Repeat { ref node, min, max, greedy } => {
            Hir::repetition(hir::Repetition { min, max, greedy, sub: Box::new(translate(node, bytes)?) })
        }
        Node::BackReference { .. }
        | Node::Isolated(..)
        | Node::ResetStart
        | Node::Call(_)
        | Node::Skip
        | Node::SearchStart
        | Node::HasMatched { .. } => return None,
    })
}

fn translate_class(class: &Class) -> hir::Class {
    let narrow = (0..=255u8).filter(|&byte| class.table[usize::from(byte)]);
    if !class.has_wide {
        return hir::Class::Bytes(hir::ClassBytes::new(narrow.map(|byte| hir::ClassBytesRange::new(byte, byte))));
    }
    let narrow = narrow.map(|byte| hir::ClassUnicodeRange::new(char::from(byte), char::from(byte)));
    hir::Class::Unicode(hir::ClassUnicode::new(narrow.chain(class.wide().iter().copied())))
}

fn translate_anchor(anchor: Anchor, bytes: bool) -> Look {
    let either = |ascii, unicode| if bytes { ascii } else { unicode };
    match anchor {
        Anchor::TextStart => Look::Start,
        // Text that does end in a newline is left to the backtracker.
        Anchor::TextEnd | Anchor::TextEndOrFinalNewline => Look::End,
        Anchor::LineStart => Look::StartLF,
        Anchor::LineEnd => Look::EndLF,
        Anchor::WordBoundary => either(Look::WordAscii, Look::WordUnicode),
        Anchor::NotWordBoundary => either(Look::WordAsciiNegate, Look::WordUnicodeNegate),
        Anchor::WordStart => either(Look::WordStartAscii, Look::WordStartUnicode),
        Anchor::WordEnd => either(Look::WordEndAscii, Look::WordEndUnicode),
        Anchor::NoWordBefore => either(Look::WordStartHalfAscii, Look::WordStartHalfUnicode),
        Anchor::NoWordAfter => either(Look::WordEndHalfAscii, Look::WordEndHalfUnicode),
    }
}
