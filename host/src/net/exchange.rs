//! A script's request, from its first hop to its last.
//!
//! What is sent must mean what was checked. So each hop is checked anew, and headers that could redirect one are refused.

use std::fmt::Display;
use std::time::Instant;

use serde_json::{Value, json};
use url::Url;
use wardian_capabilities::units::show_size;
use wardian_protocol::http::{
    BodyState, Failure, FailureKind, Manner, Piece, Received, Request, Response, Streaming, TransferReply,
};
use wardian_protocol::{decode, encode};

use super::Rule;
use crate::EffectOutcome;
use crate::secrets::Secrets;

const MAX_URL: usize = 16 << 10;
const MAX_HEADER_BYTES: usize = 64 << 10;
const MAX_BODY_HEADERS: usize = 16;
const MAX_REDIRECTS: u32 = 50;
/// These would let a request mean something other than what was checked.
const REFUSED_HEADERS: [&str; 10] = [
    "host",
    "transfer-encoding",
    "upgrade",
    "proxy-authorization",
    "x-http-method",
    "x-http-method-override",
    "x-method-override",
    "x-forwarded-host",
    "x-original-url",
    "x-rewrite-url",
];
/// The client sets these for itself, with the same result for the script.
const MANAGED_HEADERS: [&str; 4] = ["content-length", "connection", "expect", "te"];

#[cfg_attr(not(feature = "http"), expect(dead_code, reason = "only the client reads these"))]
pub(crate) struct Exchange {
    pub url: Url,
    pub(super) request: Request,
    pub(super) max_body: u64,
    pub(super) manner: Manner,
    /// The guest named no manner, and expects a plain `Reply`.
    is_plain: bool,
    /// `None` if the guest expects the body in the reply.
    pub streaming: Option<Streaming>,
    redirects: Vec<Response>,
}

/// The part of a response that is yet to come.
pub(crate) trait Body: Send {
    /// Blocks until there is a piece that the guest may have.
    fn next(&mut self, secrets: &Secrets) -> Piece;
}

/// The head of a response, and its body unless that is in the head already.
#[cfg(feature = "http")]
pub(super) type Answered = (Response, BodyState, Option<Box<dyn Body>>);

/// What follows one hop.
#[cfg_attr(not(feature = "http"), expect(dead_code, reason = "only the client makes these"))]
pub(crate) enum Next {
    Reply(TransferReply),
    Streaming(Received, Box<dyn Body>),
    Redirect(Box<Exchange>),
    /// Nothing was sent.
    Denied(String),
}

pub(super) fn is_token(text: &str) -> bool {
    !text.is_empty()
        && text.len() <= 256
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte))
}

pub(super) fn is_header_value(value: &[u8]) -> bool {
    value.iter().all(|&byte| byte == b'\t' || !byte.is_ascii_control())
}

impl Exchange {
    pub fn new(mut request: Request, manner: Option<Manner>, max_body: u64) -> Result<Self, String> {
        if request.url.len() > MAX_URL
            || request.headers.iter().map(|(name, value)| name.len() + value.len() + 4).sum::<usize>()
                > MAX_HEADER_BYTES
        {
            return Err(format!(
                "a URL may have {}, and headers {}",
                show_size(MAX_URL as u64),
                show_size(MAX_HEADER_BYTES as u64)
            ));
        }
        if manner.as_ref().is_some_and(|manner| manner.body_headers.len() > MAX_BODY_HEADERS) {
            return Err("too many headers are said to go with the body".into());
        }
        if request.body.len() as u64 > max_body {
            return Err(format!("the request's body is larger than the http_body limit of {}", show_size(max_body)));
        }
        let mut url = Url::parse(&request.url).map_err(|error| format!("{:?} is not a URL: {error}", request.url))?;
        url.set_fragment(None);
        if !is_token(&request.method) {
            return Err("the method is not a word that HTTP allows".into());
        }
        for (name, value) in &mut request.headers {
            name.make_ascii_lowercase();
            if !is_token(name) || !is_header_value(value) {
                return Err(format!("header {name:?} has a line break, or another character that HTTP does not allow"));
            }
            // Some servers read `_` as `-`.
            if REFUSED_HEADERS.contains(&&*name.replace('_', "-")) {
                return Err(format!("a script may not set the header {name:?}; leave it out"));
            }
        }
        request.headers.retain(|(name, _)| !MANAGED_HEADERS.contains(&name.as_str()));
        let is_plain = manner.is_none();
        let manner = manner.unwrap_or_else(|| Manner::of_fetch(&request.method));
        Ok(Self { url, request, max_body, manner, is_plain, streaming: None, redirects: Vec::new() })
    }

    pub fn with_streaming(self, streaming: Option<Streaming>) -> Self {
        Self { streaming, ..self }
    }

    /// For a request that waits for approval, perhaps between two of its hops.
    pub fn to_bytes(&self) -> Vec<u8> {
        let request = Request { url: self.url(), ..self.request.clone() };
        encode(&(request, (!self.is_plain).then_some(&self.manner), &self.redirects, self.streaming))
    }

    /// The bytes are checked like a guest's, since they may be a snapshot's.
    pub fn from_bytes(bytes: &[u8], max_body: u64) -> Option<Self> {
        let (request, manner, redirects, streaming) = decode(bytes).ok()?;
        Some(Self { redirects, streaming, ..Self::new(request, manner, max_body).ok()? })
    }

