//! Offers a server's resources as two more of its tools, so that grants, labels and audit cover them too.

use std::sync::LazyLock;

use rmcp::model::{
    CallToolRequestParams, CallToolResult, ContentBlock, ErrorCode, ReadResourceRequestParams, Tool, ToolAnnotations,
};
use rmcp::{Peer, RoleClient, ServiceError};
use serde_json::{Value, json};

use super::connection::MAX_PAGES;

const LIST: &str = "list_resources";

pub(super) static TOOLS: LazyLock<[Tool; 2]> = LazyLock::new(|| {
    let tool = |name: &'static str, description: &'static str, schema: Value| {
        let mut tool = Tool::new(name, description, rmcp::model::object(schema));
        tool.annotations = Some(ToolAnnotations::new().read_only(true));
        tool
    };
    let uri = json!({ "type": "object", "properties": { "uri": { "type": "string" } }, "required": ["uri"] });
    [
        tool(LIST, "Lists the server's resources and URI templates.", json!({ "type": "object", "properties": {} })),
        tool("read_resource", "Reads one of the server's resources.", uri),
    ]
});

/// A tool of the server's own keeps its name.
pub(super) fn add_tools(listed: &mut Vec<Tool>) {
    for tool in TOOLS.iter() {
        if listed.iter().all(|own| own.name != tool.name) {
            listed.push(tool.clone());
        }
    }
}

pub(super) async fn call(peer: &Peer<RoleClient>, call: CallToolRequestParams) -> Result<CallToolResult, ServiceError> {
    if call.name == LIST {
        let resources = peer.list_all_resources_with_max_pages(MAX_PAGES).await?.items;
        let templates = match peer.list_all_resource_templates_with_max_pages(MAX_PAGES).await {
            Err(ServiceError::McpError(error)) if error.code == ErrorCode::METHOD_NOT_FOUND => Vec::new(),
            listed => listed?.items,
        };
        let listing = json!({ "resources": resources, "templates": templates });
        return Ok(CallToolResult::success(vec![ContentBlock::text(listing.to_string())]));
    }
    let uri = call.arguments.as_ref().and_then(|arguments| arguments.get("uri")?.as_str()).unwrap_or_default();
    let read = peer.read_resource(ReadResourceRequestParams::new(uri)).await?;
    Ok(CallToolResult::success(read.contents.into_iter().map(ContentBlock::resource).collect()))
}
