//! JSON values to Python objects, and Python objects to JSON text.

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};
use pyo3::{IntoPyObjectExt, intern};
use serde_json::{Number, Value};

/// Anything deeper is taken for a cycle.
const MAX_DEPTH: u32 = 256;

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

/// Python values as JSON text, with every digit of an `int` or a `Decimal`.
#[pyfunction]
pub fn to_json(object: &Bound<'_, PyAny>) -> PyResult<String> {
    let mut json = String::new();
    write(&mut json, object, MAX_DEPTH)?;
    Ok(json)
}

fn write(json: &mut String, object: &Bound<'_, PyAny>, depth: u32) -> PyResult<()> {
    let py = object.py();
    let depth = depth.checked_sub(1).ok_or_else(|| PyValueError::new_err("it is nested too deeply, or in itself"))?;
    if let Ok(text) = object.cast::<PyString>() {
        match text.to_cow() {
            Ok(text) => *json += &Value::from(text).to_string(),
            // It has half of a surrogate pair, which only an escape can carry.
            Err(_) => *json += &py.import("json")?.call_method1("dumps", (text,))?.extract::<String>()?,
        }
    } else if let Ok(truth) = object.cast::<PyBool>() {
        *json += if truth.is_true() { "true" } else { "false" };
    } else if object.is_instance_of::<PyInt>() {
        *json += &match object.extract::<i64>() {
            Ok(integer) => integer.to_string(),
            Err(_) => py.get_type::<PyInt>().call_method1("__repr__", (object,))?.extract()?,
        };
    } else if let Ok(float) = object.cast::<PyFloat>() {
        let number = Number::from_f64(float.value());
        *json += &number.ok_or_else(|| PyValueError::new_err(format!("JSON has no {float}")))?.to_string();
    } else if object.is_none() {
        *json += "null";
    } else if object.is_instance_of::<PyList>() || object.is_instance_of::<PyTuple>() {
        json.push('[');
        for (index, item) in object.try_iter()?.enumerate() {
            *json += if index > 0 { "," } else { "" };
            write(json, &item?, depth)?;
        }
        json.push(']');
    } else if object.is_instance_of::<PyDict>() {
        json.push('{');
        for (index, pair) in object.call_method0(intern!(py, "items"))?.try_iter()?.enumerate() {
            let (key, field): (Bound<'_, PyAny>, Bound<'_, PyAny>) = pair?.extract()?;
            *json += if index > 0 { "," } else { "" };
            write_key(json, &key, depth)?;
            write(json, &field, depth)?;
        }
        json.push('}');
    } else {
        let simpler = py.import(intern!(py, "wardian._json"))?.call_method1(intern!(py, "simplify"), (object,))?;
        match simpler.cast_exact::<PyBytes>() {
            Ok(digits) => *json += &String::from_utf8_lossy(digits.as_bytes()),
            Err(_) => write(json, &simpler, depth)?,
        }
    }
    Ok(())
}

fn write_key(json: &mut String, key: &Bound<'_, PyAny>, depth: u32) -> PyResult<()> {
    let start = json.len();
    write(json, key, depth)?;
    match json.as_bytes().get(start) {
        Some(b'"') => {}
        Some(b'[' | b'{') => return Err(PyTypeError::new_err(format!("{} cannot be a key", key.get_type().name()?))),
        _ => {
            json.insert(start, '"');
            json.push('"');
        }
    }
    json.push(':');
    Ok(())
}
