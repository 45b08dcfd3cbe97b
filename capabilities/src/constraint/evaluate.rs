//! Applies constraints to values.

use serde_json::Value;

use super::{Constraint, plain_absolute_path, type_name};
use crate::number::{compare, equal};

/// The part of the arguments that failed, and the constraint that it failed.
pub(crate) struct Violation<'a> {
    /// Innermost step first.
    steps: Vec<String>,
    pub value: Option<&'a Value>,
    /// `None` where the value is in the way of a path.
    pub constraint: Option<&'a Constraint>,
}

impl Violation<'_> {
    pub fn path(&self) -> String {
        self.steps.iter().rev().filter(|step| *step != ".").map(String::as_str).collect::<Vec<_>>().join(".")
    }

    fn under(mut self, step: impl ToString) -> Self {
        self.steps.push(step.to_string());
        self
    }
}

impl Constraint {
    /// Allocates nothing, so that going through many grants is quick.
    pub fn passes(&self, value: Option<&Value>) -> bool {
        match (self, value) {
            (Self::Exists(wanted), value) => *wanted == value.is_some_and(|value| !value.is_null()),
            (Self::Optional(constraint), value) => value.is_none_or(Value::is_null) || constraint.passes(value),
            (Self::All(constraints), value) => constraints.iter().all(|constraint| constraint.passes(value)),
            (Self::Any(constraints), value) => constraints.iter().any(|constraint| constraint.passes(value)),
            (Self::OneOf(choices), Some(value)) => choices.iter().any(|choice| equal(choice, value)),
            // Otherwise `"5"` or `[5]` would get past "not 5", to a handler that may read it as 5.
            (Self::NoneOf(refused), Some(value)) => {
                (refused.iter().all(Value::is_null) || refused.iter().any(|item| type_name(item) == type_name(value)))
                    && !refused.iter().any(|item| equal(item, value))
            }
            (Self::Compare(comparison, bound), Some(Value::Number(number))) => {
                compare(number, bound).is_some_and(|ordering| comparison.holds(ordering))
            }
            (Self::StartsWith(prefix), Some(Value::String(text))) => text.starts_with(prefix),
            (Self::EndsWith(suffix), Some(Value::String(text))) => text.ends_with(suffix),
            (Self::Contains(part), Some(Value::String(text))) => text.contains(part),
            (Self::Matches(_, regex), Some(Value::String(text))) => regex.is_match(text),
            (Self::Url(scope), Some(Value::String(text))) => scope.contains_text(text),
            (Self::Inside(directory), Some(Value::String(text))) => plain_absolute_path(text)
                .is_some_and(|mut names| directory.iter().all(|wanted| names.next() == Some(wanted))),
            (Self::Type(name), Some(value)) if name == "integer" => value.is_i64() || value.is_u64(),
            (Self::Type(name), Some(value)) => name == type_name(value),
            (Self::Length(constraint), Some(Value::String(text))) => {
                constraint.passes(Some(&text.chars().count().into()))
            }
            (Self::Length(constraint), Some(Value::Array(items))) => constraint.passes(Some(&items.len().into())),
            (Self::Each(constraint), Some(Value::Array(items))) => {
                items.iter().all(|item| constraint.passes(Some(item)))
            }
            (Self::Only(names), Some(Value::Object(fields))) => fields.keys().all(|key| names.contains(key)),
            (Self::Fields(fields), Some(object @ Value::Object(_))) => fields.iter().all(|(path, constraint)| {
                let found = path.find(object);
                constraint.passes(found) && (found.is_some() || path.obstacle(object).is_none())
            }),
            _ => false,
        }
    }

    /// Finds the reason for a failure.
    pub fn violation<'a>(&'a self, value: Option<&'a Value>) -> Option<Violation<'a>> {
        match (self, value) {
            _ if self.passes(value) => None,
            (Self::Optional(constraint), _) => constraint.violation(value),
            (Self::All(constraints), _) => constraints.iter().find_map(|constraint| constraint.violation(value)),
            (Self::Each(constraint), Some(Value::Array(items))) => {
                items.iter().enumerate().find_map(|(index, item)| Some(constraint.violation(Some(item))?.under(index)))
            }
            (Self::Fields(fields), Some(object @ Value::Object(_))) => fields.iter().find_map(|(path, constraint)| {
                let blocked =
                    || Some(Violation { steps: Vec::new(), value: Some(path.obstacle(object)?), constraint: None });
                Some(constraint.violation(path.find(object)).or_else(blocked)?.under(&path.text))
            }),
            (Self::Only(names), Some(Value::Object(fields))) => {
                let (key, extra) = fields.iter().find(|(key, _)| !names.contains(key))?;
                Some(Violation {
                    steps: vec![key.chars().take(80).collect()],
                    value: Some(extra),
                    constraint: Some(self),
                })
            }
            _ => Some(Violation { steps: Vec::new(), value, constraint: Some(self) }),
        }
    }
}
