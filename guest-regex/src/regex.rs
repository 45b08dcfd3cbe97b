//! A compiled pattern, and the choice of engine for each search.
use crate::engine::automata::{self, Automata};
use crate::engine::backtrack::{self, Backtracker, Goal, Scratch};
use crate::engine::program::Program;
use crate::engine::words::Words;
use crate::matches::UNSET;
use crate::tree::{Anchor, Node};
use crate::{Captures, Cursor, Flags, PausingSearch, Result, Syntax, parse};
use memchr::memmem::Finder;
use std::cell::{Cell, OnceCell, RefCell};
use std::ops::Range;

/// Backtracking steps that take about as long as building automata does.
const TRIAL_STEPS: usize = 20_000;
const TRIAL_STEPS_WITH_UNICODE_TABLES: usize = 200_000;
/// The steps that one search may take where there are no automata, besides a share for each byte.
const STEP_LIMIT: usize = 30_000_000;
/// How far past a match to look for a byte that may have hidden a longer one. To look to the end of the text would
/// make a walk over its matches quadratic.
const LONGER_MATCH_REACH: usize = 256;
/// How far to look for a sign that a text is not ASCII.
const WIDE_TEXT_SAMPLE: usize = 256;
/// The backtracking steps for each byte that are still quicker than automata without their tables.
const WIDE_TEXT_STEPS: usize = 4;

thread_local! {
    static UNPAID_STEPS: Cell<usize> = const { Cell::new(0) };
}

/// The backtracking done since the last call, in units of about 50 ns. Unlike other searching, it cannot be told
/// from the length of the text, so a loop adds this to the work that it reports to the scheduler.
#[inline]
pub fn take_work() -> u32 {
    (UNPAID_STEPS.take() / 8).min(1 << 24) as u32
}

/// A compiled pattern. Positions are byte offsets; text before a search's start still counts for anchors.
#[derive(Debug)]
pub struct Regex {
    tree: Node,
    names: Vec<Option<String>>,
    literal: Option<Finder<'static>>,
    /// Does all the searching where it is present, and the tree is then empty.
    words: Option<Box<Words>>,
    program: Program,
    needs_longest: bool,
    minds_final_newline: bool,
    /// It has an anchor that automata misjudge beside a byte that is not UTF-8.
    minds_invalid_bytes: bool,
    scratch: RefCell<Scratch>,
    trial_steps: Cell<usize>,
    /// The steps that [`Regex::try_wide_text`] has in hand, until it has lost its way.
    wide_text_credit: Cell<Option<usize>>,
    automata: OnceCell<Option<Box<RefCell<Automata>>>>,
}

enum Outcome<'r> {
    /// The backtracker has answered, and any match is in its slots.
    Decided(bool),
    /// These automata have found a match, and know nothing yet of its groups.
    Found(&'r RefCell<Automata>, Range<usize>),
}

impl Regex {
    /// Compiles a pattern.
    pub fn new(pattern: &[u8], syntax: Syntax, flags: Flags) -> Result<Regex> {
        Regex::any_of(&[pattern], syntax, flags)
    }

    /// Compiles patterns into one that matches where any of them does.
    pub fn any_of(patterns: &[&[u8]], syntax: Syntax, flags: Flags) -> Result<Regex> {
        match Words::new(patterns, syntax, flags) {
            Some(words) => Ok(Regex { words: Some(words.into()), ..Regex::from_tree(&[b""], syntax, flags)? }),
            None => Regex::from_tree(patterns, syntax, flags),
        }
    }

