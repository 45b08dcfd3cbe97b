//! Shows a tool as a Python stub.

use serde_json::Value;

use super::Registered;
use super::toolset::identifier;
use super::typescript::{MAX_DEPTH, MAX_TYPES, Shape, note, properties, tuple};

const KEYWORDS: &str = "False None True and as assert async await break class continue def del elif else except \
    finally for from global if import in is lambda nonlocal not or pass raise return try while with yield";

/// How a script writes one segment of a tool's name.
fn attribute(segment: &str) -> String {
    let name = identifier(segment).replace('$', "_");
    if KEYWORDS.split(' ').any(|keyword| keyword == name) { name + "_" } else { name }
}

/// JSON's escapes are Python's too.
fn quoted(text: &str) -> String {
    Value::from(text).to_string()
}

/// The tool's `.pyi`.
pub(super) fn declare(registered: &Registered, grants: &[String]) -> String {
    let (tool, path) = (&registered.tool, registered.name.segments().map(attribute).collect::<Vec<_>>());
    let mut stub = Stub { definitions: Vec::new(), types_left: MAX_TYPES };
    let input = tool.input_schema.as_ref();
    let parameters = match input.filter(|schema| schema["properties"].is_object()) {
        None => "**arguments: Any".into(),
        Some(root) if properties(input).any(|(name, ..)| name.is_empty() || attribute(name) != name) => {
            format!("**arguments: Unpack[{}]", stub.typed_dict(root, root, 0))
        }
        Some(root) => {
            let parameter = |(name, schema, is_required)| {
                format!(", {name}: {}{}", stub.render(root, schema, 1), if is_required { "" } else { " = ..." })
            };
            let all: String = properties(input).map(parameter).collect();
            if all.is_empty() { all } else { format!("*{all}") }
        }
    };
    let result = tool.output_schema.as_ref().map_or("Any".into(), |root| stub.render(root, root, 0));
    let notes = properties(input).filter_map(|(name, schema, _)| Some(format!("{name}: {}", note(schema)?)));
    let call = format!("Call it as {0}(...), or as await tools.aio.{0}(...).", path.join("."));
    let grants = grants.iter().map(|grant| format!("Granted by {grant}"));
    let text: Vec<_> = [tool.description.clone()].into_iter().chain(notes).chain([call]).chain(grants).collect();
    let text = text.join("\n").replace('\\', "\\\\").replace("\"\"\"", "\\\"\\\"\\\"").replace('\0', " ");
    format!(
        "from typing import Any, Literal, NotRequired, TypedDict, Unpack\n\n{}def {}({parameters}) -> {result}:\n    \"\"\"{}\n    \"\"\"\n",
        stub.definitions.concat(),
        path.last().map_or("", String::as_str),
        text.trim().replace('\n', "\n    "),
    )
}

struct Stub {
    /// A `TypedDict` for each object, after those that it uses.
    definitions: Vec<String>,
    types_left: usize,
}

impl Stub {
    fn render(&mut self, root: &Value, schema: &Value, depth: usize) -> String {
        if depth > MAX_DEPTH || self.types_left == 0 {
            return "Any".into();
        }
        self.types_left -= 1;
        let alternatives: Vec<_> = match Shape::of(root, schema) {
            Shape::Reference(target) | Shape::All([target]) => vec![self.render(root, target, depth + 1)],
            Shape::Values(choices) => {
                let literals: Option<Vec<_>> = choices.iter().map(literal).collect();
                vec![literals.map_or("Any".into(), |literals| format!("Literal[{}]", literals.join(", ")))]
            }
            Shape::Any(parts) => parts.iter().map(|part| self.render(root, part, depth + 1)).collect(),
            // Python has no intersection of types.
            Shape::All(_) => vec!["Any".into()],
            Shape::Types(names) => {
                names.iter().map(|name| self.render_type(name.as_str(), root, schema, depth)).collect()
            }
        };
        alternatives.join(" | ") + if schema["nullable"] == true { " | None" } else { "" }
    }

    fn render_type(&mut self, name: Option<&str>, root: &Value, schema: &Value, depth: usize) -> String {
        match name {
            Some("integer") => "int".into(),
            Some("number") => "float".into(),
            Some("string") => "str".into(),
            Some("boolean") => "bool".into(),
            Some("null") => "None".into(),
            Some("array") if let Some((items @ [_, ..], rest)) = tuple(schema) => {
                let mut items: Vec<_> = items.iter().map(|item| self.render(root, item, depth + 1)).collect();
                items.extend(rest.map(|rest| format!("*tuple[{}, ...]", self.render(root, rest, depth + 1))));
                format!("tuple[{}]", items.join(", "))
            }
            Some("array") => format!("list[{}]", self.render(root, &schema["items"], depth + 1)),
            _ if schema.get("properties").is_some() => self.typed_dict(root, schema, depth),
            Some("object") => format!("dict[str, {}]", self.render(root, &schema["additionalProperties"], depth + 1)),
            _ => "Any".into(),
        }
    }

    /// Defines it, and gives its name.
    fn typed_dict(&mut self, root: &Value, schema: &Value, depth: usize) -> String {
        let field = |(key, schema, is_required)| match self.render(root, schema, depth + 1) {
            kind if is_required => format!("{}: {kind}", quoted(key)),
            kind => format!("{}: NotRequired[{kind}]", quoted(key)),
        };
        let fields = properties(Some(schema)).map(field).collect::<Vec<_>>().join(", ");
        let name = format!("Object{}", self.definitions.len() + 1);
        self.definitions.push(format!("{name} = TypedDict(\"{name}\", {{{fields}}})\n\n"));
        name
    }
}

/// `None` for what `Literal` cannot hold.
fn literal(value: &Value) -> Option<String> {
    match value {
        Value::Null => Some("None".into()),
        Value::Bool(true) => Some("True".into()),
        Value::Bool(false) => Some("False".into()),
        _ => (value.is_string() || value.is_i64()).then(|| value.to_string()),
    }
}
