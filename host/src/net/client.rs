//! The HTTP client. It follows no redirect and keeps no cookie.

use std::io::{ErrorKind, Read};
use std::net::IpAddr;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use ureq::config::Config;
use ureq::http::{self, Uri};
use ureq::tls::{Certificate, PemItem, RootCerts, TlsConfig, parse_pem};
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{ConnectionDetails, Connector, NextTimeout, RustlsConnector, TcpConnector};
use ureq::{Agent, Error, Timeout};
use wardian_protocol::http::{BodyState, FailureKind, Response};

use super::body::{Arriving, too_large};
use super::exchange::Answered;
use super::proxy::Tunnel;
use super::{Exchange, Next, address, encoding};
use crate::secrets::Secrets;

/// Made at the first request, since reading the system's certificates takes milliseconds.
pub(crate) struct Client(LazyLock<Agent, Box<dyn FnOnce() -> Agent + Send>>);

/// The system's, or those of `SSL_CERT_FILE` and `SSL_CERT_DIR`. A machine with none, as many a container is, gets Mozilla's.
static SYSTEM_ROOTS: LazyLock<RootCerts> = LazyLock::new(|| {
    let found = rustls_native_certs::load_native_certs().certs;
    let is_chosen = ["SSL_CERT_FILE", "SSL_CERT_DIR"].iter().any(|name| std::env::var_os(name).is_some());
    let certificates = found.iter().map(|der| Certificate::from_der(der).to_owned());
    if found.is_empty() && !is_chosen { RootCerts::WebPki } else { certificates.into() }
});

/// Passes on only the addresses that may be connected to. The connector gets nothing else, so
/// the address that was checked is the address that is used.
#[derive(Debug)]
struct Checked<R> {
    resolver: R,
    private: Vec<IpAddr>,
}

#[derive(Debug, thiserror::Error)]
#[error("its host resolves to a private address that the rule does not name")]
struct PrivateAddress;

impl<R: Resolver> Resolver for Checked<R> {
    fn resolve(&self, uri: &Uri, config: &Config, timeout: NextTimeout) -> Result<ResolvedSocketAddrs, Error> {
        let found = self.resolver.resolve(uri, config, timeout).map_err(|error| match error {
            Error::Timeout(Timeout::Resolve) => Error::Other(Box::new(NotConnected(error))),
            _ => Error::HostNotFound,
        })?;
        let mut allowed = self.empty();
        let is_allowed = |address: IpAddr| address::is_public(address) || self.private.contains(&address);
        found.iter().filter(|found| is_allowed(found.ip())).for_each(|&address| allowed.push(address));
        if allowed.is_empty() { Err(Error::Other(Box::new(PrivateAddress))) } else { Ok(allowed) }
    }
}

/// Marks the errors of connecting, which includes the TLS handshake. Only those come before anything is sent.
#[derive(Debug)]
struct Marking<C>(C);

#[derive(Debug, thiserror::Error)]
#[error(transparent)]
struct NotConnected(Error);

impl<C: Connector> Connector for Marking<C> {
    type Out = C::Out;

    fn connect(&self, details: &ConnectionDetails, chained: Option<()>) -> Result<Option<C::Out>, Error> {
        self.0.connect(details, chained).map_err(|error| Error::Other(Box::new(NotConnected(error))))
    }
}

/// The certificates in `pem`. `None` if it has none, or one that cannot be read.
pub(super) fn roots(pem: &[u8]) -> Option<RootCerts> {
    let mut certificates = Vec::new();
    for item in parse_pem(pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(pem)) {
        if let PemItem::Certificate(certificate) = item.ok()? {
            rustls::RootCertStore::empty().add(certificate.der().into()).ok()?;
            certificates.push(certificate);
        }
    }
    (!certificates.is_empty()).then(|| RootCerts::new_with_certs(&certificates))
}

impl Client {
    /// `private` has the addresses that the rule names, and `roots` its authorities.
    pub fn new(private: Vec<IpAddr>, roots: Option<RootCerts>) -> Self {
        let connector = Tunnel::from_environment().chain(TcpConnector::default()).chain(RustlsConnector::default());
        Self::with_parts(private, roots, DefaultResolver::default(), connector)
    }

