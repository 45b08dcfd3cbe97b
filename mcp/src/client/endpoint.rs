//! Reaches a server over streamable HTTP.

use std::error::Error;
use std::sync::Arc;

use reqwest::header::{HeaderName, HeaderValue};
use reqwest::redirect::Policy;
use reqwest::{Client, StatusCode};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::{StreamableHttpClientTransportConfig, StreamableHttpError};

use super::connection::causes;
use super::http::Http;
use super::tokens::Tokens;

const MAX_REDIRECTS: usize = 5;
/// The `pending_calls` limit of each sandbox is what should hold calls back.
const MAX_CONCURRENT_REQUESTS: usize = 1024;

pub(super) fn transport(
    url: &str,
    headers: &[(String, String)],
    tokens: Option<Arc<Tokens>>,
    max_message: usize,
) -> Result<StreamableHttpClientTransport<Http>, String> {
    let header = |(name, value): &(String, String)| {
        let parsed = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
        let (name, mut value) = parsed.ok_or_else(|| format!("the header {name:?} has a character that none may"))?;
        value.set_sensitive(true);
        Ok::<_, String>((name, value))
    };
    let config = StreamableHttpClientTransportConfig::with_uri(url)
        .custom_headers(headers.iter().map(header).collect::<Result<_, _>>()?)
        .max_concurrent_requests(MAX_CONCURRENT_REQUESTS)
        .max_sse_event_size(max_message)
        .max_json_response_size(max_message)
        // That would send a call a second time.
        .reinit_on_expired_session(false);
    let client = client(url).map_err(|error| causes(&error))?;
    Ok(StreamableHttpClientTransport::with_client(Http { client, tokens, max_message }, config))
}

/// Must come before any HTTP client is made.
pub(super) fn choose_cryptography() {
    // This fails if the embedder has chosen a provider, which is as good.
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
}

fn client(url: &str) -> reqwest::Result<Client> {
    choose_cryptography();
    // The headers must reach no other origin, and other redirects would lose the body.
    let redirects = Policy::custom(|attempt| {
        let keeps_body = [StatusCode::TEMPORARY_REDIRECT, StatusCode::PERMANENT_REDIRECT].contains(&attempt.status());
        let stays = attempt.previous().iter().all(|earlier| earlier.origin() == attempt.url().origin());
        if keeps_body && stays && attempt.previous().len() <= MAX_REDIRECTS { attempt.follow() } else { attempt.stop() }
    });
    // With a pool, a call could be lost on a connection that the server was just closing.
    let builder = Client::builder().redirect(redirects).pool_max_idle_per_host(0);
    // Plain HTTP needs no certificates, and a proxy would read its headers.
    if url.starts_with("http:") { builder.tls_certs_only([]).no_proxy() } else { builder }.build()
}

/// Whether a request that met this error was certainly not acted on.
pub(super) fn was_turned_away(error: &(dyn Error + 'static)) -> bool {
    match error.downcast_ref::<StreamableHttpError<reqwest::Error>>() {
        Some(StreamableHttpError::Client(error)) => {
            let is_refusal = |status: StatusCode| status.is_client_error() && status != StatusCode::REQUEST_TIMEOUT;
            error.is_connect() || error.status().is_some_and(is_refusal)
        }
        Some(StreamableHttpError::SessionExpired | StreamableHttpError::Auth(_)) => true,
        _ => false,
    }
}

pub(super) fn takes_no_posts(error: &(dyn Error + 'static)) -> bool {
    let error = error.downcast_ref::<StreamableHttpError<reqwest::Error>>();
    let Some(StreamableHttpError::UnexpectedServerResponse(text)) = error else { return false };
    text.starts_with("HTTP 404") || text.starts_with("HTTP 405")
}

/// rmcp does not give reqwest's error as a source, and only that says what went wrong.
pub(super) fn unwrapped<'a>(error: &'a (dyn Error + 'static)) -> &'a (dyn Error + 'static) {
    match error.downcast_ref::<StreamableHttpError<reqwest::Error>>() {
        Some(StreamableHttpError::Client(error)) => error,
        _ => error,
    }
}
