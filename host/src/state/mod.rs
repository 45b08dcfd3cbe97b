//! The guest's state: an image of its memory, and the journal since.
//!
//! The live machine is only a cache of those two. After a trap it is dropped, the journal is cut
//! back to where the command began, and the next command rebuilds it.

mod blob;
mod blobs;
mod saved;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

#[cfg(feature = "store")]
pub(crate) use blob::{Blob, lost_blob};
pub(crate) use blobs::Blobs;
#[cfg(feature = "store")]
pub(crate) use blobs::{BlobSource, Packed};
pub(crate) use saved::{Saved, damaged};
use wardian_protocol::{Event, Report, Step, decode, encode};

use crate::engine::{Guest, LoadedProgram, ProgramWasm};
use crate::instance::{Image, Link, MustEnd, Trap};
use crate::machine::{Kept, Machine, Resting};
use crate::setup::Setup;
use crate::system::{Clocks, Seeds};
use crate::{Engine, Error, Result, lock};

/// Replay happens only after a trap, so it may cost this much more than an image before one is taken.
const REPLAY_ALLOWANCE: Duration = Duration::from_millis(20);
const REPLAY_NANOSECONDS_PER_BYTE: u64 = 4;
/// A smaller journal is never worth an image.
const JOURNAL_ALLOWANCE: u64 = 256 << 10;
/// Decoding makes a request some thirty times larger than its shortest encoding.
const MAX_REQUESTS: usize = 1 << 18;
/// No step of our guest takes this long, but a forged journal's might.
const MIN_REPLAY_TIME: Duration = Duration::from_secs(60);

/// A state that can be rebuilt.
#[derive(Clone, Default)]
pub(crate) struct Checkpoint {
    /// `None` for a new instance's memory.
    pub image: Option<Arc<Image>>,
    pub journal: Vec<u8>,
}

/// What covers the reports of a run that is being recorded.
#[derive(Default)]
pub(crate) struct Reports {
    pub hasher: blake3::Hasher,
    pub count: u64,
}

impl Reports {
    pub fn add(&mut self, report: &[u8]) {
        self.hasher.update(report);
        self.count += 1;
    }
}

/// Where the guest is in its life. A command ends in [`GuestState::commit`] or [`GuestState::roll_back`].
#[derive(Clone)]
enum Phase {
    /// It has yet to be told this sandbox's settings.
    Unconfigured,
    Idle,
    /// A command is under way, or suspended.
    Busy {
        origin: Origin,
        /// Where a rollback goes, if an image was taken in the middle of the command.
        fallback: Option<Checkpoint>,
    },
}

/// How the command that is under way began.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    /// By giving the guest its settings, which a rollback takes away again.
    Unconfigured,
    Idle,
    /// In another sandbox, whose settings it keeps until it is over.
    Restored,
}

#[derive(Default)]
enum Cache {
    #[default]
    Empty,
    Live(Machine),
    /// Between commands, where the engine may reclaim it.
    Resting(Resting),
}

impl Cache {
    fn machine(&mut self) -> Option<&mut Machine> {
        if let Self::Live(machine) = self { Some(machine) } else { None }
    }

    fn started(&mut self) -> Result<&mut Machine, Trap> {
        self.machine().ok_or_else(|| Trap::Crashed("it was not started".into()))
    }
}

pub(crate) struct GuestState {
    pub guest: Arc<Guest>,
    pub link: Arc<Mutex<Link>>,
    /// The programs that a replay of the journal may start, by name.
    pub programs: BTreeMap<String, ProgramWasm>,
    pub blobs: Blobs,
    image: Option<Arc<Image>>,
    phase: Phase,
    cache: Cache,
    /// What replaying the journal would take.
    replay_time: Duration,
    /// Covers every report, while a run is recorded.
    pub reports: Option<Box<Reports>>,
}

impl GuestState {
    pub fn new(setup: &Setup) -> Self {
        let clocks = Clocks::new(setup.system.clock, Duration::ZERO);
        Self::on(setup.engine.guest().clone(), Link::new(clocks, Seeds::new(setup.system.random), &setup.limits))
    }

    pub fn on(guest: Arc<Guest>, link: Arc<Mutex<Link>>) -> Self {
        let (programs, blobs, image, cache, replay_time, reports) = Default::default();
        Self { guest, link, programs, blobs, image, phase: Phase::Unconfigured, cache, replay_time, reports }
    }

