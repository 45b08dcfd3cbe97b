//! Content encodings. A body is decoded for a client that asks, and always to look for credentials in it.
//!
//! A client that does not ask gets the bytes that were sent, as `curl -O` needs for a `.tar.gz`.
//! If those hide a credential, it gets the masked content, compressed again.

use std::io::{self, Read};

use flate2::{Compression, bufread};
use wardian_protocol::http::BodyState;

use super::decoder::{Decoder, Encoding};
use crate::secrets::Secrets;

/// Each may cost as much as a whole body.
const MAX_ENCODINGS: usize = 5;
const UNCHECKABLE: &str = "the response is in an encoding that cannot be checked for credentials";

/// The decoded body is over the limit.
pub(super) struct TooLarge;

enum Fault {
    TooLarge,
    Unknown,
    Corrupt(io::Error),
}

struct Decoded {
    content: Vec<u8>,
    /// More followed the end of the compressed data.
    has_trailer: bool,
}

/// Those that a `Content-Encoding` names, with `None` for each that is unknown.
pub(super) fn parse(names: &str) -> Vec<Option<Encoding>> {
    let names = names.split(',').map(|name| name.trim().to_ascii_lowercase());
    names.filter(|name| !matches!(name.as_str(), "" | "identity" | "none")).map(|name| Encoding::named(&name)).collect()
}

/// `None` unless all can be undone.
fn known(encodings: &[Option<Encoding>]) -> Option<Vec<Encoding>> {
    encodings.iter().copied().collect::<Option<Vec<_>>>().filter(|known| known.len() <= MAX_ENCODINGS)
}

/// What to undo of a body that can be passed on as it comes, and how that leaves it. `None` if it must be seen whole.
pub(super) fn for_streaming(
    encodings: &[Option<Encoding>],
    decodes: bool,
    secrets: &Secrets,
) -> Option<(Vec<Encoding>, BodyState)> {
    if decodes || encodings.is_empty() {
        return Some((known(encodings)?, BodyState::Plain));
    }
    secrets.is_empty().then(|| (Vec::new(), BodyState::Encoded))
}

pub(super) fn corrupt(error: &io::Error) -> String {
    format!("the response cannot be decompressed: {error}")
}

/// What the guest may have of the whole body `sent`.
pub(super) fn prepare(
    sent: Vec<u8>,
    encodings: &[Option<Encoding>],
    decodes: bool,
    secrets: &Secrets,
    limit: u64,
) -> Result<(Vec<u8>, BodyState), TooLarge> {
    if sent.is_empty() || encodings.is_empty() {
        return Ok((secrets.mask(sent), BodyState::Plain));
    }
    if !decodes && secrets.is_empty() {
        return Ok((sent, BodyState::Encoded));
    }
    let unreadable = |why: String| (Vec::new(), BodyState::Unreadable(why));
    Ok(match decode_all(&sent, encodings, limit) {
        Err(Fault::TooLarge) => return Err(TooLarge),
        Err(Fault::Unknown) if secrets.is_empty() => (sent, BodyState::Encoded),
        Err(Fault::Corrupt(error)) if decodes => unreadable(corrupt(&error)),
        Ok(decoded) if decodes => (secrets.mask(decoded.content), BodyState::Plain),
        Ok(Decoded { content, has_trailer: false }) => match (secrets.mask(content.clone()), encodings) {
            // A gzip header has room for a name and a comment.
            (masked, [_]) if masked == content => (secrets.mask(sent), BodyState::Encoded),
            (masked, _) => match encode_all(masked, encodings) {
                Some(encoded) => (encoded, BodyState::Encoded),
                None => unreadable("a credential in the response can be masked only if it is decompressed".into()),
            },
        },
        _ => unreadable(UNCHECKABLE.into()),
    })
}

fn decode_all(sent: &[u8], encodings: &[Option<Encoding>], limit: u64) -> Result<Decoded, Fault> {
    let mut decoded: Option<Decoded> = None;
    for encoding in known(encodings).ok_or(Fault::Unknown)?.into_iter().rev() {
        let (mut rest, mut content) = (decoded.as_ref().map_or(sent, |outer| &outer.content), Vec::new());
        let decoder = Decoder::new(encoding, &mut rest);
        decoder.take(limit.saturating_add(1)).read_to_end(&mut content).map_err(Fault::Corrupt)?;
        if content.len() as u64 > limit {
            return Err(Fault::TooLarge);
        }
        let has_trailer = !rest.is_empty() || decoded.as_ref().is_some_and(|outer| outer.has_trailer);
        decoded = Some(Decoded { content, has_trailer });
    }
    decoded.ok_or(Fault::Unknown)
}

fn encode_all(content: Vec<u8>, encodings: &[Option<Encoding>]) -> Option<Vec<u8>> {
    encodings.iter().try_fold(content, |content, encoding| {
        let mut encoded = Vec::new();
        let read = match (*encoding)? {
            Encoding::Gzip => bufread::GzEncoder::new(&content[..], Compression::fast()).read_to_end(&mut encoded),
            Encoding::Deflate => bufread::ZlibEncoder::new(&content[..], Compression::fast()).read_to_end(&mut encoded),
            Encoding::Brotli | Encoding::Zstd => return None,
        };
        read.ok().map(|_| encoded)
    })
}
