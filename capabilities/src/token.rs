//! Signed grants that a holder can narrow offline and pass on.
//!
//! A token is a chain of links. Each names the public key that must sign the next, and the token
//! carries the secret key for its last one. Narrowing signs a new link with that secret and drops
//! it, so a holder can add a link but never take one off. `docs/formats.md` gives the bytes.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::layer::Layer;
use crate::ledger::TOKEN;
use crate::{Allow, InvalidRule, Ledger, Policy};

const PREFIX: &str = "wardian1.";
const SIGNING_CONTEXT: &[u8] = b"wardian token 1\0";
const MAX_TEXT_BYTES: usize = 1 << 20;
const MAX_LINKS: usize = 32;
/// A holder chooses what is in a token, and the verifier pays for compiling and applying it.
const MAX_WEIGHT: usize = 10_000;
const WEIGHT_OF_A_REGEX: usize = 100;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TokenError {
    #[error("this is not a token or key that this version can read: {0}")]
    Malformed(&'static str),
    #[error("the token has been altered: a signature does not match")]
    Altered,
    #[error("the token was issued by {0}, which is not a trusted key")]
    UnknownKey(String),
    #[error("the token has expired")]
    Expired,
    #[error("the token has a grant that cannot be applied: {0}")]
    InvalidRule(#[from] InvalidRule),
}

/// Issues tokens. Its text form is `ed25519-secret:` and 64 hex digits.
#[derive(Clone)]
pub struct SecretKey(SigningKey);

/// Verifies tokens. Its text form is `ed25519:` and 64 hex digits.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct PublicKey([u8; 32]);

impl SecretKey {
    /// `seed` must be secret and random.
    pub fn from_seed(seed: [u8; 32]) -> Self {
        Self(SigningKey::from_bytes(&seed))
    }

    pub fn public_key(&self) -> PublicKey {
        PublicKey(self.0.verifying_key().to_bytes())
    }

    /// The text form. It is not `Display`, so that it cannot reach a log by accident.
    pub fn expose(&self) -> String {
        format!("ed25519-secret:{}", hex(self.0.as_bytes()))
    }
}

impl FromStr for SecretKey {
    type Err = TokenError;

    fn from_str(text: &str) -> Result<Self, TokenError> {
        key_bytes(text, "ed25519-secret:").map(Self::from_seed)
    }
}

impl FromStr for PublicKey {
    type Err = TokenError;

    fn from_str(text: &str) -> Result<Self, TokenError> {
        key_bytes(text, "ed25519:").map(Self)
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "ed25519:{}", hex(&self.0))
    }
}

/// The grants of one step in a token's chain.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Link {
    pub allow: Vec<Allow>,
    /// In seconds since 1970.
    pub expires: u64,
}

impl Link {
    pub fn new(grants: impl IntoIterator<Item = Allow>, expires: SystemTime) -> Self {
        let expires = expires.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs();
        Self { allow: grants.into_iter().collect(), expires }
    }

    /// What it grants, in plain words: a line for each grant.
    pub fn describe(&self) -> Result<Vec<String>, InvalidRule> {
        Ok(Policy::default().with_layer(self.layer(String::new())?).describe(None))
    }

    fn layer(&self, scope: String) -> Result<Layer, InvalidRule> {
        Layer::new(scope, &self.allow, SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(self.expires)))
    }
}

#[derive(Clone)]
struct SignedLink {
    json: Vec<u8>,
    next_key: [u8; 32],
    signature: [u8; 64],
}

/// A bearer token: whoever has its text has its grants.
#[derive(Clone)]
pub struct Token {
    issuer: PublicKey,
    links: Vec<SignedLink>,
    holder: SecretKey,
}

/// Covering the previous signature ties a link to its place in one chain.
fn signed_bytes(previous: &[u8], json: &[u8], next_key: &[u8; 32]) -> Vec<u8> {
    [SIGNING_CONTEXT, &Sha256::digest(previous), next_key, json].concat()
}

fn weight(value: &Value) -> usize {
    1 + match value {
        Value::Array(items) => items.iter().map(weight).sum(),
        Value::Object(fields) => {
            usize::from(fields.contains_key("matches")) * WEIGHT_OF_A_REGEX + fields.values().map(weight).sum::<usize>()
        }
        _ => 0,
    }
}

impl Token {
    /// `next` must be a new random key, used for nothing else.
    pub fn issue(issuer: &SecretKey, link: &Link, next: SecretKey) -> Result<Self, TokenError> {
        Self { issuer: issuer.public_key(), links: Vec::new(), holder: issuer.clone() }.narrow(link, next)
    }

    /// A token for the calls that both this one and `link` allow. `next` is as for [`Token::issue`].
    pub fn narrow(&self, link: &Link, next: SecretKey) -> Result<Self, TokenError> {
        if self.links.len() >= MAX_LINKS {
            return Err(TokenError::Malformed("it has too many links"));
        }
        let json = serde_json::to_vec(link).map_err(|_| TokenError::Malformed("a link is not JSON"))?;
        let next_key = next.public_key().0;
        let previous = self.links.last().map_or(&self.issuer.0[..], |last| &last.signature);
        let signature = self.holder.0.sign(&signed_bytes(previous, &json, &next_key)).to_bytes();
        let links = self.links.iter().cloned().chain([SignedLink { json, next_key, signature }]).collect();
        // What a verifier would refuse is refused now.
        let token: Self = Self { issuer: self.issuer, links, holder: next }.to_string().parse()?;
        token.links()?;
        link.layer(String::new())?.refuse_void_grants()?;
        Ok(token)
    }

