//! HTTP requests, which the host makes for the guest.

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Request {
    pub method: String,
    pub url: String,
    pub headers: Vec<(String, ByteBuf)>,
    pub body: ByteBuf,
    /// With 0, a redirect is the response.
    pub max_redirects: u32,
}

pub type Reply = Result<Response, Failure>;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Response {
    pub status: u16,
    /// The usual phrase for the status.
    pub reason: String,
    /// Where the last redirect led.
    pub url: String,
    pub redirects: u32,
    /// Names are in lower case.
    pub headers: Vec<(String, ByteBuf)>,
    /// In a [`Reply`], already decompressed.
    pub body: ByteBuf,
}

/// A request that was allowed, and got no response.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub kind: FailureKind,
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum FailureKind {
    Resolve,
    Connect,
    Tls,
    Timeout,
    TooManyRedirects,
    TooLarge,
    Other,
    /// Nothing was sent. Only for a request with a [`Streaming::connect_timeout`].
    ConnectTimeout,
}

/// Where clients differ in what they do with a redirect or a compressed body.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Manner {
    /// Undo `Content-Encoding`. Either way, `Accept-Encoding` is the request's own to set.
    pub decodes: bool,
    /// The statuses of the redirects after which the request has no body, and is a `GET`.
    pub drops_body_at: Vec<u16>,
    /// The headers that go with the body.
    pub body_headers: Vec<String>,
    /// The method stays even where the body goes, as with `curl -X`.
    pub keeps_method: bool,
}

impl Manner {
    /// That of the Fetch standard.
    pub fn of_fetch(method: &str) -> Self {
        let drops_body_at = match method {
            "GET" | "HEAD" => vec![],
            "POST" => vec![301, 302, 303],
            _ => vec![303],
        };
        let body_headers = ["content-encoding", "content-language", "content-location", "content-type"];
        Self { decodes: true, drops_body_at, body_headers: body_headers.map(String::from).into(), keeps_method: false }
    }
}

pub type TransferReply = Result<Received, Failure>;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Received {
    /// The redirects that were followed, without their bodies.
    pub redirects: Vec<Response>,
    /// With its headers as they were sent, whatever was done to its body.
    pub response: Response,
    pub body: BodyState,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum BodyState {
    /// It had no content encoding, or that has been undone.
    #[default]
    Plain,
    /// As it was sent: decoding was not asked for, or the encoding is unknown.
    Encoded,
    /// The request was answered, but the body is left out for this reason.
    Unreadable(String),
}

/// For a request that is answered as soon as its response has begun.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Streaming {
    /// Nanoseconds that each hop may take to find its address, and as many to connect, the TLS handshake included.
    pub connect_timeout: Option<u64>,
}

/// How many bodies may be open at once, for each call that may be pending.
pub const BODIES_PER_CALL: u32 = 2;

/// The next part of a body. Nothing follows any but `Data`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Piece {
    Data(ByteBuf),
    End,
    Broken(Break),
}

/// Why the rest of a body will not come.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Break {
    Failed(Failure),
    /// The server closed the connection too early.
    CutShort,
    /// It cannot be decoded.
    Unreadable(String),
}

impl std::fmt::Display for Break {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::Failed(Failure { message, .. }) | Self::Unreadable(message) => message,
            Self::CutShort => "transfer closed with outstanding read data remaining",
        })
    }
}
