//! Builtins on arrays, objects and paths.
use std::cmp::Ordering;
use std::rc::Rc;

use super::Table;
use crate::error::{Result, Stop, check_depth};
use crate::value::operators::add;
use crate::value::{Object, SortKey, Value, compare, path};

pub const TABLE: Table = &[
    ("type", 0, |_, input, _| Ok(input.type_name().into())),
    ("_is", 1, |_, input, [name, ..]| Ok((name.as_str() == Some(input.type_name())).into())),
    ("not", 0, |_, input, _| Ok((!input.is_truthy()).into())),
    ("length", 0, |_, input, _| length(&input)),
    ("keys", 0, |_, input, _| keys(&input).and_then(sort)),
    ("keys_unsorted", 0, |_, input, _| keys(&input)),
    ("has", 1, |_, input, [key, ..]| has(&input, key).map(Value::from)),
    ("contains", 1, |_, input, [part, ..]| checked_contains(&input, part).map(Value::from)),
    ("add", 0, |_, input, _| input.children()?.cloned().try_fold(Value::Null, add)),
    ("to_entries", 0, |_, input, _| to_entries(&input)),
    ("from_entries", 0, |_, input, _| from_entries(&input)),
    ("reverse", 0, |_, input, _| reverse(input)),
    ("flatten", 1, |_, input, [depth, ..]| flatten(&input, depth)),
    ("sort", 0, |_, input, _| sort(input)),
    ("unique", 0, |_, input, _| unique(input)),
    ("_sort_by", 1, |_, input, [keys, ..]| Ok(sorted_by(&input, keys)?.iter().map(|it| it.1.clone()).collect())),
    ("_group_by", 1, |_, input, [keys, ..]| group_by(&input, keys)),
    ("min", 0, |_, input, _| extreme(&input, &input, Ordering::is_lt)),
    ("max", 0, |_, input, _| extreme(&input, &input, Ordering::is_ge)),
    ("_min_by", 1, |_, input, [keys, ..]| extreme(&input, keys, Ordering::is_lt)),
    ("_max_by", 1, |_, input, [keys, ..]| extreme(&input, keys, Ordering::is_ge)),
    ("bsearch", 1, |_, input, [sought, ..]| binary_search(&input, sought)),
    ("indices", 1, |_, input, [sought, ..]| indices(&input, sought)),
    ("setpath", 2, |_, mut input, [keys, value, _]| {
        path::set(&mut input, path::as_path(keys)?, value.clone()).map(|()| input)
    }),
    ("delpaths", 1, |_, mut input, [paths, ..]| {
        let paths = paths.as_array().ok_or_else(|| Stop::message("Paths must be specified as an array"))?;
        path::delete(&mut input, paths).map(|()| input)
    }),
];

fn length(value: &Value) -> Result<Value> {
    Ok(match value {
        Value::Null => 0.into(),
        Value::Bool(_) => return Err(Stop::about(value, "has no length")),
        Value::Number(number) => number.abs().into(),
        Value::Decimal(decimal) => decimal.with_sign(false),
        Value::String(text) => text.character_count().into(),
        Value::Array(items) => items.len().into(),
        Value::Object(object) => object.len().into(),
    })
}

fn keys(value: &Value) -> Result<Value> {
    let children = value.children().map_err(|_| Stop::about(value, "has no keys"))?;
    Ok(children.enumerate().map(|(position, _)| value.child_key(position)).collect())
}

fn has(container: &Value, key: &Value) -> Result<bool> {
    match (container, key) {
        (Value::Null, _) => Ok(false),
        (Value::Object(object), Value::String(name)) => Ok(object.get(name).is_some()),
        (Value::Array(items), _) if let Some(index) = key.as_number() => Ok(index > -1.0 && index < items.len() as f64),
        _ => {
            Err(Stop::message(format!("Cannot check whether {} has a {} key", container.type_name(), key.type_name())))
        }
    }
}

fn checked_contains(whole: &Value, part: &Value) -> Result<bool> {
    if whole.type_name() != part.type_name() || whole.is_truthy() != part.is_truthy() {
        return Err(Stop::about_pair(whole, part, "cannot have their containment checked"));
    }
    contains(whole, part, 0)
}

fn contains(whole: &Value, part: &Value, depth: usize) -> Result<bool> {
    check_depth(depth, "Containment check")?;
    let first_that = |wanted: bool| move |result: &Result<bool>| !matches!(result, Ok(found) if *found != wanted);
    match (whole, part) {
        (Value::String(whole), Value::String(part)) => Ok(whole.contains(&**part)),
        (Value::Array(whole), Value::Array(part)) => {
            let in_any = |part| {
                whole.iter().map(|whole| contains(whole, part, depth + 1)).find(first_that(true)).unwrap_or(Ok(false))
            };
            part.iter().map(in_any).find(first_that(false)).unwrap_or(Ok(true))
        }
        (Value::Object(whole), Value::Object(part)) => {
            let members = part
                .entries()
                .iter()
                .map(|(key, part)| whole.get(key).map_or(Ok(false), |it| contains(it, part, depth + 1)));
            members.into_iter().find(first_that(false)).unwrap_or(Ok(true))
        }
        _ => Ok(whole == part),
    }
}

