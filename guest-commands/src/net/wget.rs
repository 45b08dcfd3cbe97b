//! `wget`.

use guest_toolkit::prelude::*;

use super::client::{self, Body, Patience, RequestError};
use crate::common::{duration, operands};
use guest_kernel::protocol::http::{BodyState, Break, Failure, FailureKind, Manner, Received, Request};
use guest_toolkit::args::choose;
use std::ops::Range;

const FILE_ERROR: u8 = 3;
const NETWORK_ERROR: u8 = 4;
const TLS_ERROR: u8 = 5;
const SERVER_ERROR: u8 = 8;

/// Download each URL into a file named as in the URL. Only what the sandbox was granted can be reached.
#[derive(Args)]
#[command(usage = 2)]
pub struct Wget {
    /// Write everything to FILE instead; `-` is standard output.
    #[flag(short = 'O', long, value = "FILE")]
    output_document: Option<BString>,
    /// Put the files in DIR.
    #[flag(short = 'P', long, value = "DIR")]
    directory_prefix: BString,
    /// Print nothing, except that a request was denied.
    #[flag(short = 'q', long)]
    quiet: bool,
    /// `-nv` prints one line for each file, which is the default; `-nc` skips files that exist.
    #[flag(short = 'n', value = "v|c")]
    negated: Vec<String>,
    /// Print the headers of each response.
    #[flag(short = 'S', long)]
    server_response: bool,
    /// Only check that each URL answers.
    #[flag(long)]
    spider: bool,
    /// Add a header.
    #[flag(long, value = "LINE")]
    header: Vec<BString>,
    /// Send NAME as the user agent.
    #[flag(short = 'U', long, value = "NAME", default = "Wget/1".into())]
    user_agent: BString,
    /// Post DATA.
    #[flag(long, value = "DATA")]
    post_data: Option<BString>,
    /// With `auto` or `gzip`, ask for a compressed response and decompress it. The default is `none`.
    #[flag(long, value = "TYPE", default = "none".into())]
    compression: BString,
    /// Give up once nothing has come for SECONDS.
    #[flag(short = 'T', long, long = "read-timeout", value = "SECONDS", default = "0".into())]
    timeout: BString,
    /// Give up on connecting after SECONDS.
    #[flag(long, value = "SECONDS", default = "0".into())]
    connect_timeout: BString,
    /// Try N times after a timeout, instead of once.
    #[flag(short = 't', long, value = "N", default = 1)]
    tries: u32,
    #[operands(value = "URL", required)]
    urls: Vec<String>,
}

impl Command for Wget {
    async fn run(self, cx: &Context) -> Result {
        if let Some(other) = self.negated.iter().find(|letter| !matches!(letter.as_str(), "v" | "c")) {
            return Err(Error::Usage(format!("illegal option -- `-n{other}'")));
        }
        let shared = self.output_document.as_ref().map(|name| operands::output(cx, Some(name))).transpose()?;
        let (mut has_any, mut is_whole) = (false, true);
        for url in &self.urls {
            match self.download(cx, client::complete_url(url), shared.as_deref(), &mut is_whole).await {
                Err(Error::Status(status, message)) => {
                    self.note(cx, message);
                    cx.set_status(status);
                }
                result => result.map(|()| has_any = true)?,
            }
        }
        match shared.filter(|_| has_any && is_whole && !self.spider) {
            Some(shared) => shared.finish().await.map_err(|error| Error::Status(FILE_ERROR, error.to_string())),
            None => Ok(()),
        }
    }
}

impl Wget {
    fn note(&self, cx: &Context, message: String) {
        if !self.quiet {
            cx.warn(message);
        }
    }

    /// Clears `is_whole` if only a part of a body has been written.
    async fn download(&self, cx: &Context, url: String, shared: Option<&Writer>, is_whole: &mut bool) -> Result {
        let plain = path::join(&self.directory_prefix, client::file_name(&url).unwrap_or("index.html").as_bytes());
        if shared.is_none() && self.negated.contains(&"c".into()) && cx.lstat(&plain).is_ok() {
            return Ok(());
        }
        let (mut retries, mut own) = (1..self.tries, None);
        let unwritten = |error: Error| Error::Status(FILE_ERROR, error.to_string());
        loop {
            let mut body = self.accept(cx, &url, self.fetch(cx, url.clone(), &mut retries).await?)?;
            if self.spider {
                return Ok(());
            }
            let out = match shared {
                Some(shared) => shared,
                None => {
                    let name = own.get_or_insert_with(|| free_name(cx, &plain));
                    &Writer::new(create(cx, name).map_err(unwritten)?)
                }
            };
            match copy(cx, &mut body, out).await.map_err(unwritten).inspect_err(|_| *is_whole = false)? {
                None => {
                    self.note(cx, format!("{url}: saved [{}]", body.size));
                    return Ok(());
                }
                // A file of its own starts again.
                Some(Break::Failed(Failure { kind: FailureKind::Timeout, .. }))
                    if (shared.is_none() || body.size == 0) && retries.next().is_some() => {}
                Some(why) => {
                    *is_whole &= body.size == 0;
                    return Err(Error::Status(NETWORK_ERROR, format!("{url}: {why}")));
                }
            }
        }
    }

