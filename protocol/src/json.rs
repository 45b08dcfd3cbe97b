//! The JSON of tool calls, read as text so that no number is rounded on the way.

/// A piece of JSON. Put end to end, the pieces are the text less the white space between them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Token<'a> {
    /// With its quotes, and its escapes as they were written.
    String(&'a [u8]),
    /// A number, `true`, `false` or `null`; or anything else, in text that is not JSON.
    Word(&'a [u8]),
    /// One of `{}[]:,`.
    Punctuation(&'a [u8]),
}

impl<'a> Token<'a> {
    pub fn text(self) -> &'a [u8] {
        let (Self::String(text) | Self::Word(text) | Self::Punctuation(text)) = self;
        text
    }
}

/// Splits any bytes, and checks nothing.
pub fn tokens(mut json: &[u8]) -> impl Iterator<Item = Token<'_>> {
    let is_punctuation = |byte: &u8| matches!(byte, b'{' | b'}' | b'[' | b']' | b':' | b',');
    let ends_word = move |byte: &u8| is_punctuation(byte) || *byte == b'"' || byte.is_ascii_whitespace();
    std::iter::from_fn(move || {
        json = json.trim_ascii_start();
        let token = match json.first()? {
            b'"' => Token::String(&json[..string_length(json)]),
            first if is_punctuation(first) => Token::Punctuation(&json[..1]),
            _ => Token::Word(&json[..json.iter().position(ends_word).unwrap_or(json.len())]),
        };
        json = &json[token.text().len()..];
        Some(token)
    })
}

/// With both its quotes.
fn string_length(json: &[u8]) -> usize {
    let mut index = 1;
    while let Some(found) = json.get(index..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        if json[index + found] == b'"' {
            return index + found + 1;
        }
        index += found + 2;
    }
    json.len()
}

/// Whether a word is a number with no fraction and no exponent.
pub fn is_integer(word: &[u8]) -> bool {
    let digits = word.strip_prefix(b"-").unwrap_or(word);
    !digits.is_empty() && digits.iter().all(u8::is_ascii_digit)
}

/// Whether a word is a number whose digits cannot be had back from the nearest 64-bit float.
///
/// `1.10` and `1e21` can. So can `0.10000000000000001`, which is how `%.17g` prints a float.
/// `9007199254740993` and `1e999` cannot.
pub fn is_rounded_as_float(word: &[u8]) -> bool {
    const ALWAYS_KEPT: usize = f64::DIGITS as usize;
    const MOST_KEPT: usize = 17;
    if !matches!(word, [b'0'..=b'9', ..] | [b'-', b'0'..=b'9', ..])
        || (word.len() <= ALWAYS_KEPT && !word.iter().any(|byte| matches!(byte, b'e' | b'E')))
    {
        return false;
    }
    let Ok(text) = str::from_utf8(word) else { return false };
    let Ok(float) = text.parse::<f64>() else { return false };
    let digits = significant_digits(text);
    let is_given_by = |printed: String| significant_digits(&printed) == digits;
    let precision = digits.len().saturating_sub(1);
    !float.is_finite()
        || digits.len() > MOST_KEPT
        || !(is_given_by(format!("{float:e}")) || is_given_by(format!("{float:.precision$e}")))
}

/// Whether a word is a number that fits neither a 64-bit integer nor a float, and so cannot be an argument.
pub fn is_rounded_by_host(word: &[u8]) -> bool {
    let fits_integer = |text: &str| text.parse::<i64>().is_ok() || text.parse::<u64>().is_ok();
    is_rounded_as_float(word) && !str::from_utf8(word).is_ok_and(fits_integer)
}

fn significant_digits(number: &str) -> String {
    let mantissa = number.split(['e', 'E']).next().unwrap_or_default();
    mantissa.replace(['-', '.'], "").trim_matches('0').into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokens_keep_strings_whole_and_take_any_text() {
        let texts = |json: &'static str| Vec::from_iter(tokens(json.as_bytes()).map(Token::text));
        assert_eq!(texts(r#" {"a \" ,\\": [1.10, NaN]} "#).join(&b'|'), br#"{|"a \" ,\\"|:|[|1.10|,|NaN|]|}"#);
        assert_eq!(texts(r#"x"open\"#).join(&b'|'), br#"x|"open\"#);
    }

    #[test]
    fn a_number_is_rounded_only_if_a_digit_is_lost() {
        for kept in ["1.10", "-0.0", "1e21", "1234e56", "0.10000000000000001", "5e-324", "0e999", "true", "-Infinity"] {
            assert!(!is_rounded_as_float(kept.as_bytes()), "{kept}");
        }
        for rounded in ["9007199254740993", "1e999", "1e-999", "1234567890123456.7", "0.333333333333333333"] {
            assert!(is_rounded_as_float(rounded.as_bytes()), "{rounded}");
        }
        assert!(!is_rounded_by_host(b"18446744073709551615") && is_rounded_by_host(b"18446744073709551617"));
    }
}
