//! Constraints on a call's arguments. A wrong type or a missing value fails every constraint that needs one.

mod describe;
mod evaluate;
mod implies;
mod parse;

use std::cmp::Ordering;

use regex::Regex;
use serde_json::{Number, Value};

use crate::{InvalidRule, UrlScope};

#[derive(Debug, Clone)]
pub(crate) enum Constraint {
    Compare(Comparison, Number),
    OneOf(Vec<Value>),
    NoneOf(Vec<Value>),
    StartsWith(String),
    EndsWith(String),
    Contains(String),
    /// The pattern as written, and compiled to match a whole string.
    Matches(String, Regex),
    Type(String),
    Length(Box<Constraint>),
    Exists(bool),
    Optional(Box<Constraint>),
    All(Vec<Constraint>),
    Any(Vec<Constraint>),
    Each(Box<Constraint>),
    Fields(Vec<(Path, Constraint)>),
    Only(Vec<String>),
    /// The names in an absolute directory path.
    Inside(Vec<String>),
    Url(UrlScope),
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Comparison {
    Below,
    AtMost,
    Above,
    AtLeast,
}

impl Comparison {
    fn holds(self, ordering: Ordering) -> bool {
        match self {
            Self::Below => ordering.is_lt(),
            Self::AtMost => ordering.is_le(),
            Self::Above => ordering.is_gt(),
            Self::AtLeast => ordering.is_ge(),
        }
    }
}

/// Keys and indexes joined by dots. `\.` is a dot in a key, and `.` alone is the value itself.
#[derive(Debug, Clone)]
pub(crate) struct Path {
    pub text: String,
    steps: Vec<String>,
}

impl Path {
    pub fn new(text: &str) -> Result<Self, InvalidRule> {
        let split = || text.replace("\\.", "\0").split('.').map(|step| step.replace('\0', ".")).collect();
        let steps: Vec<String> = if text == "." { Vec::new() } else { split() };
        if steps.iter().any(|step| step.is_empty() || step == "*") {
            return Err(InvalidRule::new(format!("{text:?} is not a path; for every element of a list, use `each`")));
        }
        Ok(Self { text: text.into(), steps })
    }

    pub fn find<'a>(&self, root: &'a Value) -> Option<&'a Value> {
        self.steps.iter().try_fold(root, |value, step| match value {
            Value::Array(items) => items.get(step.parse::<usize>().ok()?),
            other => other.get(step),
        })
    }

    /// The first value on the way that is neither absent nor something to step into.
    fn obstacle<'a>(&self, root: &'a Value) -> Option<&'a Value> {
        let mut value = root;
        for step in &self.steps {
            value = match (value, step.parse::<usize>()) {
                (Value::Object(fields), _) => fields.get(step)?,
                (Value::Array(items), Ok(index)) => items.get(index)?,
                (Value::Null, _) => return None,
                _ => return Some(value),
            };
        }
        None
    }
}

fn type_name(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

/// The names in an absolute path that has no `..`, and nothing that another system reads as one.
fn plain_absolute_path(path: &str) -> Option<impl Iterator<Item = &str>> {
    let names = path.strip_prefix('/')?.split('/').filter(|name| !matches!(*name, "" | "."));
    (!path.contains(['\0', '\\']) && names.clone().all(|name| name != "..")).then_some(names)
}
