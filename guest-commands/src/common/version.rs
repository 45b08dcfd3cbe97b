//! The order of names that hold version numbers, for `sort -V` and `ls -v`.

const TILDE: u8 = 1;
const END: u8 = 2;

/// Appends bytes that compare as `name` does in version order. No key is the beginning of another.
pub fn append_key(name: &[u8], key: &mut Vec<u8>) {
    key.push(match name {
        b"" => 0,
        b"." => 1,
        b".." => 2,
        [b'.', ..] => 3,
        _ => 4,
    });
    append_runs(without_extensions(name), key);
    append_runs(name, key);
}

/// Drops endings such as `.tar.gz`, which count only when all else is equal.
fn without_extensions(mut name: &[u8]) -> &[u8] {
    while let Some(dot) = memchr::memrchr(b'.', name)
        && let [first, rest @ ..] = &name[dot + 1..]
        && (first.is_ascii_alphabetic() || *first == b'~')
        && rest.iter().all(|byte| byte.is_ascii_alphanumeric() || *byte == b'~')
    {
        name = &name[..dot];
    }
    name
}

fn append_runs(mut rest: &[u8], key: &mut Vec<u8>) {
    loop {
        let (word, after) = rest.split_at(rest.iter().take_while(|byte| !byte.is_ascii_digit()).count());
        for &byte in word {
            match byte {
                b'~' => key.push(TILDE),
                _ if byte.is_ascii_alphabetic() => key.push(byte),
                _ => key.extend([0xFF, byte]),
            }
        }
        key.push(END);
        let (digits, after) = after.split_at(after.iter().take_while(|byte| byte.is_ascii_digit()).count());
        append_integer(digits, key);
        rest = after;
        if rest.is_empty() {
            return key.push(END);
        }
    }
}

/// Appends bytes that compare as the number does, however many digits it has.
pub fn append_integer(digits: &[u8], key: &mut Vec<u8>) {
    let digits = &digits[digits.iter().take_while(|&&digit| digit == b'0').count()..];
    key.push(digits.len().min(0xFF) as u8);
    if digits.len() >= 0xFF {
        key.extend((digits.len() as u64).to_be_bytes());
    }
    key.extend_from_slice(digits);
}
