//! Starts workers.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

use rustix::fs::{MemfdFlags, SealFlags, fcntl_add_seals, memfd_create};

use super::Worker;
use crate::instance::config::Compiler;
use crate::instance::{Fault, Link, Trap};
use crate::threads::block_on;
use crate::{Error, Result, lock};

pub(crate) struct Spawner {
    command: Vec<OsString>,
    compiler: Compiler,
    native_code: Option<File>,
    /// Empty if there is native code.
    wasm: Vec<u8>,
    /// The worker that showed the jail to work, until a sandbox needs one.
    first: Mutex<Option<Worker>>,
}

impl Spawner {
    pub fn of_module(command: &[OsString], compiler: Compiler, module: &wasmtime::Module) -> Result<Self> {
        let code = sealed(&module.serialize().map_err(Error::engine)?).map_err(Error::engine)?;
        Self::new(command, compiler, Some(code), Vec::new())
    }

    pub fn of_wasm(command: &[OsString], compiler: Compiler, wasm: &[u8]) -> Result<Self> {
        Self::new(command, compiler, None, wasm.into())
    }

    fn new(command: &[OsString], compiler: Compiler, native_code: Option<File>, wasm: Vec<u8>) -> Result<Self> {
        if !command.first().is_some_and(|program| Path::new(program).is_absolute()) {
            return Err(Error::Config("the jail's command must start with an absolute path".into()));
        }
        let spawner = Self { command: command.into(), compiler, native_code, wasm, first: Mutex::default() };
        *lock(&spawner.first) = Some(block_on(spawner.prepare()).map_err(|fault| Error::engine(Trap::from(fault)))?);
        Ok(spawner)
    }

    /// A worker with a new instance. None is ever used for a second sandbox.
    pub async fn start(&self, link: Arc<Mutex<Link>>) -> Result<Worker, Fault> {
        let mut first = lock(&self.first).take();
        let mut worker = match first.take_if(|worker| !worker.is_lost()) {
            Some(worker) => worker,
            None => self.prepare().await?,
        };
        worker.instantiate(link).await?;
        Ok(worker)
    }

    async fn prepare(&self) -> Result<Worker, Fault> {
        let cannot = |error| Fault::Other(format!("the jail's worker {:?} did not start: {error}", self.command));
        let mut worker = self.spawn().map_err(cannot)?;
        worker.prepare(self.compiler, &self.wasm).await?;
        Ok(worker)
    }

    fn spawn(&self) -> io::Result<Worker> {
        let (program, args) = self.command.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let (ours, theirs) = UnixStream::pair()?;
        let code = self.native_code.as_ref().map(File::try_clone).transpose()?;
        let mut command = Command::new(program);
        // In a group of its own, so that Ctrl-C reaches the parent alone, which stops the run politely.
        command.args(args).env_clear().current_dir("/").process_group(0);
        command.stdin(OwnedFd::from(theirs)).stdout(code.map_or_else(Stdio::null, Stdio::from)).stderr(Stdio::null());
        Worker::new(command.spawn()?, ours)
    }
}

/// A file that no worker can change, since they all run it.
fn sealed(bytes: &[u8]) -> io::Result<File> {
    let mut file = File::from(memfd_create("wardian-guest", MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?);
    file.write_all(bytes)?;
    fcntl_add_seals(&file, SealFlags::WRITE | SealFlags::GROW | SealFlags::SHRINK | SealFlags::SEAL)?;
    Ok(file)
}
