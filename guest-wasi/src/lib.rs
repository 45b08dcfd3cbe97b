//! Serves the system calls of a WebAssembly program: WASI preview 1, and Wardian's few more.
//!
//! The program runs in an instance of its own, which holds no descriptor, path, clock or randomness. To the kernel it is
//! an ordinary task: give it a turn, serve the call that it makes, and give it another. So it blocks like any other
//! process, and killing it drops the instance.
//!
//! Nothing in a call is trusted. A bad pointer is `EFAULT`, and no call copies more than a bounded piece at a time.

mod children;
mod descriptors;
mod directories;
mod dispatch;
mod errno;
mod io;
mod memory;
mod metadata;
mod paths;
mod poll;
mod signals;
mod startup;

use guest_kernel::protocol::program::{RawCall, Turn};
use guest_kernel::protocol::{Call, RefusalKind};
use guest_kernel::{Disposition, Process, Signal, Task, path};

use descriptors::Descriptors;
use errno::Result;
use memory::Memory;
use signals::Signals;

/// About what the two switches between instances take.
pub const CALL_COST: u32 = 30;

/// A program's instance. Dropping it ends the program.
pub trait Instance {
    /// Gives `result` to the call that it waits in, if any, and runs it for a turn.
    fn resume(&self, result: u16, call: &mut RawCall) -> Turn;
    /// Fills `buffer` from its memory, or says that it cannot.
    fn read(&self, address: u32, buffer: &mut [u8]) -> bool;
    fn write(&self, address: u32, data: &[u8]) -> bool;
}

/// What the kernel keeps for a running program, besides its process.
pub struct Program {
    process: Process,
    memory: Memory,
    descriptors: Descriptors,
    /// Those that have not been waited for.
    children: Vec<Process>,
    signals: Signals,
    last_explained: std::cell::Cell<Option<guest_kernel::Errno>>,
}

/// What comes after a call.
enum Next {
    Return(Result<()>),
    Exit(u8),
    Become(Task),
}

/// Makes an instance of the program with this name, if there is a host that can.
pub type Start = fn(&str) -> Option<Box<dyn Instance>>;

impl Program {
    pub fn new(process: Process, instance: Box<dyn Instance>) -> Self {
        let (descriptors, children, signals, last_explained) = Default::default();
        Self { process, memory: Memory::new(instance), descriptors, children, signals, last_explained }
    }

    pub fn instance(&self) -> &dyn Instance {
        self.memory.instance()
    }
}

/// Runs the program that the host knows as `module`.
pub async fn run(process: Process, module: &str, start: Start) -> u8 {
    match load(&process, module, start).await {
        Ok(instance) => serve(process, instance).await,
        Err(status) => status,
    }
}

/// An instance of `module`. Otherwise it says why not, and gives an exit status.
pub async fn load(process: &Process, module: &str, start: Start) -> std::result::Result<Box<dyn Instance>, u8> {
    match process.call_host(Call::Program(module.into())).await.map(|_| start(module)) {
        Ok(Some(instance)) => Ok(instance),
        Ok(None) => Err(die(process.clone(), Turn::Faulted).await),
        Err(refusal) => {
            complain(process, &refusal.message);
            Err(if refusal.kind == RefusalKind::Unknown { 127 } else { 126 })
        }
    }
}

/// Serves `instance` until it ends, and gives its exit status.
pub async fn serve(process: Process, instance: Box<dyn Instance>) -> u8 {
    let mut program = Program::new(process, instance);
    let (mut call, mut result) = (RawCall::default(), 0);
    loop {
        program.note_signals();
        program.process.tick(CALL_COST).await;
        match program.memory.instance().resume(result, &mut call) {
            Turn::Served => match program.dispatch(&call).await {
                Next::Return(outcome) => result = outcome.err().map_or(0, |errno| errno.0),
                Next::Exit(status) => return status,
                Next::Become(task) => {
                    drop(program);
                    return task.await;
                }
            },
            Turn::Preempted => {
                program.press_signals();
                program.process.tick(u32::MAX).await;
            }
            Turn::Over => return 0,
            fault => return die(program.process, fault).await,
        }
    }
}

/// Ends `process` for a fault of its program.
pub async fn die(process: Process, fault: Turn) -> u8 {
    let limit = process.quotas().memory >> 20;
    let (signal, why) = match fault {
        Turn::OutOfMemory => (
            Signal::KILL,
            format!("killed: the sandbox's memory limit of {limit}MiB is reached; work through the data in pieces"),
        ),
        Turn::StackOverflow => (Signal::SEGV, "stack overflow; look for endless recursion or very deep nesting".into()),
        Turn::Aborted => (Signal::ABRT, "aborted".into()),
        _ => (Signal::SEGV, "segmentation fault, or a stack overflow".into()),
    };
    complain(&process, &why);
    process.set_disposition(signal, Disposition::Default);
    process.signal(signal);
    process.tick(0).await;
    128 + signal.number()
}

fn complain(process: &Process, message: &str) {
    let args = process.args();
    let name = args.first().map_or(&[][..], |first| path::basename(first));
    let _ = process.file(2).and_then(|stderr| stderr.write_now(&[name, b": ", message.as_bytes(), b"\n"].concat()));
}
