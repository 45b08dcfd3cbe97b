//! The current record, which is split into fields only as far as they are asked for.
use std::ops::Range;
use std::rc::Rc;

use guest_regex::{Error, Regex};
use guest_text::utf8;

use crate::value::{Text, Value};

/// How text divides into fields.
#[derive(Clone, Default)]
pub enum Splitter {
    #[default]
    Blanks,
    Byte(u8),
    Characters,
    Separator(Rc<Regex>),
    /// `FPAT`: the fields are what matches.
    Content(Rc<Regex>),
    /// `FIELDWIDTHS`: how many characters to skip, and then to take.
    Widths(Rc<[(usize, usize)]>),
    Csv,
}

/// The fields found so far in some text.
#[derive(Default)]
pub struct Fields {
    pub spans: Vec<Range<usize>>,
    /// Where the next field is looked for; None once all are found.
    next: Option<usize>,
}

fn is_blank(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n')
}

/// The length of the text before the first blank, found eight bytes at a time.
#[inline]
fn word_length(text: &[u8]) -> usize {
    const ONES: u64 = u64::MAX / 255;
    let mut length = 0;
    while let Some(bytes) = text[length..].first_chunk::<8>() {
        let word = u64::from_le_bytes(*bytes);
        let up_to_space = word.wrapping_sub(ONES * 0x21) & !word & (ONES * 0x80);
        length += up_to_space.trailing_zeros() as usize / 8;
        if up_to_space != 0 {
            break;
        }
    }
    length + text[length..].iter().take_while(|byte| !is_blank(byte)).count()
}

impl Fields {
    fn find_words(&mut self, text: &[u8], mut position: usize, wanted: usize) {
        while self.spans.len() < wanted && position < text.len() {
            let length = word_length(&text[position..]);
            if length > 0 {
                self.spans.push(position..position + length);
            }
            position += length + 1;
        }
        self.next = (position < text.len()).then_some(position);
    }

    pub fn restart(&mut self, text: &[u8]) {
        self.spans.clear();
        self.next = (!text.is_empty()).then_some(0);
    }

    /// Finds fields until there are `wanted`, or no more.
    pub fn find(&mut self, text: &[u8], splitter: &Splitter, wanted: usize) -> Result<(), Error> {
        while self.spans.len() < wanted
            && let Some(from) = self.next
        {
            let rest = &text[from..];
            let up_to = |separator: Option<Range<usize>>| match separator {
                Some(separator) => (Some(from..separator.start), Some(separator.end)),
                None => (Some(from..text.len()), None),
            };
            let span;
            (span, self.next) = match splitter {
                Splitter::Blanks => {
                    self.find_words(text, from, wanted);
                    break;
                }
                Splitter::Byte(separator) => {
                    up_to(rest.iter().position(|it| it == separator).map(|at| from + at..from + at + 1))
                }
                Splitter::Characters => {
                    let end = from + utf8::first_length(rest);
                    (Some(from..end), (end < text.len()).then_some(end))
                }
                Splitter::Separator(regex) => up_to(find_nonempty(regex, text, from)?),
                Splitter::Content(regex) => {
                    let mut found = regex.find_at(text, from)?;
                    // An empty match right after a field is only the start of a separator.
                    if found == Some(from..from) && !self.spans.is_empty() {
                        found = regex.find_at(text, regex.next_character(text, from))?;
                    }
                    (found.clone(), found.map(|field| field.end))
                }
                Splitter::Widths(widths) => match widths.get(self.spans.len()).filter(|_| !rest.is_empty()) {
                    None => (None, None),
                    Some((skip, take)) => {
                        let start = from + utf8::offset_of(rest, *skip);
                        let end = start + utf8::offset_of(&text[start..], *take);
                        (Some(start..end), Some(end))
                    }
                },
                Splitter::Csv => up_to(csv_comma(rest).map(|at| from + at..from + at + 1)),
            };
            self.spans.extend(span);
        }
        Ok(())
    }
}

