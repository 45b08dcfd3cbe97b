//! A backtracking matcher whose stack is on the heap and whose steps are counted.
use super::program::{Instruction, Program};
use crate::class::{Class, is_word_byte};
use crate::matches::UNSET;
use crate::tree::{Anchor, Isolation};
use crate::{Error, Result};

const MAX_STACK: usize = 2 << 20;
const MAX_CALLS: usize = 1 << 20;
/// Only calls inside look-around and atomic groups can nest this deeply.
const MAX_ISOLATION_DEPTH: usize = 250;

/// What to do when the path being tried fails.
#[derive(Debug)]
enum Frame {
    Resume {
        next: usize,
        position: usize,
    },
    Restore {
        slot: usize,
        value: usize,
    },
    /// Give up on this starting point, and on all before `position`.
    Skip {
        position: usize,
    },
    /// Shorten the greedy run that ends at `position`, down to `floor`.
    GiveBack {
        next: usize,
        position: usize,
        floor: usize,
    },
    /// Lengthen the lazy run of instruction `run`, at most `left` more times.
    TakeMore {
        run: usize,
        position: usize,
        left: usize,
    },
}

/// Which of the matches from one starting point is wanted.
#[derive(Clone, Copy)]
pub enum Goal {
    First,
    Longest,
    EndingAt(usize),
}

/// Memory that is kept from search to search.
#[derive(Debug, Default)]
pub struct Scratch {
    pub slots: Vec<usize>,
    best_slots: Vec<usize>,
    stack: Vec<Frame>,
    /// For each call made from this starting point, where it returns to and which call made it.
    calls: Vec<(usize, usize)>,
    skip_to: usize,
    search_start: usize,
}

pub struct Backtracker<'a> {
    pub program: &'a Program,
    pub scratch: &'a mut Scratch,
    pub text: &'a [u8],
    pub steps_left: usize,
    pub isolation_depth: usize,
}

