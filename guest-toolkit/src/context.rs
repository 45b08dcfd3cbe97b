//! What a running command has at hand.

use std::cell::Cell;
use std::fmt::Display;
use std::ops::Deref;

use bstr::ByteSlice;
use guest_kernel::{Errno, File, Process, path};

use crate::{Reader, Replacement, Result, WithContext, Writer, quote_if_needed};

/// A command's [`Process`], which it dereferences to, with buffered output and an exit status.
pub struct Context {
    pub process: Process,
    pub stdout: Writer,
    name: String,
    status: Cell<u8>,
    failure: u8,
    skims: Cell<bool>,
}

impl Deref for Context {
    type Target = Process;

    fn deref(&self) -> &Process {
        &self.process
    }
}

impl Context {
    /// `failure` is the status that [`Context::report`] sets.
    pub fn new(process: Process, failure: u8) -> Self {
        let name = process.args().first().map(|name| path::basename(name).to_str_lossy().into_owned());
        let stdout = Writer::maybe_closed(process.file(1));
        Self { process, stdout, name: name.unwrap_or_default(), status: Cell::new(0), failure, skims: Cell::new(false) }
    }

    /// The name that the command was called by.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn status(&self) -> u8 {
        self.status.get()
    }

    /// The status to end with, unless the command returns an error.
    pub fn set_status(&self, status: u8) {
        self.status.set(status);
    }

    /// Writes to standard error, after whatever has been written to standard output.
    pub fn write_stderr(&self, data: impl AsRef<[u8]>) {
        self.stdout.flush_now(true);
        // There is nowhere to report a failure to report.
        let _ = self.file(2).and_then(|stderr| stderr.write_now(data.as_ref()));
    }

    /// Prints `NAME: message` to standard error.
    pub fn warn(&self, message: impl Display) {
        self.write_stderr(format!("{}: {message}\n", self.name));
    }

    /// Warns and sets the failure status, for a command that goes on to its next operand.
    pub fn report(&self, error: impl Display) {
        self.warn(error);
        self.set_status(self.failure);
    }

    /// The value, or `None` after [`Context::report`]ing the error.
    pub fn or_report<T>(&self, result: Result<T, impl Display>) -> Option<T> {
        result.map_err(|error| self.report(error)).ok()
    }

    /// Whether the environment asks for the C locale, in which a character is a byte.
    pub fn is_c_locale(&self) -> bool {
        let env = self.env();
        let mut settings = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().filter_map(|name| env.get(name));
        matches!(settings.find(|value| !value.is_empty()), Some(b"C" | b"POSIX"))
    }

    /// Says that the command only searches, measures or copies the files that it opens from now on.
    /// The script has then not seen their content, so an overlay does not base its changes on it.
    pub fn skim_files(&self) {
        self.skims.set(true);
    }

    /// [`Process::open`], minding [`Context::skim_files`].
    pub fn open(&self, path: &[u8]) -> Result<File, Errno> {
        if self.skims.get() { self.process.open_to_skim(path) } else { self.process.open(path) }
    }

    /// [`Process::read_file`], minding [`Context::skim_files`].
    pub async fn read_file(&self, path: &[u8]) -> Result<Vec<u8>, Errno> {
        self.open(path)?.read_to_end().await
    }

    pub fn stdin(&self) -> Result<Reader> {
        self.reader(b"-").context("-")
    }

    /// Opens a file to read; `-` is standard input.
    pub fn reader(&self, path: &[u8]) -> Result<Reader, Errno> {
        Ok(Reader::new(if path == b"-" { self.file(0) } else { self.open(path) }?, path))
    }

    /// Gives a file all of `data` as its content, or leaves it as it was, which may be absent.
    pub async fn replace_file(&self, path: &[u8], data: &[u8]) -> Result<(), Errno> {
        let replacement = match self.lstat(path) {
            Err(Errno::NotFound) => Replacement::of_name(self, path, 0o666 & !self.umask()),
            _ => Replacement::of_content(self, path),
        };
        replacement?.commit_with(data).await
    }

    /// [`Context::reader`], or `None` after reporting `PATH: reason`. A directory is reported too.
    pub fn open_or_report(&self, path: &[u8]) -> Option<Reader> {
        let not_a_directory =
            |reader: Reader| if reader.file().metadata().is_dir() { Err(Errno::IsADirectory) } else { Ok(reader) };
        self.or_report(self.reader(path).and_then(not_a_directory).context(quote_if_needed(path)))
    }
}
