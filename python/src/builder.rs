//! Sets up sandboxes.

use pyo3::prelude::*;
use serde::Deserialize;
use serde_json::Value;
use wardian::{CommandOutput, Manifest, SandboxBuilder, Tool, ToolCall, ToolError};

use crate::audit::Audit;
use crate::engine::Engine;
use crate::errors::OrRaise;
use crate::json::Json;
use crate::mailbox::{self, Subject};
use crate::policy::Policy;
use crate::sandbox::Sandbox;
use crate::{file_system, from_json, ledger};

/// Tools without their handlers: a call goes to whoever drives the run. So no Python object is
/// held here, out of the garbage collector's sight.
#[pyclass(frozen, module = "wardian._native")]
pub struct Toolset(wardian::Toolset);

#[derive(Deserialize)]
struct ToolFields {
    name: String,
    description: String,
    input_schema: Option<Value>,
    output_schema: Option<Value>,
    redact: Vec<String>,
    is_blocking: bool,
    /// For a command: whether it reads its input.
    stdin: Option<bool>,
}

impl ToolFields {
    fn build(self, index: usize) -> Tool {
        let is_blocking = self.is_blocking;
        let ask = move |call| mailbox::ask(Subject::Tool { index, call }, is_blocking);
        let mut tool = match self.stdin {
            None => Tool::from_json_call(self.name, ask),
            Some(true) => command(self.name, ask),
            Some(false) => command(self.name, ask).without_stdin(),
        };
        tool = self.input_schema.into_iter().fold(tool.description(self.description), Tool::input_schema);
        tool = self.output_schema.into_iter().fold(tool, Tool::output_schema);
        self.redact.into_iter().fold(tool, Tool::redact)
    }
}

/// Bytes cross as text with one character for each, as in Latin-1.
fn command<F>(name: String, ask: impl Fn(ToolCall) -> F + Send + Sync + 'static) -> Tool
where
    F: Future<Output = Result<String, ToolError>> + Send + 'static,
{
    Tool::command_from_call(name, move |mut call| {
        let stdin: String = std::mem::take(&mut call.stdin).into_iter().map(char::from).collect();
        call.arguments = serde_json::json!({ "args": call.args(), "stdin": stdin });
        let answer = ask(call);
        async move {
            let (stdout, stderr, status): (String, String, u8) =
                serde_json::from_str(&answer.await?).map_err(ToolError::result_lost)?;
            let bytes = |text: String| text.chars().map(|it| it as u8).collect();
            Ok(CommandOutput { stdout: bytes(stdout), stderr: bytes(stderr), status })
        }
    })
}

#[pyfunction]
pub fn close_schema(schema: &str) -> PyResult<Json> {
    from_json(schema).map(|schema| Json(wardian::close_schema(schema)))
}

#[pyfunction]
pub fn offered_names(schema: &str) -> PyResult<Option<Vec<String>>> {
    Ok(wardian::offered_names(&from_json(schema)?).map(|names| names.into_iter().map(String::from).collect()))
}

#[pyfunction]
pub fn tool_schema() -> Json {
    Json(wardian::Sandbox::tool_schema())
}

#[pyclass(frozen, module = "wardian._native")]
pub struct Program(wardian::Program);

#[pymethods]
impl Program {
    #[new]
    fn new(name: &str, wasm: &Bound<'_, PyAny>) -> PyResult<Self> {
        match wasm.extract::<&[u8]>() {
            Ok(bytes) => Ok(Self(wardian::Program::new(name, bytes))),
            Err(_) => wardian::Program::from_file(name, wasm.extract::<std::path::PathBuf>()?).map(Self).or_raise(),
        }
    }
}

#[pymethods]
impl Toolset {
    #[new]
    fn new(tools: Vec<String>) -> PyResult<Self> {
        let build = |(index, json): (usize, &String)| Ok(from_json::<ToolFields>(json)?.build(index));
        let tools = tools.iter().enumerate().map(build).collect::<PyResult<Vec<_>>>()?;
        wardian::Toolset::new(tools).map(Self).or_raise()
    }
}

#[pyclass(module = "wardian._native")]
pub struct Builder(pub SandboxBuilder);

impl Builder {
    fn change(&mut self, change: impl FnOnce(SandboxBuilder) -> SandboxBuilder) {
        self.0 = change(std::mem::take(&mut self.0));
    }
}

#[pymethods]
impl Builder {
    #[new]
    fn new(engine: &Engine) -> Self {
        Self(SandboxBuilder::default().engine(&engine.0))
    }

    fn manifest(&mut self, manifest: &crate::manifest::Manifest) {
        self.change(|it| manifest.add_to(it));
    }

    /// A manifest's tables, as JSON.
    fn settings(&mut self, tables: &str) -> PyResult<()> {
        Manifest::from_value(from_json(tables)?).or_raise().map(|manifest| self.change(|it| it.manifest(&manifest)))
    }

    fn tools(&mut self, tools: &Toolset) {
        self.change(|it| it.toolset(&tools.0));
    }

    fn program(&mut self, program: &Program) {
        self.change(|it| it.program(program.0.clone()));
    }

    fn policy(&mut self, policy: &Policy) {
        self.change(|it| it.policy(&policy.0));
    }

    fn ledger(&mut self, ledger: Bound<'_, PyAny>) {
        self.change(|it| it.ledger(ledger::adopt(ledger)));
    }

    fn mount_custom(&mut self, files: Py<PyAny>, settings: &str) -> PyResult<()> {
        file_system::mount(files, from_json(settings)?).map(|mount| self.change(|it| it.mount(mount)))
    }

    fn audit(&mut self, audit: &Audit) {
        self.change(|it| it.audit(&audit.0));
    }

    fn audit_field(&mut self, name: &str, value: &str) {
        self.change(|it| it.audit_field(name, value));
    }

    fn label_scope(&mut self, scope: &str) {
        self.change(|it| it.label_scope(scope));
    }

    fn ask_for_approvals(&mut self) {
        self.change(|it| {
            it.on_approval_async(|call| async {
                let answer = mailbox::ask(Subject::Approval(call), false).await.unwrap_or_default();
                serde_json::from_str(&answer).unwrap_or(wardian::Approval::deny())
            })
        });
    }

    fn snapshot_key(&mut self, secret: &[u8]) {
        self.change(|it| it.snapshot_key(secret));
    }

    fn accept_new_ledger(&mut self) {
        self.change(SandboxBuilder::accept_new_ledger);
    }

    fn build(&self) -> PyResult<Sandbox> {
        Ok(Sandbox::new(self.0.build().or_raise()?))
    }

    fn restore(&self, py: Python<'_>, snapshot: &[u8]) -> PyResult<Sandbox> {
        py.detach(|| Ok(Sandbox::new(self.0.restore(snapshot).or_raise()?)))
    }
}
