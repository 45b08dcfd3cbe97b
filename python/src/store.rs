//! Stored sandboxes.

use std::path::PathBuf;

use pyo3::prelude::*;

use crate::backend::PythonObject;
use crate::builder::Builder;
use crate::errors::{OrRaise, config};
use crate::run::{WaitingFields, waiting_fields};
use crate::sandbox::Sandbox;
use crate::{duration, to_timestamp};

/// The name, when it was saved, its size, and its unanswered calls.
type SessionFields = (String, f64, u64, Vec<WaitingFields>);

#[pyclass(frozen, module = "wardian._native")]
pub struct Store(wardian::Store);

#[pymethods]
impl Store {
    #[new]
    fn new(py: Python<'_>, path: Option<PathBuf>) -> PyResult<Self> {
        let path = path.or_else(wardian::Store::default_path).ok_or_else(|| config("there is no home; give a path"))?;
        py.detach(|| wardian::Store::open(path)).map(Self).or_raise()
    }

    #[staticmethod]
    fn postgres(py: Python<'_>, url: &str) -> PyResult<Self> {
        py.detach(|| wardian::Store::postgres(url)).map(Self).or_raise()
    }

    #[staticmethod]
    fn on(backend: Py<PyAny>) -> Self {
        Self(wardian::Store::on(PythonObject(backend)))
    }

    fn session(&self, py: Python<'_>, name: &str, builder: &Builder, waits: bool) -> PyResult<Sandbox> {
        let open = if waits { wardian::Store::session_in_turn } else { wardian::Store::session };
        py.detach(|| Ok(Sandbox::new(open(&self.0, name, &builder.0).or_raise()?)))
    }

    fn for_conversation(&self, tenant: &str, conversation: &str, builder: &Builder) -> (String, Builder) {
        let (name, builder) = self.0.for_conversation(tenant, conversation, builder.0.clone());
        (name, Builder(builder))
    }

    fn sessions(&self, py: Python<'_>) -> PyResult<Vec<SessionFields>> {
        let fields = |info: wardian::store::SessionInfo| {
            let unanswered = info.waiting.iter().filter(|(_, answer)| answer.is_none());
            (
                info.name,
                to_timestamp(info.saved),
                info.bytes,
                unanswered.map(|(call, _)| waiting_fields(call)).collect(),
            )
        };
        Ok(py.detach(|| self.0.list()).or_raise()?.into_iter().map(fields).collect())
    }

    fn fork(&self, py: Python<'_>, name: &str, new_name: &str) -> PyResult<()> {
        py.detach(|| self.0.fork(name, new_name)).or_raise()
    }

    fn remove(&self, py: Python<'_>, name: &str) -> PyResult<()> {
        py.detach(|| self.0.remove(name)).or_raise()
    }

    fn expire(&self, py: Python<'_>, idle: f64) -> PyResult<Vec<String>> {
        let idle = duration(idle)?;
        py.detach(|| self.0.expire(idle)).or_raise()
    }

    fn answer(&self, py: Python<'_>, name: &str, call: &str, answer: &str) -> PyResult<()> {
        let answer: wardian::Approval = crate::from_json(answer)?;
        py.detach(|| self.0.answer(name, call, answer)).or_raise()
    }
}
