//! The engine, and what is loaded once for many sandboxes.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use napi::bindgen_prelude::{Either, Uint8Array};
use napi_derive::napi;
use serde::Deserialize;
use serde_json::json;
use wardian_mcp::Servers;

use crate::port::{Parcel, Port};
use crate::{Fault, Result, duration, from_json, lock};

/// Worker threads share it, since its pool takes much address space.
static SHARED: Mutex<Option<wardian::Engine>> = Mutex::new(None);

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Options {
    max_sandboxes: Option<u32>,
    cache_directory: Option<PathBuf>,
    reclaim_idle: Option<f64>,
    jail: Option<bool>,
}

impl Options {
    fn build(self, package: PathBuf) -> Result<wardian::Engine> {
        // Not Node itself, whose other threads the jail could not confine.
        let worker = [package.join("wardian").into_os_string(), "jail-worker".into()];
        #[allow(unsafe_code, reason = "it loads native code")]
        // SAFETY: `package` is the directory that this addon was loaded from, so whoever can write there already runs code.
        let mut builder = unsafe { wardian::Engine::builder().precompiled_directory(package) };
        builder = self.max_sandboxes.into_iter().fold(builder, wardian::EngineBuilder::max_sandboxes);
        if let Some(idle) = self.reclaim_idle {
            builder = builder.reclaim_idle(duration(idle)?);
        }
        if self.jail == Some(true) {
            builder = builder.jail(worker);
        }
        if self.cache_directory.is_some() {
            builder = builder.cache_directory(self.cache_directory);
        }
        Ok(builder.build()?)
    }
}

#[napi]
pub struct Engine(pub(crate) wardian::Engine);

#[napi]
impl Engine {
    /// With no options, it is the process's default.
    #[napi(constructor, catch_unwind)]
    pub fn new(package: String, options: Option<String>) -> napi::Result<Self> {
        if let Some(options) = options {
            return Ok(Self(from_json::<Options>(&options)?.build(package.into())?));
        }
        let mut shared = lock(&SHARED);
        let engine = shared.clone().map_or_else(|| Options::default().build(package.into()), Ok)?;
        Ok(Self(shared.insert(engine).clone()))
    }

    #[napi(catch_unwind)]
    pub fn live_sandboxes(&self) -> u32 {
        self.0.live_sandboxes()
    }

    #[napi(catch_unwind)]
    pub fn replay(&self, port: &Port, target: f64, recording: &[u8]) {
        let (engine, recording) = (self.0.clone(), recording.to_vec());
        port.0.spawn_blocking(target, move || match engine.replay(&recording)? {
            wardian::Replayed { divergence: Some(how), .. } => {
                Err(Fault::new("storage", format_args!("the replay differs from the recorded run: {how}")))
            }
            same => Ok(Parcel { json: json!(same.status), bytes: vec![same.stdout, same.stderr] }),
        });
    }
}

#[napi]
pub struct Program(pub(crate) wardian::Program);

#[napi]
impl Program {
    #[napi(constructor, catch_unwind)]
    pub fn new(name: String, wasm: Either<String, Uint8Array>) -> napi::Result<Self> {
        Ok(Self(match wasm {
            Either::A(path) => wardian::Program::from_file(name, path).map_err(Fault::from)?,
            Either::B(bytes) => wardian::Program::new(name, bytes.to_vec()),
        }))
    }
}

#[napi]
pub struct Manifest {
    manifest: wardian::Manifest,
    servers: Arc<OnceLock<Servers>>,
}

#[napi]
impl Manifest {
    #[napi(constructor, catch_unwind)]
    pub fn new(path: String) -> napi::Result<Self> {
        Ok(Self { manifest: wardian::Manifest::load(path).map_err(Fault::from)?, servers: Arc::default() })
    }

    #[napi(catch_unwind)]
    pub fn start_servers(&self, port: &Port, target: f64) {
        let (manifest, servers) = (self.manifest.clone(), self.servers.clone());
        port.0.spawn_blocking(target, move || {
            // On a thread of its own, since it waits for a runtime of its own.
            let started = std::thread::scope(|scope| scope.spawn(|| Servers::start(&manifest)).join());
            let _ = servers.set(started.map_err(|_| Fault::new("engine", "the servers failed to start"))??);
            Ok(Parcel::default())
        });
    }
}

impl Manifest {
    pub fn add_to(&self, builder: wardian::SandboxBuilder) -> Result<wardian::SandboxBuilder> {
        let builder = builder.manifest(&self.manifest);
        match self.servers.get() {
            Some(servers) => Ok(servers.add_to(builder)),
            None if self.manifest.servers().is_empty() => Ok(builder),
            None => Err(Fault::config("the manifest has MCP servers to start; give `await Manifest.load(path)`")),
        }
    }
}
