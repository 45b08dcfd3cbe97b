//! jq's total order on values. Containers are walked with a work list, so depth cannot overflow the stack.
use std::cmp::Ordering;
use std::rc::Rc;

use super::Value;

fn rank(value: &Value) -> u8 {
    match value {
        Value::Null => 0,
        Value::Bool(truth) => 1 + u8::from(*truth),
        Value::Number(_) | Value::Decimal(_) => 3,
        Value::String(_) => 4,
        Value::Array(_) => 5,
        Value::Object(_) => 6,
    }
}

/// Orders values for sorting: NaN is below every number and, to keep the order total, equal to itself.
#[inline]
pub fn compare(left: &Value, right: &Value) -> Ordering {
    order(left, right, Ordering::Equal)
}

/// Orders values as the operators do, for which `nan < nan`.
#[inline]
pub(super) fn compare_operands(left: &Value, right: &Value) -> Ordering {
    order(left, right, Ordering::Less)
}

#[inline]
fn order(left: &Value, right: &Value, two_nans: Ordering) -> Ordering {
    if left.is_container() && right.is_container() {
        order_containers(left, right, two_nans)
    } else {
        order_scalars(left, right, two_nans)
    }
}

fn order_scalars(left: &Value, right: &Value, two_nans: Ordering) -> Ordering {
    match (left, right) {
        (Value::String(left), Value::String(right)) => (**left).cmp(right),
        (Value::Decimal(left), Value::Decimal(right)) => left.compare(right),
        _ => match (left.as_number(), right.as_number()) {
            (Some(left), Some(right)) if left.is_nan() && right.is_nan() => two_nans,
            (Some(left), Some(right)) => left.partial_cmp(&right).unwrap_or(right.is_nan().cmp(&left.is_nan())),
            _ => rank(left).cmp(&rank(right)),
        },
    }
}

enum Pending<'v> {
    Pair(&'v Value, &'v Value),
    Rest(&'v [Value], &'v [Value]),
}

fn order_containers(left: &Value, right: &Value, two_nans: Ordering) -> Ordering {
    let mut pending = Vec::new();
    let mut next = Some(Pending::Pair(left, right));
    while let Some(step) = next.take().or_else(|| pending.pop()) {
        let ordering = match step {
            Pending::Pair(Value::Array(left), Value::Array(right)) => {
                next = Some(Pending::Rest(left, right));
                Ordering::Equal
            }
            Pending::Pair(Value::Object(left), Value::Object(right)) => {
                let (left, right) = (left.sorted_entries(), right.sorted_entries());
                pending.extend(left.iter().zip(&right).rev().map(|(left, right)| Pending::Pair(&left.1, &right.1)));
                left.iter().map(|entry| &*entry.0).cmp(right.iter().map(|entry| &*entry.0))
            }
            Pending::Pair(left, right) => order_scalars(left, right, two_nans),
            Pending::Rest([left, left_rest @ ..], [right, right_rest @ ..]) if left.is_container() => {
                pending.push(Pending::Rest(left_rest, right_rest));
                next = Some(Pending::Pair(left, right));
                Ordering::Equal
            }
            Pending::Rest([left, left_rest @ ..], [right, right_rest @ ..]) => {
                next = Some(Pending::Rest(left_rest, right_rest));
                order_scalars(left, right, two_nans)
            }
            Pending::Rest(left, right) => left.len().cmp(&right.len()),
        };
        if ordering.is_ne() {
            return ordering;
        }
    }
    Ordering::Equal
}

impl PartialEq for Value {
    fn eq(&self, other: &Value) -> bool {
        match (self, other) {
            (Value::String(left), Value::String(right)) => **left == **right,
            (Value::Array(left), Value::Array(right)) if Rc::ptr_eq(left, right) => true,
            (Value::Object(left), Value::Object(right)) if Rc::ptr_eq(left, right) => true,
            (Value::Array(left), Value::Array(right)) if left.len() != right.len() => false,
            (Value::Object(left), Value::Object(right)) if left.len() != right.len() => false,
            _ => compare_operands(self, other).is_eq(),
        }
    }
}

/// The list of a filter's outputs, with a digest of the first that settles most comparisons without a cache miss.
pub(crate) struct SortKey<'v> {
    outputs: &'v Value,
    digest: (u8, u64),
    /// Nothing is left to compare if the digests are equal.
    is_complete: bool,
}

impl<'v> SortKey<'v> {
    pub fn new(outputs: &'v Value) -> Self {
        let Some(first) = outputs.child(0) else { return SortKey { outputs, digest: (0, 0), is_complete: true } };
        let (bits, is_whole) = match first {
            Value::String(text) => {
                let mut start = [0; 8];
                start.iter_mut().zip(text.bytes()).for_each(|(slot, byte)| *slot = byte);
                (u64::from_be_bytes(start), text.len() < 8 && !text.ends_with('\0'))
            }
            _ if let Some(number) = first.as_number().filter(|number| !number.is_nan()) => {
                // Adding zero turns -0 into 0. Flipping bits makes the order of doubles that of integers.
                let bits = (number + 0.0).to_bits();
                (if number < 0.0 { !bits } else { bits | 1 << 63 }, matches!(first, Value::Number(_)))
            }
            _ => (0, matches!(first, Value::Null | Value::Bool(_))),
        };
        SortKey { outputs, digest: (rank(first) + 1, bits), is_complete: is_whole && outputs.child(1).is_none() }
    }

    pub fn compare(&self, other: &Self) -> Ordering {
        match self.digest.cmp(&other.digest) {
            Ordering::Equal if !(self.is_complete && other.is_complete) => compare(self.outputs, other.outputs),
            ordering => ordering,
        }
    }

    pub fn is_equal(&self, other: &Self) -> bool {
        self.digest == other.digest && ((self.is_complete && other.is_complete) || self.outputs == other.outputs)
    }
}
