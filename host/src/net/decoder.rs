//! Undoes one content encoding, as the data is read.

use std::io::{self, BufRead, Read};

use flate2::bufread::{DeflateDecoder, GzDecoder, ZlibDecoder};
use ruzstd::decoding::{FrameDecoder, StreamingDecoder};

#[derive(Clone, Copy)]
pub(super) enum Encoding {
    Gzip,
    Deflate,
    Brotli,
    Zstd,
}

impl Encoding {
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "gzip" | "x-gzip" => Some(Self::Gzip),
            "deflate" => Some(Self::Deflate),
            "br" => Some(Self::Brotli),
            "zstd" => Some(Self::Zstd),
            _ => None,
        }
    }

    /// Whether `rest`, which may be only the first of its bytes, is another frame after one that has ended.
    fn goes_on_with(self, rest: &[u8]) -> bool {
        let magic: &[u8] = match self {
            Self::Gzip => b"\x1f\x8b",
            Self::Zstd => b"\x28\xb5\x2f\xfd",
            Self::Deflate | Self::Brotli => return false,
        };
        rest.iter().zip(magic).all(|(byte, expected)| byte == expected)
    }
}

/// It ends with the compressed data, and leaves any trailer in its source.
pub(super) struct Decoder<R: BufRead> {
    encoding: Encoding,
    frame: Option<Frame<R>>,
}

enum Frame<R: BufRead> {
    Unopened(R),
    Gzip(GzDecoder<R>),
    Zlib(ZlibDecoder<R>),
    Deflate(DeflateDecoder<R>),
    Brotli(Box<brotli_decompressor::Decompressor<R>>),
    Zstd(Box<StreamingDecoder<R, FrameDecoder>>),
}

impl<R: BufRead> Decoder<R> {
    pub fn new(encoding: Encoding, source: R) -> Self {
        Self { encoding, frame: Some(Frame::Unopened(source)) }
    }

    fn open_next(&self, ended: Frame<R>) -> io::Result<Option<Frame<R>>> {
        let (mut source, is_first) = match ended {
            Frame::Unopened(source) => (source, true),
            Frame::Gzip(frame) => (frame.into_inner(), false),
            Frame::Zstd(frame) => (frame.into_inner(), false),
            Frame::Zlib(_) | Frame::Deflate(_) | Frame::Brotli(_) => return Ok(None),
        };
        let start = source.fill_buf()?;
        if start.is_empty() || !(is_first || self.encoding.goes_on_with(start)) {
            return Ok(None);
        }
        Ok(Some(match self.encoding {
            Encoding::Gzip => Frame::Gzip(GzDecoder::new(source)),
            Encoding::Deflate if has_zlib_header(start) => Frame::Zlib(ZlibDecoder::new(source)),
            // Some servers leave the header out, and every client allows that.
            Encoding::Deflate => Frame::Deflate(DeflateDecoder::new(source)),
            Encoding::Brotli => Frame::Brotli(brotli_decompressor::Decompressor::new(source, 4096).into()),
            Encoding::Zstd => Frame::Zstd(StreamingDecoder::new(source).map_err(io::Error::other)?.into()),
        }))
    }
}

impl<R: BufRead> Read for Decoder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(mut frame) = self.frame.take_if(|_| !buffer.is_empty()) {
            let read = match &mut frame {
                Frame::Unopened(_) => Ok(0),
                Frame::Gzip(frame) => frame.read(buffer),
                Frame::Zlib(frame) => frame.read(buffer),
                Frame::Deflate(frame) => frame.read(buffer),
                Frame::Brotli(frame) => frame.read(buffer),
                Frame::Zstd(frame) => frame.read(buffer),
            };
            if !matches!(read, Ok(0)) {
                self.frame = Some(frame);
                return read;
            }
            self.frame = self.open_next(frame)?;
        }
        Ok(0)
    }
}

fn has_zlib_header(start: &[u8]) -> bool {
    match *start {
        [method, flags, ..] => method & 0x0f == 8 && u16::from_be_bytes([method, flags]) % 31 == 0,
        [method] => method & 0x8f == 8,
        [] => false,
    }
}