    fn is_busy(&self) -> bool {
        matches!(self.phase, Phase::Busy { .. })
    }

    /// Back to a new guest, with the clocks and the random stream going on.
    pub fn clear(&mut self, setup: &Setup) {
        *self = Self { blobs: self.blobs.emptied(), ..Self::on(setup.engine.guest().clone(), self.link.clone()) };
        lock(&self.link).journal.replace(Vec::new());
        self.resume_clocks();
    }

    pub fn is_on_another_guest(&self, setup: &Setup) -> bool {
        let is_current =
            |(name, wasm): (&String, &ProgramWasm)| setup.program(name).is_some_and(|it| it.hash == wasm.hash);
        !Arc::ptr_eq(&self.guest, setup.engine.guest()) || !self.programs.iter().all(is_current)
    }

    /// Notes that the kernel is about to start `name`, and gives that program. A restored run keeps the one that it had.
    pub fn use_program(&mut self, name: &str, setup: &Setup) -> Option<ProgramWasm> {
        if !self.programs.contains_key(name) {
            self.programs.insert(name.into(), setup.program(name)?.clone());
        }
        self.programs.get(name).cloned()
    }

    /// For one that was never started, so that no replay needs it.
    pub fn forget_program(&mut self, name: &str) {
        self.programs.remove(name);
    }

    /// Whether a program is alive, though no command is under way.
    pub fn has_kept_program(&mut self) -> bool {
        if self.is_busy() {
            return false;
        }
        self.take_back();
        let has_any = self.cache.machine().is_some_and(|machine| machine.stacks().programs);
        self.rest();
        has_any
    }

    pub fn has_used_programs(&self) -> bool {
        !self.programs.is_empty()
    }

    pub fn has_program(&self, name: &str) -> bool {
        matches!(&self.cache, Cache::Live(machine) if machine.has_program(name))
    }

    pub async fn provide(&mut self, name: &str, program: &LoadedProgram) -> Result<(), Trap> {
        self.cache.started()?.provide(name, program).await
    }

    /// Starts a command, and gives the events that must come before its own.
    pub async fn begin(&mut self, setup: &Setup) -> Result<Vec<Event>> {
        // The future of the last one was dropped.
        if self.is_busy() {
            self.roll_back();
            (self.reports, lock(&self.link).journal.recorder) = (None, None);
        }
        self.revive(setup).await?;
        let journalled = lock(&self.link).journal.bytes().map(|bytes| bytes.len() as u64);
        let in_use = self.memory_size().saturating_sub(wardian_protocol::STACK_BYTES as u64);
        let is_long = journalled.is_none_or(|bytes| bytes > JOURNAL_ALLOWANCE.max(in_use));
        if is_long || self.replay_time > REPLAY_ALLOWANCE + Duration::from_nanos(in_use * REPLAY_NANOSECONDS_PER_BYTE) {
            self.take_image()?;
            self.revive(setup).await?;
        }
        lock(&self.link).journal.set_mark();
        self.cache.machine().into_iter().for_each(Machine::begin_command);
        let (origin, events) = match self.phase {
            Phase::Unconfigured => (Origin::Unconfigured, setup.configuration()),
            _ => (Origin::Idle, Vec::new()),
        };
        self.phase = Phase::Busy { origin, fallback: None };
        Ok(events)
    }

    pub fn commit(&mut self) {
        // A guest that claims to be done from inside an import has a stack that no image could hold.
        if self.cache.machine().is_some_and(|machine| machine.stacks().kernel) {
            return self.roll_back();
        }
        self.phase = match self.phase {
            Phase::Busy { origin: Origin::Restored, .. } => Phase::Unconfigured,
            _ => Phase::Idle,
        };
        self.rest();
    }

    pub fn roll_back(&mut self) {
        self.cache = Cache::Empty;
        let mut link = lock(&self.link);
        link.journal.roll_back();
        link.clocks.resume();
        let Phase::Busy { origin, fallback } = &mut self.phase else { return };
        if let Some(Checkpoint { image, journal }) = fallback.take() {
            self.image = image;
            link.journal.replace(journal);
        }
        self.phase = if *origin == Origin::Idle { Phase::Idle } else { Phase::Unconfigured };
    }

