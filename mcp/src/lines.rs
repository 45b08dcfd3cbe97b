//! Reads lines of a bounded length from a peer that may send anything.

use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};

pub(crate) enum Line {
    Whole(Vec<u8>),
    /// The start of a longer line, whose rest has been skipped.
    TooLong(Vec<u8>),
}

/// `None` once the input has ended or failed. The last line needs no line end.
pub(crate) async fn read_line(input: &mut (impl AsyncBufRead + Unpin), limit: usize) -> Option<Line> {
    let mut line = Vec::new();
    input.take(limit.saturating_add(1) as u64).read_until(b'\n', &mut line).await.ok().filter(|&read| read > 0)?;
    if line.len() <= limit || line.ends_with(b"\n") {
        return Some(Line::Whole(line));
    }
    loop {
        let buffer = input.fill_buf().await.ok()?;
        let end = buffer.iter().position(|&byte| byte == b'\n');
        let length = end.map_or(buffer.len(), |end| end + 1);
        input.consume(length);
        if end.is_some() || length == 0 {
            return Some(Line::TooLong(line));
        }
    }
}
