//! The library's errors, as the data that `node/src/errors.ts` makes its classes from.

use std::fmt::Display;

use serde_json::{Value, json};
use wardian::Error;
use wardian::capabilities::{InvalidRule, LedgerError, TokenError};

use crate::port::Parcel;

pub type Result<T> = std::result::Result<T, Fault>;

/// Its JSON has a `kind`, a `message`, and what else that kind carries.
pub struct Fault(pub Parcel);

impl Fault {
    pub fn new(kind: &str, message: impl Display) -> Self {
        Self(json!({ "kind": kind, "message": message.to_string() }).into())
    }

    pub fn config(message: impl Display) -> Self {
        Self::new("config", message)
    }

    pub fn ledger(error: LedgerError) -> Self {
        Self::new("storage", format_args!("the ledger cannot be reached: {error}"))
    }

    fn with(mut self, key: &str, value: Value) -> Self {
        self.0.json[key] = value;
        self
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        let message = error.to_string();
        let of_file = |kind| Self::new("file", &message).with("code", crate::file_system::code_of(kind).into());
        match error {
            Error::Config(_) | Error::Rule(_) | Error::Manifest { .. } => Self::config(message),
            Error::File { kind, .. } => of_file(kind),
            Error::Io(_, cause) => of_file(cause.kind()),
            Error::Waiting | Error::NotWaiting(_) => Self::new("waiting", message),
            Error::Stored(_) => Self::new("storage", message),
            Error::Busy(_) => Self::new("busy", message),
            Error::Conflict(found) => {
                Self::new("conflict", message).with("paths", found.iter().map(|it| it.0.to_string_lossy()).collect())
            }
            Error::Unsaved { output, .. } => {
                let Parcel { json, bytes } = crate::run::outcome(*output);
                Self(Parcel { bytes, ..Self::new("storage", message).with("result", json).0 })
            }
            _ => Self::new("engine", message),
        }
    }
}

impl From<InvalidRule> for Fault {
    fn from(error: InvalidRule) -> Self {
        Self::config(error)
    }
}

impl From<TokenError> for Fault {
    fn from(error: TokenError) -> Self {
        Self::new("token", error)
    }
}

impl From<Fault> for napi::Error {
    fn from(fault: Fault) -> Self {
        Self::from_reason(fault.0.json.to_string())
    }
}
