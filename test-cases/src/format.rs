//! The text form of a case file.

use std::fmt::{self, Display, Formatter};
use std::str::FromStr;

use crate::{Answer, Case, CaseFile};

impl FromStr for CaseFile {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut file = Self::default();
        for (index, line) in text.split('\n').enumerate().filter(|(_, line)| !line.is_empty()) {
            if let Some(name) = line.strip_prefix("=== ") {
                file.cases.push(Case { name: name.into(), ..Case::default() });
            } else if let Some(case) = file.cases.last_mut() {
                read_line(case, line).ok_or_else(|| format!("line {}: cannot read `{line}`", index + 1))?;
            } else {
                file.header.push(line.into());
            }
        }
        Ok(file)
    }
}

fn read_line(case: &mut Case, line: &str) -> Option<()> {
    let (marker, text) = line.split_once(' ').unwrap_or((line, ""));
    match marker {
        "$" => case.script += &format!("{text}\n"),
        ">" => case.expected.stdout.extend(format!("{text}\n").bytes()),
        "!" => case.expected.stderr.extend(format!("{text}\n").bytes()),
        ">~" => case.expected.stdout.extend(unescape(text)?),
        "!~" => case.expected.stderr.extend(unescape(text)?),
        "?" => case.expected.status = text.parse().ok()?,
        "#" | "gap:" | "lang:" | "stderr:" => case.notes.push(line.into()),
        _ => return None,
    }
    Some(())
}

fn unescape(text: &str) -> Option<Vec<u8>> {
    let mut pieces = text.split("\\x");
    let mut bytes = pieces.next()?.as_bytes().to_vec();
    for piece in pieces {
        let (digits, rest) = piece.split_at_checked(2)?;
        bytes.push(u8::from_str_radix(digits, 16).ok()?);
        bytes.extend(rest.bytes());
    }
    Some(bytes)
}

fn write_marked(out: &mut Formatter<'_>, marker: char, data: &[u8]) -> fmt::Result {
    for line in data.split_inclusive(|&byte| byte == b'\n') {
        match line.strip_suffix(b"\n").map(str::from_utf8) {
            Some(Ok("")) => writeln!(out, "{marker}")?,
            Some(Ok(text)) if marker == '$' || !text.contains(|c: char| c.is_control() && c != '\t') => {
                writeln!(out, "{marker} {text}")?;
            }
            _ => {
                let escape = |&byte: &u8| match byte {
                    b' '..=b'~' if byte != b'\\' => char::from(byte).to_string(),
                    _ => format!("\\x{byte:02x}"),
                };
                writeln!(out, "{marker}~ {}", line.iter().map(escape).collect::<String>())?;
            }
        }
    }
    Ok(())
}

impl Display for Answer {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write_marked(out, '>', &self.stdout)?;
        write_marked(out, '!', &self.stderr)?;
        if self.status == 0 { Ok(()) } else { writeln!(out, "? {}", self.status) }
    }
}

impl Display for Case {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        writeln!(out, "=== {}", self.name)?;
        self.notes.iter().try_for_each(|note| writeln!(out, "{note}"))?;
        write_marked(out, '$', self.script.as_bytes())?;
        self.expected.fmt(out)
    }
}

impl Display for CaseFile {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        self.header.iter().try_for_each(|line| writeln!(out, "{line}"))?;
        self.cases.iter().try_for_each(|case| write!(out, "\n{case}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_survive_writing_and_reading() {
        let expected =
            Answer { stdout: b"a\n\n\\x41\r\n\xff\0 no end".to_vec(), stderr: b"oops\n".to_vec(), status: 3 };
        let case = Case { name: "bytes".into(), notes: vec!["gap: why".into()], script: "a\n\n b\n".into(), expected };
        let file = CaseFile { header: vec!["oracle: bash".into()], cases: vec![case] };
        assert_eq!(file.to_string().parse(), Ok(file));
    }
}
