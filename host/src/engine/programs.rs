//! Compiles programs, each once, and keeps the latest in memory.

use std::borrow::Cow;
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use super::{Engine, GuestHash};
use crate::instance::{ProgramCode, ProgramPool, initialize_program, require_command};
use crate::{Error, Result, lock};

/// The cache on disk has the rest.
const KEPT_IN_MEMORY: usize = 64;

/// The name, WebAssembly and hash of each program that this build has.
static BUNDLED: &[(&str, &[u8], &GuestHash)] = include!(concat!(env!("OUT_DIR"), "/programs.rs"));

/// One build of a program.
#[derive(Clone)]
pub(crate) struct ProgramWasm {
    pub hash: GuestHash,
    bytes: Arc<Cow<'static, [u8]>>,
    /// It came out of a snapshot or a recording, and is neither ours nor the embedder's.
    pub is_foreign: bool,
}

impl ProgramWasm {
    pub fn new(bytes: Vec<u8>, is_foreign: bool) -> Self {
        Self { hash: blake3::hash(&bytes).into(), bytes: Arc::new(bytes.into()), is_foreign }
    }

    pub fn all_bundled() -> &'static [(&'static str, Self)] {
        static ALL: LazyLock<Vec<(&str, ProgramWasm)>> = LazyLock::new(|| {
            let wrap = |&(name, bytes, &hash): &(_, &'static [u8], _)| {
                (name, ProgramWasm { hash, bytes: Arc::new(bytes.into()), is_foreign: false })
            };
            BUNDLED.iter().map(wrap).collect()
        });
        &ALL
    }

    pub fn bundled(name: &str) -> Option<&'static Self> {
        Self::all_bundled().iter().find_map(|(known, wasm)| (*known == name).then_some(wasm))
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// What is compiled.
    pub(super) fn initialized(&self) -> wasmtime::Result<Cow<'_, [u8]>> {
        Ok(initialize_program(&self.bytes)?.map_or(self.bytes().into(), Cow::from))
    }
}

/// A program in the form that this engine's machines take.
#[derive(Clone)]
pub(crate) enum LoadedProgram {
    Here(Arc<ProgramCode>),
    /// For a jail's worker to load.
    Native(Arc<[u8]>),
    /// For a jail's worker to compile, since compiling may run it.
    Source(ProgramWasm),
}

type Cell = Arc<OnceLock<Result<LoadedProgram, String>>>;

/// The one used last is last.
#[derive(Default)]
pub(super) struct Loaded(Mutex<Vec<(GuestHash, Cell)>>);

impl Loaded {
    fn cell(&self, hash: &GuestHash) -> Cell {
        let mut cells = lock(&self.0);
        let known = cells.iter().rposition(|(known, _)| known == hash).map(|index| cells.remove(index).1);
        // A failure may have been the machine's, and is tried again.
        let cell = known.filter(|cell| cell.get().is_none_or(Result::is_ok)).unwrap_or_default();
        if cells.len() >= KEPT_IN_MEMORY {
            cells.remove(0);
        }
        cells.push((*hash, cell.clone()));
        cell
    }
}

impl Engine {
    /// Compiles the bundled programs into the cache. Otherwise each is compiled when a script first starts it, outside
    /// that run's time limit.
    pub fn prepare_programs(&self) -> Result<()> {
        ProgramWasm::all_bundled()
            .iter()
            .try_for_each(|(_, wasm)| self.load_program(wasm).map(drop).map_err(Error::Engine))
    }

    /// [`Engine::load_program`], if that would take no time.
    pub(crate) fn loaded_program(&self, wasm: &ProgramWasm) -> Option<LoadedProgram> {
        self.0.programs.cell(&wasm.hash).get()?.clone().ok()
    }

    /// May take many seconds. Fails with the reason why it cannot be run.
    pub(crate) fn load_program(&self, wasm: &ProgramWasm) -> Result<LoadedProgram, String> {
        if self.is_jailed() && wasm.is_foreign {
            return Ok(LoadedProgram::Source(wasm.clone()));
        }
        let load = || {
            let pools = &self.0.pools;
            let is_pooled = !self.is_jailed() && ProgramWasm::all_bundled().iter().any(|(_, it)| it.hash == wasm.hash);
            let engine = if is_pooled { pools.for_bundled() } else { pools.for_programs() }?;
            let module = self.0.options.module(engine, &wasm.hash, wasm.bytes(), || wasm.initialized())?;
            if self.is_jailed() {
                require_command(&module)?;
                return Ok(LoadedProgram::Native(module.serialize()?.into()));
            }
            ProgramCode::new(&module, is_pooled.then(|| ProgramPool(pools.clone()))).map(LoadedProgram::Here)
        };
        self.0.programs.cell(&wasm.hash).get_or_init(|| load().map_err(|why| format!("{why:#}"))).clone()
    }
}
