//! A store's backend that is written in Python.

use std::io;

use pyo3::call::PyCallArgs;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use wardian::store::{Backend, Transaction};

pub struct PythonObject(pub Py<PyAny>);

impl PythonObject {
    fn call<T, A>(&self, method: &str, arguments: A) -> io::Result<T>
    where
        T: for<'py> FromPyObjectOwned<'py>,
        A: for<'py> PyCallArgs<'py>,
    {
        let call = |py: Python<'_>| {
            let value = self.0.bind(py).call_method1(method, arguments).and_then(|it| it.extract().map_err(Into::into));
            value.map_err(|error| io::Error::other(error.to_string()))
        };
        Python::try_attach(call).unwrap_or_else(|| Err(io::Error::other("Python is shutting down")))
    }
}

impl Backend for PythonObject {
    fn transact(&self, body: &mut dyn FnMut(&mut dyn Transaction) -> bool) -> io::Result<()> {
        loop {
            let mut transaction = Self(self.call("begin", ())?);
            if !body(&mut transaction) {
                return transaction.call::<Py<PyAny>, _>("rollback", ()).map(drop);
            }
            if transaction.call("commit", ())? {
                return Ok(());
            }
        }
    }

    fn claim(&self, name: &str) -> io::Result<Option<Box<dyn Send>>> {
        Ok(self.call::<Option<Py<PyAny>>, _>("claim", (name,))?.map(|release| Box::new(Claim(Self(release))) as _))
    }
}

/// Holds the function that lets the lock go.
struct Claim(PythonObject);

impl Drop for Claim {
    fn drop(&mut self) {
        let _ = self.0.call::<Py<PyAny>, _>("__call__", ());
    }
}

impl Transaction for PythonObject {
    fn get(&mut self, key: &str) -> io::Result<Option<Vec<u8>>> {
        Ok(self.call::<Option<PyBackedBytes>, _>("get", (key,))?.map(|value| value.to_vec()))
    }

    fn set(&mut self, key: &str, value: Option<&[u8]>) -> io::Result<()> {
        self.call::<Py<PyAny>, _>("set", (key, value)).map(drop)
    }

    fn keys(&mut self, prefix: &str) -> io::Result<Vec<String>> {
        self.call("keys", (prefix,))
    }
}
