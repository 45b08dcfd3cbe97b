//! Talks to the person at the terminal.

use std::fmt::Display;
use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use wardian::text::escape;
use wardian::{Approval, Cancel, WaitingCall};

use crate::Result;

/// Writes to standard output. A reader that has gone away ends the command quietly.
pub fn print(text: impl AsRef<[u8]>) -> Result {
    let mut stdout = std::io::stdout().lock();
    match stdout.write_all(text.as_ref()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(141),
        written => Ok(written.map(|()| 0)?),
    }
}

/// Writes to standard error.
pub fn note(text: impl Display) {
    let _ = std::io::stderr().write_all(text.to_string().as_bytes());
}

/// Names the file in an error.
pub fn in_file<T>(path: &Path, result: std::result::Result<T, impl Display>) -> Result<T> {
    result.map_err(|error| format!("{}: {error}", path.display()).into())
}

/// Asks on the terminal itself, never through the script's input. Anything but yes is no.
pub fn ask(call: &WaitingCall) -> Approval {
    let (input, output) = if cfg!(windows) { ("CONIN$", "CONOUT$") } else { ("/dev/tty", "/dev/tty") };
    let answer = std::fs::OpenOptions::new().write(true).open(output).and_then(|mut screen| {
        // The reset undoes any colours that the script has left on to hide the question.
        write!(screen, "\x1b[0m\nwardian: {} asks about\n  {}\nMake this call? [y/N] ", call.rule, escape(call))?;
        BufReader::new(std::fs::File::open(input)?).lines().next().unwrap_or_else(|| Ok(String::new()))
    });
    Approval::from(answer.is_ok_and(|answer| matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))).by(user())
}

/// Who is at the terminal, by their own word.
pub fn user() -> String {
    ["USER", "USERNAME"].into_iter().find_map(|name| std::env::var(name).ok()).unwrap_or_else(|| "the terminal".into())
}

/// A handle that the next Ctrl-C cancels. A second Ctrl-C ends the process.
pub fn cancel_on_interrupt() -> Cancel {
    static CURRENT: Mutex<Option<Cancel>> = Mutex::new(None);
    let current = || CURRENT.lock().unwrap_or_else(PoisonError::into_inner);
    let cancel = Cancel::new();
    if current().replace(cancel.clone()).is_none() {
        // Without a handler, Ctrl-C still ends the process.
        let _ = ctrlc::set_handler(move || match &*current() {
            Some(cancel) if !cancel.is_cancelled() => cancel.cancel(),
            _ => std::process::exit(130),
        });
    }
    cancel
}
