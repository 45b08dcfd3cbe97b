//! Grants, decisions on them, and tokens. Grants cross as the JSON of a manifest's `[[allow]]` tables.

use std::time::SystemTime;

use napi_derive::napi;
use serde_json::{Value, json};
use wardian::Allow;
use wardian::capabilities::{Link, PublicKey, Request, SecretKey, Token, ToolName, Verdict};

use crate::ledger::Ledger;
use crate::port::{Parcel, Port};
use crate::{Fault, Result, from_json, from_timestamp};

#[napi]
pub struct Policy(pub(crate) wardian::Policy);

#[napi]
impl Policy {
    #[napi(constructor, catch_unwind)]
    pub fn new(grants: String, ledger: &Ledger) -> napi::Result<Self> {
        let policy = wardian::Policy::new(from_json::<Vec<Allow>>(&grants)?).map_err(Fault::from)?;
        Ok(Self(policy.with_ledger(ledger.0.clone())))
    }

    #[napi(factory, catch_unwind)]
    pub fn from_token(token: String, trusted: Vec<String>, ledger: &Ledger) -> napi::Result<Self> {
        let verify = || -> Result<_> {
            let trusted = trusted.iter().map(|key| Ok(key.parse()?)).collect::<Result<Vec<PublicKey>>>()?;
            Ok(token.parse::<Token>()?.verify(&trusted, SystemTime::now(), ledger.0.clone())?)
        };
        Ok(Self(verify()?))
    }

    #[napi(catch_unwind)]
    pub fn narrow(&self, name: String, grants: String) -> napi::Result<Policy> {
        Ok(Self(self.0.narrow(&name, from_json::<Vec<Allow>>(&grants)?).map_err(Fault::from)?))
    }

    #[napi(catch_unwind)]
    pub fn describe(&self) -> Vec<String> {
        self.0.describe(None)
    }

    #[napi(catch_unwind)]
    pub fn holds_after_change(&self, tool: String, checked: String, changed: String) -> napi::Result<bool> {
        let tool = ToolName::new(&tool).map_err(Fault::from)?;
        Ok(self.0.holds_after_change(&tool, &from_json(&checked)?, &from_json(&changed)?))
    }

    #[napi(catch_unwind)]
    pub fn revoke(&self, port: &Port, target: f64) {
        let policy = self.0.clone();
        port.0.spawn_blocking(target, move || policy.revoke().map(|()| Parcel::default()).map_err(Fault::ledger));
    }

    #[napi(catch_unwind)]
    pub fn decide(&self, port: &Port, target: f64, tool: String, arguments: String, spend: bool) {
        let policy = self.0.clone();
        port.0.spawn_blocking(target, move || {
            let (tool, arguments) = (ToolName::new(&tool)?, from_json(&arguments)?);
            let request = Request::new(&tool, &arguments, SystemTime::now());
            Ok(decision(if spend { policy.decide(&request) } else { policy.preview(&request) }).into())
        });
    }
}

fn decision(verdict: Verdict) -> Value {
    match verdict {
        Verdict::Allowed { rule, .. } => json!({ "verdict": "allowed", "rule": rule }),
        Verdict::Ask { rule, .. } => json!({ "verdict": "ask", "rule": rule }),
        Verdict::Denied(it) => {
            json!({ "verdict": "denied", "rule": it.rule, "reason": it.reason.as_str(), "message": it.to_string() })
        }
        _ => json!({ "verdict": "denied", "rule": null }),
    }
}

#[napi(catch_unwind)]
pub fn public_key(secret: String) -> napi::Result<String> {
    Ok(secret.parse::<SecretKey>().map_err(Fault::from)?.public_key().to_string())
}

/// Adds a link to `from`: a token if it `narrows`, and otherwise a secret key. `next` is a new secret key.
#[napi(catch_unwind)]
pub fn sign_token(from: String, narrows: bool, grants: String, expires: f64, next: String) -> napi::Result<String> {
    let link = Link::new(from_json::<Vec<Allow>>(&grants)?, from_timestamp(expires)?);
    let sign = || -> Result<Token> {
        let next = next.parse()?;
        Ok(if narrows {
            from.parse::<Token>()?.narrow(&link, next)?
        } else {
            Token::issue(&from.parse()?, &link, next)?
        })
    };
    Ok(sign()?.to_string())
}
