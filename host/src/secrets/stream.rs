//! Masks secrets in data that comes in pieces, also where one lies across two.
//!
//! What is held back depends only on lengths and line ends. Holding back just what looks like the start of a secret
//! would let a script that can make a server echo it guess one byte at a time.

use memchr::memmem;

use super::Secrets;

/// Those that end an event or a record.
const LINE_ENDS: [&[u8]; 3] = [b"\n", b"\n\n", b"\r\n\r\n"];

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
        let is_safe = |end: &&[u8]| !secrets.0.iter().any(|form| goes_on_after(form.needle(), end));
        Self { line_ends: LINE_ENDS.into_iter().filter(is_safe).collect(), held: Vec::new(), held_masked: Vec::new() }
    }

    /// As much of all that has come as no later piece can make a secret of.
    pub fn push(&mut self, secrets: &Secrets, piece: Vec<u8>) -> Vec<u8> {
        if secrets.is_empty() {
            return piece;
        }
        self.held.extend(piece);
        let mut masked = secrets.mask(self.held.clone());
        let earlier = masked.iter_mut().zip(&self.held_masked);
        earlier.filter(|(_, earlier)| **earlier == b'*').for_each(|(byte, _)| *byte = b'*');
        let after_lines = self.line_ends.iter().filter_map(|end| Some(memmem::rfind(&self.held, end)? + end.len()));
        let released = after_lines.fold((self.held.len() + 1).saturating_sub(secrets.reach()), usize::max);
        self.held.drain(..released);
        self.held_masked = masked.split_off(released);
        masked
    }

    /// What is left once all has come. If the data breaks off instead, that may be the start of a secret.
    pub fn finish(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.held_masked)
    }
}

#[cfg(test)]
mod tests {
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
                let mut mask = StreamMask::new(&secrets);
                let pieces = data.as_bytes().chunks(size);
                let mut masked = Vec::from_iter(pieces.flat_map(|piece| mask.push(&secrets, piece.into())));
                masked.extend(mask.finish());
                assert_eq!(String::from_utf8(masked).unwrap(), secrets.mask_text(data.clone()), "in pieces of {size}");
            }
        }
    }

    #[test]
    fn an_event_passes_at_once_and_a_guess_tells_nothing() {
        for secret in [KEY, LINES] {
            let secrets = Secrets::new([secret].into_iter());
            let passed = |data: &str| StreamMask::new(&secrets).push(&secrets, data.into()).len();
            assert_eq!(passed("data: 1\n\n"), 9);
            assert_eq!(passed(&format!("{:100}{}", "", &secret[..9])), passed(&format!("{:100}{}", "", "wrong one")));
        }
    }
}
