//! A response's body as it arrives: limited, decoded and masked.

use std::io::{self, BufReader, ErrorKind, Read};
use std::sync::{Arc, OnceLock};

use wardian_capabilities::units::show_size;
use wardian_protocol::http::{Break, Failure, FailureKind, Piece};

use super::Body;
use super::decoder::{Decoder, Encoding};
use super::encoding::corrupt;
use crate::secrets::{Secrets, StreamMask};

const PIECE: usize = 128 << 10;

pub(super) fn too_large(limit: u64) -> Failure {
    let message = format!("the response is larger than the http_body limit of {}", show_size(limit));
    Failure { kind: FailureKind::TooLarge, message }
}

/// The first thing that went wrong, which a decoder above it would hide in an error of its own.
type FirstBreak = Arc<OnceLock<Break>>;

/// The connection, or the output of one decoder.
struct Layer<R> {
    reader: R,
    size: u64,
    limit: u64,
    explain: fn(io::Error) -> Break,
    first_break: FirstBreak,
}

impl<R: Read> Read for Layer<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let why = match self.reader.read(buffer) {
            Ok(count) if self.size + count as u64 <= self.limit => {
                self.size += count as u64;
                return Ok(count);
            }
            Ok(_) => Break::Failed(too_large(self.limit)),
            Err(error) if error.kind() == ErrorKind::Interrupted => return self.read(buffer),
            Err(error) => (self.explain)(error),
        };
        Err(io::Error::other(self.first_break.get_or_init(|| why).to_string()))
    }
}

fn explain_connection(error: io::Error) -> Break {
    match ureq::Error::from(error) {
        ureq::Error::Io(error) if error.kind() == ErrorKind::UnexpectedEof => Break::CutShort,
        error => {
            let kind = if matches!(error, ureq::Error::Timeout(_)) { FailureKind::Timeout } else { FailureKind::Other };
            Break::Failed(Failure { kind, message: error.to_string() })
        }
    }
}

pub(super) struct Arriving {
    reader: Box<dyn Read + Send>,
    first_break: FirstBreak,
    /// `None` once all has been read.
    mask: Option<StreamMask>,
    buffer: Vec<u8>,
}

impl Arriving {
    /// `limit` holds for what is sent, and for what each of `encodings` is undone to.
    pub fn new(body: ureq::Body, encodings: &[Encoding], limit: u64, secrets: &Secrets) -> Self {
        let first_break = FirstBreak::default();
        let mut reader: Box<dyn Read + Send> = Box::new(Layer {
            reader: body.into_reader(),
            size: 0,
            limit,
            explain: explain_connection,
            first_break: first_break.clone(),
        });
        for &encoding in encodings.iter().rev() {
            reader = Box::new(Layer {
                reader: Decoder::new(encoding, BufReader::with_capacity(PIECE / 4, reader)),
                size: 0,
                limit,
                explain: |error| Break::Unreadable(corrupt(&error)),
                first_break: first_break.clone(),
            });
        }
        Self { reader, first_break, mask: Some(StreamMask::new(secrets)), buffer: Vec::new() }
    }

    fn broken(&self, secrets: &Secrets) -> Piece {
        Piece::Broken(match self.first_break.get().cloned().unwrap_or(Break::CutShort) {
            Break::Failed(Failure { kind, message }) => {
                Break::Failed(Failure { kind, message: secrets.mask_text(message) })
            }
            Break::Unreadable(message) => Break::Unreadable(secrets.mask_text(message)),
            Break::CutShort => Break::CutShort,
        })
    }
}

impl Body for Arriving {
    fn next(&mut self, secrets: &Secrets) -> Piece {
        self.buffer.resize(PIECE, 0);
        while let Some(mut mask) = self.mask.take() {
            let data = match self.reader.read(&mut self.buffer) {
                Err(_) => return self.broken(secrets),
                Ok(0) => mask.finish(),
                Ok(count) => self.mask.insert(mask).push(secrets, self.buffer[..count].to_vec()),
            };
            if !data.is_empty() {
                return Piece::Data(data.into());
            }
        }
        Piece::End
    }
}
