//! Associative arrays, which list their keys in the order that gawk does.
use std::cell::RefCell;
use std::hash::BuildHasher;
use std::rc::Rc;

use hashbrown::{DefaultHashBuilder, HashTable};

use super::{Text, Value};

pub type SharedArray = Rc<RefCell<Array>>;

/// A subscript. Text that spells a 32-bit integer in the usual way is always held as the integer.
#[derive(Clone)]
pub enum Key {
    Integer(i32),
    Text(Text),
}

impl From<Text> for Key {
    #[inline]
    fn from(text: Text) -> Key {
        let (sign, digits) = match &*text {
            b"0" => return Key::Integer(0),
            digits @ [b'1'..=b'9', ..] => (1, digits),
            [b'-', digits @ ..] if matches!(digits, [b'1'..=b'9', ..]) => (-1, digits),
            _ => return Key::Text(text),
        };
        let add_digit =
            |sum: i32, byte: &u8| sum.checked_mul(10)?.checked_add(char::from(*byte).to_digit(10)? as i32 * sign);
        digits.iter().try_fold(0, add_digit).map_or(Key::Text(text), Key::Integer)
    }
}

impl From<&str> for Key {
    fn from(text: &str) -> Key {
        Text::from(text).into()
    }
}

impl From<usize> for Key {
    fn from(index: usize) -> Key {
        Key::Integer(index as i32)
    }
}

impl PartialEq for Key {
    #[inline]
    fn eq(&self, other: &Key) -> bool {
        match (self, other) {
            (Key::Integer(left), Key::Integer(right)) => left == right,
            (Key::Text(left), Key::Text(right)) => **left == **right,
            _ => false,
        }
    }
}

impl Key {
    pub fn to_text(&self) -> Text {
        match self {
            Key::Integer(integer) => itoa::Buffer::new().format(*integer).into(),
            Key::Text(text) => text.clone(),
        }
    }

    #[inline]
    fn hash(&self, hasher: &DefaultHashBuilder) -> u64 {
        spread(match self {
            Key::Integer(integer) => (*integer as u32).wrapping_mul(0x9e37_79b1).rotate_left(15),
            Key::Text(text) => hasher.hash_one(&**text) as u32,
        })
    }
}

/// The table takes bits from both ends of a 64-bit hash.
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

struct Entry {
    key: Key,
    value: Value,
    birth: u32,
    /// Kept so that growing the table need not visit every key's text.
    hash: u32,
}

#[derive(Default)]
pub struct Array {
    /// The elements 1, 2, 3 and so on, if they were made in that order; a deleted one is `None`.
    list: Vec<Option<Value>>,
    table: HashTable<Entry>,
    hasher: DefaultHashBuilder,
    count: usize,
    births: u32,
    /// gawk keeps integers apart, and in order, only if an array's first key is one.
    orders_integers: bool,
}

impl Array {
    pub fn count(&self) -> usize {
        self.count
    }

    #[inline]
    fn list_position(&self, key: &Key) -> Option<usize> {
        let Key::Integer(integer @ 1..) = key else { return None };
        Some(*integer as usize - 1).filter(|position| *position < self.list.len())
    }

    pub fn get(&self, key: &Key) -> Option<&Value> {
        match self.list_position(key) {
            Some(position) => self.list[position].as_ref(),
            None => self.table.find(key.hash(&self.hasher), |entry| entry.key == *key).map(|entry| &entry.value),
        }
    }

    /// The element, which is made if it is missing.
    pub fn slot(&mut self, key: &Key) -> &mut Value {
        if self.count == 0 {
            self.list.clear();
            self.orders_integers = matches!(key, Key::Integer(_));
        }
        if let Some(position) = self.list_position(key) {
            self.count += usize::from(self.list[position].is_none());
            return self.list[position].get_or_insert_default();
        }
        let hash = key.hash(&self.hasher);
        let table = match self.table.find_entry(hash, |entry| entry.key == *key) {
            Ok(found) => return &mut found.into_mut().value,
            Err(absent) => absent.into_table(),
        };
        self.count += 1;
        let key = match key {
            Key::Integer(integer) if self.orders_integers && *integer as usize == self.list.len() + 1 => {
                return self.list.push_mut(None).get_or_insert_default();
            }
            Key::Integer(_) => key.clone(),
            Key::Text(text) => Key::Text(text.clone().compacted()),
        };
        self.births = self.births.wrapping_add(1);
        let entry = Entry { key, value: Value::Unset, birth: self.births, hash: hash as u32 };
        &mut table.insert_unique(hash, entry, |entry| spread(entry.hash)).into_mut().value
    }

