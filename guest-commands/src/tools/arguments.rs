//! Turns `--key value` flags into a JSON object, typed by the tool's schema.
//!
//! The JSON is put together as text, so that no number is rounded on its way to the host.

use guest_kernel::protocol::json::{is_integer, is_rounded_by_host};
use serde_json::Value;

/// A schema may refer to itself.
const MAX_SCHEMA_DEPTH: usize = 8;

/// A word of the command line, or `None` where a static check cannot know it.
pub type Word<'a> = Option<&'a str>;

#[derive(Default)]
pub struct Arguments {
    /// Each key, with the JSON of its value.
    fields: Vec<(String, String)>,
    /// Whether any word was unknown.
    pub is_partial: bool,
}

struct Schema<'a> {
    root: &'a Value,
}

impl<'a> Schema<'a> {
    /// The plain schemas that `schema` is a choice between.
    fn choices(&self, schema: &'a Value, depth: usize) -> Vec<&'a Value> {
        let target = schema["$ref"].as_str().and_then(|target| self.root.pointer(target.strip_prefix('#')?));
        let parts =
            ["anyOf", "oneOf", "allOf"].into_iter().filter_map(|key| schema[key].as_array()).flatten().chain(target);
        parts
            .filter(|_| depth < MAX_SCHEMA_DEPTH)
            .flat_map(|part| self.choices(part, depth + 1))
            .chain([schema])
            .take(64)
            .collect()
    }

    fn property(&self, name: &str) -> Option<&'a Value> {
        self.choices(self.root, 0).into_iter().find_map(|choice| choice["properties"].get(name))
    }

    fn allows(&self, schema: &'a Value, name: &str) -> bool {
        self.choices(schema, 0).into_iter().any(|choice| {
            let is_listed = choice["type"].as_array().is_some_and(|names| names.iter().any(|it| it == name));
            let mut constants = choice["enum"].as_array().into_iter().flatten().chain(choice.get("const"));
            choice["type"] == name || is_listed || constants.any(|constant| type_of(constant) == name)
        })
    }

    /// The JSON for one value.
    fn encode(&self, schema: &'a Value, text: &str) -> String {
        let allows = |name| self.allows(schema, name);
        let is_typed = ["string", "number", "integer", "boolean", "array", "object"].into_iter().any(allows);
        let parsed = serde_json::from_str::<Value>(text)
            .ok()
            .filter(|_| text.trim() == text || text.trim_start().starts_with(['{', '[']));
        let keeps_digits = || !is_rounded_by_host(text.as_bytes()) && (allows("number") || is_integer(text.as_bytes()));
        match (parsed.as_ref().map(type_of), text) {
            (Some("number"), _) if allows("string") && !keeps_digits() => Value::from(text).to_string(),
            (Some("number"), _) if allows("integer") => text.into(),
            (Some(found), _)
                if !is_typed || (found != "string" && allows(found) && !(found == "null" && allows("string"))) =>
            {
                text.into()
            }
            (_, "yes" | "no" | "True" | "False" | "1" | "0") if allows("boolean") && !allows("string") => {
                matches!(text, "yes" | "True" | "1").to_string()
            }
            _ => Value::from(text).to_string(),
        }
    }

    /// The JSON of each item in one value of a list: a JSON array is whole, `a,b` is split at its commas,
    /// and text with a space in it, such as `Smith, John`, is one item.
    fn encode_items(&self, schema: &'a Value, text: &str, is_only_value: bool) -> Vec<String> {
        let items = self.choices(schema, 0).into_iter().find_map(|choice| choice.get("items")).unwrap_or(&Value::Null);
        let is_numeric = ["number", "integer"].into_iter().any(|name| self.allows(items, name));
        let is_prose = text.contains(char::is_whitespace) && (!is_numeric || self.allows(items, "string"));
        match serde_json::from_str::<Value>(text) {
            Ok(Value::Array(found)) if is_only_value => {
                let text = text.trim();
                Vec::from_iter((!found.is_empty()).then(|| text[1..text.len() - 1].to_owned()))
            }
            Err(_) if is_only_value && !text.starts_with(['[', '{']) && !is_prose => {
                text.split(',').filter(|_| !text.is_empty()).map(|item| self.encode(items, item.trim())).collect()
            }
            _ => vec![self.encode(items, text)],
        }
    }
}

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

impl Arguments {
    /// `schema` is the tool's, or null.
    pub fn from_flags(words: &[Word], schema: &Value) -> Result<Self, String> {
        let (schema, mut arguments) = (Schema { root: schema }, Self::default());
        let mut given: Vec<(String, Vec<Word>)> = Vec::new();
        let mut words = words.iter().copied().peekable();
        while let Some(word) = words.next() {
            let Some(word) = word else {
                arguments.is_partial = true;
                continue;
            };
            let flag = word.strip_prefix("--").filter(|flag| !flag.is_empty());
            let flag = flag.ok_or_else(|| format!("expected --KEY VALUE or --json OBJECT, and got {word:?}"))?;
            let (key, attached) = flag.split_once('=').map_or((flag, None), |(key, value)| (key, Some(Some(value))));
            let underscored = key.replace('-', "_");
            let key = if schema.property(key).is_none() && schema.property(&underscored).is_some() {
                &underscored
            } else {
                key
            };
            let is_text =
                schema.property(key).is_some_and(|it| schema.allows(it, "string") && !schema.allows(it, "boolean"));
            let value = match attached.or_else(|| words.next_if(|next| next.is_none_or(|next| !next.starts_with("--"))))
            {
                Some(value) => value,
                None if is_text => {
                    return Err(format!("--{key} needs a value; write --{key}=VALUE if it starts with --"));
                }
                None => Some("true"),
            };
            match given.iter_mut().find(|(known, _)| known == key) {
                Some((_, values)) => values.push(value),
                None => given.push((key.into(), vec![value])),
            }
        }
        for (key, values) in given {
            let property = schema.property(&key).unwrap_or(&Value::Null);
            let Some(values) = values.into_iter().collect::<Option<Vec<_>>>() else {
                arguments.is_partial = true;
                continue;
            };
            let json = match values.as_slice() {
                [value] if !schema.allows(property, "array") || schema.allows(property, "string") => {
                    schema.encode(property, value)
                }
                _ if !schema.allows(property, "array") => {
                    return Err(format!("--{key} is given twice; for a list, give a JSON array"));
                }
                _ => {
                    let items = values.iter().flat_map(|value| schema.encode_items(property, value, values.len() == 1));
                    format!("[{}]", items.collect::<Vec<_>>().join(","))
                }
            };
            arguments.fields.push((key, json));
        }
        Ok(arguments)
    }

    pub fn to_json(&self) -> String {
        let fields = self.fields.iter().map(|(key, json)| format!("{}:{}", Value::from(key.as_str()), json));
        format!("{{{}}}", fields.collect::<Vec<_>>().join(","))
    }
}
