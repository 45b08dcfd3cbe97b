//! Prompt strings, for `$PS4` and `${name@P}`.

use guest_kernel::path;
use guest_text::escape::{Dialect, unescape_one};

use super::Buffer;
use crate::interpreter::{Flow, Interpreter, decimal};

use crate::state::Shopts;

impl Interpreter {
    pub fn expand_prompt(&mut self, mut prompt: &[u8]) -> Flow<Vec<u8>> {
        let (mut out, expands) = (Buffer::default(), self.shopt(Shopts::PROMPTVARS));
        while let [byte, rest @ ..] = prompt {
            prompt = match (byte, rest) {
                (b'\\', [b'D', b'{', rest @ ..]) => {
                    let end = memchr::memchr(b'}', rest).unwrap_or(rest.len());
                    out.text.extend(self.format_time(&rest[..end], self.epoch_seconds()));
                    rest.get(end + 1..).unwrap_or_default()
                }
                (b'\\', [b'a' | b'e' | b'n' | b'r' | b'\\' | b'0'..=b'7', ..]) => {
                    &rest[unescape_one(rest, Dialect::AnsiC, &mut out.text).unwrap_or(0)..]
                }
                (b'\\', [letter, after @ ..]) if let Some(text) = self.prompt_escape(*letter) => {
                    out.push_escaping(&text, if expands { b"$`\\" } else { b"" });
                    after
                }
                _ => {
                    out.text.push(*byte);
                    rest
                }
            };
        }
        if expands { self.expand_text(&out.text, true) } else { Ok(out.text) }
    }

    fn prompt_escape(&self, letter: u8) -> Option<Vec<u8>> {
        let time = |format: &str| self.format_time(format.as_bytes(), self.epoch_seconds());
        Some(match letter {
            b'$' => b"$".into(),
            b'[' | b']' => Vec::new(),
            b'h' | b'H' => b"wardian".into(),
            b'u' => b"user".into(),
            b's' => path::basename(&self.context.script_name).into(),
            b'v' => b"5.2".into(),
            b'V' => b"5.2.37".into(),
            b'l' => b"tty".into(),
            b'!' | b'#' => b"1".into(),
            b'j' => decimal(self.listed_jobs().count()),
            b'w' => self.with_tilde(&self.state.directory),
            b'W' => path::basename(&self.with_tilde(&self.state.directory)).into(),
            b'd' => time("%a %b %d"),
            b't' => time("%H:%M:%S"),
            b'T' => time("%I:%M:%S"),
            b'@' => time("%I:%M %p"),
            b'A' => time("%H:%M"),
            _ => return None,
        })
    }
}
