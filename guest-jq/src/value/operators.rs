//! Arithmetic and comparison operators.
use std::rc::Rc;

use super::compare::compare_operands;
use super::{Object, Value, compare};
use crate::error::{Result, Stop, check_depth};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

impl Operator {
    pub fn apply(self, left: Value, right: Value) -> Result<Value> {
        match self {
            Operator::Add => add(left, right),
            Operator::Subtract => subtract(left, &right),
            Operator::Multiply => multiply(left, right),
            Operator::Divide => divide(&left, &right),
            Operator::Remainder => remainder(&left, &right),
            Operator::Equal => Ok((left == right).into()),
            Operator::NotEqual => Ok((left != right).into()),
            Operator::Less => Ok(compare_operands(&left, &right).is_lt().into()),
            Operator::LessOrEqual => Ok(compare_operands(&left, &right).is_le().into()),
            Operator::Greater => Ok(compare_operands(&left, &right).is_gt().into()),
            Operator::GreaterOrEqual => Ok(compare_operands(&left, &right).is_ge().into()),
        }
    }
}

fn numbers(left: &Value, right: &Value, complaint: &str) -> Result<(f64, f64)> {
    left.as_number().zip(right.as_number()).ok_or_else(|| Stop::about_pair(left, right, complaint))
}

pub fn add(mut left: Value, right: Value) -> Result<Value> {
    match (&mut left, &right) {
        (Value::Null, _) => return Ok(right),
        (_, Value::Null) => {}
        (Value::String(text), Value::String(suffix)) => text.append(suffix),
        (Value::Array(items), Value::Array(more)) => Rc::make_mut(items).extend_from_slice(more),
        (Value::Object(object), Value::Object(more)) => {
            let object = Rc::make_mut(object);
            more.entries().iter().for_each(|(key, value)| object.insert(key.clone(), value.clone()));
        }
        _ => return numbers(&left, &right, "cannot be added").map(|(left, right)| (left + right).into()),
    }
    Ok(left)
}

fn subtract(mut left: Value, right: &Value) -> Result<Value> {
    let (Value::Array(items), Value::Array(unwanted)) = (&mut left, right) else {
        return numbers(&left, right, "cannot be subtracted").map(|(left, right)| (left - right).into());
    };
    let mut unwanted: Vec<&Value> = unwanted.iter().collect();
    unwanted.sort_by(|left, right| compare(left, right));
    Rc::make_mut(items).retain(|item| unwanted.binary_search_by(|other| compare_operands(other, item)).is_err());
    Ok(left)
}

fn multiply(mut left: Value, right: Value) -> Result<Value> {
    if let (Value::Object(base), Value::Object(overlay)) = (&mut left, &right) {
        merge(Rc::make_mut(base), overlay, 0)?;
        return Ok(left);
    }
    match left.as_str().zip(right.as_number()).or(right.as_str().zip(left.as_number())) {
        Some((text, times)) => repeat(text, times),
        None => numbers(&left, &right, "cannot be multiplied").map(|(left, right)| (left * right).into()),
    }
}

fn merge(base: &mut Object, overlay: &Object, depth: usize) -> Result<()> {
    check_depth(depth, "Object merge")?;
    for (key, value) in overlay.entries() {
        match (base.slot(key), value) {
            (Value::Object(base), Value::Object(overlay)) => merge(Rc::make_mut(base), overlay, depth + 1)?,
            (slot, _) => *slot = value.clone(),
        }
    }
    Ok(())
}

fn repeat(text: &str, times: f64) -> Result<Value> {
    if times < 0.0 || times.is_nan() {
        return Ok(Value::Null);
    }
    let times = if text.is_empty() { 0 } else { times as usize };
    let mut repeated = String::new();
    let size = text.len().checked_mul(times).filter(|size| *size < i32::MAX as usize);
    if size.is_none_or(|size| repeated.try_reserve_exact(size).is_err()) {
        return Err(Stop::message("Repeat string result too long"));
    }
    repeated.extend(std::iter::repeat_n(text, times));
    Ok(repeated.into())
}

pub fn split(text: &str, separator: &str) -> Value {
    if text.is_empty() || separator.is_empty() {
        return text.chars().map(|character| Value::from(&*character.encode_utf8(&mut [0; 4]))).collect();
    }
    match separator.as_bytes() {
        [byte] => text.split(char::from(*byte)).map(Value::from).collect(),
        _ => text.split(separator).map(Value::from).collect(),
    }
}

fn divide(left: &Value, right: &Value) -> Result<Value> {
    if let (Value::String(text), Value::String(separator)) = (left, right) {
        return Ok(split(text, separator));
    }
    match numbers(left, right, "cannot be divided")? {
        (_, 0.0) => Err(Stop::about_pair(left, right, "cannot be divided because the divisor is zero")),
        (dividend, divisor) => Ok((dividend / divisor).into()),
    }
}

fn remainder(left: &Value, right: &Value) -> Result<Value> {
    let (dividend, divisor) = numbers(left, right, "cannot be divided (remainder)")?;
    if dividend.is_nan() || divisor.is_nan() {
        return Ok(f64::NAN.into());
    }
    if divisor as i64 == 0 {
        return Err(Stop::about_pair(left, right, "cannot be divided (remainder) because the divisor is zero"));
    }
    Ok(((dividend as i64).wrapping_rem(divisor as i64) as f64).into())
}

pub fn negate(value: &Value) -> Result<Value> {
    match value {
        Value::Number(number) => Ok((0.0 - number).into()),
        Value::Decimal(decimal) => Ok(decimal.with_sign(decimal.nearest().is_sign_positive())),
        other => Err(Stop::about(other, "cannot be negated")),
    }
}
