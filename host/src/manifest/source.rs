//! Where a manifest came from, to say where in it a fault is.

use serde::de::DeserializeOwned;
use toml::de::{DeTable, DeValue};
use wardian_capabilities::suggest::suggestion;

use crate::{Error, Result};

/// The keys and indexes that lead to a value.
macro_rules! key {
    ($($step:expr),*) => { [$($step.to_string()),*] };
}
pub(super) use key;

pub(super) enum Source {
    Text(Document),
    /// A program made it, so it has no lines.
    Data,
}

pub(super) struct Document {
    name: String,
    text: String,
}

pub(super) fn from_value<T: DeserializeOwned>(value: serde_json::Value) -> Result<T> {
    serde_json::from_value(value).map_err(|error| Error::Config(reword(&error.to_string())))
}

impl Source {
    pub fn is_text(&self) -> bool {
        matches!(self, Self::Text(_))
    }

    /// An error at the value that `keys` lead to, or as near to it as they get.
    pub fn error(&self, keys: &[String], message: impl Into<String>) -> Error {
        match self {
            Self::Text(document) => document.error_at(document.offset_of(keys), message.into()),
            Self::Data => Error::Config(message.into()),
        }
    }

    pub fn within<T>(&self, keys: &[String], result: Result<T>) -> Result<T> {
        result.map_err(|error| self.error(keys, error.to_string()))
    }
}

impl Document {
    pub fn decode(name: String, bytes: &[u8]) -> Result<Self> {
        let Some(text) = crate::text::decode(bytes) else {
            let valid = bytes.utf8_chunks().next().map(|chunk| chunk.valid()).unwrap_or_default();
            return Err(Self { name, text: valid.into() }
                .error_at(valid.len(), "this is not UTF-8; save the file as UTF-8".into()));
        };
        // Also inside multi-line strings, where TOML would keep them.
        Ok(Self { name, text: text.replace("\r\n", "\n") })
    }

    pub fn deserialize<T: DeserializeOwned>(&self) -> Result<T> {
        toml::from_str(&self.text)
            .map_err(|error| self.error_at(error.span().map_or(0, |span| span.start), reword(error.message())))
    }

    fn offset_of(&self, keys: &[String]) -> usize {
        let document = DeTable::parse(&self.text).ok().map(|table| DeValue::Table(table.into_inner()));
        let (mut value, mut offset) = (document.as_ref(), 0);
        for key in keys {
            let next =
                value.and_then(|value| value.get(key.as_str()).or_else(|| value.get(key.parse::<usize>().ok()?)));
            (value, offset) = (next.map(|next| next.get_ref()), next.map_or(offset, |next| next.span().start));
        }
        offset
    }

    fn error_at(&self, offset: usize, message: String) -> Error {
        let before = &self.text[..self.text.floor_char_boundary(offset)];
        let column = before.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
        Error::Manifest { file: self.name.clone(), line: before.matches('\n').count() + 1, column, message }
    }
}

/// Adds the nearest match to serde's "unknown field `a`, expected one of `b`, `c`".
fn reword(message: &str) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    match quoted.next().filter(|_| message.starts_with("unknown ")) {
        Some(word) => message.replacen("field", "key", 1).replacen("variant", "value", 1) + &suggestion(word, quoted),
        None if message.starts_with("invalid type: map, expected a sequence") => {
            "this is a list of tables: write [[name]], with two brackets".into()
        }
        None => message.replacen("missing field", "missing key", 1),
    }
}