pub fn find_nonempty(regex: &Regex, text: &[u8], mut from: usize) -> Result<Option<Range<usize>>, Error> {
    loop {
        match regex.find_at(text, from)? {
            Some(found) if found.is_empty() => from = regex.next_character(text, found.end),
            found => return Ok(found),
        }
    }
}

/// The comma that ends the first field. A quote closes a quoted field only before a comma or the end.
fn csv_comma(text: &[u8]) -> Option<usize> {
    if !text.starts_with(b"\"") {
        return memchr::memchr(b',', text);
    }
    let mut at = 1;
    loop {
        at += match text.get(at..)? {
            [b'"', b',', ..] => return Some(at + 1),
            [b'"', b'"', ..] => 2,
            _ => 1,
        };
    }
}

fn unquote(mut field: &[u8]) -> Text {
    let mut plain = Vec::with_capacity(field.len());
    loop {
        field = match field {
            [] | [b'"'] => return plain.into(),
            [byte @ b'"', b'"', rest @ ..] | [byte, rest @ ..] => {
                plain.push(*byte);
                rest
            }
        };
    }
}

impl Splitter {
    #[inline]
    pub fn field(&self, text: &Text, span: &Range<usize>) -> Value {
        let field = text.slice(span.clone());
        Value::Input(match self {
            Splitter::Csv if let [b'"', inner @ ..] = &*field => unquote(inner),
            _ => field,
        })
    }
}

#[derive(Default)]
pub struct Record {
    text: Text,
    splitter: Splitter,
    fields: Fields,
    /// All the fields, once one has been assigned to.
    assigned: Vec<Value>,
    is_assigned: bool,
    /// `text` has yet to be rebuilt from `assigned`.
    is_stale: bool,
    /// `$0` was given a string, so it does not compare as a number.
    pub is_string: bool,
}

impl Record {
    #[inline(always)]
    pub fn set_text(&mut self, text: Text, splitter: &Splitter) {
        self.fields.restart(&text);
        self.assigned.clear();
        self.is_string = false;
        (self.text, self.splitter, self.is_assigned, self.is_stale) = (text, splitter.clone(), false, false);
    }

    #[inline]
    pub fn text(&mut self, separator: &[u8], number_format: &[u8]) -> &Text {
        if std::mem::take(&mut self.is_stale) {
            let mut joined = Vec::with_capacity(self.text.len() + 16);
            for (position, field) in self.assigned.iter().enumerate() {
                joined.extend_from_slice(if position > 0 { separator } else { b"" });
                field.write(number_format, &mut joined);
            }
            self.text = joined.into();
        }
        &self.text
    }

    /// A field, counted from 1.
    #[inline]
    pub fn field(&mut self, index: usize) -> Result<Value, Error> {
        let field = if self.is_assigned {
            self.assigned.get(index - 1).cloned()
        } else {
            if self.fields.spans.len() < index {
                self.fields.find(&self.text, &self.splitter, index)?;
            }
            self.fields.spans.get(index - 1).map(|span| self.splitter.field(&self.text, span))
        };
        Ok(field.unwrap_or_else(empty_field))
    }

    pub fn count(&mut self) -> Result<usize, Error> {
        if self.is_assigned {
            return Ok(self.assigned.len());
        }
        self.fields.find(&self.text, &self.splitter, usize::MAX)?;
        Ok(self.fields.spans.len())
    }

    pub fn set_count(&mut self, count: usize) -> Result<(), Error> {
        if !self.is_assigned {
            self.count()?;
            self.assigned.extend(self.fields.spans.iter().map(|span| self.splitter.field(&self.text, span)));
        }
        self.assigned.resize_with(count, empty_field);
        (self.is_assigned, self.is_stale) = (true, true);
        Ok(())
    }

    pub fn set_field(&mut self, index: usize, value: Value) -> Result<(), Error> {
        let count = self.count()?;
        self.set_count(count.max(index))?;
        self.assigned[index - 1] = value;
        Ok(())
    }
}

fn empty_field() -> Value {
    Value::Input(Text::default())
}
