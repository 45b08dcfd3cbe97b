//! A sandbox as a value: fork, snapshot and restore.
//!
//! A snapshot holds no grants and no spending, so old or forged bytes gain no authority. It is
//! outside data: one that is damaged is refused whole.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use wardian_capabilities::Charge;
use wardian_protocol::Event;

use super::{Sandbox, SandboxBuilder};
use crate::instance::Link;
use crate::labels::Labels;
use crate::run::{Condition, Input, Paused, Progress};
use crate::state::{Blobs, GuestState, Saved, damaged};
use crate::system::{Clocks, Seeds};
use crate::threads::block_on;
use crate::{Error, Limits, Policy, Result, container, lock};

const MAGIC: &[u8; 8] = b"WARDSNAP";

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Header {
    /// The account that its ledger has, if it has budgets or waiting calls.
    ledger_mark: Option<String>,
    monotonic: Duration,
    /// How many seeds it had drawn, so that a seeded stream goes on where it was.
    seeds_drawn: u64,
    pub suspended: Option<Suspended>,
    /// For the audit log. Format 1 has neither this nor labels.
    #[serde(default)]
    session: Option<String>,
    #[serde(default)]
    pub labels: Labels,
}

impl Header {
    /// False for counts that no run could reach, and that going on would overflow.
    fn has_room_to_count(&self) -> bool {
        let counts = self.suspended.iter().flat_map(|Suspended { progress, .. }| {
            let Progress { elapsed, usage, effects, .. } = progress;
            [elapsed.as_secs(), usage.compute.as_secs(), usage.output, usage.tool_calls, usage.requests, effects.total]
        });
        counts.chain([self.monotonic.as_secs()]).all(|count| count < 1 << 62)
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Suspended {
    pub progress: Progress,
    stdin_is_whole: bool,
}

impl Saved {
    pub fn header(&self) -> Result<Header> {
        let header = self.0.get("header").and_then(|json| serde_json::from_slice(json).ok());
        header.filter(Header::has_room_to_count).ok_or_else(|| damaged("header"))
    }
}

/// The most that a sandbox under these limits could have saved.
pub(crate) fn max_saved_size(limits: &Limits) -> u64 {
    let files = limits.file_bytes.max(256 << 20);
    limits.memory.saturating_mul(4).saturating_add(limits.journal.saturating_mul(2)).saturating_add(files)
}

/// About the most that a new guest needs to load `portable`.
#[cfg(feature = "store")]
pub(crate) fn memory_to_open(portable: &[u8]) -> u64 {
    (8 << 20) + 8 * portable.len() as u64
}

impl Sandbox {
    /// A copy with its own files and random stream. It shares this sandbox's budgets, so forking multiplies no authority.
    ///
    /// A copy of a stored session's sandbox has all its files in memory, and so outlives the session.
    pub fn fork(&mut self) -> Result<Self> {
        let mut fork = self.brief_fork()?;
        fork.state.blobs = self.state.blobs.detached()?;
        Ok(fork)
    }

    /// A copy that can read its stored files only until this sandbox is next saved.
    pub(super) fn brief_fork(&mut self) -> Result<Self> {
        self.finish_kept_programs()?;
        let state = self.state.fork(&self.setup, self.paused.is_some())?;
        let mut fork = Self::assemble(
            self.setup.clone(),
            self.policy.clone(),
            state,
            self.labels.clone(),
            self.monitor.subject.clone(),
        )?;
        fork.own_setup = self.own_setup.clone();
        fork.mounts.inherit(&self.mounts);
        if let Some(paused) = &mut self.paused {
            let (unread, is_whole) = paused.stdin.unread(self.setup.engine.ticker()?);
            fork.paused = Some(Paused {
                progress: paused.progress.clone(),
                stdin: Input::from_saved(unread, is_whole),
                is_forked: true,
            });
        }
        Ok(fork)
    }

    /// Like [`Sandbox::fork`], under other grants, such as a narrowing of this sandbox's.
    pub fn fork_with(&mut self, policy: &Policy) -> Result<Self> {
        // Under another ledger, its waiting calls could be approved once more.
        if self.paused.is_some() && !Arc::ptr_eq(policy.ledger(), self.policy.ledger()) {
            return Err(Error::Waiting);
        }
        self.setup.sources.require_known(policy.barring_labels())?;
        self.labels()?;
        let mut fork = Self { policy: policy.clone(), ..self.fork()? };
        fork.take_on_labels(Labels::default(), self.labels.clone()).map(|()| fork)
    }

    /// Gives a sandbox that was copied in a store a random stream of its own.
    #[cfg(feature = "store")]
    pub(crate) fn diverge(&mut self, name: &str) {
        let distance = blake3::hash(name.as_bytes()).as_bytes().first_chunk().copied().unwrap_or_default();
        let drawn = &mut lock(&self.state.link).seeds.drawn;
        *drawn = drawn.wrapping_add(u64::from_le_bytes(distance));
        self.paused.iter_mut().for_each(|paused| paused.is_forked = true);
    }

    /// Its files, variables and any suspended run, for [`SandboxBuilder::restore`] in this or any
    /// later release. Its tools, grants and spending are not included.
    pub fn snapshot(&mut self) -> Result<Vec<u8>> {
        let ledger_mark = (self.is_suspended() || self.keeps_accounts()).then(|| format!("snapshot/{}", self.id()));
        let marks = Vec::from_iter(ledger_mark.iter().map(|account| Charge::new(account.clone(), 1, 1)));
        self.policy.ledger().charge(&marks, SystemTime::now()).map_err(ledger_failed)?;
        Ok(container::pack(MAGIC, &self.save(ledger_mark)?.0, self.setup.snapshot_key.as_ref()))
    }

    /// All of it, for a snapshot.
    pub(super) fn save(&mut self, ledger_mark: Option<String>) -> Result<Saved> {
        // Files that are in blobs stay there, since together they may not fit in the guest's memory.
        let uses_blobs = self.state.blobs.root.is_some();
        let mut saved = self.save_parts(ledger_mark, uses_blobs)?;
        if uses_blobs {
            saved.0.extend(self.state.blobs.to_bytes()?.map(|blobs| ("blobs".into(), blobs)));
        }
        Ok(saved)
    }

    /// All but the tree of blobs, which a suspended run needs in any case, and an idle sandbox if it `uses_blobs`.
    /// A session needs no `ledger_mark`, since its record names its ledger.
    pub(crate) fn save_parts(&mut self, ledger_mark: Option<String>, uses_blobs: bool) -> Result<Saved> {
        let (mut saved, mut suspended) = (Saved::default(), None);
        if let Some(paused) = &mut self.paused {
            let (now, before) = self.state.checkpoints(true)?;
            let (unread, stdin_is_whole) = paused.stdin.unread(self.setup.engine.ticker()?);
            saved.put_checkpoint("now", now);
            saved.put_checkpoint("before", before.unwrap_or_default());
            saved.put("stdin", unread);
            saved.put("guest", self.state.guest.wasm.to_vec());
            saved.put_programs(&self.state.programs);
            suspended = Some(Suspended { progress: paused.progress.clone(), stdin_is_whole });
        } else {
            saved.put("portable", block_on(self.export(uses_blobs))?);
        }
        saved.0.extend(self.mounts.save().map(|histories| ("bases".into(), histories)));
        self.labels()?;
        let (session, labels) = (Some(self.monitor.subject.session.clone()), self.labels.clone());
        let Link { clocks, seeds, .. } = &*lock(&self.state.link);
        let header =
            Header { ledger_mark, monotonic: clocks.monotonic(), seeds_drawn: seeds.drawn, suspended, session, labels };
        saved.put("header", serde_json::to_vec(&header).map_err(Error::engine)?);
        Ok(saved)
    }

    async fn export(&mut self, uses_blobs: bool) -> Result<Vec<u8>> {
        self.state.blobs.begin_export(uses_blobs);
        let exported = self.command(Event::Export, Vec::new()).await;
        self.state.blobs.end_export(matches!(exported, Ok(Ok(_))))?;
        exported?.map_err(|why| Error::Stored(format!("the sandbox cannot be saved: {why}")))
    }

    async fn import(&mut self, portable: Vec<u8>) -> Result<()> {
        let imported = self.command(Event::Import, portable).await?;
        imported.map(drop).map_err(|why| Error::Stored(format!("the saved sandbox cannot be opened: {why}")))
    }

    /// After a run that was saved by another release has ended.
    pub(super) async fn move_to_current_guest(&mut self) -> Result<()> {
        let portable = self.export(self.state.blobs.root.is_some()).await?;
        self.move_to_new_guest(portable).await
    }

    /// Gives back the memory of an idle guest, which never shrinks, by going on in a new one with the files in blobs.
    /// Does nothing if its variables account for that memory. After a failure the guest is as it was.
    #[cfg(feature = "store")]
    pub(crate) fn shrink(&mut self) -> Result<()> {
        // Blocking, since a future that was dropped halfway would leave an empty guest.
        let portable = block_on(self.export(true))?;
        if self.state.memory_size() > memory_to_open(&portable) {
            block_on(self.move_to_new_guest(portable))?;
        }
        Ok(())
    }

    async fn move_to_new_guest(&mut self, portable: Vec<u8>) -> Result<()> {
        let link = {
            let Link { clocks, seeds, .. } = &*lock(&self.state.link);
            Link::new(*clocks, *seeds, &self.setup.limits)
        };
        let earlier = std::mem::replace(&mut self.state, GuestState::on(self.setup.engine.guest().clone(), link));
        self.state.blobs = earlier.blobs.clone();
        self.import(portable).await.inspect_err(|_| self.state = earlier)
    }
}

pub(super) fn ledger_failed(error: wardian_capabilities::LedgerError) -> Error {
    Error::Stored(format!("the ledger cannot be reached: {error}"))
}

impl SandboxBuilder {
    /// A sandbox in the state of `snapshot`, with this builder's tools, grants and limits.
    ///
    /// If it had budgets, labels or waiting calls, the builder needs the ledger that it was made under:
    /// see [`SandboxBuilder::policy`], [`SandboxBuilder::ledger`] and [`SandboxBuilder::accept_new_ledger`].
    ///
    /// Without a [`SandboxBuilder::snapshot_key`], calls that were approved but not yet made wait again.
    pub fn restore(&self, snapshot: &[u8]) -> Result<Sandbox> {
        let sandbox = self.build()?;
        let parts =
            container::unpack(MAGIC, snapshot, sandbox.setup.snapshot_key.as_ref(), max_saved_size(&self.limits));
        let parts = parts.map_err(|why| Error::Stored(format!("the snapshot is refused: {why}")))?;
        let mut sandbox = self.load(sandbox, Saved(parts))?;
        // Anyone who could write these bytes could have written a "yes" into them.
        if let (Some(paused), None) = (&mut sandbox.paused, &sandbox.setup.snapshot_key) {
            paused.progress.forget_approvals();
        }
        Ok(sandbox)
    }

    /// Holds a restored run to the walls and limits that it began under. Merely rebuilding it runs its guest.
    fn confine(&self, sandbox: &mut Sandbox, progress: &Progress) -> Result<()> {
        if progress.conditions.contains(&Condition::Jail) && !sandbox.setup.engine.is_jailed() {
            return Err(Condition::Jail.unmet());
        }
        let lowered = progress.limits.as_ref().map(|began| self.limits.lowered_to(began));
        if let Some(lowered) = lowered.filter(|lowered| *lowered != self.limits) {
            let mut setup = self.clone().limits(|limits| *limits = lowered).setup()?;
            // They hold what has been used of their quotas.
            setup.mounts.clone_from(&sandbox.setup.mounts);
            sandbox.own_setup = Some(std::mem::replace(&mut sandbox.setup, Arc::new(setup)));
        }
        Ok(())
    }

    pub(crate) fn load(&self, mut sandbox: Sandbox, mut saved: Saved) -> Result<Sandbox> {
        let Header { ledger_mark, monotonic, seeds_drawn, suspended, session, labels } = saved.header()?;
        if let Some(account) = ledger_mark.filter(|_| !self.accepts_new_ledger)
            && sandbox.policy.ledger().spent(&account, SystemTime::now()).map_err(ledger_failed)? == 0
        {
            return Err(Error::Stored(
                "the snapshot has budgets, labels or waiting calls, and this is not the ledger that it was made under; \
                 give the original policy or ledger, or accept a new ledger, which refills the budgets"
                    .into(),
            ));
        }
        sandbox.take_on_labels(sandbox.labels.clone(), labels)?;
        if let Some(session) = session {
            sandbox.monitor.subject.session = session;
        }
        if let Some(Suspended { progress, .. }) = &suspended {
            self.confine(&mut sandbox, progress)?;
        }
        let bases = saved.0.remove("bases");
        bases.iter().try_for_each(|bases| sandbox.mounts.load(bases).ok_or_else(|| damaged("bases")))?;
        let setup = sandbox.setup.clone();
        let seeds = Seeds { drawn: seeds_drawn, ..Seeds::new(setup.system.random) };
        let link = Link::new(Clocks::new(setup.system.clock, monotonic), seeds, &setup.limits);
        let blobs = match saved.0.remove("blobs") {
            Some(bytes) => Blobs::from_bytes(&bytes)?,
            None => std::mem::take(&mut sandbox.state.blobs),
        };
        let Some(Suspended { progress, stdin_is_whole }) = suspended else {
            sandbox.state = GuestState::on(setup.engine.guest().clone(), link);
            sandbox.state.blobs = blobs;
            block_on(sandbox.import(saved.take("portable")?))?;
            sandbox.settle_overlays(bases.is_some());
            return Ok(sandbox);
        };
        sandbox.state = GuestState::on(saved.take_guest(&setup.engine)?, link);
        sandbox.state.blobs = blobs;
        sandbox.state.programs = saved.take_programs(|name| setup.program(name));
        sandbox.state.pause_clocks();
        sandbox.state.install(saved.take_checkpoint("now")?, Some(saved.take_checkpoint("before")?));
        sandbox.paused =
            Some(Paused { progress, stdin: Input::from_saved(saved.take("stdin")?, stdin_is_whole), is_forked: false });
        block_on(sandbox.state.revive(&setup))?;
        sandbox.state.rest();
        Ok(sandbox)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_whose_counts_would_overflow_is_refused() {
        let is_read = |change: fn(&mut Progress)| {
            let mut progress = Progress::default();
            change(&mut progress);
            let suspended = Some(Suspended { progress, stdin_is_whole: true });
            let header = Header { suspended, ..Header::default() };
            Saved([("header".into(), serde_json::to_vec(&header).unwrap())].into()).header().is_ok()
        };
        assert!(is_read(|progress| progress.timeout = Duration::MAX));
        assert!(!is_read(|progress| progress.elapsed = Duration::MAX));
        assert!(!is_read(|progress| progress.usage.compute = Duration::MAX));
        assert!(!is_read(|progress| progress.effects.total = u64::MAX));
    }
}
