//! The sandbox. Python makes its users take turns.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use pyo3::prelude::*;
use wardian::mount::Overlay;
use wardian::{AnySandbox, Output, Script};

use crate::builder::Builder;
use crate::errors::{ClosedError, OrRaise, config};
use crate::mailbox::{Mailbox, Stream};
use crate::policy::Policy;
use crate::run::{
    Cancel, EffectFields, LabelFields, Outcome, Run, WaitingFields, effect_fields, label_fields, waiting_fields,
};
use crate::{duration, lock};

type Slot = Arc<Mutex<Option<AnySandbox>>>;

/// The sandbox, out of its slot until this is dropped. No lock is held meanwhile.
pub struct Lease {
    held: Option<AnySandbox>,
    slot: Slot,
}

impl Lease {
    pub async fn run(&mut self, script: Script) -> wardian::Result<Output> {
        match &mut self.held {
            Some(held) => held.run_async(script).await,
            None => Err(wardian::Error::Config("the sandbox is closed".into())),
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        *lock(&self.slot) = self.held.take();
    }
}

fn closed() -> PyErr {
    ClosedError::new_err("the sandbox is closed")
}

#[pyclass(frozen, module = "wardian._native")]
pub struct Sandbox {
    slot: Slot,
    #[pyo3(get)]
    id: String,
    #[pyo3(get)]
    is_stored: bool,
    policy: wardian::Policy,
}

impl Sandbox {
    pub fn new(held: impl Into<AnySandbox>) -> Self {
        let mut held = held.into();
        let (id, policy) = (held.sandbox().id().into(), held.sandbox().policy().clone());
        let is_stored = matches!(held, AnySandbox::Stored(_));
        Self { slot: Arc::new(Mutex::new(Some(held))), id, is_stored, policy }
    }

    fn lease(&self) -> PyResult<Lease> {
        Ok(Lease { held: Some(lock(&self.slot).take().ok_or_else(closed)?), slot: self.slot.clone() })
    }

    fn with_held<T: Send>(
        &self,
        py: Python<'_>,
        body: impl FnOnce(&mut AnySandbox) -> wardian::Result<T> + Send,
    ) -> PyResult<T> {
        py.detach(|| body(self.lease()?.held.as_mut().ok_or_else(closed)?).or_raise())
    }

    fn look<T: Send>(
        &self,
        py: Python<'_>,
        body: impl FnOnce(&mut wardian::Sandbox) -> wardian::Result<T> + Send,
    ) -> PyResult<T> {
        self.with_held(py, |held| body(held.sandbox()))
    }

    /// Like [`Sandbox::look`], and saves a stored sandbox afterwards.
    fn change<T: Send>(
        &self,
        py: Python<'_>,
        body: impl FnOnce(&mut wardian::Sandbox) -> wardian::Result<T> + Send,
    ) -> PyResult<T> {
        self.with_held(py, |held| {
            let result = body(held.sandbox())?;
            held.save().map(|()| result)
        })
    }
}

/// With no paths in `only`, all of it.
fn overlay<'a>(sandbox: &'a mut wardian::Sandbox, path: &str, only: Vec<PathBuf>) -> wardian::Result<Overlay<'a>> {
    sandbox.overlay(path).map(|overlay| if only.is_empty() { overlay } else { overlay.only(only) })
}

type ChangeFields = (PathBuf, String, bool);

fn change_fields(changes: Vec<wardian::mount::Change>) -> Vec<ChangeFields> {
    changes.into_iter().map(|it| (it.path, format!("{:?}", it.kind).to_lowercase(), it.conflicts)).collect()
}

#[pymethods]
impl Sandbox {
    /// [`Sandbox::start`] with no options, which take longer to read than a short script takes to parse.
    fn start_plainly(&self, code: &[u8], lang: &str) -> PyResult<Run> {
        let script = Script::new(lang.parse().or_raise()?, code);
        Ok(Run::new(self.lease()?, script, Arc::default(), None))
    }

