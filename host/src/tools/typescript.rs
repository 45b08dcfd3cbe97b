//! Shows JSON Schemas as TypeScript, which models read best.

use serde_json::Value;

use super::Registered;
use super::toolset::identifier;

/// A schema may refer to itself, so nesting and size both need an end.
pub(super) const MAX_DEPTH: usize = 6;
pub(super) const MAX_TYPES: usize = 400;

/// The name, schema and whether it is required, of each property.
pub(super) fn properties(schema: Option<&Value>) -> impl Iterator<Item = (&str, &Value, bool)> {
    let required = schema.and_then(|schema| schema["required"].as_array());
    let is_required = move |name: &str| required.is_some_and(|names| names.iter().any(|it| it == name));
    let all = schema.and_then(|schema| schema["properties"].as_object()).into_iter().flatten();
    all.map(move |(name, schema)| (name.as_str(), schema, is_required(name)))
}

/// What a caller should know of a value, and a type cannot say.
const FACTS: [&str; 12] = [
    "default",
    "format",
    "pattern",
    "minimum",
    "exclusiveMinimum",
    "maximum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
];

/// A property's description and facts, such as `How many @default 10 @maximum 100`.
pub(super) fn note(schema: &Value) -> Option<String> {
    // Zod bounds every integer so, and writes out the pattern of every format.
    let says_nothing = |key: &str, value: &Value| {
        value.as_i64().is_some_and(|number| number.unsigned_abs() == (1 << 53) - 1)
            || (key == "pattern" && schema.get("format").is_some())
    };
    let facts = FACTS.iter().filter_map(|key| Some((*key, schema.get(key)?)));
    let facts = facts.filter(|(key, value)| !says_nothing(key, value)).map(|(key, value)| format!("@{key} {value}"));
    let parts: Vec<_> = schema["description"].as_str().map(String::from).into_iter().chain(facts).collect();
    (!parts.is_empty()).then(|| parts.join(" "))
}

/// A tuple's leading items, and the schema of any further ones.
pub(super) fn tuple(schema: &Value) -> Option<(&[Value], Option<&Value>)> {
    let (items, rest) = match (&schema["prefixItems"], &schema["items"]) {
        (Value::Array(items), rest) => (items, rest),
        (_, Value::Array(items)) => (items, &schema["additionalItems"]),
        _ => return None,
    };
    Some((items, Some(rest).filter(|rest| rest.is_object())))
}

