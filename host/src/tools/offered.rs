//! Keeps a script to the arguments that a tool's schema offers.

use serde_json::{Map, Value, json};

const OPENINGS: [&str; 3] = ["additionalProperties", "patternProperties", "unevaluatedProperties"];

/// The keys that a schema names. `None` if it says itself which others it takes, or names none at all.
pub fn offered_names(schema: &Value) -> Option<Vec<&str>> {
    let (mut parts, mut names, mut next) = (vec![schema], Vec::new(), 0);
    while let Some(&part) = parts.get(next) {
        next += 1;
        if OPENINGS.iter().any(|key| part.get(key).is_some_and(|opening| *opening != false)) {
            return None;
        }
        let list = |key| part[key].as_array().into_iter().flatten();
        let properties = part["properties"].as_object().into_iter().flat_map(Map::keys).map(String::as_str);
        for name in properties.chain(list("required").filter_map(Value::as_str)) {
            if !names.contains(&name) {
                names.push(name);
            }
        }
        let target = part["$ref"].as_str().and_then(|reference| schema.pointer(reference.strip_prefix('#')?));
        let inner = ["allOf", "anyOf", "oneOf"].into_iter().flat_map(list).chain([&part["then"], &part["else"]]);
        for inner in inner.chain(target).filter(|inner| inner.is_object()) {
            if !parts.iter().any(|seen| std::ptr::eq(*seen, inner)) {
                parts.push(inner);
            }
        }
    }
    (!names.is_empty() || parts.iter().any(|part| part.get("properties").is_some())).then_some(names)
}

/// Makes a schema refuse the keys that it does not name. JSON Schema lets them in, and a function from a framework may
/// well have a parameter for one.
pub fn close_schema(mut schema: Value) -> Value {
    if let Some(names) = offered_names(&schema).filter(|_| schema.get("additionalProperties").is_none()) {
        let property = |name: &str| (name.into(), schema["properties"].get(name).cloned().unwrap_or(json!({})));
        schema["properties"] = Map::from_iter(names.into_iter().map(property)).into();
        schema["additionalProperties"] = false.into();
    }
    schema
}
