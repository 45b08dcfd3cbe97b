//! The compiled guest, and the memory that sandboxes are made from.
//!
//! Sandboxes share an engine's code and never its memory: each starts from the same initialised
//! image, in which nothing random or timed is baked, and a slot is wiped before it is used again.

mod cache;
mod packed;
mod programs;
mod shipped;
mod slots;

use std::borrow::Cow;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use wasmtime::Module;

use crate::instance::config::Compiler;
use crate::instance::{FIRST_POOL_SLOTS, PooledCode, Pools, preinit};
use crate::jail::Spawner;
use crate::threads::{Ticker, TickerHandle};
use crate::{Error, Result, lock};
use cache::Cache;
pub(crate) use programs::{LoadedProgram, ProgramWasm};
pub(crate) use slots::Slot;
use slots::Slots;

static GUEST_WASM: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/guest.wasm"));
static GUEST_HASH: &GuestHash = include_bytes!(concat!(env!("OUT_DIR"), "/guest.hash"));

/// Names one build of the guest.
pub(crate) type GuestHash = [u8; 32];

/// What machines are made from, which decides where they run.
pub(crate) enum Blueprint {
    Here(PooledCode),
    Jailed(Spawner),
}

/// The compiled guest and a pool of memory. Costly to make and cheap to clone: share one.
#[derive(Clone)]
pub struct Engine(Arc<Inner>);

struct Inner {
    pools: Arc<Pools>,
    ticker: Ticker,
    guest: Arc<Guest>,
    /// Guests of other releases, which runs that were saved in mid-script still need.
    other_guests: Mutex<Vec<Arc<Guest>>>,
    programs: programs::Loaded,
    slots: Arc<Slots>,
    options: EngineBuilder,
}

/// One build of the guest, ready to instantiate.
pub(crate) struct Guest {
    pub hash: GuestHash,
    pub wasm: Cow<'static, [u8]>,
    pub blueprint: Blueprint,
}

/// Sets up an [`Engine`].
#[derive(Clone)]
#[must_use]
pub struct EngineBuilder {
    max_sandboxes: u32,
    has_pool: bool,
    compiler: Compiler,
    reclaim_idle: Option<Duration>,
    jail: Option<Vec<OsString>>,
    cache: Option<PathBuf>,
    shipped: Option<PathBuf>,
    guest_wasm: Option<Arc<[u8]>>,
    on_compile: Option<Arc<dyn Fn() + Send + Sync>>,
}

impl EngineBuilder {
    /// How many sandboxes may hold memory at once. Default 10,000.
    ///
    /// The first 256 slots are set up at once, and the rest, at a few microseconds each, when they are first needed.
    pub fn max_sandboxes(mut self, count: u32) -> Self {
        self.max_sandboxes = count;
        self
    }

    /// Maps memory for each sandbox as it starts, and keeps no pool. That suits a process that makes only one.
    pub fn without_pool(mut self) -> Self {
        self.has_pool = false;
        self
    }

    /// Hibernates each sandbox that has not been used for this long, as [`Sandbox::hibernate`] would.
    ///
    /// [`Sandbox::hibernate`]: crate::Sandbox::hibernate
    pub fn reclaim_idle(mut self, after: Duration) -> Self {
        self.reclaim_idle = Some(after);
        self
    }

    /// Runs each sandbox's guest in a process of its own, confined by Landlock and seccomp.
    ///
    /// `command` is an absolute path and its arguments, such as `["/usr/bin/wardian", "jail-worker"]`.
    /// That program must be of the same release, and call [`serve_jail`](crate::serve_jail).
    /// Where the system cannot confine it, building fails and says what is missing.
    pub fn jail(mut self, command: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.jail = Some(command.into_iter().map(Into::into).collect());
        self
    }

    /// Where the compiled guest is kept between processes, or `None` to compile it in memory.
    ///
    /// The default is `$WARDIAN_CACHE`, or else `wardian` in the user's cache directory.
    pub fn cache_directory(mut self, directory: Option<PathBuf>) -> Self {
        self.cache = directory;
        self
    }

