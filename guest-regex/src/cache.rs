//! The patterns used most recently, so that a loop compiles each of its patterns once.
use crate::{Flags, Regex, Result, Syntax};
use std::{cell::RefCell, rc::Rc};

const CAPACITY: usize = 32;
const LONGEST_KEPT: usize = 1024;

struct Entry {
    pattern: Box<[u8]>,
    syntax: Syntax,
    flags: Flags,
    regex: Rc<Regex>,
}

thread_local! {
    static RECENT: RefCell<Vec<Entry>> = const { RefCell::new(Vec::new()) };
}

impl Regex {
    /// Like [`Regex::new`], but shares the result with recent calls for the same pattern.
    pub fn cached(pattern: &[u8], syntax: Syntax, flags: Flags) -> Result<Rc<Regex>> {
        RECENT.with_borrow_mut(|recent| {
            let same = |entry: &Entry| *entry.pattern == *pattern && entry.syntax == syntax && entry.flags == flags;
            if let Some(index) = recent.iter().position(same) {
                recent[..=index].rotate_right(1);
                return Ok(recent[0].regex.clone());
            }
            let regex = Rc::new(Regex::new(pattern, syntax, flags)?);
            if pattern.len() <= LONGEST_KEPT {
                recent.truncate(CAPACITY - 1);
                recent.insert(0, Entry { pattern: pattern.into(), syntax, flags, regex: regex.clone() });
            }
            Ok(regex)
        })
    }
}
