//! Shows file names in messages as coreutils does: in a form that a shell would read back.

use std::fmt::{self, Display, Write};

struct Quoted<'a> {
    name: &'a [u8],
    always: bool,
}

/// `'name'`, as in `cannot open 'name'`. Nothing is formatted until it is displayed.
pub fn quote(name: &[u8]) -> impl Display {
    Quoted { name, always: true }
}

/// The bare name where that is unambiguous, as in `cat: name: No such file or directory`.
pub fn quote_if_needed(name: &[u8]) -> impl Display {
    Quoted { name, always: false }
}

impl Display for Quoted<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_plain =
            |c: char| c.is_alphanumeric() || "%+,-./@_]{}~#".contains(c) || !(c.is_ascii() || c.is_control());
        match str::from_utf8(self.name) {
            Ok(text)
                if !self.always && !text.is_empty() && text.chars().all(is_plain) && !text.starts_with(['~', '#']) =>
            {
                out.write_str(text)
            }
            Ok(text) if text.contains('\'') && text.chars().all(|c| is_plain(c) || " ':".contains(c)) => {
                write!(out, "\"{text}\"")
            }
            _ => write_single_quoted(self.name, out),
        }
    }
}

fn write_single_quoted(name: &[u8], out: &mut fmt::Formatter<'_>) -> fmt::Result {
    let mut escaping = false;
    let mut switch =
        |out: &mut fmt::Formatter<'_>, wanted: bool| match (std::mem::replace(&mut escaping, wanted), wanted) {
            (false, true) => out.write_str("'$'"),
            (true, false) => out.write_str("''"),
            _ => Ok(()),
        };
    out.write_char('\'')?;
    for chunk in name.utf8_chunks() {
        for c in chunk.valid().chars() {
            switch(out, c.is_control())?;
            match c {
                '\'' => out.write_str("'\\''")?,
                '\x07'..='\r' => write!(out, "\\{}", char::from(b"abtnvfr"[c as usize - 7]))?,
                _ if c.is_control() => c.to_string().bytes().try_for_each(|byte| write!(out, "\\{byte:03o}"))?,
                _ => out.write_char(c)?,
            }
        }
        for byte in chunk.invalid() {
            switch(out, true)?;
            write!(out, "\\{byte:03o}")?;
        }
    }
    out.write_char('\'')
}
