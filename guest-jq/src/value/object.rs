//! Objects, which keep their keys in order of insertion.
use std::cell::OnceCell;
use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashTable};

use super::{Text, Value, drop_children};

/// Up to this many keys, a scan beats hashing.
const SCAN_LIMIT: usize = 16;

#[derive(Clone, Debug, Default)]
pub struct Object {
    entries: Vec<(Text, Value)>,
    index: Option<Box<Index>>,
}

#[derive(Clone, Debug, Default)]
struct Index {
    positions: HashTable<usize>,
    hasher: DefaultHashBuilder,
    /// The positions of removed entries. Closing each at once would make deleting in a loop quadratic.
    holes: Vec<usize>,
    without_holes: OnceCell<Vec<(Text, Value)>>,
}

impl Index {
    fn remaining(&self, entries: &[(Text, Value)]) -> Vec<(Text, Value)> {
        let mut is_kept = vec![true; entries.len()];
        self.holes.iter().for_each(|hole| is_kept[*hole] = false);
        entries.iter().zip(is_kept).filter(|(_, is_kept)| *is_kept).map(|(entry, _)| entry.clone()).collect()
    }

    fn add(&mut self, entries: &[(Text, Value)], position: usize) {
        let hash = |position: &usize| self.hasher.hash_one(&*entries[*position].0);
        self.positions.insert_unique(hash(&position), position, hash);
    }
}

impl Object {
    /// Of two entries with one key, the first gives the position and the last the value.
    pub fn from_entries(entries: Vec<(Text, Value)>) -> Object {
        let is_repeat = |position: usize| entries[..position].iter().any(|(key, _)| **key == *entries[position].0);
        if entries.len() <= SCAN_LIMIT && !(1..entries.len()).any(is_repeat) {
            return Object { entries, index: None };
        }
        let mut object = Object { entries: Vec::with_capacity(entries.len()), index: None };
        for (key, value) in entries {
            object.insert(key, value);
        }
        object
    }

    #[inline]
    pub fn entries(&self) -> &[(Text, Value)] {
        match &self.index {
            Some(index) if !index.holes.is_empty() => {
                index.without_holes.get_or_init(|| index.remaining(&self.entries))
            }
            _ => &self.entries,
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.entries.len() - self.index.as_ref().map_or(0, |index| index.holes.len())
    }

    pub fn sorted_entries(&self) -> Vec<&(Text, Value)> {
        let mut sorted: Vec<_> = self.entries().iter().collect();
        sorted.sort_unstable_by(|left, right| (*left.0).cmp(&right.0));
        sorted
    }

    fn position(&self, key: &str) -> Option<usize> {
        match &self.index {
            None => self.entries.iter().position(|(name, _)| **name == *key),
            Some(index) => index.positions.find(index.hasher.hash_one(key), |at| *self.entries[*at].0 == *key).copied(),
        }
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.position(key).map(|position| &self.entries[position].1)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Value> {
        self.prepare_to_change();
        self.position(key).map(|position| &mut self.entries[position].1)
    }

    /// The value under `key`, which is added as null if it is missing.
    pub fn slot(&mut self, key: &Text) -> &mut Value {
        self.prepare_to_change();
        let position = self.position(key).unwrap_or_else(|| self.push(key.clone(), Value::Null));
        &mut self.entries[position].1
    }

    pub fn insert(&mut self, key: Text, value: Value) {
        self.prepare_to_change();
        match self.position(&key) {
            Some(position) => self.entries[position].1 = value,
            None => _ = self.push(key, value),
        }
    }

    fn push(&mut self, key: Text, value: Value) -> usize {
        let position = self.entries.len();
        self.entries.push((key, value));
        match &mut self.index {
            Some(index) => index.add(&self.entries, position),
            None => self.rebuild_index(),
        }
        position
    }

    pub fn remove_all<'k>(&mut self, keys: impl Iterator<Item = &'k str>) {
        self.prepare_to_change();
        for key in keys {
            let Some(index) = &mut self.index else {
                self.entries.retain(|(name, _)| **name != *key);
                continue;
            };
            let hash = index.hasher.hash_one(key);
            if let Ok(found) = index.positions.find_entry(hash, |at| *self.entries[*at].0 == *key) {
                let position = found.remove().0;
                self.entries[position].1 = Value::Null;
                index.holes.push(position);
            }
        }
        if self.entries.len() > 2 * self.len() {
            self.close_holes();
        }
    }

    /// The copy without holes would go stale. Making it took as long as closing them does.
    #[inline]
    fn prepare_to_change(&mut self) {
        if self.index.as_ref().is_some_and(|index| index.without_holes.get().is_some()) {
            self.close_holes();
        }
    }

    #[cold]
    fn close_holes(&mut self) {
        let Some(index) = self.index.take() else { return };
        self.entries = index.remaining(&self.entries);
        self.rebuild_index();
    }

    fn rebuild_index(&mut self) {
        if self.entries.len() > SCAN_LIMIT {
            let mut index = Box::<Index>::default();
            (0..self.entries.len()).for_each(|position| index.add(&self.entries, position));
            self.index = Some(index);
        }
    }

    pub(super) fn drain_values(&mut self) -> impl Iterator<Item = Value> {
        self.index = None;
        self.entries.drain(..).map(|(_, value)| value)
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        drop_children(self.drain_values());
    }
}
