//! A guest that was compiled ahead of time, and is installed beside the program.

use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use wasmtime::Module;

use super::{Engine, EngineBuilder, GUEST_HASH, GUEST_WASM, GuestHash, ProgramWasm, packed};
use crate::instance::{config, preinit};
use crate::{Error, Result, hex};

/// The name ties the code to one build of the guest.
fn file_in(directory: &Path, guest: &GuestHash) -> PathBuf {
    directory.join(format!("guest-{}.cwasm", hex(&guest[..16])))
}

fn packed_file_in(directory: &Path, guest: &GuestHash) -> PathBuf {
    file_in(directory, guest).with_extension("packed.cwasm")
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

    fn open_shipped(&self, name: fn(&Path, &GuestHash) -> PathBuf, guest: &GuestHash) -> Option<File> {
        let directory = self.shipped.as_deref()?;
        File::open(name(directory, guest)).ok().filter(|file| has_trusted_owner(file, directory))
    }

    pub(super) fn load_shipped(&self, engine: &wasmtime::Engine, guest: &GuestHash) -> Option<Module> {
        let file = self.open_shipped(file_in, guest)?;
        #[allow(unsafe_code, reason = "loading native code cannot be made safe by the type system")]
        // SAFETY: the caller of `precompiled_directory` vouched for the file.
        let loaded = unsafe { Module::deserialize_open_file(engine, file) };
        loaded.inspect_err(|error| tracing::debug!(target: "wardian", %error, "no shipped guest is used")).ok()
    }

    /// This takes a good part of a second, so the result is for the cache.
    pub(super) fn load_packed(&self, engine: &wasmtime::Engine, guest: &GuestHash, wasm: &[u8]) -> Option<Module> {
        let code = packed::unpack(BufReader::new(self.open_shipped(packed_file_in, guest)?), wasm);
        #[allow(unsafe_code, reason = "loading native code cannot be made safe by the type system")]
        // SAFETY: the caller of `precompiled_directory` vouched for the file, and its name fixes `wasm`.
        let loaded = code.map_err(Into::into).and_then(|code| unsafe { Module::deserialize(engine, code) });
        loaded.inspect_err(|error| tracing::debug!(target: "wardian", %error, "no packed code is used")).ok()
    }
}

/// Renames it into place, since a running program may have the old file mapped.
fn install(path: &Path, code: &[u8]) -> Result<()> {
    let partial = path.with_extension("partial");
    std::fs::write(&partial, code).and_then(|()| std::fs::rename(&partial, path)).map_err(Error::io(path))
}

/// Gives `keep` the hash, WebAssembly and native code of the guest, and of each program that is not `left_out`.
fn precompile(left_out: &[&str], keep: impl Fn(&GuestHash, &[u8], &[u8]) -> Result<()>) -> Result<()> {
    let engine = config::portable_engine().map_err(Error::engine)?;
    let compile = |wasm: &[u8]| engine.precompile_module(wasm).map_err(Error::engine);
    for (_, program) in ProgramWasm::all_bundled().iter().filter(|(name, _)| !left_out.contains(name)) {
        keep(&program.hash, program.bytes(), &compile(&program.initialized().map_err(Error::engine)?)?)?;
    }
    keep(GUEST_HASH, GUEST_WASM, &compile(&preinit::initialize(GUEST_WASM).map_err(Error::engine)?)?)
}

impl Engine {
    /// Compiles the bundled guest and programs for any recent CPU of this architecture, and names the guest's file.
    pub fn precompile_into(directory: &Path) -> Result<PathBuf> {
        precompile(&[], |hash, _, code| install(&file_in(directory, hash), code))?;
        Ok(file_in(directory, GUEST_HASH))
    }

    /// Like [`Engine::precompile_into`], for a smaller download. The files are compressed, and each is unpacked into the
    /// cache at its first use. `sqlite3` is left out, since it compiles in about a second.
    pub fn precompile_packed_into(directory: &Path) -> Result<PathBuf> {
        precompile(&["sqlite3"], |hash, wasm, code| {
            let path = packed_file_in(directory, hash);
            install(&path, &packed::pack(code, wasm).map_err(Error::io(&path))?)
        })?;
        Ok(packed_file_in(directory, GUEST_HASH))
    }

    /// The file in [`EngineBuilder::precompiled_directory`], if this engine can use it.
    pub fn precompiled_file(&self) -> Option<PathBuf> {
        let (options, guest) = (&self.0.options, &self.0.guest.hash);
        options.load_shipped(&self.0.pools.first, guest)?;
        Some(file_in(options.shipped.as_deref()?, guest))
    }
}
