//! One tool.

use std::fmt;
use std::panic::AssertUnwindSafe;
use std::path::PathBuf;
use std::pin::Pin;
use std::sync::Arc;

use futures_lite::FutureExt;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Attachments, ToolError, host_command, json, program};
use crate::threads::{Permit, workers};

const MAX_SUMMARY: usize = 160;

/// The result is compact JSON.
pub(crate) type Reply = Pin<Box<dyn Future<Output = Result<Vec<u8>, ToolError>> + Send>>;

/// A call that the grants have allowed.
#[derive(Debug)]
#[non_exhaustive]
pub struct ToolCall {
    /// No other call has it, and it stays the same while the call waits for approval: use it as an idempotency key.
    pub id: String,
    /// The tool's name, with `/` between segments.
    pub tool: String,
    /// Exactly the object that was checked.
    pub arguments: Value,
    /// A person, or the approval callback, has approved it.
    pub is_approved: bool,
    /// The input of a [command](Tool::command).
    pub stdin: Vec<u8>,
    /// Takes files for the sandbox, to go with the result.
    pub attachments: Attachments,
    pub(crate) permit: Permit,
    pub(crate) max_result: u64,
}

/// Something that scripts may call, once a grant allows it. Cloning shares the handler.
#[derive(Clone)]
#[must_use]
pub struct Tool {
    pub(crate) name: String,
    pub(crate) description: String,
    pub(crate) input_schema: Option<Value>,
    pub(crate) output_schema: Option<Value>,
    pub(crate) redacted: Vec<String>,
    /// The host files that it runs, which no mount may let a script change.
    pub(crate) program_files: Vec<PathBuf>,
    /// If it is set, the handler's reply is an encoded `CommandResult`.
    pub(crate) command: Option<CommandKind>,
    pub(super) handler: Arc<dyn Fn(ToolCall) -> Reply + Send + Sync>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum CommandKind {
    WithInput,
    WithoutInput,
}

fn typed<A: DeserializeOwned>(arguments: Value) -> Result<A, ToolError> {
    serde_json::from_value(arguments).map_err(|error| ToolError::new(format_args!("bad arguments: {error}")))
}

fn untyped(result: impl Serialize) -> Result<Value, ToolError> {
    serde_json::to_value(result).map_err(ToolError::not_json)
}

impl Tool {
    /// A tool from a blocking function. It runs on a worker thread, so calls overlap, and one that
    /// hangs cannot hold the run past its deadline.
    pub fn from_fn<A: DeserializeOwned, R: Serialize, E: Into<ToolError>>(
        name: impl Into<String>,
        handler: impl Fn(A) -> Result<R, E> + Send + Sync + 'static,
    ) -> Self {
        Self::from_blocking_call(name, move |call| untyped(handler(typed(call.arguments)?).map_err(Into::into)?))
    }

    /// A tool from an async function. Its future is polled by the run, and dropped if the run ends first.
    pub fn from_async<A, R, E, F>(name: impl Into<String>, handler: impl Fn(A) -> F + Send + Sync + 'static) -> Self
    where
        A: DeserializeOwned,
        R: Serialize,
        E: Into<ToolError>,
        F: Future<Output = Result<R, E>> + Send + 'static,
    {
        Self::from_call(name, move |call| {
            let started = typed(call.arguments).map(&handler);
            async move { untyped(started?.await.map_err(Into::into)?) }
        })
    }

    /// Like [`Tool::from_fn`], for a handler that wants the whole call.
    pub fn from_blocking_call(
        name: impl Into<String>,
        handler: impl Fn(ToolCall) -> Result<Value, ToolError> + Send + Sync + 'static,
    ) -> Self {
        let handler = Arc::new(handler);
        Self::from_call(name, move |mut call| {
            let (handler, permit) = (handler.clone(), std::mem::take(&mut call.permit));
            let job = permit.spawn(move || handler(call));
            async move { job.await.map_err(ToolError::from_lost)? }
        })
    }

    /// Like [`Tool::from_async`], for a handler that wants the whole call.
    pub fn from_call<F>(name: impl Into<String>, handler: impl Fn(ToolCall) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Value, ToolError>> + Send + 'static,
    {
        Self::replying(name, move |call| {
            let result = handler(call);
            Box::pin(async { Ok(serde_json::to_vec(&result.await?)?) })
        })
    }

    /// Like [`Tool::from_call`], for a handler whose result is JSON text. Its numbers reach the script
    /// as they are written, however many digits they have.
    pub fn from_json_call<F>(name: impl Into<String>, handler: impl Fn(ToolCall) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<String, ToolError>> + Send + 'static,
    {
        Self::replying(name, move |call| {
            let result = handler(call);
            Box::pin(async {
                json::compact(result.await?.as_bytes()).map_err(|why| ToolError::not_json(why.message()))
            })
        })
    }

    pub(super) fn replying(
        name: impl Into<String>,
        handler: impl Fn(ToolCall) -> Reply + Send + Sync + 'static,
    ) -> Self {
        Self {
            name: name.into(),
            description: String::new(),
            input_schema: None,
            output_schema: None,
            redacted: Vec::new(),
            program_files: Vec::new(),
            command: None,
            handler: Arc::new(handler),
        }
    }

    /// A tool that runs a host program in `directory`, never through a shell: JSON arguments on its
    /// standard input, a JSON result on its standard output. Of the host's variables it gets only `PATH`.
    pub fn from_host_program(name: impl Into<String>, command: Vec<String>, directory: impl Into<PathBuf>) -> Self {
        Self::from_host_program_with_env(name, command, directory, Vec::new())
    }

    /// Like [`Tool::from_host_program`], with these variables too. Give any secret among them to
    /// [`SandboxBuilder::secret`](crate::SandboxBuilder::secret).
    pub fn from_host_program_with_env(
        name: impl Into<String>,
        command: Vec<String>,
        directory: impl Into<PathBuf>,
        env: Vec<(String, String)>,
    ) -> Self {
        let directory = directory.into();
        let program_files = program::files(&command, &directory);
        let run = move |call| -> Reply { Box::pin(program::run(host_command(&command, &directory, &env), call)) };
        Self { program_files, ..Self::replying(name, run) }
    }

    /// Tells a model what the tool is for.
    pub fn description(mut self, description: impl Into<String>) -> Self {
        self.description = description.into();
        self
    }

    /// The JSON Schema that arguments must fit. It also types the flags of the `tool` command.
    pub fn input_schema(mut self, schema: Value) -> Self {
        self.input_schema = Some(schema);
        self
    }

    /// The JSON Schema of the result, which is shown to models and not checked.
    pub fn output_schema(mut self, schema: Value) -> Self {
        self.output_schema = Some(schema);
        self
    }

    /// Keeps the value of every argument with this name, at any depth, out of the audit log.
    pub fn redact(mut self, argument: impl Into<String>) -> Self {
        self.redacted.push(argument.into());
        self
    }

    /// The name that it was made with.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The start of its description's first line.
    pub fn summary(&self) -> String {
        self.description.trim().lines().next().unwrap_or_default().chars().take(MAX_SUMMARY).collect()
    }

    /// A panic in the handler ends the call, not the embedder.
    pub(crate) fn call(&self, call: ToolCall) -> Reply {
        let handler = self.handler.clone();
        let guarded = AssertUnwindSafe(async move { handler(call).await }).catch_unwind();
        Box::pin(async move { guarded.await.unwrap_or_else(|_| Err(ToolError::from_lost(workers::Lost::Panicked))) })
    }
}

impl fmt::Debug for Tool {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Tool").field("name", &self.name).finish_non_exhaustive()
    }
}
