//! A guest that was compiled ahead of time, and is installed beside the program.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use wasmtime::Module;

use super::{Engine, EngineBuilder, GUEST_HASH, GUEST_WASM, GuestHash, ProgramWasm};
use crate::instance::{config, preinit};
use crate::{Error, Result, hex};

/// The name ties the code to one build of the guest.
fn file_in(directory: &Path, guest: &GuestHash) -> PathBuf {
    directory.join(format!("guest-{}.cwasm", hex(&guest[..16])))
}

/// In a directory such as `/tmp`, others can add a file although they cannot replace the program.
#[cfg(unix)]
fn has_trusted_owner(file: &File, directory: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    let owners = [Some(0), Some(rustix::process::geteuid().as_raw()), directory.metadata().ok().map(|it| it.uid())];
    file.metadata().is_ok_and(|metadata| owners.contains(&Some(metadata.uid())))
}

#[cfg(not(unix))]
fn has_trusted_owner(_: &File, _: &Path) -> bool {
    true
}

impl EngineBuilder {
    /// Looks in `directory` for what [`Engine::precompile_into`] wrote. If that is missing, or does
    /// not suit this CPU or release, the cache is used as usual.
    ///
    /// # Safety
    ///
    /// The file is native code, and is run unchecked. Only those who could replace the program
    /// itself may be able to write to `directory`, and the file must not be changed in place.
    #[allow(unsafe_code, reason = "the caller vouches for native code")]
    pub unsafe fn precompiled_directory(mut self, directory: impl Into<PathBuf>) -> Self {
        self.shipped = Some(directory.into());
        self
    }

    /// What no script may change. A package's directory is all ours, but a program may lie anywhere, such as in a home.
    pub(super) fn shipped_path(&self) -> Option<PathBuf> {
        let directory = self.shipped.as_deref()?;
        let is_beside_program = std::env::current_exe().is_ok_and(|program| program.parent() == Some(directory));
        Some(if is_beside_program { file_in(directory, GUEST_HASH) } else { directory.into() })
    }

    pub(super) fn load_shipped(&self, engine: &wasmtime::Engine, guest: &GuestHash) -> Option<Module> {
        let directory = self.shipped.as_deref()?;
        let file = File::open(file_in(directory, guest)).ok().filter(|file| has_trusted_owner(file, directory))?;
        #[allow(unsafe_code, reason = "loading native code cannot be made safe by the type system")]
        // SAFETY: the caller of `precompiled_directory` vouched for the file.
        let loaded = unsafe { Module::deserialize_open_file(engine, file) };
        loaded.inspect_err(|error| tracing::debug!(target: "wardian", %error, "no shipped guest is used")).ok()
    }
}

impl Engine {
    /// Compiles the bundled guest and programs for any recent CPU of this architecture, and names the guest's file.
    pub fn precompile_into(directory: &Path) -> Result<PathBuf> {
        let engine = config::portable_engine().map_err(Error::engine)?;
        let write = |hash: &GuestHash, wasm: &[u8]| {
            let (code, path) = (engine.precompile_module(wasm).map_err(Error::engine)?, file_in(directory, hash));
            // Renamed into place, since a running program may have the old file mapped.
            let partial = path.with_extension("partial");
            let written = File::create(&partial).and_then(|mut file| file.write_all(&code));
            written.and_then(|()| std::fs::rename(&partial, &path)).map_err(Error::io(&path))?;
            Ok::<_, Error>(path)
        };
        for (_, program) in ProgramWasm::all_bundled() {
            write(&program.hash, &program.initialized().map_err(Error::engine)?)?;
        }
        write(GUEST_HASH, &preinit::initialize(GUEST_WASM).map_err(Error::engine)?)
    }

    /// The file in [`EngineBuilder::precompiled_directory`], if this engine can use it.
    pub fn precompiled_file(&self) -> Option<PathBuf> {
        let (options, guest) = (&self.0.options, &self.0.guest.hash);
        options.load_shipped(&self.0.pools.first, guest)?;
        Some(file_in(options.shipped.as_deref()?, guest))
    }
}
