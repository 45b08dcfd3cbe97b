//! Lays out compact JSON as `jq .` does, without parsing it.

use guest_kernel::protocol::json::Token::Punctuation;
use guest_kernel::protocol::json::tokens;
use guest_toolkit::prelude::*;

pub async fn write_indented(out: &Writer, json: &[u8]) -> Result {
    let (mut tokens, mut depth) = (tokens(json).peekable(), 0_usize);
    let new_line = |depth: usize| {
        let mut buffer = out.buffer();
        buffer.push(b'\n');
        buffer.extend(std::iter::repeat_n(b' ', 2 * depth));
    };
    while let Some(token) = tokens.next() {
        if matches!(token, Punctuation(b"}" | b"]")) {
            depth = depth.saturating_sub(1);
            new_line(depth);
        }
        out.write_all(token.text()).await?;
        match token {
            Punctuation(b"{" | b"[") => match tokens.next_if(|next| matches!(next, Punctuation(b"}" | b"]"))) {
                Some(end) => out.push(end.text()),
                None => {
                    depth += 1;
                    new_line(depth);
                }
            },
            Punctuation(b",") => new_line(depth),
            Punctuation(b":") => out.push(" "),
            _ => {}
        }
    }
    out.write_all(b"\n").await
}
