//! Which files are likely to hold secrets. A mount lists them, but serves them only if `show` names them.

use std::path::Path;

use memchr::memmem::find;

use super::rules::{folded, folded_name};

/// How much of a file's start [`starts_as_key`] needs.
pub(super) const HEAD: usize = 512;
/// More than any bundle of certificates.
pub(super) const MAX_CERTIFICATES: usize = 1 << 20;

pub(super) const NAMES: [&str; 8] =
    [".env", ".envrc", ".netrc", "_netrc", ".git-credentials", ".npmrc", ".pypirc", ".pgpass"];
const SSH_KEYS: [&str; 6] = ["id_rsa", "id_dsa", "id_ecdsa", "id_ecdsa_sk", "id_ed25519", "id_ed25519_sk"];
const KEY_STORES: [&str; 5] = ["p12", "pfx", "ppk", "jks", "keystore"];
const EXAMPLES: [&str; 8] = ["example", "examples", "sample", "samples", "template", "tmpl", "tpl", "dist"];

/// What a file's name says. The gravest comes last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Suspicion {
    None,
    /// Keys and certificates share these names.
    UnlessCertificate,
    Secret,
}

pub(super) fn suspicion(path: &Path) -> Suspicion {
    let name = folded_name(path);
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    let is_variant = |stem| name.strip_prefix(stem).is_some_and(|rest| rest.starts_with(['.', '-', '_', '~']));
    let is_environment = extension == "env" || is_variant(".env") || is_variant(".envrc");
    let is_secret = NAMES.contains(&&*name)
        || SSH_KEYS.contains(&&*name)
        || KEY_STORES.contains(&extension)
        || (is_environment && !is_example(&name))
        || (name == "credentials" && folded(path).ends_with(".aws/credentials"));
    match extension {
        _ if is_secret => Suspicion::Secret,
        "pem" | "key" => Suspicion::UnlessCertificate,
        _ => Suspicion::None,
    }
}

pub(super) fn is_example(name: &str) -> bool {
    name.split(['.', '-', '_', '~']).any(|word| EXAMPLES.contains(&word))
}

/// Whether this is PEM text with nothing private in it.
pub(super) fn is_certificate(data: &[u8]) -> bool {
    data.len() < MAX_CERTIFICATES
        && find(data, b"-----BEGIN ").is_some()
        && [b"PRIVATE KEY".as_slice(), b"Static key"].iter().all(|sign| find(data, sign).is_none())
}

/// Whether a file that starts so is a private key, whatever its name. One that only quotes a key is not.
pub(super) fn starts_as_key(head: &[u8]) -> bool {
    let head = head[..head.len().min(HEAD)].trim_ascii_start();
    let first_line = head.split(|&byte| byte == b'\n').next().unwrap_or_default();
    let is_pem = first_line.starts_with(b"-----BEGIN ") && find(first_line, b"PRIVATE KEY").is_some();
    let is_service_account =
        head.starts_with(b"{") && find(head, b"\"private_key\"").and(find(head, b"\"-----BEGIN PRIVATE KEY")).is_some();
    is_pem || is_service_account || head.starts_with(b"PuTTY-User-Key-File-")
}