impl Backtracker<'_> {
    /// Finds the leftmost match that starts in `from..=last_start`, and leaves it in the slots.
    pub fn search(&mut self, from: usize, last_start: usize, goal: Goal) -> Result<bool> {
        let last_start = if self.program.only_at_start { 0 } else { last_start };
        self.scratch.stack.clear();
        self.scratch.slots.clear();
        self.scratch.slots.resize(self.program.slot_count, UNSET);
        self.scratch.search_start = from;
        let mut start = from;
        while start <= last_start {
            let candidate = self.candidate(start, last_start);
            self.spend((candidate.unwrap_or(last_start) - start) / 4)?;
            let Some(candidate) = candidate else { break };
            start = candidate;
            self.scratch.calls.clear();
            (self.scratch.slots[0], self.scratch.skip_to) = (start, 0);
            if let Some(end) = self.run(0, start, goal)? {
                self.scratch.slots[0] = self.scratch.slots[0].min(end);
                self.scratch.slots[1] = end;
                return Ok(true);
            }
            start = next_character(self.text, start, self.program.bytes).max(self.scratch.skip_to);
        }
        Ok(false)
    }

    /// The first place in `start..=last_start` where a match could begin.
    #[inline]
    fn candidate(&self, start: usize, last_start: usize) -> Option<usize> {
        match (&self.program.landmark, &self.program.first_bytes) {
            _ if start == last_start => Some(start),
            (Some((finder, offset)), _) => {
                let from = start.saturating_sub(*offset);
                finder
                    .find(&self.text[from..])
                    .map(|skipped| from + skipped + offset)
                    .filter(|&found| found <= last_start)
            }
            (None, Some(first_bytes)) => self.text[start..]
                .iter()
                .position(|&byte| first_bytes[usize::from(byte)])
                .map(|skipped| start + skipped)
                .filter(|&found| found <= last_start),
            (None, None) => Some(start),
        }
    }

    #[inline]
    fn spend(&mut self, steps: usize) -> Result<()> {
        self.steps_left = self.steps_left.checked_sub(steps).ok_or(Error::TOO_HARD)?;
        Ok(())
    }

    /// Matches from one position, and returns the end. On failure the slots are as they were.
    fn run(&mut self, mut next: usize, mut position: usize, goal: Goal) -> Result<Option<usize>> {
        let base = self.scratch.stack.len();
        let mut longest = None;
        loop {
            if let Some(end) = self.advance(next, position)? {
                match goal {
                    Goal::EndingAt(wanted) if end != wanted => {}
                    Goal::Longest if end < self.text.len() => {
                        if longest < Some(end) {
                            longest = Some(end);
                            self.scratch.best_slots.clone_from(&self.scratch.slots);
                        }
                    }
                    _ => return Ok(Some(end)),
                }
            }
            let Some(resumed) = self.back_up(base)? else { break };
            (next, position) = resumed;
        }
        if longest.is_some() {
            std::mem::swap(&mut self.scratch.slots, &mut self.scratch.best_slots);
        }
        Ok(longest)
    }

    /// Follows one path until it matches or fails, noting the paths not taken.
    #[inline]
    fn advance(&mut self, mut next: usize, mut position: usize) -> Result<Option<usize>> {
        let (text, program) = (self.text, self.program);
        loop {
            self.spend(1)?;
            next += 1;
            let width = match &program.instructions[next - 1] {
                Instruction::Match => return Ok(Some(position)),
                Instruction::Byte(byte) => (text.get(position) == Some(byte)).then_some(1),
                Instruction::Literal(bytes) => {
                    (text.get(position) == bytes.first() && text[position..].starts_with(bytes)).then_some(bytes.len())
                }
                Instruction::Class(class) => class.width_at(text, position),
                Instruction::Anchor(anchor) => holds(*anchor, text, position, program.bytes).then_some(0),
                Instruction::SearchStart => (position == self.scratch.search_start).then_some(0),
                &Instruction::HasMatched { group, negated } => {
                    ((self.scratch.slots[2 * group + 1] != UNSET) != negated).then_some(0)
                }
                Instruction::Moved(slot) => (self.scratch.slots[*slot] != position).then_some(0),
                &Instruction::Run { ref class, min, max, greedy } => {
                    self.enter_run(class, (min, max), greedy, next, position)?
                }
                &Instruction::BackReference { group, ignore_case } => self.repeated(group, ignore_case, position)?,
                &Instruction::Split { first, second } => {
                    if self.scratch.stack.len() > MAX_STACK {
                        return Err(Error::TOO_HARD);
                    }
                    self.scratch.stack.push(Frame::Resume { next: second, position });
                    next = first;
                    continue;
                }
                &Instruction::Jump(target) => {
                    next = target;
                    continue;
                }
                &Instruction::Save(slot) => {
                    self.set_slot(slot, position);
                    continue;
                }
                Instruction::Skip => {
                    self.scratch.stack.push(Frame::Skip { position });
                    continue;
                }
                &Instruction::Call(subroutine) => {
                    next = self.call(subroutine, next)?;
                    continue;
                }
                Instruction::Return => {
                    let (after, caller) = self.scratch.calls[self.scratch.slots[program.call_slot]];
                    self.set_slot(program.call_slot, caller);
                    next = after;
                    continue;
                }
                &Instruction::Isolated { isolation, lengths, next: after } => {
                    self.isolation_depth += 1;
                    if self.isolation_depth > MAX_ISOLATION_DEPTH {
                        return Err(Error::TOO_HARD);
                    }
                    let width = self.isolated(isolation, lengths, std::mem::replace(&mut next, after), position)?;
                    self.isolation_depth -= 1;
                    width
                }
            };
            let Some(width) = width else { return Ok(None) };
            position += width;
        }
    }

    #[inline]
    fn set_slot(&mut self, slot: usize, value: usize) {
        let value = std::mem::replace(&mut self.scratch.slots[slot], value);
        self.scratch.stack.push(Frame::Restore { slot, value });
    }

    /// Returns the first instruction of the subroutine.
    fn call(&mut self, subroutine: usize, after: usize) -> Result<usize> {
        let (slot, index) = (self.program.call_slot, self.scratch.calls.len());
        if index > MAX_CALLS {
            return Err(Error::TOO_HARD);
        }
        self.scratch.calls.push((after, self.scratch.slots[slot]));
        self.set_slot(slot, index);
        Ok(self.program.subroutines[subroutine].1)
    }

    #[inline]
    fn enter_run(
        &mut self,
        class: &Class,
        (min, max): (usize, usize),
        greedy: bool,
        next: usize,
        start: usize,
    ) -> Result<Option<usize>> {
        let (floor, count) = take(class, self.text, start, min);
        let mut position = floor;
        if count == min && greedy {
            position = take(class, self.text, floor, max - min).0;
            if position > floor {
                self.scratch.stack.push(Frame::GiveBack { next, position, floor });
            }
        } else if count == min {
            self.scratch.stack.push(Frame::TakeMore { run: next - 1, position, left: max - min });
        }
        self.spend((position - start) / 4)?;
        Ok((count == min).then_some(position - start))
    }

    /// Undoes work until a path that has not been tried turns up.
    #[inline]
    fn back_up(&mut self, base: usize) -> Result<Option<(usize, usize)>> {
        while self.scratch.stack.len() > base
            && let Some(frame) = self.scratch.stack.pop()
        {
            match frame {
                Frame::Resume { next, position } => return Ok(Some((next, position))),
                Frame::Restore { slot, value } => self.scratch.slots[slot] = value,
                Frame::Skip { position } => {
                    self.scratch.skip_to = position;
                    self.forget_choices(base);
                }
                Frame::GiveBack { next, position: end, floor } => {
                    let found = self.shorter_end(next, floor, end);
                    self.spend((end - found.unwrap_or(floor)) / 4)?;
                    let Some(position) = found else { continue };
                    if position > floor {
                        self.scratch.stack.push(Frame::GiveBack { next, position, floor });
                    }
                    return Ok(Some((next, position)));
                }
                Frame::TakeMore { run, position, left } => {
                    if let Instruction::Run { class, .. } = &self.program.instructions[run]
                        && left > 0
                        && let Some(width) = class.width_at(self.text, position)
                    {
                        self.scratch.stack.push(Frame::TakeMore { run, position: position + width, left: left - 1 });
                        return Ok(Some((run + 1, position + width)));
                    }
                }
            }
        }
        Ok(None)
    }

    /// Forgets the paths not taken since `base`, but not how to undo their groups.
    fn forget_choices(&mut self, base: usize) {
        self.scratch.stack.extract_if(base.., |frame| !matches!(frame, Frame::Restore { .. })).for_each(drop);
    }

    /// The last place in `floor..end` where a run could stop and instruction `next` has a chance.
    fn shorter_end(&self, next: usize, floor: usize, end: usize) -> Option<usize> {
        let mut run = self.text[floor..end].iter();
        let following = self.program.instructions[next..].iter().find(|next| !matches!(next, Instruction::Save(_)));
        let offset = match following? {
            Instruction::Byte(wanted) => run.rposition(|byte| byte == wanted),
            Instruction::Literal(wanted) => run.rposition(|byte| Some(byte) == wanted.first()),
            _ => run.rposition(|byte| self.program.bytes || byte & 0xC0 != 0x80),
        };
        offset.map(|offset| floor + offset)
    }

    fn repeated(&mut self, group: usize, ignore_case: bool, position: usize) -> Result<Option<usize>> {
        let Some(earlier) = self.text.get(self.scratch.slots[2 * group]..self.scratch.slots[2 * group + 1]) else {
            return Ok(None);
        };
        let Some(here) = self.text[position..].get(..earlier.len()) else { return Ok(None) };
        self.spend(earlier.len() / 16)?;
        let lower = |bytes| std::str::from_utf8(bytes).map(str::to_lowercase).ok();
        let same = here == earlier
            || (ignore_case && here.eq_ignore_ascii_case(earlier))
            || (ignore_case && !here.is_ascii() && lower(here).is_some_and(|here| Some(here) == lower(earlier)));
        Ok(same.then_some(earlier.len()))
    }

    fn isolated(
        &mut self,
        isolation: Isolation,
        (fewest, most): (usize, usize),
        inner: usize,
        position: usize,
    ) -> Result<Option<usize>> {
        let base = self.scratch.stack.len();
        let mut end = None;
        if let (Isolation::Behind { .. }, [Instruction::Literal(wanted), Instruction::Match, ..]) =
            (isolation, &self.program.instructions[inner..])
        {
            end = self.text[..position].iter().rev().take(wanted.len()).eq(wanted.iter().rev()).then_some(position);
        } else if let Isolation::Behind { .. } = isolation {
            for length in fewest..=most.min(position) {
                end = self.run(inner, position - length, Goal::EndingAt(position))?;
                if end.is_some() {
                    break;
                }
            }
        } else {
            end = self.run(inner, position, Goal::First)?;
        }
        self.forget_choices(base);
        Ok(match isolation {
            Isolation::Atomic => end.map(|end| end - position),
            Isolation::Ahead { negated } | Isolation::Behind { negated } => (end.is_some() != negated).then_some(0),
        })
    }
}

