//! Bracket expressions such as `[!a-z[:digit:]]`.

use crate::utf8;

/// No valid name between `[:` and `:]` is longer, which bounds the search for the end.
const LONGEST_NAME: usize = 32;

/// Added to a byte to give the private-use character that stands for it in the `C` locale.
pub(super) const RAW_BYTES: u32 = 0x10_FE00;

#[derive(Clone, Debug, Default)]
pub(super) struct Class {
    negated: bool,
    ignore_case: bool,
    ranges: Vec<(u32, u32)>,
    named: Vec<fn(char) -> bool>,
}

impl Class {
    /// Parses the text after a `[`, and returns how much it used, the `]` included.
    pub fn parse(text: &[u8], ignore_case: bool) -> Option<(Self, usize)> {
        let negated = matches!(text.first(), Some(b'!' | b'^'));
        let mut class = Self { negated, ignore_case, ..Self::default() };
        let first = usize::from(negated);
        let mut at = first;
        while *text.get(at)? != b']' || at == first {
            if let Some(name) = delimited(&text[at..], b':') {
                class.named.push(named_class(name));
                at += name.len() + 4;
                continue;
            }
            let low = member(text, &mut at)?;
            let mut high = low;
            if matches!(&text[at..], [b'-', next, ..] if *next != b']') {
                at += 1;
                high = member(text, &mut at)?;
            }
            class.ranges.push((low, high));
        }
        Some((class, at + 1))
    }

    pub fn contains(&self, code: u32) -> bool {
        let in_ranges = |code| self.ranges.iter().any(|&(low, high)| (low..=high).contains(&code));
        let found = in_ranges(code)
            || self.ignore_case && (in_ranges(utf8::to_lower(code)) || in_ranges(utf8::to_upper(code)))
            || char::from_u32(code)
                .filter(|_| code < RAW_BYTES)
                .is_some_and(|character| self.named.iter().any(|test| test(character)));
        found != self.negated
    }
}

/// The name in `[:name:]`, `[.name.]` or `[=name=]`.
fn delimited(text: &[u8], delimiter: u8) -> Option<&[u8]> {
    let rest = text.strip_prefix(&[b'[', delimiter])?;
    let length = rest.windows(2).take(LONGEST_NAME).position(|pair| pair == [delimiter, b']'])?;
    Some(&rest[..length])
}

fn member(text: &[u8], at: &mut usize) -> Option<u32> {
    if let Some(name) = delimited(&text[*at..], b'.').or_else(|| delimited(&text[*at..], b'=')) {
        *at += name.len() + 4;
        return Some(utf8::decode(name).filter(|&(_, length)| length == name.len()).map_or(u32::MAX, |(code, _)| code));
    }
    *at += usize::from(text.get(*at) == Some(&b'\\'));
    let (code, length) = utf8::decode(&text[*at..])?;
    *at += length;
    Some(code)
}

fn named_class(name: &[u8]) -> fn(char) -> bool {
    match name {
        b"alnum" => char::is_alphanumeric,
        b"alpha" => char::is_alphabetic,
        b"ascii" => |c| c.is_ascii(),
        b"blank" => |c| c == ' ' || c == '\t',
        b"cntrl" => char::is_control,
        b"digit" => |c| c.is_ascii_digit(),
        b"graph" => |c| !c.is_control() && !c.is_whitespace(),
        b"lower" => char::is_lowercase,
        b"print" => |c| !c.is_control(),
        b"punct" => |c| !c.is_control() && !c.is_whitespace() && !c.is_alphanumeric(),
        b"space" => |c| c.is_whitespace() && !matches!(c, '\u{85}' | '\u{a0}' | '\u{2007}' | '\u{202f}'),
        b"upper" => char::is_uppercase,
        b"word" => |c| c.is_alphanumeric() || c == '_',
        b"xdigit" => |c| c.is_ascii_hexdigit(),
        _ => |_| false,
    }
}
