//! Amla's signed tokens.

use std::time::SystemTime;

use ciborium::Value;
use ed25519_dalek::{Signature, VerifyingKey};
use pyo3::prelude::*;

use super::pattern::grants_method;
use crate::errors::TokenError;

const MAX_DEPTH: usize = 8;

/// What a verified token allows.
#[derive(Clone)]
#[pyclass(frozen, module = "wardian._native")]
pub struct Pca {
    #[pyo3(get)]
    patterns: Vec<String>,
    expires: SystemTime,
}

/// A token that has been read, and not yet checked.
struct Claim {
    grants: Pca,
    issuer: VerifyingKey,
    signed: Vec<u8>,
    signature: Signature,
}

fn encode(value: &Value) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    ciborium::into_writer(value, &mut bytes).ok().map(|()| bytes)
}

/// Only the one spelling that [`encode`] gives is read, so the bytes that were signed can be made again.
fn decode(cbor: &[u8]) -> Option<Value> {
    let value = ciborium::de::from_reader_with_recursion_limit(cbor, MAX_DEPTH).ok()?;
    (encode(&value)? == cbor).then_some(value)
}

fn field<'a>(map: &'a Value, name: &str) -> Option<&'a Value> {
    map.as_map()?.iter().find(|(key, _)| key.as_text() == Some(name)).map(|(_, value)| value)
}

impl Claim {
    fn read(cbor: &[u8]) -> Option<Self> {
        let mut body = decode(cbor)?;
        let (_, signature) = body.as_map_mut()?.pop().filter(|(key, _)| key.as_text() == Some("signature"))?;
        let pattern = |capability| {
            let data = decode(field(capability, "data")?.as_bytes()?)?;
            field(&data, "tool")?.as_text().map(String::from)
        };
        let patterns = field(&body, "capabilities")?.as_array()?.iter().map(pattern).collect::<Option<_>>()?;
        let expires: jiff::Timestamp = field(&body, "expires_at")?.as_text()?.parse().ok()?;
        Some(Self {
            grants: Pca { patterns, expires: expires.try_into().ok()? },
            issuer: field(&body, "issuer")?.as_bytes()?.as_slice().try_into().ok()?,
            signed: encode(&body)?,
            signature: Signature::from_slice(signature.as_bytes()?).ok()?,
        })
    }
}

#[pymethods]
impl Pca {
    #[new]
    fn verify(cbor: &[u8], trusted: Vec<String>) -> PyResult<Self> {
        let refuse = |why: &str| Err(TokenError::new_err(why.to_owned()));
        let Some(Claim { grants, issuer, signed, signature }) = Claim::read(cbor) else {
            return refuse("the PCA is malformed: it is cut short, or is not the CBOR of a token");
        };
        let digits: String = issuer.as_bytes().iter().map(|byte| format!("{byte:02x}")).collect();
        if issuer.verify_strict(&signed, &signature).is_err() {
            refuse("the PCA's signature does not match")
        } else if !trusted.contains(&format!("ed25519:{digits}")) {
            refuse(&format!("the PCA's issuer ed25519:{digits} is not among trusted_authorities"))
        } else if grants.expires <= SystemTime::now() {
            refuse("the PCA has expired")
        } else {
            Ok(grants)
        }
    }
}

impl Pca {
    pub(super) fn covers(&self, method: &str) -> bool {
        SystemTime::now() < self.expires && self.patterns.iter().any(|pattern| grants_method(pattern, method))
    }
}
