//! Strings: slices of shared buffers.
use std::cell::{OnceCell, RefCell};
use std::ops::{Deref, Range};
use std::rc::Rc;

use guest_text::utf8::{self, Index};

/// 32-bit offsets keep a value to 16 bytes. Guest memory is no larger.
#[derive(Clone, Default)]
pub struct Text {
    buffer: Option<Rc<Buffer>>,
    start: u32,
    end: u32,
}

struct Buffer {
    bytes: Vec<u8>,
    is_ascii: OnceCell<bool>,
    index: OnceCell<Box<RefCell<Index>>>,
}

impl Text {
    /// The part of `range` that lies within the text.
    #[inline]
    pub fn slice(&self, range: Range<usize>) -> Text {
        let end = range.end.min((self.end - self.start) as usize) as u32;
        Text { buffer: self.buffer.clone(), start: self.start + (range.start as u32).min(end), end: self.start + end }
    }

    #[inline]
    pub fn skip(&mut self, count: usize) {
        self.start = (self.start + count as u32).min(self.end);
    }

    /// The text with the byte before it, if its buffer has one.
    pub fn widened(&self) -> Text {
        Text { start: self.start.saturating_sub(1), ..self.clone() }
    }

    pub fn character_count(&self) -> usize {
        let Some(buffer) = self.wide_buffer() else { return self.len() };
        self.characters_in(buffer).map_or_else(|| utf8::count(self), |(_, characters)| characters.len())
    }

    /// Up to `count` characters, after the first `skipped`.
    pub fn characters(&self, skipped: usize, count: usize) -> Text {
        let Some(buffer) = self.wide_buffer() else {
            return self.slice(skipped.min(self.len())..skipped.saturating_add(count));
        };
        let Some((index, all)) = self.characters_in(buffer) else {
            let start = utf8::offset_of(self, skipped);
            return self.slice(start..start + utf8::offset_of(&self[start..], count));
        };
        let offset = |characters: usize| {
            index.borrow_mut().offset_of(&buffer.bytes, all.start + characters.min(all.len())) - self.start as usize
        };
        self.slice(offset(skipped)..offset(skipped.saturating_add(count)))
    }

    /// The buffer, unless its characters are bytes. That answer is remembered.
    #[inline]
    fn wide_buffer(&self) -> Option<&Buffer> {
        self.buffer.as_deref().filter(|it| !it.is_ascii.get_or_init(|| it.bytes.is_ascii()))
    }

    /// Which of the buffer's characters a long text is, unless it begins or ends inside one.
    fn characters_in<'b>(&self, buffer: &'b Buffer) -> Option<(&'b RefCell<Index>, Range<usize>)> {
        let ends = [self.start as usize, self.end as usize];
        let may_be_inside = |&at: &usize| at > 0 && matches!(buffer.bytes.get(at), Some(0x80..0xC0));
        if self.len() < Index::WORTHWHILE || ends.iter().any(may_be_inside) {
            return None;
        }
        let index = buffer.index.get_or_init(Box::default);
        let [start, end] = ends.map(|at| index.borrow_mut().count_before(&buffer.bytes, at));
        Some((index, start..end))
    }

    /// The same text, without holding on to a much larger buffer.
    pub fn compacted(self) -> Text {
        match &self.buffer {
            Some(buffer) if buffer.bytes.len() > 2 * self.len() + 32 => Text::from(&*self),
            _ => self,
        }
    }

    /// Appends in place if nothing else shares the buffer.
    pub fn append(&mut self, suffix: &[u8]) {
        match self.buffer.as_mut().and_then(Rc::get_mut) {
            Some(buffer) if self.start == 0 && self.end as usize == buffer.bytes.len() => {
                buffer.bytes.extend_from_slice(suffix);
                buffer.is_ascii.get_mut().into_iter().for_each(|known| *known &= suffix.is_ascii());
                self.end = buffer.bytes.len() as u32;
            }
            _ => *self = [self, suffix].concat().into(),
        }
    }
}

impl Deref for Text {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        self.buffer.as_ref().map_or(&[], |buffer| &buffer.bytes[self.start as usize..self.end as usize])
    }
}

impl From<Vec<u8>> for Text {
    fn from(bytes: Vec<u8>) -> Text {
        let end = u32::try_from(bytes.len()).unwrap_or(u32::MAX);
        Text {
            buffer: Some(Rc::new(Buffer { bytes, is_ascii: OnceCell::new(), index: OnceCell::new() })),
            start: 0,
            end,
        }
    }
}

impl From<&[u8]> for Text {
    fn from(bytes: &[u8]) -> Text {
        if bytes.is_empty() { Text::default() } else { bytes.to_vec().into() }
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Text {
        text.as_bytes().into()
    }
}
