//! What the shell itself writes: the output of a builtin, and messages.
//!
//! A builtin prints into a buffer, so most need not be asynchronous. The buffer is written before any message and when
//! the builtin returns. So it is empty between commands, and `echo a; cd nowhere` keeps its order under `2>&1`.

use std::fmt::Display;
use std::rc::Rc;

use guest_kernel::{CHUNK, Process};

use crate::flow::{Flow, Unwind};
use crate::text::show;

/// Where the running command is written.
#[derive(Clone)]
pub struct Location {
    pub source: Rc<[u8]>,
    pub line: u32,
}

pub struct Io {
    pub location: Location,
    process: Process,
    output: Vec<u8>,
    builtin: Option<&'static str>,
    is_standalone: bool,
    is_muted: bool,
}

impl Io {
    pub fn new(process: Process, location: Location) -> Self {
        Self { location, process, output: Vec::new(), builtin: None, is_standalone: false, is_muted: false }
    }

    /// The running builtin's name, which messages start with.
    #[inline]
    pub fn builtin(&self) -> Option<&'static str> {
        self.builtin
    }

    /// Returns the one it replaces.
    #[inline]
    pub fn set_builtin(&mut self, name: Option<&'static str>) -> Option<&'static str> {
        std::mem::replace(&mut self.builtin, name)
    }

    /// Whether this is `/usr/bin/echo` or the like, whose messages name no script.
    pub fn is_standalone(&self) -> bool {
        self.is_standalone
    }

    pub fn set_standalone(&mut self, is_standalone: bool) {
        self.is_standalone = is_standalone;
    }

    /// Whether messages are dropped, because the work is being repeated and has printed them before.
    pub fn is_muted(&self) -> bool {
        self.is_muted
    }

    pub fn set_muted(&mut self, is_muted: bool) {
        self.is_muted = is_muted;
    }

    /// What has been printed and not yet written.
    #[inline]
    pub fn output(&mut self) -> &mut Vec<u8> {
        &mut self.output
    }

    pub fn print(&mut self, text: impl AsRef<[u8]>) {
        self.output.extend_from_slice(text.as_ref());
    }

    pub fn print_line(&mut self, pieces: &[&[u8]]) {
        pieces.iter().for_each(|piece| self.print(piece));
        self.output.push(b'\n');
    }

    /// Writes what has been printed, and says whether that worked.
    pub async fn flush(&mut self) -> bool {
        let written = match self.process.file(1) {
            Ok(file) if self.output.len() <= CHUNK && file.is_writable() => {
                let written = file.write_now(&self.output);
                self.process.tick(0).await;
                written
            }
            Ok(file) => Box::pin(file.write_all(&self.output)).await,
            Err(errno) => Err(errno),
        };
        self.output.clear();
        self.output.shrink_to(CHUNK);
        written.inspect_err(|errno| self.complain(format_args!("write error: {errno}"))).is_ok()
    }

    /// Writes to standard error, after whatever has been printed.
    pub fn write_error(&mut self, text: impl AsRef<[u8]>) {
        let output = std::mem::take(&mut self.output);
        if self.is_muted {
            return;
        }
        for (descriptor, text) in [(1, &output[..]), (2, text.as_ref())] {
            // There is nowhere left to report a failure to.
            let _ = self.process.file(descriptor).and_then(|file| file.write_now(text));
        }
    }

    /// Prints a message with the script's name, the line and the running builtin before it.
    pub fn complain(&mut self, message: impl Display) {
        let place = match self.is_standalone {
            true => String::new(),
            false => format!("{}: line {}: ", show(&self.location.source), self.location.line),
        };
        let builtin = self.builtin.map(|name| format!("{name}: ")).unwrap_or_default();
        self.write_error(format!("{place}{builtin}{message}\n"));
    }

    pub fn fail<T>(&mut self, message: impl Display) -> Flow<T> {
        self.complain(message);
        Err(Unwind::Abort)
    }
}
