//! Where the groups of a match are, and how to walk from one match to the next.
use crate::engine::pausing::GaveUp;
use crate::{PausingSearch, Regex, Result};
use std::ops::Range;

pub(crate) const UNSET: usize = usize::MAX;

/// The positions of one match and its groups. Reuse one value, and searching allocates nothing.
#[derive(Clone, Debug, Default)]
pub struct Captures {
    pub(crate) slots: Vec<usize>,
}

impl Captures {
    /// Where a group matched, if it took part. Group 0 is the whole match.
    #[inline]
    pub fn get(&self, group: usize) -> Option<Range<usize>> {
        let &[start, end, ..] = self.slots.get(group.checked_mul(2)?..)? else { return None };
        (start <= end && end != UNSET).then_some(start..end)
    }

    /// What a group matched in `text`; empty if it took no part.
    #[inline]
    pub fn text<'t>(&self, text: &'t [u8], group: usize) -> &'t [u8] {
        self.get(group).and_then(|range| text.get(range)).unwrap_or_default()
    }
}

/// A walk over successive matches. As in sed and awk, an empty match right after another match is skipped.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cursor {
    position: usize,
    previous_end: Option<usize>,
}

impl Cursor {
    /// The next match in `text`, which must be the same at every call.
    #[inline]
    pub fn find(&mut self, regex: &Regex, text: &[u8]) -> Result<Option<Range<usize>>> {
        while let Some(found) = regex.find_at(text, self.position)? {
            if self.pass(regex, text, &found) {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    /// Like [`Cursor::find`], and awaits `pause` after every 16 KiB that it reads. `search` comes from `regex`.
    pub async fn find_pausing(
        &mut self,
        regex: &Regex,
        search: &mut PausingSearch,
        text: &[u8],
        pause: impl AsyncFn(),
    ) -> Result<Option<Range<usize>>> {
        loop {
            match search.find(text, self.position, &pause).await {
                Ok(Some(found)) if !self.pass(regex, text, &found) => {}
                Ok(found) => return Ok(found),
                Err(GaveUp) => return self.find(regex, text),
            }
        }
    }

    /// Like [`Cursor::find`], and also fills in `captures`.
    #[inline]
    pub fn captures(&mut self, regex: &Regex, text: &[u8], captures: &mut Captures) -> Result<Option<Range<usize>>> {
        while regex.captures_at(text, self.position, captures)?
            && let Some(found) = captures.get(0)
        {
            if self.pass(regex, text, &found) {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    /// Moves past a match, and says whether it counts.
    #[inline]
    fn pass(&mut self, regex: &Regex, text: &[u8], found: &Range<usize>) -> bool {
        let counts = !found.is_empty() || self.previous_end != Some(found.end);
        self.previous_end = Some(found.end);
        self.position = if found.is_empty() { regex.next_character(text, found.end) } else { found.end };
        counts
    }
}
