//! One configuration file, which can be edited without disturbing its layout.

use std::ops::Range;

use crate::prelude::*;

pub struct Line {
    /// With the section and the name in lower case.
    pub key: String,
    /// `None` for a bare name, which means true.
    pub value: Option<String>,
    span: Range<usize>,
}

pub struct File {
    path: String,
    text: String,
    original: String,
    pub lines: Vec<Line>,
    /// The name of each section, and its header's place.
    sections: Vec<(String, Range<usize>)>,
}

/// The form in which keys are compared.
pub fn canonical_key(key: &str) -> String {
    let (section, name) = key.rsplit_once('.').unwrap_or((key, ""));
    format!("{}.{}", canonical_section(section), name.to_ascii_lowercase())
}

fn canonical_section(section: &str) -> String {
    let (first, rest) = section.split_at(section.find('.').unwrap_or(section.len()));
    first.to_ascii_lowercase() + rest
}

fn header(section: &str) -> String {
    match section.split_once('.') {
        Some((section, inner)) => format!("[{section} \"{}\"]\n", inner.replace('\\', "\\\\").replace('"', "\\\"")),
        None => format!("[{section}]\n"),
    }
}

/// Gives the value, and how many bytes it took.
fn read_value(text: &str) -> Option<(String, usize)> {
    let (mut value, mut kept, mut is_quoted) = (String::new(), 0, false);
    let mut characters = text.char_indices();
    let end = loop {
        match characters.next() {
            None => break text.len(),
            Some((at, '\n')) => break at,
            Some((at, '#' | ';')) if !is_quoted => break at,
            Some((_, ' ' | '\t' | '\r')) if !is_quoted && value.is_empty() => continue,
            Some((_, space @ (' ' | '\t' | '\r'))) if !is_quoted => {
                value.push(space);
                continue;
            }
            Some((_, '"')) => is_quoted = !is_quoted,
            Some((_, '\\')) => match characters.next()?.1 {
                '\n' => {}
                'n' => value.push('\n'),
                't' => value.push('\t'),
                'b' => value.push('\x08'),
                literal @ ('"' | '\\') => value.push(literal),
                _ => return None,
            },
            Some((_, character)) => value.push(character),
        }
        kept = value.len();
    };
    value.truncate(kept);
    (!is_quoted).then_some((value, end))
}

fn read_header(text: &str) -> Option<(String, usize)> {
    let end = text.find([']', '"', '\n'])?;
    let section = text[1..end].trim().to_ascii_lowercase();
    if text[end..].starts_with(']') {
        return Some((section, end + 1));
    }
    let (inner, rest) = text::unquote(&text[end..])?;
    Some((format!("{section}.{inner}"), text.len() - rest.strip_prefix(']')?.len()))
}

impl File {
    pub fn read(path: &str) -> Result<Self> {
        let text = text::decode(&disk::read_if_present(path)?.unwrap_or_default());
        let mut file =
            Self { path: path.into(), original: text.clone(), text, lines: Vec::new(), sections: Vec::new() };
        file.parse()?;
        Ok(file)
    }

    fn parse(&mut self) -> Result {
        (self.lines, self.sections) = Default::default();
        let text = &self.text;
        let line_end = |at: usize| text[at..].find('\n').map_or(text.len(), |end| at + end + 1);
        let mut start = 0;
        while start < text.len() {
            let rest = text[start..].trim_start_matches([' ', '\t', '\r', '\u{feff}']);
            let at = text.len() - rest.len();
            let bad = || {
                Error::fatal(format!("bad config line {} in file {}", text[..at].matches('\n').count() + 1, self.path))
            };
            start = if rest.is_empty() || rest.starts_with(['#', ';', '\n']) {
                line_end(at)
            } else if rest.starts_with('[') {
                let (name, length) = read_header(rest).ok_or_else(bad)?;
                let after = line_end(at + length);
                let end = if text[at + length..after].trim().is_empty() { after } else { at + length };
                self.sections.push((name, start..end));
                end
            } else {
                let name = rest.split(|it: char| !it.is_ascii_alphanumeric() && it != '-').next().unwrap_or_default();
                let after = rest[name.len()..].trim_start_matches([' ', '\t', '\r']);
                let value = after.strip_prefix('=').map(|it| read_value(it).ok_or_else(bad)).transpose()?;
                if name.is_empty() || (value.is_none() && !after.is_empty() && !after.starts_with(['\n', '#', ';'])) {
                    return Err(bad());
                }
                let end = line_end(text.len() - after.len() + value.as_ref().map_or(0, |(_, length)| length + 1));
                let section = self.sections.last().map_or("", |(name, _)| name);
                let key = format!("{section}.{}", name.to_ascii_lowercase());
                self.lines.push(Line { key, value: value.map(|(value, _)| value), span: start..end });
                end
            };
        }
        Ok(())
    }