    /// The body, if it is one to keep.
    fn accept(&self, cx: &Context, url: &str, (received, body): (Received, Body)) -> Result<Body> {
        for line in client::heads_of(&received).lines().filter(|line| self.server_response && !line.is_empty()) {
            cx.write_stderr([b"  ", line, b"\n"].concat());
        }
        let Received { response, body: state, .. } = received;
        if response.status >= 400 {
            return Err(Error::Status(SERVER_ERROR, format!("{url}: ERROR {}: {}.", response.status, response.reason)));
        }
        match state {
            BodyState::Unreadable(why) => Err(Error::Status(NETWORK_ERROR, format!("{url}: {why}"))),
            BodyState::Plain | BodyState::Encoded => Ok(body),
        }
    }

    async fn fetch(&self, cx: &Context, url: String, retries: &mut Range<u32>) -> Result<(Received, Body)> {
        let method = if self.post_data.is_some() {
            "POST"
        } else if self.spider {
            "HEAD"
        } else {
            "GET"
        };
        let body = self.post_data.clone().unwrap_or_default().to_vec().into();
        let mut request = Request { method: method.into(), url, body, max_redirects: 20, ..Request::default() };
        let mut defaults = vec![("User-Agent", self.user_agent.to_vec()), ("Accept", "*/*".into())];
        let compresses =
            choose("--compression", &self.compression, &[("none", false), ("auto", true), ("gzip", true)])?;
        defaults.push(("Accept-Encoding", if compresses { "gzip" } else { "identity" }.into()));
        // Servers often say of a `.gz` file that it is gzip-encoded, and it is meant to stay so.
        let is_packed_file =
            client::file_name(&request.url).is_some_and(|name| name.ends_with(".gz") || name.ends_with(".tgz"));
        let manner = Manner { decodes: compresses && !is_packed_file, ..Manner::of_fetch(method) };
        defaults.extend(self.post_data.is_some().then(|| ("Content-Type", "application/x-www-form-urlencoded".into())));
        client::set_headers(&mut request, defaults, &self.header.iter().map(|line| &line[..]).collect::<Vec<_>>())?;
        let (to_connect, between_pieces) = (duration::parse(&self.connect_timeout)?, duration::parse(&self.timeout)?);
        let patience = Patience { to_connect, between_pieces, ..Patience::default() };
        loop {
            match client::send(cx, &request, &manner, patience).await {
                Ok(received) => return Ok(received),
                Err(RequestError::Failed(FailureKind::Timeout | FailureKind::ConnectTimeout, _))
                    if retries.next().is_some() => {}
                Err(RequestError::Failed(kind, message)) => {
                    return Err(Error::Status(
                        if kind == FailureKind::Tls { TLS_ERROR } else { NETWORK_ERROR },
                        message,
                    ));
                }
                Err(RequestError::Refused(_, message)) => {
                    // A silent denial would look like a network fault, and be tried again.
                    self.quiet.then(|| cx.warn(&message));
                    return Err(Error::Status(NETWORK_ERROR, message));
                }
            }
        }
    }
}

/// Gives the reason if the body breaks off.
async fn copy(cx: &Context, body: &mut Body, out: &Writer) -> Result<Option<Break>> {
    loop {
        match body.next(cx).await {
            Ok(Some(data)) => out.write_all(&data).await.and(out.flush().await)?,
            end => return Ok(end.err()),
        }
    }
}

/// No file is replaced: a second copy gets `.1`, and so on.
fn free_name(cx: &Context, plain: &[u8]) -> Vec<u8> {
    let numbered = (1..).map(|number: u32| [plain, format!(".{number}").as_bytes()].concat());
    [plain.to_vec()].into_iter().chain(numbered).find(|name| cx.lstat(name).is_err()).unwrap_or_default()
}

fn create(cx: &Context, name: &[u8]) -> Result<File> {
    cx.mkdir_all(path::dirname(name)).and_then(|()| cx.create(name)).context(quote_if_needed(name))
}