/// Passes at most `most` members of a class; returns where that ends and how many there were.
#[inline]
fn take(class: &Class, text: &[u8], mut position: usize, most: usize) -> (usize, usize) {
    let mut count = 0;
    while count < most
        && let Some(width) = class.width_at(text, position)
    {
        position += width;
        count += 1;
    }
    (position, count)
}

#[inline]
pub fn next_character(text: &[u8], position: usize, bytes: bool) -> usize {
    match text.get(position) {
        Some(0xC2..) if !bytes => position + bstr::decode_utf8(&text[position..]).0.map_or(1, char::len_utf8),
        _ => position + 1,
    }
}

pub fn holds(anchor: Anchor, text: &[u8], position: usize, bytes: bool) -> bool {
    let (before, after) = text.split_at(position);
    let is_word = |byte: Option<&u8>, decode: &dyn Fn() -> Option<char>| match byte {
        Some(0x80..) if !bytes => decode().is_some_and(regex_syntax::is_word_character),
        byte => byte.is_some_and(is_word_byte),
    };
    let word_before = || is_word(before.last(), &|| bstr::decode_last_utf8(before).0);
    let word_after = || is_word(after.first(), &|| bstr::decode_utf8(after).0);
    match anchor {
        Anchor::TextStart => before.is_empty(),
        Anchor::TextEnd => after.is_empty(),
        Anchor::TextEndOrFinalNewline => matches!(after, [] | [b'\n']),
        Anchor::LineStart => matches!(before, [] | [.., b'\n']),
        Anchor::LineEnd => matches!(after, [] | [b'\n', ..]),
        Anchor::WordBoundary => word_before() != word_after(),
        Anchor::NotWordBoundary => word_before() == word_after(),
        Anchor::WordStart => !word_before() && word_after(),
        Anchor::WordEnd => word_before() && !word_after(),
        Anchor::NoWordBefore => !word_before(),
        Anchor::NoWordAfter => !word_after(),
    }
}
