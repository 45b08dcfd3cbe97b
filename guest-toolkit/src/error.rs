//! Why a command stops early.

use std::fmt::Display;

use guest_kernel::Errno;

pub type Result<T = (), E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Error {
    /// Printed after the command's name. The command ends with its `failure` status.
    Message(String),
    /// Printed with a pointer to `--help`. The command ends with its `usage` status.
    Usage(String),
    /// Printed after the command's name, unless empty. The command ends with this status.
    Status(u8, String),
}

impl Error {
    /// Ends the command with `status`, saying nothing.
    pub fn exit(status: u8) -> Self {
        Self::Status(status, String::new())
    }

    pub fn usage(message: impl Display) -> Self {
        Self::Usage(message.to_string())
    }
}

impl Display for Error {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (Self::Message(text) | Self::Usage(text) | Self::Status(_, text)) = self;
        formatter.write_str(text)
    }
}

impl From<Errno> for Error {
    fn from(errno: Errno) -> Self {
        Self::Message(errno.text().into())
    }
}

impl From<String> for Error {
    fn from(message: String) -> Self {
        Self::Message(message)
    }
}

/// Returns from a command with a formatted [`Error::Message`].
#[macro_export]
macro_rules! fail {
    ($($format:tt)*) => {
        return Err($crate::Error::Message(format!($($format)*)))
    };
}

/// Says what was being done when an error came.
pub trait WithContext<T> {
    /// Turns the error into `CONTEXT: ERROR`.
    fn context(self, context: impl Display) -> Result<T>;
}

impl<T, E: Display> WithContext<T> for Result<T, E> {
    fn context(self, context: impl Display) -> Result<T> {
        self.map_err(|error| Error::Message(format!("{context}: {error}")))
    }
}
