//! The shell as its embedder sees it: a value that runs one script after another.

use std::borrow::Cow;
use std::cell::{RefCell, RefMut};
use std::rc::Rc;

use guest_kernel::protocol::portable::ShellRecord;
use guest_kernel::{Env, Process, Result, Task};

use crate::interpreter::{Context, Interpreter, Lasting};
use crate::state::{Attributes, Positional, Value};

/// Variables, functions, aliases, `shopt` options, the directory stack, `enable -n` and `SECONDS`, which last from
/// run to run. `set` options, traps, jobs and descriptors end with each run. A clone is the same shell.
#[derive(Clone)]
pub struct Shell {
    /// Lent to the running script, and empty meanwhile.
    state: Rc<RefCell<Lasting>>,
}

impl Shell {
    /// Reads no clock and no randomness, so the result may be part of an image.
    pub fn new(env: &Env) -> Self {
        Self { state: Rc::new(RefCell::new(Lasting::from_environment(env))) }
    }

    pub fn set_exported(&mut self, name: &[u8], value: &[u8]) {
        self.state.borrow_mut().variables.define(name, Value::Scalar(value.to_vec()), Attributes::EXPORTED);
    }

    /// What a program started by this shell would get.
    pub fn exported_env(&self) -> Env {
        self.state.borrow().environment()
    }

    pub(crate) fn state(&self) -> Lasting {
        self.state.borrow().clone()
    }

    pub(crate) fn state_mut(&self) -> RefMut<'_, Lasting> {
        self.state.borrow_mut()
    }

    /// Gives `emit` the records with which a [`crate::Restorer`] turns a new shell, made with `preset`, into this one.
    pub async fn save(&self, preset: &Env, emit: impl AsyncFn(ShellRecord) -> Result<()>) -> Result<()> {
        crate::portable::save(&self.state(), preset, &emit).await
    }

    /// The code for `process` that runs `script`: as `bash NAME` would, or with no name as `bash -c` would.
    /// It may be dropped at any point. Only one may exist at a time.
    pub fn run(&self, process: Process, name: Option<&[u8]>, script: Vec<u8>, args: Vec<Vec<u8>>) -> Task {
        let mut interpreter = Interpreter::start(process, self.state.take(), name.unwrap_or(b"bash"), args);
        interpreter.context.input_letter = name.is_none().then_some(b'c');
        let mut loan = Loan { owner: self.state.clone(), interpreter };
        Box::pin(async move { loan.interpreter.run_main(&script).await })
    }
}

/// Gives the state back when a run ends, however it ends.
struct Loan {
    owner: Rc<RefCell<Lasting>>,
    interpreter: Interpreter,
}

impl Drop for Loan {
    fn drop(&mut self) {
        let variables = &mut self.interpreter.state.variables;
        variables.leave_all();
        // It stands for a `set` option, and so ends with the run. An exported one is meant for programs too.
        if variables.get(b"POSIXLY_CORRECT").is_some_and(|variable| variable.attributes.is_empty()) {
            variables.remove(b"POSIXLY_CORRECT");
        }
        self.owner.replace(std::mem::take(&mut self.interpreter.state));
    }
}

impl Interpreter {
    pub fn start(process: Process, mut state: Lasting, script_name: &[u8], args: Vec<Vec<u8>>) -> Self {
        state.seconds_origin.get_or_insert((process.coarse_now() / 1_000_000_000) as i64);
        let positional = Positional::new(args);
        let context = Context {
            script_name: script_name.into(),
            source_name: script_name.into(),
            script_arguments: positional.clone(),
            positional,
            shell_pid: process.pid(),
            parent_pid: process.parent_pid(),
            last_argument: b"/usr/bin/bash".to_vec(),
            ..Context::default()
        };
        let mut interpreter = Self::new(process, state, context);
        interpreter.adopt_directory();
        interpreter
    }

    /// Keeps the remembered name of the working directory only if it still leads there.
    fn adopt_directory(&mut self) {
        let (actual, named) = (self.process.cwd(), &self.state.directory);
        if *named != actual
            && !(named.starts_with(b"/") && self.process.canonicalize(named).is_ok_and(|path| *path == *actual))
        {
            self.state.variables.define(b"PWD", Value::Scalar(actual.to_vec()), Attributes::EXPORTED);
            self.state.directory = actual;
        }
    }

    pub async fn run_main(&mut self, script: &[u8]) -> u8 {
        let outcome = self.run_text(&clean_script(script), 1, crate::exec::Origin::Script).await;
        self.finish(outcome).await
    }
}

/// Drops a byte order mark, and the carriage returns of a script whose first line ends in one.
pub fn clean_script(script: &[u8]) -> Cow<'_, [u8]> {
    let script = script.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(script);
    // A script saved with CR alone would be one line, and after a `#!` one comment.
    if (script.starts_with(b"#") || script.ends_with(b"\r"))
        && !script.trim_ascii_end().contains(&b'\n')
        && !script.ends_with(b"\r\n")
    {
        return script.iter().map(|&byte| if byte == b'\r' { b'\n' } else { byte }).collect();
    }
    // The first line decides: in a script saved with LF, a later CRLF is data, as in a here-document.
    if !memchr::memchr(b'\n', script).is_some_and(|at| script[..at].ends_with(b"\r")) {
        return script.into();
    }
    let kept = script.iter().enumerate().filter(|&(at, _)| !script[at..].starts_with(b"\r\n"));
    kept.map(|(_, &byte)| byte).collect()
}
