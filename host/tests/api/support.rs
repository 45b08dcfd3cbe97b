//! What many tests share.

use std::path::Path;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use wardian::{Audit, Output, Sandbox, SandboxBuilder, Script, Tool, ToolError};

/// A list that tools and callbacks add to.
pub struct Log<T>(Arc<Mutex<Vec<T>>>);

impl<T: Clone> Log<T> {
    pub fn new() -> Self {
        Self(Arc::default())
    }

    pub fn adder(&self) -> impl Fn(T) + use<T> {
        let items = self.0.clone();
        move |item| items.lock().unwrap().push(item)
    }

    pub fn items(&self) -> Vec<T> {
        self.0.lock().unwrap().clone()
    }
}

/// A tool that gives back its arguments, and the list of all that it has been given.
pub fn echo_tool(name: &str) -> (Tool, Log<Value>) {
    let log = Log::new();
    let add = log.adder();
    let echo = move |arguments: Value| {
        add(arguments.clone());
        Ok::<_, ToolError>(arguments)
    };
    (Tool::from_fn(name, echo), log)
}

/// A builder with the tool `pay`, and no grant for it yet.
pub fn with_pay() -> (SandboxBuilder, Log<Value>) {
    let (tool, log) = echo_tool("pay");
    (Sandbox::builder().tool(tool), log)
}

pub fn amounts<const N: usize>(amounts: [u32; N]) -> Vec<Value> {
    amounts.map(|amount| json!({ "amount": amount })).into()
}

pub fn audit_log() -> (Audit, Log<String>) {
    let log = Log::new();
    let add = log.adder();
    let keep = move |line: &str| {
        add(line.to_owned());
        Ok(())
    };
    (Audit::to_callback(keep), log)
}

/// What a script prints, when it must succeed.
#[track_caller]
pub fn stdout(sandbox: &mut Sandbox, script: impl Into<Script>) -> String {
    let output = sandbox.run(script).unwrap();
    assert_eq!(output.status, 0, "{}{}", output.stdout_text(), output.stderr_text());
    output.stdout_text().into()
}

#[track_caller]
pub fn assert_has(text: impl AsRef<str>, part: &str) {
    assert!(text.as_ref().contains(part), "no {part:?} in:\n{}", text.as_ref());
}

#[track_caller]
pub fn assert_ends(output: &Output, status: u8, complaint: &str) {
    assert_has(output.stderr_text(), complaint);
    assert_eq!(output.status, status, "{}", output.stderr_text());
}

/// A temporary directory with these files in it.
pub fn tree(files: &[(&str, &str)]) -> tempfile::TempDir {
    let root = tempfile::tempdir().unwrap();
    for (name, content) in files {
        let path = root.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }
    root
}

pub fn read(directory: impl AsRef<Path>, name: &str) -> String {
    std::fs::read_to_string(directory.as_ref().join(name)).unwrap()
}

/// What a script of the host's own shell prints, when it must succeed.
#[track_caller]
pub fn host(directory: impl AsRef<Path>, script: &str) -> String {
    let output = std::process::Command::new("sh").args(["-ec", script]).current_dir(directory).output().unwrap();
    assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}