    /// Runs another build of the guest. It is trusted no more than the bundled one.
    pub fn guest_wasm(mut self, wasm: &[u8]) -> Self {
        self.guest_wasm = Some(wasm.into());
        self
    }

    /// Calls `notify` before compiling a guest or a program, which takes several seconds.
    pub fn on_compile(mut self, notify: impl Fn() + Send + Sync + 'static) -> Self {
        self.on_compile = Some(Arc::new(notify));
        self
    }

    /// Loads the compiled guest from the cache, or compiles it.
    pub fn build(self) -> Result<Engine> {
        if self.max_sandboxes == 0 {
            return Err(Error::Config("max_sandboxes must be at least 1".into()));
        }
        let pool = (self.has_pool && self.jail.is_none()).then_some(self.max_sandboxes);
        let pools = Pools::new(self.compiler, pool)?;
        let guest = match &self.guest_wasm {
            Some(wasm) => self.load(&pools, blake3::hash(wasm).into(), wasm.to_vec().into()),
            None => self.load(&pools, *GUEST_HASH, GUEST_WASM.into()),
        }?;
        let ticked = pools.clone();
        let ticker = Ticker::new(move || ticked.increment_epoch());
        Ok(Engine(Arc::new(Inner {
            pools,
            ticker,
            guest,
            other_guests: Mutex::default(),
            programs: Default::default(),
            slots: Slots::new(self.max_sandboxes, pool.map_or(u32::MAX, |_| FIRST_POOL_SLOTS), self.reclaim_idle),
            options: self,
        })))
    }

    fn load(&self, pools: &Arc<Pools>, hash: GuestHash, wasm: Cow<'static, [u8]>) -> Result<Arc<Guest>> {
        let module = || {
            self.module(&pools.first, &hash, &wasm, || preinit::initialize(&wasm).map(Cow::from)).map_err(Error::engine)
        };
        let blueprint = match &self.jail {
            None => Blueprint::Here(PooledCode::new(pools, module()?)?),
            Some(command) if hash == *GUEST_HASH => {
                Blueprint::Jailed(Spawner::of_module(command, self.compiler, &module()?)?)
            }
            // Compiling a guest runs it, so one that is not ours is compiled behind the wall.
            Some(command) => Blueprint::Jailed(Spawner::of_wasm(command, self.compiler, &wasm)?),
        };
        Ok(Arc::new(Guest { hash, wasm, blueprint }))
    }

    /// What is shipped or cached under `hash`, or else what `prepare` makes of `wasm`, compiled.
    fn module<'a>(
        &self,
        engine: &wasmtime::Engine,
        hash: &GuestHash,
        wasm: &[u8],
        prepare: impl FnOnce() -> wasmtime::Result<Cow<'a, [u8]>>,
    ) -> wasmtime::Result<Module> {
        if let Some(module) = self.load_shipped(engine, hash) {
            return Ok(module);
        }
        let cache = self.cache.as_deref().and_then(|directory| Cache::open(directory, engine, hash));
        let cached = || cache.as_ref().and_then(Cache::load);
        if let Some(module) = cached() {
            return Ok(module);
        }
        // Processes that start together wait for one of them, and do not all compile.
        let _turn = cache.as_ref().and_then(Cache::wait_for_turn);
        if let Some(module) = cached() {
            return Ok(module);
        }
        let compile = || {
            self.on_compile.iter().for_each(|notify| notify());
            Module::new(engine, prepare()?)
        };
        let module = self.load_packed(engine, hash, wasm).map_or_else(compile, Ok)?;
        // Loaded back, so that its pages are the file's, shared with other processes.
        Ok(cache.as_ref().and_then(|cache| cache.store(&module).ok()).and_then(|()| cached()).unwrap_or(module))
    }
}

impl Engine {
    /// Starts from the defaults.
    pub fn builder() -> EngineBuilder {
        EngineBuilder {
            max_sandboxes: 10_000,
            has_pool: true,
            compiler: Compiler::for_this_build(),
            reclaim_idle: None,
            jail: None,
            cache: cache::default_directory(),
            shipped: None,
            guest_wasm: None,
            on_compile: None,
        }
    }

