//! A sandbox that is saved after each run, and whose effects are recorded before they happen.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::SystemTime;

use super::growth::Growth;
use super::record::{self, Record};
use super::{Store, chunks};
use crate::outcome::standing_effects;
use crate::run::Intents;
use crate::sandbox::{max_saved_size, memory_to_open};
use crate::state::{BlobSource, Blobs, Saved};
use crate::system::entropy;
use crate::threads::block_on;
use crate::{Effect, EffectOutcome, Error, Output, Result, Sandbox, SandboxBuilder, Script, hex};

/// Files that have been read may stay in memory from run to run, in up to one part in this many of the limit.
const CACHE_SHARE: u64 = 16;

/// A stored sandbox. No other process can open it until this is dropped or [released](Session::release).
pub struct Session {
    sandbox: Sandbox,
    store: Store,
    /// What its sandbox reads files from, unless the embedder has put another in its place.
    source: Arc<dyn BlobSource>,
    name: String,
    record: Record,
    growth: Growth,
    /// How much memory its guest would have if it were opened anew.
    needed_memory: u64,
    /// When the record that the store has was saved.
    stored_at: SystemTime,
    claim: Option<Box<dyn Send>>,
    /// The process that has the claim. A child made by `fork` does not.
    owner: u32,
}

impl Session {
    pub(super) fn open(store: &Store, name: &str, builder: &SandboxBuilder) -> Result<Self> {
        Self::open_claimed(store, name, builder, store.claim(name)?)
    }

    fn open_claimed(store: &Store, name: &str, builder: &SandboxBuilder, claim: Box<dyn Send>) -> Result<Self> {
        let family = hex(&entropy::<16>()?);
        let (record, saved) = store.transact(|store| {
            let mut record = Record::read(store, name)?.unwrap_or_else(|| Record::new(family.clone()));
            let unsaved = record::unsaved_effects(store, name)?;
            record.must_stop |= !unsaved.is_empty();
            record.interrupted.extend(unsaved);
            let mut room = max_saved_size(&builder.limits);
            let parts =
                record.parts.iter().map(|(part, pieces)| Ok((part.clone(), chunks::join(store, pieces, &mut room)?)));
            Ok((record.clone(), Saved(parts.collect::<Result<_>>()?)))
        })?;
        let ledger = store.session_ledger(&record.family, builder.given_ledger());
        let builder = store.files.iter().fold(builder.clone().ledger(ledger), SandboxBuilder::protect);
        let mut sandbox = builder.build_as(name)?;
        let source: Arc<dyn BlobSource> = Arc::new(store.clone());
        sandbox.state.blobs = Blobs::open(source.clone(), record.root()?)?;
        if !saved.0.is_empty() {
            sandbox = builder.load(sandbox, saved)?;
        }
        // A copy of another session has that one's name in its header.
        sandbox.monitor.subject.session = name.into();
        let owner = std::process::id();
        let (growth, stored_at) = (Growth::of(&sandbox), record.saved);
        let mut session = Self {
            needed_memory: sandbox.state.memory_size(),
            sandbox,
            store: store.clone(),
            source,
            name: name.into(),
            record,
            growth,
            stored_at,
            claim: Some(claim),
            owner,
        };
        session.recover()?;
        Ok(session)
    }

    fn recover(&mut self) -> Result<()> {
        if std::mem::take(&mut self.record.is_new_fork) {
            self.sandbox.diverge(&self.name);
        }
        if std::mem::take(&mut self.record.must_stop) && self.sandbox.is_suspended() {
            // Going on from here once more would repeat the calls that came after it.
            let earlier = self.sandbox.abort()?.effects;
            self.record.interrupted.splice(..0, earlier);
            return self.save();
        }
        self.write_record(&[])
    }

    /// Lets other processes open it, and keeps the sandbox in memory. Call [`Session::reclaim`] before using it again.
    pub fn release(&mut self) {
        self.claim = None;
    }

