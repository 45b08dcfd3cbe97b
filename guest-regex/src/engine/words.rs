//! Searches for any of a long list of plain strings, as `grep -f` does.
//!
//! The list becomes a radix tree, which takes no more room than the strings do. Automata take tens of bytes for each
//! of their bytes, and a backtracker tries every string at every position.
use super::backtrack::{holds, next_character};
use crate::tree::Anchor;
use crate::{Flags, Syntax};
use std::borrow::Cow;
use std::cell::Cell;
use std::collections::VecDeque;
use std::ops::Range;

/// For fewer strings than this, automata are small and quicker.
const FEWEST_WORDS: usize = 64;
const FILTER_BITS: u32 = 20;

#[derive(Debug)]
pub struct Words {
    /// The root comes first, and the children of a node are neighbours, in order.
    nodes: Vec<Node>,
    /// For each node, the byte that leads to it.
    leads: Vec<u8>,
    labels: Vec<u8>,
    filter: Filter,
    /// What must hold before and after a match.
    anchors: Option<(Anchor, Anchor)>,
    prefers_longest: bool,
    flags: Flags,
}

#[derive(Debug, Default)]
struct Node {
    /// The bytes after the lead, in `labels`.
    label: Range<usize>,
    children: Range<usize>,
    /// The place in the list of the first string that ends here.
    rank: Option<usize>,
}

impl Words {
    /// Gives `None` unless the patterns come to many strings, and nothing else.
    pub fn new(patterns: &[&[u8]], syntax: Syntax, flags: Flags) -> Option<Words> {
        let has_choice = !matches!(syntax, Syntax::Fixed | Syntax::Basic);
        let pieces = || patterns.iter().flat_map(|pattern| pattern.split(move |&byte| has_choice && byte == b'|'));
        if flags.free_spacing || (flags.crlf && flags.whole_line) || pieces().nth(FEWEST_WORDS - 1).is_none() {
            return None;
        }
        let mut words = pieces().map(|piece| plain_text(piece, syntax)).collect::<Option<Vec<_>>>()?;
        if flags.ignore_case {
            words.iter_mut().for_each(|word| *word = folded(word, flags.bytes).map(|(byte, _)| byte).collect());
        }
        let anchors = match flags {
            Flags { whole_line: true, per_line: true, .. } => Some((Anchor::LineStart, Anchor::LineEnd)),
            Flags { whole_line: true, .. } => Some((Anchor::TextStart, Anchor::TextEnd)),
            Flags { whole_word: true, .. } => Some((Anchor::NoWordBefore, Anchor::NoWordAfter)),
            _ => None,
        };
        let mut set = Words {
            nodes: vec![Node::default()],
            leads: vec![0],
            labels: Vec::new(),
            filter: Filter::new(&words, flags.ignore_case),
            anchors,
            prefers_longest: syntax.prefers_longest(flags),
            flags,
        };
        let mut ranked: Vec<_> = words.iter().map(|word| &**word).zip(0..).collect();
        ranked.sort_unstable();
        set.grow(&ranked);
        Some(set)
    }

    fn grow(&mut self, sorted: &[(&[u8], usize)]) {
        let mut pending = VecDeque::from([(0, sorted, 0)]);
        while let Some((node, group, start)) = pending.pop_front() {
            let (Some(&(first, rank)), Some(&(last, _))) = (group.first(), group.last()) else { continue };
            let depth = start + first[start..].iter().zip(&last[start..]).take_while(|(a, b)| a == b).count();
            let (label_start, first_child) = (self.labels.len(), self.nodes.len());
            self.labels.extend_from_slice(&first[start..depth]);
            let longer = &group[group.partition_point(|(word, _)| word.len() == depth)..];
            for branch in longer.chunk_by(|a, b| a.0[depth] == b.0[depth]) {
                pending.push_back((self.nodes.len(), branch, depth + 1));
                self.nodes.push(Node::default());
                self.leads.push(branch[0].0[depth]);
            }
            self.nodes[node] = Node {
                label: label_start..self.labels.len(),
                children: first_child..self.nodes.len(),
                rank: (first.len() == depth).then_some(rank),
            };
        }
    }

    /// The first match at or after `start`. Adds the bytes that it compared to `steps`.
    pub fn find(&self, text: &[u8], mut start: usize, steps: &mut usize) -> Option<Range<usize>> {
        while start <= text.len() {
            let rest = &text[start..];
            if self.filter.admits(rest)
                && self.anchors.is_none_or(|(before, _)| holds(before, text, start, self.flags.bytes))
                && let Some(length) = self.match_length(text, start, steps)
            {
                return Some(start..start + length);
            }
            start = match self.anchors {
                None => start + 1,
                Some((Anchor::LineStart, _)) => start + memchr::memchr(b'\n', rest)? + 1,
                Some((Anchor::TextStart, _)) => return None,
                Some(_) => next_character(text, start, self.flags.bytes),
            };
        }
        None
    }

    fn match_length(&self, text: &[u8], start: usize, steps: &mut usize) -> Option<usize> {
        let may_end = |length| self.anchors.is_none_or(|(_, end)| holds(end, text, start + length, self.flags.bytes));
        if self.flags.ignore_case {
            self.descend(folded(&text[start..], self.flags.bytes), may_end, steps)
        } else {
            self.descend(text[start..].iter().copied().zip(1..), may_end, steps)
        }
    }

