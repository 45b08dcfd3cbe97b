//! Content encodings. A body is decoded for a client that asks, and always to look for credentials in it.
//!
//! A client that does not ask gets the bytes that were sent, as `curl -O` needs for a `.tar.gz`.
//! If those hide a credential, it gets the masked content, compressed again.

use std::io::{self, Read};

use flate2::{Compression, bufread};
use ruzstd::decoding::StreamingDecoder;
use wardian_protocol::http::BodyState;

use crate::secrets::Secrets;

/// Each may cost as much as a whole body.
const MAX_ENCODINGS: usize = 5;
const UNCHECKABLE: &str = "the response is in an encoding that cannot be checked for credentials";

#[derive(Clone, Copy)]
enum Encoding {
    Gzip,
    Deflate,
    Brotli,
    Zstd,
}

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

/// What the guest may have of `sent`, whose `Content-Encoding` is `names`.
pub(super) fn prepare(
    sent: Vec<u8>,
    names: &str,
    decodes: bool,
    secrets: &Secrets,
    limit: u64,
) -> Result<(Vec<u8>, BodyState), TooLarge> {
    let names: Vec<_> = names.split(',').map(|name| name.trim().to_ascii_lowercase()).collect();
    let names = names.iter().filter(|name| !matches!(name.as_str(), "" | "identity" | "none"));
    let encodings: Vec<_> = names.map(|name| Encoding::named(name)).collect();
    if sent.is_empty() || encodings.is_empty() {
        return Ok((secrets.mask(sent), BodyState::Plain));
    }
    if !decodes && secrets.is_empty() {
        return Ok((sent, BodyState::Encoded));
    }
    let unreadable = |why: String| (Vec::new(), BodyState::Unreadable(why));
    Ok(match decode_all(&sent, &encodings, limit) {
        Err(Fault::TooLarge) => return Err(TooLarge),
        Err(Fault::Unknown) if secrets.is_empty() => (sent, BodyState::Encoded),
        Err(Fault::Corrupt(error)) if decodes => unreadable(format!("the response cannot be decompressed: {error}")),
        Ok(decoded) if decodes => (secrets.mask(decoded.content), BodyState::Plain),
        Ok(Decoded { content, has_trailer: false }) => match (secrets.mask(content.clone()), &encodings[..]) {
            // A gzip header has room for a name and a comment.
            (masked, [_]) if masked == content => (secrets.mask(sent), BodyState::Encoded),
            (masked, _) => match encode_all(masked, &encodings) {
                Some(encoded) => (encoded, BodyState::Encoded),
                None => unreadable("a credential in the response can be masked only if it is decompressed".into()),
            },
        },
        _ => unreadable(UNCHECKABLE.into()),
    })
}

fn decode_all(sent: &[u8], encodings: &[Option<Encoding>], limit: u64) -> Result<Decoded, Fault> {
    let known: Option<Vec<_>> = encodings.iter().copied().collect();
    let mut decoded: Option<Decoded> = None;
    for encoding in known.filter(|known| known.len() <= MAX_ENCODINGS).ok_or(Fault::Unknown)?.into_iter().rev() {
        let (mut rest, mut content) = (decoded.as_ref().map_or(sent, |outer| &outer.content), Vec::new());
        encoding.decode(&mut rest, &mut content, limit).map_err(Fault::Corrupt)?;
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

impl Encoding {
    fn named(name: &str) -> Option<Self> {
        match name {
            "gzip" | "x-gzip" => Some(Self::Gzip),
            "deflate" => Some(Self::Deflate),
            "br" => Some(Self::Brotli),
            "zstd" => Some(Self::Zstd),
            _ => None,
        }
    }

    /// Takes from `rest` until the data ends, or `content` is one byte over `limit`.
    fn decode(self, rest: &mut &[u8], content: &mut Vec<u8>, limit: u64) -> io::Result<()> {
        loop {
            let (reader, next_frame): (Box<dyn Read>, Option<&[u8]>) = match self {
                Self::Gzip => (Box::new(bufread::GzDecoder::new(&mut *rest)), Some(b"\x1f\x8b")),
                Self::Deflate if has_zlib_header(rest) => (Box::new(bufread::ZlibDecoder::new(&mut *rest)), None),
                // Some servers leave the header out, and every client allows that.
                Self::Deflate => (Box::new(bufread::DeflateDecoder::new(&mut *rest)), None),
                Self::Brotli => (Box::new(brotli_decompressor::Decompressor::new(&mut *rest, 4096)), None),
                Self::Zstd => {
                    let frame = StreamingDecoder::new(&mut *rest).map_err(io::Error::other)?;
                    (Box::new(frame), Some(b"\x28\xb5\x2f\xfd"))
                }
            };
            reader.take(limit.saturating_add(1) - content.len() as u64).read_to_end(content)?;
            if content.len() as u64 > limit || !next_frame.is_some_and(|magic| rest.starts_with(magic)) {
                return Ok(());
            }
        }
    }
}

fn has_zlib_header(data: &[u8]) -> bool {
    matches!(*data, [method, flags, ..] if method & 0x0f == 8 && u16::from_be_bytes([method, flags]) % 31 == 0)
}
