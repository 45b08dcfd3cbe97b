//! Tools that act as commands: they take arguments and input, and give output and a status.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::json;
use wardian_protocol::{CommandResult, decode, encode};

use super::tool::CommandKind;
use super::{Tool, ToolCall, ToolError, host_command, program};
use crate::secrets::Secrets;

/// What a command's handler gives back. Text or bytes convert into one with status 0.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct CommandOutput {
    /// Its standard output.
    pub stdout: Vec<u8>,
    /// Its standard error.
    pub stderr: Vec<u8>,
    /// Its exit status.
    pub status: u8,
}

impl<T: Into<Vec<u8>>> From<T> for CommandOutput {
    fn from(stdout: T) -> Self {
        Self { stdout: stdout.into(), ..Self::default() }
    }
}

impl ToolCall {
    /// The arguments of a command, without its name.
    pub fn args(&self) -> Vec<String> {
        let args = self.arguments.get("args").and_then(|args| args.as_array()).into_iter().flatten();
        args.filter_map(|arg| arg.as_str().map(String::from)).collect()
    }
}

impl Tool {
    /// A tool that scripts run as the command `name`. The handler gets its arguments and all of its input, on a
    /// worker thread. Grants, approvals and the audit log see the tool `name`, with `{"args": [...]}`.
    pub fn command<R: Into<CommandOutput>, E: Into<ToolError>>(
        name: impl Into<String>,
        handler: impl Fn(Vec<String>, Vec<u8>) -> Result<R, E> + Send + Sync + 'static,
    ) -> Self {
        let handler = Arc::new(handler);
        Self::command_from_call(name, move |call| {
            let handler = handler.clone();
            let (args, stdin) = (call.args(), call.stdin);
            let job = call.permit.spawn(move || handler(args, stdin).map(Into::into).map_err(Into::into));
            async move { job.await.map_err(ToolError::from_lost)? }
        })
    }

    /// Like [`Tool::command`], for an async handler that wants the whole call.
    pub fn command_from_call<F>(
        name: impl Into<String>,
        handler: impl Fn(ToolCall) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<CommandOutput, ToolError>> + Send + 'static,
    {
        let tool = Self::replying(name, move |call| {
            let output = handler(call);
            Box::pin(async {
                let CommandOutput { stdout, stderr, status } = output.await?;
                Ok(encode(&CommandResult { stdout: stdout.into(), stderr: stderr.into(), status }))
            })
        });
        let (text, integer) = (json!({ "type": "string" }), json!({ "type": "integer" }));
        let args = json!({ "type": "array", "items": text });
        let result = json!({ "stdout": text, "stderr": text, "status": integer });
        Self { command: Some(CommandKind::WithInput), ..tool }
            .input_schema(json!({ "type": "object", "properties": { "args": args }, "additionalProperties": false }))
            .output_schema(
                json!({ "type": "object", "properties": result, "required": ["stdout", "stderr", "status"] }),
            )
    }

    /// Like [`Tool::command`], for a host program. It is started as by [`Tool::from_host_program_with_env`], with the
    /// script's arguments after those in `command`.
    pub fn command_from_host_program(
        name: impl Into<String>,
        command: Vec<String>,
        directory: impl Into<PathBuf>,
        env: Vec<(String, String)>,
    ) -> Self {
        let directory = directory.into();
        let program_files = program::files(&command, &directory);
        let run = move |call| program::run_as_command(host_command(&command, &directory, &env), call);
        Self { program_files, ..Self::command_from_call(name, run) }
    }

    /// For a command that takes no input: it then neither waits for any, nor uses up what is meant for another.
    pub fn without_stdin(mut self) -> Self {
        self.command = self.command.map(|_| CommandKind::WithoutInput);
        self
    }
}

/// A command's reply with its secrets masked: as it was, or as JSON for a script that has called it as a tool.
pub(crate) fn masked(reply: &[u8], secrets: &Secrets, is_json: bool) -> Vec<u8> {
    let Ok(CommandResult { stdout, stderr, status }) = decode(reply) else { return Vec::new() };
    let (stdout, stderr) = (secrets.mask(stdout.into_vec()), secrets.mask(stderr.into_vec()));
    if !is_json {
        return encode(&CommandResult { stdout: stdout.into(), stderr: stderr.into(), status });
    }
    let (stdout, stderr) = (String::from_utf8_lossy(&stdout), String::from_utf8_lossy(&stderr));
    json!({ "stdout": stdout, "stderr": stderr, "status": status }).to_string().into_bytes()
}