    fn from_tree(patterns: &[&[u8]], syntax: Syntax, flags: Flags) -> Result<Regex> {
        let parse::Parsed { tree, names } = parse::parse(patterns, syntax, flags)?;
        let is_costly = tree.any(&|node| matches!(node, Node::Class(class) if class.is_costly()));
        Ok(Regex {
            literal: if let Node::Literal(bytes) = &tree { Some(Finder::new(bytes).into_owned()) } else { None },
            words: None,
            program: Program::new(&tree, names.len(), flags.bytes)?,
            needs_longest: syntax.prefers_longest(flags) && !tree.greedy_is_longest(),
            minds_final_newline: tree.any(&|node| matches!(node, Node::Anchor(Anchor::TextEndOrFinalNewline))),
            minds_invalid_bytes: !flags.bytes
                && tree.any(&|node| matches!(node, Node::Anchor(it) if it.is_about_words())),
            scratch: RefCell::default(),
            trial_steps: Cell::new(if is_costly { TRIAL_STEPS_WITH_UNICODE_TABLES } else { TRIAL_STEPS }),
            wide_text_credit: Cell::new(Some(TRIAL_STEPS)),
            automata: OnceCell::new(),
            tree,
            names,
        })
    }

    /// The number of groups, not counting group 0.
    pub fn group_count(&self) -> usize {
        self.names.len() - 1
    }

    /// The name of a group, if it has one.
    pub fn group_name(&self, group: usize) -> Option<&str> {
        self.names.get(group)?.as_deref()
    }

    /// The position one character on, which is where to search after an empty match.
    #[inline]
    pub fn next_character(&self, text: &[u8], position: usize) -> usize {
        backtrack::next_character(text, position, self.program.bytes)
    }

    /// Whether the pattern matches anywhere.
    #[inline]
    pub fn is_match(&self, text: &[u8]) -> Result<bool> {
        Ok(self.earliest_end(text, 0)?.is_some())
    }

    /// Where some match ends: the cheapest search. With `per_line`, that is in the first line that matches.
    pub fn earliest_end(&self, text: &[u8], from: usize) -> Result<Option<usize>> {
        if self.literal.is_some() || self.words.is_some() || from > text.len() {
            return Ok(self.find_at(text, from)?.map(|found| found.end));
        }
        let ask = |automata: &mut Automata, text: &[u8], from| automata.earliest_end(text, from).map(|end| end..end);
        Ok(match self.search(text, from, Goal::First, ask)? {
            Outcome::Decided(found) => found.then(|| self.scratch.borrow().slots[1]),
            Outcome::Found(_, found) => Some(found.end),
        })
    }

    /// The first match.
    #[inline]
    pub fn find(&self, text: &[u8]) -> Result<Option<Range<usize>>> {
        self.find_at(text, 0)
    }

    /// The first match at or after `from`, which may be past the end.
    pub fn find_at(&self, text: &[u8], from: usize) -> Result<Option<Range<usize>>> {
        let Some(rest) = text.get(from..) else { return Ok(None) };
        if let Some(words) = &self.words {
            let mut steps = UNPAID_STEPS.get();
            let found = words.find(text, from, &mut steps);
            UNPAID_STEPS.set(steps);
            return Ok(found);
        }
        if let Some(literal) = &self.literal {
            return Ok(literal.find(rest).map(|offset| from + offset..from + offset + literal.needle().len()));
        }
        Ok(match self.search(text, from, self.goal(), Automata::find)? {
            Outcome::Decided(found) => {
                found.then(|| self.scratch.borrow()).map(|scratch| scratch.slots[0]..scratch.slots[1])
            }
            Outcome::Found(_, found) => Some(found),
        })
    }

    /// Prepares to search a text so long that one search would hold up everything else. Gives `None` where the usual
    /// search is to be used: for plain strings, which are quick, and for what automata cannot express.
    pub fn pausing_search(&self) -> Option<PausingSearch> {
        if self.literal.is_some() || self.words.is_some() || self.minds_final_newline || self.minds_invalid_bytes {
            return None;
        }
        PausingSearch::new(&automata::translate(&self.tree, self.program.bytes)?, self.needs_longest)
    }

    /// All matches, by the rules of [`Cursor`].
    pub fn find_iter<'a>(&'a self, text: &'a [u8]) -> impl Iterator<Item = Result<Range<usize>>> + 'a {
        let mut cursor = Cursor::default();
        std::iter::from_fn(move || cursor.find(self, text).transpose())
    }

