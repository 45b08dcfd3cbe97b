//! The bzip2 format, read and written a piece at a time.
use bzip2::{Action, Compress, Compression, Decompress, Status};
use guest_kernel::CHUNK;
use guest_toolkit::prelude::*;

use super::{Format, corrupt, emit, peek};
use crate::archive::deflate::cost;

/// What bzip2 itself uses: the effort at which it changes to a sort with a better worst case.
const WORK_FACTOR: u32 = 30;

pub async fn pack(cx: &Context, input: &mut Reader, output: Option<&Writer>, level: u32) -> Result {
    let mut state = Compress::new(Compression::new(level), WORK_FACTOR);
    let mut packed = Vec::with_capacity(CHUNK);
    loop {
        let (data, before) = (peek(input, 1).await?, state.total_in());
        let action = if data.is_empty() { Action::Finish } else { Action::Run };
        packed.clear();
        let status = state.compress_vec(data, &mut packed, action).context("bzip2")?;
        let taken = (state.total_in() - before) as usize;
        input.consume(taken);
        cx.tick(cost(taken)).await;
        emit(output, &packed).await?;
        if status == Status::StreamEnd {
            return Ok(());
        }
    }
}

/// Like bzip2, ignores whatever follows the last stream.
pub async fn unpack(cx: &Context, input: &mut Reader, output: Option<&Writer>) -> Result {
    let mut plain = Vec::with_capacity(CHUNK);
    while Format::of(peek(input, 4).await?) == Some(Format::Bzip2) {
        let (mut state, mut status) = (Decompress::new(false), Status::Ok);
        while status != Status::StreamEnd {
            let before = state.total_in();
            plain.clear();
            status = state.decompress_vec(peek(input, 1).await?, &mut plain).map_err(|_| corrupt())?;
            let taken = (state.total_in() - before) as usize;
            if taken == 0 && plain.is_empty() && status != Status::StreamEnd {
                return Err(corrupt());
            }
            input.consume(taken);
            cx.tick(cost(taken + plain.len()).max(100)).await;
            emit(output, &plain).await?;
        }
    }
    Ok(())
}
