//! `curl`: options, and what is done with each response.

use guest_toolkit::prelude::*;

use super::client::{self, Body, Patience, RequestError};
use crate::common::{duration, operands};
use guest_kernel::protocol::RefusalKind;
use guest_kernel::protocol::http::{BodyState, Break, FailureKind, Manner, Received, Request, Response};
use std::time::Duration;

mod request;
mod write_out;

const UNRESOLVED: u8 = 6;
const PARTIAL_FILE: u8 = 18;
const HTTP_ERROR: u8 = 22;
const WRITE_ERROR: u8 = 23;
const TIMED_OUT: u8 = 28;
const BAD_ENCODING: u8 = 61;
const PASSING_STATUSES: [u16; 6] = [408, 429, 500, 502, 503, 504];

/// Make an HTTP request to each URL, and print the response. Only what the sandbox was granted can be reached.
///
/// The status is 7 if a request is denied, and otherwise one of curl's. A body is written as it arrives.
#[derive(Args)]
#[command(failure = 2)]
pub struct Curl {
    /// Use METHOD.
    #[flag(short = 'X', long, value = "METHOD")]
    request: Option<String>,
    /// Add a header, or those in `@FILE`. `Name:` removes one.
    #[flag(short = 'H', long, value = "LINE")]
    header: Vec<BString>,
    /// Post DATA, or `@FILE` without its newlines. Several are joined with `&`.
    #[flag(short = 'd', long, long = "data-ascii", value = "DATA")]
    data: Vec<Placed<BString>>,
    /// Like -d, keeping newlines.
    #[flag(long, value = "DATA")]
    data_binary: Vec<Placed<BString>>,
    /// Like -d, where `@` is not special.
    #[flag(long, value = "DATA")]
    data_raw: Vec<Placed<BString>>,
    /// Like -d, encoding `TEXT`, `NAME=TEXT` or `NAME@FILE`.
    #[flag(long, value = "DATA")]
    data_urlencode: Vec<Placed<BString>>,
    /// Post DATA or `@FILE` as JSON.
    #[flag(long, value = "DATA")]
    json: Vec<Placed<BString>>,
    /// Post a multipart field: `NAME=TEXT`, `NAME=@FILE` or `NAME=<FILE`, then `;type=` or `;filename=`.
    #[flag(short = 'F', long, value = "FIELD")]
    form: Vec<BString>,
    /// Put the contents of FILE.
    #[flag(short = 'T', long, value = "FILE")]
    upload_file: Option<BString>,
    /// Send the data as the query of a GET.
    #[flag(short = 'G', long)]
    get: bool,
    /// Add to the query, encoding as --data-urlencode does.
    #[flag(long, value = "DATA")]
    url_query: Vec<BString>,
    /// Ask for the headers only, and print them.
    #[flag(short = 'I', long)]
    head: bool,
    /// Send basic credentials.
    #[flag(short = 'u', long, value = "USER:PASSWORD")]
    user: Option<BString>,
    /// Send a bearer token.
    #[flag(long, value = "TOKEN")]
    oauth2_bearer: Option<BString>,
    /// Send NAME as the user agent.
    #[flag(short = 'A', long, value = "NAME", default = "curl/8".into())]
    user_agent: BString,
    /// Send URL as the referrer.
    #[flag(short = 'e', long, value = "URL")]
    referer: Option<BString>,
    /// Send a cookie. There are no cookie files.
    #[flag(short = 'b', long, value = "NAME=VALUE")]
    cookie: Vec<BString>,
    /// Ask for a range of bytes.
    #[flag(short = 'r', long, value = "FIRST-LAST")]
    range: Option<BString>,
    /// Follow redirects.
    #[flag(short = 'L', long)]
    location: bool,
    /// Follow at most N.
    #[flag(long, value = "N", default = 50)]
    max_redirs: u32,
    /// Send the data again after a 301, instead of going on with a GET.
    #[flag(long)]
    post301: bool,
    /// The same after a 302.
    #[flag(long)]
    post302: bool,
    /// The same after a 303.
    #[flag(long)]
    post303: bool,
    /// Ask for a compressed response, and decompress it. Otherwise the body comes as it was sent.
    #[flag(long)]
    compressed: bool,
    /// Write the next URL's response to FILE.
    #[flag(short = 'o', long, value = "FILE")]
    output: Vec<Placed<BString>>,
    /// Write the next URL's response to a file named as in the URL.
    #[flag(short = 'O', long)]
    remote_name: Vec<Mark>,
    /// Put those files in DIR.
    #[flag(long, value = "DIR")]
    output_dir: BString,
    /// Make the directories that they need.
    #[flag(long)]
    create_dirs: bool,
    /// Print the headers before the body.
    #[flag(short = 'i', long, long = "show-headers")]
    include: bool,
    /// Write the headers to FILE.
    #[flag(short = 'D', long, value = "FILE")]
    dump_header: Option<BString>,
    /// Then print FORMAT, with variables such as `%{http_code}`.
    #[flag(short = 'w', long, value = "FORMAT")]
    write_out: BString,
    /// For a status of 400 or more, print no body and end with 22.
    #[flag(short = 'f', long)]
    fail: bool,
    /// Like -f, with the body.
    #[flag(long)]
    fail_with_body: bool,
    /// Print no errors, except that a request was denied.
    #[flag(short = 's', long)]
    silent: bool,
    /// Print errors even with -s.
    #[flag(short = 'S', long)]
    show_error: bool,
    /// Show the headers of both sides on standard error.
    #[flag(short = 'v', long)]
    verbose: bool,
    /// Give up on a request after SECONDS.
    #[flag(short = 'm', long, value = "SECONDS")]
    max_time: Option<BString>,
    /// Give up on connecting after SECONDS.
    #[flag(long, value = "SECONDS")]
    connect_timeout: Option<BString>,
    /// Try N more times after a timeout or a status such as 429 or 503.
    #[flag(long, value = "N")]
    retry: u32,
    /// Wait SECONDS between tries, instead of 1, 2, 4 and so on.
    #[flag(long, value = "SECONDS")]
    retry_delay: u32,
    /// Also try again after other failures, but never after a denial.
    #[flag(long, long = "retry-connrefused")]
    retry_all_errors: bool,
    /// Allow brackets and braces in URLs, which are otherwise errors.
    #[flag(short = 'g', long)]
    globoff: bool,
    /// Accepted: there is no progress meter, and no buffer.
    #[flag(
        short = '#',
        short = 'N',
        long = "no-progress-meter",
        long = "progress-bar",
        long = "no-buffer",
        long = "http1.1",
        long = "tlsv1.2"
    )]
    _always_so: bool,
    /// An error: the host always checks certificates.
    #[flag(short = 'k', long)]
    insecure: bool,
    /// An error: the host chooses the route.
    #[flag(short = 'x', long, value = "URL")]
    proxy: Option<BString>,
    /// Add a URL.
    #[flag(long, value = "URL")]
    url: Vec<String>,
    #[operands(value = "URL")]
    operands: Vec<String>,
}

