//! What `head` and `tail` share: their counts and their banners.

use guest_toolkit::prelude::*;

use super::{lines, number, operands::curly, size};

/// An amount of lines or bytes.
#[derive(Clone, Copy)]
pub struct Portion {
    pub count: u64,
    /// The `+` or `-` before the number.
    pub sign: Option<u8>,
    /// What ends a line; `None` when bytes are counted.
    pub terminator: Option<u8>,
}

impl Portion {
    /// Reads whichever of `-n` and `-c` came last.
    pub fn choose(lines: &Option<Placed<BString>>, bytes: &Option<Placed<BString>>, zero: bool) -> Result<Portion> {
        let mark = |option: &Option<Placed<BString>>| option.as_ref().map(|placed| placed.mark);
        let terminator = (mark(bytes) <= mark(lines)).then_some(lines::terminator(zero));
        let (option, unit) = if terminator.is_some() { (lines, "lines") } else { (bytes, "bytes") };
        let text = option.as_ref().map_or(&b"10"[..], |placed| &placed.value).trim_ascii_start();
        let sign = text.first().copied().filter(|sign| b"+-".contains(sign));
        let digits = text.strip_prefix(b"-").unwrap_or(text);
        let count = size::parse(digits).ok_or_else(|| format!("invalid number of {unit}: {}", curly(digits)))?;
        Ok(Portion { count, sign, terminator })
    }

    /// Counts off the front of `chunk`, and returns how many of its bytes that took.
    pub fn take_from(&mut self, chunk: &[u8]) -> usize {
        let wanted = number::clamp(self.count);
        let (found, length) = match self.terminator {
            None => (wanted.min(chunk.len()), wanted.min(chunk.len())),
            Some(end) => {
                memchr::memchr_iter(end, chunk).take(wanted).fold((0, 0), |(found, _), at| (found + 1, at + 1))
            }
        };
        self.count -= found as u64;
        if self.count == 0 { length } else { chunk.len() }
    }

    /// Where this portion begins if it is the end of `data`.
    pub fn start_at_end_of(&self, data: &[u8]) -> usize {
        let count = number::clamp(self.count);
        self.terminator.map_or(data.len().saturating_sub(count), |end| lines::start_of_last(data, count, end))
    }

    /// Reads all of `input`, and returns this portion of its end. What comes before goes to `overflow`.
    pub async fn hold_back(&self, input: &mut Reader, overflow: Option<&Writer>) -> Result<Vec<u8>> {
        let (mut held, mut next_trim) = (Vec::new(), 0);
        loop {
            let chunk = input.next_chunk().await?;
            held.extend_from_slice(chunk.unwrap_or_default());
            if held.len() >= next_trim || chunk.is_none() {
                let start = self.start_at_end_of(&held);
                if let Some(out) = overflow {
                    out.write_all(&held[..start]).await?;
                }
                held.drain(..start);
                next_trim = 2 * held.len();
            }
            if chunk.is_none() {
                return Ok(held);
            }
        }
    }
}

/// The `==> name <==` lines between files.
pub struct Banners {
    enabled: bool,
    is_first: bool,
}

impl Banners {
    pub fn new(quiet: Mark, verbose: Mark, file_count: usize) -> Banners {
        Banners { enabled: Mark::last([(quiet, false), (verbose, true)]).unwrap_or(file_count > 1), is_first: true }
    }

    pub fn print(&mut self, cx: &Context, name: &[u8]) {
        if self.enabled {
            let gap: &[u8] = if std::mem::take(&mut self.is_first) { b"" } else { b"\n" };
            cx.stdout.push([gap, b"==> ", if name == b"-" { b"standard input" } else { name }, b" <==\n"].concat());
        }
    }
}
