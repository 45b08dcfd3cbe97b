//! The library's errors, as the exceptions of `wardian._errors`.

use std::fmt::Display;
use std::io;

use pyo3::import_exception;
use pyo3::prelude::*;
use wardian::Error;

use crate::run::Outcome;

import_exception!(wardian._errors, BusyError);
import_exception!(wardian._errors, ClosedError);
import_exception!(wardian._errors, ConfigError);
import_exception!(wardian._errors, ConflictError);
import_exception!(wardian._errors, EngineError);
import_exception!(wardian._errors, StorageError);
import_exception!(wardian._errors, TokenError);
import_exception!(wardian._errors, WaitingError);

pub fn config(why: impl Display) -> PyErr {
    ConfigError::new_err(why.to_string())
}

pub trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T, E: Into<Error>> OrRaise<T> for Result<T, E> {
    fn or_raise(self) -> PyResult<T> {
        self.map_err(|error| translate(error.into()))
    }
}

fn translate(error: Error) -> PyErr {
    let message = error.to_string();
    match error {
        Error::Config(_) | Error::Rule(_) | Error::Manifest { .. } => ConfigError::new_err(message),
        Error::File { kind, .. } => io::Error::new(kind, message).into(),
        Error::Io(_, cause) => io::Error::new(cause.kind(), message).into(),
        Error::Waiting | Error::NotWaiting(_) => WaitingError::new_err(message),
        Error::Stored(_) => StorageError::new_err(message),
        Error::Busy(_) => BusyError::new_err(message),
        Error::Conflict(found) => ConflictError::new_err((message, Vec::from_iter(found.into_iter().map(|it| it.0)))),
        Error::Unsaved { output, cause, .. } => Python::attach(|py| {
            let error = translate(*cause);
            let result =
                py.import("wardian._results").and_then(|it| it.call_method1("read_result", (Outcome::from(*output),)));
            result.and_then(|result| error.value(py).setattr("result", result)).err().unwrap_or(error)
        }),
        _ => EngineError::new_err(message),
    }
}
