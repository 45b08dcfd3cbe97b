//! The shell as its embedder sees it: a value that runs one script after another.

use std::borrow::Cow;
use std::cell::{RefCell, RefMut};
use std::rc::Rc;

use guest_kernel::protocol::portable::ShellRecord;
use guest_kernel::{Env, Process, Result, Task};

use crate::context::Context;
use crate::exec::{Interpreter, Origin};
use crate::state::{Attributes, Input, PersistentState, Value};

/// Variables, functions, aliases, `shopt` options, the directory stack, `enable -n` and `SECONDS`, which last from
/// run to run. `set` options, traps, jobs and descriptors end with each run. A clone is the same shell.
#[derive(Clone)]
pub struct Shell {
    /// Lent to the running script, and empty meanwhile.
    state: Rc<RefCell<PersistentState>>,
}

impl Shell {
    /// Reads no clock and no randomness, so the result may be part of an image.
    pub fn new(env: &Env) -> Self {
        Self { state: Rc::new(RefCell::new(PersistentState::from_environment(env))) }
    }

    pub fn set_exported(&mut self, name: &[u8], value: &[u8]) {
        self.state.borrow_mut().variables.define(name, Value::Scalar(value.to_vec()), Attributes::EXPORTED);
    }

    /// What a program started by this shell would get.
    pub fn exported_env(&self) -> Env {
        self.state.borrow().environment()
    }

    pub(crate) fn state(&self) -> PersistentState {
        self.state.borrow().clone()
    }

    pub(crate) fn state_mut(&self) -> RefMut<'_, PersistentState> {
        self.state.borrow_mut()
    }

    /// Gives `emit` the records with which a [`crate::Restorer`] turns a new shell, made with `preset`, into this one.
    pub async fn save(&self, preset: &Env, emit: impl AsyncFn(ShellRecord) -> Result<()>) -> Result<()> {
        crate::portable::save(&self.state(), preset, &emit).await
    }

    /// The code for `process` that runs `script`: as `bash NAME` would, or with no name as `bash -c` would.
    /// It may be dropped at any point. Only one may exist at a time.
    pub fn run(&self, process: Process, name: Option<&[u8]>, script: Vec<u8>, args: Vec<Vec<u8>>) -> Task {
        let mut cx = Context::new(process, self.state.take(), name.unwrap_or(b"bash"), args);
        cx.run.invocation.input = if name.is_some() { Input::File } else { Input::CommandString };
        let mut loan = Loan { owner: self.state.clone(), interpreter: Interpreter::new(cx) };
        Box::pin(async move {
            let outcome = loan.interpreter.run_text(&clean_script(&script), 1, Origin::Script).await;
            loan.interpreter.finish(outcome).await
        })
    }
}

/// Gives the state back when a run ends, however it ends.
struct Loan {
    owner: Rc<RefCell<PersistentState>>,
    interpreter: Interpreter,
}

impl Drop for Loan {
    fn drop(&mut self) {
        let variables = &mut self.interpreter.cx.state.variables;
        variables.leave_all();
        // It stands for a `set` option, and so ends with the run. An exported one is meant for programs too.
        if variables.get(b"POSIXLY_CORRECT").is_some_and(|variable| variable.attributes.is_empty()) {
            variables.remove(b"POSIXLY_CORRECT");
        }
        self.owner.replace(std::mem::take(&mut self.interpreter.cx.state));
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
