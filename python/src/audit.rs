//! The audit log.

use std::io::{self, BufReader};
use std::path::PathBuf;

use pyo3::prelude::*;

use crate::errors::{OrRaise, StorageError};

#[pyclass(frozen, module = "wardian._native")]
pub struct Audit(pub wardian::Audit);

#[pymethods]
impl Audit {
    /// `sink` is a path, or a function that takes each line.
    #[new]
    fn new(sink: Bound<'_, PyAny>, guest_events: bool) -> PyResult<Self> {
        let audit = if sink.is_callable() {
            let callback = sink.unbind();
            wardian::Audit::to_callback(move |line| {
                Python::attach(|py| {
                    let written = callback.call1(py, (line,));
                    written.map(drop).map_err(|error| {
                        error.write_unraisable(py, Some(callback.bind(py)));
                        io::Error::other("the audit callback failed")
                    })
                })
            })
        } else {
            wardian::Audit::to_file(sink.extract::<PathBuf>()?).or_raise()?
        };
        Ok(Self(if guest_events { audit.with_guest_events() } else { audit }))
    }

    fn head(&self, py: Python<'_>) -> String {
        py.detach(|| self.0.head())
    }
}

#[pyfunction]
pub fn verify_audit(py: Python<'_>, path: PathBuf) -> PyResult<String> {
    let log = BufReader::new(std::fs::File::open(path)?);
    let verified = py.detach(|| wardian::audit::verify(log));
    verified.map(|verified| verified.head).map_err(|broken| StorageError::new_err(broken.to_string()))
}
