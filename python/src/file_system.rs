//! A file system that is written in Python, behind `wardian._file_system.Bridge`.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use pyo3::call::PyCallArgs;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use wardian::Mount;
use wardian::mount::{Edit, Entry, EntryKind, FileSystem};

use crate::errors::OrRaise;

pub fn mount(bridge: Py<PyAny>, table: serde_json::Map<String, serde_json::Value>) -> PyResult<Mount> {
    Mount::custom_from_value(PythonFiles(bridge), table).or_raise()
}

/// The fields of `wardian.Entry`, in order.
#[derive(FromPyObject)]
struct EntryFields(String, u64, Option<u32>, f64, u64, PathBuf);

impl EntryFields {
    fn build(self) -> io::Result<Entry> {
        let Self(kind, size, mode, modified, version, target) = self;
        let kind = match kind.as_str() {
            "directory" => EntryKind::Directory,
            "symlink" => EntryKind::Symlink(target),
            _ => EntryKind::File,
        };
        let (epoch, distance) = (SystemTime::UNIX_EPOCH, Duration::try_from_secs_f64(modified.abs()).ok());
        let time = distance.and_then(|it| if modified < 0.0 { epoch.checked_sub(it) } else { epoch.checked_add(it) });
        let mut entry = Entry::new(kind, size);
        entry.modified = time.ok_or_else(|| io::Error::other("an entry's time is out of range"))?;
        (entry.mode, entry.version) = (mode.unwrap_or(entry.mode), version);
        Ok(entry)
    }
}

struct PythonFiles(Py<PyAny>);

impl PythonFiles {
    fn call<T, A>(&self, method: &str, arguments: A) -> io::Result<T>
    where
        T: for<'py> FromPyObjectOwned<'py>,
        A: for<'py> PyCallArgs<'py>,
    {
        let called = Python::try_attach(|py| {
            let result = self.0.bind(py).call_method1(method, arguments);
            result.and_then(|value| value.extract::<T>().map_err(Into::into)).map_err(|error| translate(py, error))
        });
        called.unwrap_or_else(|| Err(io::Error::other("Python is shutting down")))
    }
}

/// An `OSError`'s number tells more than its class: there is no class for a full disk.
fn translate(py: Python<'_>, error: PyErr) -> io::Error {
    let number = error.value(py).getattr("errno").and_then(|number| number.extract()).ok().filter(|_| cfg!(unix));
    let message = error.to_string();
    io::Error::new(number.map_or_else(|| error.into(), io::Error::from_raw_os_error).kind(), message)
}

impl FileSystem for PythonFiles {
    fn stat(&self, path: &Path) -> io::Result<Entry> {
        self.call::<EntryFields, _>("stat", (path.as_os_str(),))?.build()
    }

    fn list(&self, path: &Path) -> io::Result<Vec<(OsString, Entry)>> {
        let listing: Vec<(OsString, EntryFields)> = self.call("list", (path.as_os_str(),))?;
        listing.into_iter().map(|(name, fields)| Ok((name, fields.build()?))).collect()
    }

    fn read(&self, path: &Path, offset: u64, length: usize) -> io::Result<Vec<u8>> {
        self.call::<PyBackedBytes, _>("read", (path.as_os_str(), offset, length)).map(|data| data.to_vec())
    }

    fn edit(&self, path: &Path, edit: Edit<'_>) -> io::Result<()> {
        let path = path.as_os_str();
        let done: io::Result<Py<PyAny>> = match edit {
            Edit::Create(EntryKind::File, mode) => self.call("create", (path, "file", mode, "")),
            Edit::Create(EntryKind::Directory, mode) => self.call("create", (path, "directory", mode, "")),
            Edit::Create(EntryKind::Symlink(to), mode) => self.call("create", (path, "symlink", mode, to.as_os_str())),
            Edit::Write(offset, data) => self.call("edit", ("write", path, offset, data)),
            Edit::Append(data) => self.call("edit", ("append", path, data)),
            Edit::SetLength(length) => self.call("edit", ("set_length", path, length)),
            Edit::SetMode(mode) => self.call("edit", ("set_mode", path, mode)),
            Edit::SetModified(time) => {
                let since_1970 = time.duration_since(SystemTime::UNIX_EPOCH);
                let seconds = since_1970.map_or_else(|before| -before.duration().as_secs_f64(), |it| it.as_secs_f64());
                self.call("edit", ("set_modified", path, seconds))
            }
            Edit::Remove => self.call("edit", ("remove", path)),
            Edit::Rename(to) => self.call("edit", ("rename", path, to.as_os_str())),
            _ => Err(io::ErrorKind::Unsupported.into()),
        };
        done.map(drop)
    }
}
