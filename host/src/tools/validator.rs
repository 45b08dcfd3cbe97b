//! Compiles a tool's input schema.

use serde_json::{Map, Value, json};
use wardian_capabilities::ToolName;

use crate::{Error, Result, Tool};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Formats {
    /// Drafts before 2019-09 check `format`, and later ones do not.
    AsTheDraftSays,
    Unchecked,
}

pub(super) fn validator(name: &ToolName, tool: &Tool, formats: Formats) -> Result<Option<jsonschema::Validator>> {
    let Some(mut schema) = tool.input_schema.clone() else { return Ok(None) };
    edit_each_schema(&mut schema, &|keywords| {
        spell_out_nullable(keywords);
        if formats == Formats::Unchecked && keywords.get("format").is_some_and(Value::is_string) {
            keywords.shift_remove("format");
        }
    });
    let invalid = |error| Error::Config(format!("tool `{name}` has an invalid input schema: {error}"));
    // `jsonschema::options` is generic, so using it would compile the whole validator a second time, in this crate.
    jsonschema::validator_for(&schema).map(Some).map_err(invalid)
}

/// Also under unknown keywords, since a `$ref` can point there.
fn edit_each_schema(value: &mut Value, edit: &impl Fn(&mut Map<String, Value>)) {
    match value {
        Value::Array(parts) => parts.iter_mut().for_each(|part| edit_each_schema(part, edit)),
        Value::Object(keywords) => {
            edit(keywords);
            for (keyword, part) in keywords {
                match (keyword.as_str(), part) {
                    // These hold data, which may look like a schema.
                    ("const" | "enum" | "default" | "examples", _) => {}
                    // These have names for keys, which may look like keywords.
                    (
                        "properties" | "patternProperties" | "dependencies" | "dependentSchemas" | "$defs"
                        | "definitions",
                        Value::Object(named),
                    ) => named.values_mut().for_each(|schema| edit_each_schema(schema, edit)),
                    (_, part) => edit_each_schema(part, edit),
                }
            }
        }
        _ => {}
    }
}

/// Says in JSON Schema what OpenAPI's `nullable: true` means.
fn spell_out_nullable(keywords: &mut Map<String, Value>) {
    if keywords.get("nullable") != Some(&Value::Bool(true)) {
        return;
    }
    let Some(kind) = keywords.get_mut("type").filter(|kind| kind.is_string() && **kind != "null") else { return };
    *kind = json!([kind, "null"]);
    if let Some(Value::Array(choices)) = keywords.get_mut("enum")
        && !choices.contains(&Value::Null)
    {
        choices.push(Value::Null);
    }
}