    /// With no code, it resumes the suspended run.
    #[allow(clippy::too_many_arguments, reason = "they are the options of a run")]
    fn start(
        &self,
        code: Option<&[u8]>,
        lang: &str,
        args: Vec<String>,
        stdin: &[u8],
        timeout: Option<f64>,
        streamed: (bool, bool),
        cancel: Option<PyRef<'_, Cancel>>,
        record: Option<PathBuf>,
    ) -> PyResult<Run> {
        let (language, mailbox) = (lang.parse::<wardian::Language>().or_raise()?, Arc::<Mailbox>::default());
        let mut script = code.map_or_else(Script::resume, |code| Script::new(language, code).args(args).stdin(stdin));
        if let Some(seconds) = timeout {
            script = script.timeout(duration(seconds)?);
        }
        if streamed.0 {
            script = script.stdout_to(Stream(mailbox.clone(), 1));
        }
        if streamed.1 {
            script = script.stderr_to(Stream(mailbox.clone(), 2));
        }
        if let Some(path) = record {
            script = script.record_to(wardian::create_private_file(&path, true).or_raise()?);
        }
        Ok(Run::new(self.lease()?, script, mailbox, cancel.map(|cancel| cancel.0.clone())))
    }

    fn close(&self, py: Python<'_>) {
        let held = lock(&self.slot).take();
        py.detach(|| drop(held));
    }

    fn policy(&self) -> Policy {
        Policy(self.policy.clone())
    }

    fn read_file(&self, py: Python<'_>, path: &[u8]) -> PyResult<Vec<u8>> {
        self.look(py, |sandbox| sandbox.read_file(path))
    }

    fn write_file(&self, py: Python<'_>, path: &[u8], data: &[u8]) -> PyResult<()> {
        self.change(py, |sandbox| sandbox.write_file(path, data))
    }

    fn list_directory(&self, py: Python<'_>, path: &[u8]) -> PyResult<Vec<Vec<u8>>> {
        self.look(py, |sandbox| sandbox.list_directory(path))
    }

    fn remove_file(&self, py: Python<'_>, path: &[u8]) -> PyResult<()> {
        self.change(py, |sandbox| sandbox.remove_file(path))
    }

    fn export_directory(&self, py: Python<'_>, path: &str, to: PathBuf) -> PyResult<Vec<String>> {
        self.look(py, |sandbox| sandbox.export_directory(path, to))
    }

    fn fork(&self, py: Python<'_>, policy: Option<PyRef<'_, Policy>>) -> PyResult<Self> {
        let policy = policy.map(|policy| policy.0.clone());
        let fork = self.look(py, |sandbox| match &policy {
            Some(policy) => sandbox.fork_with(policy),
            None => sandbox.fork(),
        });
        Ok(Self::new(fork?))
    }

    /// Another sandbox, in the state of `snapshot`, that spends from this one's ledger.
    fn restore(&self, py: Python<'_>, builder: &Builder, snapshot: &[u8]) -> PyResult<Self> {
        let builder = builder.0.clone().ledger(self.policy.ledger().clone());
        let restored = self.with_held(py, |held| match held {
            AnySandbox::Plain(_) => builder.restore(snapshot),
            AnySandbox::Stored(_) => Err(wardian::Error::NotWaiting("the session no longer waits on this call".into())),
        });
        Ok(Self::new(restored?))
    }

    fn snapshot(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        self.look(py, wardian::Sandbox::snapshot)
    }

    fn reset(&self, py: Python<'_>) -> PyResult<()> {
        self.change(py, |sandbox| {
            sandbox.reset();
            Ok(())
        })
    }

    fn hibernate(&self, py: Python<'_>) -> PyResult<()> {
        self.look(py, wardian::Sandbox::hibernate)
    }

    fn waiting(&self, py: Python<'_>) -> PyResult<Vec<WaitingFields>> {
        self.look(py, |sandbox| Ok(sandbox.waiting().iter().map(waiting_fields).collect()))
    }

    fn is_suspended(&self, py: Python<'_>) -> PyResult<bool> {
        self.look(py, |sandbox| Ok(sandbox.is_suspended()))
    }

