//! Masks secrets in data that comes in pieces, also where one lies across two.
//!
//! What is held back depends only on the layout of the data. Holding back just what looks like the start of a secret
//! would let a script that can make a server echo it guess one byte at a time.

use memchr::memmem;

use super::{MAX_ESCAPE, Secrets, Unwrapped, copy_stars};

/// Those that end an event or a record.
const LINE_ENDS: [&[u8]; 3] = [b"\n", b"\n\n", b"\r\n\r\n"];
/// A line that ends in fewer characters of base64 or hex is taken to be whole, so that it passes at once.
const MIN_WRAPPED: usize = 16;

pub(crate) struct StreamMask {
    /// Those that no secret goes on after.
    line_ends: Vec<&'static [u8]>,
    held: Vec<u8>,
    /// The same, with the secrets masked that have been found in it so far.
    held_masked: Vec<u8>,
}

impl StreamMask {
    pub fn new(secrets: &Secrets) -> Self {
        let goes_on_after = |form: &[u8], end: &[u8]| {
            let but_last = &form[..form.len().saturating_sub(1)];
            memmem::find(but_last, end).is_some() || (1..end.len()).any(|start| form.starts_with(&end[start..]))
        };
        let is_safe = |end: &&[u8]| !secrets.forms.iter().any(|form| goes_on_after(form.needle(), end));
        Self { line_ends: LINE_ENDS.into_iter().filter(is_safe).collect(), held: Vec::new(), held_masked: Vec::new() }
    }

    /// As much of all that has come as no later piece can make a secret of.
    pub fn push(&mut self, secrets: &Secrets, piece: Vec<u8>) -> Vec<u8> {
        if secrets.is_empty() {
            return piece;
        }
        self.held.extend(piece);
        let unwrapped = Unwrapped::of(&self.held);
        let mut masked = secrets.mask_plain(self.held.clone(), secrets.mask_unwrapped(&unwrapped));
        copy_stars(&self.held_masked, &mut masked);
        let after_lines = self.line_ends.iter().filter_map(|end| {
            let mut ends = memmem::rfind_iter(&self.held, end).map(|start| start + end.len());
            ends.find(|&end| !may_be_wrapped(&self.held[..end]))
        });
        // The last escape may be unfinished, and then reads as more than it will.
        let undecided = unwrapped.start_of_last(secrets.longest() + MAX_ESCAPE);
        let released = after_lines.fold(undecided, usize::max);
        self.held.drain(..released);
        self.held_masked = masked.split_off(released);
        masked
    }

    /// What is left once all has come. If the data breaks off instead, that may be the start of a secret.
    pub fn finish(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.held_masked)
    }
}

/// Whether base64 or hex may go on after the line break that `data` ends in.
fn may_be_wrapped(data: &[u8]) -> bool {
    let line = data.strip_suffix(b"\r\n").or(data.strip_suffix(b"\n")).unwrap_or(data);
    let is_encoded = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/-_\\%".contains(byte);
    line.last_chunk::<MIN_WRAPPED>().is_some_and(|last| last.iter().all(is_encoded))
}

#[cfg(test)]
mod tests {
    use base64::prelude::{BASE64_STANDARD, Engine};

    use super::*;

    const KEY: &str = "sk-0123456789abcdef";
    const LINES: &str = "k3y-0123456789\nx7#\nzz-9876543210";
    const URL: &str = "postgres://user:pw-01234567x@db9.example.com/app";

    #[test]
    fn data_is_masked_alike_wherever_it_is_cut() {
        for secret in [KEY, LINES, URL] {
            let secrets = Secrets::new([secret].into_iter());
            let data = format!(
                "a\n{secret}{secret}\n\n{} b {}\r\n\r\n{secret}",
                "x".repeat(200),
                crate::hex(secret.as_bytes())
            );
            for size in 1..data.len() {
                assert_eq!(in_pieces(&secrets, &data, size), secrets.mask_text(data.clone()), "in pieces of {size}");
            }
        }
    }

