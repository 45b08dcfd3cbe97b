//! `asort`, `asorti` and `PROCINFO["sorted_in"]`.
use std::cmp::Ordering;

use super::{Interpreter, Result};
use crate::syntax::tree::Expression;
use crate::value::{Key, SharedArray, Text, Value};

/// An element, with what it is compared by worked out once.
struct Entry {
    key: Key,
    index: Text,
    value: Value,
    /// Numbers, then strings, then arrays.
    class: u8,
    number: f64,
    text: Text,
}

impl<'p> Interpreter<'p> {
    /// `order` is a name such as `@val_num_desc`, or that of a comparison function.
    pub(super) fn ordered_keys(&mut self, array: &SharedArray, order: &[u8]) -> Result<Vec<Key>> {
        let keys = array.borrow().keys();
        if order.is_empty() || order == b"@unsorted" {
            return Ok(keys);
        }
        let criterion = order.strip_suffix(b"_asc").or(order.strip_suffix(b"_desc")).unwrap_or_default();
        let entries: Vec<Entry> = keys.into_iter().map(|key| self.entry(array, key, criterion)).collect();
        let mut sorted: Vec<&Entry> = entries.iter().collect();
        if matches!(criterion, b"@ind_str" | b"@ind_num" | b"@val_str" | b"@val_num" | b"@val_type") {
            sorted.sort_by(|left, right| {
                let by_number = left.class.cmp(&right.class).then(left.number.total_cmp(&right.number));
                by_number
                    .then_with(|| self.compare_texts(&left.text, &right.text))
                    .then_with(|| left.index.cmp(&right.index))
            });
            if order.ends_with(b"_desc") {
                sorted.reverse();
            }
        } else {
            let function = self.function_named(order)?;
            merge_sort(&mut sorted, &mut |left, right| {
                let frame = self.stack.len();
                self.stack.extend(
                    [left, right].into_iter().flat_map(|it| [Value::String(it.index.clone()), it.value.clone()]),
                );
                Ok(self.enter(function, frame)?.to_number().partial_cmp(&0.0).unwrap_or(Ordering::Equal))
            })?;
        }
        Ok(sorted.into_iter().map(|entry| entry.key.clone()).collect())
    }

    fn entry(&self, array: &SharedArray, key: Key, criterion: &[u8]) -> Entry {
        let (index, value) = (key.to_text(), array.borrow().get(&key).cloned().unwrap_or_default());
        let subject = if criterion.starts_with(b"@ind") { Value::String(index.clone()) } else { value.clone() };
        let (class, number) = match (criterion, subject.numeric()) {
            _ if matches!(subject, Value::Array(_)) => (2, 0.0),
            (b"@ind_num" | b"@val_num", _) => (0, subject.to_number()),
            (b"@val_type", Some(number)) => (0, number),
            _ => (1, 0.0),
        };
        Entry { key, index, value, class, number, text: self.to_text(subject) }
    }

    /// `asort`, or `asorti` if `of_indices`.
    pub(super) fn sort_array(&mut self, of_indices: bool, arguments: &'p [Expression]) -> Result<usize> {
        let source = self.array_argument(&arguments[0])?;
        let destination = arguments.get(1).map_or(Ok(source.clone()), |array| self.array_argument(array))?;
        let default = if of_indices { "@ind_str_asc" } else { "@val_type_asc" };
        let order = arguments.get(2).map_or(Ok(default.into()), |order| self.text(order))?;
        let item = |key: Key| match of_indices {
            true => Value::String(key.to_text()),
            false => source.borrow().get(&key).cloned().unwrap_or_default(),
        };
        let items: Vec<Value> = self.ordered_keys(&source, &order)?.into_iter().map(item).collect();
        let count = items.len();
        destination.borrow_mut().fill(items.into_iter());
        Ok(count)
    }
}

/// The standard sort may panic on a comparison that is inconsistent, as a program's can be.
fn merge_sort<T: Copy>(items: &mut [T], compare: &mut impl FnMut(T, T) -> Result<Ordering>) -> Result<()> {
    if items.len() < 2 {
        return Ok(());
    }
    let (mut left, mut right) = (items[..items.len() / 2].to_vec(), items[items.len() / 2..].to_vec());
    merge_sort(&mut left, compare)?;
    merge_sort(&mut right, compare)?;
    let (mut left, mut right) = (left.as_slice(), right.as_slice());
    for slot in items {
        let takes_left = right.is_empty() || (!left.is_empty() && compare(left[0], right[0])?.is_le());
        let side = if takes_left { &mut left } else { &mut right };
        (*slot, *side) = (side[0], &side[1..]);
    }
    Ok(())
}
