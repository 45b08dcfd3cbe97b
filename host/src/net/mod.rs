//! HTTP for scripts: off until a rule allows it, and checked again at every redirect.
//!
//! The URL and the address that were checked are the ones that are used. Credentials are added here,
//! after the check, and never enter the guest.

#[cfg(feature = "http")]
mod address;
#[cfg(feature = "http")]
mod body;
#[cfg(feature = "http")]
mod client;
#[cfg(feature = "http")]
mod decoder;
#[cfg(feature = "http")]
mod encoding;
mod exchange;
#[cfg(feature = "http")]
mod proxy;
mod rule;

use std::sync::Arc;

pub(crate) use exchange::{Body, Exchange, Next};
pub use rule::Net;
pub(crate) use rule::Rule;
use url::Url;

use wardian_capabilities::{HeldLabel, UrlScope};

use crate::{Error, Result};

/// One sandbox's rules.
pub(crate) struct Network {
    rules: Vec<Arc<Rule>>,
}

impl Network {
    pub fn new(rules: &[Net]) -> Result<Self> {
        let network = Self { rules: rules.iter().map(Net::compile).collect::<Result<_>>()? };
        network.refuse_void_rules().map(|()| network)
    }

    /// A request that one rule turns down falls to the next, so a wide rule could undo a narrow one's `ask` or `unless`.
    fn refuse_void_rules(&self) -> Result<()> {
        for (index, narrow) in self.rules.iter().enumerate().filter(|(_, it)| it.ask || !it.unless.is_empty()) {
            let mut wider = self.rules.iter().enumerate().filter(|(other, wide)| {
                *other != index
                    && wide.scope.contains(narrow.scope.base())
                    && narrow.methods.iter().all(|method| wide.methods.contains(method))
                    && wide.unless.iter().all(|label| narrow.unless.contains(label))
            });
            let undoes = |(other, wide): &(usize, &Arc<Rule>)| {
                let ignores_label = narrow.unless.iter().any(|label| !wide.unless.contains(label));
                !wide.ask && (ignores_label || (narrow.ask && *other < index))
            };
            if let Some((_, wide)) = wider.next().filter(undoes) {
                return Err(Error::Config(format!(
                    "the network rule `{wide}` allows, unasked, what `{narrow}` would hold back; narrow it, or make it ask"
                )));
            }
        }
        Ok(())
    }

    pub fn rules(&self) -> impl Iterator<Item = &Rule> {
        self.rules.iter().map(|rule| &**rule)
    }

    pub fn scopes(&self) -> impl Iterator<Item = &UrlScope> {
        self.rules().map(|rule| &rule.scope)
    }

    /// The rules that fit, in order, whatever the labels. `None` for a method means any.
    pub fn find(&self, method: Option<&str>, url: &Url) -> impl Iterator<Item = &Arc<Rule>> {
        self.rules.iter().filter(move |rule| {
            rule.scope.contains(url) && method.is_none_or(|method| rule.methods.iter().any(|it| it == method))
        })
    }

    /// The rule that allows this hop, or the message that denies it.
    pub fn rule_for(&self, exchange: &Exchange, labels: &[HeldLabel]) -> Result<Arc<Rule>, String> {
        let barring = |rule: &Rule| HeldLabel::first_of(labels, &rule.unless);
        let fitting = || self.find(Some(exchange.method()), &exchange.url);
        if let Some(rule) = fitting().find(|rule| barring(rule).is_none()) {
            return Ok(rule.clone());
        }
        let granted =
            Vec::from_iter(self.rules().filter(|rule| barring(rule).is_none()).map(Rule::to_string)).join("; ");
        Err(exchange.denial(&match (fitting().find_map(|rule| barring(rule)), granted.is_empty()) {
            (Some(label), true) => format!("this sandbox has {label}, and no request is allowed with it"),
            (Some(label), false) => format!("this sandbox has {label}; the only requests still allowed are {granted}"),
            (None, true) => "this sandbox has no network access".into(),
            (None, false) => format!("the only requests granted are {granted}"),
        }))
    }

    pub fn describe(&self) -> Vec<String> {
        self.rules().map(Rule::to_string).collect()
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
            network.rule_for(&Exchange::new(request, None, 0).unwrap(), &[]).is_ok()
        };
        assert!(has_rule("https://API.example.com:443/v1/x"));
        for host in
            ["secret.api.example.com", "api.example.com.evil.test", "xapi.example.com", "api.example.com@evil.test"]
        {
            assert!(!has_rule(&format!("https://{host}/v1/")), "{host}");
        }
    }
}
