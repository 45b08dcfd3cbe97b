//! Two pools of memory: a small one, and a full one that is made only when that runs out.
//!
//! Each slot of a pool takes a system call to set up, and most processes never need more than a few. Only the small
//! pool keeps the pages of its free slots, so what a crowd of sandboxes took is given back when they go.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};

use wasmtime::Module;

use super::Code;
use super::config::{self, Compiler, Pool};
use crate::{Error, Result};

pub(crate) const FIRST_POOL_SLOTS: u32 = 256;
/// A program that finds them all taken has its memory mapped afresh, which is only slower.
const PROGRAM_SLOTS: u32 = 32;

/// To wasmtime, each pool is an engine.
pub(crate) struct Pools {
    pub first: wasmtime::Engine,
    second: LazyEngine,
    /// Has a pool for the bundled programs, so that they take no sandbox's slot.
    for_bundled: LazyEngine,
    bundled_running: AtomicU32,
    /// Has no pool, whose limits another program might not fit.
    for_programs: LazyEngine,
    slots: Option<u32>,
    compiler: Compiler,
}

impl Pools {
    /// With no `slots`, memory is mapped for each sandbox as it starts.
    pub fn new(compiler: Compiler, slots: Option<u32>) -> Result<Arc<Self>> {
        let pool = slots.map(|slots| Pool::Warm(slots.min(FIRST_POOL_SLOTS)));
        let first = config::running_engine(compiler, pool).map_err(Error::engine)?;
        let (second, for_bundled, bundled_running, for_programs) = Default::default();
        Ok(Arc::new(Self { first, second, for_bundled, bundled_running, for_programs, slots, compiler }))
    }

    pub fn increment_epoch(&self) {
        self.first.increment_epoch();
        let others = [&self.second, &self.for_bundled, &self.for_programs].into_iter().filter_map(|lazy| lazy.0.get());
        others.flatten().for_each(wasmtime::Engine::increment_epoch);
    }

    pub fn for_programs(&self) -> Result<&wasmtime::Engine> {
        self.for_programs.with_pool(self.compiler, None)
    }

    pub fn for_bundled(&self) -> Result<&wasmtime::Engine> {
        self.for_bundled.with_pool(self.compiler, self.slots.map(|_| Pool::Warm(PROGRAM_SLOTS)))
    }
}

#[derive(Default)]
struct LazyEngine(OnceLock<Result<wasmtime::Engine, String>>);

impl LazyEngine {
    fn with_pool(&self, compiler: Compiler, pool: Option<Pool>) -> Result<&wasmtime::Engine> {
        let make = || config::running_engine(compiler, pool).map_err(|why| format!("{why:#}"));
        self.0.get_or_init(make).as_ref().map_err(Error::engine)
    }
}

fn copy(module: &Module, to: &wasmtime::Engine) -> wasmtime::Result<Module> {
    let code = module.serialize()?;
    #[allow(unsafe_code, reason = "loading native code cannot be made safe by the type system")]
    // SAFETY: wasmtime has just made these bytes, from code that this process runs already.
    unsafe {
        Module::deserialize(to, code)
    }
}

/// The pool that a bundled program's instances come from, and what serves when that is full.
pub(crate) struct ProgramPool(pub(crate) Arc<Pools>);

/// It must outlive the instance that it was taken for.
pub(crate) struct ProgramSlot(Arc<Pools>);

impl ProgramPool {
    pub fn take_slot(&self) -> Option<ProgramSlot> {
        let take = |running| (running < PROGRAM_SLOTS).then_some(running + 1);
        self.0.bundled_running.fetch_update(Ordering::AcqRel, Ordering::Acquire, take).ok()?;
        Some(ProgramSlot(self.0.clone()))
    }

    pub fn copy_out(&self, module: &Module) -> wasmtime::Result<Module> {
        copy(module, self.0.for_programs()?)
    }
}

impl Drop for ProgramSlot {
    fn drop(&mut self) {
        self.0.bundled_running.fetch_sub(1, Ordering::AcqRel);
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
    pub(crate) fn new(pools: &Arc<Pools>, module: Module) -> Result<Self> {
        let first = Code::new(&module).map_err(Error::engine)?;
        Ok(Self { pools: pools.clone(), module, first, second: OnceLock::new() })
    }

    pub fn in_pool(&self, is_first: bool) -> Result<&Arc<Code>> {
        if is_first {
            return Ok(&self.first);
        }
        let second = self.pools.second.with_pool(self.pools.compiler, self.pools.slots.map(Pool::Cold))?;
        let copy = || Code::new(&copy(&self.module, second)?);
        self.second.get_or_init(|| copy().map_err(|why| format!("{why:#}"))).as_ref().map_err(Error::engine)
    }
}
