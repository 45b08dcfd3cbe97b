//! Reads a stream of JSON texts that arrives in pieces, with jq's error messages.
use std::collections::VecDeque;

use super::{MAX_DEPTH, unescape};
use crate::value::{Object, Text, Value, number};

const RECORD_SEPARATOR: u8 = 0x1e;
const KEY_CACHE_SIZE: usize = 128;
const CONTROL_CHARACTER: &str = "Invalid string: control characters from U+0000 through U+001F must be escaped";

type Step<T> = Result<T, &'static str>;

/// A container still being read.
struct Open {
    is_object: bool,
    /// Where its children start in `Reader::elements` or `Reader::members`.
    base: usize,
    count: usize,
    /// The key whose value comes next.
    key: Option<Text>,
}

#[derive(Default)]
pub struct Reader {
    buffer: Vec<u8>,
    position: usize,
    ended: bool,
    /// How much of the token at `position` is known not to hold its end.
    scanned: usize,
    /// Lines and columns are counted only on demand, and are right as of this offset.
    counted: usize,
    lines: usize,
    column: usize,
    open: Vec<Open>,
    elements: Vec<Value>,
    members: Vec<(Text, Value)>,
    /// A finished value that waits for the `,`, `:` or bracket after it.
    pending: Option<Value>,
    /// Records repeat their keys, so sharing them saves most allocations.
    key_cache: Vec<Option<Text>>,
    scratch: Vec<u8>,
    /// `[path, leaf]` events, when those are wanted instead of whole values.
    events: Option<VecDeque<Value>>,
    is_sequence: bool,
    skip_to_separator: bool,
    error_path: Value,
}

impl Reader {
    /// `streaming` gives the events of `--stream`; `is_sequence` accepts the separators of `--seq`.
    pub fn new(streaming: bool, is_sequence: bool) -> Reader {
        Reader { events: streaming.then(VecDeque::new), is_sequence, ..Reader::default() }
    }