    fn answer(&self, py: Python<'_>, call: &str, answer: &str) -> PyResult<()> {
        let answer: wardian::Approval = crate::from_json(answer)?;
        self.change(py, |sandbox| sandbox.answer(call, answer))
    }

    fn labels(&self, py: Python<'_>) -> PyResult<Vec<LabelFields>> {
        self.look(py, |sandbox| sandbox.labels().map(label_fields))
    }

    fn add_label(&self, py: Python<'_>, name: &str) -> PyResult<()> {
        self.change(py, |sandbox| sandbox.add_label(name))
    }

    fn move_to_label_scope(&self, py: Python<'_>, scope: &str) -> PyResult<()> {
        self.change(py, |sandbox| sandbox.move_to_label_scope(scope))
    }

    fn may_ask(&self, py: Python<'_>) -> PyResult<bool> {
        self.look(py, |sandbox| Ok(sandbox.may_ask()))
    }

    fn memo(&self, py: Python<'_>) -> PyResult<Option<String>> {
        self.look(py, |sandbox| Ok(sandbox.memo().cloned()))
    }

    fn set_memo(&self, py: Python<'_>, text: &str) -> PyResult<()> {
        self.change(py, |sandbox| {
            sandbox.memo().into_iter().for_each(|memo| *memo = text.into());
            Ok(())
        })
    }

    fn keeps_accounts(&self, py: Python<'_>) -> PyResult<bool> {
        self.look(py, |sandbox| Ok(sandbox.keeps_accounts()))
    }

    fn abort(&self, py: Python<'_>) -> PyResult<Outcome> {
        self.change(py, wardian::Sandbox::abort).map(Outcome::from)
    }

    fn interrupted(&self, py: Python<'_>) -> PyResult<Vec<EffectFields>> {
        self.with_held(py, |held| Ok(held.interrupted().iter().map(effect_fields).collect()))
    }

    /// The report, as JSON.
    fn check(&self, py: Python<'_>, code: &[u8], lang: &str) -> PyResult<String> {
        serde_json::to_string(&self.look(py, |sandbox| sandbox.check(lang.parse()?, code))?).map_err(config)
    }

    fn system_prompt(&self, py: Python<'_>) -> PyResult<String> {
        self.look(py, |sandbox| Ok(sandbox.system_prompt()))
    }

    /// Longer output is saved in the sandbox.
    fn text_for_model(&self, py: Python<'_>, stdout: &str, stderr: &str, status: u8, most: usize) -> PyResult<String> {
        let text = |sandbox: &mut wardian::Sandbox| Ok(sandbox.text_for_model(stdout, stderr, status, most));
        if stdout.len() + stderr.len() > most / 2 { self.change(py, text) } else { self.look(py, text) }
    }

    fn overlay_changes(&self, py: Python<'_>, path: &str, only: Vec<PathBuf>) -> PyResult<Vec<ChangeFields>> {
        self.look(py, |sandbox| overlay(sandbox, path, only)?.changes()).map(change_fields)
    }

    fn overlay_left_out(&self, py: Python<'_>, path: &str, only: Vec<PathBuf>) -> PyResult<Vec<PathBuf>> {
        self.look(py, |sandbox| overlay(sandbox, path, only)?.left_out())
    }

    fn overlay_diff(&self, py: Python<'_>, path: &str, only: Vec<PathBuf>) -> PyResult<Vec<u8>> {
        self.look(py, |sandbox| overlay(sandbox, path, only)?.diff())
    }

    fn overlay_apply(&self, py: Python<'_>, path: &str, only: Vec<PathBuf>) -> PyResult<Vec<ChangeFields>> {
        self.change(py, |sandbox| overlay(sandbox, path, only)?.apply()).map(change_fields)
    }

    fn overlay_discard(&self, py: Python<'_>, path: &str, only: Vec<PathBuf>) -> PyResult<()> {
        self.change(py, |sandbox| overlay(sandbox, path, only)?.discard())
    }
}
