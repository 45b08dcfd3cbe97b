//! The programs that run beside a kernel, each in an instance of its own.
//!
//! The kernel gives one a *turn*: it runs until its next system call, or until the epoch ticks. Given its inputs a
//! program always makes the same calls, so those are not journalled. Only the turns that ended some other way are, by
//! their place in the step. A replay gives those endings back without running anything, and runs every other turn to its call.

mod code;
mod imports;
mod process;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use serde::{Deserialize, Serialize};
use wardian_protocol::program::Turn;

pub(crate) use code::{ProgramCode, initialize_program, require_command};
pub(super) use imports::add_to;
use process::Process;

/// A replay may hold for a while a program that the run had already ended for lack of memory.
const REPLAY_MEMORY_FACTOR: u64 = 2;

/// Turns that ended unforeseeably, each with the number of turns before it in its step.
pub(crate) type Surprises = Vec<(u32, Turn)>;

/// What programs need to know of a step.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Terms {
    /// For the kernel and its programs together.
    pub memory_limit: u64,
    /// What the journal has for the step, if this is a replay.
    pub replay: Option<Surprises>,
}

/// The memory of a kernel and its programs. Only one of them runs at a time.
#[derive(Default)]
struct Budget {
    limit: AtomicU64,
    used: AtomicU64,
}

impl Budget {
    fn charge(&self, bytes: u64) -> bool {
        let fits = |used: u64| used.checked_add(bytes).filter(|total| *total <= self.limit.load(Relaxed));
        self.used.fetch_update(Relaxed, Relaxed, fits).is_ok()
    }

    fn refund(&self, bytes: u64) {
        self.used.fetch_sub(bytes, Relaxed);
    }
}

enum Entry {
    Running(Process),
    /// Every further turn ends this way.
    Ended(Turn),
}

#[derive(Default)]
pub(super) struct Programs {
    code: BTreeMap<String, Arc<ProgramCode>>,
    started: BTreeMap<u32, Entry>,
    last_id: u32,
    budget: Arc<Budget>,
    turns: u32,
    /// Those still to come, last first, in a replay.
    expected: Option<Surprises>,
    surprises: Surprises,
}

impl Programs {
    /// Far more than any `processes` limit could use. Each costs memory from its first turn, and little before.
    const MAX_STARTED: usize = 1 << 16;
    /// An honest kernel ends its step at the first.
    const MAX_SURPRISES: usize = 1 << 12;

    pub fn provide(&mut self, name: &str, code: Arc<ProgramCode>) {
        self.code.insert(name.into(), code);
    }

    pub fn any_started(&self) -> bool {
        !self.started.is_empty()
    }

    pub fn begin_step(&mut self, terms: Terms) {
        let factor = if terms.replay.is_some() { REPLAY_MEMORY_FACTOR } else { 1 };
        self.budget.limit.store(terms.memory_limit.saturating_mul(factor), Relaxed);
        self.turns = 0;
        self.expected = terms.replay.map(|surprises| surprises.into_iter().rev().collect());
    }

    pub fn end_step(&mut self) -> Surprises {
        std::mem::take(&mut self.surprises)
    }

    /// The kernel holds the files, so it comes first: the largest programs end, until it fits.
    pub fn charge_kernel(&mut self, bytes: u64) {
        let used = &self.budget.used;
        used.fetch_add(bytes, Relaxed);
        while used.load(Relaxed) > self.budget.limit.load(Relaxed) {
            let size = |entry: &Entry| if let Entry::Running(process) = entry { process.size() } else { 0 };
            let largest = self.started.values_mut().filter(|entry| size(entry) > 0).max_by_key(|entry| size(entry));
            let Some(largest) = largest else { break };
            *largest = Entry::Ended(Turn::OutOfMemory);
        }
    }

    fn start(&mut self, name: &str) -> wasmtime::Result<u32> {
        let code =
            self.code.get(name).ok_or_else(|| wasmtime::format_err!("it started a program that it was not given"))?;
        wasmtime::ensure!(self.started.len() < Self::MAX_STARTED, "it started too many programs");
        self.last_id = self.last_id.wrapping_add(1);
        self.started.insert(self.last_id, Entry::Running(Process::new(code, &self.budget)));
        Ok(self.last_id)
    }

    fn end(&mut self, id: u32) {
        self.started.remove(&id);
        // An image leaves this table out, so the ids that a kernel gets must not depend on its past.
        if self.started.is_empty() {
            self.last_id = 0;
        }
    }

    fn is_replay(&self) -> bool {
        self.expected.is_some()
    }

    /// Counts a turn, and gives its ending if the journal has one.
    fn begin_turn(&mut self, id: u32) -> Option<Turn> {
        let number = self.turns;
        self.turns = number.wrapping_add(1);
        let (_, turn) = self.expected.as_mut()?.pop_if(|(at, _)| *at == number)?;
        if turn != Turn::Preempted {
            self.started.entry(id).and_modify(|entry| *entry = Entry::Ended(turn));
        }
        Some(turn)
    }

    fn advance(&mut self, id: u32, act: impl FnOnce(&mut Process) -> Turn) -> wasmtime::Result<Turn> {
        let entry =
            self.started.get_mut(&id).ok_or_else(|| wasmtime::format_err!("it used a program that was not running"))?;
        let turn = match entry {
            Entry::Running(process) => act(process),
            Entry::Ended(turn) => *turn,
        };
        if matches!(entry, Entry::Running(process) if process.has_ended()) {
            *entry = Entry::Ended(turn);
        }
        if !matches!(turn, Turn::Served | Turn::Over) && !self.is_replay() {
            wasmtime::ensure!(
                self.surprises.len() < Self::MAX_SURPRISES,
                "it gave programs too many turns in one step"
            );
            self.surprises.push((self.turns.wrapping_sub(1), turn));
        }
        Ok(turn)
    }
}
