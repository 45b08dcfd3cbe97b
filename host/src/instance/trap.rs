//! How an instance fails, as the rest of the host sees it.

use super::Fault;

/// Why an instance can never be used again.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Trap {
    /// It went on after it was told to stop.
    Interrupted,
    Memory,
    Stack,
    /// A bug in the guest, or a guest that has been taken over.
    Crashed(String),
}

impl std::fmt::Display for Trap {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::Interrupted => "it ran past its time limit",
            Self::Memory => "it ran past its memory limit",
            Self::Stack => "it ran past its stack limit",
            Self::Crashed(why) => why,
        })
    }
}

impl From<Fault> for Trap {
    fn from(fault: Fault) -> Self {
        const MAX_CHARACTERS: usize = 400;
        match fault {
            Fault::Interrupted => Self::Interrupted,
            Fault::NoMemory => Self::Memory,
            // The stack in linear memory ends at address 0, so overflowing it is out of bounds.
            Fault::NativeStack | Fault::OutOfBounds => Self::Stack,
            // The words may be the guest's own.
            Fault::Other(why) => {
                Self::Crashed(crate::text::escape(why.replace('\n', " ")).chars().take(MAX_CHARACTERS).collect())
            }
        }
    }
}
