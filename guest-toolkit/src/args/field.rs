//! The types that a declared field may have.

use bstr::{BString, ByteSlice};

use crate::quote;

/// A value read from one argument. The error is the whole message, such as `invalid width: 'x'`.
pub trait FromArg: Sized {
    fn from_arg(value: &[u8]) -> Result<Self, String>;

    /// Only for types that keep where on the command line they stood.
    fn from_arg_at(_position: usize, value: &[u8]) -> Result<Self, String> {
        Self::from_arg(value)
    }
}

/// Where a flag was last given, to settle which of several wins: a later mark is greater.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mark(usize);

impl Mark {
    pub fn is_set(self) -> bool {
        self.0 > 0
    }

    /// The choice whose flag came last, if any was given.
    pub fn last<T>(choices: impl IntoIterator<Item = (Self, T)>) -> Option<T> {
        choices.into_iter().filter(|(mark, _)| mark.is_set()).max_by_key(|(mark, _)| *mark).map(|(_, choice)| choice)
    }
}

/// A value and where it stood, for options whose order matters.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Placed<T> {
    pub mark: Mark,
    pub value: T,
}

impl FromArg for Mark {
    fn from_arg(value: &[u8]) -> Result<Self, String> {
        Self::from_arg_at(1, value)
    }

    fn from_arg_at(position: usize, _: &[u8]) -> Result<Self, String> {
        Ok(Self(position))
    }
}

impl<T: FromArg> FromArg for Placed<T> {
    fn from_arg(value: &[u8]) -> Result<Self, String> {
        Self::from_arg_at(1, value)
    }

    fn from_arg_at(position: usize, value: &[u8]) -> Result<Self, String> {
        Ok(Self { mark: Mark(position), value: T::from_arg(value)? })
    }
}

impl FromArg for bool {
    fn from_arg(_: &[u8]) -> Result<Self, String> {
        Ok(true)
    }
}

impl FromArg for BString {
    fn from_arg(value: &[u8]) -> Result<Self, String> {
        Ok(value.into())
    }
}

impl FromArg for String {
    fn from_arg(value: &[u8]) -> Result<Self, String> {
        value.to_str().map(Self::from).map_err(|_| format!("{} is not valid UTF-8", quote(value)))
    }
}

macro_rules! numbers {
    ($($number:ty)*) => {$(
        impl FromArg for $number {
            fn from_arg(value: &[u8]) -> Result<Self, String> {
                let number = value.to_str().ok().and_then(|text| text.trim_start().parse().ok());
                number.ok_or_else(|| format!("invalid number: {}", quote(value)))
            }
        }
    )*};
}

numbers!(u32 u64 usize i32 i64 f64);

/// Reads one of several words, or an unambiguous start of one, for the option named `option`.
pub fn choose<T: Copy>(option: &str, value: &[u8], choices: &[(&str, T)]) -> Result<T, String> {
    let exact = choices.iter().find(|(word, _)| word.as_bytes() == value);
    let mut started = choices.iter().filter(|(word, _)| word.as_bytes().starts_with(value));
    let unique = started.next().filter(|_| started.next().is_none());
    exact.or(unique).map(|&(_, choice)| choice).ok_or_else(|| {
        let words: Vec<_> = choices.iter().map(|&(word, _)| word).collect();
        format!("invalid argument {} for '{option}'\nValid arguments are: {}", quote(value), words.join(", "))
    })
}

/// How a field takes in each value that it is given.
pub trait Field {
    fn set(&mut self, position: usize, value: &[u8]) -> Result<(), String>;
}

impl<T: FromArg> Field for T {
    fn set(&mut self, position: usize, value: &[u8]) -> Result<(), String> {
        T::from_arg_at(position, value).map(|value| *self = value)
    }
}

impl<T: FromArg> Field for Option<T> {
    fn set(&mut self, position: usize, value: &[u8]) -> Result<(), String> {
        T::from_arg_at(position, value).map(|value| *self = Some(value))
    }
}

impl<T: FromArg> Field for Vec<T> {
    fn set(&mut self, position: usize, value: &[u8]) -> Result<(), String> {
        T::from_arg_at(position, value).map(|value| self.push(value))
    }
}
