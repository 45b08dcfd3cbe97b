//! `wardian._native`: the library, translated. `wardian/_native.pyi` gives its Python types.
//!
//! Anything that may wait, or call back into Python, runs with the GIL released.

mod amla;
mod audit;
mod backend;
mod builder;
mod engine;
mod errors;
mod file_system;
mod json;
mod ledger;
mod mailbox;
mod manifest;
mod policy;
mod run;
mod sandbox;
mod seats;
mod store;
mod token;

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use pyo3::prelude::*;

#[pymodule]
#[pyo3(name = "_native")]
fn native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<amla::Gate>()?;
    module.add_class::<amla::Pca>()?;
    module.add_class::<audit::Audit>()?;
    module.add_class::<builder::Builder>()?;
    module.add_class::<builder::Toolset>()?;
    module.add_class::<builder::Program>()?;
    module.add_class::<engine::Engine>()?;
    module.add_class::<ledger::MemoryLedger>()?;
    module.add_class::<mailbox::Call>()?;
    module.add_class::<manifest::Manifest>()?;
    module.add_class::<policy::Policy>()?;
    module.add_class::<run::Cancel>()?;
    module.add_class::<run::Run>()?;
    module.add_class::<sandbox::Sandbox>()?;
    module.add_class::<store::Store>()?;
    module.add_function(wrap_pyfunction!(amla::pattern_covers, module)?)?;
    module.add_function(wrap_pyfunction!(audit::verify_audit, module)?)?;
    module.add_function(wrap_pyfunction!(builder::close_schema, module)?)?;
    module.add_function(wrap_pyfunction!(builder::offered_names, module)?)?;
    module.add_function(wrap_pyfunction!(builder::tool_schema, module)?)?;
    module.add_function(wrap_pyfunction!(engine::main, module)?)?;
    module.add_function(wrap_pyfunction!(json::to_json, module)?)?;
    module.add_function(wrap_pyfunction!(token::issue_token, module)?)?;
    module.add_function(wrap_pyfunction!(token::narrow_token, module)?)?;
    module.add_function(wrap_pyfunction!(token::public_key, module)?)?;
    module.add_function(wrap_pyfunction!(token::sign, module)?)
}

/// Locks a mutex whose data stays sound when a holder panics.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn duration(seconds: f64) -> PyResult<Duration> {
    Duration::try_from_secs_f64(seconds).map_err(|_| errors::config(format!("{seconds} is not a number of seconds")))
}

fn from_timestamp(seconds: f64) -> PyResult<SystemTime> {
    SystemTime::UNIX_EPOCH.checked_add(duration(seconds)?).ok_or_else(|| errors::config("the time is too far away"))
}

fn to_timestamp(time: SystemTime) -> f64 {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs_f64()
}

fn from_json<T: serde::de::DeserializeOwned>(json: &str) -> PyResult<T> {
    serde_json::from_str(json).map_err(errors::config)
}