    const TOKEN: &str = "made/up+Token0123456789abcdefXYZ";

    /// Checks that it is masked alike in pieces.
    fn masked(secrets: &Secrets, data: &str) -> String {
        let whole = secrets.mask_text(data.into());
        for size in [1, 7, 61, 77] {
            assert_eq!(in_pieces(secrets, data, size), whole, "in pieces of {size}");
        }
        whole
    }

    fn in_pieces(secrets: &Secrets, data: &str, size: usize) -> String {
        let mut mask = StreamMask::new(secrets);
        let mut masked = Vec::from_iter(data.as_bytes().chunks(size).flat_map(|it| mask.push(secrets, it.into())));
        masked.extend(mask.finish());
        String::from_utf8(masked).unwrap()
    }

    #[test]
    fn wrapped_base64_and_hex_are_masked_as_on_one_line() {
        let secrets = Secrets::new([TOKEN].into_iter());
        for before in [0, 29, 44, 45, 46, 56] {
            let data = format!("{}{TOKEN} end", "y".repeat(before));
            for line in [BASE64_STANDARD.encode(&data), crate::hex(data.as_bytes())] {
                let expected = secrets.mask_text(line.clone());
                assert!(expected.contains(&"*".repeat(41)));
                for (width, gap) in [(76, "\n"), (76, "\r\n"), (64, r"\n"), (60, r"\r\n"), (16, "\n    "), (64, "%0A")]
                {
                    let wrap = |text: &str| {
                        Vec::from_iter(text.as_bytes().chunks(width).map(String::from_utf8_lossy)).join(gap)
                    };
                    assert_eq!(masked(&secrets, &wrap(&line)), wrap(&expected));
                }
            }
        }
    }

    #[test]
    fn a_secret_is_masked_whichever_of_its_characters_are_escaped() {
        let in_json = |text: &str| String::from_iter(text.encode_utf16().map(|unit| format!("\\u{unit:04X}")));
        let in_url = |text: &str| String::from_iter(text.bytes().map(|byte| format!("%{byte:02x}")));
        for secret in [TOKEN, "pä55-😀-w0rd%41\\n#???>>>~"] {
            let secrets = Secrets::new([secret].into_iter());
            let whole = BASE64_STANDARD.encode(secret);
            let inner = &whole[..secret.len() * 8 / 6];
            let partly = [secret.replace('+', "%2B"), inner.replace('/', r"\/").replace('+', r"\u002b")];
            for form in [in_json(secret), in_url(secret), in_json(inner)].into_iter().chain(partly) {
                let expected = format!(r#"["\u0041\\{}\n%"]"#, "*".repeat(form.len()));
                assert_eq!(masked(&secrets, &format!(r#"["\u0041\\{form}\n%"]"#)), expected);
            }
        }
    }

    #[test]
    fn little_is_held_back_whatever_comes() {
        let secrets = Secrets::new([TOKEN].into_iter());
        for unit in [r"\n", "\r", "\\", "%", r"\ud83d", " ", "0123456789abcdef\n"] {
            let (mut mask, piece) = (StreamMask::new(&secrets), unit.repeat(100));
            let passed: usize = (0..20).map(|_| mask.push(&secrets, piece.clone().into()).len()).sum();
            assert!(piece.len() * 20 - passed < 500, "{unit:?}");
        }
    }

    #[test]
    fn an_event_passes_at_once_and_a_guess_tells_nothing() {
        for secret in [KEY, LINES] {
            let secrets = Secrets::new([secret].into_iter());
            let passed = |data: &str| StreamMask::new(&secrets).push(&secrets, data.into()).len();
            assert_eq!(passed("data: 1\n\n"), 9);
            assert_eq!(passed("data: 0123456789abcdef\n\n"), 24);
            assert_eq!(passed(&format!("{:100}{}", "", &secret[..9])), passed(&format!("{:100}{}", "", "wrong one")));
        }
    }
}