    pub fn set(&mut self, key: impl Into<Key>, value: Value) {
        *self.slot(&key.into()) = value;
    }

    pub fn remove(&mut self, key: &Key) {
        let was_there = match self.list_position(key) {
            Some(position) => self.list[position].take().is_some(),
            None => self.table.find_entry(key.hash(&self.hasher), |it| it.key == *key).map(|it| it.remove()).is_ok(),
        };
        self.count -= usize::from(was_there);
    }

    pub fn clear(&mut self) {
        self.list.clear();
        self.table.clear();
        self.count = 0;
    }

    /// Makes the array hold `values` under the keys 1, 2, 3 and so on.
    pub fn fill(&mut self, values: impl Iterator<Item = Value>) {
        self.clear();
        self.list.extend(values.map(Some));
        (self.count, self.orders_integers) = (self.list.len(), true);
    }

    /// Other keys come first, in hash order; then the integers from 0 up.
    pub fn keys(&self) -> Vec<Key> {
        let (mut integers, mut hashed) = (Vec::new(), Vec::new());
        for entry in &self.table {
            match entry.key {
                Key::Integer(integer) if self.orders_integers => integers.push(integer),
                _ => hashed.push(entry),
            }
        }
        integers.extend(self.list.iter().zip(1..).filter_map(|(value, integer)| value.as_ref().map(|_| integer)));
        integers.sort_unstable_by_key(|integer| (*integer >= 0, integer.unsigned_abs()));
        hashed.sort_unstable_by_key(|entry| entry.birth);
        in_chain_order(&hashed).chain(integers.into_iter().map(Key::Integer)).collect()
    }
}

/// Orders entries, given oldest first, as gawk's chained hash table would. The order is unspecified, yet
/// people compare outputs that show it.
fn in_chain_order(entries: &[&Entry]) -> impl Iterator<Item = Key> {
    const SIZES: [u32; 9] = [13, 127, 1021, 8191, 131_071, 1_048_573, 8_388_593, 16_777_213, 33_554_393];
    const CHAIN_LIMIT: usize = 11;
    let sdbm =
        |text: &[u8]| text.iter().fold(0u32, |hash, byte| hash.wrapping_mul(65_599).wrapping_add(*byte as i8 as u32));
    let mut placed: Vec<(u32, &Key)> = Vec::with_capacity(entries.len());
    for size in SIZES {
        let capacity = if Some(&size) == SIZES.last() { usize::MAX } else { size as usize * CHAIN_LIMIT - 1 };
        let newcomers = &entries[placed.len()..capacity.min(entries.len())];
        placed.extend(newcomers.iter().map(|entry| (sdbm(&entry.key.to_text()), &entry.key)));
        // Each entry goes to the front of its chain.
        placed.reverse();
        placed.sort_by_key(|(hash, _)| hash % size);
        if placed.len() == entries.len() {
            break;
        }
    }
    placed.into_iter().map(|(_, key)| key.clone())
}

/// A recursive function can nest arrays deeply, so they are not dropped recursively.
impl Drop for Array {
    fn drop(&mut self) {
        let mut pending = Vec::new();
        take_subarrays(self, &mut pending);
        while let Some(array) = pending.pop() {
            Rc::into_inner(array).into_iter().for_each(|array| take_subarrays(&mut array.into_inner(), &mut pending));
        }
    }
}

fn take_subarrays(array: &mut Array, pending: &mut Vec<SharedArray>) {
    for value in array.list.drain(..).flatten().chain(array.table.drain().map(|entry| entry.value)) {
        if let Value::Array(subarray) = value {
            pending.push(subarray);
        }
    }
}
