//! `asort`, `asorti` and `PROCINFO["sorted_in"]`.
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
    pub(super) async fn ordered_keys(&mut self, array: &SharedArray, order: &[u8]) -> Result<Vec<Key>> {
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
            sorted = self.sort_by_function(sorted, self.function_named(order)?).await?;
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
    pub(super) async fn sort_array(&mut self, of_indices: bool, arguments: &'p [Expression]) -> Result<usize> {
        let source = self.array_argument(&arguments[0])?;
        let destination = arguments.get(1).map_or(Ok(source.clone()), |array| self.array_argument(array))?;
        let default = if of_indices { "@ind_str_asc" } else { "@val_type_asc" };
        let order = arguments.get(2).map_or(Ok(default.into()), |order| self.text(order))?;
        let item = |key: Key| match of_indices {
            true => Value::String(key.to_text()),
            false => source.borrow().get(&key).cloned().unwrap_or_default(),
        };
        let items: Vec<Value> = self.ordered_keys(&source, &order).await?.into_iter().map(item).collect();
        let count = items.len();
        destination.borrow_mut().fill(items.into_iter());
        Ok(count)
    }

    /// A merge sort, which takes any comparison, however inconsistent.
    async fn sort_by_function<'e>(&mut self, entries: Vec<&'e Entry>, function: usize) -> Result<Vec<&'e Entry>> {
        if entries.len() < 2 {
            return Ok(entries);
        }
        let (left, right) = entries.split_at(entries.len() / 2);
        let left = Box::pin(self.sort_by_function(left.to_vec(), function)).await?;
        let right = Box::pin(self.sort_by_function(right.to_vec(), function)).await?;
        let (mut left, mut right, mut merged) = (&left[..], &right[..], Vec::with_capacity(entries.len()));
        while let ([first, ..], [second, ..]) = (left, right) {
            let side = if self.is_after(first, second, function).await? { &mut right } else { &mut left };
            merged.extend(side.split_off_first());
        }
        merged.extend(left.iter().chain(right));
        Ok(merged)
    }

    async fn is_after(&mut self, left: &Entry, right: &Entry, function: usize) -> Result<bool> {
        self.cx.tick(4).await;
        let frame = self.stack.len();
        for entry in [left, right] {
            self.stack.extend([Value::String(entry.index.clone()), entry.value.clone()]);
        }
        self.enter_function(function, frame, None)?;
        self.finish_nested().await?;
        Ok(self.returned.to_number() > 0.0)
    }
}
