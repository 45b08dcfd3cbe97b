//! HTTP for scripts: off until a rule allows it, and checked again at every redirect.

#[cfg(feature = "http")]
mod address;
#[cfg(feature = "http")]
mod client;
#[cfg(feature = "http")]
mod encoding;
mod exchange;
mod rule;

use std::sync::Arc;

pub(crate) use exchange::{Exchange, Next};
pub use rule::Net;
pub(crate) use rule::Rule;
use url::Url;

use crate::Result;

/// One sandbox's rules.
pub(crate) struct Network {
    rules: Vec<Arc<Rule>>,
}

impl Network {
    pub fn new(rules: &[Net]) -> Result<Self> {
        Ok(Self { rules: rules.iter().map(Net::compile).collect::<Result<_>>()? })
    }

    /// The first rule that fits. `None` for a method means any.
    pub fn find(&self, method: Option<&str>, url: &Url) -> Option<&Arc<Rule>> {
        self.rules.iter().find(|rule| {
            rule.scope.contains(url) && method.is_none_or(|method| rule.methods.iter().any(|it| it == method))
        })
    }

    /// The rule that allows this hop, or the message that denies it.
    pub fn rule_for(&self, exchange: &Exchange) -> Result<Arc<Rule>, String> {
        self.find(Some(exchange.method()), &exchange.url).cloned().ok_or_else(|| match self.describe().join("; ") {
            none if none.is_empty() => exchange.denial("this sandbox has no network access"),
            granted => exchange.denial(&format!("the only requests granted are {granted}")),
        })
    }

    pub fn describe(&self) -> Vec<String> {
        self.rules.iter().map(|rule| format!("{} {}", rule.methods.join(", "), rule.scope)).collect()
    }
}

#[cfg(all(test, feature = "http"))]
mod tests {
    use wardian_protocol::http::Request;

    use super::*;

    /// Only a rule has a client, so a name that gets no rule has nothing to resolve it.
    #[test]
    fn a_denied_name_gets_no_rule_and_so_is_never_resolved() {
        let network = Network::new(&[Net::new("https://api.example.com/v1/")]).unwrap();
        let has_rule = |url: &str| {
            let request = Request { method: "GET".into(), url: url.into(), ..Request::default() };
            network.rule_for(&Exchange::new(request, None, 0).unwrap()).is_ok()
        };
        assert!(has_rule("https://API.example.com:443/v1/x"));
        for host in
            ["secret.api.example.com", "api.example.com.evil.test", "xapi.example.com", "api.example.com@evil.test"]
        {
            assert!(!has_rule(&format!("https://{host}/v1/")), "{host}");
        }
    }
}
