//! The Zstandard format, read and written a piece at a time.
use guest_kernel::CHUNK;
use guest_toolkit::prelude::*;
use zstd_safe::zstd_sys::{ZSTD_EndDirective, ZSTD_ErrorCode};
use zstd_safe::{CCtx, CParameter, DCtx, DParameter, ErrorCode, InBuffer, OutBuffer};

use super::{corrupt, emit, peek};
use crate::archive::deflate::cost;

pub const MAGIC: &[u8] = b"\x28\xb5\x2f\xfd";
/// The real command's default. Higher levels search in ways that the guest is built without.
const MAX_LEVEL: u32 = 3;

/// Whether `start` is that of a frame which holds no data.
pub fn is_skippable(start: &[u8]) -> bool {
    matches!(start, [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..])
}

pub async fn pack(cx: &Context, input: &mut Reader, output: Option<&Writer>, level: u32) -> Result {
    let mut packer = CCtx::try_create().ok_or_else(no_memory)?;
    packer.set_parameter(CParameter::CompressionLevel(level.min(MAX_LEVEL).cast_signed())).map_err(explain)?;
    packer.set_parameter(CParameter::ChecksumFlag(true)).map_err(explain)?;
    let mut packed = Vec::with_capacity(CHUNK);
    loop {
        let mut plain = InBuffer::around(peek(input, 1).await?);
        let is_last = plain.src.is_empty();
        let directive = if is_last { ZSTD_EndDirective::ZSTD_e_end } else { ZSTD_EndDirective::ZSTD_e_continue };
        packed.clear();
        let unwritten =
            packer.compress_stream2(&mut OutBuffer::around(&mut packed), &mut plain, directive).map_err(explain)?;
        let consumed = plain.pos();
        input.consume(consumed);
        cx.tick(cost(consumed)).await;
        emit(output, &packed).await?;
        if is_last && unwritten == 0 {
            return Ok(());
        }
    }
}

pub async fn unpack(cx: &Context, input: &mut Reader, output: Option<&Writer>) -> Result {
    let mut unpacker = DCtx::try_create().ok_or_else(no_memory)?;
    // The library takes its bound as a power of two.
    let window_bits = (cx.quotas().memory / 4).max(1).ilog2().clamp(10, 30);
    unpacker.set_parameter(DParameter::WindowLogMax(window_bits)).map_err(explain)?;
    let (mut plain, mut is_inside_frame) = (Vec::with_capacity(CHUNK), true);
    loop {
        // A full buffer may have left output behind, which must not wait for more input.
        let has_more = is_inside_frame && plain.len() == plain.capacity();
        let mut packed = InBuffer::around(if has_more { input.buffered() } else { peek(input, 1).await? });
        if packed.src.is_empty() && !has_more {
            return if is_inside_frame { Err(corrupt()) } else { Ok(()) };
        }
        plain.clear();
        let wanted = match unpacker.decompress_stream(&mut OutBuffer::around(&mut plain), &mut packed) {
            Err(code) if is(code, ZSTD_ErrorCode::ZSTD_error_frameParameter_windowTooLarge) => {
                fail!(
                    "Its window is over {} KiB, the most that the sandbox's memory limit allows",
                    1 << (window_bits - 10)
                )
            }
            result => result.map_err(explain)?,
        };
        is_inside_frame = wanted > 0;
        let consumed = packed.pos();
        input.consume(consumed);
        cx.tick(cost(consumed + plain.len())).await;
        emit(output, &plain).await?;
    }
}

fn no_memory() -> Error {
    "Cannot allocate memory".to_owned().into()
}

/// The library returns its codes negated.
fn is(code: ErrorCode, kind: ZSTD_ErrorCode) -> bool {
    code.wrapping_neg() == kind as usize
}

fn explain(code: ErrorCode) -> Error {
    if is(code, ZSTD_ErrorCode::ZSTD_error_memory_allocation) { no_memory() } else { corrupt() }
}
