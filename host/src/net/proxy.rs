//! Reaches public addresses through the proxy that the host's variables name.
//!
//! The proxy is asked for a tunnel to the address that was checked, never to a name, which it could resolve otherwise.

use std::sync::Arc;

use ureq::config::Config;
use ureq::http::Uri;
use ureq::unversioned::resolver::DefaultResolver;
use ureq::unversioned::transport::{ConnectProxyConnector, ConnectionDetails, Connector, DefaultConnector};
use ureq::{Error, Proxy, ProxyProtocol};

use super::address;

/// The first of a chain of connectors. It makes no connection where there should be no proxy.
pub(super) struct Tunnel(pub fn(&str) -> Option<String>);

impl std::fmt::Debug for Tunnel {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("Tunnel")
    }
}

impl Tunnel {
    pub fn from_environment() -> Self {
        Self(|name| std::env::var(name).ok())
    }

    fn variable(&self, name: &str) -> Option<String> {
        // Under CGI, a client's `Proxy` header becomes `HTTP_PROXY`.
        let is_trusted = name != "http_proxy" || self.0("REQUEST_METHOD").is_none();
        let capitals = || self.0(&name.to_uppercase()).filter(|_| is_trusted);
        self.0(name).or_else(capitals).filter(|value| !value.is_empty())
    }

    fn is_exempt(&self, host: &str) -> bool {
        let exemptions = self.variable("no_proxy").unwrap_or_default().to_lowercase();
        let covers =
            |domain: &str| host.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
        let mut entries = exemptions.split([',', ' ']).filter(|entry| !entry.is_empty());
        entries.any(|entry| entry == "*" || covers(entry.trim_start_matches(['*', '.'])))
    }

    fn proxy_for(&self, uri: &Uri) -> Result<Option<Proxy>, Error> {
        let own = format!("{}_proxy", uri.scheme_str().unwrap_or_default());
        let named = self.variable(&own).or_else(|| self.variable("all_proxy"));
        let Some(url) = named.filter(|_| !self.is_exempt(uri.host().unwrap_or_default())) else { return Ok(None) };
        let proxy = Proxy::new(&url)?;
        match proxy.protocol() {
            ProxyProtocol::Http | ProxyProtocol::Https => Ok(Some(proxy)),
            _ => {
                Err(Error::ConnectProxyFailed("the host names a SOCKS proxy, and only HTTP ones are supported".into()))
            }
        }
    }
}

impl Connector for Tunnel {
    type Out = <ConnectProxyConnector as Connector>::Out;

    fn connect(&self, details: &ConnectionDetails, _: Option<()>) -> Result<Option<Self::Out>, Error> {
        // To the proxy, a private address would mean some other machine.
        let is_public = details.addrs.iter().all(|it| address::is_public(it.ip()));
        let Some(target) = details.addrs.iter().min_by_key(|it| it.is_ipv6()).filter(|_| is_public) else {
            return Ok(None);
        };
        let Some(proxy) = self.proxy_for(details.uri)? else { return Ok(None) };
        let through_proxy = ConnectionDetails {
            uri: &Uri::try_from(format!("http://{target}")).map_err(ureq::http::Error::from)?,
            addrs: details.resolver.empty(),
            config: &Config::builder().proxy(Some(proxy)).tls_config(details.config.tls_config().clone()).build(),
            resolver: &DefaultResolver::default(),
            current_time: details.current_time.clone(),
            run_connector: Arc::new(|proxy| {
                DefaultConnector::new().connect(proxy, None)?.ok_or(Error::ConnectionFailed)
            }),
            register_shutdown: details.register_shutdown.clone(),
            ..*details
        };
        ConnectProxyConnector::default().connect(&through_proxy, None::<()>)
    }
}