    /// All of it that the script chose, for a person to approve.
    pub fn shown(&self) -> Value {
        let Request { method, headers, body, .. } = &self.request;
        let headers = Vec::from_iter(headers.iter().map(|(name, value)| format!("{name}: {}", crate::as_text(value))));
        json!({ "method": method, "url": self.url(), "headers": headers, "body": crate::as_text(body) })
    }

    /// What turns the last reply into the answer that the guest expects.
    pub fn encoder(&self) -> fn(TransferReply) -> Vec<u8> {
        let plain = |reply: TransferReply| {
            encode(&reply.and_then(|received| match received.body {
                BodyState::Unreadable(message) => Err(Failure { kind: FailureKind::Other, message }),
                BodyState::Plain | BodyState::Encoded => Ok(received.response),
            }))
        };
        if self.is_plain { plain } else { |reply| encode(&reply) }
    }

    /// Whether a response with this status is followed, if it has a `Location`.
    pub(super) fn follows(&self, status: u16) -> bool {
        matches!(status, 301..=303 | 307 | 308) && self.request.max_redirects > 0
    }

    pub fn method(&self) -> &str {
        &self.request.method
    }

    pub fn url(&self) -> String {
        self.url.to_string()
    }

    pub fn size(&self) -> u64 {
        (self.url.as_str().len() + self.request.body.len()) as u64
    }

    pub fn denial(&self, why: &str) -> String {
        let (how, sent) = if self.redirects.is_empty() {
            ("", "nothing was sent")
        } else {
            (" (a redirect)", "the request before it was made")
        };
        let advice = "the same request will be denied again\n  next: use what is granted, or ask the user for access";
        format!("{} {}{how}: denied: {why}\n  effect: {sent}; {advice}", self.method(), self.url)
    }

    #[cfg(not(feature = "http"))]
    pub fn send(self, _: &Rule, _: &Secrets, _: Instant) -> Next {
        Next::Denied(self.denial("this build has no HTTP client"))
    }

    /// Makes one hop under `rule`. Blocks.
    #[cfg(feature = "http")]
    pub fn send(self, rule: &Rule, secrets: &Secrets, deadline: Instant) -> Next {
        match rule.client.send(&self, &rule.headers, secrets, deadline) {
            Ok((response, state, rest)) => match (self.follow(response, state), rest) {
                (Next::Reply(Ok(received)), Some(rest)) => Next::Streaming(received, rest),
                (next, _) => next,
            },
            Err(Next::Reply(Err(failure))) => Next::failed(failure.kind, secrets.mask_text(failure.message)),
            Err(other) => other,
        }
    }

    /// The response has been masked already, so a redirect cannot carry a credential on.
    #[cfg_attr(not(feature = "http"), expect(dead_code, reason = "only the client calls it"))]
    fn follow(mut self, response: Response, body: BodyState) -> Next {
        let count = self.redirects.len() as u32;
        let response = Response { url: self.url(), redirects: count, ..response };
        let location = response.headers.iter().find(|(name, _)| name == "location");
        let Some((_, location)) = location.filter(|_| self.follows(response.status)) else {
            return Next::Reply(Ok(Received { redirects: self.redirects, response, body }));
        };
        if count >= self.request.max_redirects.min(MAX_REDIRECTS) {
            return Next::failed(FailureKind::TooManyRedirects, format_args!("gave up after {count} redirects"));
        }
        let Ok(mut url) = self.url.join(&String::from_utf8_lossy(location)) else {
            return Next::failed(FailureKind::Other, "a redirect leads to something that is not a URL");
        };
        url.set_fragment(None);
        let request = &mut self.request;
        if url.origin() != self.url.origin() {
            request.headers.retain(|(name, _)| !matches!(name.as_str(), "authorization" | "cookie"));
        }
        let Manner { drops_body_at, body_headers, keeps_method, .. } = &self.manner;
        if drops_body_at.contains(&response.status) {
            request.body.clear();
            request.headers.retain(|(name, _)| !body_headers.contains(name));
            if !keeps_method {
                request.method = "GET".into();
            }
        }
        self.redirects.push(response);
        Next::Redirect(Box::new(Self { url, ..self }))
    }
}

impl Next {
    pub fn failed(kind: FailureKind, message: impl Display) -> Self {
        Self::Reply(Err(Failure { kind, message: message.to_string() }))
    }

    /// How the hop went, and the size of what came back.
    pub fn outcome(&self) -> (EffectOutcome, usize) {
        match self {
            Self::Reply(Ok(received)) => (EffectOutcome::Done, received.response.body.len()),
            Self::Redirect(_) | Self::Streaming(..) => (EffectOutcome::Done, 0),
            Self::Reply(Err(Failure { kind: FailureKind::Timeout | FailureKind::Other, .. })) => {
                (EffectOutcome::Unknown, 0)
            }
            Self::Reply(Err(Failure { kind: FailureKind::TooLarge | FailureKind::TooManyRedirects, .. })) => {
                (EffectOutcome::Done, 0)
            }
            Self::Reply(Err(_)) | Self::Denied(_) => (EffectOutcome::Failed, 0),
        }
    }
}
