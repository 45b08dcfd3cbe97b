//! `wget`.

use guest_toolkit::prelude::*;

use super::client::{self, RequestError};
use crate::common::{duration, operands};
use guest_kernel::protocol::http::{BodyState, FailureKind, Manner, Received, Request};
use guest_toolkit::args::choose;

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
    /// Give up on a request after SECONDS.
    #[flag(short = 'T', long, value = "SECONDS", default = "0".into())]
    timeout: BString,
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
        let mut has_any = false;
        for url in &self.urls {
            match self.download(cx, client::complete_url(url), shared.as_deref()).await {
                Err(Error::Status(status, message)) => {
                    self.note(cx, message);
                    cx.set_status(status);
                }
                result => result.map(|()| has_any = true)?,
            }
        }
        match shared.filter(|_| has_any && !self.spider && cx.status() != FILE_ERROR) {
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

    async fn download(&self, cx: &Context, url: String, shared: Option<&Writer>) -> Result {
        let plain = path::join(&self.directory_prefix, client::file_name(&url).unwrap_or("index.html").as_bytes());
        if shared.is_none() && self.negated.contains(&"c".into()) && cx.lstat(&plain).is_ok() {
            return Ok(());
        }
        let received = self.fetch(cx, url.clone()).await?;
        for line in client::heads_of(&received).lines().filter(|line| self.server_response && !line.is_empty()) {
            cx.write_stderr([b"  ", line, b"\n"].concat());
        }
        let Received { response, body, .. } = received;
        if response.status >= 400 {
            return Err(Error::Status(SERVER_ERROR, format!("{url}: ERROR {}: {}.", response.status, response.reason)));
        }
        if let BodyState::Unreadable(why) = body {
            return Err(Error::Status(NETWORK_ERROR, format!("{url}: {why}")));
        }
        let saved = match shared {
            _ if self.spider => return Ok(()),
            Some(out) => out.write_all(&response.body).await.and(out.flush().await),
            None => save(cx, &plain, &response.body).await,
        };
        saved.map_err(|error| Error::Status(FILE_ERROR, error.to_string()))?;
        self.note(cx, format!("{url}: saved [{}]", response.body.len()));
        Ok(())
    }

    async fn fetch(&self, cx: &Context, url: String) -> Result<Received> {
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
        let (patience, mut retries) = (duration::parse(&self.timeout)?, 1..self.tries);
        loop {
            match client::send(cx, &request, &manner, Some(patience)).await {
                Ok(received) => return Ok(received),
                Err(RequestError::Failed(FailureKind::Timeout, _)) if retries.next().is_some() => {}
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

/// Never replaces a file: a second copy gets `.1`, and so on.
async fn save(cx: &Context, plain: &[u8], data: &[u8]) -> Result {
    let numbered = (1..).map(|number: u32| [plain, format!(".{number}").as_bytes()].concat());
    let name = [plain.to_vec()].into_iter().chain(numbered).find(|name| cx.lstat(name).is_err()).unwrap_or_default();
    cx.mkdir_all(path::dirname(&name)).context(quote_if_needed(&name))?;
    cx.replace_file(&name, data).await.context(quote_if_needed(&name))
}
