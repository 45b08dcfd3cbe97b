//! Splits the string of `env -S` into arguments.
use guest_kernel::Env;

pub fn split(mut rest: &[u8], env: &Env) -> Result<Vec<Vec<u8>>, String> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<Vec<u8>>, None);
    while let Some(&byte) = rest.split_off_first() {
        match (byte, quote) {
            (b'\'' | b'"', None) => {
                word.get_or_insert_default();
                quote = Some(byte);
            }
            _ if quote == Some(byte) => quote = None,
            (b'#', None) if word.is_none() => break,
            (b' ' | b'\t'..=b'\r', None) => words.extend(word.take()),
            (b'\\', _) if quote != Some(b'\'') || matches!(rest, [b'\\' | b'\'', ..]) => match rest.split_off_first() {
                Some(b'c') if quote.is_none() => break,
                Some(b'_') if quote.is_none() => words.extend(word.take()),
                Some(&letter) => word.get_or_insert_default().push(escaped(letter)?),
                None => return Err("invalid backslash at end of string in -S".into()),
            },
            (b'$', None | Some(b'"')) => {
                let end = memchr::memchr(b'}', rest).filter(|_| rest.starts_with(b"{"));
                let end = end.ok_or("only ${VARNAME} expansion is supported in -S")?;
                if let Some(value) = env.get(&rest[1..end]) {
                    word.get_or_insert_default().extend(value);
                }
                rest = &rest[end + 1..];
            }
            _ => word.get_or_insert_default().push(byte),
        }
    }
    words.extend(word);
    if quote.is_some() { Err("no terminating quote in -S string".into()) } else { Ok(words) }
}

fn escaped(letter: u8) -> Result<u8, String> {
    let index = b"tnvfr_\"'#$\\".iter().position(|&known| known == letter);
    index
        .map(|index| b"\t\n\x0B\x0C\r \"'#$\\"[index])
        .ok_or_else(|| format!("invalid sequence '\\{}' in -S", char::from(letter)))
}
