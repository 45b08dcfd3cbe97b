//! The guest's state: an image of its memory, and the journal since.
//!
//! The live instance is only a cache of those two. After a trap it is dropped, the journal is cut
//! back to where the command began, and the next command rebuilds it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use wardian_protocol::{Depths, Event, Installed, Report, Step, decode, encode};

use super::Setup;
use crate::engine::{Guest, LoadedProgram, ProgramWasm};
use crate::machine::{Image, Link, Machine, MustEnd, Resting, Roused, Trap};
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

pub(crate) struct GuestState {
    pub(super) guest: Arc<Guest>,
    pub(super) link: Arc<Mutex<Link>>,
    /// The programs that a replay of the journal may start, by name.
    pub(super) programs: BTreeMap<String, ProgramWasm>,
    machine: Option<Machine>,
    /// Holds the machine between commands, if the engine reclaims idle ones.
    resting: Option<Resting>,
    image: Option<Arc<Image>>,
    /// Where a rollback goes, if the image was taken in the middle of the command.
    fallback: Option<Checkpoint>,
    /// What replaying the journal would take.
    replay_time: Duration,
    in_command: bool,
    /// Whether the guest has this sandbox's settings; and whether it will once the command is over.
    is_configured: (bool, bool),
    /// Covers every report, while a run is recorded.
    pub(super) reports: Option<Box<super::recording::Reports>>,
}

impl GuestState {
    pub fn new(setup: &Setup) -> Self {
        let clocks = Clocks::new(setup.system.clock, Duration::ZERO);
        Self::on(setup.engine.guest().clone(), Link::new(clocks, Seeds::new(setup.system.random), &setup.limits))
    }

    pub(super) fn on(guest: Arc<Guest>, link: Arc<Mutex<Link>>) -> Self {
        let (machine, resting, image, fallback, replay_time, in_command, is_configured, reports) = Default::default();
        let programs = BTreeMap::new();
        Self {
            guest,
            link,
            programs,
            machine,
            resting,
            image,
            fallback,
            replay_time,
            in_command,
            is_configured,
            reports,
        }
    }

    /// Back to a new guest, with the clocks and the random stream going on.
    pub fn clear(&mut self, setup: &Setup) {
        *self = Self::on(setup.engine.guest().clone(), self.link.clone());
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
        if self.in_command {
            return false;
        }
        self.rouse();
        let has_any = self.machine.as_ref().is_some_and(|machine| machine.stacks().programs);
        self.rest();
        has_any
    }

    pub fn has_used_programs(&self) -> bool {
        !self.programs.is_empty()
    }

    pub fn has_program(&self, name: &str) -> bool {
        self.machine.as_ref().is_some_and(|machine| machine.has_program(name))
    }

    pub async fn provide(&mut self, name: &str, program: &LoadedProgram) -> Result<(), Trap> {
        self.machine.as_mut().ok_or_else(|| Trap::Crashed("it was not started".into()))?.provide(name, program).await
    }

    /// Starts a command, which must end in `commit` or `roll_back`.
    pub async fn begin(&mut self, setup: &Setup) -> Result<()> {
        self.settle(setup).await?;
        let journalled = lock(&self.link).journal.bytes().map(|bytes| bytes.len() as u64);
        let in_use = self.memory_size().saturating_sub(wardian_protocol::STACK_BYTES as u64);
        let is_long = journalled.is_none_or(|bytes| bytes > JOURNAL_ALLOWANCE.max(in_use));
        if is_long || self.replay_time > REPLAY_ALLOWANCE + Duration::from_nanos(in_use * REPLAY_NANOSECONDS_PER_BYTE) {
            self.take_image()?;
            self.revive(setup).await?;
        }
        lock(&self.link).journal.set_mark();
        self.machine.iter_mut().for_each(Machine::begin_command);
        self.in_command = true;
        Ok(())
    }

    /// Undoes a command whose future was dropped, and makes sure that there is an instance.
    async fn settle(&mut self, setup: &Setup) -> Result<()> {
        if self.in_command {
            self.roll_back();
            (self.reports, lock(&self.link).journal.recorder) = (None, None);
        }
        self.revive(setup).await
    }

    /// The events that must come before a command's own.
    pub fn configuration(&mut self, setup: &Setup) -> Vec<Event> {
        let is_starting = lock(&self.link).journal.is_at_mark() && self.fallback.is_none();
        if self.is_configured.0 || !is_starting {
            return Vec::new();
        }
        self.is_configured.1 = true;
        let depths = Some(setup.limits.depths()).filter(|depths| *depths != Depths::DEFAULT);
        let mut installed = Vec::from_iter(setup.programs.iter().map(|it| Installed::Program(it.name.clone())));
        installed.extend(setup.tools.last_seen().commands().map(|(name, reads_input)| Installed::Command {
            name: name.into(),
            max_input: reads_input.then_some(setup.limits.tool_arguments),
        }));
        let mut settings = setup.settings.clone();
        settings.mounts.extend(setup.packages.point());
        let mut events = Vec::from_iter(setup.directories.event());
        events.push(Event::Configure(settings));
        events.extend(depths.map(Event::LimitDepths));
        events.extend((!installed.is_empty()).then_some(Event::Install(installed)));
        events
    }

    pub fn commit(&mut self) {
        // A guest that claims to be done from inside an import has a stack that no image could hold.
        if self.machine.as_ref().is_some_and(|machine| machine.stacks().kernel) {
            return self.roll_back();
        }
        self.in_command = false;
        self.fallback = None;
        self.is_configured.0 = self.is_configured.1;
        self.rest();
    }