    /// Follows `input`, whose bytes each come with the length of the text up to and including them.
    fn descend(
        &self,
        mut input: impl Iterator<Item = (u8, usize)>,
        may_end: impl Fn(usize) -> bool,
        steps: &mut usize,
    ) -> Option<usize> {
        let (mut node, mut length) = (&self.nodes[0], 0);
        let mut best: Option<(usize, usize)> = None;
        'tree: loop {
            for &expected in &self.labels[node.label.clone()] {
                match input.next() {
                    Some((byte, end)) if byte == expected => length = end,
                    _ => break 'tree,
                }
            }
            if let Some(rank) = node.rank
                && (self.prefers_longest || best.is_none_or(|(best_rank, _)| rank < best_rank))
                && may_end(length)
            {
                best = Some((rank, length));
            }
            let Some((byte, end)) = input.next() else { break };
            let Ok(child) = self.leads[node.children.clone()].binary_search(&byte) else { break };
            (node, length) = (&self.nodes[node.children.start + child], end);
        }
        *steps = steps.saturating_add(length);
        best.map(|(_, length)| length)
    }
}

/// Rules out most positions by a hash of the next few bytes.
#[derive(Debug)]
struct Filter {
    bits: Vec<u64>,
    /// Each keeps some of eight bytes. A string is entered by the widest that it fills, so that a few short strings do not
    /// let every position through.
    masks: [u64; 3],
    ignore_case: bool,
}

impl Filter {
    fn new(words: &[Cow<[u8]>], ignore_case: bool) -> Filter {
        let shortest = words.iter().map(|word| word.len()).fold(8, usize::min);
        let widths = [shortest, shortest.max(5), 8];
        let window = |start: &[u8]| start.iter().rfold(0, |window, &byte| window << 8 | u64::from(byte));
        let masks = widths.map(|width| window(&[if ignore_case { !0x20 } else { 0xFF }; 8][..width]));
        let mut filter = Filter { bits: vec![0; 1 << (FILTER_BITS - 6)], masks, ignore_case };
        for word in words {
            let tier = widths.iter().rposition(|&width| width <= word.len()).unwrap_or(0);
            let hash = hash(window(&word[..widths[tier]]) & masks[tier]);
            filter.bits[hash / 64] |= 1 << (hash % 64);
        }
        filter
    }

    #[inline]
    fn admits(&self, text: &[u8]) -> bool {
        let Some(window) = text.first_chunk().copied().map(u64::from_le_bytes) else { return true };
        let bit = |mask: u64| {
            let hash = hash(window & mask);
            self.bits[hash / 64] >> (hash % 64)
        };
        let [narrow, middle, wide] = self.masks;
        // Beyond ASCII, the cases of a letter differ by more than one bit.
        (bit(narrow) | bit(middle) | bit(wide)) & 1 == 1 || (self.ignore_case && window & 0x8080_8080_8080_8080 != 0)
    }
}

#[inline]
fn hash(window: u64) -> usize {
    (window.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - FILTER_BITS)) as usize
}

/// The one string that `pattern` matches, if that is plain to see.
fn plain_text(pattern: &[u8], syntax: Syntax) -> Option<Cow<'_, [u8]>> {
    let is_special = |byte: u8| match byte {
        b'\n' => true,
        b'\\' | b'.' | b'[' | b'*' | b'^' | b'$' => syntax != Syntax::Fixed,
        b'+' | b'?' | b'(' | b')' | b'{' | b'}' => !matches!(syntax, Syntax::Fixed | Syntax::Basic),
        _ => false,
    };
    if !pattern.iter().copied().any(is_special) {
        return Some(pattern.into());
    }
    let (mut text, mut bytes) = (Vec::new(), pattern.iter().copied());
    while let Some(byte) = bytes.next() {
        text.push(match byte {
            _ if !is_special(byte) => byte,
            b'\\' => bytes.next().filter(|&escaped| is_special(escaped) && escaped != b'\n')?,
            _ => return None,
        });
    }
    Some(text.into())
}

/// The bytes of `text` in one case, each with the offset at which its character ends.
fn folded(text: &[u8], bytes: bool) -> impl Iterator<Item = (u8, usize)> {
    let (mut end, mut encoded, mut unread) = (0, [0; 4], 0..0);
    std::iter::from_fn(move || {
        if unread.is_empty() {
            let byte = *text.get(end)?;
            let wide = if bytes || byte.is_ascii() { None } else { bstr::decode_utf8(&text[end..]).0 };
            end += wide.map_or(1, char::len_utf8);
            let Some(wide) = wide else { return Some((byte.to_ascii_lowercase(), end)) };
            unread = 0..fold(wide).encode_utf8(&mut encoded).len();
        }
        unread.next().map(|at| (encoded[at], end))
    })
}

/// As in a class, a letter beyond ASCII never matches one within it.
fn fold(character: char) -> char {
    // A text uses few letters, and each takes two searches of Unicode's tables.
    thread_local!(static RECENT: [Cell<(char, char)>; 256] = const { [const { Cell::new(('\0', '\0')) }; 256] });
    RECENT.with(|recent| {
        let slot = &recent[character as usize % recent.len()];
        if slot.get().0 != character {
            slot.set((character, look_up_fold(character)));
        }
        slot.get().1
    })
}

fn look_up_fold(character: char) -> char {
    fn only(mut mapping: impl ExactSizeIterator<Item = char>) -> Option<char> {
        mapping.next().filter(|mapped| mapping.len() == 0 && !mapped.is_ascii())
    }
    let upper = only(character.to_uppercase()).unwrap_or(character);
    only(upper.to_lowercase()).unwrap_or(upper)
}
