//! Byte counts as people write them: `10K` coming in, `1.5M` going out.

pub const UNIT_LETTERS: &[u8] = b"KMGTPEZYRQ";

/// Reads a count with an optional unit: `b` (512), `K` or `KiB` (1024), `KB` (1000), and so on. It saturates.
pub fn parse(text: &[u8]) -> Option<u64> {
    let text = text.trim_ascii_start();
    let text = text.strip_prefix(b"+").unwrap_or(text);
    let (digits, unit) = text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count());
    let count =
        digits.iter().fold(0u64, |count, digit| count.saturating_mul(10).saturating_add(u64::from(digit - b'0')));
    let factor = match unit {
        [] if digits.is_empty() => return None,
        [] | b"c" => 1,
        b"w" => 2,
        b"b" => 512,
        [letter, rest @ ..] => {
            let power = UNIT_LETTERS.iter().position(|known| *known == letter.to_ascii_uppercase())?;
            let base: u64 = match rest {
                b"" | b"iB" => 1024,
                b"B" => 1000,
                _ => return None,
            };
            base.saturating_pow(power as u32 + 1)
        }
    };
    Some(if digits.is_empty() { factor } else { count.saturating_mul(factor) })
}

/// How `ls`, `du` and `df` show sizes. All round up.
#[derive(Clone, Debug, PartialEq)]
pub enum Scale {
    /// With the unit that fits, in powers of this base.
    Human(u64),
    Blocks {
        size: u64,
        suffix: String,
    },
}

impl Scale {
    pub fn blocks(size: u64) -> Scale {
        Scale::Blocks { size, suffix: String::new() }
    }

    /// What `-h`, `--si` and `--block-size` ask for, if any was given.
    pub fn from_options(human: bool, si: bool, block_size: Option<&bstr::BString>) -> Result<Option<Scale>, String> {
        match block_size {
            Some(text) => Scale::parse(text).map(Some).ok_or_else(|| format!("invalid --block-size argument '{text}'")),
            None => Ok((human || si).then_some(Scale::Human(if si { 1000 } else { 1024 }))),
        }
    }

    /// Reads the value of `--block-size`. A unit with no number is also printed.
    fn parse(text: &[u8]) -> Option<Scale> {
        Some(match text {
            b"human-readable" => Scale::Human(1024),
            b"si" => Scale::Human(1000),
            [b'\'', rest @ ..] if !rest.starts_with(b"'") => Scale::parse(rest)?,
            [b'0'..=b'9', ..] => Scale::blocks(parse(text).filter(|&size| size > 0)?),
            _ => {
                let suffix = String::from_utf8_lossy(text).to_uppercase().replace("IB", "iB").replace("KB", "kB");
                Scale::Blocks { size: parse(text).filter(|&size| size > 0)?, suffix }
            }
        })
    }

    pub fn show(&self, bytes: u64) -> String {
        match self {
            Scale::Human(base) => human(bytes, *base),
            Scale::Blocks { size, suffix } => format!("{}{suffix}", bytes.div_ceil(*size)),
        }
    }
}

fn human(bytes: u64, base: u64) -> String {
    let (bytes, base) = (u128::from(bytes), u128::from(base));
    let power = (0..).find(|&power| bytes.div_ceil(base.pow(power)) < base).unwrap_or(0);
    let letter = match power {
        0 => return bytes.to_string(),
        1 if base == 1000 => 'k',
        _ => char::from(UNIT_LETTERS[power as usize - 1]),
    };
    match (bytes * 10).div_ceil(base.pow(power)) {
        tenths @ ..100 => format!("{}.{}{letter}", tenths / 10, tenths % 10),
        tenths => format!("{}{letter}", tenths.div_ceil(10)),
    }
}

/// Like [`parse`], but `0x10` is hexadecimal and `010` octal.
pub fn parse_any_radix(text: &[u8]) -> Option<u64> {
    match text {
        [b'0', b'x' | b'X', digits @ ..] => u64::from_str_radix(str::from_utf8(digits).ok()?, 16).ok(),
        [b'0', b'0'..=b'7', ..] => u64::from_str_radix(str::from_utf8(text).ok()?, 8).ok(),
        _ => parse(text),
    }
}
