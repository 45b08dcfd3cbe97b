//! Serves streamable HTTP, to those who have the token.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper::header::{AUTHORIZATION, CONNECTION, HeaderValue, ORIGIN, WWW_AUTHENTICATE};
use hyper::server::conn::http1;
use hyper::{Request, StatusCode, Uri};
use hyper_util::rt::{TokioIo, TokioTimer};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use wardian::{Error, Result};

use super::handler::Handler;
use super::{Shared, batch, unguessable};

const PATH: &str = "/mcp";
const MIN_TOKEN: usize = 16;
/// A client keeps a stream open, and makes a few requests at once.
const SOCKETS_PER_SANDBOX: usize = 4;
const SPARE_SOCKETS: usize = 64;
/// A socket that sends no request for this long is closed. Node's clients give one up after 4 s, and httpx after 5 s.
const SILENCE: Duration = Duration::from_secs(15);

pub(super) type Response = hyper::Response<BoxBody<Bytes, Infallible>>;
pub(super) type Service = StreamableHttpService<Handler, LocalSessionManager>;

pub(super) fn plain(status: StatusCode, text: &'static str) -> Response {
    let mut response = Response::new(Full::from(text).boxed());
    *response.status_mut() = status;
    response
}

/// Who may use a [`Server`](crate::Server) over HTTP.
#[derive(Clone)]
#[must_use]
pub struct Http {
    token: String,
    origins: Vec<Uri>,
}

impl Http {
    /// Requires this bearer token, which has at least 16 characters and no spaces.
    pub fn with_token(token: impl Into<String>) -> Result<Self> {
        let token = token.into();
        if token.len() < MIN_TOKEN || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Error::Config(format!(
                "a bearer token has at least {MIN_TOKEN} ASCII characters, and no spaces"
            )));
        }
        Ok(Self { token, origins: Vec::new() })
    }

    /// Requires a new random token.
    pub fn with_new_token() -> Result<Self> {
        Self::with_token(unguessable()?)
    }

    /// What clients must send as `Authorization: Bearer TOKEN`.
    pub fn token(&self) -> &str {
        &self.token
    }

    /// Also accepts requests with this `Origin`, such as `https://app.example.com`, and for its host.
    pub fn allow_origin(mut self, origin: &str) -> Result<Self> {
        let parsed = origin.parse().ok().filter(|uri: &Uri| uri.scheme().is_some() && uri.path() == "/");
        self.origins.push(
            parsed.ok_or_else(|| Error::Config(format!("{origin:?} is not an origin such as https://example.com")))?,
        );
        Ok(self)
    }

    /// In constant time.
    fn accepts(&self, authorization: &HeaderValue) -> bool {
        let given = authorization.to_str().ok().and_then(|value| value.split_once(' '));
        let given =
            given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map_or("", |(_, token)| token.trim());
        let difference = given.bytes().zip(self.token.bytes()).fold(0, |all, (left, right)| all | (left ^ right));
        std::hint::black_box(difference) == 0 && given.len() == self.token.len()
    }

    fn refusal(&self, request: &Request<Incoming>) -> Option<Response> {
        let (headers, refuse) = (request.headers(), |status, text: &'static str| {
            let mut response = plain(status, text);
            // A stranger must not keep one of the sockets.
            response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
            response
        });
        let is_allowed =
            |origin: &HeaderValue| Uri::try_from(origin.as_bytes()).is_ok_and(|it| self.origins.contains(&it));
        if !headers.get_all(ORIGIN).iter().all(is_allowed) {
            return Some(refuse(StatusCode::FORBIDDEN, "This Origin is not allowed.\n"));
        }
        if !headers.get(AUTHORIZATION).is_some_and(|value| self.accepts(value)) {
            let mut response =
                refuse(StatusCode::UNAUTHORIZED, "Send the server's token as `Authorization: Bearer TOKEN`.\n");
            response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
            return Some(response);
        }
        (request.uri().path().trim_end_matches('/') != PATH).then(|| refuse(StatusCode::NOT_FOUND, "MCP is at /mcp.\n"))
    }
}

impl std::fmt::Debug for Http {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Http").field("origins", &self.origins).finish_non_exhaustive()
    }
}

pub(super) async fn serve(
    shared: Arc<Shared>,
    listener: std::net::TcpListener,
    mut http: Http,
    on_ready: impl FnOnce(),
) -> Result<()> {
    let failed = |error| Error::Io("cannot listen".into(), error);
    let address = listener.local_addr().map_err(failed)?;
    let listener = listener.set_nonblocking(true).and_then(|()| TcpListener::from_std(listener)).map_err(failed)?;
    let own_origins = [address.to_string(), format!("localhost:{}", address.port())].map(|it| format!("http://{it}"));
    http.origins.extend(own_origins.iter().filter_map(|origin| origin.parse().ok()));
    let (service, http) = (service(&shared, address, &http), Arc::new(http));
    let sockets = Arc::new(Semaphore::new(shared.options.max_sandboxes as usize * SOCKETS_PER_SANDBOX + SPARE_SOCKETS));
    let max_message = shared.options.max_message;
    tokio::spawn(reclaim(shared));
    on_ready();
    // Past the cap, a new socket waits in the listener's queue.
    while let Ok(permit) = sockets.clone().acquire_owned().await {
        let Ok((socket, _)) = listener.accept().await else {
            // Most likely no descriptor is left, which will pass.
            tokio::time::sleep(Duration::from_millis(50)).await;
            continue;
        };
        let _ = socket.set_nodelay(true);
        let (service, http) = (service.clone(), http.clone());
        let answer = hyper::service::service_fn(move |request| {
            let (service, refusal) = (service.clone(), http.refusal(&request));
            async move {
                Ok::<_, Infallible>(match refusal {
                    Some(refusal) => refusal,
                    None if batch::may_be_in(&request) => batch::handle(service, request, max_message).await,
                    None => service.handle(request).await,
                })
            }
        });
        tokio::spawn(async move {
            let mut settings = http1::Builder::new();
            settings.timer(TokioTimer::new()).header_read_timeout(SILENCE);
            let _ = settings.serve_connection(TokioIo::new(socket), answer).await;
            drop(permit);
        });
    }
    Ok(())
}

fn service(shared: &Arc<Shared>, address: SocketAddr, http: &Http) -> Service {
    let mut sessions = LocalSessionManager::default();
    sessions.session_config.keep_alive = Some(shared.options.idle);
    let mut config = StreamableHttpServerConfig::default().with_max_request_body_bytes(shared.options.max_message);
    config.allowed_hosts.extend(http.origins.iter().filter_map(Uri::host).map(String::from));
    if !address.ip().is_loopback() {
        // There is no knowing by which names it is reached.
        config = config.disable_allowed_hosts();
    }
    let shared = shared.clone();
    StreamableHttpService::new(move || Ok(Handler::new(shared.clone())), Arc::new(sessions), config)
}

async fn reclaim(shared: Arc<Shared>) {
    loop {
        tokio::time::sleep((shared.options.idle / 4).min(Duration::from_secs(10))).await;
        shared.workspaces.reclaim();
    }
}
