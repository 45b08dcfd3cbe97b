//! Built-in functions on strings.
use guest_regex::{Captures, Cursor};
use guest_text::utf8;

use super::{Interpreter, Result};
use crate::record::Splitter;
use crate::syntax::Dialect;
use crate::syntax::tree::{Expression, Special};
use crate::value::{Text, Value};

impl<'p> Interpreter<'p> {
    pub(super) fn count_characters(&self, text: &Text) -> usize {
        if self.settings.bytes { text.len() } else { text.character_count() }
    }

    pub(super) fn change_case(&self, text: &[u8], to_upper: bool) -> Vec<u8> {
        if self.settings.bytes || text.is_ascii() {
            return if to_upper { text.to_ascii_uppercase() } else { text.to_ascii_lowercase() };
        }
        let mut changed = Vec::with_capacity(text.len());
        for chunk in text.utf8_chunks() {
            let convert = if to_upper { utf8::to_upper } else { utf8::to_lower };
            chunk.valid().chars().for_each(|character| utf8::encode(convert(character.into()), &mut changed));
            changed.extend_from_slice(chunk.invalid());
        }
        changed
    }

    pub(super) fn substring(
        &mut self,
        text: &'p Expression,
        start: &'p Expression,
        length: Option<&'p Expression>,
    ) -> Result<Value> {
        let (text, skipped) = (self.text(text)?, (self.number(start)? as usize).saturating_sub(1));
        let length = length.map_or(Ok(f64::INFINITY), |length| self.number(length))? as usize;
        if self.settings.bytes {
            return Ok(Value::String(text.slice(skipped.min(text.len())..skipped.saturating_add(length))));
        }
        Ok(Value::String(text.characters(skipped, length)))
    }

    pub(super) fn index(&mut self, text: &'p Expression, sought: &'p Expression) -> Result<usize> {
        let (mut text, mut sought) = (self.text(text)?, self.text(sought)?);
        if self.formats.ignores_case {
            (text, sought) = (self.change_case(&text, false).into(), self.change_case(&sought, false).into());
        }
        Ok(memchr::memmem::find(&text, &sought).map_or(0, |at| self.count_characters(&text.slice(0..at)) + 1))
    }

    fn splitter(&mut self, by_content: bool, separator: Option<&'p Expression>) -> Result<Splitter> {
        Ok(match separator {
            Some(pattern) if by_content => Splitter::Content(self.regex(pattern)?),
            None if by_content => Splitter::Content(self.compile_regex(&self.special_text(Special::FPAT))?),
            None if self.settings.csv => Splitter::Csv,
            None => self.splitter_for(&self.special_text(Special::FS))?,
            Some(Expression::Regex(literal)) if literal.source.is_empty() => Splitter::Characters,
            Some(pattern @ Expression::Regex(_)) => Splitter::Separator(self.regex(pattern)?),
            Some(separator) => self.text(separator).and_then(|separator| self.splitter_for(&separator))?,
        })
    }

    /// `split`, or `patsplit` if `by_content`.
    #[inline(never)]
    pub(super) fn split(&mut self, by_content: bool, arguments: &'p [Expression]) -> Result<usize> {
        let (text, splitter) = (self.text(&arguments[0])?.compacted(), self.splitter(by_content, arguments.get(2))?);
        let pieces = self.array_argument(&arguments[1])?;
        let gaps = arguments.get(3).map(|gaps| self.array_argument(gaps)).transpose()?;
        self.split_fields.restart(&text);
        self.split_fields.find(&text, &splitter, usize::MAX)?;
        let spans = &self.split_fields.spans;
        pieces.borrow_mut().fill(spans.iter().map(|span| splitter.field(&text, span)));
        if let Some(mut gaps) = gaps.as_ref().map(|gaps| gaps.borrow_mut()) {
            gaps.clear();
            let starts = [0].into_iter().chain(spans.iter().map(|span| span.end));
            for (position, (start, end)) in
                starts.zip(spans.iter().map(|span| span.start).chain([text.len()])).enumerate()
            {
                if start < end || by_content || (1..spans.len()).contains(&position) {
                    gaps.set(position, Value::Input(text.slice(start..end)));
                }
            }
        }
        Ok(spans.len())
    }

    /// `sub`, or `gsub` if `is_global`.
    #[inline(never)]
    pub(super) fn substitute(
        &mut self,
        pattern: &'p Expression,
        replacement: &'p Expression,
        subject: &'p Expression,
        is_global: bool,
    ) -> Result<usize> {
        let (regex, replacement) = (self.regex(pattern)?, self.text(replacement)?);
        let target = if let Expression::Read(place) = subject { Some(self.locate(place)?) } else { None };
        let text = match &target {
            Some(target) => self.load(target).map(|value| self.to_text(value)),
            None => self.text(subject),
        }?;
        let (start, mut cursor, mut done, mut count) = (self.scratch.len(), Cursor::default(), 0, 0);
        while (is_global || count == 0)
            && let Some(found) = cursor.find(&regex, &text)?
        {
            self.scratch.extend_from_slice(&text[done..found.start]);
            expand_ampersands(&replacement, &text[found.clone()], self.settings.dialect, &mut self.scratch);
            (done, count) = (found.end, count + 1);
        }
        if count > 0 {
            self.scratch.extend_from_slice(&text[done..]);
            let result = self.pop_text(start);
            target.map(|target| self.store(&target, result)).transpose()?;
        }
        Ok(count)
    }

