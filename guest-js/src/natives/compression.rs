//! Deflate and Brotli, a piece at a time. `js/internal/zlib/coders.js` says how a coder is called.

use std::io::Write;

use brotli::enc::backward_references::BrotliEncoderMode;
use brotli::enc::{BrotliEncoderParams, StandardAlloc};
use brotli::{BrotliDecompressStream, BrotliResult, BrotliState, CompressorWriter};
use flate2::{Decompress, FlushDecompress, Status};
use miniz_oxide::deflate::core::{CompressorOxide, create_comp_flags_from_zip_params};
use miniz_oxide::{MZError, MZFlush, MZStatus};
use rquickjs::convert::List;

use super::call::{Binary, Call, Fault, Outcome};
use super::{Group, with_state};

/// The most that one call takes to compress, or gives by decompressing.
const PIECE: usize = 64 << 10;
/// zlib's numbers.
const NO_FLUSH: u8 = 0;
const FULL_FLUSH: u8 = 3;
const FINISH: u8 = 4;

pub const FUNCTIONS: Group = &[
    ("openCoder", open),
    ("crc32", |call| {
        let mut hasher = crc32fast::Hasher::new_with_initial(call.get::<f64>(1)? as u32);
        hasher.update(&call.bytes(0)?);
        call.give(f64::from(hasher.finalize()))
    }),
];

/// The output, the bytes of input used, and whether the stream has ended.
type Step = Result<(Vec<u8>, usize, bool), String>;

/// `(name, ...settings)`.
fn open<'js>(call: &Call<'_, 'js>) -> Outcome<'js> {
    match &*call.bytes(0)? {
        name @ (b"deflate" | b"deflateRaw") => {
            let window = if name == b"deflate" { 15 } else { -15 };
            let flags = create_comp_flags_from_zip_params(call.get(1)?, window, call.get::<Option<_>>(2)?.unwrap_or(0));
            coder(call, deflater(Box::new(CompressorOxide::new(flags))))
        }
        name @ (b"inflate" | b"inflateRaw") => coder(call, inflater(Decompress::new(name == b"inflate"))),
        b"brotliCompress" => {
            let modes = [BrotliEncoderMode::BROTLI_MODE_TEXT, BrotliEncoderMode::BROTLI_MODE_FONT];
            let mode = call.get::<usize>(3)?.checked_sub(1).and_then(|index| modes.get(index).copied());
            let settings = BrotliEncoderParams {
                quality: call.get::<i32>(1)?.clamp(0, 11),
                lgwin: call.get::<i32>(2)?.clamp(10, 24),
                mode: mode.unwrap_or(BrotliEncoderMode::BROTLI_MODE_GENERIC),
                size_hint: call.get(4)?,
                ..BrotliEncoderParams::default()
            };
            coder(call, brotli_compressor(&settings))
        }
        _ => coder(call, brotli_decompressor()),
    }
}

fn coder<'js>(call: &Call<'_, 'js>, step: impl FnMut(&[u8], u8) -> Step + 'static) -> Outcome<'js> {
    with_state(call, Box::new(step) as Box<dyn FnMut(&[u8], u8) -> Step>, |step, call| {
        let flush = call.get(1)?;
        let (output, used, has_ended) = step(&call.bytes(0)?, flush).map_err(Fault::Message)?;
        call.give(List((Binary(output), used, has_ended)))
    })
}

fn deflater(mut state: Box<CompressorOxide>) -> impl FnMut(&[u8], u8) -> Step {
    // Every flush writes a mark, so one must not be repeated while its output is fetched.
    let mut is_flushed = false;
    move |input, flush| {
        let flush = match flush {
            FINISH => MZFlush::Finish,
            _ if flush == NO_FLUSH || is_flushed || !input.is_empty() => MZFlush::None,
            FULL_FLUSH => MZFlush::Full,
            _ => MZFlush::Sync,
        };
        let mut output = vec![0; PIECE];
        let result = miniz_oxide::deflate::stream::deflate(&mut state, input, &mut output, flush);
        if result.status.is_err_and(|error| error != MZError::Buf) {
            return Err("stream error".into());
        }
        output.truncate(result.bytes_written);
        is_flushed = input.is_empty() && (is_flushed || (flush != MZFlush::None && output.len() < PIECE));
        Ok((output, result.bytes_consumed, result.status == Ok(MZStatus::StreamEnd)))
    }
}

fn inflater(mut state: Decompress) -> impl FnMut(&[u8], u8) -> Step {
    move |input, _| {
        let (mut output, before) = (Vec::with_capacity(PIECE), state.total_in());
        let status =
            state.decompress_vec(input, &mut output, FlushDecompress::None).or(Err("invalid compressed data"))?;
        Ok((output, (state.total_in() - before) as usize, status == Status::StreamEnd))
    }
}

fn brotli_compressor(settings: &BrotliEncoderParams) -> impl FnMut(&[u8], u8) -> Step + use<> {
    let (mut open, mut is_flushed) = (Some(CompressorWriter::with_params(Vec::new(), PIECE, settings)), false);
    move |input, flush| {
        let input = &input[..input.len().min(PIECE)];
        let Some(writer) = open.as_mut().filter(|_| flush != FINISH || !input.is_empty()) else {
            return Ok((open.take().map(CompressorWriter::into_inner).unwrap_or_default(), 0, true));
        };
        let flushes = input.is_empty() && flush != NO_FLUSH && !is_flushed;
        if flushes { writer.flush() } else { writer.write_all(input) }.map_err(|error| error.to_string())?;
        is_flushed = input.is_empty() && (is_flushed || flushes);
        Ok((std::mem::take(writer.get_mut()), input.len(), false))
    }
}

fn brotli_decompressor() -> impl FnMut(&[u8], u8) -> Step {
    let allocator = StandardAlloc::default;
    let mut state = Box::new(BrotliState::new_strict(allocator(), allocator(), allocator()));
    move |input, _| {
        let (mut output, mut left, mut room) = (vec![0; PIECE], input.len(), PIECE);
        let [mut used, mut made, mut total] = [0; 3];
        let result = BrotliDecompressStream(
            &mut left,
            &mut used,
            input,
            &mut room,
            &mut made,
            &mut output,
            &mut total,
            &mut state,
        );
        output.truncate(made);
        match result {
            BrotliResult::ResultFailure => Err("Decompression failed".into()),
            result => Ok((output, used, matches!(result, BrotliResult::ResultSuccess))),
        }
    }
}
