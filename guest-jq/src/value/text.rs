//! Shared strings that can grow in place.
use std::ops::Deref;
use std::rc::Rc;

#[derive(Clone, Debug)]
pub enum Text {
    /// One allocation, which suits the many strings that never change.
    Fixed(Rc<str>),
    /// Has spare capacity, so that repeated appending is linear.
    Growing(Rc<String>),
}

impl Text {
    pub fn from_bytes(bytes: &[u8]) -> Text {
        match std::str::from_utf8(bytes) {
            Ok(text) => text.into(),
            Err(_) => String::from_utf8_lossy(bytes).into_owned().into(),
        }
    }

    pub(crate) fn append(&mut self, suffix: &str) {
        if let Text::Growing(shared) = self
            && let Some(text) = Rc::get_mut(shared)
        {
            text.push_str(suffix);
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
            Text::Growing(text) => text,
        }
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Text::Fixed(text.into())
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Text::Growing(Rc::new(text))
    }
}
