//! Objects, which keep their keys in order of insertion.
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
}

impl Index {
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

    pub fn entries(&self) -> &[(Text, Value)] {
        &self.entries
    }

    pub fn sorted_entries(&self) -> Vec<&(Text, Value)> {
        let mut sorted: Vec<_> = self.entries.iter().collect();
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
        self.position(key).map(|position| &mut self.entries[position].1)
    }

    /// The value under `key`, which is added as null if it is missing.
    pub fn slot(&mut self, key: &Text) -> &mut Value {
        let position = self.position(key).unwrap_or_else(|| self.push(key.clone(), Value::Null));
        &mut self.entries[position].1
    }

    pub fn insert(&mut self, key: Text, value: Value) {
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
        let mut doomed: Vec<usize> = keys.filter_map(|key| self.position(key)).collect();
        if doomed.is_empty() {
            return;
        }
        doomed.sort_unstable();
        doomed.dedup();
        let mut positions = 0..;
        self.entries.retain(|_| positions.next().is_some_and(|position| doomed.binary_search(&position).is_err()));
        if let Some(index) = &mut self.index {
            index
                .positions
                .retain(|position| doomed.binary_search(position).map_err(|gone| *position -= gone).is_err());
        }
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
