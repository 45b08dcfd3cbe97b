//! Stored sandboxes.

use std::path::PathBuf;

use pyo3::prelude::*;

use crate::builder::Builder;
use crate::errors::{OrRaise, config};
use crate::run::{WaitingFields, waiting_fields};
use crate::sandbox::{Held, Sandbox};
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

    fn session(&self, py: Python<'_>, name: &str, builder: &Builder) -> PyResult<Sandbox> {
        py.detach(|| Ok(Held::Stored(self.0.session(name, &builder.0).or_raise()?.into()).into()))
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