impl Command for Curl {
    async fn run(self, cx: &Context) -> Result {
        if self.insecure || self.proxy.is_some() {
            fail!(
                "(2) -k and -x are not available: the host checks certificates and chooses the route; leave them out"
            );
        }
        if self.url.is_empty() && self.operands.is_empty() {
            return Err(Error::usage("(2) no URL specified"));
        }
        let template = request::Template::new(cx, &self).await?;
        let named = self.output.iter().map(|name| (name.mark, Some(&name.value)));
        let mut outputs: Vec<_> = named.chain(self.remote_name.iter().map(|&mark| (mark, None))).collect();
        outputs.sort();
        for (index, url) in self.url.iter().chain(&self.operands).enumerate() {
            let request = template.for_url(&self, url)?;
            let remote_name = || {
                client::file_name(&request.url)
                    .map(str::as_bytes)
                    .ok_or_else(|| coded(WRITE_ERROR, "Remote file name has no length"))
            };
            let output =
                outputs.get(index).map(|(_, name)| name.map_or_else(remote_name, |name| Ok(name))).transpose()?;
            self.transfer(cx, &request, &template.manner, output.unwrap_or(b"-")).await?;
        }
        Ok(())
    }
}

fn coded(status: u8, message: impl std::fmt::Display) -> Error {
    Error::Status(status, format!("({status}) {message}"))
}

