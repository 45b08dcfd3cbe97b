//! Tells a save where to look, so that it visits only what has changed.

use std::cell::Cell;
use std::rc::Rc;

/// Stands for a page of a directory, or for a directory. Whatever is above a changed one has changed too.
///
/// A write to `/workspace/a/b` changes the page that lists `b`, the directory `a`, the page that lists `a`, and
/// `/workspace`.
#[derive(Default)]
pub(crate) struct Mark {
    is_saved: Cell<bool>,
    above: Cell<Option<Rc<Mark>>>,
}

impl Mark {
    pub fn saved(above: Option<Rc<Self>>) -> Rc<Self> {
        Rc::new(Self { is_saved: Cell::new(true), above: Cell::new(above) })
    }

    pub fn is_saved(&self) -> bool {
        self.is_saved.get()
    }

    pub fn set_saved(&self) {
        self.is_saved.set(true);
    }

    pub fn put_under(&self, above: Rc<Self>) {
        self.above.set(Some(above));
    }

    pub fn set_changed(self: &Rc<Self>) {
        let marks = std::iter::successors(Some(self.clone()), |mark| mark.above.take());
        marks.for_each(|mark| mark.is_saved.set(false));
    }
}
