//! Patterns with groups or the pathname rule. Each token maps a set of offsets to the next set, and what an
//! inner group does from one offset is worked out once, so nesting cannot make the cost exponential.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::boundaries;
use super::compile::{Group, Token};

/// The ends of all matching prefixes of `text`, in order.
pub(super) fn ends(tokens: &[Token], text: &[u8], pathname: bool) -> Vec<usize> {
    Matcher { text, pathname, known: BTreeMap::new() }.sequence(tokens, 0)
}

struct Matcher<'a> {
    text: &'a [u8],
    pathname: bool,
    known: BTreeMap<(*const Group, usize), Rc<[usize]>>,
}

impl Matcher<'_> {
    fn sequence(&mut self, tokens: &[Token], start: usize) -> Vec<usize> {
        let mut offsets = vec![start];
        for token in tokens {
            match token {
                _ if offsets.is_empty() => break,
                Token::Star => offsets = self.star(&offsets),
                Token::Group(group) => offsets = self.group(group, &offsets),
                _ => offsets.retain_mut(|at| {
                    let rest = &self.text[*at..];
                    let barred = self.pathname && rest.starts_with(b"/") && !matches!(token, Token::Literal(_));
                    !barred && token.step(rest).inspect(|length| *at += length).is_some()
                }),
            }
        }
        offsets
    }

    fn star(&self, starts: &[usize]) -> Vec<usize> {
        let mut reached = Vec::new();
        for &start in starts {
            if reached.last().is_none_or(|&last| last < start) {
                let rest = &self.text[start..];
                let slash = if self.pathname { memchr::memchr(b'/', rest) } else { None };
                reached.extend(boundaries(&rest[..slash.unwrap_or(rest.len())]).map(|offset| start + offset));
            }
        }
        reached
    }

    fn group(&mut self, group: &Group, starts: &[usize]) -> Vec<usize> {
        let mut reached = BTreeSet::new();
        if matches!(group.operator, b'?' | b'*') {
            reached.extend(starts);
        }
        let mut pending = starts.to_vec();
        while let Some(start) = pending.pop() {
            let once = self.once(group, start);
            if group.operator == b'!' {
                reached.extend(self.star(&[start]).into_iter().filter(|end| once.binary_search(end).is_err()));
                continue;
            }
            for &end in once.iter() {
                if reached.insert(end) && matches!(group.operator, b'*' | b'+') {
                    pending.push(end);
                }
            }
        }
        reached.into_iter().collect()
    }

    /// The ends of one occurrence of any alternative.
    fn once(&mut self, group: &Group, start: usize) -> Rc<[usize]> {
        let key = (std::ptr::from_ref(group), start);
        if let Some(ends) = self.known.get(&key) {
            return ends.clone();
        }
        let mut ends: Vec<_> = group.alternatives.iter().flat_map(|tokens| self.sequence(tokens, start)).collect();
        ends.sort_unstable();
        ends.dedup();
        let ends = Rc::<[usize]>::from(ends);
        if group.alternatives.iter().flatten().any(|token| matches!(token, Token::Group(_))) {
            self.known.insert(key, ends.clone());
        }
        ends
    }
}
