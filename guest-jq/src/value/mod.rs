//! JSON values, shared by reference count and updated in place when nothing else holds them.
mod compare;
pub(crate) mod number;
mod object;
pub(crate) mod operators;
pub(crate) mod path;
mod text;

use std::cell::Cell;
use std::ops::{Deref, DerefMut};
use std::rc::Rc;

pub(crate) use compare::SortKey;
pub use compare::compare;
pub use number::Decimal;
pub use object::Object;
pub use text::Text;

use crate::error::{Result, Stop};

#[derive(Clone, Debug, Default)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Number(f64),
    /// A number whose spelling a double would lose, such as `1.10` or a 64-bit id.
    Decimal(Rc<Decimal>),
    String(Text),
    Array(Rc<Array>),
    Object(Rc<Object>),
}

#[derive(Clone, Debug, Default)]
pub struct Array(Vec<Value>);

impl Value {
    pub fn type_name(&self) -> &'static str {
        match self {
            Value::Null => "null",
            Value::Bool(_) => "boolean",
            Value::Number(_) | Value::Decimal(_) => "number",
            Value::String(_) => "string",
            Value::Array(_) => "array",
            Value::Object(_) => "object",
        }
    }

    pub fn is_truthy(&self) -> bool {
        !matches!(self, Value::Null | Value::Bool(false))
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Value::Null)
    }

    pub fn is_container(&self) -> bool {
        matches!(self, Value::Array(_) | Value::Object(_))
    }

    pub fn as_number(&self) -> Option<f64> {
        match self {
            Value::Number(number) => Some(*number),
            Value::Decimal(decimal) => Some(decimal.nearest()),
            _ => None,
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Value::String(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_array(&self) -> Option<&[Value]> {
        match self {
            Value::Array(items) => Some(items),
            _ => None,
        }
    }

    /// Invalid UTF-8 becomes U+FFFD, as in jq.
    pub fn from_bytes(bytes: &[u8]) -> Value {
        Value::String(Text::from_bytes(bytes))
    }

    pub fn object<'k>(entries: impl IntoIterator<Item = (&'k str, Value)>) -> Value {
        Object::from_entries(entries.into_iter().map(|(key, value)| (key.into(), value)).collect()).into()
    }

    /// The element or member value at a position, for either kind of container.
    pub fn child(&self, position: usize) -> Option<&Value> {
        match self {
            Value::Array(items) => items.get(position),
            Value::Object(object) => object.entries().get(position).map(|(_, value)| value),
            _ => None,
        }
    }

    /// The index or name of `child(position)`.
    pub fn child_key(&self, position: usize) -> Value {
        match self {
            Value::Object(object) => object.entries().get(position).map_or(Value::Null, |(key, _)| key.clone().into()),
            _ => position.into(),
        }
    }

    /// What `.[]` yields.
    pub(crate) fn children(&self) -> Result<impl Iterator<Item = &Value>> {
        if !self.is_container() {
            return Err(Stop::message(format!("Cannot iterate over {}", self.describe())));
        }
        Ok((0..).map_while(|position| self.child(position)))
    }

    pub fn to_json(&self) -> String {
        crate::json::to_string(self)
    }

    /// A string as it is, and anything else as JSON.
    pub fn to_text(&self) -> Text {
        match self {
            Value::String(text) => text.clone(),
            other => other.to_json().as_str().into(),
        }
    }

    /// The JSON text, cut short for an error message.
    pub(crate) fn abbreviated(&self) -> String {
        let json = self.to_json();
        if json.len() <= 29 {
            return json;
        }
        let closer = match self {
            Value::String(_) => "\"",
            Value::Array(_) => "]",
            Value::Object(_) => "}",
            _ => "",
        };
        format!("{}...{closer}", &json[..json.floor_char_boundary(26 - closer.len())])
    }

    pub(crate) fn describe(&self) -> String {
        format!("{} ({})", self.type_name(), self.abbreviated())
    }

    /// Whether both are the very same value, which is how jq decides that a path is still valid.
    pub(crate) fn is_identical(&self, other: &Value) -> bool {
        match (self, other) {
            (Value::Array(left), Value::Array(right)) => Rc::ptr_eq(left, right),
            (Value::Object(left), Value::Object(right)) => Rc::ptr_eq(left, right),
            (Value::String(left), Value::String(right)) => std::ptr::eq::<str>(&**left, &**right),
            _ => self == other,
        }
    }
}

impl From<bool> for Value {
    fn from(truth: bool) -> Self {
        Value::Bool(truth)
    }
}

impl From<f64> for Value {
    fn from(number: f64) -> Self {
        Value::Number(number)
    }
}

impl From<usize> for Value {
    fn from(count: usize) -> Self {
        Value::Number(count as f64)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Value::String(text.into())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Value::String(text.into())
    }
}

impl From<Text> for Value {
    fn from(text: Text) -> Self {
        Value::String(text)
    }
}

impl From<Vec<Value>> for Value {
    fn from(items: Vec<Value>) -> Self {
        Value::Array(Rc::new(Array(items)))
    }
}

impl From<Object> for Value {
    fn from(object: Object) -> Self {
        Value::Object(Rc::new(object))
    }
}

impl FromIterator<Value> for Value {
    fn from_iter<I: IntoIterator<Item = Value>>(items: I) -> Self {
        Vec::from_iter(items).into()
    }
}

impl Deref for Array {
    type Target = Vec<Value>;

    fn deref(&self) -> &Vec<Value> {
        &self.0
    }
}

impl DerefMut for Array {
    fn deref_mut(&mut self) -> &mut Vec<Value> {
        &mut self.0
    }
}

impl Drop for Array {
    fn drop(&mut self) {
        drop_children(self.0.drain(..));
    }
}

/// Drops a container's children, switching from recursion to a work list once the nesting is deep.
fn drop_children(children: impl Iterator<Item = Value>) {
    thread_local!(static DEPTH: Cell<u32> = const { Cell::new(0) });
    let depth = DEPTH.get();
    if depth < 32 {
        DEPTH.set(depth + 1);
        children.for_each(drop);
        DEPTH.set(depth);
        return;
    }
    let mut pending: Vec<Value> = children.collect();
    while let Some(mut value) = pending.pop() {
        match &mut value {
            Value::Array(array) => pending.extend(Rc::get_mut(array).into_iter().flat_map(|array| array.0.drain(..))),
            Value::Object(object) => pending.extend(Rc::get_mut(object).into_iter().flat_map(Object::drain_values)),
            _ => {}
        }
    }
}
