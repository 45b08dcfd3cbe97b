//! Counts characters for `${#name}` and `${name:offset:length}`, which loops apply to one long value again and again.

use std::cell::RefCell;
use std::rc::{Rc, Weak};

use guest_text::utf8::{self, Index};

use crate::state::Variable;
use crate::variables::Text;

thread_local! {
    /// The latest first. `Rc::make_mut` moves a variable away from its weak references, so none here can be stale.
    static RECENT: RefCell<[(Weak<Variable>, Index); 4]> = RefCell::default();
}

fn with_index(text: &Text, ask: impl FnOnce(&mut Index) -> usize) -> Option<usize> {
    let Text::Of(variable) = text else { return None };
    (text.len() >= Index::WORTHWHILE).then_some(())?;
    RECENT.with_borrow_mut(|recent| {
        let found = recent.iter().position(|(known, _)| known.as_ptr() == Rc::as_ptr(variable));
        let last = found.unwrap_or(recent.len() - 1);
        recent[..=last].rotate_right(1);
        if found.is_none() {
            // A value that changes between uses would never repay an index, so that waits for a second use.
            recent[0] = (Rc::downgrade(variable), Index::default());
        }
        found.map(|_| ask(&mut recent[0].1))
    })
}

pub fn count(text: &Text) -> usize {
    with_index(text, |index| index.count_before(text, text.len())).unwrap_or_else(|| utf8::count(text))
}

pub fn offset_of(text: &Text, count: usize) -> usize {
    with_index(text, |index| index.offset_of(text, count)).unwrap_or_else(|| utf8::offset_of(text, count))
}
