//! Numbers at the start of text.

/// Reads decimal digits off the front of `text`. The value saturates.
pub fn take_digits(text: &mut &[u8]) -> Option<u64> {
    let (digits, rest) = text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count());
    *text = rest;
    let value =
        digits.iter().fold(0u64, |value, digit| value.saturating_mul(10).saturating_add(u64::from(digit - b'0')));
    (!digits.is_empty()).then_some(value)
}

/// Reads text that is one decimal number. The value saturates.
pub fn whole(text: &[u8]) -> Option<u64> {
    let mut rest = text.trim_ascii_start();
    rest = rest.strip_prefix(b"+").unwrap_or(rest);
    take_digits(&mut rest).filter(|_| rest.is_empty())
}

/// A count as a length in memory, where anything too large for that means "all", with room to add to it.
pub fn clamp(count: u64) -> usize {
    count.min(isize::MAX as u64) as usize
}

/// Like `strtod`: the number that `text` begins with, and what follows it.
pub fn float_prefix(text: &[u8]) -> Option<(f64, &[u8])> {
    let text = text.trim_ascii_start();
    let sign_at = |at: usize| at + usize::from(matches!(text.get(at), Some(b'+' | b'-')));
    let digits_at = |at: usize| at + text[at..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    let start = sign_at(0);
    if let [b'0', b'x' | b'X', digits @ ..] = &text[start..]
        && let Some((value, rest)) = hexadecimal_prefix(digits)
    {
        return Some((if text[0] == b'-' { -value } else { value }, rest));
    }
    let is_next =
        |word: &&str| text[start..].get(..word.len()).is_some_and(|next| next.eq_ignore_ascii_case(word.as_bytes()));
    let mut end = digits_at(start);
    if let Some(word) = ["infinity", "inf", "nan"].into_iter().find(is_next) {
        end += word.len();
    } else {
        if text.get(end) == Some(&b'.') {
            end = digits_at(end + 1);
        }
        if matches!(text.get(end), Some(b'e' | b'E')) && digits_at(sign_at(end + 1)) > sign_at(end + 1) {
            end = digits_at(sign_at(end + 1));
        }
    }
    Some((str::from_utf8(&text[..end]).ok()?.parse().ok()?, &text[end..]))
}

/// What follows the `0x` of a number such as `0x1.8p3`.
fn hexadecimal_prefix(text: &[u8]) -> Option<(f64, &[u8])> {
    let length = |text: &[u8]| text.iter().take_while(|byte| byte.is_ascii_hexdigit()).count();
    let (whole, rest) = text.split_at(length(text));
    let (fraction, mut rest) = rest.strip_prefix(b".").map_or((&[][..], rest), |rest| rest.split_at(length(rest)));
    let digits = whole.iter().chain(fraction).filter_map(|&digit| char::from(digit).to_digit(16));
    let value = digits.map(f64::from).reduce(|value, digit| value * 16.0 + digit)?;
    let mut exponent = -4.0 * fraction.len() as f64;
    if let [b'p' | b'P', signed @ ..] = rest {
        let mut digits = signed.strip_prefix(b"-").or(signed.strip_prefix(b"+")).unwrap_or(signed);
        if let Some(power) = take_digits(&mut digits) {
            exponent += if signed.starts_with(b"-") { -(power as f64) } else { power as f64 };
            rest = digits;
        }
    }
    Some((if value == 0.0 { value } else { value * exponent.exp2() }, rest))
}