    fn splice(&mut self, span: Range<usize>, new: &str) -> Result {
        let needs_break = !new.is_empty() && span.start > 0 && !self.text[..span.start].ends_with('\n');
        self.text.replace_range(span, &[if needs_break { "\n" } else { "" }, new].concat());
        self.parse()
    }

    /// The positions in `lines` of the settings of this key.
    pub fn find(&self, key: &str) -> Vec<usize> {
        let key = canonical_key(key);
        (0..self.lines.len()).filter(|at| self.lines[*at].key == key).collect()
    }

    /// Puts the setting in the place of the line at `position`, or else at the end of its section.
    pub fn put(&mut self, key: &str, value: &str, position: Option<usize>) -> Result {
        let (section, name) = key.rsplit_once('.').unwrap_or_default();
        let quote = if value.trim() != value || value.contains(['#', ';']) { "\"" } else { "" };
        let escaped = value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n").replace('\t', "\\t");
        let line = format!("\t{name} = {quote}{escaped}{quote}\n");
        if let Some(position) = position {
            return self.splice(self.lines[position].span.clone(), &line);
        }
        match self.sections.iter().rposition(|(name, _)| *name == canonical_section(section)) {
            Some(found) => {
                let whole = self.section_span(found);
                let last = self.lines.iter().rfind(|line| whole.contains(&line.span.start));
                let end = last.map_or(self.sections[found].1.end, |line| line.span.end);
                self.splice(end..end, &line)
            }
            None => self.splice(self.text.len()..self.text.len(), &(header(section) + &line)),
        }
    }

    fn section_span(&self, position: usize) -> Range<usize> {
        self.sections[position].1.start..self.sections.get(position + 1).map_or(self.text.len(), |(_, it)| it.start)
    }

    /// A section that is left empty goes too.
    pub fn remove(&mut self, position: usize) -> Result {
        let span = self.lines[position].span.clone();
        let section = self.sections.iter().rposition(|(_, header)| header.start <= span.start);
        let is_alone = |at: &usize| {
            self.sections[*at].1.end == span.start && self.text[span.end..self.section_span(*at).end].trim().is_empty()
        };
        self.splice(section.filter(is_alone).map_or(span.clone(), |at| self.section_span(at)), "")
    }

    /// With no new name, removes it. Says whether there was one.
    pub fn rename_section(&mut self, old: &str, new: Option<&str>) -> Result<bool> {
        let found: Vec<_> =
            (0..self.sections.len()).filter(|at| self.sections[*at].0 == canonical_section(old)).collect();
        for &position in found.iter().rev() {
            match new {
                Some(new) => self.splice(self.sections[position].1.clone(), &header(new))?,
                None => self.splice(self.section_span(position), "")?,
            }
        }
        Ok(!found.is_empty())
    }

    pub fn save(&self) -> Result {
        if self.text == self.original {
            return Ok(());
        }
        let is_unchanged = || match disk::read_text(&self.path).unwrap_or_default() == self.original {
            true => Ok(()),
            false => fatal!("another process changed '{}'; run the command again", self.path),
        };
        disk::replace(&self.path, &text::encode(&self.text), is_unchanged).map_err(|error| {
            let hint =
                "hint: A mounted repository's configuration cannot be changed. Use `git config --global` or `git -c`.";
            error.then(
                255,
                if self.path.ends_with("/config") && !disk::exists(&format!("{}.lock", self.path)) { hint } else { "" },
            )
        })
    }
}
