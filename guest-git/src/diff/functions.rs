//! Finds the lines that start functions, for the headers of hunks.

use std::ops::Range;

use guest_regex::{Captures, Flags, Regex, Syntax};

use crate::prelude::*;

/// For the attribute `diff=NAME`. The first group is what a header shows.
const LANGUAGES: [(&str, &str); 6] = [
    ("bash", r"^\s*((function\s+\w+|\w+\s*\(\s*\)).*)"),
    ("golang", r"^\s*((func|type)\b.*)"),
    ("markdown", r"^( {0,3}#{1,6}\s.*)"),
    ("python", r"^\s*((class|def|async\s+def)\s.*)"),
    ("ruby", r"^\s*((class|module|def)\s.*)"),
    (
        "rust",
        r#"^\s*((pub(\([^)]+\))?\s+)?((async|const|unsafe|extern\s+"[^"]+")\s+)?(struct|enum|union|mod|trait|fn|impl|macro_rules!)[< \t][^;]*)$"#,
    ),
];

pub struct Functions(Option<Rc<Regex>>);

impl Functions {
    pub fn of(repo: &Repo, path: &str) -> Result<Self> {
        let known = |driver: &str| LANGUAGES.iter().find(|(name, _)| *name == driver).map(|(_, it)| it.to_string());
        let driver = work::attributes::get(repo, path, "diff");
        let pattern = driver.and_then(|it| repo.config.get(&format!("diff.{it}.xfuncname")).or_else(|| known(&it)));
        Ok(Self(pattern.map(|it| Regex::cached(&text::encode(&it), Syntax::Extended, Flags::default())).transpose()?))
    }

    /// With a Perl pattern of the caller's own.
    pub fn matching(pattern: &str) -> Result<Self> {
        Ok(Self(Some(Regex::cached(pattern.as_bytes(), Syntax::Perl, Flags::default())?)))
    }

    pub fn heading<'a>(&self, line: &'a [u8]) -> Option<&'a [u8]> {
        let Some(regex) = &self.0 else {
            return line.first().filter(|byte| byte.is_ascii_alphabetic() || b"_$".contains(byte)).map(|_| line);
        };
        let (line, mut captures) = (line.trim_ascii_end(), Captures::default());
        regex.captures_at(line, 0, &mut captures).ok()?.then(|| captures.text(line, regex.group_count().min(1)))
    }

    /// The whole of the functions that these lines are in, with the comments above and no blank lines below.
    pub fn around(&self, lines: &[&[u8]], range: Range<usize>) -> Range<usize> {
        let starts = |at: &usize| lines.get(*at).is_some_and(|line| self.heading(line).is_some());
        let is_blank = |at: usize| lines[at].trim_ascii().is_empty();
        let mut start = (0..=range.start).rfind(starts).unwrap_or(0);
        while start > 0 && !is_blank(start - 1) && !starts(&(start - 1)) {
            start -= 1;
        }
        let mut end = (range.end..lines.len()).find(starts).unwrap_or(lines.len());
        while end > range.end && end < lines.len() && is_blank(end - 1) {
            end -= 1;
        }
        start..end
    }
}