/// What a schema's type is made of.
pub(super) enum Shape<'a> {
    Reference(&'a Value),
    Values(&'a [Value]),
    Any(&'a [Value]),
    All(&'a [Value]),
    /// The names of JSON's types, or one null if it has none.
    Types(&'a [Value]),
}

impl<'a> Shape<'a> {
    pub fn of(root: &'a Value, schema: &'a Value) -> Self {
        let list = |key: &str| schema[key].as_array().filter(|items| !items.is_empty()).map(Vec::as_slice);
        let parts = |key| list(key).filter(|_| schema.get("properties").is_none());
        if let Some(target) = schema["$ref"].as_str().and_then(|target| root.pointer(target.strip_prefix('#')?)) {
            Self::Reference(target)
        } else if let Some(choices) = list("enum").or(schema.get("const").map(std::slice::from_ref)) {
            Self::Values(choices)
        } else if let Some(parts) = parts("anyOf").or(parts("oneOf")) {
            Self::Any(parts)
        } else if let Some(parts) = parts("allOf") {
            Self::All(parts)
        } else {
            Self::Types(list("type").unwrap_or(std::slice::from_ref(&schema["type"])))
        }
    }
}

fn parameters_and_result(registered: &Registered) -> String {
    let render = |schema: &Value| Renderer { root: schema, types_left: MAX_TYPES }.render(schema, 0);
    let tool = &registered.tool;
    let optional = if properties(tool.input_schema.as_ref()).any(|(.., required)| required) { "" } else { "?" };
    let input = tool.input_schema.as_ref().map_or("Record<string, unknown>".into(), render);
    format!("(args{optional}: {input}): Promise<{}>", tool.output_schema.as_ref().map_or("unknown".into(), render))
}

/// Such as `stripe.charges.create(args: { amount: number }): Promise<unknown>`.
pub(super) fn signature(tool: &Registered) -> String {
    tool.name.segments().map(identifier).collect::<Vec<_>>().join(".") + &parameters_and_result(tool)
}

/// The tool's `.d.ts`.
pub(super) fn declare(tool: &Registered, grants: &[String]) -> String {
    let mut path: Vec<_> = tool.name.segments().map(identifier).collect();
    let function = format!("function {}{};", path.pop().unwrap_or_default(), parameters_and_result(tool));
    let grants = grants.iter().map(|grant| format!("Granted by {grant}"));
    let lines = tool.tool.description.lines().map(String::from).chain(grants);
    let comment: String = lines.map(|line| format!(" * {}\n", in_comment(&line))).collect();
    match path.join(".").as_str() {
        "" => format!("/**\n{comment} */\ndeclare {function}\n"),
        namespace => format!("declare namespace {namespace} {{\n/**\n{comment} */\n{function}\n}}\n"),
    }
}

fn in_comment(text: &str) -> String {
    text.replace("*/", "*\\/").replace('\n', " ")
}

struct Renderer<'a> {
    root: &'a Value,
    types_left: usize,
}

impl Renderer<'_> {
    fn render(&mut self, schema: &Value, depth: usize) -> String {
        if depth > MAX_DEPTH || self.types_left == 0 {
            return "unknown".into();
        }
        self.types_left -= 1;
        let kind = match Shape::of(self.root, schema) {
            Shape::Reference(target) => self.render(target, depth + 1),
            Shape::Values(choices) => choices.iter().map(Value::to_string).collect::<Vec<_>>().join(" | "),
            Shape::Any(parts) => self.render_each(parts, depth).join(" | "),
            Shape::All(parts) => {
                let parts = self.render_each(parts, depth);
                let needs_brackets = |part: &str| parts.len() > 1 && part.contains(" | ");
                let bracketed = |part: &String| if needs_brackets(part) { format!("({part})") } else { part.clone() };
                parts.iter().map(bracketed).collect::<Vec<_>>().join(" & ")
            }
            Shape::Types(names) => {
                names.iter().map(|name| self.render_type(name.as_str(), schema, depth)).collect::<Vec<_>>().join(" | ")
            }
        };
        if schema["nullable"] == true { kind + " | null" } else { kind }
    }

    fn render_each(&mut self, parts: &[Value], depth: usize) -> Vec<String> {
        parts.iter().map(|part| self.render(part, depth + 1)).collect()
    }

    fn render_type(&mut self, name: Option<&str>, schema: &Value, depth: usize) -> String {
        match name {
            Some("integer" | "number") => "number".into(),
            Some(plain @ ("string" | "boolean" | "null")) => plain.into(),
            Some("array") if let Some((items, rest)) = tuple(schema) => {
                let mut items = self.render_each(items, depth);
                items.extend(rest.map(|rest| format!("...Array<{}>", self.render(rest, depth + 1))));
                format!("[{}]", items.join(", "))
            }
            Some("array") => format!("Array<{}>", self.render(&schema["items"], depth + 1)),
            _ if schema.get("properties").is_some() => {
                let field = |(name, schema, required): (&str, &Value, bool)| {
                    let note = note(schema).map(|text| format!("/** {} */ ", in_comment(&text)));
                    let key = if identifier(name) == name { name.to_owned() } else { Value::from(name).to_string() };
                    let optional = if required { "" } else { "?" };
                    format!("{}{key}{optional}: {}", note.unwrap_or_default(), self.render(schema, depth + 1))
                };
                format!("{{ {} }}", properties(Some(schema)).map(field).collect::<Vec<_>>().join("; "))
            }
            Some("object") => format!("Record<string, {}>", self.render(&schema["additionalProperties"], depth + 1)),
            _ => "unknown".into(),
        }
    }
}
