//! The Zstandard format, read a block at a time, and written as a series of small frames.
use guest_toolkit::prelude::*;
use ruzstd::decoding::errors::FrameDecoderError;
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};
use ruzstd::encoding::{CompressionLevel, compress_to_vec};

use super::{corrupt, emit, peek};
use crate::archive::deflate::cost;

pub const MAGIC: &[u8] = b"\x28\xb5\x2f\xfd";
const MAX_HEADER: usize = 18;
/// The encoder cannot be paused inside a frame.
const FRAME: usize = 512 << 10;
const CHECKSUM: usize = 4;

/// Whether `start` is that of a frame which holds no data.
pub fn is_skippable(start: &[u8]) -> bool {
    matches!(start, [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..])
}

pub async fn pack(cx: &Context, input: &mut Reader, output: Option<&Writer>) -> Result {
    loop {
        let length = peek(input, FRAME).await?.len().min(FRAME);
        emit(output, &compress_to_vec(input.consume(length), CompressionLevel::Fastest)).await?;
        cx.tick(cost(4 * length)).await;
        if input.at_end().await? {
            return Ok(());
        }
    }
}

pub async fn unpack(cx: &Context, input: &mut Reader, output: Option<&Writer>) -> Result {
    while !input.at_end().await? {
        match peek(input, MAX_HEADER).await? {
            start @ &[_, _, _, _, a, b, c, d, ..] if is_skippable(start) => {
                skip(input, 8 + u64::from(u32::from_le_bytes([a, b, c, d]))).await?
            }
            _ => unpack_frame(cx, input, output).await?,
        }
    }
    Ok(())
}

async fn skip(input: &mut Reader, mut count: u64) -> Result {
    while count > 0 {
        match input.next_bytes(count.min(guest_kernel::CHUNK as u64) as usize).await? {
            [] => return Err(corrupt()),
            skipped => count -= skipped.len() as u64,
        }
    }
    Ok(())
}

async fn unpack_frame(cx: &Context, input: &mut Reader, output: Option<&Writer>) -> Result {
    let mut decoder = FrameDecoder::new();
    decoder.set_max_window_size(cx.quotas().memory / 4);
    match decoder.init(input.buffered()) {
        Ok(()) => _ = input.consume(decoder.bytes_read_from_source() as usize),
        Err(FrameDecoderError::WindowSizeTooBig { .. }) => {
            fail!("Its window needs more than a quarter of the sandbox's memory limit")
        }
        Err(_) => return Err(corrupt()),
    }
    while !decoder.is_finished() {
        let &[a, b, c, ..] = peek(input, 3).await? else { return Err(corrupt()) };
        let header = u32::from_le_bytes([a, b, c, 0]) as usize;
        let is_one_byte_repeated = (header >> 1) & 3 == 1;
        let block = peek(input, 3 + if is_one_byte_repeated { 1 } else { header >> 3 } + CHECKSUM).await?;
        let before = decoder.bytes_read_from_source();
        decoder.decode_blocks(block, BlockDecodingStrategy::UptoBlocks(1)).map_err(|_| corrupt())?;
        input.consume((decoder.bytes_read_from_source() - before) as usize);
        let plain = decoder.collect().unwrap_or_default();
        cx.tick(cost(plain.len() + (header >> 3))).await;
        emit(output, &plain).await?;
    }
    match decoder.get_checksum_from_data() {
        Some(stored) if Some(stored) != decoder.get_calculated_checksum() => Err(corrupt()),
        _ => Ok(()),
    }
}
