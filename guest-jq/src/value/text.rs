//! Shared strings that can grow in place.
use std::cell::RefCell;
use std::ops::Deref;
use std::rc::Rc;

use guest_text::utf8::{self, Index};

#[derive(Clone, Debug)]
pub enum Text {
    /// One allocation, which suits the many strings that never change.
    Fixed(Rc<str>),
    /// Has spare capacity, so that repeated appending is linear. Every long string is of this kind.
    Growing(Rc<Buffer>),
}

#[derive(Debug)]
pub struct Buffer {
    text: String,
    index: RefCell<Index>,
}

impl Text {
    pub fn from_bytes(bytes: &[u8]) -> Text {
        match std::str::from_utf8(bytes) {
            Ok(text) => text.into(),
            Err(_) => String::from_utf8_lossy(bytes).into_owned().into(),
        }
    }

    pub(crate) fn character_count(&self) -> usize {
        let Some(index) = self.index() else { return self.chars().count() };
        index.borrow_mut().count_before(self.as_bytes(), self.len())
    }

    /// The byte offset after the first `count` characters.
    pub(crate) fn offset_of(&self, count: usize) -> usize {
        let Some(index) = self.index() else { return utf8::offset_of(self.as_bytes(), count) };
        index.borrow_mut().offset_of(self.as_bytes(), count)
    }

    fn index(&self) -> Option<&RefCell<Index>> {
        match self {
            Text::Growing(buffer) if buffer.text.len() >= Index::WORTHWHILE => Some(&buffer.index),
            _ => None,
        }
    }

    pub(crate) fn append(&mut self, suffix: &str) {
        if let Text::Growing(shared) = self
            && let Some(buffer) = Rc::get_mut(shared)
        {
            buffer.text.push_str(suffix);
        } else {
            *self = [&**self, suffix].concat().into();
        }
    }
}

impl Deref for Text {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        match self {
            Text::Fixed(text) => text,
            Text::Growing(buffer) => &buffer.text,
        }
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        if text.len() < Index::WORTHWHILE { Text::Fixed(text.into()) } else { text.to_owned().into() }
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Text::Growing(Rc::new(Buffer { text, index: RefCell::default() }))
    }
}
