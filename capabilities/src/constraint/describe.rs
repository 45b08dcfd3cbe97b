//! Says in plain words what a constraint allows.

use std::fmt::{self, Display, Formatter};

use serde_json::Value;

use super::{Comparison, Constraint};

fn joined<T: Display>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

fn quoted(text: &str) -> Value {
    text.into()
}

impl Display for Constraint {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Compare(Comparison::Below, bound) => write!(out, "a number below {bound}"),
            Self::Compare(Comparison::AtMost, bound) => write!(out, "a number of at most {bound}"),
            Self::Compare(Comparison::Above, bound) => write!(out, "a number above {bound}"),
            Self::Compare(Comparison::AtLeast, bound) => write!(out, "a number of at least {bound}"),
            Self::OneOf(choices) if choices.len() == 1 => write!(out, "exactly {}", joined(choices, "")),
            Self::OneOf(choices) => write!(out, "one of {}", joined(choices, ", ")),
            Self::NoneOf(refused) => write!(out, "a value of the same type other than {}", joined(refused, ", ")),
            Self::StartsWith(prefix) => write!(out, "a string that starts with {}", quoted(prefix)),
            Self::EndsWith(suffix) => write!(out, "a string that ends with {}", quoted(suffix)),
            Self::Contains(part) => write!(out, "a string that contains {}", quoted(part)),
            Self::Matches(pattern, _) => write!(out, "a string that wholly matches /{pattern}/"),
            Self::Type(name) => write!(out, "a value of type {name}"),
            Self::Length(constraint) => write!(out, "a string or list whose length is {constraint}"),
            Self::Exists(true) => write!(out, "any value but null"),
            Self::Exists(false) => write!(out, "no value"),
            Self::Optional(constraint) => write!(out, "no value, or {constraint}"),
            Self::All(constraints) => write!(out, "{}", joined(constraints, " and ")),
            Self::Any(constraints) => write!(out, "either ({})", joined(constraints, ") or (")),
            Self::Each(constraint) => write!(out, "a list in which each item is {constraint}"),
            Self::Fields(_) => write!(out, "an object in which {}", self.clauses().join(", and ")),
            Self::Only(names) => write!(out, "an object with no keys but [{}]", joined(names, ", ")),
            Self::Inside(names) => write!(out, "an absolute path inside /{}, without `..`", joined(names, "/")),
            Self::Url(scope) => write!(out, "a URL under {scope}"),
        }
    }
}

impl Constraint {
    /// One clause for each field that is tested.
    pub fn clauses(&self) -> Vec<String> {
        let Self::Fields(fields) = self else { return Vec::new() };
        let subject = |path: &str| if path == "." { "the whole".into() } else { path.to_owned() };
        fields.iter().map(|(path, constraint)| format!("{} is {constraint}", subject(&path.text))).collect()
    }
}
