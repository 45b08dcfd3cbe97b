//! What an attempt at a step has overwritten. Its buffers are reused, so a loop that fills it allocates nothing.

use std::ops::Range;

use crate::state::{Attributes, Key, Random, Value, Variables};
use crate::variables::MAX_REFERENCES;

#[derive(Default)]
pub struct UndoLog {
    writes: Vec<Write>,
    /// The names and texts of `writes`.
    bytes: Vec<u8>,
    random: Random,
}

struct Write {
    name: Range<usize>,
    /// Index 0 stands for a scalar too.
    key: Key,
    /// `None` if it was unset.
    old: Option<Range<usize>>,
}

impl UndoLog {
    #[inline]
    pub fn begin(&mut self, random: Random) {
        self.writes.clear();
        self.bytes.clear();
        self.random = random;
    }

    /// Remembers the value that is about to be replaced. Returns false for a reference to an element, whose subscript
    /// must not be evaluated an extra time.
    pub fn record<'a>(&mut self, variables: &'a Variables, mut name: &'a [u8], key: Option<&Key>) -> bool {
        let mut variable = variables.get(name);
        for _ in 0..MAX_REFERENCES {
            match variable.filter(|it| it.has(Attributes::REFERENCE)).and_then(|it| it.value.scalar()) {
                Some([.., b']']) => return false,
                Some(target) => (name, variable) = (target, variables.get(target)),
                None => break,
            }
        }
        let value = variable.map(|variable| &variable.value);
        let key = key.cloned().unwrap_or(Key::Index(0));
        // An assignment to a subscript before the start fails.
        let Some(key) = value.unwrap_or(&Value::Unset).absolute(key) else { return true };
        let old = value.and_then(|value| value.element(&key)).map(|text| self.keep(text));
        let name = self.keep(name);
        self.writes.push(Write { name, key, old });
        true
    }

    fn keep(&mut self, text: &[u8]) -> Range<usize> {
        self.bytes.extend_from_slice(text);
        self.bytes.len() - text.len()..self.bytes.len()
    }

    #[cold]
    pub fn undo(&mut self, variables: &mut Variables, random: &mut Random) {
        *random = self.random;
        for Write { name, key, old } in self.writes.drain(..).rev() {
            let variable = variables.entry(&self.bytes[name]);
            match (&mut variable.value, old.map(|old| self.bytes[old].to_vec()), key) {
                (Value::Unset, ..) => {}
                (scalar @ Value::Scalar(_), old, _) => *scalar = old.map_or(Value::Unset, Value::Scalar),
                (_, Some(old), key) => *variable.element_mut(&key) = old,
                (Value::Indexed(items), None, Key::Index(index)) => drop(items.remove(&index)),
                (Value::Indexed(_), None, Key::Name(_)) => {}
                (Value::Associative(items), None, key) => items.remove(&key.text()),
            }
        }
    }
}