fn to_entries(container: &Value) -> Result<Value> {
    let (key_name, value_name) = (crate::Text::from("key"), crate::Text::from("value"));
    let entry = |(key, value): (&Value, &Value)| {
        Object::from_entries(vec![(key_name.clone(), key.clone()), (value_name.clone(), value.clone())]).into()
    };
    Ok(keys(container)?.children()?.zip(container.children()?).map(entry).collect())
}

fn from_entries(entries: &Value) -> Result<Value> {
    let mut object = Object::default();
    for entry in entries.children()? {
        let Value::Object(fields) = entry else {
            path::index(entry, &"key".into())?;
            return Err(Stop::message("Cannot use null (null) as object key"));
        };
        let key = ["key", "Key", "name", "Name"].iter().filter_map(|name| fields.get(name)).find(|key| key.is_truthy());
        let value = fields.get("value").or_else(|| fields.get("Value")).cloned().unwrap_or_default();
        match key.cloned().unwrap_or_default() {
            Value::String(key) => object.insert(key, value),
            other => return Err(Stop::message(format!("Cannot use {} as object key", other.describe()))),
        }
    }
    Ok(object.into())
}

fn reverse(mut value: Value) -> Result<Value> {
    if let Value::Array(items) = &mut value {
        Rc::make_mut(items).reverse();
        return Ok(value);
    }
    match length(&value)?.as_number() {
        Some(length @ 1.0..) => path::index(&value, &(length - 1.0).into()),
        _ => Ok(Vec::new().into()),
    }
}

fn flatten(container: &Value, depth: &Value) -> Result<Value> {
    let depth = depth.as_number().filter(|depth| *depth >= 0.0);
    let depth = depth.ok_or_else(|| Stop::message("flatten depth must not be negative"))?;
    let (mut flat, mut open) = (Vec::new(), vec![container.children()?]);
    while let Some(innermost) = open.last_mut() {
        match innermost.next() {
            None => _ = open.pop(),
            Some(nested @ Value::Array(_)) if ((open.len() - 1) as f64) < depth => open.push(nested.children()?),
            Some(leaf) => flat.push(leaf.clone()),
        }
    }
    Ok(flat.into())
}

fn sort(mut value: Value) -> Result<Value> {
    match &mut value {
        Value::Array(items) => Rc::make_mut(items).sort_by(compare),
        other => return Err(Stop::about(other, "cannot be sorted, as it is not an array")),
    }
    Ok(value)
}

fn unique(value: Value) -> Result<Value> {
    let mut value = sort(value)?;
    if let Value::Array(items) = &mut value {
        Rc::make_mut(items).dedup();
    }
    Ok(value)
}

/// Pairs of key and item, in order of key.
fn sorted_by<'v>(items: &'v Value, keys: &'v Value) -> Result<Vec<(SortKey<'v>, &'v Value)>> {
    let (Some(items), Some(keys)) = (items.as_array(), keys.as_array()) else {
        return Err(Stop::about_pair(items, keys, "cannot be sorted, as they are not both arrays"));
    };
    let mut pairs: Vec<_> = keys.iter().map(SortKey::new).zip(items).collect();
    pairs.sort_by(|left, right| left.0.compare(&right.0));
    Ok(pairs)
}

fn group_by(items: &Value, keys: &Value) -> Result<Value> {
    let pairs = sorted_by(items, keys)?;
    let groups = pairs.chunk_by(|left, right| left.0.is_equal(&right.0));
    Ok(groups.map(|group| group.iter().map(|pair| pair.1.clone()).collect()).collect())
}

fn extreme(items: &Value, keys: &Value, beats: fn(Ordering) -> bool) -> Result<Value> {
    let (Some(items), Some(keys)) = (items.as_array(), keys.as_array()) else {
        return Err(Stop::about_pair(items, keys, "cannot be iterated over"));
    };
    let best = keys.iter().zip(items).reduce(|best, next| if beats(compare(next.0, best.0)) { next } else { best });
    Ok(best.map(|(_, item)| item.clone()).unwrap_or_default())
}

fn binary_search(items: &Value, sought: &Value) -> Result<Value> {
    let items = items.as_array().ok_or_else(|| Stop::about(items, "cannot be searched from"))?;
    // Plain bisection, so that among equal items the same one is found as in jq.
    let (mut low, mut high) = (0, items.len());
    while low < high {
        let middle = low.midpoint(high);
        match compare(&items[middle], sought) {
            Ordering::Equal => return Ok(middle.into()),
            Ordering::Less => low = middle + 1,
            Ordering::Greater => high = middle,
        }
    }
    Ok((-1.0 - low as f64).into())
}

fn indices(haystack: &Value, sought: &Value) -> Result<Value> {
    match (haystack, sought) {
        (Value::String(_), Value::String(_)) => super::strings::indices(haystack, sought),
        (Value::Array(_), other) if other.as_array().is_none() => path::index(haystack, &vec![other.clone()].into()),
        _ => path::index(haystack, sought),
    }
}
