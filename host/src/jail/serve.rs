//! The worker's side: confines itself, and then does as its parent says.

use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use wasmtime::Module;

use super::confine;
use super::frame::{self, HEADER, Order, RELEASE, Reply};
use crate::instance::{config, preinit};
use crate::lock;
use crate::instance::{Code, Fault, Image, Inputs, Instance, ProgramCode, Surprises, initialize_program};
use crate::threads::{Ticker, block_on};

struct Parent(BufReader<File>);

impl Parent {
    fn send(&mut self, reply: &Reply, data: &[u8]) -> io::Result<()> {
        let (start, rest) = frame::encode(reply, data);
        self.0.get_mut().write_all(&start).and_then(|()| self.0.get_mut().write_all(rest))
    }

    fn receive(&mut self) -> io::Result<(Order, Vec<u8>)> {
        let mut header = [0; HEADER];
        self.0.read_exact(&mut header)?;
        let (message, data) = frame::lengths(header);
        let mut read = |length| {
            let mut bytes = vec![0; usize::try_from(length).map_err(io::Error::other)?];
            self.0.read_exact(&mut bytes).map(|()| bytes)
        };
        Ok((wardian_protocol::decode(&read(message)?).map_err(|_| io::ErrorKind::InvalidData)?, read(data)?))
    }

    /// Zeros, if the parent has gone: the next tick will notice.
    fn ask<const N: usize>(&mut self, question: &Reply) -> [u8; N] {
        let answer = self.send(question, &[]).and_then(|()| self.receive());
        answer.ok().and_then(|(_, data)| data.try_into().ok()).unwrap_or([0; N])
    }
}

impl Inputs for Parent {
    fn read_clock(&mut self, monotonic: bool) -> Duration {
        Duration::from_nanos(u64::from_le_bytes(self.ask(&Reply::AskClock { monotonic })))
    }

    fn random_bytes(&mut self) -> [u8; 32] {
        self.ask(&Reply::AskRandom)
    }

    fn may_grow_memory(&mut self, from: u64, to: u64) -> bool {
        self.ask(&Reply::AskGrowth { from, to }) == [1]
    }
}

struct Served {
    parent: Arc<Mutex<Parent>>,
    prepared: Option<(Arc<Code>, Ticker)>,
    instance: Option<Instance>,
}

pub(super) fn serve() -> Result<(), String> {
    let closed = confine::close_inherited_descriptors();
    let socket = io::stdin().as_fd().try_clone_to_owned().map(File::from).ok();
    let socket = socket.filter(|file| file.metadata().is_ok_and(|it| it.file_type().is_socket()));
    let socket = socket.ok_or("a jail's worker is started by its engine, not by hand")?;
    let parent = Arc::new(Mutex::new(Parent(BufReader::new(socket))));
    let mut served = Served { parent: parent.clone(), prepared: None, instance: None };
    loop {
        // However the parent goes, there is nothing left to do.
        let Ok((order, data)) = lock(&parent).receive() else { return Ok(()) };
        let outcome = closed.clone().map_err(Fault::Other).and_then(|()| served.obey(order, data));
        let stacks = served.instance.as_ref().map(Instance::stacks).unwrap_or_default();
        let _ = match outcome {
            Ok((data, surprises)) => lock(&parent).send(&Reply::Done { stacks, surprises }, &data),
            Err(fault) => lock(&parent).send(&Reply::Failed(fault), &[]),
        };
    }
}

impl Served {
    fn obey(&mut self, order: Order, data: Vec<u8>) -> Result<(Vec<u8>, Surprises), Fault> {
        match (order, &self.prepared, &mut self.instance) {
            (Order::Prepare { release, .. }, None, _) if release != RELEASE => {
                return Err(Fault::Other(format!("the jail's worker is of release {RELEASE}, not {release}")));
            }
            (Order::Prepare { compiler, .. }, None, _) => {
 self.prepared = Some(prepare(compiler, &data).map_err(Fault::other)?);
}
            (Order::Instantiate, Some((code, _)), None) => {
                self.instance = Some(block_on(Instance::new(code, self.parent.clone()))?);
            }
            (Order::Restore, _, Some(instance)) => {
                instance.restore(&Image::from_bytes(&data).ok_or_else(|| Fault::other("its image is damaged"))?)?;
            }
            (Order::Step(terms), Some((_, ticker)), Some(instance)) => {
                let _ticking = ticker.handle().map_err(Fault::other)?.ticking();
                let mut must_end = || lock(&self.parent).send(&Reply::Tick, &[]).is_err();
                return block_on(instance.step(data, terms, &mut must_end));
            }
            (Order::Provide { name, is_native }, Some((code, _)), Some(instance)) => {
                instance.provide(&name, load_program(code.engine(), &data, is_native).map_err(Fault::other)?);
            }
            (Order::TakeImage, _, Some(instance)) => return Ok((instance.image(None)?.to_bytes(), Vec::new())),
            _ => return Err(Fault::other("its worker got an order out of turn")),
        }
        Ok(Default::default())
    }
}

/// No instruction of the guest's runs before the walls are up.
fn prepare(compiler: config::Compiler, wasm: &[u8]) -> wasmtime::Result<(Arc<Code>, Ticker)> {
    let engine = config::running_engine(compiler, None)?;
    let native = wasm.is_empty().then(|| load_native(&engine)).transpose()?;
    confine::confine().map_err(wasmtime::Error::msg)?;
    let module = native.map_or_else(|| Module::new(&engine, preinit::initialize(wasm)?), Ok)?;
    Ok((Code::new(&module)?, Ticker::new(move || engine.increment_epoch())))
}

fn load_native(engine: &wasmtime::Engine) -> wasmtime::Result<Module> {
    let file = io::stdout().as_fd().try_clone_to_owned()?;
    #[allow(unsafe_code, reason = "loading native code cannot be made safe by the type system")]
    // SAFETY: the parent, which chose what this process runs, wrote it with `Module::serialize` and sealed it.
    unsafe {
        Module::deserialize_open_file(engine, file.into())
    }
}

fn load_program(engine: &wasmtime::Engine, code: &[u8], is_native: bool) -> wasmtime::Result<Arc<ProgramCode>> {
    if !is_native {
        return ProgramCode::new(&Module::new(engine, initialize_program(code)?.as_deref().unwrap_or(code))?, None);
    }
    #[allow(unsafe_code, reason = "loading native code cannot be made safe by the type system")]
    // SAFETY: the parent, which chose what this process runs, made it with `Module::serialize`.
    ProgramCode::new(&unsafe { Module::deserialize(engine, code) }?, None)
}
