//! Tokens in their text form, and the bare signatures that `wardian.amla` needs.

use ed25519_dalek::{Signer, SigningKey};
use pyo3::prelude::*;
use wardian::Allow;
use wardian::capabilities::{self, Link, SecretKey, Token};

use crate::errors::TokenError;
use crate::{from_json, from_timestamp};

pub fn refused(error: capabilities::TokenError) -> PyErr {
    TokenError::new_err(error.to_string())
}

fn link(grants: &str, expires: f64) -> PyResult<Link> {
    Ok(Link::new(from_json::<Vec<Allow>>(grants)?, from_timestamp(expires)?))
}

#[pyfunction]
pub fn public_key(secret: &str) -> PyResult<String> {
    Ok(secret.parse::<SecretKey>().map_err(refused)?.public_key().to_string())
}

#[pyfunction]
pub fn issue_token(secret: &str, grants: &str, expires: f64, next: [u8; 32]) -> PyResult<String> {
    let token = Token::issue(&secret.parse().map_err(refused)?, &link(grants, expires)?, SecretKey::from_seed(next));
    Ok(token.map_err(refused)?.to_string())
}

#[pyfunction]
pub fn narrow_token(token: &str, grants: &str, expires: f64, next: [u8; 32]) -> PyResult<String> {
    let token: Token = token.parse().map_err(refused)?;
    Ok(token.narrow(&link(grants, expires)?, SecretKey::from_seed(next)).map_err(refused)?.to_string())
}

#[pyfunction]
pub fn sign(seed: [u8; 32], message: &[u8]) -> Vec<u8> {
    SigningKey::from_bytes(&seed).sign(message).to_bytes().into()
}
