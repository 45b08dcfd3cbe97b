//! Tells text that could turn up in data by chance from text that could not.

/// Text shorter than this occurs by chance, whatever it is.
pub(super) const MIN_MASKED: usize = 8;
/// From this length, even ordinary words make a passphrase.
const MIN_PASSPHRASE: usize = 16;
/// A shorter number may be a date, an amount or a part of another number.
const MIN_NUMBER: usize = 12;
const MAX_WORD: usize = 20;
/// Enough for a year or a port.
const MAX_DIGITS_IN_WORD: usize = 5;

/// Whether masking `value` would overwrite ordinary data: `ENG`, `production`, `José García`, `/srv/data`.
pub(super) fn is_too_plain_to_mask(value: &str) -> bool {
    let length = value.chars().count();
    let is_number = value.bytes().all(|byte| byte.is_ascii_digit());
    let is_words = value.split([' ', '-', '_', '.', ',', ':', '/', '\\', '@']).all(is_word);
    length < MIN_MASKED
        || (is_number && length < MIN_NUMBER)
        || (is_words && (length < MIN_PASSPHRASE || is_name(value)))
}

/// `word`, `Word`, `WORD`, `v2` or `2026`.
fn is_word(text: &str) -> bool {
    let letters = text.trim_end_matches(|c: char| c.is_ascii_digit());
    let digits = text.len() - letters.len();
    let has_one_case = !letters.chars().skip(1).any(char::is_uppercase) || !letters.chars().any(char::is_lowercase);
    let is_short = match digits {
        0 => letters.chars().count() <= MAX_WORD,
        _ => digits <= MAX_DIGITS_IN_WORD && letters.len() <= 2,
    };
    letters.chars().all(char::is_alphabetic) && has_one_case && is_short
}

/// Whether words name a person, a file, a site or a mailbox, and hold no password.
fn is_name(words: &str) -> bool {
    let is_person = words.contains(' ') && words.split(' ').all(|word| word.starts_with(char::is_uppercase));
    let is_place = words.starts_with('/') || words.contains(":\\") || words.contains("://");
    match words.split_once('@') {
        Some((user, host)) => !user.contains(':') && host.contains('.'),
        None => is_person || is_place,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_are_plain_and_keys_are_not() {
        let settings = "ENG|true|x9#Lq|José García|José García Márquez|production|eu-west-1|20260101|2026-01-01|\
            /srv/data/projects/wiki|https://acme.example.com/api/v2|http://localhost:8080|jose.garcia@example.com";
        for setting in settings.split('|') {
            assert!(is_too_plain_to_mask(setting), "{setting}");
        }
        let keys = "hunter22|s3cr3t-pw|xKqPzLmW|correct horse battery staple|super-secret-token|123456789012|\
            root:pw@tcp(db)/app|postgres://user:word@db.example.com/app|https://hooks.example.com/T0a1/B9xY7";
        for key in keys.split('|') {
            assert!(!is_too_plain_to_mask(key), "{key}");
        }
    }
}
