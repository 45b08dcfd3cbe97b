//! Inputs as lines of text. `<0a>` stands for a byte, and `<00*512>` for a run of one.

use std::path::Path;

/// The inputs in a file, which may have empty lines and lines that start with `## `.
pub fn load(path: &Path) -> std::io::Result<Vec<Vec<u8>>> {
    let text = std::fs::read_to_string(path)?;
    Ok(text.lines().filter(|line| !line.is_empty() && !line.starts_with("## ")).map(from_line).collect())
}

fn from_line(mut line: &str) -> Vec<u8> {
    let mut input = Vec::new();
    while let Some((plain, rest)) = line.split_once('<') {
        let (byte, count, rest) = escape(rest).unwrap_or((b'<', 1, rest));
        input.extend(plain.bytes().chain(std::iter::repeat_n(byte, count)));
        line = rest;
    }
    input.extend(line.bytes());
    input
}

/// Reads what follows a `<`.
fn escape(text: &str) -> Option<(u8, usize, &str)> {
    let (inside, rest) = text.split_once('>')?;
    let (digits, count) = inside.split_once('*').unwrap_or((inside, "1"));
    let byte = u8::from_str_radix(digits, 16).ok().filter(|_| digits.len() == 2)?;
    Some((byte, count.parse().ok()?, rest))
}

pub fn to_line(input: &[u8]) -> String {
    let mut line = String::new();
    let mut runs = input.chunk_by(|left, right| left == right).peekable();
    while let Some(run) = runs.next() {
        let (byte, count) = (run[0], run.len());
        let is_plain = match byte {
            b'<' => !runs.peek().is_some_and(|next| next[0].is_ascii_hexdigit() || next[0] == b'+'),
            b'#' => !line.is_empty(),
            _ => matches!(byte, b'\t' | b' '..=b'~'),
        };
        line += &match count {
            ..=20 if is_plain => char::from(byte).to_string().repeat(count),
            1 => format!("<{byte:02x}>"),
            _ => format!("<{byte:02x}*{count}>"),
        };
    }
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_stands_for_any_bytes() {
        assert_eq!(from_line("a <b <0a><00*3>é<"), "a <b \n\0\0\0é<".as_bytes());
        for input in [&b"## <0a> <<ff*2> <+1>\xff\r\n"[..], &[b'x'; 300]] {
            assert_eq!(from_line(&to_line(input)), input);
        }
    }
}
