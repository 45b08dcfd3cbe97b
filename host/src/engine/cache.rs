//! Keeps the compiled guest and programs between processes.
//!
//! It is native code, which wasmtime loads without checking. So only the user may be able to write
//! it, and its hash is checked whenever the file's identity differs from the one noted beside it.

use std::env;
use std::fs::{File, Metadata};
use std::hash::{Hash, Hasher};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use wasmtime::{Engine, Module};

use super::GuestHash;
use crate::{hex, private_file};

/// Entries for other builds are deleted, oldest first, beyond this many and this age.
const KEPT_ENTRIES: usize = 24;
const KEPT_AT_LEAST: Duration = Duration::from_secs(3600);

pub(super) fn default_directory() -> Option<PathBuf> {
    let variable = |name| env::var_os(name).map(PathBuf::from).filter(|path| !path.as_os_str().is_empty());
    let in_home = || Some(env::home_dir()?.join(if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" }));
    let user_cache = || variable(if cfg!(windows) { "LOCALAPPDATA" } else { "XDG_CACHE_HOME" }).or_else(in_home);
    variable("WARDIAN_CACHE").or_else(|| Some(user_cache().filter(|path| path.is_absolute())?.join("wardian")))
}

/// The entry for one guest, engine configuration and CPU.
pub(super) struct Cache {
    directory: PathBuf,
    key: String,
    engine: Engine,
}

struct KeyHasher(blake3::Hasher);

impl Hasher for KeyHasher {
    fn write(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn finish(&self) -> u64 {
        u64::from_le_bytes(self.0.finalize().as_bytes().first_chunk().copied().unwrap_or_default())
    }
}

impl Cache {
    /// `None` if the directory cannot be made, or others could write to it.
    pub fn open(directory: &Path, engine: &Engine, guest: &GuestHash) -> Option<Self> {
        let metadata = directory
            .metadata()
            .or_else(|_| private_file::create_directory(directory).and_then(|()| directory.metadata()));
        let mut hasher = KeyHasher(blake3::Hasher::new());
        (env!("CARGO_PKG_VERSION"), guest, engine.precompile_compatibility_hash()).hash(&mut hasher);
        let key = hex(&hasher.0.finalize().as_bytes()[..16]);
        is_private(&metadata.ok()?).then(|| Self { directory: directory.into(), key, engine: engine.clone() })
    }

    fn path(&self, extension: &str) -> PathBuf {
        self.directory.join(&self.key).with_extension(extension)
    }

    pub fn module_path(&self) -> PathBuf {
        self.path("cwasm")
    }

    pub fn load(&self) -> Option<Module> {
        let stamp =
            File::open(self.path("stamp")).ok().filter(|stamp| stamp.metadata().is_ok_and(|it| is_private(&it)))?;
        let stamp = std::io::read_to_string(stamp).ok()?;
        let (hash, noted_identity) = stamp.split_once(' ')?;
        let file = File::open(self.module_path()).ok()?;
        let metadata = file.metadata().ok().filter(is_private)?;
        if identity(&metadata).as_deref() != Some(noted_identity) {
            if blake3::Hasher::new().update_reader(&file).ok()?.finalize().to_hex().as_str() != hash {
                return None;
            }
            // A read-only cache still works, at the price of hashing each time.
            let _ = self.write("stamp", format!("{hash} {}", identity(&metadata).unwrap_or_default()).as_bytes());
        }
        #[allow(unsafe_code, reason = "loading native code cannot be made safe by the type system")]
        // SAFETY: this user wrote these bytes with `Module::serialize`, as checked above, and entries
        // are replaced by renaming, never changed in place.
        unsafe { Module::deserialize_open_file(&self.engine, file) }.ok()
    }

    /// Holds a lock, until the result is dropped, that one process at a time can have.
    pub fn wait_for_turn(&self) -> Option<File> {
        private_file::options().write(true).open(self.path("lock")).ok().filter(|file| file.lock().is_ok())
    }

    pub fn store(&self, module: &Module) -> wasmtime::Result<()> {
        let bytes = module.serialize()?;
        self.write("cwasm", &bytes)?;
        self.write("stamp", format!("{} new", blake3::hash(&bytes).to_hex()).as_bytes())?;
        self.prune();
        Ok(())
    }

    fn write(&self, extension: &str, bytes: &[u8]) -> std::io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(&self.directory)?;
        file.write_all(bytes)?;
        file.as_file().sync_data()?;
        file.persist(self.path(extension))?;
        Ok(())
    }

    fn prune(&self) {
        let paths = self.directory.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let ours = paths
            .filter(|path| path.extension().is_some_and(|it| it == "cwasm") && path.with_extension("stamp").exists());
        let mut aged: Vec<_> =
            ours.filter_map(|path| Some((path.metadata().ok()?.modified().ok()?.elapsed().ok()?, path))).collect();
        aged.sort();
        for (_, path) in aged.iter().skip(KEPT_ENTRIES).filter(|(age, _)| *age > KEPT_AT_LEAST) {
            for extension in ["stamp", "cwasm", "lock"] {
                let _ = std::fs::remove_file(path.with_extension(extension));
            }
        }
    }
}

#[cfg(unix)]
fn is_private(metadata: &Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    [0, rustix::process::geteuid().as_raw()].contains(&metadata.uid()) && metadata.mode() & 0o022 == 0
}

/// Changes whenever the file does: no one can set a ctime.
#[cfg(unix)]
fn identity(metadata: &Metadata) -> Option<String> {
    use std::os::unix::fs::MetadataExt;
    Some(format!(
        "{:?}",
        (metadata.uid(), metadata.dev(), metadata.ino(), metadata.size(), metadata.ctime(), metadata.ctime_nsec())
    ))
}

/// The user's profile directory is private by its access list.
#[cfg(not(unix))]
fn is_private(_: &Metadata) -> bool {
    true
}

#[cfg(not(unix))]
fn identity(_: &Metadata) -> Option<String> {
    None
}