    /// Lets the engine reclaim the machine, if the state can be rebuilt without it.
    pub fn rest(&mut self) {
        let is_needed = |machine: &Machine| machine.has_stack() && lock(&self.link).journal.bytes().is_none();
        self.cache = match std::mem::take(&mut self.cache) {
            Cache::Live(machine) if machine.may_be_reclaimed() && !is_needed(&machine) => {
                Cache::Resting(machine.rest(self.image.clone()))
            }
            other => other,
        };
    }

    /// Takes back a resting machine, or what is left of it.
    fn take_back(&mut self) {
        match std::mem::take(&mut self.cache) {
            Cache::Resting(resting) => match resting.take_back() {
                Kept::Machine(machine) => self.cache = Cache::Live(*machine),
                Kept::Image(image) => self.adopt(image),
                Kept::Nothing => {}
            },
            other => self.cache = other,
        }
        if self.cache.machine().is_some_and(Machine::is_lost) {
            self.cache = Cache::Empty;
        }
    }

    pub async fn step(&mut self, events: Vec<Event>, must_end: MustEnd<'_>) -> Result<Report, Trap> {
        let machine = self.cache.started()?;
        let (step, started) = (Step { clock: lock(&self.link).clocks.read(), events }, Instant::now());
        let encoded = encode(&step);
        drop(step);
        let report = machine.step(encoded, must_end).await?;
        self.replay_time += started.elapsed();
        self.reports.iter_mut().for_each(|reports| reports.add(&report));
        decode_report(&report)
    }

    /// Rebuilds the instance, if there is none.
    pub async fn revive(&mut self, setup: &Setup) -> Result<()> {
        self.take_back();
        if matches!(self.cache, Cache::Empty) {
            let patience = MIN_REPLAY_TIME.max(setup.limits.timeout.saturating_mul(2));
            let started = Instant::now();
            self.replay(&setup.engine, &mut || started.elapsed() > patience, &mut |_| ()).await?;
        }
        Ok(())
    }

    /// Builds an instance from the image and the journal, showing `observe` each report.
    pub async fn replay(
        &mut self,
        engine: &Engine,
        must_end: MustEnd<'_>,
        observe: &mut (dyn FnMut(&[u8]) + Send),
    ) -> Result<()> {
        let failed =
            |why: &dyn std::fmt::Display| Error::Stored(format!("the sandbox's state cannot be rebuilt: {why}"));
        if lock(&self.link).journal.bytes().is_none() {
            return Err(failed(&"its worker has ended, after a run that passed the journal limit; reset it"));
        }
        let mut machine = Machine::new(engine.take_slot()?, &self.guest.blueprint, self.link.clone()).await?;
        if let Some(image) = &self.image {
            machine.restore(image).await.map_err(|trap| failed(&trap))?;
        }
        for (name, wasm) in &self.programs {
            let program = engine.load_program(wasm).map_err(|why| failed(&why))?;
            machine.provide(name, &program).await.map_err(|trap| failed(&trap))?;
        }
        lock(&self.link).journal.begin_replay();
        loop {
            let next = lock(&self.link).journal.replay_step().map_err(|_| failed(&"its replay has diverged"))?;
            let Some(step) = next else { break };
            let _ticking = engine.ticker()?.ticking();
            observe(&machine.step(step, must_end).await.map_err(|trap| failed(&trap))?);
        }
        self.cache = Cache::Live(machine);
        Ok(())
    }

    /// Replaces the journal with an image. Does nothing while the guest has a stack.
    fn take_image(&mut self) -> Result<()> {
        let Some(machine) = self.cache.machine().filter(|machine| !machine.has_stack()) else { return Ok(()) };
        match machine.image(self.image.as_deref()) {
            Ok(image) => self.adopt(image),
            Err(_) if machine.is_lost() => self.cache = Cache::Empty,
            Err(trap) => return Err(Error::engine(trap)),
        }
        Ok(())
    }

    /// Between steps, takes an image if the journal is filling up, so that a program that starts later finds room in it.
    pub fn make_room_in_journal(&mut self) {
        // An image takes time by the size of the memory, so a large one is taken less often.
        let least = JOURNAL_ALLOWANCE.max(self.memory_size() / 8);
        if lock(&self.link).journal.is_filling(least) {
            // If this fails, the journal goes on as it was.
            let _ = self.take_image();
        }
    }

    /// Whether an image or the journal can give the state as it is.
    pub fn can_be_saved(&mut self) -> bool {
        self.cache.machine().is_some_and(|machine| !machine.has_stack()) || lock(&self.link).journal.bytes().is_some()
    }

