//! Searches of a very long text, which stop now and then so that other processes and a deadline get their turn.
//!
//! The finding is that of [`super::automata`]: forwards to where the first match ends, backwards to where it starts,
//! and forwards again for the longest end. Here the loop over the bytes is ours, so that it can await.
use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson::{self, WhichCaptures};
use regex_automata::{Anchored, Input, MatchKind};
use regex_syntax::hir::Hir;
use std::ops::Range;

/// The bytes that are read between two pauses.
pub const STRIDE: usize = 16 << 10;

/// The automaton cannot answer, and the usual engines must.
pub struct GaveUp;

struct Scanner {
    dfa: DFA,
    cache: Cache,
}

impl Scanner {
    fn new(hir: &Hir, kind: MatchKind, is_reverse: bool) -> Option<Scanner> {
        let config = thompson::Config::new()
            .utf8(false)
            .reverse(is_reverse)
            .which_captures(WhichCaptures::None)
            .nfa_size_limit(Some(super::automata::MAX_AUTOMATON_BYTES));
        let nfa = thompson::Compiler::new().configure(config).build_from_hir(hir).ok()?;
        let dfa = DFA::builder().configure(DFA::config().match_kind(kind)).build_from_nfa(nfa).ok()?;
        Some(Scanner { cache: dfa.create_cache(), dfa })
    }

    /// Where the match in `input` ends.
    async fn end(&mut self, input: Input<'_>, pause: &impl AsyncFn()) -> Result<Option<usize>, GaveUp> {
        let start = self.dfa.start_state_forward(&mut self.cache, &input).or(Err(GaveUp))?;
        let bytes = input.haystack()[input.start()..].iter().copied();
        Ok(self.scan(start, bytes, None, pause).await?.map(|length| input.start() + length))
    }

    /// Where the match that ends with `input` starts.
    async fn start(&mut self, input: Input<'_>, pause: &impl AsyncFn()) -> Result<Option<usize>, GaveUp> {
        let start = self.dfa.start_state_reverse(&mut self.cache, &input).or(Err(GaveUp))?;
        let (before, span) = input.haystack()[..input.end()].split_at(input.start());
        let length = self.scan(start, span.iter().rev().copied(), before.last().copied(), pause).await?;
        Ok(length.map(|length| input.end() - length))
    }

    /// How many of `bytes` lead to the last match. A match shows one byte late, so `beyond` is the byte after them.
    async fn scan(
        &mut self,
        mut state: LazyStateID,
        mut bytes: impl ExactSizeIterator<Item = u8>,
        beyond: Option<u8>,
        pause: &impl AsyncFn(),
    ) -> Result<Option<usize>, GaveUp> {
        let (total, mut found) = (bytes.len(), None);
        for first in (0..total).step_by(STRIDE) {
            if first > 0 {
                pause().await;
            }
            for (count, byte) in (first..first + STRIDE).zip(&mut bytes) {
                state = self.dfa.next_state(&mut self.cache, state, byte).or(Err(GaveUp))?;
                if state.is_match() {
                    found = Some(count);
                } else if state.is_dead() {
                    return Ok(found);
                }
            }
        }
        let last = match beyond {
            Some(byte) => self.dfa.next_state(&mut self.cache, state, byte),
            None => self.dfa.next_eoi_state(&mut self.cache, state),
        };
        Ok(if last.or(Err(GaveUp))?.is_match() { Some(total) } else { found })
    }
}

/// What [`crate::Cursor::find_pausing`] searches with. One process owns it, since it is in use across pauses.
pub struct PausingSearch {
    first: Scanner,
    reverse: Scanner,
    longest: Option<Scanner>,
}

impl PausingSearch {
    pub(crate) fn new(hir: &Hir, longest: bool) -> Option<PausingSearch> {
        Some(PausingSearch {
            first: Scanner::new(hir, MatchKind::LeftmostFirst, false)?,
            reverse: Scanner::new(hir, MatchKind::All, true)?,
            longest: if longest { Some(Scanner::new(hir, MatchKind::All, false)?) } else { None },
        })
    }

    pub(crate) async fn find(
        &mut self,
        text: &[u8],
        from: usize,
        pause: &impl AsyncFn(),
    ) -> Result<Option<Range<usize>>, GaveUp> {
        if from > text.len() {
            return Ok(None);
        }
        let Some(end) = self.first.end(Input::new(text).range(from..), pause).await? else { return Ok(None) };
        let anchored = |range: Range<usize>| Input::new(text).range(range).anchored(Anchored::Yes);
        let start = self.reverse.start(anchored(from..end), pause).await?.ok_or(GaveUp)?;
        let Some(longest) = self.longest.as_mut().filter(|_| end < text.len()) else { return Ok(Some(start..end)) };
        Ok(Some(start..longest.end(anchored(start..text.len()), pause).await?.unwrap_or(end)))
    }
}
