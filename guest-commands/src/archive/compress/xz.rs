//! The xz format, read and written a piece at a time.
use std::io::{ErrorKind, Write};

use guest_kernel::CHUNK;
use guest_toolkit::prelude::*;
use lzma_rust2::{Action, Status, XzOptions, XzStream, XzWriter};

use super::{corrupt, emit, peek};
use crate::archive::deflate::cost;

pub const MAGIC: &[u8] = b"\xfd7zXZ\0";
/// Packing takes a dozen times this in memory.
const MAX_DICTIONARY: u32 = 2 << 20;
/// About a millisecond of packing, which is so many times slower than deflate.
const PIECE: usize = 2048;
const SLOWNESS: usize = 32;

pub async fn pack(cx: &Context, input: &mut Reader, output: Option<&Writer>, level: u32) -> Result {
    let mut options = XzOptions::with_preset(level);
    options.lzma_options.dict_size = options.lzma_options.dict_size.min(MAX_DICTIONARY);
    let mut packer = XzWriter::new(Vec::new(), options).context("xz")?;
    while let data @ [_, ..] = input.next_bytes(PIECE).await? {
        packer.write_all(data).context("xz")?;
        cx.tick(cost(data.len() * SLOWNESS)).await;
        // Like xz, so that a reader that leaves after the header does not break the pipe of a small file.
        if packer.inner().len() >= CHUNK {
            emit(output, &std::mem::take(packer.inner_mut())).await?;
        }
    }
    emit(output, &packer.finish().context("xz")?).await
}

pub async fn unpack(cx: &Context, input: &mut Reader, output: Option<&Writer>) -> Result {
    let kibibytes = u32::try_from(cx.quotas().memory / 2 / 1024).unwrap_or(u32::MAX);
    let (mut state, mut plain) = (XzStream::new_mem_limit(true, kibibytes), vec![0; CHUNK]);
    loop {
        let (data, before) = (peek(input, 1).await?, state.total_out());
        let step = match state.process(data, &mut plain, if data.is_empty() { Action::Finish } else { Action::Run }) {
            Ok(step) => step,
            Err(error) if error.kind() == ErrorKind::OutOfMemory => {
                fail!("Its dictionary needs more than half of the sandbox's memory limit")
            }
            Err(_) => {
                emit(output, plain.get(..(state.total_out() - before) as usize).unwrap_or_default()).await?;
                return Err(corrupt());
            }
        };
        if data.is_empty() && step.bytes_produced == 0 && step.status != Status::StreamEnd {
            return Err(corrupt());
        }
        input.consume(step.bytes_consumed);
        cx.tick(cost(step.bytes_consumed + step.bytes_produced)).await;
        emit(output, &plain[..step.bytes_produced]).await?;
        if step.status == Status::StreamEnd {
            return Ok(());
        }
    }
}
