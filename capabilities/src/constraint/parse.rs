//! Reads constraints from their JSON form. Whatever cannot be applied is an error.

use regex::RegexBuilder;
use serde_json::{Map, Number, Value};

use super::{Comparison, Constraint, Path, plain_absolute_path};
use crate::suggest::suggestion;
use crate::{InvalidRule, UrlScope};

type Result<T> = std::result::Result<T, InvalidRule>;

const NAMES: [&str; 23] = [
    "lt",
    "le",
    "gt",
    "ge",
    "eq",
    "ne",
    "in",
    "not_in",
    "starts_with",
    "ends_with",
    "contains",
    "matches",
    "type",
    "length",
    "exists",
    "optional",
    "all",
    "any",
    "each",
    "fields",
    "only",
    "inside",
    "url",
];
/// Longer prefixes come first.
const SHORTHANDS: [(&str, &str); 9] = [
    ("<=", "le"),
    (">=", "ge"),
    ("<", "lt"),
    (">", "gt"),
    ("==", "eq"),
    ("!=", "ne"),
    ("startswith:", "starts_with"),
    ("endswith:", "ends_with"),
    ("contains:", "contains"),
];
const TYPES: [&str; 6] = ["string", "number", "integer", "boolean", "array", "object"];
const MAX_REGEX_BYTES: usize = 1 << 20;

impl Constraint {
    /// Reads a `where` table.
    pub fn fields(table: &Map<String, Value>) -> Result<Self> {
        let field = |(path, constraint): (&String, &Value)| {
            Path::new(path).and_then(|path| Ok((path, Self::parse(constraint)?))).map_err(|error| error.under(path))
        };
        table.iter().map(field).collect::<Result<_>>().map(Self::Fields)
    }

    fn parse(spec: &Value) -> Result<Self> {
        match spec {
            Value::String(text) => Self::shorthand(text),
            Value::Array(_) => Self::named("in", spec),
            Value::Object(table) if table.is_empty() => Err(InvalidRule::new("an empty table constrains nothing")),
            Value::Object(table) => {
                let constraints =
                    table.iter().map(|(name, operand)| Self::named(name, operand).map_err(|error| error.under(name)));
                constraints.collect::<Result<_>>().map(Self::All)
            }
            _ => Self::named("eq", spec),
        }
    }

    fn shorthand(text: &str) -> Result<Self> {
        let found = SHORTHANDS.iter().find_map(|&(prefix, name)| Some((prefix, name, text.strip_prefix(prefix)?)));
        match found {
            None => Self::named("eq", &text.into()),
            Some((prefix, name, operand)) if prefix.ends_with(':') => Self::named(name, &operand.into()),
            Some((_, name, operand)) => {
                let operand = operand.trim();
                let scalar =
                    serde_json::from_str(operand).ok().filter(|value: &Value| !value.is_array() && !value.is_object());
                // Read as text, `!= 'root'` would let `root` through.
                if scalar.is_none() && operand.starts_with(['\'', '"', '[', '{']) {
                    let advice = "write the value bare or in double quotes, or use a table such as { not_in = [...] }";
                    return Err(InvalidRule::new(format!("{operand} is not one JSON string or number; {advice}")));
                }
                Self::named(name, &scalar.unwrap_or_else(|| operand.into()))
            }
        }
    }

    fn named(name: &str, operand: &Value) -> Result<Self> {
        let wrong = |wanted: &str| InvalidRule::new(format!("this constraint needs {wanted}, and {operand} is not"));
        let number = || operand.as_number().cloned().ok_or_else(|| wrong("a number"));
        let text = || operand.as_str().map(String::from).ok_or_else(|| wrong("a string"));
        let list =
            || operand.as_array().filter(|list| !list.is_empty()).ok_or_else(|| wrong("a list with something in it"));
        let inner = || Self::parse(operand).map(Box::new);
        let compare = |comparison, bound: Number| Self::Compare(comparison, bound);
        Ok(match name {
            "lt" => compare(Comparison::Below, number()?),
            "le" => compare(Comparison::AtMost, number()?),
            "gt" => compare(Comparison::Above, number()?),
            "ge" => compare(Comparison::AtLeast, number()?),
            "eq" => Self::OneOf(vec![operand.clone()]),
            "ne" => Self::NoneOf(vec![operand.clone()]),
            "in" => Self::OneOf(list()?.clone()),
            "not_in" => Self::NoneOf(list()?.clone()),
            "starts_with" => Self::StartsWith(text()?),
            "ends_with" => Self::EndsWith(text()?),
            "contains" => Self::Contains(text()?),
            "matches" => whole_string_regex(text()?)?,
            "type" if TYPES.contains(&text()?.as_str()) => Self::Type(text()?),
            "type" => return Err(wrong(&format!("one of {}", TYPES.join(", ")))),
            "length" => Self::Length(inner()?),
            "exists" => Self::Exists(operand.as_bool().ok_or_else(|| wrong("true or false"))?),
            "optional" if operand.is_boolean() => return Err(wrong("the constraint to apply when the value is there")),
            "optional" => Self::Optional(inner()?),
            "all" => Self::All(list()?.iter().map(Self::parse).collect::<Result<_>>()?),
            "any" => Self::Any(list()?.iter().map(Self::parse).collect::<Result<_>>()?),
            "each" => Self::Each(inner()?),
            "fields" => Self::fields(operand.as_object().ok_or_else(|| wrong("a table"))?)?,
            "only" => Self::Only(serde_json::from_value(operand.clone()).map_err(|_| wrong("a list of names"))?),
            "inside" => {
                let directory = text()?;
                let names = plain_absolute_path(&directory).ok_or_else(|| wrong("an absolute path without `..`"))?;
                Self::Inside(names.map(String::from).collect())
            }
            "url" => Self::Url(UrlScope::new(&text()?)?),
            _ => return Err(unknown_test(name)),
        })
    }
}

fn unknown_test(name: &str) -> InvalidRule {
    let hint = match suggestion(name, NAMES) {
        none if none.is_empty() => format!(
            "; the constraints are {}. For a nested argument, quote its whole path, as in \"customer.{name}\"",
            NAMES.join(", ")
        ),
        nearest => nearest,
    };
    InvalidRule::new(format!("there is no constraint called `{name}`{hint}"))
}

fn whole_string_regex(pattern: String) -> Result<Constraint> {
    let compile = |pattern: &str| RegexBuilder::new(pattern).size_limit(MAX_REGEX_BYTES).build();
    // Compiling it alone first refuses `a)|(b`, which would escape the anchors.
    let regex = compile(&pattern).and_then(|_| compile(&format!(r"\A(?:{pattern})\z")));
    Ok(Constraint::Matches(pattern, regex.map_err(|error| InvalidRule::new(error.to_string()))?))
}
