//! What a store keeps for each session. `docs/formats.md` lists the keys.

use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use wardian_protocol::blob::Name;

use super::{Transaction, blobs, chunks, failed};
use crate::state::{Packed, Saved, lost_blob};
use crate::{Effect, Error, HeldLabel, Result, WaitingCall};

pub(super) const FORMAT: u32 = 2;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Record {
    pub format: u32,
    /// Shared with its forks; names its accounts in the ledger.
    pub family: String,
    pub saved: SystemTime,
    pub bytes: u64,
    /// The pieces of each part of the saved sandbox. Empty until it has been saved.
    pub parts: BTreeMap<String, Vec<String>>,
    pub waiting: Vec<WaitingCall>,
    /// Effects of a run that was never saved, which no later run has reported yet.
    pub interrupted: Vec<Effect>,
    /// Its suspended run has gone on from here before, so it must not again.
    pub must_stop: bool,
    pub is_new_fork: bool,
    #[serde(default)]
    pub needs_jail: bool,
    /// The root of the blobs that its files are in, in hex. Without one, they are all in `parts`.
    #[serde(default)]
    pub files: Option<String>,
}

pub(super) fn get_json<T: DeserializeOwned>(store: &mut dyn Transaction, key: &str) -> Result<Option<T>> {
    let value = store.get(key).map_err(failed)?.map(|json| serde_json::from_slice(&json));
    value
        .transpose()
        .map_err(|error| Error::Stored(format!("the store is damaged, or from a newer release, at {key}: {error}")))
}

pub(super) fn put_json(store: &mut dyn Transaction, key: &str, value: &impl Serialize) -> Result<()> {
    store.set(key, Some(&serde_json::to_vec(value).map_err(Error::engine)?)).map_err(failed)
}

pub(super) fn answer_key(session: &str, call: &str) -> String {
    format!("answer/{session}/{call}")
}

pub(super) fn intent_key(session: &str, number: u64) -> String {
    format!("intent/{session}/{number:016}")
}

pub(super) fn names(store: &mut dyn Transaction) -> Result<Vec<String>> {
    Ok(store
        .keys("session/")
        .map_err(failed)?
        .iter()
        .filter_map(|key| key.strip_prefix("session/"))
        .map(String::from)
        .collect())
}

pub(super) fn unsaved_effects(store: &mut dyn Transaction, name: &str) -> Result<Vec<Effect>> {
    let keys = store.keys(&format!("intent/{name}/")).map_err(failed)?;
    keys.iter().filter_map(|key| get_json(store, key).transpose()).collect()
}

pub(super) fn clear(store: &mut dyn Transaction, prefix: &str) -> Result<()> {
    store.keys(prefix).and_then(|keys| keys.iter().try_for_each(|key| store.set(key, None))).map_err(failed)
}

pub(super) fn remove(store: &mut dyn Transaction, name: &str) -> Result<()> {
    let record = Record::require(store, name)?;
    chunks::recount(store, &record.pieces(), &BTreeSet::new())?;
    blobs::replace_root(store, record.root()?, None, &Packed::new())?;
    clear(store, &format!("intent/{name}/"))?;
    clear(store, &format!("answer/{name}/"))?;
    let family = format!("family/{}/", record.family);
    store
        .set(&format!("session/{name}"), None)
        .and_then(|()| store.set(&format!("{family}{name}"), None))
        .map_err(failed)?;
    if store.keys(&family).map_err(failed)?.is_empty() {
        clear(store, &format!("ledger/{}/", record.family))?;
    }
    Ok(())
}

impl Record {
    pub fn new(family: String) -> Self {
        let (bytes, parts, waiting, interrupted, must_stop, is_new_fork) = Default::default();
        Self {
            format: FORMAT,
            family,
            saved: SystemTime::now(),
            bytes,
            parts,
            waiting,
            interrupted,
            must_stop,
            is_new_fork,
            needs_jail: false,
            files: None,
        }
    }

    pub fn read(store: &mut dyn Transaction, name: &str) -> Result<Option<Self>> {
        match get_json::<Self>(store, &format!("session/{name}"))? {
            Some(Self { format, .. }) if format > FORMAT => Err(Error::Stored(format!(
                "session {name:?} has format {format}, and this release knows up to {FORMAT}; upgrade Wardian"
            ))),
            record => Ok(record),
        }
    }

    pub fn require(store: &mut dyn Transaction, name: &str) -> Result<Self> {
        Self::read(store, name)?.ok_or_else(|| Error::Stored(format!("there is no session {name:?}")))
    }

    /// Its pieces and blobs must be in the store already.
    pub fn write(&self, store: &mut dyn Transaction, name: &str) -> Result<()> {
        self.write_with(store, name, &Packed::new()).map(drop)
    }

    /// Its blobs may also be among `unsaved`. Names those that this has deleted.
    pub fn write_with(&self, store: &mut dyn Transaction, name: &str, unsaved: &Packed) -> Result<Vec<Name>> {
        let earlier = Self::read(store, name)?;
        chunks::recount(store, &earlier.as_ref().map(Self::pieces).unwrap_or_default(), &self.pieces())?;
        put_json(store, &format!("family/{}/{name}", self.family), &())?;
        put_json(store, &format!("session/{name}"), self)?;
        blobs::replace_root(store, earlier.map_or(Ok(None), |earlier| earlier.root())?, self.root()?, unsaved)
    }

    /// The last save knows where each came from, and the ledger has any that came since.
    pub fn labels(&self, store: &mut dyn Transaction) -> Result<Vec<HeldLabel>> {
        let (pieces, mut room) = (self.parts.get("header").map_or(&[][..], Vec::as_slice), u64::MAX);
        let header =
            chunks::join(store, pieces, &mut room).and_then(|json| Saved([("header".into(), json)].into()).header());
        let mut labels = match header {
            Ok(header) => header.labels,
            // One that is damaged, or has never been saved, can still be listed.
            Err(Error::Stored(_)) => Default::default(),
            Err(error) => return Err(error),
        };
        let ledger = format!("ledger/{}/", self.family);
        let accounts = store.keys(&format!("{ledger}label/")).map_err(failed)?;
        accounts.iter().filter_map(|key| key.strip_prefix(&ledger)).for_each(|account| labels.note_account(account));
        Ok(labels.held().into())
    }

    pub fn root(&self) -> Result<Option<Name>> {
        let parse = |hex| blake3::Hash::from_hex(hex).map(|hash| Name(hash.into())).map_err(|_| lost_blob());
        self.files.as_ref().map(parse).transpose()
    }

    fn pieces(&self) -> BTreeSet<&String> {
        self.parts.values().flatten().collect()
    }
}
