//! awk's values, and conversions between strings and numbers.
mod array;
pub mod number;
pub mod printf;
mod text;

pub use array::{Array, Key, SharedArray};
pub use text::Text;

#[derive(Clone, Default)]
pub enum Value {
    #[default]
    Unset,
    Number(f64),
    String(Text),
    /// Text from outside the program, which counts as a number if it looks like one.
    Input(Text),
    /// `@/.../`
    Regex(Text),
    Array(SharedArray),
}

impl Value {
    #[inline]
    pub fn to_number(&self) -> f64 {
        match self {
            Value::Number(number) => *number,
            Value::String(text) | Value::Input(text) => number::parse_prefix(text).0,
            _ => 0.0,
        }
    }

    /// The number, if the value compares as one.
    #[inline]
    pub fn numeric(&self) -> Option<f64> {
        match self {
            Value::Unset => Some(0.0),
            Value::Number(number) => Some(*number),
            Value::Input(text) => number::parse_whole(text),
            _ => None,
        }
    }

    pub fn is_true(&self) -> bool {
        self.numeric().map_or_else(|| self.as_text().is_some_and(|text| !text.is_empty()), |number| number != 0.0)
    }

    #[inline]
    pub fn as_text(&self) -> Option<&Text> {
        match self {
            Value::String(text) | Value::Input(text) | Value::Regex(text) => Some(text),
            _ => None,
        }
    }

    /// `format` is for numbers that are not integers.
    #[inline]
    pub fn write(&self, format: &[u8], out: &mut Vec<u8>) {
        match self {
            Value::Number(number) => number::write(*number, format, out),
            other => out.extend_from_slice(other.as_text().map_or(&[], |text| text)),
        }
    }

    #[inline]
    pub fn into_text(self, format: &[u8]) -> Text {
        match self {
            Value::String(text) | Value::Input(text) | Value::Regex(text) => text,
            Value::Number(number) => {
                let mut digits = Vec::new();
                number::write(number, format, &mut digits);
                digits.into()
            }
            _ => Text::default(),
        }
    }

    /// The same value, fit to be kept for long.
    #[inline]
    pub fn compacted(self) -> Value {
        match self {
            Value::String(text) => Value::String(text.compacted()),
            Value::Input(text) => Value::Input(text.compacted()),
            other => other,
        }
    }

    pub fn string(text: impl Into<Text>) -> Value {
        Value::String(text.into())
    }
}

impl From<f64> for Value {
    fn from(number: f64) -> Value {
        Value::Number(number)
    }
}

impl From<usize> for Value {
    fn from(count: usize) -> Value {
        Value::Number(count as f64)
    }
}

impl From<bool> for Value {
    fn from(truth: bool) -> Value {
        Value::Number(u8::from(truth).into())
    }
}
