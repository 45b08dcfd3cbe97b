//! How a command ends early.

/// What to print on standard error, if anything, and the exit status.
#[derive(Debug)]
pub struct Error {
    pub message: String,
    pub status: u8,
}

pub type Result<T = ()> = std::result::Result<T, Error>;

impl Error {
    pub fn fatal(message: impl std::fmt::Display) -> Self {
        Self { message: format!("fatal: {message}"), status: 128 }
    }

    pub fn silent(status: u8) -> Self {
        Self { message: String::new(), status }
    }

    pub fn with_status(self, status: u8) -> Self {
        Self { status, ..self }
    }

    /// Adds a line, and gives the status that goes with it.
    pub fn then(self, status: u8, line: &str) -> Self {
        Self { message: format!("{}\n{line}", self.message).trim_matches('\n').into(), status }
    }
}

/// For commands that answer with their status alone.
pub fn succeed_if(condition: bool) -> Result {
    if condition { Ok(()) } else { Err(Error::silent(1)) }
}

impl From<guest_regex::Error> for Error {
    fn from(error: guest_regex::Error) -> Self {
        Self::fatal(error)
    }
}

/// The system's words for an error, without Rust's number.
pub fn reason(error: &std::io::Error) -> String {
    error.to_string().split(" (os error").next().unwrap_or_default().into()
}

pub trait Context<T> {
    /// Fails with `fatal: ACTION 'PATH': REASON`.
    fn context(self, action: &str, path: &str) -> Result<T>;
}

impl<T> Context<T> for std::io::Result<T> {
    fn context(self, action: &str, path: &str) -> Result<T> {
        self.map_err(|error| Error::fatal(format!("{action} '{path}': {}", reason(&error))))
    }
}

/// Returns with `fatal: ...` and status 128.
macro_rules! fatal {
    ($($format:tt)*) => { return Err($crate::error::Error::fatal(format!($($format)*))) };
}

/// Returns with this status and this message.
macro_rules! fail {
    ($status:expr, $($format:tt)*) => {
        return Err($crate::error::Error { status: $status, message: format!($($format)*) })
    };
}
