//! The sets that `tr` is given: ranges, classes, escapes and repeats.

/// Far more than the bytes that there are to map.
const MOST_REPEATS: usize = 1 << 16;

#[derive(Default)]
pub struct Set {
    pub bytes: Vec<u8>,
    /// Where a `[c*]` stands, and its byte.
    pub filler: Option<(usize, u8)>,
    /// It names a class other than `upper` and `lower`.
    pub has_other_class: bool,
}

/// A byte, and whether it was escaped and so has no special meaning.
type Token = (u8, bool);

impl Set {
    pub fn parse(text: &[u8]) -> Result<Set, String> {
        let tokens = tokens(text);
        let (mut set, mut rest) = (Set::default(), &tokens[..]);
        while let Some((&(byte, _), after)) = rest.split_first() {
            rest = match rest {
                [(b'[', false), inside @ ..] if let Some(length) = set.bracket(inside)? => &inside[length..],
                [_, (b'-', false), (last, _), after @ ..] => {
                    if *last < byte {
                        let (first, last) = (byte.escape_ascii(), last.escape_ascii());
                        return Err(format!(
                            "range-endpoints of '{first}-{last}' are in reverse collating sequence order"
                        ));
                    }
                    set.bytes.extend(byte..=*last);
                    after
                }
                _ => {
                    set.bytes.push(byte);
                    after
                }
            };
        }
        Ok(set)
    }

    /// Takes in what follows a `[`, if that is special, and returns its length.
    fn bracket(&mut self, inside: &[Token]) -> Result<Option<usize>, String> {
        let plain = |tokens: &[Token]| tokens.iter().map(|&(byte, _)| char::from(byte)).collect::<String>();
        match inside {
            [(b'=', false), (byte, _), (b'=', false), (b']', false), ..] => {
                self.bytes.push(*byte);
                Ok(Some(4))
            }
            [(b':', false), rest @ ..]
                if let Some(end) = rest.windows(2).position(|pair| pair == [(b':', false), (b']', false)]) =>
            {
                let name = plain(&rest[..end]);
                let is_member = class(&name).ok_or_else(|| format!("invalid character class ‘{name}’"))?;
                self.has_other_class |= name != "upper" && name != "lower";
                self.bytes.extend((0..=u8::MAX).filter(is_member));
                Ok(Some(end + 3))
            }
            [(byte, _), (b'*', false), rest @ ..]
                if let Some(end) = rest.iter().position(|&token| token == (b']', false)) =>
            {
                let count = plain(&rest[..end]);
                match usize::from_str_radix(&count, if count.starts_with('0') { 8 } else { 10 }) {
                    Ok(count @ 1..) => self.bytes.extend(std::iter::repeat_n(*byte, count.min(MOST_REPEATS))),
                    Err(_) if end > 0 => return Err(format!("invalid repeat count ‘{count}’ in [c*n] construct")),
                    _ => self.filler = Some((self.bytes.len(), *byte)),
                }
                Ok(Some(end + 3))
            }
            _ => Ok(None),
        }
    }

    pub fn members(&self) -> [bool; 256] {
        let mut members = [false; 256];
        self.bytes.iter().for_each(|&byte| members[usize::from(byte)] = true);
        members
    }
}

fn tokens(mut rest: &[u8]) -> Vec<Token> {
    let mut tokens = Vec::new();
    while let Some(&byte) = rest.split_off_first() {
        let (b'\\', [letter, ..]) = (byte, rest) else {
            tokens.push((byte, false));
            continue;
        };
        let digits = rest
            .iter()
            .take(if *letter < b'4' { 3 } else { 2 })
            .take_while(|digit| matches!(digit, b'0'..=b'7'))
            .count();
        let named = b"abtnvfr".iter().position(|known| known == letter).map_or(*letter, |index| 7 + index as u8);
        tokens.push((
            if digits > 0 { rest[..digits].iter().fold(0, |value, digit| value * 8 + (digit - b'0')) } else { named },
            true,
        ));
        rest = &rest[digits.max(1)..];
    }
    tokens
}

fn class(name: &str) -> Option<fn(&u8) -> bool> {
    Some(match name {
        "alnum" => u8::is_ascii_alphanumeric,
        "alpha" => u8::is_ascii_alphabetic,
        "blank" => |byte| matches!(byte, b' ' | b'\t'),
        "cntrl" => u8::is_ascii_control,
        "digit" => u8::is_ascii_digit,
        "graph" => u8::is_ascii_graphic,
        "lower" => u8::is_ascii_lowercase,
        "print" => |byte| matches!(byte, b' '..=b'~'),
        "punct" => u8::is_ascii_punctuation,
        "space" => |byte| matches!(byte, b' ' | 9..=13),
        "upper" => u8::is_ascii_uppercase,
        "xdigit" => u8::is_ascii_hexdigit,
        _ => return None,
    })
}
