//! Writes values as JSON: compact or indented, plain or coloured.
use super::MAX_DEPTH;
use super::escape::write_quoted;
use crate::value::{Text, Value, number};

#[derive(Clone, Copy, Default)]
pub enum Indent {
    #[default]
    Compact,
    Spaces(usize),
    Tab,
}

/// Terminal colours for null, false, true, numbers, strings, arrays, objects and keys.
pub struct Palette([String; 8]);

impl Default for Palette {
    fn default() -> Self {
        Palette(["0;90", "0;39", "0;39", "0;39", "0;32", "1;39", "1;39", "1;34"].map(String::from))
    }
}

impl Palette {
    /// Reads the syntax of `JQ_COLORS`.
    pub fn parse(list: &str) -> Option<Palette> {
        let mut palette = Palette::default();
        palette.0.iter_mut().zip(list.split_terminator(':')).for_each(|(slot, colour)| *slot = colour.into());
        list.bytes().all(|byte| matches!(byte, b'0'..=b';')).then_some(palette)
    }
}

const KEY_COLOUR: usize = 7;

fn colour_of(value: &Value) -> usize {
    match value {
        Value::Null => 0,
        Value::Bool(truth) => 1 + usize::from(*truth),
        Value::Number(_) | Value::Decimal(_) => 3,
        Value::String(_) => 4,
        Value::Array(_) => 5,
        Value::Object(_) => 6,
    }
}

#[derive(Default)]
pub struct Style {
    pub indent: Indent,
    pub sort_keys: bool,
    pub ascii_only: bool,
    pub palette: Option<Palette>,
}

/// A container whose opening bracket has been written.
struct Open<'v> {
    container: &'v Value,
    sorted: Option<Vec<&'v (Text, Value)>>,
    written: usize,
}

impl<'v> Open<'v> {
    fn next_child(&self) -> Option<(Option<&'v str>, &'v Value)> {
        let (key, value) = match (&self.sorted, self.container) {
            (Some(sorted), _) => *sorted.get(self.written)?,
            (None, Value::Object(object)) => object.entries().get(self.written)?,
            (None, array) => return Some((None, array.child(self.written)?)),
        };
        Some((Some(key), value))
    }
}

impl Style {
    #[inline]
    fn paint(&self, colour: usize, out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
        if let Some(palette) = &self.palette {
            out.extend_from_slice(format!("\x1b[{}m", palette.0[colour]).as_bytes());
        }
        write(out);
        if self.palette.is_some() {
            out.extend_from_slice(b"\x1b[0m");
        }
    }

    fn punctuate(&self, container: &Value, marks: &[u8; 2], out: &mut Vec<u8>) {
        let mark = marks[usize::from(matches!(container, Value::Object(_)))];
        self.paint(colour_of(container), out, |out| out.push(mark));
    }

    fn new_line(&self, depth: usize, out: &mut Vec<u8>) {
        let (filler, width) = match self.indent {
            Indent::Compact => return,
            Indent::Spaces(width) => (b' ', width),
            Indent::Tab => (b'\t', 1),
        };
        out.push(b'\n');
        out.resize(out.len() + depth * width, filler);
    }

    fn write_leaf(&self, value: &Value, out: &mut Vec<u8>) {
        self.paint(colour_of(value), out, |out| match value {
            Value::Null => out.extend_from_slice(b"null"),
            Value::Bool(true) => out.extend_from_slice(b"true"),
            Value::Bool(false) => out.extend_from_slice(b"false"),
            Value::Number(double) => number::write_double(*double, out),
            Value::Decimal(decimal) => decimal.write(out),
            Value::String(text) => write_quoted(text, self.ascii_only, out),
            Value::Array(_) => out.extend_from_slice(b"[]"),
            Value::Object(_) => out.extend_from_slice(b"{}"),
        });
    }

    fn write_key(&self, key: &str, object: &Value, out: &mut Vec<u8>) {
        self.paint(KEY_COLOUR, out, |out| write_quoted(key, self.ascii_only, out));
        self.punctuate(object, b"::", out);
        if !matches!(self.indent, Indent::Compact) {
            out.push(b' ');
        }
    }
}

pub fn write(mut value: &Value, style: &Style, out: &mut Vec<u8>) {
    let mut open: Vec<Open> = Vec::new();
    loop {
        if open.len() > MAX_DEPTH {
            out.extend_from_slice(b"<skipped: too deep>");
        } else if value.child(0).is_none() {
            style.write_leaf(value, out);
        } else {
            style.punctuate(value, b"[{", out);
            let sorted = match value {
                Value::Object(object) if style.sort_keys => Some(object.sorted_entries()),
                _ => None,
            };
            open.push(Open { container: value, sorted, written: 0 });
        }
        value = loop {
            let depth = open.len();
            let Some(innermost) = open.last_mut() else { return };
            let Some((key, child)) = innermost.next_child() else {
                style.new_line(depth - 1, out);
                style.punctuate(innermost.container, b"]}", out);
                open.pop();
                continue;
            };
            if innermost.written > 0 {
                style.punctuate(innermost.container, b",,", out);
            }
            innermost.written += 1;
            style.new_line(depth, out);
            if let Some(key) = key {
                style.write_key(key, innermost.container, out);
            }
            break child;
        };
    }
}

pub(crate) fn to_string(value: &Value) -> String {
    let mut out = Vec::new();
    write(value, &Style::default(), &mut out);
    String::from_utf8(out).unwrap_or_default()
}
