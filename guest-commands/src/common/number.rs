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
        && let count @ 1.. = digits.iter().take_while(|byte| byte.is_ascii_hexdigit()).count()
    {
        let digit_values = digits[..count].iter().filter_map(|&digit| char::from(digit).to_digit(16));
        let value = digit_values.fold(0.0, |value, digit| value * 16.0 + f64::from(digit));
        return Some((if text[0] == b'-' { -value } else { value }, &digits[count..]));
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