    fn with_parts(
        private: Vec<IpAddr>,
        roots: Option<RootCerts>,
        resolver: impl Resolver,
        connector: impl Connector,
    ) -> Self {
        let agent = move || {
            let config = Self::config(roots.unwrap_or_else(|| SYSTEM_ROOTS.clone()));
            Agent::with_parts(config, Marking(connector), Checked { resolver, private })
        };
        Self(LazyLock::new(Box::new(agent)))
    }

    /// With a proxy here, ureq would resolve no name, and so check no address.
    fn config(roots: RootCerts) -> Config {
        let config = Agent::config_builder().max_redirects(0).proxy(None).http_status_as_error(false);
        let config = config.allow_non_standard_methods(true).user_agent(concat!("wardian/", env!("CARGO_PKG_VERSION")));
        let cryptography = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let tls = TlsConfig::builder().root_certs(roots).unversioned_rustls_crypto_provider(cryptography);
        config.tls_config(tls.build()).build()
    }

    #[expect(clippy::result_large_err, reason = "it is moved once for each request")]
    pub fn send(
        &self,
        exchange: &Exchange,
        added: &[(String, String)],
        secrets: &Secrets,
        deadline: Instant,
    ) -> Result<Answered, Next> {
        let response = self.request(exchange, added, deadline).map_err(|error| classify(error, exchange))?;
        let (mut head, body) = response.into_parts();
        let too_large = || Next::Reply(Err(too_large(exchange.max_body)));
        if body.content_length().is_some_and(|length| length > exchange.max_body) && exchange.method() != "HEAD" {
            return Err(too_large());
        }
        let is_followed = exchange.follows(head.status.as_u16()) && head.headers.contains_key("location");
        let names =
            head.headers.get_all("content-encoding").iter().map(|name| String::from_utf8_lossy(name.as_bytes()));
        let (encodings, decodes) = (encoding::parse(&names.collect::<Vec<_>>().join(",")), exchange.manner.decodes);
        let streaming = exchange.streaming.filter(|_| !is_followed);
        if let Some((undone, state)) = streaming.and_then(|_| encoding::for_streaming(&encodings, decodes, secrets)) {
            let rest = Arriving::new(body, &undone, exchange.max_body, secrets);
            return Ok((masked(&head, Vec::new(), secrets), state, Some(Box::new(rest))));
        }
        let mut sent = Vec::new();
        let read = body.into_reader().take(exchange.max_body.saturating_add(1)).read_to_end(&mut sent);
        if read.map_err(|error| classify(error.into(), exchange))? as u64 > exchange.max_body {
            return Err(too_large());
        }
        if is_followed {
            sent.clear();
        }
        let length = sent.len();
        let prepared = encoding::prepare(sent, &encodings, decodes, secrets, exchange.max_body);
        let (body, state) = prepared.map_err(|encoding::TooLarge| too_large())?;
        if state == BodyState::Encoded && body.len() != length {
            head.headers.insert("content-length", body.len().into());
        }
        Ok((masked(&head, body, secrets), state, None))
    }

    fn request(
        &self,
        exchange: &Exchange,
        added: &[(String, String)],
        deadline: Instant,
    ) -> Result<http::Response<ureq::Body>, Error> {
        let mut builder = http::Request::builder().method(exchange.method()).uri(exchange.url.as_str());
        let is_replaced = |name: &str| added.iter().any(|(ours, _)| ours.replace('_', "-") == name.replace('_', "-"));
        for (name, value) in exchange.request.headers.iter().filter(|(name, _)| !is_replaced(name)) {
            builder = builder.header(name, value.as_slice());
        }
        for (name, value) in added {
            let mut value = http::HeaderValue::from_bytes(value.as_bytes()).map_err(http::Error::from)?;
            value.set_sensitive(true);
            builder = builder.header(name, value);
        }
        let body = exchange.request.body.as_slice();
        if body.is_empty() && !matches!(exchange.method(), "POST" | "PUT" | "PATCH") {
            self.run(builder.body(())?, exchange, deadline)
        } else {
            self.run(builder.body(body)?, exchange, deadline)
        }
    }

    fn run(
        &self,
        request: http::Request<impl ureq::AsSendBody>,
        exchange: &Exchange,
        deadline: Instant,
    ) -> Result<http::Response<ureq::Body>, Error> {
        let time_left = deadline.saturating_duration_since(Instant::now());
        let to_connect = connect_timeout(exchange).filter(|time| *time < time_left);
        let request = self.0.configure_request(request).timeout_global(Some(time_left));
        self.0.run(request.timeout_resolve(to_connect).timeout_connect(to_connect).build())
    }
}