    /// Like [`Regex::find_at`], but puts the match and its groups in `captures`.
    pub fn captures_at(&self, text: &[u8], from: usize, captures: &mut Captures) -> Result<bool> {
        captures.slots.clear();
        if self.names.len() == 1 || from > text.len() {
            return Ok(self
                .find_at(text, from)?
                .map(|found| captures.slots.extend([found.start, found.end]))
                .is_some());
        }
        let slot_count = 2 * self.names.len();
        let found = match self
            .try_anchored(text, from)
            .map_or_else(|| self.search(text, from, self.goal(), Automata::find), Ok)?
        {
            Outcome::Decided(found) => found,
            Outcome::Found(automata, found) => {
                // The backtracker is much the faster at groups, unless it loses its way.
                let mut steps = linear_steps(found.len());
                if self.backtrack(text, found.start, found.start, Goal::EndingAt(found.end), &mut steps) != Ok(true) {
                    captures.slots.resize(slot_count, UNSET);
                    automata.borrow_mut().groups(text, found, &mut captures.slots);
                    return Ok(true);
                }
                true
            }
        };
        if found {
            captures.slots.extend_from_slice(&self.scratch.borrow().slots[..slot_count]);
        }
        Ok(found)
    }

    fn goal(&self) -> Goal {
        if self.needs_longest { Goal::Longest } else { Goal::First }
    }

    /// With one place to start, automata have nothing to find that the backtracker will not find again.
    fn try_anchored(&self, text: &[u8], from: usize) -> Option<Outcome<'_>> {
        if !self.program.only_at_start || self.needs_longest {
            return None;
        }
        self.backtrack(text, from, 0, Goal::First, &mut linear_steps(text.len())).ok().map(Outcome::Decided)
    }

    /// Beyond ASCII, an anchor on words makes automata give up their tables, and most backtracking is then quicker.
    fn try_wide_text(&self, text: &[u8], from: usize, goal: Goal) -> Option<bool> {
        let credit = self.wide_text_credit.get()?;
        if text[from..text.len().min(from + WIDE_TEXT_SAMPLE)].is_ascii() {
            return None;
        }
        let earned = |end: usize| (end - from).saturating_mul(WIDE_TEXT_STEPS);
        let mut steps = credit.saturating_add(earned(text.len()));
        let found = self.backtrack(text, from, text.len(), goal, &mut steps).ok();
        // Text after the match has earned nothing yet. So all searches together take linear time.
        let end = if found == Some(true) { self.scratch.borrow().slots[1] } else { text.len() };
        self.wide_text_credit.set(found.and(steps.checked_sub(earned(text.len()) - earned(end))));
        found
    }

    #[inline]
    fn search(
        &self,
        text: &[u8],
        from: usize,
        goal: Goal,
        ask: impl FnOnce(&mut Automata, &[u8], usize) -> Option<Range<usize>>,
    ) -> Result<Outcome<'_>> {
        let mut steps = self.trial_steps.get();
        if steps > 0 {
            let result = self.backtrack(text, from, text.len(), goal, &mut steps);
            self.trial_steps.set(if result.is_ok() { steps.saturating_sub(4) } else { 0 });
            if let Ok(found) = result {
                return Ok(Outcome::Decided(found));
            }
        }
        if self.minds_invalid_bytes
            && let Some(found) = self.try_wide_text(text, from, goal)
        {
            return Ok(Outcome::Decided(found));
        }
        let build =
            || Automata::new(&self.tree, self.needs_longest, self.program.bytes).map(RefCell::new).map(Box::new);
        if let Some(automata) = self.automata.get_or_init(build)
            && !(self.minds_final_newline && text.ends_with(b"\n"))
        {
            let found = ask(&mut automata.borrow_mut(), text, from);
            let reach = found.as_ref().map_or(text.len(), |found| found.end + LONGER_MATCH_REACH);
            if !self.minds_invalid_bytes || is_utf8_around(text, from..reach) {
                return Ok(found.map_or(Outcome::Decided(false), |found| Outcome::Found(automata, found)));
            }
            // Otherwise each further match in this text would waste such a search.
            self.trial_steps.set(linear_steps(text.len()));
        }
        let mut steps = STEP_LIMIT.saturating_add(linear_steps(text.len()).saturating_mul(32));
        let allowed = steps;
        let result = self.backtrack(text, from, text.len(), goal, &mut steps);
        UNPAID_STEPS.set(UNPAID_STEPS.get().saturating_add(allowed - steps));
        result.map(Outcome::Decided)
    }

    fn backtrack(&self, text: &[u8], from: usize, last_start: usize, goal: Goal, steps: &mut usize) -> Result<bool> {
        let scratch = &mut self.scratch.borrow_mut();
        let mut backtracker =
            Backtracker { program: &self.program, scratch, text, steps_left: *steps, isolation_depth: 0 };
        let result = backtracker.search(from, last_start, goal);
        *steps = backtracker.steps_left;
        result
    }
}