    pub fn issuer(&self) -> PublicKey {
        self.issuer
    }

    /// The links, issuer's first, once their signatures hold. This trusts no one and checks no expiry.
    pub fn links(&self) -> Result<Vec<Link>, TokenError> {
        let (mut key, mut previous) = (self.issuer.0, &self.issuer.0[..]);
        for link in &self.links {
            let (message, signature) =
                (signed_bytes(previous, &link.json, &link.next_key), Signature::from_bytes(&link.signature));
            let verified = VerifyingKey::from_bytes(&key).and_then(|key| key.verify_strict(&message, &signature));
            verified.map_err(|_| TokenError::Altered)?;
            (key, previous) = (link.next_key, &link.signature);
        }
        if self.holder.public_key().0 != key {
            return Err(TokenError::Altered);
        }
        let weigh = |link: &SignedLink| serde_json::from_slice(&link.json).as_ref().map_or(0, weight);
        if self.links.iter().map(weigh).sum::<usize>() > MAX_WEIGHT {
            return Err(TokenError::Malformed("its grants have over 10,000 values, counting 100 for each `matches`"));
        }
        let read = |link: &SignedLink| serde_json::from_slice(&link.json);
        self.links
            .iter()
            .map(read)
            .collect::<Result<_, _>>()
            .map_err(|_| TokenError::Malformed("a link has unknown keys"))
    }

    /// The policy of exactly this chain. Every token narrowed from one link spends that link's
    /// budgets, so give the same `ledger` wherever they may be presented.
    pub fn verify(
        &self,
        trusted: &[PublicKey],
        now: SystemTime,
        ledger: Arc<dyn Ledger>,
    ) -> Result<Policy, TokenError> {
        let links = self.links()?;
        if !trusted.contains(&self.issuer) {
            return Err(TokenError::UnknownKey(self.issuer.to_string()));
        }
        let mut policy = Policy::default().with_ledger(ledger);
        for (link, signed) in links.iter().zip(&self.links) {
            let mut layer = link.layer(format!("{TOKEN}{}", hex(&Sha256::digest(signed.signature)[..16])))?;
            layer.is_holders = !policy.layers.is_empty();
            if layer.expires.is_some_and(|expires| expires <= now) {
                return Err(TokenError::Expired);
            }
            policy = policy.with_layer(layer);
        }
        Ok(policy)
    }
}

impl fmt::Display for Token {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let links = self.links.iter().map(|link| [&link.next_key[..], &link.signature, &link.json].concat());
        let parts = [self.issuer.0.to_vec()].into_iter().chain(links).chain([self.holder.0.to_bytes().to_vec()]);
        write!(formatter, "{PREFIX}{}", parts.map(|part| URL_SAFE_NO_PAD.encode(part)).collect::<Vec<_>>().join("."))
    }
}

impl FromStr for Token {
    type Err = TokenError;

    fn from_str(text: &str) -> Result<Self, TokenError> {
        let body =
            tidy(text).strip_prefix(PREFIX).ok_or(TokenError::Malformed("it does not start with `wardian1.`"))?;
        if body.len() > MAX_TEXT_BYTES || body.matches('.').count() > MAX_LINKS + 1 {
            return Err(TokenError::Malformed("it is too long"));
        }
        let parts = body.split('.').map(|part| URL_SAFE_NO_PAD.decode(part).ok()).collect::<Option<Vec<_>>>();
        let read_link = |bytes: &Vec<u8>| {
            let (&next_key, rest) = bytes.split_first_chunk()?;
            let (&signature, json) = rest.split_first_chunk()?;
            Some(SignedLink { json: json.to_vec(), next_key, signature })
        };
        let token = parts.and_then(|parts| match parts.as_slice() {
            [issuer, links @ .., holder] if !links.is_empty() => Some(Self {
                issuer: PublicKey(issuer.as_slice().try_into().ok()?),
                links: links.iter().map(read_link).collect::<Option<_>>()?,
                holder: SecretKey::from_seed(holder.as_slice().try_into().ok()?),
            }),
            _ => None,
        });
        token.ok_or(TokenError::Malformed("it is damaged or cut short"))
    }
}

/// Drops what an editor adds to a file of one line.
fn tidy(text: &str) -> &str {
    text.trim_start_matches('\u{feff}').trim()
}

fn key_bytes(text: &str, prefix: &str) -> Result<[u8; 32], TokenError> {
    let digits = tidy(text).strip_prefix(prefix).filter(|digits| digits.len() == 64);
    let byte = |pair: &[u8]| Some((char::from(pair[0]).to_digit(16)? * 16 + char::from(pair[1]).to_digit(16)?) as u8);
    let bytes =
        digits.and_then(|digits| digits.as_bytes().chunks(2).map(byte).collect::<Option<Vec<_>>>()?.try_into().ok());
    bytes.ok_or(TokenError::Malformed(
        "a public key is `ed25519:` and a secret key `ed25519-secret:`, then 64 hex digits",
    ))
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
