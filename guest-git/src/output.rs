//! Standard output and error. As in git, output is buffered and errors are not, which sets their order under `2>&1`.

use std::cell::RefCell;
use std::fs::File;
use std::io::{Read, Write};

use crate::prelude::*;

const BUFFER: usize = 1 << 16;

thread_local!(static PENDING: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) });
thread_local!(static FILE: RefCell<Option<File>> = const { RefCell::new(None) });

/// Sends all that follows to a file, in place of standard output.
pub fn redirect(path: &str) -> std::io::Result<()> {
    sys::open(path, sys::Open::Replace, 0o666).map(|file| FILE.set(Some(file)))
}

pub fn write(bytes: &[u8]) {
    PENDING.with_borrow_mut(|pending| pending.extend_from_slice(bytes));
    if PENDING.with_borrow(Vec::len) >= BUFFER {
        flush();
    }
}

pub fn flush() {
    let send = |to: &mut dyn Write| to.write_all(&PENDING.take()).and_then(|()| to.flush());
    match FILE.with_borrow_mut(|file| file.as_mut().map_or_else(|| send(&mut std::io::stdout()), |file| send(file))) {
        Ok(()) => {}
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => std::process::exit(141),
        Err(error) => {
            write_error(&format!("fatal: write failure on standard output: {}\n", reason(&error)));
            std::process::exit(128)
        }
    }
}

pub fn write_error(message: &str) {
    _ = std::io::stderr().write_all(&text::encode(message));
}

pub fn read_input() -> Result<Vec<u8>> {
    let mut data = Vec::new();
    std::io::stdin().read_to_end(&mut data).context("could not read", "standard input")?;
    Ok(data)
}

/// Advice, on standard error.
pub fn hint(lines: &str) -> String {
    lines.lines().map(|line| format!("hint: {line}").trim_end().to_owned()).collect::<Vec<_>>().join("\n")
}

macro_rules! out {
    ($($format:tt)*) => { $crate::output::write(&$crate::text::encode(&format!($($format)*))) };
}

macro_rules! outln {
    ($($format:tt)*) => { $crate::output::write(&$crate::text::encode(&(format!($($format)*) + "\n"))) };
}

macro_rules! errln {
    ($($format:tt)*) => { $crate::output::write_error(&(format!($($format)*) + "\n")) };
}

/// Appends formatted text to a `Vec<u8>`.
macro_rules! put {
    ($buffer:expr, $($format:tt)*) => { $buffer.extend_from_slice(&$crate::text::encode(&format!($($format)*))) };
}
