//! The messages between Wardian's guest and its host.
//!
//! The host sends a [`Step`], and the guest answers with a [`Report`]. Both travel as [postcard]
//! bytes, and journals store them, so the encoding of a released message never changes: new
//! variants go at the end of their enum, and a struct that needs a field gets a successor.

pub mod blob;
mod call;
pub mod check;
pub mod http;
pub mod json;
pub mod mount;
pub mod portable;
pub mod program;
mod report;
mod step;

pub use call::{Answer, Call, CallId, CatalogQuery, CommandResult, Refusal, RefusalKind};
pub use report::{Outcome, Report, Request, State, Stream, Traced};
pub use serde_bytes::ByteBuf;
pub use step::{Clock, Depths, Event, FileCommand, Installed, Language, Quotas, Run, Settings, Step};

/// The guest's stack fills this much at the start of its memory. Images leave it out.
pub const STACK_BYTES: usize = 4 << 20;

/// Bytes that are not a well-formed message.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Malformed;

impl std::fmt::Display for Malformed {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("malformed message")
    }
}

impl std::error::Error for Malformed {}

/// Encodes a message.
pub fn encode<T: serde::Serialize>(message: &T) -> Vec<u8> {
    // Only a sequence of unknown length can fail, and no message holds one.
    postcard::to_allocvec(message).unwrap_or_default()
}

/// How many requests an encoded [`Report`] claims to hold, to refuse it before decoding them.
pub fn request_count(report: &[u8]) -> Option<usize> {
    postcard::from_bytes(report).ok()
}

/// Decodes a message that fills `bytes` exactly.
pub fn decode<'a, T: serde::Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, Malformed> {
    match postcard::take_from_bytes(bytes) {
        Ok((message, [])) => Ok(message),
        _ => Err(Malformed),
    }
}

/// Starts the name of a file that is being written to take another's place. The host removes any
/// that a run leaves in a mount, since a guest that has been stopped cannot.
pub const PARTIAL_PREFIX: &[u8] = b".partial-wardian-";
