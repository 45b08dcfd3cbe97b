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
    /// Already decompressed.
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
}
