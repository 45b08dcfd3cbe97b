//! What `curl` and `wget` share: building a request, and sending it to the host.

use guest_toolkit::prelude::*;

use futures_lite::FutureExt;
use guest_kernel::Download;
use guest_kernel::protocol::http::{
    Break, Failure, FailureKind, Manner, Piece, Received, Request, Response, Streaming, TransferReply,
};
use guest_kernel::protocol::{self, RefusalKind};
use std::time::Duration;

/// Why there is no response.
pub enum RequestError {
    /// The host would not send the request. Its message says what is allowed instead.
    Refused(RefusalKind, String),
    Failed(FailureKind, String),
}

/// How long to wait. Zero is for as long as the run lasts.
#[derive(Clone, Copy, Default)]
pub struct Patience {
    pub to_connect: Duration,
    /// For the response to begin, and then for each piece of it.
    pub between_pieces: Duration,
    pub in_all: Duration,
}

/// What a response has yet to bring.
pub struct Body {
    /// `None` once it has ended.
    download: Option<Download>,
    patience: Patience,
    started: Duration,
    /// How much has come so far.
    pub size: u64,
}

impl Patience {
    /// For the next part of a transfer that began at `started`.
    async fn wait<T>(self, cx: &Context, started: Duration, work: impl Future<Output = T>) -> Result<T, Failure> {
        let limits = [(cx.monotonic(), self.between_pieces), (started, self.in_all)];
        let first = limits.into_iter().filter(|(_, limit)| !limit.is_zero()).min_by_key(|&(from, limit)| from + limit);
        let Some((from, limit)) = first else { return Ok(work.await) };
        let time_up = async {
            cx.sleep_until(from + limit).await;
            let message = format!("Operation timed out after {} milliseconds", limit.as_millis());
            Err(Failure { kind: FailureKind::Timeout, message })
        };
        async { Ok(work.await) }.or(time_up).await
    }
}

pub async fn send(
    cx: &Context,
    request: &Request,
    manner: &Manner,
    patience: Patience,
) -> Result<(Received, Body), RequestError> {
    let failed = |Failure { kind, message }| RequestError::Failed(kind, message);
    let connect_timeout = Some(patience.to_connect.as_nanos() as u64).filter(|&time| time > 0);
    let (started, sending) =
        (cx.monotonic(), cx.download(request.clone(), manner.clone(), Streaming { connect_timeout }));
    let (answer, download) = patience.wait(cx, started, sending).await.map_err(failed)?;
    let answer = answer.map_err(|refusal| RequestError::Refused(refusal.kind, refusal.message))?;
    let reply: TransferReply = protocol::decode(&answer)
        .map_err(|_| RequestError::Failed(FailureKind::Other, "the host's reply is malformed".into()))?;
    Ok((reply.map_err(failed)?, Body { download: Some(download), patience, started, size: 0 }))
}

impl Body {
    /// `None` at its end.
    pub async fn next(&mut self, cx: &Context) -> Result<Option<Vec<u8>>, Break> {
        let Some(download) = self.download.take() else { return Ok(None) };
        match self.patience.wait(cx, self.started, download.next()).await.map_err(Break::Failed)? {
            Piece::Data(data) => {
                self.download = Some(download);
                self.size += data.len() as u64;
                Ok(Some(data.into_vec()))
            }
            Piece::End => Ok(None),
            Piece::Broken(why) => Err(why),
        }
    }
}

/// Adds a scheme if there is none.
pub fn complete_url(url: &str) -> String {
    if url.contains("://") { url.into() } else { format!("http://{url}") }
}

/// The last segment of a URL's path, if it can name a file.
pub fn file_name(url: &str) -> Option<&str> {
    let (_, path) = url.split(['?', '#']).next()?.split_once("://")?.1.split_once('/')?;
    path.rsplit('/').next().filter(|name| !matches!(*name, "" | "." | ".."))
}

/// Sets the headers: `defaults`, except those that a line of `given` replaces, or removes by having no value.
pub fn set_headers(request: &mut Request, defaults: Vec<(&str, Vec<u8>)>, given: &[&[u8]]) -> Result {
    let mut defaults: Vec<_> = defaults.into_iter().map(|(name, value)| (name.to_owned(), value.into())).collect();
    for line in given {
        let (name, value) = match (line.split_once_str(":"), line.strip_suffix(b";")) {
            (Some((name, value)), _) => (name, Some(value.trim_ascii()).filter(|value| !value.is_empty())),
            (None, Some(name)) => (name, Some(&b""[..])),
            (None, None) => return Err(Error::Usage(format!("the header {} has no colon", quote(line)))),
        };
        defaults.retain(|(own, _)| !own.as_bytes().eq_ignore_ascii_case(name));
        request.headers.extend(value.map(|value| (name.to_str_lossy().into(), value.to_vec().into())));
    }
    request.headers.splice(..0, defaults);
    Ok(())
}

pub fn basic_credentials(user_and_password: &[u8]) -> Vec<u8> {
    let colon: &[u8] = if user_and_password.contains(&b':') { b"" } else { b":" };
    format!("Basic {}", data_encoding::BASE64.encode(&[user_and_password, colon].concat())).into()
}

pub fn header<'r>(response: &'r Response, name: &str) -> Option<&'r [u8]> {
    response.headers.iter().find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| &value[..])
}

/// The status line and the headers of each redirect and of the last response, as they would be on the wire.
pub fn heads_of(received: &Received) -> Vec<u8> {
    received.redirects.iter().chain([&received.response]).flat_map(head_of).collect()
}

fn head_of(response: &Response) -> Vec<u8> {
    let mut head = format!("HTTP/1.1 {} {}\r\n", response.status, response.reason).into_bytes();
    head.extend(response.headers.iter().flat_map(|(name, value)| [name.as_bytes(), b": ", value, b"\r\n"].concat()));
    head.extend(b"\r\n");
    head
}