    /// Takes it back. If another process has changed it meanwhile, it is opened anew with `builder`.
    pub fn reclaim(&mut self, builder: &SandboxBuilder) -> Result<()> {
        if self.claim.is_some() {
            return Ok(());
        }
        let (name, claim) = (&self.name, self.store.claim(&self.name)?);
        let (stored, unsaved) =
            self.store.transact(|store| Ok((Record::read(store, name)?, record::unsaved_effects(store, name)?)))?;
        let has_failed_to_save = self.record.saved != self.stored_at;
        let is_untouched =
            |stored: Record| stored.saved == self.stored_at && (unsaved.is_empty() || has_failed_to_save);
        if stored.is_some_and(is_untouched) {
            self.claim = Some(claim);
        } else {
            *self = Self::open_claimed(&self.store, name, builder, claim)?;
        }
        Ok(())
    }

    fn require_claim(&self) -> Result<()> {
        require_owner(self.owner, &self.name)?;
        let released = || Error::Config(format!("session {:?} has been released; reclaim it first", self.name));
        self.claim.as_ref().map(drop).ok_or_else(released)
    }

    /// Its name in the store.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The sandbox. Call [`Session::save`] after changing it.
    pub fn sandbox(&mut self) -> &mut Sandbox {
        self.free_memory();
        &mut self.sandbox
    }

    /// Keeps what earlier runs have read or freed from counting against the memory limit.
    fn free_memory(&mut self) {
        let allowed = self.needed_memory + self.sandbox.limits().memory / CACHE_SHARE;
        if self.sandbox.state.memory_size() <= allowed || self.sandbox.is_suspended() || self.require_claim().is_err() {
            return;
        }
        if let Err(error) = self.sandbox.shrink() {
            tracing::warn!(target: "wardian", %error, "a session's memory cannot be freed");
        }
        self.needed_memory = self.sandbox.state.memory_size();
    }

    /// What a run did before its process died. That run's changes to the sandbox since it was last
    /// saved are lost, and none of this is repeated. It is forgotten once a later run has been saved.
    pub fn interrupted(&self) -> &[Effect] {
        &self.record.interrupted
    }

    /// [`Session::interrupted`] as a message for a model, or nothing.
    pub fn interruption_notice(&self) -> String {
        match self.interrupted() {
            [] => String::new(),
            effects => format!(
                "wardian: an earlier run of this session did not finish\n{}",
                standing_effects(effects, effects.len() as u64)
            ),
        }
    }

    /// Runs a script, or with [`Script::resume`] goes on under the answers recorded so far, and saves.
    /// If only that fails, [`Error::Unsaved`] has the output.
    pub fn run(&mut self, script: impl Into<Script>) -> Result<Output> {
        block_on(self.run_async(script.into()))
    }

    /// Like [`Session::run`]. Writing to the store blocks the thread briefly.
    pub async fn run_async(&mut self, script: Script) -> Result<Output> {
        self.require_claim()?;
        self.free_memory();
        if self.sandbox.is_suspended() {
            for (call, answer) in self.store.answers(&self.name)? {
                // It may have been answered in this process too, and then that stands.
                let _ = self.sandbox.answer(&call, answer);
            }
        }
        let output = self.sandbox.run_async(script).await?;
        self.record.interrupted.clear();
        match self.save() {
            Ok(()) => Ok(output),
            Err(cause) => Err(Error::Unsaved { output: output.into(), cause: cause.into() }),
        }
    }

    /// Makes its state durable.
    pub fn save(&mut self) -> Result<()> {
        self.require_claim()?;
        self.record.saved = SystemTime::now();
        let blobs = &mut self.sandbox.state.blobs;
        if !blobs.source.as_ref().is_some_and(|source| Arc::ptr_eq(source, &self.source)) {
            *blobs = blobs.detached()?;
            blobs.source = Some(self.source.clone());
        }
        let saved = self.sandbox.save_parts(None, true)?;
        if let Some(portable) = saved.0.get("portable") {
            self.needed_memory = memory_to_open(portable);
        }
        let pieces = split_into(&mut self.record, &saved, &self.sandbox.state.blobs);
        self.record.waiting = self.sandbox.waiting();
        self.record.needs_jail = self.sandbox.is_suspended() && self.sandbox.setup.engine.is_jailed();
        self.record.format = record::FORMAT;
        self.write_record(&pieces)
    }

