//! One variable: its value and attributes.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::{Associative, Dynamic};
use crate::text::decimal;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Attributes: u16 {
        const INDEXED = 1;
        const ASSOCIATIVE = 1 << 1;
        const INTEGER = 1 << 2;
        const REFERENCE = 1 << 3;
        const READONLY = 1 << 4;
        const TRACED = 1 << 5;
        const EXPORTED = 1 << 6;
        const CAPITALISED = 1 << 7;
        const LOWER = 1 << 8;
        const UPPER = 1 << 9;
    }
}

impl Attributes {
    pub const ARRAY: Self = Self::INDEXED.union(Self::ASSOCIATIVE);
    pub const CASE: Self = Self::LOWER.union(Self::UPPER).union(Self::CAPITALISED);
    /// The letter of `declare` for each bit in turn.
    const LETTERS: &[u8] = b"aAinrtxclu";

    pub fn from_letter(letter: u8) -> Self {
        Self::LETTERS
            .iter()
            .position(|&other| other == letter)
            .map_or(Self::empty(), |bit| Self::from_bits_retain(1 << bit))
    }

    pub fn letters(self) -> Vec<u8> {
        Self::LETTERS.iter().copied().filter(|&letter| self.contains(Self::from_letter(letter))).collect()
    }
}

#[derive(Clone, Debug, Default)]
pub enum Value {
    /// Declared, but never assigned.
    #[default]
    Unset,
    Scalar(Vec<u8>),
    Indexed(BTreeMap<i64, Vec<u8>>),
    Associative(Box<Associative>),
}

/// An evaluated subscript.
#[derive(Clone, Debug)]
pub enum Key {
    Index(i64),
    Name(Vec<u8>),
}

impl Key {
    pub fn text(&self) -> Vec<u8> {
        match self {
            Self::Index(index) => decimal(*index),
            Self::Name(name) => name.clone(),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Variable {
    pub value: Value,
    pub attributes: Attributes,
    /// Set if the value is worked out at each use.
    pub dynamic: Option<Dynamic>,
    /// The depth of the function call or temporary assignment that it belongs to; 0 is global.
    pub scope: u32,
    /// It was assigned before a command's name, for that command alone.
    pub temporary: bool,
    /// Set if it is no real variable, but what a reference to part of an array gives.
    pub excerpt: Option<Excerpt>,
    /// The variable of the same name that it hides.
    pub(super) hidden: Option<Rc<Variable>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Excerpt {
    Element,
    /// `array[@]` or `array[*]`, as one string.
    List,
}

impl Variable {
    pub fn new(value: Value, attributes: Attributes) -> Self {
        Self { value, attributes, ..Self::default() }
    }

    pub fn excerpt(text: Vec<u8>, excerpt: Excerpt) -> Self {
        Self { value: Value::Scalar(text), excerpt: Some(excerpt), ..Self::default() }
    }

    #[inline]
    pub fn has(&self, attributes: Attributes) -> bool {
        self.attributes.intersects(attributes)
    }

    /// Makes it an array of the given kind, in which a scalar becomes element 0. An unset one stays unset.
    pub fn become_array(&mut self, kind: Attributes) {
        self.attributes |= kind;
        if let Value::Scalar(text) = &mut self.value {
            let text = std::mem::take(text);
            self.value = Value::empty_array(kind);
            *self.element_mut(&Key::Index(0)) = text;
        }
    }

    /// The element at `key`, made if need be. A negative index must have been resolved.
    pub fn element_mut(&mut self, key: &Key) -> &mut Vec<u8> {
        if !self.has(Attributes::ARRAY) {
            self.become_array(Attributes::INDEXED);
        }
        self.value.element_mut(key, self.attributes)
    }
}

impl Value {
    pub fn list(items: impl IntoIterator<Item = Vec<u8>>) -> Self {
        Self::Indexed((0..).zip(items).collect())
    }

    pub fn empty_array(kind: Attributes) -> Self {
        if kind.contains(Attributes::ASSOCIATIVE) {
            Self::Associative(Box::default())
        } else {
            Self::Indexed(BTreeMap::new())
        }
    }

    /// What `$name` gives.
    #[inline]
    pub fn scalar(&self) -> Option<&[u8]> {
        if let Self::Scalar(text) = self { Some(text) } else { self.element(&Key::Index(0)) }
    }

    pub fn element(&self, key: &Key) -> Option<&[u8]> {
        match (self, key) {
            (Self::Scalar(text), Key::Index(0)) => Some(text),
            (Self::Indexed(items), Key::Index(index)) => items.get(index).map(Vec::as_slice),
            (Self::Associative(items), Key::Name(name)) => items.get(name),
            (Self::Associative(items), _) => items.get(&key.text()),
            _ => None,
        }
    }

    fn element_mut(&mut self, key: &Key, kind: Attributes) -> &mut Vec<u8> {
        match (self, key) {
            (Self::Indexed(items), Key::Index(index)) => items.entry(*index).or_default(),
            (Self::Indexed(items), Key::Name(_)) => items.entry(0).or_default(),
            (Self::Associative(items), Key::Name(name)) => items.entry(name),
            (Self::Associative(items), _) => items.entry(&key.text()),
            (other, _) => {
                *other = Self::empty_array(kind);
                other.element_mut(key, kind)
            }
        }
    }

    pub fn count(&self) -> usize {
        match self {
            Self::Unset => 0,
            Self::Scalar(_) => 1,
            Self::Indexed(items) => items.len(),
            Self::Associative(items) => items.len(),
        }
    }

    /// One more than the highest index.
    pub fn end(&self) -> i64 {
        match self {
            Self::Indexed(items) => items.last_key_value().map_or(0, |(index, _)| index.saturating_add(1)),
            _ => self.count() as i64,
        }
    }

    /// Counts a negative index from the end; `None` if that is before the start.
    pub fn absolute(&self, key: Key) -> Option<Key> {
        match key {
            Key::Index(index @ ..0) if matches!(self, Self::Indexed(_)) && self.end() + index >= 0 => {
                Some(Key::Index(self.end() + index))
            }
            Key::Index(..0) => None,
            _ => Some(key),
        }
    }

    pub fn entries(&self) -> Vec<(Key, &[u8])> {
        match self {
            Self::Unset => Vec::new(),
            Self::Scalar(text) => vec![(Key::Index(0), text)],
            Self::Indexed(items) => items.iter().map(|(index, text)| (Key::Index(*index), &text[..])).collect(),
            Self::Associative(items) => items.in_order().map(|(key, text)| (Key::Name(key.to_vec()), text)).collect(),
        }
    }

    pub fn items(&self) -> Vec<Vec<u8>> {
        match self {
            Self::Indexed(items) => items.values().cloned().collect(),
            Self::Associative(items) => items.in_order().map(|(_, text)| text.to_vec()).collect(),
            _ => self.scalar().map(<[u8]>::to_vec).into_iter().collect(),
        }
    }
}
