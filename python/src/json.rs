//! JSON values to and from Python objects, without going through text.

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString};
use serde_json::{Number, Value};

/// Past this, which may be a cycle, Python's own encoder takes over.
const MAX_DEPTH: u32 = 64;

/// Becomes what `json.loads` would give.
pub struct Json(pub Value);

impl<'py> IntoPyObject<'py> for Json {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        to_python(py, &self.0)
    }
}

pub fn to_python<'py>(py: Python<'py>, value: &Value) -> PyResult<Bound<'py, PyAny>> {
    match value {
        Value::Null => Ok(py.None().into_bound(py)),
        Value::Bool(truth) => truth.into_bound_py_any(py),
        Value::Number(number) => match (number.as_i64(), number.as_u64()) {
            (Some(integer), _) => integer.into_bound_py_any(py),
            (_, Some(integer)) => integer.into_bound_py_any(py),
            _ => number.as_f64().into_bound_py_any(py),
        },
        Value::String(text) => text.into_bound_py_any(py),
        Value::Array(items) => {
            items.iter().map(|item| to_python(py, item)).collect::<PyResult<Vec<_>>>()?.into_bound_py_any(py)
        }
        Value::Object(fields) => {
            let dictionary = PyDict::new(py);
            fields.iter().try_for_each(|(key, field)| dictionary.set_item(key, to_python(py, field)?))?;
            Ok(dictionary.into_any())
        }
    }
}

/// Anything that `wardian._json.to_json` takes, or else why not.
pub fn from_python(object: &Bound<'_, PyAny>) -> Result<Value, String> {
    plain(object, MAX_DEPTH).map(Ok).unwrap_or_else(|| {
        let py = object.py();
        let text = py.import("wardian._json").and_then(|module| module.call_method1("to_json", (object,))?.extract());
        let text: String = text.map_err(|error| error.value(py).to_string())?;
        serde_json::from_str(&text).map_err(|error| error.to_string())
    })
}

/// `None` unless it is made of exactly the built-in types: a subclass may encode itself otherwise.
fn plain(object: &Bound<'_, PyAny>, depth: u32) -> Option<Value> {
    let text = |object: &Bound<'_, PyAny>| object.cast_exact::<PyString>().ok()?.extract::<String>().ok();
    if object.is_exact_instance_of::<PyString>() {
        text(object).map(Value::String)
    } else if object.is_exact_instance_of::<PyInt>() {
        object.extract::<i64>().ok().map(Value::from)
    } else if let Ok(number) = object.cast_exact::<PyFloat>() {
        Number::from_f64(number.value()).map(Value::Number)
    } else if let Ok(truth) = object.cast_exact::<PyBool>() {
        Some(truth.is_true().into())
    } else if let Ok(items) = object.cast_exact::<PyList>() {
        items.iter().map(|item| plain(&item, depth.checked_sub(1)?)).collect()
    } else if let Ok(fields) = object.cast_exact::<PyDict>() {
        fields.iter().map(|(key, field)| Some((text(&key)?, plain(&field, depth.checked_sub(1)?)?))).collect()
    } else {
        object.is_none().then_some(Value::Null)
    }
}
