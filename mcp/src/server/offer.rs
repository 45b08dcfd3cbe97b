//! The tools that a client sees, and their arguments.

use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Refusal;

/// The argument that carries a handle.
pub(super) const HANDLE: &str = "sandbox";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Run {
    pub code: String,
    pub lang: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Resume {
    pub abort: Option<bool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Search {
    pub query: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Describe {
    pub name: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ReadFile {
    pub path: String,
    pub offset: Option<usize>,
    pub encoding: Option<Encoding>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct WriteFile {
    pub path: String,
    pub content: String,
    pub encoding: Option<Encoding>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Encoding {
    #[serde(alias = "utf-8")]
    Utf8,
    Base64,
}

pub(super) fn parse<T: serde::de::DeserializeOwned>(arguments: JsonObject) -> Result<T, Refusal> {
    serde_json::from_value(arguments.into()).map_err(|error| {
        // The error may quote an argument of any size.
        let error = error.to_string();
        format!("bad arguments: {}\n  effect: nothing was done", &error[..error.floor_char_boundary(300)]).into()
    })
}

/// However many tools the sandbox has, these are the same but for a count in `prompt`.
pub(super) fn tools(prompt: &str, may_ask: bool, has_handles: bool) -> Vec<Tool> {
    let (string, encoding) = (json!({ "type": "string" }), json!({ "type": "string", "enum": ["utf8", "base64"] }));
    let in_sandbox = |mut properties: Value| {
        if has_handles {
            let description =
                "The handle from an earlier result, to go on with its files. Without it, a new sandbox is made.";
            properties[HANDLE] = json!({ "type": "string", "description": description });
        }
        properties
    };
    let languages: Vec<_> = wardian::Language::AVAILABLE.iter().map(|language| language.as_str()).collect();
    let lang = json!({ "type": "string", "enum": languages, "default": "sh" });
    let run = format!("{prompt}Do a whole job in one script where you can: only what it prints reaches you.");
    let offset = json!({ "type": "integer", "minimum": 0, "description": "The byte to start at" });
    let mut tools = vec![
        tool("run", run, in_sandbox(json!({ "code": string, "lang": lang })), &["code"]),
        read_only(tool(
            "search_tools",
            "Find the tools that scripts can call, by keywords, with their TypeScript signatures. With no query, list them.",
            json!({ "query": string }),
            &[],
        )),
        read_only(tool(
            "describe_tool",
            "Give the whole description of a tool that scripts can call, with its types and the limits of its grants.",
            json!({ "name": string }),
            &["name"],
        )),
        read_only(tool(
            "read_file",
            "Read a file in the sandbox: text, a part at a time, or an image.",
            in_sandbox(json!({ "path": string, "offset": offset, "encoding": encoding })),
            &["path"],
        )),
        tool(
            "write_file",
            "Make or replace a file in the sandbox, and the directories above it. Relative paths start where the first run does.",
            in_sandbox(json!({ "path": string, "content": string, "encoding": encoding })),
            &["path", "content"],
        ),
    ];
    let resume = "Go on with a run that is waiting for the user to approve a call, or abort it. This approves nothing.";
    tools.extend(may_ask.then(|| tool("resume", resume, in_sandbox(json!({ "abort": { "type": "boolean" } })), &[])));
    tools
}

fn tool(name: &'static str, description: impl Into<String>, properties: Value, required: &[&str]) -> Tool {
    let schema = [("type", "object".into()), ("properties", properties), ("required", required.into())];
    Tool::new(name, description.into(), JsonObject::from_iter(schema.map(|(key, value)| (key.into(), value))))
}

fn read_only(tool: Tool) -> Tool {
    tool.with_annotations(ToolAnnotations::new().read_only(true))
}