    fn write_record(&mut self, pieces: &[(String, &[u8])]) -> Result<()> {
        let (name, record, blobs) = (&self.name, &self.record, &mut self.sandbox.state.blobs);
        let (freed, totals) = self.store.transact(|store| {
            pieces.iter().try_for_each(|(name, piece)| chunks::put(store, name, piece))?;
            let freed = record.write_with(store, name, &blobs.in_memory)?;
            if record.waiting.is_empty() {
                record::clear(store, &format!("answer/{name}/"))?;
            }
            record::clear(store, &format!("intent/{name}/"))?;
            Ok((freed, self.growth.add_to(store, &record.family)?))
        })?;
        blobs.set_saved(&freed);
        self.growth.adopt(totals);
        self.stored_at = record.saved;
        let (store, session) = (self.store.clone(), name.clone());
        let intents = StoredIntents { store, session, owner: self.owner, begun: 0, unfinished: HashMap::new() };
        self.sandbox.calls.intents = Some(Box::new(intents));
        Ok(())
    }
}

fn require_owner(owner: u32, name: &str) -> Result<()> {
    if owner == std::process::id() { Ok(()) } else { Err(Error::Busy(name.into())) }
}

/// Makes `record` name the root of `blobs` and the pieces of `saved`, and gives those pieces.
fn split_into<'a>(record: &mut Record, saved: &'a Saved, blobs: &Blobs) -> Vec<(String, &'a [u8])> {
    let split: Vec<_> = saved.0.iter().map(|(part, data)| (part, chunks::split(data))).collect();
    let names = |pieces: &[(String, &[u8])]| pieces.iter().map(|(name, _)| name.clone()).collect();
    record.parts = split.iter().map(|(part, pieces)| ((*part).clone(), names(pieces))).collect();
    record.bytes = saved.0.values().map(|data| data.len() as u64).sum();
    record.files = blobs.root.map(|root| hex(&root.name.0));
    record.bytes += blobs.root.map_or(0, |root| root.bytes);
    split.into_iter().flat_map(|(_, pieces)| pieces).collect()
}

pub(super) fn keep(store: &Store, name: &str, sandbox: &mut Sandbox) -> Result<()> {
    let _claim = store.claim(name)?;
    let (saved, blobs) = sandbox.looking(|sandbox| {
        let saved = sandbox.save_parts(None, sandbox.state.blobs.root.is_some())?;
        Ok((saved, sandbox.state.blobs.clone().detached()?))
    })?;
    let mut record = Record::new(hex(&entropy::<16>()?));
    let pieces = split_into(&mut record, &saved, &blobs);
    store.transact(|store| {
        if Record::read(store, name)?.is_some() {
            return Err(Error::Stored(format!("there is already a session {name:?}")));
        }
        pieces.iter().try_for_each(|(name, piece)| chunks::put(store, name, piece))?;
        record.write_with(store, name, &blobs.in_memory).map(drop)
    })
}

struct StoredIntents {
    store: Store,
    session: String,
    owner: u32,
    begun: u64,
    unfinished: HashMap<String, (String, Effect)>,
}

impl Intents for StoredIntents {
    fn begin(&mut self, effect: &Effect) -> Result<()> {
        require_owner(self.owner, &self.session)?;
        self.begun += 1;
        let key = record::intent_key(&self.session, self.begun);
        self.store.transact(|store| record::put_json(store, &key, effect))?;
        self.unfinished.insert(effect.id.clone(), (key, effect.clone()));
        Ok(())
    }

    fn finish(&mut self, id: &str, outcome: EffectOutcome) {
        if let Some((key, effect)) = self.unfinished.remove(id) {
            let effect = Effect { outcome, ..effect };
            // If this fails it stays "outcome unknown", which is the safe thing to believe.
            let _ = self.store.transact(|store| record::put_json(store, &key, &effect));
        }
    }
}

impl std::fmt::Debug for Session {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Session").field("name", &self.name).finish_non_exhaustive()
    }
}
