//! One network rule.

use std::net::IpAddr;
use std::sync::{Arc, OnceLock};

use url::Host;
use wardian_capabilities::UrlScope;

use super::exchange::{is_header_value, is_token};
use crate::{Error, Result};

/// Lets scripts make requests to one origin, under one path. Only `GET` and `HEAD` by default.
#[derive(Clone)]
#[must_use]
pub struct Net {
    url: String,
    methods: Vec<String>,
    /// Name, the public start of the value, and its secret rest.
    headers: Vec<(String, String, String)>,
    addresses: Vec<IpAddr>,
    root_certificates: Option<Arc<[u8]>>,
    pub(crate) ask: bool,
    pub(crate) unless: Vec<String>,
    /// Shared by the sandboxes of one builder, so that they share connections.
    compiled: Arc<OnceLock<Arc<Rule>>>,
}

pub(crate) struct Rule {
    pub scope: UrlScope,
    pub methods: Vec<String>,
    pub ask: bool,
    pub unless: Vec<String>,
    pub(super) headers: Vec<(String, String)>,
    #[cfg(feature = "http")]
    pub(super) client: super::client::Client,
}

impl Net {
    /// For URLs with the scheme, host and port of `url`, whose path starts with its whole segments.
    pub fn new(url: impl Into<String>) -> Self {
        let methods = vec!["GET".into(), "HEAD".into()];
        Self {
            url: url.into(),
            methods,
            headers: Vec::new(),
            addresses: Vec::new(),
            root_certificates: None,
            ask: false,
            unless: Vec::new(),
            compiled: Arc::default(),
        }
    }

    fn changed(self, change: impl FnOnce(&mut Self)) -> Self {
        let mut rule = Self { compiled: Arc::default(), ..self };
        change(&mut rule);
        rule
    }

    /// Replaces the methods that are allowed.
    pub fn methods<M: AsRef<str>>(self, methods: impl IntoIterator<Item = M>) -> Self {
        self.changed(|rule| {
            rule.methods = methods.into_iter().map(|method| method.as_ref().to_ascii_uppercase()).collect()
        })
    }

    /// Adds a header to each request, in place of any that the script sets.
    pub fn header(self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.credential(name, value, "")
    }

    /// Like [`Net::header`], with the value `prefix` and then `secret`. The secret is masked
    /// wherever a response echoes it, and is sent only over TLS or to this machine.
    pub fn credential(self, name: impl Into<String>, prefix: impl Into<String>, secret: impl Into<String>) -> Self {
        self.changed(|rule| rule.headers.push((name.into().to_ascii_lowercase(), prefix.into(), secret.into())))
    }

    /// Lets the rule's host name resolve to this private address, which is otherwise refused.
    pub fn address(self, address: IpAddr) -> Self {
        self.changed(|rule| rule.addresses.push(address))
    }

    /// Trusts the certificate authorities in this PEM text, in place of Mozilla's.
    pub fn root_certificates(self, pem: impl AsRef<[u8]>) -> Self {
        self.changed(|rule| rule.root_certificates = Some(pem.as_ref().into()))
    }

    /// Makes each request, and each redirect, wait for a person's approval.
    pub fn ask(self) -> Self {
        self.changed(|rule| rule.ask = true)
    }

    /// Makes it fit only while the sandbox does not have this label.
    pub fn unless(self, label: impl Into<String>) -> Self {
        self.changed(|rule| rule.unless.push(label.into()))
    }

    pub(crate) fn secrets(&self) -> impl Iterator<Item = &str> {
        self.headers.iter().map(|(.., secret)| secret.as_str()).filter(|secret| !secret.is_empty())
    }

    pub(crate) fn compile(&self) -> Result<Arc<Rule>> {
        if let Some(rule) = self.compiled.get() {
            return Ok(rule.clone());
        }
        let refuse = |why: &str| Err(Error::Config(format!("network rule {}: {why}", self.url)));
        let scope = UrlScope::new(&self.url)?;
        let named: Vec<IpAddr> = match scope.base().host() {
            Some(Host::Ipv4(address)) => vec![address.into()],
            Some(Host::Ipv6(address)) => vec![address.into()],
            Some(Host::Domain("localhost")) => vec![[127, 0, 0, 1].into(), std::net::Ipv6Addr::LOCALHOST.into()],
            _ => Vec::new(),
        };
        let headers: Vec<_> =
            self.headers.iter().map(|(name, prefix, secret)| (name.clone(), format!("{prefix}{secret}"))).collect();
        if cfg!(not(feature = "http")) {
            return refuse("this build lacks the `http` feature");
        }
        if self.methods.is_empty()
            || self.methods.iter().any(|method| !is_token(method) || matches!(&**method, "*" | "CONNECT"))
        {
            return refuse("list its methods by name, such as GET and POST");
        }
        if headers.iter().any(|(name, value)| !is_token(name) || !is_header_value(value.as_bytes())) {
            return refuse("a header has a line break, or another character that HTTP does not allow");
        }
        if self.secrets().next().is_some()
            && scope.base().scheme() != "https"
            && !named.first().is_some_and(IpAddr::is_loopback)
        {
            return refuse("a credential is sent only over https, or to this machine");
        }
        if self.root_certificates.is_some() && scope.base().scheme() != "https" {
            return refuse("root_certificates apply only to https");
        }
        #[cfg(feature = "http")]
        let roots = match self.root_certificates.as_deref().map(super::client::roots) {
            Some(None) => return refuse("its root_certificates must be one or more certificates in PEM form"),
            roots => roots.flatten(),
        };
        let rule = Rule {
            scope,
            methods: self.methods.clone(),
            ask: self.ask,
            unless: self.unless.clone(),
            headers,
            #[cfg(feature = "http")]
            client: super::client::Client::new([named, self.addresses.clone()].concat(), roots),
        };
        Ok(self.compiled.get_or_init(|| Arc::new(rule)).clone())
    }

    pub(crate) fn header_names(&self) -> impl Iterator<Item = &str> {
        self.headers.iter().map(|(name, ..)| name.as_str())
    }
}

impl std::fmt::Display for Rule {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} {}", self.methods.join(", "), self.scope)?;
        self.unless.iter().try_for_each(|label| write!(formatter, " until the sandbox has the label {label:?}"))?;
        if self.ask { formatter.write_str(" with a person's approval") } else { Ok(()) }
    }
}

impl std::fmt::Debug for Net {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Net").field("url", &self.url).field("methods", &self.methods).finish_non_exhaustive()
    }
}