/// How one try at a URL went.
struct Attempt {
    /// With status 0 if there was none.
    response: Response,
    size: u64,
    result: Result,
    was_refused: bool,
}

impl Curl {
    async fn transfer(&self, cx: &Context, request: &Request, manner: &Manner, output: &[u8]) -> Result {
        let started = cx.monotonic();
        let Attempt { response, size, result, was_refused } = self.fetch(cx, request, manner, output).await?;
        cx.set_status(if let Err(Error::Status(status, _)) = result { status } else { 0 });
        // A silent denial would look like a network fault, and be tried again.
        let is_shown = !self.silent || self.show_error || was_refused;
        let message = result.err().map(|error| error.to_string());
        if let Some(message) = message.as_ref().filter(|_| is_shown) {
            cx.warn(message);
        }
        let facts = write_out::Facts {
            request,
            response: &response,
            size,
            elapsed: cx.monotonic() - started,
            output,
            message: message.unwrap_or_default(),
        };
        write_out::print(cx, &request::inline_or_file(cx, &self.write_out).await?, &facts)
    }

    async fn fetch(&self, cx: &Context, request: &Request, manner: &Manner, output: &[u8]) -> Result<Attempt> {
        let seconds = |text: &Option<BString>| text.as_ref().map_or(Ok(Duration::ZERO), |text| duration::parse(text));
        let (to_connect, in_all) = (seconds(&self.connect_timeout)?, seconds(&self.max_time)?);
        let patience = Patience { to_connect, in_all, ..Patience::default() };
        if self.verbose {
            cx.write_stderr(format!("> {} {}\n", request.method, request.url));
            request
                .headers
                .iter()
                .for_each(|(name, value)| cx.write_stderr(format!("> {name}: {}\n", value.as_bstr())));
        }
        let mut retries = 0;
        loop {
            let may_retry = retries < self.retry;
            if let Some(attempt) = self.attempt(cx, request, manner, patience, output, may_retry).await {
                return Ok(attempt);
            }
            let delay = if self.retry_delay > 0 { self.retry_delay.into() } else { 1 << retries.min(9) };
            cx.sleep(Duration::from_secs(delay)).await;
            retries += 1;
        }
    }

    /// `None` if it is to be tried again.
    async fn attempt(
        &self,
        cx: &Context,
        request: &Request,
        manner: &Manner,
        patience: Patience,
        output: &[u8],
        may_retry: bool,
    ) -> Option<Attempt> {
        let retries_after = |status| may_retry && (self.retry_all_errors || matches!(status, UNRESOLVED | TIMED_OUT));
        let (error, was_refused) = match client::send(cx, request, manner, patience).await {
            Ok((Received { response, .. }, _)) if may_retry && self.is_passing(response.status) => return None,
            Ok((received, mut body)) => {
                let result = self.deliver(cx, &received, &mut body, output).await;
                // A file starts again, but what has been printed cannot be taken back.
                let can_start_again = output != b"-" || body.size == 0;
                let is_retried = matches!(result, Err(Error::Status(status, _))
                    if can_start_again && status != WRITE_ERROR && retries_after(status));
                let attempt = Attempt { response: received.response, size: body.size, result, was_refused: false };
                return (!is_retried).then_some(attempt);
            }
            Err(RequestError::Refused(RefusalKind::Invalid, message)) => (coded(3, message), true),
            Err(RequestError::Refused(_, message)) => (coded(7, message), true),
            Err(RequestError::Failed(kind, _)) if retries_after(status_of(kind)) => return None,
            Err(RequestError::Failed(kind, message)) => (coded(status_of(kind), message), false),
        };
        let response = Response { url: request.url.clone(), ..Response::default() };
        Some(Attempt { response, size: 0, result: Err(error), was_refused })
    }

