//! Requests that the host answers.

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::{blob, http, mount};

/// Pairs an answer with its call. Chosen by the guest, so it identifies nothing outside a run.
pub type CallId = u32;

pub type Answer = Result<ByteBuf, Refusal>;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Call {
    /// Answered with some bytes of standard input, or none at its end.
    Stdin,
    /// `arguments` and the answer are JSON.
    Tool { name: String, arguments: ByteBuf },
    /// Answered with JSON.
    Catalog(CatalogQuery),
    /// Answered with an encoded [`http::Reply`].
    Http(http::Request),
    /// Answered with an encoded [`mount::Reply`]. `path` is relative to the mount at `point`.
    Mount { point: ByteBuf, path: ByteBuf, operation: mount::Operation },
    /// Answered with an encoded [`http::TransferReply`].
    Transfer(http::Request, http::Manner),
    /// Answered with nothing, once the program of this name can be started.
    Program(String),
    /// Answered with an encoded [`CommandResult`]. `arguments` is JSON, as for the tool of this name.
    Command { name: String, arguments: ByteBuf, input: ByteBuf },
    /// Loads or stores a part of a session's files.
    Blob(blob::Request),
    /// Like `Transfer`, but a response has no body. That comes in [`Event::Body`](crate::Event::Body)s under this
    /// call's id, until it ends or the call is abandoned.
    Stream(http::Request, http::Manner, http::Streaming),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CommandResult {
    pub stdout: ByteBuf,
    pub stderr: ByteBuf,
    pub status: u8,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum CatalogQuery {
    /// An array of all names, granted or not, with `/` between segments. `NAME/*` stands for a server that is down.
    Names,
    /// An array of `{name, description}`.
    List,
    /// Like `List`, best match first.
    Search(String),
    /// `{name, description, input_schema, output_schema, grants, typescript, markdown}`.
    Describe(String),
    /// The tool's input schema, or `null`.
    Schema(String),
}

/// Why a call has no result. The message is complete, and written for a model to act on.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Refusal {
    pub kind: RefusalKind,
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum RefusalKind {
    /// No grant allows it. Nothing happened.
    Denied,
    /// There is no such thing. Nothing happened.
    Unknown,
    /// The request is malformed or too large. Nothing happened.
    Invalid,
    /// It was tried and went wrong.
    Failed,
}
