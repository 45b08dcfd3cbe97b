//! Prompt strings, for `$PS4` and `${name@P}`.

use guest_kernel::path;
use guest_text::escape::{Dialect, unescape_one};

use super::{Buffer, word};
use crate::context::Context;
use crate::flow::Flow;
use crate::state::Shopts;
use crate::text::decimal;
use crate::variables;

pub fn prompt_text(cx: &mut Context, mut prompt: &[u8]) -> Flow<Vec<u8>> {
    let (mut out, expands) = (Buffer::default(), cx.shopt(Shopts::PROMPTVARS));
    while let [byte, rest @ ..] = prompt {
        prompt = match (byte, rest) {
            (b'\\', [b'D', b'{', rest @ ..]) => {
                let end = memchr::memchr(b'}', rest).unwrap_or(rest.len());
                out.text.extend(format_time(cx, &rest[..end], variables::epoch_seconds(cx)));
                rest.get(end + 1..).unwrap_or_default()
            }
            (b'\\', [b'a' | b'e' | b'n' | b'r' | b'\\' | b'0'..=b'7', ..]) => {
                &rest[unescape_one(rest, Dialect::AnsiC, &mut out.text).unwrap_or(0)..]
            }
            (b'\\', [letter, after @ ..]) if let Some(text) = prompt_escape(cx, *letter) => {
                out.push_escaping(&text, if expands { b"$`\\" } else { b"" });
                after
            }
            _ => {
                out.text.push(*byte);
                rest
            }
        };
    }
    if expands { word::unparsed(cx, &out.text, true) } else { Ok(out.text) }
}

fn prompt_escape(cx: &Context, letter: u8) -> Option<Vec<u8>> {
    let time = |format: &str| format_time(cx, format.as_bytes(), variables::epoch_seconds(cx));
    Some(match letter {
        b'$' => b"$".into(),
        b'[' | b']' => Vec::new(),
        b'h' | b'H' => b"wardian".into(),
        b'u' => b"user".into(),
        b's' => path::basename(&cx.run.invocation.name).into(),
        b'v' => b"5.2".into(),
        b'V' => b"5.2.37".into(),
        b'l' => b"tty".into(),
        b'!' | b'#' => b"1".into(),
        b'j' => decimal(cx.run.jobs.listed().count()),
        b'w' => cx.state.with_tilde(cx.state.directories.working()),
        b'W' => path::basename(&cx.state.with_tilde(cx.state.directories.working())).into(),
        b'd' => time("%a %b %d"),
        b't' => time("%H:%M:%S"),
        b'T' => time("%I:%M:%S"),
        b'@' => time("%I:%M %p"),
        b'A' => time("%H:%M"),
        _ => return None,
    })
}

/// `strftime` in the zone that the exported `TZ` names.
pub fn format_time(cx: &Context, layout: &[u8], seconds: i64) -> Vec<u8> {
    cx.process.set_env(cx.state.environment());
    let moment =
        jiff::Timestamp::from_second(seconds).unwrap_or_default().to_zoned_datetime(guest_time::zone_of(&cx.process));
    guest_time::format(if layout.is_empty() { b"%X" } else { layout }, &moment, guest_time::Dialect::C)
}