fn connect_timeout(exchange: &Exchange) -> Option<Duration> {
    exchange.streaming?.connect_timeout.map(Duration::from_nanos)
}

/// `body` has been masked already.
fn masked(head: &http::response::Parts, body: Vec<u8>, secrets: &Secrets) -> Response {
    let mask = |(name, value): (&http::HeaderName, &http::HeaderValue)| {
        (secrets.mask_text(name.to_string()), secrets.mask(value.as_bytes().into()).into())
    };
    Response {
        status: head.status.as_u16(),
        reason: head.status.canonical_reason().unwrap_or_default().into(),
        headers: head.headers.iter().map(mask).collect(),
        body: body.into(),
        ..Response::default()
    }
}

fn classify(error: Error, exchange: &Exchange) -> Next {
    let kind = match &error {
        Error::Other(cause) if cause.is::<PrivateAddress>() => {
            return Next::Denied(exchange.denial(&cause.to_string()));
        }
        Error::Other(cause) if let Some(NotConnected(error)) = cause.downcast_ref() => {
            return match (error, connect_timeout(exchange)) {
                (Error::Timeout(Timeout::Resolve | Timeout::Connect), Some(time)) => {
                    let message = format!("Connection timed out after {} milliseconds", time.as_millis());
                    Next::failed(FailureKind::ConnectTimeout, message)
                }
                _ => Next::failed(kind_before_sending(error, exchange), error),
            };
        }
        Error::HostNotFound => FailureKind::Resolve,
        Error::Timeout(_) => FailureKind::Timeout,
        _ => FailureKind::Other,
    };
    Next::failed(kind, error)
}