/// Whether the characters in `range`, and the one before it, are valid. It may end in a character, or past the text.
fn is_utf8_around(text: &[u8], range: Range<usize>) -> bool {
    let is_cut = range.end < text.len();
    (range.start == 0 || bstr::decode_last_utf8(&text[..range.start]).0.is_some())
        && str::from_utf8(&text[range.start..range.end.min(text.len())])
            .map_or_else(|error| is_cut && error.error_len().is_none(), |_| true)
}

fn linear_steps(length: usize) -> usize {
    length.saturating_mul(16).saturating_add(1024)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn a_stray_byte_is_no_part_of_the_word_before_it() {
        for (pattern, expected) in [(r"\>", [2..2, 5..5]), (r"\<", [0..0, 3..3]), (r"\b[ac]", [0..1, 3..4])] {
            let regex = Regex::new(pattern.as_bytes(), Syntax::Extended, Flags::default()).unwrap();
            regex.trial_steps.set(0);
            regex.wide_text_credit.set(None);
            assert_eq!(regex.find_iter(b"ab\xa0cd").collect::<Result<Vec<_>>>().unwrap(), expected, "{pattern}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn automata_and_shortcuts_agree_with_exhaustive_backtracking(
            pattern in r"((a|b|é|\.|\[\^a\]|\(a\|ab\)|\(b\*\)|\(ab\)|\\w)[*+?]?|\||\^|\$|\\b){0,6}",
            text in "[abé ]{0,8}",
        ) {
            let compile = || Regex::new(pattern.as_bytes(), Syntax::Egrep, Flags::default()).unwrap();
            let (mut exhaustive, usual, automatic) = (compile(), compile(), compile());
            exhaustive.needs_longest = true;
            exhaustive.trial_steps.set(usize::MAX);
            automatic.trial_steps.set(0);
            automatic.wide_text_credit.set(None);
            let expected = exhaustive.find(text.as_bytes());
            prop_assert_eq!(&usual.find(text.as_bytes()), &expected);
            prop_assert_eq!(&automatic.find(text.as_bytes()), &expected);
        }

        #[test]
        fn skipping_to_a_possible_start_loses_no_match(
            pattern in r"(\\b)?[abé]{2,5}(\[ab\])?(\|[aBé]{2,3}[*+]?){0,3}",
            text in "([abABé]|[ x]{1,9}){0,40}",
            ignore_case: bool,
        ) {
            let flags = Flags { ignore_case, ..Flags::default() };
            let compile = || Regex::new(pattern.as_bytes(), Syntax::Egrep, flags).unwrap();
            let (exhaustive, automatic) = (compile(), compile());
            exhaustive.trial_steps.set(usize::MAX);
            automatic.trial_steps.set(0);
            let all = |regex: &Regex| Vec::from_iter(regex.find_iter(text.as_bytes()));
            prop_assert_eq!(all(&automatic), all(&exhaustive));
        }
    }
}