    pub fn feed(&mut self, mut bytes: &[u8]) {
        self.count_lines();
        if self.buffer.is_empty() && self.lines == 0 && self.column == 0 {
            bytes = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes);
        }
        self.buffer.drain(..self.position);
        (self.position, self.counted) = (0, 0);
        self.buffer.extend_from_slice(bytes);
    }

    /// Declares that nothing more will be fed.
    pub fn end(&mut self) {
        self.ended = true;
    }

    fn count_lines(&mut self) {
        let fresh = &self.buffer[self.counted..self.position];
        self.lines += memchr::memchr_iter(b'\n', fresh).count();
        self.column = memchr::memrchr(b'\n', fresh).map_or(self.column + fresh.len(), |at| fresh.len() - at - 1);
        self.counted = self.position;
    }

    /// How many lines are complete, counting the one on which the last value ended.
    pub fn lines_read(&mut self) -> usize {
        self.count_lines();
        self.lines + usize::from(self.column > 0 && memchr::memchr(b'\n', &self.buffer[self.position..]).is_some())
    }

    /// The next value, or None if that takes more input than has been fed.
    pub fn next_value(&mut self) -> Result<Option<Value>, String> {
        self.advance().map_err(|problem| {
            let at_end = if self.ended && self.scanned > 0 { " at EOF" } else { "" };
            self.count_lines();
            (self.pending, self.scanned, self.skip_to_separator) = (None, 0, true);
            self.error_path = path_of(&std::mem::take(&mut self.open));
            format!("{problem}{at_end} at line {}, column {}", self.lines + 1, self.column)
        })
    }

    /// The path to where the last error was found.
    pub fn error_path(&self) -> Value {
        self.error_path.clone()
    }

    fn advance(&mut self) -> Step<Option<Value>> {
        if self.skip_to_separator {
            let separator =
                memchr::memchr(RECORD_SEPARATOR, &self.buffer[self.position..]).filter(|_| self.is_sequence);
            self.position = separator.map_or(self.buffer.len(), |at| self.position + at);
            self.skip_to_separator = separator.is_none();
        }
        loop {
            if let Some(events) = &mut self.events {
                if self.open.is_empty() {
                    events.extend(self.pending.take().filter(|last| last.child(0).is_none()).map(top_level_event));
                }
                if let Some(event) = events.pop_front() {
                    return Ok(Some(event));
                }
            } else if self.open.is_empty() && self.pending.is_some() {
                return Ok(self.pending.take());
            }
            let blanks = self.buffer[self.position..].iter().take_while(|byte| is_blank(**byte)).count();
            self.position += blanks;
            let Some(&byte) = self.buffer.get(self.position) else {
                return if self.ended && !self.open.is_empty() { Err("Unfinished JSON term at EOF") } else { Ok(None) };
            };
            let scalar = match byte {
                b'"' => self.string()?,
                _ if self.is_punctuation(byte) => {
                    self.position += 1;
                    self.punctuation(byte)?;
                    continue;
                }
                _ => self.word()?,
            };
            let Some(scalar) = scalar else { return Ok(None) };
            if self.pending.replace(scalar).is_some() {
                self.position += usize::from(byte != b'"' && self.position < self.buffer.len());
                return Err("Expected separator between values");
            }
        }
    }

    fn is_punctuation(&self, byte: u8) -> bool {
        matches!(byte, b'[' | b']' | b'{' | b'}' | b',' | b':') || (byte == RECORD_SEPARATOR && self.is_sequence)
    }

    fn punctuation(&mut self, mark: u8) -> Step<()> {
        match mark {
            b'[' | b'{' if self.pending.is_some() => Err("Expected separator between values"),
            b'[' | b'{' if self.open.len() >= MAX_DEPTH => Err("Exceeds depth limit for parsing"),
            b'[' | b'{' => {
                let is_object = mark == b'{';
                let base = if is_object { self.members.len() } else { self.elements.len() };
                self.open.push(Open { is_object, base, count: 0, key: None });
                Ok(())
            }
            b':' => match (self.pending.take(), self.open.last_mut()) {
                (None, _) => Err("Expected string key before ':'"),
                (Some(Value::String(name)), Some(Open { is_object: true, key: key @ None, .. })) => {
                    *key = Some(name);
                    Ok(())
                }
                (_, Some(Open { is_object: true, key: None, .. })) => Err("Object keys must be strings"),
                _ => Err("':' not as part of an object"),
            },
            b',' => {
                let value = self.pending.take().ok_or("Expected value before ','")?;
                self.store(value, false)
            }
            b']' | b'}' => self.close(mark == b'}'),
            _ if self.open.is_empty() => Ok(()),
            _ => {
                self.position -= 1;
                Err("Truncated value")
            }
        }
    }

    /// Adds a child to the innermost container.
    fn store(&mut self, value: Value, is_last: bool) -> Step<()> {
        if let Some(events) = &mut self.events {
            let path = path_of(&self.open);
            events.extend(value.child(0).is_none().then(|| vec![path.clone(), value.clone()].into()));
            events.extend(is_last.then(|| vec![path].into()));
        }
        let open = self.open.last_mut().ok_or("',' not as part of an object or array")?;
        open.count += 1;
        // When streaming, one child is enough to tell later that the container was not empty.
        let keep = self.events.is_none() || is_last;
        match open.key.take() {
            Some(key) if keep => self.members.push((key, value)),
            None if open.is_object => return Err("Objects must consist of key:value pairs"),
            None if keep => self.elements.push(value),
            _ => {}
        }
        Ok(())
    }

    fn close(&mut self, is_object: bool) -> Step<()> {
        let unmatched = if is_object { "Unmatched '}'" } else { "Unmatched ']'" };
        let open = self.open.last().filter(|open| open.is_object == is_object).ok_or(unmatched)?;
        let base = open.base;
        match self.pending.take() {
            Some(value) => self.store(value, true)?,
            None if open.key.is_some() => return Err(unmatched),
            None if open.count > 0 && is_object => return Err("Expected another key-value pair"),
            None if open.count > 0 => return Err("Expected another array element"),
            None => {}
        }
        self.open.pop();
        self.pending = Some(match is_object {
            true => Object::from_entries(self.members.drain(base..).collect()).into(),
            false => self.elements.drain(base..).collect(),
        });
        Ok(())
    }

    /// A number, `true`, `false` or `null`.
    fn word(&mut self) -> Step<Option<Value>> {
        let rest = &self.buffer[self.position..];
        let ends_word = |byte: &u8| is_blank(*byte) || *byte == b'"' || self.is_punctuation(*byte);
        let end = rest[self.scanned..].iter().position(ends_word).map(|at| self.scanned + at);
        self.scanned = if end.is_some() { 0 } else { rest.len() };
        let Some(length) = end.or(self.ended.then_some(rest.len())) else { return Ok(None) };
        let value = match &rest[..length] {
            b"true" => Ok(Value::Bool(true)),
            b"false" => Ok(Value::Bool(false)),
            b"null" => Ok(Value::Null),
            [b't' | b'f', ..] | [b'n', b'u', ..] => Err("Invalid literal"),
            [b'\'', ..] => Err("Invalid string literal; expected \", but got '"),
            digits => number::parse(digits).ok_or("Invalid numeric literal"),
        };
        self.position += length + usize::from(value.is_err() && end.is_some());
        value.map(Some)
    }

    fn string(&mut self) -> Step<Option<Value>> {
        let rest = &self.buffer[self.position + 1..];
        let mut is_plain = self.scanned == 0;
        let mut length = self.scanned;
        loop {
            length += plain_length(&rest[length..]);
            match &rest[length..] {
                [b'"', ..] => break,
                [] | [b'\\'] if self.ended => {
                    (self.position, self.scanned) = (self.buffer.len(), 1);
                    return Err("Unfinished string");
                }
                [] | [b'\\'] => {
                    self.scanned = length;
                    return Ok(None);
                }
                [byte, ..] => length += 1 + usize::from(*byte == b'\\'),
            }
            is_plain = false;
        }
        self.scanned = 0;
        self.position += length + 2;
        let mut bytes = &rest[..length];
        if !is_plain {
            if bytes.iter().any(|byte| *byte < 0x20) {
                return Err(CONTROL_CHARACTER);
            }
            self.scratch.clear();
            unescape(bytes, &mut self.scratch)?;
            bytes = &self.scratch;
        }
        let is_key = matches!(self.open.last(), Some(Open { is_object: true, key: None, .. }));
        Ok(Some(if is_key { shared_key(&mut self.key_cache, bytes).into() } else { Value::from_bytes(bytes) }))
    }
}

fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\n')
}

fn path_of(open: &[Open]) -> Value {
    open.iter().map(|open| open.key.clone().map_or(open.count.into(), Value::String)).collect()
}

fn top_level_event(leaf: Value) -> Value {
    vec![Vec::new().into(), leaf].into()
}

/// The length of the prefix without a quote, a backslash or a control character, found eight bytes at a time.
fn plain_length(bytes: &[u8]) -> usize {
    const ONES: u64 = u64::MAX / 255;
    let below = |word: u64, limit: u64| word.wrapping_sub(ONES * limit) & !word & (ONES * 0x80);
    let (words, tail) = bytes.as_chunks::<8>();
    for (index, word) in words.iter().map(|word| u64::from_le_bytes(*word)).enumerate() {
        let found = below(word, 0x20) | below(word ^ (ONES * 0x22), 1) | below(word ^ (ONES * 0x5c), 1);
        if found != 0 {
            return index * 8 + found.trailing_zeros() as usize / 8;
        }
    }
    words.len() * 8 + tail.iter().take_while(|byte| !matches!(byte, ..0x20 | b'"' | b'\\')).count()
}

fn shared_key(cache: &mut Vec<Option<Text>>, bytes: &[u8]) -> Text {
    if cache.is_empty() {
        cache.resize(KEY_CACHE_SIZE, None);
    }
    let hash = bytes.iter().fold(0usize, |hash, byte| hash.wrapping_mul(31).wrapping_add(usize::from(*byte)));
    match &mut cache[hash % KEY_CACHE_SIZE] {
        Some(key) if key.as_bytes() == bytes => key.clone(),
        slot => slot.insert(Text::from_bytes(bytes)).clone(),
    }
}

/// Reads text that holds exactly one value.
pub fn parse_one(text: &[u8]) -> Result<Value, String> {
    let mut reader = Reader::default();
    reader.feed(text);
    reader.end();
    let value = reader.next_value().and_then(|first| match (first, reader.next_value()?) {
        (Some(value), None) => Ok(value),
        (None, _) => Err("Expected JSON value".into()),
        _ => Err("Unexpected extra JSON values".into()),
    });
    value.map_err(|problem| format!("{problem} (while parsing '{}')", String::from_utf8_lossy(text)))
}

/// Reads text that holds any number of values.
pub fn parse_all(text: &[u8]) -> Result<Vec<Value>, String> {
    let mut reader = Reader::default();
    reader.feed(text);
    reader.end();
    std::iter::from_fn(|| reader.next_value().transpose()).collect()
}