    /// Lets the engine reclaim the machine, if the state can be rebuilt without it.
    pub fn rest(&mut self) {
        let is_needed = |machine: &Machine| machine.has_stack() && lock(&self.link).journal.bytes().is_none();
        if let Some(machine) = self.machine.take_if(|machine| machine.may_be_reclaimed() && !is_needed(machine)) {
            self.resting = Some(machine.rest(self.image.clone()));
        }
    }

    /// Takes back the machine, or what is left of it.
    fn rouse(&mut self) {
        match self.resting.take().map(Resting::rouse) {
            Some(Roused::Machine(machine)) => self.machine = Some(*machine),
            Some(Roused::Image(image)) => self.adopt(image),
            Some(Roused::Nothing) | None => {}
        }
        self.machine.take_if(Machine::is_lost);
    }

    pub fn roll_back(&mut self) {
        (self.machine, self.resting) = (None, None);
        self.in_command = false;
        self.is_configured.1 = self.is_configured.0;
        let mut link = lock(&self.link);
        link.journal.roll_back();
        link.clocks.resume();
        if let Some(Checkpoint { image, journal }) = self.fallback.take() {
            self.image = image;
            link.journal.replace(journal);
        }
    }

    pub async fn step(&mut self, events: Vec<Event>, must_end: MustEnd<'_>) -> Result<Report, Trap> {
        let machine = self.machine.as_mut().ok_or_else(|| Trap::Crashed("it was not started".into()))?;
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
        self.rouse();
        if self.machine.is_none() {
            let patience = MIN_REPLAY_TIME.max(setup.limits.timeout.saturating_mul(2));
            let started = Instant::now();
            self.replay(&setup.engine, &mut || started.elapsed() > patience, &mut |_| ()).await?;
        }
        Ok(())
    }

    /// Builds an instance from the image and the journal, showing `observe` each report.
    pub(super) async fn replay(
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
        self.machine = Some(machine);
        Ok(())
    }

    /// Replaces the journal with an image. Does nothing while the guest has a stack.
    fn take_image(&mut self) -> Result<()> {
        let Some(machine) = self.machine.as_mut().filter(|machine| !machine.has_stack()) else { return Ok(()) };
        match machine.image(self.image.as_deref()) {
            Ok(image) => self.adopt(image),
            Err(_) if machine.is_lost() => self.machine = None,
            Err(trap) => return Err(Error::engine(trap)),
        }
        Ok(())
    }

    fn adopt(&mut self, image: Image) {
        let (earlier, journal) = (self.image.replace(image.into()), &mut lock(&self.link).journal);
        if self.in_command && self.fallback.is_none() {
            self.fallback = Some(Checkpoint { image: earlier, journal: journal.up_to_mark().to_vec() });
        }
        if !self.in_command {
            self.programs.clear();
        }
        journal.replace(Vec::new());
        self.replay_time = Duration::ZERO;
    }

    /// The state as it is, and, in the middle of a run, as it was before.
    pub fn checkpoints(&mut self, is_suspended: bool) -> Result<(Checkpoint, Option<Checkpoint>)> {
        if self.in_command && !is_suspended {
            self.roll_back();
        }
        let was_resting = self.resting.is_some();
        self.rouse();
        if lock(&self.link).journal.bytes().is_none_or(|bytes| !bytes.is_empty()) {
            self.take_image()?;
        }
        if was_resting {
            self.rest();
        }
        let now = self.checkpoint()?;
        let at_mark =
            || Checkpoint { image: self.image.clone(), journal: lock(&self.link).journal.up_to_mark().to_vec() };
        Ok((now, self.in_command.then(|| self.fallback.clone().unwrap_or_else(at_mark))))
    }

    pub(super) fn checkpoint(&self) -> Result<Checkpoint> {
        let lost = "the run waits inside a program or a synchronous JavaScript call, and has passed the journal limit, so it cannot be \
                    saved; answer it in this process, or raise the limit";
        let journal = lock(&self.link).journal.bytes().ok_or_else(|| Error::Stored(lost.into()))?.to_vec();
        Ok(Checkpoint { image: self.image.clone(), journal })
    }

    /// The inverse of [`GuestState::checkpoints`].
    pub(super) fn install(&mut self, now: Checkpoint, before: Option<Checkpoint>) {
        (self.machine, self.resting, self.image, self.in_command) = (None, None, now.image, before.is_some());
        self.fallback = before;
        lock(&self.link).journal.replace(now.journal);
    }

    /// A copy with a random stream of its own.
    pub fn fork(&mut self, setup: &Setup, is_suspended: bool) -> Result<Self> {
        let (now, before) = self.checkpoints(is_suspended)?;
        let mut link = lock(&self.link);
        let mut fork = Self::on(self.guest.clone(), Link::new(link.clocks, link.seeds.split()?, &setup.limits));
        fork.install(now, before);
        fork.programs = self.programs.clone();
        fork.is_configured = self.is_configured;
        Ok(fork)
    }

    pub fn hibernate(&mut self, is_suspended: bool) -> Result<()> {
        self.checkpoints(is_suspended)?;
        (self.machine, self.resting) = (None, None);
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

pub(super) fn decode_report(bytes: &[u8]) -> Result<Report, Trap> {
    let is_bounded = wardian_protocol::request_count(bytes).is_some_and(|count| count <= MAX_REQUESTS);
    is_bounded.then(|| decode(bytes).ok()).flatten().ok_or_else(|| Trap::Crashed("it sent a malformed report".into()))
}
