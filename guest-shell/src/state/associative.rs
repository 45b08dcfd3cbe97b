//! Associative arrays that list their keys in the order bash does, because scripts print them unsorted.
//!
//! That is the order of a chained hash table: by bucket, and the newest first within one.

use std::cmp::Reverse;

use hashbrown::HashMap;

const FIRST_BUCKETS: u32 = 1024;
/// More than any table that fits in memory has had.
const MAX_GROWTHS: u32 = 9;

#[derive(Clone, Debug, Default)]
pub struct Associative {
    /// Each value with the number of its insertion.
    entries: HashMap<Vec<u8>, (u64, Vec<u8>)>,
    insertions: u64,
    /// How often the table has grown fourfold.
    growths: u32,
}

/// 32-bit FNV-1 over signed bytes.
fn hash(key: &[u8]) -> u32 {
    key.iter().fold(2_166_136_261_u32, |hash, &byte| hash.wrapping_mul(16_777_619) ^ (byte as i8 as u32))
}

impl Associative {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn get(&self, key: &[u8]) -> Option<&[u8]> {
        self.entries.get(key).map(|(_, value)| &value[..])
    }

    pub fn entry(&mut self, key: &[u8]) -> &mut Vec<u8> {
        if self.len() >= 2 * self.buckets() as usize && !self.entries.contains_key(key) {
            self.grow();
        }
        self.insertions += 1;
        &mut self.entries.entry_ref(key).or_insert((self.insertions, Vec::new())).1
    }

    pub fn remove(&mut self, key: &[u8]) {
        self.entries.remove(key);
    }

    pub fn in_order(&self) -> impl Iterator<Item = (&[u8], &[u8])> {
        let mut entries: Vec<_> = self.entries.iter().collect();
        entries.sort_by_cached_key(|(key, (insertion, _))| (hash(key) % self.buckets(), Reverse(*insertion)));
        entries.into_iter().map(|(key, (_, value))| (&key[..], &value[..]))
    }

    /// An empty one whose table has grown as often as a saved one's had.
    pub fn grown(growths: u32) -> Self {
        Self { growths: growths.min(MAX_GROWTHS), ..Self::default() }
    }

    pub fn growths(&self) -> u32 {
        self.growths
    }

    /// The number of each entry's insertion, its key and its value, in no order.
    pub fn numbered(&self) -> impl Iterator<Item = (i64, &[u8], &[u8])> {
        self.entries.iter().map(|(key, (insertion, value))| (*insertion as i64, &key[..], &value[..]))
    }

    pub fn try_reserve(&mut self, more: usize) -> Option<()> {
        self.entries.try_reserve(more).ok()
    }

    /// Puts back an entry that [`Associative::numbered`] gave.
    pub fn insert_numbered(&mut self, insertion: i64, key: Vec<u8>, value: Vec<u8>) {
        if self.len() >= 2 * self.buckets() as usize {
            self.growths += 1;
        }
        let insertion = insertion.max(0).unsigned_abs();
        self.insertions = self.insertions.max(insertion);
        self.entries.insert(key, (insertion, value));
    }

    fn buckets(&self) -> u32 {
        FIRST_BUCKETS << (2 * self.growths)
    }

    /// Growing inserts each chain afresh, which reverses it.
    fn grow(&mut self) {
        self.growths += 1;
        self.entries.values_mut().for_each(|(insertion, _)| *insertion = self.insertions - *insertion);
    }
}
