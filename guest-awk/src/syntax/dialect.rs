//! What `--traditional` and `--posix` take away.
use std::borrow::Cow;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Dialect {
    #[default]
    Gawk,
    Traditional,
    Posix,
}

const GAWK_WORDS: &str = "BEGINFILE ENDFILE switch case default @ |& \
    and asort asorti compl gensub isarray lshift mktime or patsplit rshift strftime strtonum systime typeof xor \
    ARGIND ERRNO FIELDWIDTHS FPAT FUNCTAB IGNORECASE PROCINFO RT SYMTAB";

impl Dialect {
    /// False if this keyword, operator, function or variable is an extension that is turned off.
    pub fn has(self, word: &str) -> bool {
        match self {
            Dialect::Gawk => true,
            Dialect::Posix if matches!(word, "func" | "**" | "**=") => false,
            _ => GAWK_WORDS.split(' ').all(|extension| extension != word),
        }
    }

    /// A string's source, in which an escape that is turned off stands for its letter.
    pub fn string(self, source: &[u8]) -> Cow<'_, [u8]> {
        if self == Dialect::Posix { drop_backslashes(source, b"xu") } else { source.into() }
    }

    /// The same for a regular expression.
    pub fn regex(self, source: &[u8]) -> Cow<'_, [u8]> {
        match self {
            Dialect::Gawk => source.into(),
            Dialect::Traditional => drop_backslashes(source, b"wWsSyB<>`'"),
            Dialect::Posix => drop_backslashes(source, b"wWsSyB<>`'xu"),
        }
    }
}

fn drop_backslashes(source: &[u8], letters: &[u8]) -> Cow<'static, [u8]> {
    let (mut out, mut is_escaped) = (Vec::new(), false);
    for byte in source {
        if is_escaped && letters.contains(byte) {
            out.pop();
        }
        out.push(*byte);
        is_escaped = !is_escaped && *byte == b'\\';
    }
    out.into()
}
