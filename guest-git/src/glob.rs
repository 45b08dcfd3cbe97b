//! Git's wildcards.

/// `*` and `?` match slashes too.
pub fn matches(pattern: &str, text: &str) -> bool {
    run(pattern.as_bytes(), text.as_bytes(), false)
}

/// Only `**` crosses directories.
pub fn matches_path(pattern: &str, text: &str) -> bool {
    run(pattern.as_bytes(), text.as_bytes(), true)
}

/// How much of the pattern comes before its first wildcard.
pub fn literal_length(pattern: &str) -> usize {
    pattern.find(['*', '?', '[', '\\']).unwrap_or(pattern.len())
}

/// Only the last `*` and the last `**/` are ever retried, so the time is polynomial.
fn run(pattern: &[u8], text: &[u8], is_path: bool) -> bool {
    let (mut at, mut position) = (0, 0);
    let (mut star, mut directories) = (None, None);
    loop {
        if pattern.get(at) == Some(&b'*') {
            let start = at;
            at += pattern[at..].iter().take_while(|byte| **byte == b'*').count();
            let is_double = is_path && at - start > 1 && (start == 0 || pattern[start - 1] == b'/');
            match pattern.get(at) {
                None if is_double || !is_path => return true,
                Some(b'/') if is_double => {
                    at += 1;
                    (star, directories) = (None, Some((at, position)));
                }
                _ => star = Some((at, position)),
            }
            continue;
        }
        if at == pattern.len() && position == text.len() {
            return true;
        }
        if let Some(length) = text.get(position).and_then(|byte| step(&pattern[at..], *byte, is_path)) {
            (at, position) = (at + length, position + 1);
        } else if let Some((after, start)) = star
            && text.get(start).is_some_and(|byte| !is_path || *byte != b'/')
        {
            (at, position) = (after, start + 1);
            star = Some((at, position));
        } else if let Some((after, start)) = directories
            && let Some(slash) = memchr::memchr(b'/', &text[start..])
        {
            (at, position) = (after, start + slash + 1);
            (star, directories) = (None, Some((at, position)));
        } else {
            return false;
        }
    }
}

/// The length of the pattern's first item, if that matches `byte`.
fn step(pattern: &[u8], byte: u8, is_path: bool) -> Option<usize> {
    match pattern {
        [b'?' | b'[', ..] if is_path && byte == b'/' => None,
        [b'?', ..] => Some(1),
        [b'[', ..] => class(pattern, byte),
        [b'\\', literal, ..] => (*literal == byte).then_some(2),
        _ => (pattern.first() == Some(&byte)).then_some(1),
    }
}

fn class(pattern: &[u8], byte: u8) -> Option<usize> {
    let is_negated = matches!(pattern.get(1), Some(b'!' | b'^'));
    let first = 1 + usize::from(is_negated);
    let (mut at, mut is_member) = (first, false);
    loop {
        let (length, fits) = match pattern.get(at..)? {
            [] => return None,
            [b']', ..] if at > first => return (is_member != is_negated).then_some(at + 1),
            [b'[', b':', rest @ ..] => {
                let end = memchr::memmem::find(rest, b":]")?;
                (end + 4, is_in_named_class(&rest[..end], byte))
            }
            [b'\\', literal, ..] => (2, *literal == byte),
            [low, b'-', high, ..] if *high != b']' => (3, (*low..=*high).contains(&byte)),
            [literal, ..] => (1, *literal == byte),
        };
        (at, is_member) = (at + length, is_member || fits);
    }
}

fn is_in_named_class(name: &[u8], byte: u8) -> bool {
    match name {
        b"alnum" => byte.is_ascii_alphanumeric(),
        b"alpha" => byte.is_ascii_alphabetic(),
        b"blank" => matches!(byte, b' ' | b'\t'),
        b"cntrl" => byte.is_ascii_control(),
        b"digit" => byte.is_ascii_digit(),
        b"graph" => byte.is_ascii_graphic(),
        b"lower" => byte.is_ascii_lowercase(),
        b"print" => byte.is_ascii_graphic() || byte == b' ',
        b"punct" => byte.is_ascii_punctuation(),
        b"space" => byte.is_ascii_whitespace(),
        b"upper" => byte.is_ascii_uppercase(),
        b"xdigit" => byte.is_ascii_hexdigit(),
        _ => false,
    }
}
