//! What a run was under, and must be under again to go on.

use std::fmt;

use serde::{Deserialize, Serialize};
use wardian_protocol::mount::Mode;

use crate::setup::Setup;
use crate::{Clock, Policy};

/// Snapshots store these as JSON.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Condition {
    /// A token or a narrowing, by its name in the ledger.
    Grants(String),
    Mount {
        mode: Mode,
        path: String,
    },
    /// A label that is declared, whether or not it is on.
    Label(String),
    Audit,
    Jail,
    ClockOff,
    StdoutOff,
    StderrOff,
}

impl fmt::Display for Condition {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Grants(name) => write!(formatter, "the grants of {name}"),
            Self::Mount { mode: Mode::ReadOnly, path } => write!(formatter, "the ro mount at {path}"),
            Self::Mount { mode: Mode::ReadWrite, path } => write!(formatter, "the rw mount at {path}"),
            Self::Mount { mode: Mode::Overlay, path } => write!(formatter, "the overlay mount at {path}"),
            Self::Label(name) => write!(formatter, "the label {name:?} declared"),
            Self::Audit => formatter.write_str("an audit log"),
            Self::Jail => formatter.write_str("the jail"),
            Self::ClockOff => formatter.write_str("the clock switched off"),
            Self::StdoutOff => formatter.write_str("standard output switched off"),
            Self::StderrOff => formatter.write_str("standard error switched off"),
        }
    }
}

impl Condition {
    pub(super) fn all_of(setup: &Setup, policy: &Policy) -> Vec<Self> {
        let Setup { guest_settings, audit, engine, system, .. } = setup;
        let grants = policy.restrictions().map(|name| Self::Grants(name.into()));
        let mounts = guest_settings.mounts.iter();
        let mounts = mounts.map(|it| Self::Mount { mode: it.mode, path: String::from_utf8_lossy(&it.path).into() });
        let switches = [
            (audit.is_some(), Self::Audit),
            (engine.is_jailed(), Self::Jail),
            (system.clock == Clock::Off, Self::ClockOff),
            (!system.stdout, Self::StdoutOff),
            (!system.stderr, Self::StderrOff),
        ];
        let labels = setup.sources.names.iter().cloned().map(Self::Label);
        grants
            .chain(mounts)
            .chain(labels)
            .chain(switches.into_iter().filter_map(|(holds, it)| holds.then_some(it)))
            .collect()
    }

    pub fn unmet(&self) -> crate::Error {
        crate::Error::Config(format!("the waiting run needs {self}; give the options that it ran with"))
    }

    /// Format 1 has each as a phrase.
    fn from_phrase(phrase: &str) -> Option<Self> {
        let modes = [("ReadOnly", Mode::ReadOnly), ("ReadWrite", Mode::ReadWrite), ("Overlay", Mode::Overlay)];
        let mount = modes.into_iter().find_map(|(name, mode)| {
            Some(Self::Mount { mode, path: phrase.strip_prefix(&format!("the {name} mount at "))?.into() })
        });
        let grants = phrase.strip_prefix("the grants of ").map(|name| Self::Grants(name.into()));
        mount.or(grants).or((phrase == "an audit log").then_some(Self::Audit))
    }
}

pub(super) fn read_stored<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Vec<Condition>, D::Error> {
    let read = |stored: serde_json::Value| match stored.as_str().and_then(Condition::from_phrase) {
        Some(condition) => Ok(condition),
        None => serde_json::from_value(stored).map_err(serde::de::Error::custom),
    };
    Vec::deserialize(deserializer)?.into_iter().map(read).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_phrases_of_format_1_are_read() {
        let stored =
            serde_json::json!(["the grants of token:ab", "the ReadWrite mount at /a b", "an audit log", "jail"]);
        let mount = Condition::Mount { mode: Mode::ReadWrite, path: "/a b".into() };
        let expected = [Condition::Grants("token:ab".into()), mount, Condition::Audit, Condition::Jail];
        assert_eq!(read_stored(stored).unwrap(), expected);
        assert!(read_stored(serde_json::json!(["something newer"])).is_err());
    }
}
