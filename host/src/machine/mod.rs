//! One instance of the guest, here or in the jail, behind an interface of bytes: step, image and restore.
//!
//! Callers cannot tell which of the two they have. A machine holds no authority, and what it gives
//! back is checked like any other word of the guest's.

mod resting;

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

pub(crate) use resting::{Kept, Resting};

use crate::engine::{Blueprint, LoadedProgram, Slot};
use crate::instance::{Entry, Fault, Image, Instance, Link, MustEnd, Stacks, Trap};
use crate::{Error, Result, jail, lock};

enum Place {
    Here(Instance),
    Jailed(jail::Worker),
}

pub(crate) struct Machine {
    place: Place,
    link: Arc<Mutex<Link>>,
    /// The names of the programs that its kernel can start.
    programs: BTreeSet<String>,
    /// Last, so that it is given back only once the memory has been.
    slot: Slot,
}

impl Machine {
    pub async fn new(slot: Slot, blueprint: &Blueprint, link: Arc<Mutex<Link>>) -> Result<Self> {
        let place = match blueprint {
            Blueprint::Here(code) => {
                Instance::new(code.in_pool(slot.is_in_first_pool)?, link.clone()).await.map(Place::Here)
            }
            Blueprint::Jailed(spawner) => spawner.start(link.clone()).await.map(Place::Jailed),
        };
        let place = place.map_err(|fault| Error::engine(Trap::from(fault)))?;
        Ok(Self { place, link, programs: BTreeSet::new(), slot })
    }

    pub fn has_program(&self, name: &str) -> bool {
        self.programs.contains(name)
    }

    /// Lets the kernel start `program` under `name`.
    pub async fn provide(&mut self, name: &str, program: &LoadedProgram) -> Result<(), Trap> {
        match (&mut self.place, program) {
            (Place::Here(instance), LoadedProgram::Here(code)) => instance.provide(name, code.clone()),
            (Place::Jailed(worker), LoadedProgram::Native(code)) => worker.provide(name, code, true).await?,
            (Place::Jailed(worker), LoadedProgram::Source(wasm)) => worker.provide(name, wasm.bytes(), false).await?,
            _ => return Err(Trap::Crashed("it was given a program of another engine".into())),
        }
        self.programs.insert(name.into());
        Ok(())
    }

    pub fn begin_command(&mut self) {
        lock(&self.link).was_refused_memory = false;
        if let Place::Here(instance) = &mut self.place {
            instance.begin_time_slice();
        }
    }

    /// Gives the guest one step and returns its report. After a trap, drop the machine.
    pub async fn step(&mut self, step: Vec<u8>, must_end: MustEnd<'_>) -> Result<Vec<u8>, Trap> {
        let terms = lock(&self.link).begin_step(&step);
        let stepped = match &mut self.place {
            Place::Here(instance) => instance.step(step, terms, must_end).await,
            Place::Jailed(worker) => worker.step(&step, terms, must_end).await,
        };
        let (report, surprises) = stepped.map_err(|fault| match fault {
            Fault::OutOfBounds | Fault::Other(_) if lock(&self.link).was_refused_memory => Trap::Memory,
            fault => fault.into(),
        })?;
        if !surprises.is_empty() {
            lock(&self.link).journal.record(Entry::Surprises, &wardian_protocol::encode(&surprises));
        }
        Ok(report)
    }

    /// Whether the guest is inside a blocking import or has a program running, so that its memory is not its whole state.
    pub fn has_stack(&self) -> bool {
        let Stacks { kernel, programs } = self.stacks();
        kernel || programs
    }

    pub fn stacks(&self) -> Stacks {
        match &self.place {
            Place::Here(instance) => instance.stacks(),
            Place::Jailed(worker) => worker.stacks(),
        }
    }

    /// Whether it ran in a worker that has ended, or that belongs to the process that this one was forked from.
    pub fn is_lost(&mut self) -> bool {
        match &mut self.place {
            Place::Here(_) => false,
            Place::Jailed(worker) => worker.is_lost(),
        }
    }

    /// Shares with `previous` the pages that have not changed.
    pub fn image(&mut self, previous: Option<&Image>) -> Result<Image, Trap> {
        Ok(match &mut self.place {
            Place::Here(instance) => instance.image(previous),
            Place::Jailed(worker) => worker.image(previous),
        }?)
    }

    /// Turns a new machine into the one that `image` was taken from.
    pub async fn restore(&mut self, image: &Image) -> Result<(), Trap> {
        lock(&self.link).is_restoring = true;
        let restored = match &mut self.place {
            Place::Here(instance) => instance.restore(image),
            Place::Jailed(worker) => worker.restore(image).await,
        };
        lock(&self.link).is_restoring = false;
        Ok(restored?)
    }
}