    fn adopt(&mut self, image: Image) {
        let (earlier, journal) = (self.image.replace(image.into()), &mut lock(&self.link).journal);
        match &mut self.phase {
            Phase::Busy { fallback, .. } => {
                fallback.get_or_insert_with(|| Checkpoint { image: earlier, journal: journal.up_to_mark().to_vec() });
            }
            _ => self.programs.clear(),
        }
        journal.replace(Vec::new());
        self.replay_time = Duration::ZERO;
    }

    /// The state as it is, and, in the middle of a run, as it was before.
    pub fn checkpoints(&mut self, is_suspended: bool) -> Result<(Checkpoint, Option<Checkpoint>)> {
        if self.is_busy() && !is_suspended {
            self.roll_back();
        }
        let was_resting = matches!(self.cache, Cache::Resting(_));
        self.take_back();
        if lock(&self.link).journal.bytes().is_none_or(|bytes| !bytes.is_empty()) {
            self.take_image()?;
        }
        if was_resting {
            self.rest();
        }
        let now = self.checkpoint()?;
        let at_mark =
            || Checkpoint { image: self.image.clone(), journal: lock(&self.link).journal.up_to_mark().to_vec() };
        match &self.phase {
            Phase::Busy { fallback, .. } => Ok((now, Some(fallback.clone().unwrap_or_else(at_mark)))),
            _ => Ok((now, None)),
        }
    }

    pub fn checkpoint(&self) -> Result<Checkpoint> {
        let lost = "the run waits inside a program, and has passed the journal limit, so it cannot be saved; \
                    answer it in this process, or raise the limit";
        let journal = lock(&self.link).journal.bytes().ok_or_else(|| Error::Stored(lost.into()))?.to_vec();
        Ok(Checkpoint { image: self.image.clone(), journal })
    }

    /// The inverse of [`GuestState::checkpoints`].
    pub fn install(&mut self, now: Checkpoint, before: Option<Checkpoint>) {
        (self.cache, self.image) = (Cache::Empty, now.image);
        self.phase = match before {
            Some(_) => Phase::Busy { origin: Origin::Restored, fallback: before },
            None => Phase::Unconfigured,
        };
        lock(&self.link).journal.replace(now.journal);
    }

    /// A copy with a random stream of its own.
    pub fn fork(&mut self, setup: &Setup, is_suspended: bool) -> Result<Self> {
        let (now, before) = self.checkpoints(is_suspended)?;
        let mut link = lock(&self.link);
        let mut fork = Self::on(self.guest.clone(), Link::new(link.clocks, link.seeds.split()?, &setup.limits));
        fork.install(now, None);
        (fork.programs, fork.blobs) = (self.programs.clone(), self.blobs.clone());
        fork.phase = match &self.phase {
            &Phase::Busy { origin, .. } => Phase::Busy { origin, fallback: before },
            settled => settled.clone(),
        };
        Ok(fork)
    }

    pub fn hibernate(&mut self, is_suspended: bool) -> Result<()> {
        self.checkpoints(is_suspended)?;
        self.cache = Cache::Empty;
        Ok(())
    }

    pub fn next_seed(&self) -> Result<[u8; 32]> {
        lock(&self.link).seeds.next()
    }

    pub fn set_memory_limit(&self, limit: u64) {
        lock(&self.link).memory_limit = limit;
    }

    pub fn memory_size(&self) -> u64 {
        lock(&self.link).memory_size
    }

    pub fn time_until(&self, monotonic: u64) -> Duration {
        Duration::from_nanos(monotonic).saturating_sub(lock(&self.link).clocks.monotonic())
    }

    pub fn pass_virtual_time(&self, time: Duration) {
        lock(&self.link).clocks.pass(time);
    }

    pub fn pause_clocks(&self) {
        lock(&self.link).clocks.pause();
    }

    pub fn resume_clocks(&self) {
        lock(&self.link).clocks.resume();
    }
}

pub(crate) fn decode_report(bytes: &[u8]) -> Result<Report, Trap> {
    let is_bounded = wardian_protocol::request_count(bytes).is_some_and(|count| count <= MAX_REQUESTS);
    is_bounded.then(|| decode(bytes).ok()).flatten().ok_or_else(|| Trap::Crashed("it sent a malformed report".into()))
}
