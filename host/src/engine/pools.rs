//! Two pools of memory: a small one, and a full one that is made only when that runs out.
//!
//! Each slot of a pool takes a system call to set up, and most processes never need more than a few.

use std::sync::{Arc, OnceLock};

use wasmtime::Module;

use super::{Slot, config};
use crate::machine::Code;
use crate::{Error, Result};

pub(super) const FIRST_POOL_SLOTS: u32 = 256;

/// To wasmtime, each pool is an engine.
pub(super) struct Pools {
    pub first: wasmtime::Engine,
    second: OnceLock<Result<wasmtime::Engine, String>>,
    /// Has no pool, so that programs take no sandbox's slot.
    for_programs: OnceLock<Result<wasmtime::Engine, String>>,
    slots: Option<u32>,
}

impl Pools {
    /// With no `slots`, memory is mapped for each sandbox as it starts.
    pub fn new(slots: Option<u32>) -> Result<Arc<Self>> {
        let first = config::running_engine(slots.map(|slots| slots.min(FIRST_POOL_SLOTS))).map_err(Error::engine)?;
        Ok(Arc::new(Self { first, second: OnceLock::new(), for_programs: OnceLock::new(), slots }))
    }

    pub fn increment_epoch(&self) {
        self.first.increment_epoch();
        let others = [&self.second, &self.for_programs].into_iter().filter_map(OnceLock::get);
        others.flatten().for_each(wasmtime::Engine::increment_epoch);
    }

    pub fn for_programs(&self) -> Result<&wasmtime::Engine> {
        let make = || config::running_engine(None).map_err(|why| format!("{why:#}"));
        self.for_programs.get_or_init(make).as_ref().map_err(Error::engine)
    }

    fn copy_to_second(&self, module: &Module) -> wasmtime::Result<Module> {
        let second = self.second.get_or_init(|| config::running_engine(self.slots).map_err(|why| format!("{why:#}")));
        let (second, code) = (second.as_ref().map_err(|why| wasmtime::Error::msg(why.clone()))?, module.serialize()?);
        #[allow(unsafe_code, reason = "loading native code cannot be made safe by the type system")]
        // SAFETY: wasmtime has just made these bytes, from code that this process runs already.
        unsafe {
            Module::deserialize(second, code)
        }
    }
}

/// A compiled guest, for either pool.
pub(crate) struct PooledCode {
    pools: Arc<Pools>,
    module: Module,
    first: Arc<Code>,
    second: OnceLock<Result<Arc<Code>, String>>,
}

impl PooledCode {
    pub(super) fn new(pools: &Arc<Pools>, module: Module) -> Result<Self> {
        let first = Code::new(&module).map_err(Error::engine)?;
        Ok(Self { pools: pools.clone(), module, first, second: OnceLock::new() })
    }

    pub fn for_slot(&self, slot: &Slot) -> Result<&Arc<Code>> {
        if slot.is_in_first_pool {
            return Ok(&self.first);
        }
        let copy = || Code::new(&self.pools.copy_to_second(&self.module)?);
        self.second.get_or_init(|| copy().map_err(|why| format!("{why:#}"))).as_ref().map_err(Error::engine)
    }
}