    /// The process's default engine, made at the first call.
    pub fn shared() -> Result<Self> {
        static SHARED: OnceLock<Engine> = OnceLock::new();
        static BUILDING: Mutex<()> = Mutex::new(());
        let _one_at_a_time = SHARED.get().is_none().then(|| lock(&BUILDING));
        match SHARED.get() {
            Some(engine) => Ok(engine.clone()),
            None => Self::builder().build().map(|engine| SHARED.get_or_init(|| engine).clone()),
        }
    }

    /// The file that holds the compiled guest, if the cache could be used.
    pub fn cache_file(&self) -> Option<PathBuf> {
        let cache = Cache::open(self.0.options.cache.as_deref()?, &self.0.pools.first, &self.0.guest.hash)?;
        Some(cache.module_path()).filter(|path| path.exists())
    }

    /// How many sandboxes hold memory now, out of [`EngineBuilder::max_sandboxes`].
    pub fn live_sandboxes(&self) -> u32 {
        self.0.slots.taken()
    }

    /// Where the engine gets native code from.
    pub(crate) fn native_code_paths(&self) -> impl Iterator<Item = PathBuf> {
        let EngineBuilder { cache, jail, .. } = &self.0.options;
        let worker = jail.iter().flatten().map(PathBuf::from).filter(|word| word.is_absolute());
        cache.iter().cloned().chain(self.0.options.shipped_path()).chain(worker)
    }

    pub(crate) fn is_jailed(&self) -> bool {
        self.0.options.jail.is_some()
    }

    /// Its own cache, and the one that other processes use by default.
    pub(crate) fn cache_directories(&self) -> impl Iterator<Item = PathBuf> {
        self.0.options.cache.clone().into_iter().chain(cache::default_directory())
    }

    pub(crate) fn take_slot(&self) -> Result<Slot> {
        self.0.slots.take()
    }

    pub(crate) fn ticker(&self) -> Result<TickerHandle<'_>> {
        self.0.ticker.handle().map_err(Error::engine)
    }

    pub(crate) fn guest(&self) -> &Arc<Guest> {
        &self.0.guest
    }

    /// The guest with this hash, compiled from what `fetch` gives if it is not ours.
    pub(crate) fn guest_by_hash(
        &self,
        hash: &GuestHash,
        fetch: impl FnOnce() -> Result<Vec<u8>>,
    ) -> Result<Arc<Guest>> {
        if self.0.guest.hash == *hash {
            return Ok(self.0.guest.clone());
        }
        let mut others = lock(&self.0.other_guests);
        if let Some(known) = others.iter().find(|guest| guest.hash == *hash) {
            return Ok(known.clone());
        }
        let wasm = fetch()?;
        if blake3::hash(&wasm) != *hash {
            return Err(Error::Stored("the saved guest does not match its hash".into()));
        }
        others.retain(|guest| Arc::strong_count(guest) > 1);
        let guest = self.0.options.load(&self.0.pools, *hash, wasm.into())?;
        others.push(guest.clone());
        Ok(guest)
    }
}

impl std::fmt::Debug for Engine {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Engine").field("max_sandboxes", &self.0.options.max_sandboxes).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Sandbox, Stop};

    /// The other tests are built optimised, and so never use the compiler of a debug build.
    #[test]
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    fn baseline_code_runs_and_keeps_to_the_limits() {
        let engine = EngineBuilder { compiler: Compiler::Baseline, cache: None, ..Engine::builder() }.build().unwrap();
        let mut sandbox = Sandbox::builder().engine(&engine).build().unwrap();
        let output = sandbox.run("seq 1000 | sort -rn | head -n 1 | node -p 'fs.readFileSync(0) / 8'").unwrap();
        assert_eq!(output.stdout_text(), "125\n");

        let output = sandbox.run("node -e 'try { (function f() { f() })() } catch (e) { console.log(e.name) }'");
        assert_eq!(output.unwrap().stdout_text(), "RangeError\n");

        let brief = Sandbox::builder().engine(&engine).limits(|limits| limits.timeout = Duration::from_millis(200));
        let output = brief.build().unwrap().run("node -e 'for (;;);'").unwrap();
        assert_eq!(output.stop, Some(Stop::Timeout));
    }
}
