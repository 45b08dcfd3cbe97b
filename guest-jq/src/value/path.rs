//! Indexing, and reading, writing and deleting at a path.
use std::ops::Range;
use std::rc::Rc;

use super::{Object, Text, Value, compare};
use crate::error::{Result, Stop, check_stack};

const MAX_ARRAY_INDEX: usize = (1 << 29) - 1;
const MAX_PATH_LENGTH: usize = 10_000;

fn cannot_index(container: &Value, key: &Value) -> Stop {
    Stop::message(format!("Cannot index {} with {}", container.type_name(), key.describe()))
}

/// Counts a negative index from the end. None if it falls before the start, or is NaN.
fn resolve(index: f64, length: usize) -> Option<usize> {
    let whole = index as i64;
    let position = if whole < 0 { whole + length as i64 } else { whole };
    (position >= 0 && !index.is_nan()).then(|| usize::try_from(position).unwrap_or(usize::MAX))
}

fn slice_range(bounds: &Object, length: usize) -> Result<Range<usize>> {
    let bound = |name, default: usize| {
        let number = match bounds.get(name) {
            Some(Value::Null) => f64::NAN,
            bound => (bound.and_then(Value::as_number))
                .ok_or_else(|| Stop::message("Array/string slice indices must be integers"))?,
        };
        let number = if number < 0.0 { number + length as f64 } else { number };
        Ok(if number.is_nan() { default as f64 } else { number.clamp(0.0, length as f64) })
    };
    let start = bound("start", 0)? as usize;
    Ok(start..(bound("end", length)?.ceil() as usize).max(start))
}

/// `container[key]`, where a key of the form `{start, end}` is a slice.
pub fn index(container: &Value, key: &Value) -> Result<Value> {
    Ok(match (container, key) {
        (Value::Object(object), Value::String(name)) => object.get(name).cloned().unwrap_or_default(),
        (Value::Array(items), _) if let Some(number) = key.as_number() => {
            resolve(number, items.len()).and_then(|position| items.get(position)).cloned().unwrap_or_default()
        }
        (Value::Array(items), Value::Object(bounds)) => items[slice_range(bounds, items.len())?].to_vec().into(),
        (Value::String(text), Value::Object(bounds)) => slice_text(text, bounds)?.into(),
        (Value::Array(items), Value::Array(run)) if run.is_empty() || items.is_empty() => Vec::new().into(),
        (Value::Array(items), Value::Array(run)) => {
            let found = items.windows(run.len()).enumerate().filter(|(_, window)| *window == run.as_slice());
            found.map(|(position, _)| position.into()).collect()
        }
        (Value::Null, Value::String(_) | Value::Number(_) | Value::Decimal(_) | Value::Object(_)) => Value::Null,
        _ => return Err(cannot_index(container, key)),
    })
}

fn slice_text<'t>(text: &'t Text, bounds: &Object) -> Result<&'t str> {
    let range = slice_range(bounds, text.character_count())?;
    Ok(&text[text.offset_of(range.start)..text.offset_of(range.end)])
}

pub fn as_path(path: &Value) -> Result<&[Value]> {
    match path.as_array() {
        Some(keys) if keys.len() > MAX_PATH_LENGTH => Err(Stop::message("Path too deep")),
        Some(keys) => Ok(keys),
        None => Err(Stop::message("Path must be specified as an array")),
    }
}

pub fn get(root: &Value, path: &[Value]) -> Result<Value> {
    path.iter().try_fold(root.clone(), |value, key| index(&value, key))
}

fn existing_child<'v>(container: &'v mut Value, key: &Value) -> Option<&'v mut Value> {
    match (container, key) {
        (Value::Object(object), Value::String(name)) => Rc::make_mut(object).get_mut(name),
        (Value::Array(items), _) => {
            let position = resolve(key.as_number()?, items.len())?;
            Rc::make_mut(items).get_mut(position)
        }
        _ => None,
    }
}

/// Like `get`, but leaves null behind where it can, so that the value can be changed without a copy.
pub fn take(root: &mut Value, path: &[Value]) -> Result<Value> {
    match path.iter().try_fold(&mut *root, existing_child) {
        Some(slot) => Ok(std::mem::take(slot)),
        None => get(root, path),
    }
}