    #[inline(never)]
    pub(super) fn gensub(
        &mut self,
        pattern: &'p Expression,
        replacement: &'p Expression,
        which: &'p Expression,
        text: &'p Expression,
    ) -> Result<Value> {
        let (regex, replacement, which, text) =
            (self.regex(pattern)?, self.text(replacement)?, self.value(which)?, self.text(text)?);
        let is_global = which.as_text().is_some_and(|how| matches!(how.first(), Some(b'g' | b'G')));
        let wanted = (which.to_number() as usize).max(1);
        let (start, mut cursor, mut captures, mut done, mut count) =
            (self.scratch.len(), Cursor::default(), Captures::default(), 0, 0);
        while (is_global || count < wanted)
            && let Some(found) = cursor.captures(&regex, &text, &mut captures)?
        {
            count += 1;
            if is_global || count == wanted {
                self.scratch.extend_from_slice(&text[done..found.start]);
                expand_groups(&replacement, &text, &captures, &mut self.scratch);
                done = found.end;
            }
        }
        self.scratch.extend_from_slice(&text[done..]);
        Ok(self.pop_text(start))
    }

    #[inline(never)]
    pub(super) fn find_match(
        &mut self,
        text: &'p Expression,
        pattern: &'p Expression,
        groups: Option<&'p Expression>,
    ) -> Result<Value> {
        let (text, regex) = (self.text(text)?, self.regex(pattern)?);
        let groups = groups.map(|groups| self.array_argument(groups)).transpose()?;
        let measure = |span: std::ops::Range<usize>| -> [Value; 2] {
            [
                (self.count_characters(&text.slice(0..span.start)) + 1).into(),
                self.count_characters(&text.slice(span)).into(),
            ]
        };
        let found = match &groups {
            None => regex.find(&text)?,
            Some(groups) => {
                let (mut groups, mut captures) = (groups.borrow_mut(), Captures::default());
                groups.clear();
                let is_found = regex.captures_at(&text, 0, &mut captures)?;
                for (group, span) in
                    (0..=regex.group_count()).filter_map(|it| Some((it, captures.get(it).filter(|_| is_found)?)))
                {
                    groups.set(group, Value::Input(text.slice(span.clone())));
                    for (name, value) in ["start", "length"].into_iter().zip(measure(span)) {
                        let key = [
                            itoa::Buffer::new().format(group).as_bytes(),
                            &self.special_text(Special::SUBSEP),
                            name.as_bytes(),
                        ]
                        .concat();
                        groups.set(Text::from(key), value);
                    }
                }
                captures.get(0).filter(|_| is_found)
            }
        };
        let [start, length] = found.map_or([0.0.into(), (-1.0).into()], measure);
        *self.special(Special::RSTART) = start.clone();
        *self.special(Special::RLENGTH) = length;
        Ok(start)
    }
}

/// The replacement rules of `sub` and `gsub`, in which most backslashes stand for themselves.
fn expand_ampersands(mut replacement: &[u8], matched: &[u8], dialect: Dialect, out: &mut Vec<u8>) {
    loop {
        let (piece, length): (&[u8], _) = match replacement {
            [] => return,
            [b'&', ..] => (matched, 1),
            [b'\\', b'\\', ..] if dialect == Dialect::Posix => (b"\\", 2),
            [b'\\', b'\\', b'\\', b'&' | b'\\', ..] => (&replacement[2..4], 4),
            [b'\\', b'\\', b'&', ..] => (b"\\", 2),
            [b'\\', b'&', ..] => (b"&", 2),
            _ => (&replacement[..1], 1),
        };
        out.extend_from_slice(piece);
        replacement = &replacement[length..];
    }
}

fn expand_groups(mut replacement: &[u8], text: &[u8], captures: &Captures, out: &mut Vec<u8>) {
    loop {
        let (piece, length) = match replacement {
            [] => return,
            [b'&', ..] => (captures.text(text, 0), 1),
            [b'\\', digit @ b'0'..=b'9', ..] => (captures.text(text, usize::from(digit - b'0')), 2),
            [b'\\', _, ..] => (&replacement[1..2], 2),
            _ => (&replacement[..1], 1),
        };
        out.extend_from_slice(piece);
        replacement = &replacement[length..];
    }
}
