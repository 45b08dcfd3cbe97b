//! The usual case: runs of fixed length between stars. The leftmost place for each run is always best, so
//! nothing backtracks.

use super::compile::Token;
use super::{Extent, boundaries, boundaries_backward};
use crate::utf8;

/// Below this many bytes, setting up a substring searcher costs more than it saves.
const SHORT_TEXT: usize = 64;

#[derive(Clone, Debug)]
pub(super) struct Segments {
    head: Run,
    middle: Vec<Run>,
    /// What follows the last star, if there is a star.
    tail: Option<Run>,
}

#[derive(Clone, Debug, Default)]
struct Run(Vec<Token>);

impl Segments {
    pub fn new(tokens: Vec<Token>) -> Self {
        let (mut head, mut starred) = (Run::default(), Vec::<Run>::new());
        for token in tokens {
            match token {
                Token::Star => starred.push(Run::default()),
                _ => starred.last_mut().unwrap_or(&mut head).0.push(token),
            }
        }
        let tail = starred.pop();
        Self { head, middle: starred, tail }
    }

    pub fn as_literal(&self) -> Option<&[u8]> {
        match (&self.head.0[..], &self.tail) {
            ([], None) => Some(b""),
            ([Token::Literal(literal)], None) => Some(literal),
            _ => None,
        }
    }

    pub fn matches(&self, text: &[u8]) -> bool {
        match &self.tail {
            None => self.head.at_start(text) == Some(text.len()),
            Some(tail) => tail.at_end(text).is_some_and(|end| self.before_tail(&text[..end]).is_some()),
        }
    }

    pub fn prefix(&self, text: &[u8], extent: Extent) -> Option<usize> {
        let at = self.before_tail(text)?;
        let Some(tail) = &self.tail else { return Some(at) };
        let (_, end) = if extent == Extent::Shortest { tail.first(&text[at..]) } else { tail.last(&text[at..]) }?;
        Some(at + end)
    }

    pub fn suffix(&self, text: &[u8], extent: Extent) -> Option<usize> {
        let Some(tail) = &self.tail else { return self.head.at_end(text) };
        let end = self.middle.iter().rev().try_fold(tail.at_end(text)?, |end, run| Some(run.last(&text[..end])?.0))?;
        let head =
            if extent == Extent::Shortest { self.head.last(&text[..end]) } else { self.head.first(&text[..end]) };
        Some(head?.0)
    }

    /// Where the leftmost match starts, if there is a match at all.
    pub fn find_head(&self, text: &[u8]) -> Option<usize> {
        Some(self.head.first(text)?.0)
    }

    /// The earliest end of everything before the last star.
    fn before_tail(&self, text: &[u8]) -> Option<usize> {
        self.middle.iter().try_fold(self.head.at_start(text)?, |at, run| Some(at + run.first(&text[at..])?.1))
    }
}

impl Run {
    fn at_start(&self, text: &[u8]) -> Option<usize> {
        self.0.iter().try_fold(0, |at, token| Some(at + token.step(&text[at..])?))
    }

    fn at_end(&self, text: &[u8]) -> Option<usize> {
        self.0.iter().rev().try_fold(text.len(), |end, token| {
            let length =
                if let Token::Literal(literal) = token { literal.len() } else { utf8::last_length(&text[..end]) };
            let start = end.checked_sub(length)?;
            token.step(&text[start..end]).map(|_| start)
        })
    }

    /// The start and end of the first occurrence.
    fn first(&self, text: &[u8]) -> Option<(usize, usize)> {
        match &self.0[..] {
            [Token::Literal(literal)] if text.len() > SHORT_TEXT => {
                memchr::memmem::find(text, literal).map(|start| (start, start + literal.len()))
            }
            _ => boundaries(text).find_map(|start| Some((start, start + self.at_start(&text[start..])?))),
        }
    }

    fn last(&self, text: &[u8]) -> Option<(usize, usize)> {
        match &self.0[..] {
            [Token::Literal(literal)] if text.len() > SHORT_TEXT => {
                memchr::memmem::rfind(text, literal).map(|start| (start, start + literal.len()))
            }
            _ => boundaries_backward(text).find_map(|end| Some((self.at_end(&text[..end])?, end))),
        }
    }
}
