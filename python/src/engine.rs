//! The engine, and the command line.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use pyo3::prelude::*;

use crate::errors::OrRaise;

/// Standard output, standard error, the status, and any divergence.
type Replayed = (Vec<u8>, Vec<u8>, u8, Option<String>);

#[pyclass(frozen, module = "wardian._native")]
pub struct Engine(pub wardian::Engine);

fn builder(package: PathBuf) -> wardian::EngineBuilder {
    #[allow(unsafe_code, reason = "it loads native code")]
    // SAFETY: `package` is the directory that this extension was loaded from, so whoever can write there already runs code.
    unsafe {
        wardian::Engine::builder().precompiled_directory(package)
    }
}

#[pymethods]
impl Engine {
    #[new]
    fn new(
        py: Python<'_>,
        package: PathBuf,
        max_sandboxes: u32,
        cache: Option<PathBuf>,
        reclaim_idle: Option<Duration>,
        jail: Option<Vec<OsString>>,
    ) -> PyResult<Self> {
        let mut builder = builder(package).max_sandboxes(max_sandboxes);
        builder = reclaim_idle.into_iter().fold(builder, wardian::EngineBuilder::reclaim_idle);
        builder = jail.into_iter().fold(builder, wardian::EngineBuilder::jail);
        if cache.is_some() {
            builder = builder.cache_directory(cache);
        }
        py.detach(|| builder.build()).map(Self).or_raise()
    }

    fn live_sandboxes(&self) -> u32 {
        self.0.live_sandboxes()
    }

    fn compiled_file(&self) -> Option<PathBuf> {
        self.0.precompiled_file().or_else(|| self.0.cache_file())
    }

    fn replay(&self, py: Python<'_>, recording: &[u8]) -> PyResult<Replayed> {
        let replayed = py.detach(|| self.0.replay(recording)).or_raise()?;
        Ok((replayed.stdout, replayed.stderr, replayed.status, replayed.divergence))
    }
}

#[pyfunction]
pub fn main(py: Python<'_>, package: PathBuf, args: Vec<OsString>, command: Vec<OsString>) -> u8 {
    py.detach(|| wardian_cli::main_with(args, builder(package), command))
}