fn child_slot<'v>(container: &'v mut Value, key: &Value) -> Result<&'v mut Value> {
    if container.is_null() {
        match key {
            Value::String(_) => *container = Object::default().into(),
            Value::Number(_) | Value::Decimal(_) => *container = Vec::new().into(),
            _ => {}
        }
    }
    match (container, key, key.as_number()) {
        (Value::Object(object), Value::String(name), _) => Ok(Rc::make_mut(object).slot(name)),
        (Value::Array(_), _, Some(number)) if number.is_nan() => {
            Err(Stop::message("Cannot set array element at NaN index"))
        }
        (Value::Array(items), _, Some(number)) => {
            let position =
                resolve(number, items.len()).ok_or_else(|| Stop::message("Out of bounds negative array index"))?;
            let items = Rc::make_mut(items);
            if let Some(gap) = position.checked_sub(items.len()) {
                if position > MAX_ARRAY_INDEX || items.try_reserve(gap + 1).is_err() {
                    return Err(Stop::message("Array index too large"));
                }
                items.resize(position + 1, Value::Null);
            }
            Ok(&mut items[position])
        }
        (Value::Array(_), Value::Array(_), _) => Err(Stop::message("Cannot update field at array index of array")),
        (other, ..) => Err(cannot_index(other, key)),
    }
}

pub fn set(mut target: &mut Value, mut path: &[Value], value: Value) -> Result<()> {
    while let [key, rest @ ..] = path {
        if let Value::Object(bounds) = key {
            check_stack()?;
            let mut slice = index(target, key)?;
            set(&mut slice, rest, value)?;
            return set_slice(target, bounds, &slice);
        }
        target = child_slot(target, key)?;
        path = rest;
    }
    *target = value;
    Ok(())
}

fn set_slice(target: &mut Value, bounds: &Object, replacement: &Value) -> Result<()> {
    if target.is_null() {
        *target = Vec::new().into();
    }
    let Value::Array(items) = target else { return Err(Stop::message("Cannot update string slices")) };
    let range = slice_range(bounds, items.len())?;
    let replacement = replacement
        .as_array()
        .ok_or_else(|| Stop::message("A slice of an array can only be assigned another array"))?;
    Rc::make_mut(items).splice(range, replacement.iter().cloned());
    Ok(())
}

/// Deletes all `paths` at once: each refers to the value as it was before any deletion.
pub fn delete(root: &mut Value, paths: &[Value]) -> Result<()> {
    let mut paths: Vec<&Value> = paths.iter().collect();
    paths.sort_by(|left, right| compare(left, right));
    let keys = paths.iter().map(|path| match path {
        Value::Array(_) => as_path(path),
        other => Err(Stop::message(format!("Path must be specified as array, not {}", other.type_name()))),
    });
    let paths = keys.collect::<Result<Vec<_>>>()?;
    match paths.first() {
        None => {}
        Some([]) => *root = Value::Null,
        Some(_) => delete_sorted(root, &paths, 0)?,
    }
    Ok(())
}

/// Every path is longer than `depth`, and agrees with the others up to there.
fn delete_sorted(container: &mut Value, paths: &[&[Value]], depth: usize) -> Result<()> {
    check_stack()?;
    let mut doomed = Vec::new();
    for group in paths.chunk_by(|left, right| compare(&left[depth], &right[depth]).is_eq()) {
        let key = &group[0][depth..=depth];
        if group[0].len() == depth + 1 {
            doomed.push(&key[0]);
            continue;
        }
        let mut child = take(container, key)?;
        if !child.is_null() {
            delete_sorted(&mut child, group, depth + 1)?;
            set(container, key, child)?;
        }
    }
    if doomed.is_empty() { Ok(()) } else { delete_keys(container, &doomed) }
}

fn delete_keys(container: &mut Value, keys: &[&Value]) -> Result<()> {
    match container {
        Value::Null => {}
        Value::Object(object) => {
            if let Some(key) = keys.iter().find(|key| key.as_str().is_none()) {
                return Err(Stop::message(format!("Cannot delete {} field of object", key.type_name())));
            }
            Rc::make_mut(object).remove_all(keys.iter().filter_map(|key| key.as_str()));
        }
        Value::Array(items) => {
            let mut doomed = Vec::with_capacity(keys.len());
            for key in keys {
                if let Value::Object(bounds) = key {
                    doomed.push(slice_range(bounds, items.len())?);
                } else if let Some(number) = key.as_number() {
                    doomed.extend(resolve(number, items.len()).filter(|at| *at < items.len()).map(|at| at..at + 1));
                } else {
                    return Err(Stop::message(format!("Cannot delete {} element of array", key.type_name())));
                }
            }
            remove_ranges(&mut Rc::make_mut(items).0, doomed);
        }
        other => return Err(Stop::message(format!("Cannot delete fields from {}", other.type_name()))),
    }
    Ok(())
}

/// The ranges may overlap. Only the items between them are moved one by one.
fn remove_ranges(items: &mut Vec<Value>, mut ranges: Vec<Range<usize>>) {
    ranges.sort_unstable_by_key(|range| range.start);
    let Some(mut gap) = ranges.first().cloned() else { return };
    for range in ranges {
        while gap.end < range.start {
            items.swap(gap.start, gap.end);
            gap = gap.start + 1..gap.end + 1;
        }
        gap.end = gap.end.max(range.end);
    }
    items.drain(gap);
}
