//! Lays out compact JSON as `jq .` does, without parsing it.

use guest_toolkit::prelude::*;

pub async fn write_indented(out: &Writer, json: &[u8]) -> Result {
    let (mut rest, mut depth) = (json, 0_usize);
    let new_line = |depth: usize| {
        let mut buffer = out.buffer();
        buffer.push(b'\n');
        buffer.extend(std::iter::repeat_n(b' ', 2 * depth));
    };
    while let Some(&first) = rest.first() {
        let length = match rest {
            [b'{', b'}', ..] | [b'[', b']', ..] => 2,
            [b'"', ..] => string_length(rest),
            _ => 1,
        };
        let (token, after) = rest.split_at(length);
        if matches!(first, b'}' | b']') {
            depth = depth.saturating_sub(1);
            new_line(depth);
        }
        out.write_all(token).await?;
        match token {
            b"{" | b"[" => {
                depth += 1;
                new_line(depth);
            }
            b"," => new_line(depth),
            b":" => out.push(" "),
            _ => {}
        }
        rest = after;
    }
    out.write_all(b"\n").await
}

/// With both its quotes.
fn string_length(json: &[u8]) -> usize {
    let mut index = 1;
    while let Some(found) = json.get(index..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        if json[index + found] == b'"' {
            return index + found + 1;
        }
        index += found + 2;
    }
    json.len()
}