    fn is_passing(&self, status: u16) -> bool {
        PASSING_STATUSES.contains(&status) || (self.retry_all_errors && self.fail && status >= 400)
    }

    async fn deliver(&self, cx: &Context, received: &Received, body: &mut Body, output: &[u8]) -> Result {
        let (head, response) = (client::heads_of(received), &received.response);
        head.lines().filter(|_| self.verbose).for_each(|line| cx.write_stderr([b"< ", line, b"\n"].concat()));
        if let Some(name) = &self.dump_header {
            self.write(cx, name, &head, None).await?;
        }
        let has_failed = response.status >= 400 && (self.fail || self.fail_with_body);
        let head = if self.include || self.head { &head[..] } else { &[] };
        let fault = self.fault_in(received).filter(|_| !has_failed);
        let body = Some(body).filter(|_| fault.is_none() && (!has_failed || self.fail_with_body));
        if body.is_some() || !head.is_empty() {
            let name = if output == b"-" { output.to_vec() } else { path::join(&self.output_dir, output) };
            self.write(cx, &name, head, body).await?;
        }
        if has_failed {
            Err(coded(HTTP_ERROR, format_args!("The requested URL returned error: {}", response.status)))
        } else {
            fault.map_or(Ok(()), Err)
        }
    }

    /// Why the body is not the one that was asked for.
    fn fault_in(&self, Received { response, body, .. }: &Received) -> Option<Error> {
        let is_redirect = (300..400).contains(&response.status) && client::header(response, "location").is_some();
        match body {
            _ if is_redirect && self.location && self.max_redirs == 0 => {
                Some(coded(status_of(FailureKind::TooManyRedirects), "Maximum (0) redirects followed"))
            }
            BodyState::Unreadable(why) => Some(coded(BAD_ENCODING, why)),
            BodyState::Encoded if self.compressed => Some(coded(BAD_ENCODING, "Unrecognized content encoding type")),
            BodyState::Plain | BodyState::Encoded => None,
        }
    }

    /// If the body breaks off, a file that had content keeps that, and a new one has what came.
    async fn write(&self, cx: &Context, name: &[u8], head: &[u8], mut body: Option<&mut Body>) -> Result {
        let unwritten =
            |error: Error| coded(WRITE_ERROR, format_args!("Failure writing output to {}: {error}", quote(name)));
        let mut next = async || match &mut body {
            Some(body) => body.next(cx).await.map_err(|why| coded(status_of_break(&why), why)),
            None => Ok(None),
        };
        // No file is made before there is something to put in it.
        let mut piece = if head.is_empty() { next().await? } else { Some(head.to_vec()) };
        cx.stdout.flush().await.map_err(unwritten)?;
        let output = self.open(cx, name).map_err(unwritten)?;
        while let Some(data) = piece {
            output.write_all(&data).await.and(output.flush().await).map_err(unwritten)?;
            piece = next().await?;
        }
        output.finish().await.map_err(unwritten)
    }

    fn open(&self, cx: &Context, name: &[u8]) -> Result<operands::Output> {
        if name == b"-" {
            return operands::output(cx, None);
        }
        if self.create_dirs {
            cx.mkdir_all(path::dirname(name))?;
        }
        Ok(Replacement::of_content(cx, name)?.into())
    }
}

fn status_of_break(why: &Break) -> u8 {
    match why {
        Break::Failed(failure) => status_of(failure.kind),
        Break::CutShort => PARTIAL_FILE,
        Break::Unreadable(_) => BAD_ENCODING,
    }
}

fn status_of(kind: FailureKind) -> u8 {
    match kind {
        FailureKind::Resolve => UNRESOLVED,
        FailureKind::Connect => 7,
        FailureKind::Timeout | FailureKind::ConnectTimeout => TIMED_OUT,
        FailureKind::TooManyRedirects => 47,
        FailureKind::Other => 56,
        FailureKind::Tls => 60,
        FailureKind::TooLarge => 63,
    }
}
