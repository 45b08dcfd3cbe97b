//! One server of a manifest, across the connections that are made to it.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};

use rmcp::model::{CallToolRequestParams, CallToolResult};
use serde_json::Value;
use tokio::runtime::Handle;
use tokio::task::JoinHandle;
use wardian::manifest::Server;
use wardian::{Tool, ToolCall, ToolError, Toolset};

use super::connection::{Connection, Context, Request};
use super::{resources, results};
use crate::lock;

pub(super) struct Upstream {
    pub context: Arc<Context>,
    runtime: Handle,
    process: u32,
    /// Held while a connection is checked or made, so that concurrent calls share one restart.
    current: tokio::sync::Mutex<Option<Arc<Connection>>>,
    /// It has only ever answered `initialize`, so a restart need not ask anything else first.
    is_legacy: AtomicBool,
    tools: Mutex<(Vec<rmcp::model::Tool>, Toolset)>,
    instructions: Mutex<Option<String>>,
}

/// Dropping a call's future must cancel its request.
struct AbortOnDrop<T>(JoinHandle<T>);

impl<T> Drop for AbortOnDrop<T> {
    fn drop(&mut self) {
        self.0.abort();
    }
}

const ENDED: &str = "its MCP server has been shut down";

impl Upstream {
    pub fn new(context: Context, runtime: Handle) -> Arc<Self> {
        let (current, is_legacy, tools, instructions) = Default::default();
        let (context, process) = (Arc::new(context), std::process::id());
        Arc::new(Self { context, runtime, process, current, is_legacy, tools, instructions })
    }

    pub fn instructions(&self) -> Option<String> {
        lock(&self.instructions).clone()
    }

    pub fn tools(&self) -> Toolset {
        lock(&self.tools).1.clone()
    }

    /// What the server says of a tool's behaviour, by its name here.
    pub fn annotations(&self, name: &str) -> Option<rmcp::model::ToolAnnotations> {
        let own_name = name.split_once('/')?.1;
        lock(&self.tools).0.iter().find(|tool| tool.name == own_name)?.annotations.clone()
    }

    /// A connection that works, as far as can be told. One that does not is left to end with its last call.
    pub async fn connection(self: Arc<Self>) -> Result<Arc<Connection>, String> {
        let mut current = self.current.lock().await;
        if let Some(connection) = current.take()
            && connection.responds().await
        {
            return Ok(current.insert(connection).clone());
        }
        let this = Arc::downgrade(&self);
        let on_tools = move |tools| this.upgrade().into_iter().zip([tools]).for_each(|(it, all)| it.set_tools(all));
        let connection = Connection::open(&self.context, self.is_legacy.load(Relaxed), on_tools).await?;
        *lock(&self.instructions) = connection.instructions();
        self.is_legacy.store(connection.is_legacy(), Relaxed);
        Ok(current.insert(Arc::new(connection)).clone())
    }

    fn set_tools(self: &Arc<Self>, listed: Vec<rmcp::model::Tool>) {
        if lock(&self.tools).0 == listed {
            return;
        }
        let (tools, faults) = Toolset::tolerant(listed.iter().map(|tool| self.adopt(tool)));
        faults.iter().for_each(|fault| self.context.note(fault.to_string()));
        *lock(&self.tools) = (listed, tools);
    }

    fn adopt(self: &Arc<Self>, listed: &rmcp::model::Tool) -> Tool {
        let (server, this, name) = (&self.context.server, Arc::downgrade(self), listed.name.clone());
        let shown_name = server.mask_text(format!("{}/{name}", server.name));
        let description = listed.description.as_deref().or(listed.title.as_deref()).unwrap_or_default();
        let schema = |schema: &rmcp::model::JsonObject| masked(server, Value::Object(schema.clone()));
        let is_for_resources = resources::TOOLS.contains(listed);
        let tool = Tool::from_json_call(shown_name, move |call| {
            forward(this.clone(), Request { call: CallToolRequestParams::new(name.clone()), is_for_resources }, call)
        })
        .description(server.mask_text(description.into()))
        .input_schema(schema(&listed.input_schema));
        let tool = listed.output_schema.as_deref().map(schema).into_iter().fold(tool, Tool::output_schema);
        server.redact.iter().fold(tool, Tool::redact)
    }

    async fn call(self: Arc<Self>, request: Request) -> Result<CallToolResult, ToolError> {
        let ready = self.current.try_lock().ok().and_then(|current| current.clone().filter(|it| it.is_sound()));
        let connection = match ready {
            Some(connection) => connection,
            // In a task of its own, so that a slow start goes on although this call's run has ended.
            None => tokio::spawn(self.connection())
                .await
                .map_err(|_| ENDED)?
                .map_err(|why| format!("its MCP server {why}\n  effect: nothing was sent"))?,
        };
        connection.call(request).await
    }
}

/// Runs on the sandbox's side, so that decoding a large result holds up no other call.
async fn forward(upstream: Weak<Upstream>, mut request: Request, call: ToolCall) -> Result<String, ToolError> {
    let upstream = upstream.upgrade().ok_or(ENDED)?;
    if upstream.process != std::process::id() {
        return Err("its MCP server belongs to the process that this one was forked from; start another here".into());
    }
    if let Value::Object(arguments) = call.arguments {
        request.call.arguments = Some(arguments);
    }
    let mut task = AbortOnDrop(upstream.runtime.spawn(upstream.clone().call(request)));
    let result = (&mut task.0).await.map_err(|_| ToolError::outcome_unknown(ENDED))??;
    results::for_script(result, &call.attachments)
}

/// A schema, with no secret in any of its strings.
fn masked(server: &Server, value: Value) -> Value {
    match value {
        _ if !server.has_secrets() => value,
        Value::String(text) => server.mask_text(text).into(),
        Value::Array(items) => items.into_iter().map(|item| masked(server, item)).collect(),
        Value::Object(fields) => {
            fields.into_iter().map(|(key, it)| (server.mask_text(key), masked(server, it))).collect()
        }
        other => other,
    }
}