fn kind_before_sending(error: &Error, exchange: &Exchange) -> FailureKind {
    match error {
        Error::ConnectionFailed | Error::ConnectProxyFailed(_) | Error::InvalidProxyUrl => FailureKind::Connect,
        Error::Timeout(_) => FailureKind::Timeout,
        Error::Tls(_) | Error::Rustls(_) => FailureKind::Tls,
        Error::Io(cause) => match cause.kind() {
            ErrorKind::ConnectionRefused | ErrorKind::HostUnreachable | ErrorKind::NetworkUnreachable => {
                FailureKind::Connect
            }
            ErrorKind::InvalidData if exchange.url.scheme() == "https" => FailureKind::Tls,
            _ => FailureKind::Other,
        },
        _ => FailureKind::Other,
    }
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::net::{SocketAddr, TcpListener};
    use std::sync::{Arc, Mutex};

    use ureq::unversioned::transport::Transport;
    use wardian_protocol::http::{Failure, Request};

    use super::*;

    /// Gives the next answer at each lookup, as a rebinding name server would.
    #[derive(Debug)]
    struct Answers(Mutex<Vec<&'static str>>);

    impl Resolver for Answers {
        fn resolve(&self, _: &Uri, _: &Config, _: NextTimeout) -> Result<ResolvedSocketAddrs, Error> {
            let mut found = self.empty();
            for address in self.0.lock().unwrap().pop().ok_or(Error::HostNotFound)?.split(' ') {
                found.push(SocketAddr::new(address.parse().unwrap(), 443));
            }
            Ok(found)
        }
    }

    /// Notes where it was told to connect, and opens no socket.
    #[derive(Debug)]
    struct Noting(Arc<Mutex<Vec<String>>>);

    impl<T: Transport> Connector<T> for Noting {
        type Out = T;

        fn connect(&self, details: &ConnectionDetails, tunnel: Option<T>) -> Result<Option<T>, Error> {
            if tunnel.is_some() {
                return Ok(tunnel);
            }
            let host = details.uri.host().unwrap();
            self.0.lock().unwrap().extend(details.addrs.iter().map(|address| format!("{host} at {}", address.ip())));
            Err(Error::ConnectionFailed)
        }
    }

    fn attempt(answers: Vec<&'static str>, private: &[&str]) -> (Next, Vec<String>) {
        let (sent, connected) = attempt_through(Tunnel(|_| None), "https://api.example.com/", answers, private);
        (sent.err().unwrap(), connected)
    }

    fn attempt_through(
        tunnel: Tunnel,
        url: &str,
        mut answers: Vec<&'static str>,
        private: &[&str],
    ) -> (Result<Answered, Next>, Vec<String>) {
        answers.reverse();
        let (connected, private) = (Arc::default(), private.iter().map(|it| it.parse().unwrap()).collect());
        let connector = tunnel.chain(Noting(Arc::clone(&connected)));
        let client = Client::with_parts(private, Some(RootCerts::WebPki), Answers(answers.into()), connector);
        let request = Request { method: "GET".into(), url: url.into(), ..Request::default() };
        let deadline = Instant::now() + Duration::from_secs(60);
        let sent =
            client.send(&Exchange::new(request, None, 100).unwrap(), &[], &Secrets::new([].into_iter()), deadline);
        (sent, connected.lock().unwrap().clone())
    }

    #[test]
    fn a_proxy_is_given_only_public_addresses_that_were_checked() {
        static PROXY: LazyLock<TcpListener> = LazyLock::new(|| TcpListener::bind("127.0.0.1:0").unwrap());
        let variables = |name: &str| match name {
            "HTTP_PROXY" => Some(format!("http://user:word@{}", PROXY.local_addr().unwrap())),
            "no_proxy" => Some("localhost, .example.org".into()),
            _ => None,
        };
        // It answers by itself, so nothing leaves this machine.
        let proxy = std::thread::spawn(|| {
            let (mut socket, _) = PROXY.accept().unwrap();
            let mut lines = BufReader::new(socket.try_clone().unwrap()).lines().map(Result::unwrap);
            ["\r\n", "content-length: 2\r\n\r\nhi"].map(|rest| {
                let head: Vec<_> = lines.by_ref().take_while(|line| !line.is_empty()).collect();
                socket.write_all(format!("HTTP/1.1 200 OK\r\n{rest}").as_bytes()).unwrap();
                head
            })
        });
        let get = |url, answer, private| attempt_through(Tunnel(variables), url, vec![answer], private);

        let (sent, connected) = get("http://api.example.com/", "10.0.0.1 1.1.1.1", &[]);
        assert_eq!((sent.ok().unwrap().0.body.as_slice(), connected.len()), (&b"hi"[..], 0));
        let [tunnel, request] = proxy.join().unwrap();
        assert_eq!(tunnel[0], "CONNECT 1.1.1.1:443 HTTP/1.1");
        assert!(tunnel.contains(&"Proxy-Authorization: Basic dXNlcjp3b3Jk".into()));
        assert!(request.contains(&"host: api.example.com".into()) && !request.concat().contains("dXNlcjp3b3Jk"));

        assert!(matches!(get("http://api.example.com/", "10.0.0.1", &[]).0, Err(Next::Denied(_))));
        assert_eq!(get("http://api.example.com/", "10.0.0.1", &["10.0.0.1"]).1, ["api.example.com at 10.0.0.1"]);
        assert_eq!(get("http://api.example.org/", "1.1.1.1", &[]).1, ["api.example.org at 1.1.1.1"]);
        assert_eq!(get("https://api.example.com/", "1.1.1.1", &[]).1, ["api.example.com at 1.1.1.1"]);
    }

    #[test]
    fn the_address_that_was_checked_is_the_one_connected_to() {
        assert_eq!(attempt(vec!["10.0.0.1 1.1.1.1", "127.0.0.1"], &[]).1, ["api.example.com at 1.1.1.1"]);
    }

    #[test]
    fn a_name_with_only_private_addresses_is_denied_unless_the_rule_names_one() {
        let (next, connected) = attempt(vec!["169.254.169.254 ::ffff:10.0.0.1"], &["10.0.0.2"]);
        assert!(matches!(next, Next::Denied(message) if message.contains("private address")));
        assert!(connected.is_empty());
        assert_eq!(attempt(vec!["10.0.0.1 10.0.0.2"], &["10.0.0.2"]).1, ["api.example.com at 10.0.0.2"]);
    }

    #[test]
    fn a_failed_lookup_connects_to_nothing() {
        let (next, connected) = attempt(vec![], &[]);
        assert!(matches!(next, Next::Reply(Err(Failure { kind: FailureKind::Resolve, .. }))));
        assert!(connected.is_empty());
    }
}
